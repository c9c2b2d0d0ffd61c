// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "debuginfo.h"
#include "util.h"

struct image {
	pid_t tid;
	int memory;
	struct maps maps;
	Dwfl *dwfl;
	char root[32];

	/* During an unwinding. */
	const struct detpmu_regs *regs;
	struct stack *stack;
};

bool image_read(const struct image *image, uint64_t address, void *buffer, size_t size)
{
	return pread(image->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

static bool read_word(Dwfl *dwfl, uint64_t address, uint64_t *word, void *image)
{
	unsigned long value;

	(void)dwfl;
	if (!image_read(image, address, &value, sizeof(value)))
		return false;
	*word = value;
	return true;
}

/* To libdw the process has one thread, whose registers are those that we were given. */
static pid_t next_thread(Dwfl *dwfl, void *data, void **thread_data)
{
	struct image *image = data;

	(void)dwfl;
	if (*thread_data)
		return 0;
	*thread_data = image;
	return image->tid;
}

static bool set_registers(Dwfl_Thread *thread, void *data)
{
	struct dwarf_register list[REGISTERS_MAX_DWARF];
	const struct image *image = data;
	size_t count = registers_for_dwarf(image->regs, list);

	for (size_t i = 0; i < count; i++) {
		if (!dwfl_thread_state_registers(thread, list[i].number, 1, &list[i].value))
			return false;
	}
	dwfl_thread_state_register_pc(thread, image->regs->pc);
	return true;
}

static int set_root(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr start,
		    void *root)
{
	(void)module;
	(void)name;
	(void)start;
	*user_data = root;
	return DWARF_CB_OK;
}

struct image *image_open(pid_t tid)
{
	static const Dwfl_Thread_Callbacks callbacks = {
		.next_thread = next_thread,
		.memory_read = read_word,
		.set_initial_registers = set_registers,
	};
	struct image *image = allocated(calloc(1, sizeof(*image)));
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	image->tid = tid;
	image->memory = open(path, O_RDONLY | O_CLOEXEC);
	maps_read(&image->maps, tid);

	/* If the process cannot be read, libdw has no modules, and so no answers. */
	image->dwfl = symbols_begin();
	dwfl_linux_proc_report(image->dwfl, tid);
	dwfl_report_end(image->dwfl, NULL, NULL);
	snprintf(image->root, sizeof(image->root), "/proc/%d/root", tid);
	dwfl_getmodules(image->dwfl, set_root, image->root, 0);
	dwfl_attach_state(image->dwfl, NULL, tid, &callbacks, image);
	return image;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	dwfl_end(image->dwfl);
	if (image->memory >= 0)
		close(image->memory);
	maps_free(&image->maps);
	free(image);
}

static char *copy(const char *text)
{
	return text ? allocated(strdup(text)) : NULL;
}

struct nearest {
	uint64_t address;
	uint64_t start;
	Dwfl_Module *module;
};

static int note_nearest(Dwfl_Module *module, void **own, const char *name, Dwarf_Addr start,
			void *data)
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
	GElf_Sym symbol;
	uint64_t offset;

	/* Most of .bss lies past the end of its file's mappings. */
	dwfl_getmodules(image->dwfl, note_nearest, &nearest, 0);
	if (nearest.module)
		found = dwfl_module_addrinfo(nearest.module, address, &offset, &symbol, NULL, NULL,
					     NULL);
	if (!found || offset >= symbol.st_size)
		return NULL;

	name = demangle(found);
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
	list_add(stack, frame);
}

static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, uint64_t *bias)
{
	Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

	if (unit && dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	/* clang writes no index of addresses. */
	for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));) {
		if (dwarf_haspc(unit, address - *bias) > 0)
			break;
	}
	return unit;
}

static uint64_t attribute_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	uint64_t value;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) ? 0 : value;
}

struct scope_search {
	uint64_t pc;
	Dwarf_Die scope;
	bool found;
};

