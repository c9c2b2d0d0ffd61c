// SPDX-License-Identifier: GPL-2.0
#include <sys/syscall.h>

#include "table.h"
#include "trace.h"
#include "util.h"

/* What a call does shows in memory anyway, or to no other thread. */
static bool is_quiet_call(long number)
{
	static const long quiet[] = {
		SYS_futex, SYS_clone, SYS_clone3, SYS_exit, SYS_exit_group, SYS_rt_sigprocmask,
		SYS_rt_sigaction, SYS_sigaltstack, SYS_set_robust_list, SYS_rseq, SYS_mmap,
		SYS_mprotect, SYS_madvise, SYS_brk, SYS_sched_yield, SYS_sched_getaffinity,
		SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_gettimeofday,
		SYS_getpid, SYS_gettid,
#ifdef SYS_mmap2
		SYS_mmap2, SYS_futex_time64, SYS_clock_nanosleep_time64, SYS_clock_gettime64,
#endif
	};

	for (size_t i = 0; i < ARRAY_SIZE(quiet); i++) {
		if (number == quiet[i])
			return true;
	}
	return false;
}

/* A call like memcpy() or rand() has returned: its accesses are as good as the program's own. */
static void adopt_call(struct accesses *accesses, const struct trail *trail, uint32_t thread)
{
	for (size_t i = trail->entered; i < accesses->count; i++) {
		if (accesses->at[i].thread == thread && accesses->at[i].role == ROLE_INNER)
			accesses->at[i].role = ROLE_PLAIN;
	}
}

uint64_t trace_site(const struct trail *trail, uint64_t pc, enum owner owner)
{
	return mix(owner == OWNER_SANITIZER ? 0 : pc, owner == OWNER_PROGRAM ? 0 : trail->caller);
}

void trace_step(struct accesses *accesses, struct trail *trail, struct access access,
		const struct detpmu_step *step, const struct operand *operand, enum owner owner)
{
	if (owner == OWNER_PROGRAM) {
		if (trail->unsynchronised)
			adopt_call(accesses, trail, access.thread);
		trail->unsynchronised = false;
		trail->caller = 0;
		trail->left_at = step->position.count;
		if (operand->touch == TOUCH_CALL)
			trail->last_call = step->regs.pc;
	} else if (trail->in_program) {
		trail->caller = decode_caller(&step->regs, trail->last_call);
		trail->entered = accesses->count;
		trail->unsynchronised = true;
		trail->entering = true;
	}
	trail->in_program = owner == OWNER_PROGRAM;

	if (owner == OWNER_LOADER || operand->touch == TOUCH_NONE || operand->touch == TOUCH_CALL)
		return;
	access.role = owner == OWNER_PROGRAM ? ROLE_PLAIN : ROLE_INNER;
	access.address = operand_address(operand, &step->regs);
	access.size = operand->size;
	if (owner == OWNER_SANITIZER) {
		if (!trail->caller || access.on_stack || operand->touch == TOUCH_SYSCALL ||
		    step->position.count - trail->left_at > UINT16_MAX)
			return;
		access.role = ROLE_SANITIZER;
		access.depth = step->position.count - trail->left_at;
	} else if (operand->touch == TOUCH_SYSCALL) {
		if (is_quiet_call(decode_call_number(&step->regs)))
			return;
		access.address = KERNEL_ADDRESS;
		access.size = 1;
	} else if (operand->touch == TOUCH_ATOMIC && trail->unsynchronised) {
		access.role = ROLE_SYNC;
		trail->unsynchronised = false;
	}
	access.touch = operand->touch;
	access.count = step->position.count;
	access.pc = step->regs.pc;
	access.site = trace_site(trail, access.pc, owner);
	access.caller = trail->caller;
	access.in_runtime = owner != OWNER_PROGRAM;
	access.enters = trail->entering;
	trail->entering = false;
	list_add(accesses, access);
}
