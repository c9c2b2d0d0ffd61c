// SPDX-License-Identifier: MIT
/* The instructions that are made to fault, or replaced by traps: they are done here. */
#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "arch.h"
#include "cpuid-x86.h"
#include "sites.h"

#define FLAG_CARRY		0x001
#define STATUS_FLAGS		0x8d5

/* cpuid tells more of the same. */
void sched_name_missing_hwcaps(uint64_t first, uint64_t second, char *buffer, size_t size)
{
	if (second & HWCAP2_FSGSBASE)
		snprintf(buffer, size, "fsgsbase");
}

void sched_pin_cpu(struct thread *thread, const struct auxv *auxv)
{
	struct pinned *pinned = sched_pins(thread);

	/* The first is inherited for good. The second ends at an exec. */
	if (!pinned->started && sched_call(thread, SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV))
		sched_warn(pinned->sched, "cannot make rdtsc fault, so it reads real time");
	if (!pinned->started || pinned->cpuid_faults)
		pinned->cpuid_faults = !sched_call(thread, SYS_arch_prctl, ARCH_SET_CPUID, 0);
	if (!pinned->started)
		sched_settle_cpuid(pinned);
}

void sched_unpin(struct thread *thread)
{
	sched_untrap_sites(thread);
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
	struct leaf leaf = sched_cpuid(sched_pins(thread), regs->r[DETPMU_X86_RAX],
				       regs->r[DETPMU_X86_RCX]);

	regs->r[DETPMU_X86_RAX] = leaf.eax;
	regs->r[DETPMU_X86_RBX] = leaf.ebx;
	regs->r[DETPMU_X86_RCX] = leaf.ecx;
	regs->r[DETPMU_X86_RDX] = leaf.edx;
}

/* Any part of the state may be said to be in use, so XCR0 will do for that question too. */
static void do_xgetbv(struct thread *thread, struct detpmu_regs *regs)
{
	uint64_t xcr0 = sched_xcr0(sched_pins(thread));

	regs->r[DETPMU_X86_RAX] = (uint32_t)xcr0;
	regs->r[DETPMU_X86_RDX] = xcr0 >> 32;
}

static const struct instruction {
	uint8_t code[3];
	uint8_t length;
	bool faults;	/* as it is, with no trap in its place */
	void (*emulate)(struct thread *thread, struct detpmu_regs *regs);
} instructions[] = {
	{ { 0x0f, 0x31 }, 2, true, do_rdtsc },
	{ { 0x0f, 0x01, 0xf9 }, 3, true, do_rdtscp },
	{ { 0x0f, 0xa2 }, 2, true, do_cpuid },
	{ { 0x0f, 0x01, 0xd0 }, 3, false, do_xgetbv },
};

/* rdrand, rdseed or rdpid: an optional 66 or F3, an optional REX, 0F C7 and the register. */
static void do_group_9(struct thread *thread, struct detpmu_regs *regs, const struct site *site)
{
	uint8_t before = site->length > 3 ? site->code[site->length - 4] : 0;
	uint8_t rex = before >> 4 == 4 ? before : 0;
	__u64 *target = &regs->r[(site->code[site->length - 1] & 7) | (rex & 1) << 3];
	uint64_t value;

	if (*site->code == 0xf3) {
		*target = 0;
		return;
	}
	sched_draw_random(sched_pins(thread), &value, sizeof(value));
	if (rex & 8)
		*target = value;
	else if (*site->code == 0x66)
		*target = (*target & ~0xffffULL) | (uint16_t)value;
	else
		*target = (uint32_t)value;
	regs->r[DETPMU_X86_RFLAGS] = (regs->r[DETPMU_X86_RFLAGS] & ~STATUS_FLAGS) | FLAG_CARRY;
}

static const struct instruction *identify(const uint8_t *code, ssize_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		const struct instruction *known = &instructions[i];

		if (length >= known->length && !memcmp(code, known->code, known->length))
			return known;
	}
	return NULL;
}

static const struct instruction *identify_fault(struct thread *thread)
{
	const struct detpmu_state *state = sched_state(thread);
	uint8_t code[sizeof(instructions->code)];
	const struct instruction *known;

	if (state->u.signal.number != SIGSEGV || state->u.signal.code != SI_KERNEL)
		return NULL;
	known = identify(code, detpmu_thread_read(sched_handle(thread), state->regs.pc, code,
						  sizeof(code)));
	return known && known->faults ? known : NULL;
}

bool sched_pin_fault(struct thread *thread)
{
	const struct site *site = sched_site_at_pc(thread);
	const struct instruction *known = site ? identify(site->code, site->length) :
						 identify_fault(thread);
	struct detpmu_regs regs = sched_state(thread)->regs;

	if (known)
		known->emulate(thread, &regs);
	else if (site)
		do_group_9(thread, &regs, site);
	else
		return false;
	regs.pc += known ? known->length : site->length;
	return !detpmu_thread_set_regs(sched_handle(thread), &regs);
}
