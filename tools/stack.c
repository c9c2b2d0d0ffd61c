// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libdw.h"
#include "maps.h"
#include "message.h"
#include "optional.h"
#include "registers.h"
#include "stack.h"

struct image {
	pid_t tid;
	int memory;
	struct maps maps;
	void *dwfl;		/* NULL without libdw */
	bool unwinds;		/* libdw knows the architecture */

	/* During an unwinding. */
	const struct detpmu_regs *regs;
	struct stack *stack;
};

bool image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
	return pread(image->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

static bool read_word(void *dwfl, uint64_t address, uint64_t *word, void *image)
{
	unsigned long value;

	(void)dwfl;
	if (!image_read(image, address, &value, sizeof(value)))
		return false;
	*word = value;
	return true;
}

/* To libdw the process has one thread, whose registers are those that we were given. */
static pid_t next_thread(void *dwfl, void *data, void **thread_data)
{
	struct image *image = data;

	(void)dwfl;
	if (*thread_data)
		return 0;
	*thread_data = image;
	return image->tid;
}

static bool set_registers(void *thread, void *data)
{
	struct dwarf_register list[REGISTERS_MAX_DWARF];
	const struct image *image = data;
	size_t count = registers_for_dwarf(image->regs, list);

	for (size_t i = 0; i < count; i++) {
		if (!dw.thread_state_registers(thread, list[i].number, 1, &list[i].value))
			return false;
	}
	dw.thread_state_register_pc(thread, image->regs->pc);
	return true;
}

static void open_dwfl(struct image *image)
{
	static const struct dwfl_thread_callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};

	image->dwfl = allocated(dw.begin(&dw.callbacks));
	if (dw.linux_proc_report(image->dwfl, image->tid) ||
	    dw.report_end(image->dwfl, NULL, NULL)) {
		dw.end(image->dwfl);
		image->dwfl = NULL;
		return;
	}
	image->unwinds = dw.attach_state(image->dwfl, NULL, image->tid, &callbacks, image);
}

struct image *image_open(pid_t tid)
{
	struct image *image = allocated(calloc(1, sizeof(*image)));
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	image->tid = tid;
	image->memory = open(path, O_RDONLY | O_CLOEXEC);
	maps_read(&image->maps, tid);
	if (libdw_load())
		open_dwfl(image);
	return image;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	if (image->dwfl)
		dw.end(image->dwfl);
	if (image->memory >= 0)
		close(image->memory);
	maps_free(&image->maps);
	free(image);
}

static char *copy(const char *text)
{
	return text ? allocated(strdup(text)) : NULL;
}

/* A symbol's name as the source has it: with no version, and demangled if it is C++. */
static char *source_name(const char *symbol)
{
	static char *(*demangle)(const char *name, char *buffer, size_t *size, int *status);
	static const struct optional_function functions[] = {
		{ "__cxa_demangle", &demangle },
		{ NULL, NULL },
	};
	char *name, *plain = NULL;

	if (!symbol)
		return NULL;
	name = allocated(strndup(symbol, strcspn(symbol, "@")));
	if (!strncmp(name, "_Z", 2) && (demangle || optional_load("libstdc++.so.6", functions)))
		plain = demangle(name, NULL, NULL, NULL);
	if (!plain)
		return name;
	free(name);
	return plain;
}

struct nearest {
	uint64_t address;
	uint64_t start;
	void *module;
};

static int note_nearest(void *module, void **own, const char *name, uint64_t start, void *data)
{
	struct nearest *nearest = data;

	(void)own;
	(void)name;
	if (start <= nearest->address && start >= nearest->start) {
		nearest->start = start;
		nearest->module = module;
	}
	return 0;
}

char *image_variable(struct image *image, uint64_t address)
{
	struct nearest nearest = { .address = address };
	const char *found = NULL;
	char *name, *part;
	Elf64_Sym symbol;
	uint64_t offset;

	/* Most of .bss lies past the end of its file's mappings. */
	if (image->dwfl)
		dw.getmodules(image->dwfl, note_nearest, &nearest, 0);
	if (nearest.module)
		found = dw.module_addrinfo(nearest.module, address, &offset, &symbol, NULL, NULL,
					   NULL);
	if (!found || offset >= symbol.st_size)
		return NULL;

	name = source_name(found);
	if (!offset)
		return name;
	if (asprintf(&part, "%s+%" PRIu64, name, offset) < 0)
		part = NULL;
	free(name);
	return allocated(part);
}

/* Add @frame, which gives up its @function and takes a copy of @source. */
static void push(struct stack *stack, struct frame frame, char *function, const char *source)
{
	frame.function = function;
	frame.source = copy(frame.line ? source : NULL);
	stack->frames = allocated(reallocarray(stack->frames, stack->count + 1, sizeof(frame)));
	stack->frames[stack->count++] = frame;
}