static int note_function(Dwarf_Die *function, void *data)
{
	struct scope_search *search = data;

	search->scope = *function;
	search->found = dwarf_haspc(function, search->pc) > 0;
	return search->found ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static bool find_innermost(Dwarf_Die *unit, uint64_t pc, Dwarf_Die *scope)
{
	struct scope_search search = { .pc = pc };
	Dwarf_Die *scopes = NULL, child;

	search.found = dwarf_getscopes(unit, pc, &scopes) > 0 && scopes->addr != unit->addr;
	/* That is quick, but misses a function that is declared inside another, as a lambda is. */
	if (search.found)
		search.scope = *scopes;
	else
		dwarf_getfuncs(unit, note_function, &search, 0);
	free(scopes);
	for (int last = !search.found || dwarf_child(&search.scope, &child); !last;) {
		if (dwarf_haspc(&child, pc) > 0) {
			search.scope = child;
			last = dwarf_child(&search.scope, &child);
		} else {
			last = dwarf_siblingof(&child, &child);
		}
	}
	*scope = search.scope;
	return search.found;
}

/*
 * Add a frame for each function that is inlined at @pc. Leaves the line of the one
 * that they are all in with @frame, and returns its source.
 */
static const char *push_inlined(struct stack *stack, struct frame *frame, Dwarf_Die *unit,
				uint64_t pc)
{
	Dwarf_Die innermost, *scopes = NULL;
	Dwarf_Line *line = dwarf_getsrc_die(unit, pc);
	const char *source = dwarf_linesrc(line, NULL, NULL);
	Dwarf_Files *files = NULL;
	int number = 0, count = 0;

	dwarf_lineno(line, &number);
	frame->line = number;
	dwarf_getsrcfiles(unit, &files, NULL);
	if (find_innermost(unit, pc, &innermost))
		count = dwarf_getscopes_die(&innermost, &scopes);

	frame->inlined = true;
	for (int i = 0; i < count; i++) {
		if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
			continue;
		push(stack, *frame, copy(dwarf_diename(&scopes[i])), source);
		source = dwarf_filesrc(files, attribute_of(&scopes[i], DW_AT_call_file), NULL,
				       NULL);
		frame->line = attribute_of(&scopes[i], DW_AT_call_line);
	}
	frame->inlined = false;
	free(scopes);
	return source;
}

/* Returns false once the stack is full. */
static bool add(struct stack *stack, struct image *image, uint64_t address, bool is_return)
{
	/* A call can be the last instruction of its line, or of its function. */
	uint64_t inside = address - is_return, bias;
	const struct mapping *mapping = maps_find(&image->maps, inside);
	Dwfl_Module *module = dwfl_addrmodule(image->dwfl, inside);
	struct frame frame = { .address = address };
	const char *source = NULL;
	Dwarf_Die *unit;

	stack->truncated = stack->count >= STACK_MAX_FRAMES;
	if (stack->truncated)
		return false;
	if (mapping) {
		frame.file = mapping->file;
		frame.offset = address - mapping->base;
	}
	unit = find_unit(module, inside, &bias);
	if (unit)
		source = push_inlined(stack, &frame, unit, inside - bias);
	push(stack, frame, demangle(dwfl_module_addrname(module, inside)), source);
	return true;
}

static int add_unwound(Dwfl_Frame *frame, void *data)
{
	struct image *image = data;
	bool interrupted;
	uint64_t pc;

	if (!dwfl_frame_pc(frame, &pc, &interrupted))
		return 1;
	if (image->stack->count && !maps_find(&image->maps, pc))
		return 1;
	return !add(image->stack, image, pc, !interrupted);
}

void stack_unwind(struct stack *stack, struct image *image, const struct detpmu_regs *regs)
{
	*stack = (struct stack){ 0 };
	image->regs = regs;
	image->stack = stack;
	/* Its error at the outermost frame, which is usual, takes nothing from the others. */
	dwfl_getthread_frames(image->dwfl, image->tid, add_unwound, image);
	if (!stack->count)
		add(stack, image, regs->pc, false);
}

void stack_at(struct stack *stack, struct image *image, uint64_t address)
{
	*stack = (struct stack){ 0 };
	add(stack, image, address, false);
}

void stack_free(struct stack *stack)
{
	list_for_each(frame, stack) {
		free(frame->function);
		free(frame->source);
	}
	free(stack->at);
	*stack = (struct stack){ 0 };
}
