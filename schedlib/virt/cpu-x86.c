// SPDX-License-Identifier: MIT
/* rdtsc, rdtscp and cpuid: made to fault, and done here. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "arch.h"
#include "leaves-x86.h"

#define EXTENDED_LEAVES		0x80000000U
#define FNV_BASIS		2166136261U
#define FNV_PRIME		16777619U

static struct leaf real_leaf(uint32_t number, uint32_t subleaf)
{
	struct leaf leaf;

	__cpuid_count(number, subleaf, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	return leaf;
}

/* Past its last leaf, a processor may answer with that one, unfiltered. */
static struct leaf pinned_leaf(uint32_t number, uint32_t subleaf, uint32_t cpus)
{
	static _Thread_local uint32_t last[2];
	uint32_t *limit = &last[number >= EXTENDED_LEAVES];

	if (!*limit)
		*limit = real_leaf(number & EXTENDED_LEAVES, 0).eax;
	if (number > *limit)
		return (struct leaf){};
	return sched_filter_leaf(number, subleaf, real_leaf(number, subleaf), cpus);
}

static uint32_t hash_features(void)
{
	struct leaf basic = pinned_leaf(1, 0, 1), more = pinned_leaf(7, 0, 1);
	struct leaf extended = pinned_leaf(EXTENDED_LEAVES + 1, 0, 1);
	const uint32_t words[] = {
		basic.ecx, basic.edx, more.ebx, more.ecx, extended.ecx, extended.edx,
	};
	uint32_t hash = FNV_BASIS;

	for (size_t i = 0; i < sizeof(words); i++)
		hash = (hash ^ (uint8_t)(words[i / 4] >> i % 4 * 8)) * FNV_PRIME;
	return hash;
}

void sched_describe_cpu(char *buffer, size_t size)
{
	struct leaf top = real_leaf(0, 0);
	const uint32_t vendor[4] = { top.ebx, top.edx, top.ecx };

	snprintf(buffer, size, "%s-%x-%08x", (const char *)vendor, real_leaf(1, 0).eax,
		 hash_features());
}

void sched_pin_cpu(struct thread *thread, const struct auxv *auxv)
{
	struct pinned *pinned = sched_pins(thread);

	/* The first is inherited for good. The second ends at an exec. */
	if (!pinned->started && sched_call(thread, SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV))
		sched_warn(pinned->sched, "cannot make rdtsc fault, so it reads real time");
	if (!pinned->started || pinned->cpuid_faults)
		pinned->cpuid_faults = !sched_call(thread, SYS_arch_prctl, ARCH_SET_CPUID, 0);
}

void sched_unpin(struct thread *thread)
{
	sched_call(thread, SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE);
	if (sched_pins(thread)->cpuid_faults)
		sched_call(thread, SYS_arch_prctl, ARCH_SET_CPUID, 1);
}

static void do_rdtsc(struct thread *thread, struct detpmu_regs *regs)
{
	static const struct clock monotonic = { .start = UPTIME_NS };
	uint64_t ns = sched_look_at_clock(thread, &monotonic);

	regs->r[DETPMU_X86_RAX] = (uint32_t)ns;
	regs->r[DETPMU_X86_RDX] = ns >> 32;
}

static void do_rdtscp(struct thread *thread, struct detpmu_regs *regs)
{
	do_rdtsc(thread, regs);
	regs->r[DETPMU_X86_RCX] = 0;
}

static void do_cpuid(struct thread *thread, struct detpmu_regs *regs)
{
	struct leaf leaf = pinned_leaf(regs->r[DETPMU_X86_RAX], regs->r[DETPMU_X86_RCX],
				       sched_setting(sched_of(thread))->cpus);

	regs->r[DETPMU_X86_RAX] = leaf.eax;
	regs->r[DETPMU_X86_RBX] = leaf.ebx;
	regs->r[DETPMU_X86_RCX] = leaf.ecx;
	regs->r[DETPMU_X86_RDX] = leaf.edx;
}

static const struct instruction {
	uint8_t code[3];
	uint8_t length;
	void (*emulate)(struct thread *thread, struct detpmu_regs *regs);
} instructions[] = {
	{ { 0x0f, 0x31 }, 2, do_rdtsc },
	{ { 0x0f, 0x01, 0xf9 }, 3, do_rdtscp },
	{ { 0x0f, 0xa2 }, 2, do_cpuid },
};

bool sched_pin_fault(struct thread *thread)
{
	const struct detpmu_state *state = sched_state(thread);
	struct detpmu_regs regs = state->regs;
	uint8_t code[sizeof(instructions->code)];
	ssize_t length;

	if (state->u.signal.number != SIGSEGV || state->u.signal.code != SI_KERNEL)
		return false;
	length = detpmu_thread_read(sched_handle(thread), regs.pc, code, sizeof(code));
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		const struct instruction *known = &instructions[i];

		if (length < known->length || memcmp(code, known->code, known->length) != 0)
			continue;
		known->emulate(thread, &regs);
		regs.pc += known->length;
		return !detpmu_thread_set_regs(sched_handle(thread), &regs);
	}
	return false;
}
