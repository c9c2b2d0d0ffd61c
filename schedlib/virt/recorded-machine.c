// SPDX-License-Identifier: MIT
/*
 * What the kernel tells each new program of its machine, in the auxiliary vector. A recording
 * stores it, and a replay on another processor or kernel lays the stack out as the recording's did.
 */
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "arch.h"
#include "format.h"
#include "state.h"

#define RANDOM_SIZE	16
#define STACK_ALIGNMENT	16UL
#define NAME_SIZE	32

struct machine {
	char cpu[128];			/* as in a schedule's header */
	char platforms[2][NAME_SIZE];	/* AT_PLATFORM and AT_BASE_PLATFORM */
	struct {
		uint64_t type, value;
	} entries[AUXV_TYPES];		/* up to AT_NULL */
};

static const unsigned long platform_types[] = { AT_PLATFORM, AT_BASE_PLATFORM };

static bool is_of_process(uint64_t type)
{
	switch (type) {
	case AT_EXECFD ... AT_PHNUM:
	case AT_BASE ... AT_PLATFORM:
	case AT_SECURE ... AT_RANDOM:
	case AT_EXECFN:
	case AT_SYSINFO_EHDR:
		return true;
	default:
		return false;
	}
}

static uint64_t value_of(const struct machine *machine, uint64_t type)
{
	for (size_t i = 0; machine->entries[i].type; i++) {
		if (machine->entries[i].type == type)
			return machine->entries[i].value;
	}
	return 0;
}

static void describe_machine(struct thread *thread, const struct auxv *auxv,
			     struct machine *machine)
{
	unsigned long entries[AUXV_TYPES - 1][2] = { 0 };

	memset(machine, 0, sizeof(*machine));
	sched_describe_cpu(machine->cpu, sizeof(machine->cpu));
	for (size_t i = 0; i < ARRAY_SIZE(platform_types); i++) {
		char name[NAME_SIZE] = "";

		sched_read_string(thread, auxv->value[platform_types[i]], name, sizeof(name));
		snprintf(machine->platforms[i], NAME_SIZE, "%s", name);
	}
	detpmu_thread_read(sched_handle(thread), auxv->start, entries, sizeof(entries));
	for (size_t i = 0; i < ARRAY_SIZE(entries) && entries[i][0]; i++) {
		machine->entries[i].type = entries[i][0];
		machine->entries[i].value = is_of_process(entries[i][0]) ? 0 : entries[i][1];
	}
}

void sched_refuse_cpu(struct pinned *pinned, const char *missing)
{
	const char *recorded = sched_setting(pinned->sched)->cpu;

	if (recorded)
		sched_end(pinned->sched, DETPMU_DIVERGED,
			  "diverged before switch 1: this CPU lacks what the recorded one had: %s\n"
			  "  replay it on a CPU that has that, such as %s; to try all the same, take the cpu line out of the schedule",
			  missing, recorded);
}

static void check_machine(struct pinned *pinned, const struct machine *wanted,
			  const struct machine *ours)
{
	char missing[64] = "";

	if (value_of(wanted, AT_PAGESZ) != value_of(ours, AT_PAGESZ))
		snprintf(missing, sizeof(missing), "pages of %u KiB",
			 (unsigned int)(value_of(wanted, AT_PAGESZ) >> 10));
	else if (value_of(wanted, AT_DCACHEBSIZE) != value_of(ours, AT_DCACHEBSIZE))
		snprintf(missing, sizeof(missing), "cache blocks of %u bytes",
			 (unsigned int)value_of(wanted, AT_DCACHEBSIZE));
	else
		sched_name_missing_hwcaps(value_of(wanted, AT_HWCAP) & ~value_of(ours, AT_HWCAP),
					  value_of(wanted, AT_HWCAP2) & ~value_of(ours, AT_HWCAP2),
					  missing, sizeof(missing));
	if (*missing)
		sched_refuse_cpu(pinned, missing);
}

static bool is_terminated(const struct machine *machine)
{
	return !machine->cpu[sizeof(machine->cpu) - 1] && !machine->platforms[0][NAME_SIZE - 1] &&
	       !machine->platforms[1][NAME_SIZE - 1] && !machine->entries[AUXV_TYPES - 1].type;
}