static struct dwarf_die *find_unit(void *module, uint64_t address, uint64_t *bias)
{
	struct dwarf_die *unit = dw.module_addrdie(module, address, bias);

	if (unit && dw.haspc(unit, address - *bias) > 0)
		return unit;
	/* clang writes no index of addresses. */
	for (unit = NULL; (unit = dw.module_nextcu(module, unit, bias));) {
		if (dw.haspc(unit, address - *bias) > 0)
			break;
	}
	return unit;
}

static uint64_t attribute_of(struct dwarf_die *die, unsigned int name)
{
	struct dwarf_attribute attribute;
	uint64_t value;

	return dw.formudata(dw.attr(die, name, &attribute), &value) ? 0 : value;
}

/*
 * Add a frame for each function that is inlined at @pc. Leaves the line of the one
 * that they are all in with @frame, and returns its source.
 */
static const char *push_inlined(struct stack *stack, struct frame *frame, struct dwarf_die *unit,
				uint64_t pc)
{
	struct dwarf_die *innermost = NULL, *scopes = NULL;
	void *line = dw.getsrc_die(unit, pc), *files = NULL;
	const char *source = dw.linesrc(line, NULL, NULL);
	int number = 0, count = 0;

	dw.lineno(line, &number);
	frame->line = number;
	dw.getsrcfiles(unit, &files, NULL);
	if (dw.getscopes(unit, pc, &innermost) > 0)
		count = dw.getscopes_die(innermost, &scopes);

	frame->inlined = true;
	for (int i = 0; i < count; i++) {
		if (dw.tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		push(stack, *frame, copy(dw.diename(&scopes[i])), source);
		source = dw.filesrc(files, attribute_of(&scopes[i], DW_AT_call_file), NULL, NULL);
		frame->line = attribute_of(&scopes[i], DW_AT_call_line);
	}
	frame->inlined = false;
	free(innermost);
	free(scopes);
	return source;
}

/* Returns false once the stack is full. */
static bool add(struct stack *stack, struct image *image, uint64_t address, bool is_return)
{
	/* A call can be the last instruction of its line, or of its function. */
	uint64_t inside = address - is_return, bias;
	const struct mapping *mapping = maps_find(&image->maps, inside);
	void *module = image->dwfl ? dw.addrmodule(image->dwfl, inside) : NULL;
	struct frame frame = { .address = address };
	const char *source = NULL;
	struct dwarf_die *unit;

	stack->truncated = stack->count >= STACK_MAX_FRAMES;
	if (stack->truncated)
		return false;
	if (mapping) {
		frame.file = mapping->file;
		frame.offset = address - mapping->base;
	}
	unit = module ? find_unit(module, inside, &bias) : NULL;
	if (unit)
		source = push_inlined(stack, &frame, unit, inside - bias);
	push(stack, frame, module ? source_name(dw.module_addrname(module, inside)) : NULL, source);
	return true;
}

static int add_unwound(void *frame, void *data)
{
	struct image *image = data;
	bool interrupted;
	uint64_t pc;

	if (!dw.frame_pc(frame, &pc, &interrupted))
		return 1;
	if (image->stack->count && !maps_find(&image->maps, pc))
		return 1;
	return !add(image->stack, image, pc, !interrupted);
}

static void follow_chain(struct stack *stack, struct image *image, const struct detpmu_regs *regs)
{
	struct frame_chain chain = registers_frame_chain(regs);
	uint64_t frame = chain.first, next, address;

	add(stack, image, regs->pc, false);
	if (maps_find(&image->maps, chain.link))
		add(stack, image, chain.link, true);

	for (unsigned int depth = 0; read_word(NULL, frame, &next, image); depth++) {
		bool is_new;

		if (!read_word(NULL, frame + chain.slot * sizeof(long), &address, image))
			return;
		is_new = depth != chain.skip || address != chain.link;
		if (depth >= chain.skip && maps_find(&image->maps, address)) {
			if (is_new && !add(stack, image, address, true))
				return;
		} else if (depth > chain.skip) {
			return;
		}
		if (next <= frame)
			return;
		frame = next;
	}
}

void stack_unwind(struct stack *stack, struct image *image, const struct detpmu_regs *regs)
{
	*stack = (struct stack){ 0 };
	image->regs = regs;
	image->stack = stack;
	/* Its error at the outermost frame, which is usual, takes nothing from the others. */
	if (image->unwinds)
		dw.getthread_frames(image->dwfl, image->tid, add_unwound, image);
	if (!stack->count)
		follow_chain(stack, image, regs);
}

void stack_free(struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++) {
		free(stack->frames[i].function);
		free(stack->frames[i].source);
	}
	free(stack->frames);
	*stack = (struct stack){ 0 };
}