void sched_settle_machine(struct thread *thread, const struct auxv *auxv)
{
	struct pinned *pinned = sched_pins(thread);
	const struct detpmu_input *record = sched_draw(pinned->sched, INPUT_MACHINE, 0);
	struct machine ours, wanted;

	if (!record && !sched_stores_inputs(pinned->sched))
		return;
	describe_machine(thread, auxv, &ours);
	if (!record) {
		sched_store(pinned->sched, INPUT_MACHINE, 0, &ours, sizeof(ours));
		return;
	}
	memcpy(&wanted, record->bytes, MIN(record->length, sizeof(wanted)));
	if (record->length != sizeof(wanted) || !is_terminated(&wanted)) {
		sched_refuse_inputs(pinned->sched);
		return;
	}
	if (!memcmp(&wanted, &ours, sizeof(ours)))
		return;
	check_machine(pinned, &wanted, &ours);
	pinned->machine = sched_alloc(pinned->sched, sizeof(wanted));
	if (pinned->machine)
		*pinned->machine = wanted;
}

void sched_name_cpu(const struct pinned *pinned, char *buffer, size_t size)
{
	if (pinned->machine)
		snprintf(buffer, size, "%s", pinned->machine->cpu);
	else
		sched_describe_cpu(buffer, size);
}

const char *sched_machine_advice(const struct pinned *pinned)
{
	if (!pinned || !pinned->machine)
		return NULL;
	return "the recording had another CPU or kernel, which generated code, signal frames and the addresses of mappings can show; replay it on one like its own";
}

/* A copy of the stack from some way below its pointer to the end of the platform's name. */
struct stack {
	char *bytes;
	unsigned long bottom, top;
};

static unsigned long push(struct stack *stack, const void *data, size_t length)
{
	stack->top -= length;
	memcpy(stack->bytes + (stack->top - stack->bottom), data, length);
	return stack->top;
}

/* As the kernel's create_elf_tables() does. @lists are argc, argv and envp. */
static void lay_out(struct stack *stack, const struct machine *machine, struct auxv *auxv,
		    const void *lists, size_t lists_size)
{
	unsigned long entries[AUXV_TYPES][2] = { 0 };
	size_t count, size;

	for (size_t i = 0; i < ARRAY_SIZE(platform_types); i++) {
		const char *name = machine->platforms[i];

		auxv->value[platform_types[i]] = *name ? push(stack, name, strlen(name) + 1) : 0;
	}
	stack->top -= RANDOM_SIZE;
	auxv->value[AT_RANDOM] = stack->top;
	for (count = 0; machine->entries[count].type; count++) {
		uint64_t type = machine->entries[count].type;

		entries[count][0] = type;
		entries[count][1] = is_of_process(type) ? auxv->value[type] :
							  machine->entries[count].value;
	}
	size = (count + 1) * sizeof(*entries);
	stack->top -= (stack->top - size - lists_size) % STACK_ALIGNMENT;
	push(stack, entries, size);
	push(stack, lists, lists_size);
}

int sched_restore_stack(struct thread *thread, struct auxv *auxv)
{
	const struct machine *machine = sched_pins(thread)->machine;
	struct detpmu_regs regs = sched_state(thread)->regs;
	unsigned long pointer = regs.r[STACK_POINTER];
	unsigned long end = roundup(auxv->value[AT_PLATFORM] + 1, STACK_ALIGNMENT);
	struct stack stack = { .bottom = pointer - sizeof(*machine), .top = end };
	size_t lists_size = auxv->start - pointer, size = end - stack.bottom;
	int err;

	if (!machine || !auxv->value[AT_PLATFORM])
		return 0;
	stack.bytes = calloc(1, size + lists_size);
	if (!stack.bytes)
		return -ENOMEM;
	err = sched_read(thread, pointer, stack.bytes + size, lists_size);
	lay_out(&stack, machine, auxv, stack.bytes + size, lists_size);
	regs.r[STACK_POINTER] = stack.top;
	err = err ?: sched_write(thread, stack.bottom, stack.bytes, size) ?:
	      detpmu_thread_set_regs(sched_handle(thread), &regs);
	free(stack.bytes);
	if (sched_pins(thread)->started)
		sched_mark(thread);
	return err ?: sched_read_auxv(sched_handle(thread), auxv);
}
