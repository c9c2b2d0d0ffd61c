// SPDX-License-Identifier: MIT
/*
 * A system call cannot write to a sealed page, and gives no fault that could be retried. So the
 * pages that it may reach are unsealed first. To take too many for that costs only time.
 */
#include <linux/futex.h>
#include <sys/param.h>

#include "generated-powerpc.h"
#include "state.h"

/* Of an array whose length is the next argument, as for epoll_wait(2). */
#define LARGEST_ELEMENT	16

static unsigned long end_after(unsigned long start, uint64_t length)
{
	return length > ULONG_MAX - start ? ULONG_MAX : start + length;
}

/* Whether it writes where no argument points. An exit clears words that were named earlier. */
static bool writes_indirectly(long nr)
{
	switch (nr) {
	case SYS_readv: case SYS_preadv: case SYS_preadv2: case SYS_vmsplice:
	case SYS_recvmsg: case SYS_recvmmsg:
#ifdef SYS_recvmmsg_time64
	case SYS_recvmmsg_time64:
#endif
	case SYS_process_vm_readv: case SYS_process_vm_writev: case SYS_ptrace:
	case SYS_ioctl: case SYS_ipc: case SYS_mincore: case SYS_getgroups:
	case SYS_clone3: case SYS_exit:
		return true;
	default:
		return false;
	}
}

void sched_generated_call(struct thread *thread, const struct call *call)
{
	const struct generated *code = &thread->process->space->generated;
	stack_t stack;

	if (call->nr == SYS_sigaltstack && code->ranges.count &&
	    !sched_read(thread, call->args[0], &stack, sizeof(stack)) &&
	    !(stack.ss_flags & SS_DISABLE))
		sched_release_generated(thread, (struct mapping){ (unsigned long)stack.ss_sp,
								  stack.ss_size });
	if (!code->pages.count)
		return;
	if (writes_indirectly(call->nr))
		sched_unseal(thread, 0, ULONG_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(call->args); i++) {
		uint64_t next = i + 1 < ARRAY_SIZE(call->args) ? call->args[i + 1] : 0;
		uint64_t length = PATH_MAX + (next <= INT_MAX ? LARGEST_ELEMENT * next : 0);

		if (call->args[i] >= (unsigned long)getpagesize())
			sched_unseal(thread, call->args[i], end_after(call->args[i], length));
	}
}

static bool takes_pi_lock(unsigned long operation)
{
	operation &= FUTEX_CMD_MASK;
	return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
	       operation == FUTEX_WAIT_REQUEUE_PI;
}

/* Most calls that wait are attempted again on their thread's turn. These finish as they wake. */
static bool writes_on_waking(const struct call *call, unsigned long start, unsigned long end)
{
	struct mapping written[2] = {};

	switch (call->nr) {
#ifdef SYS_futex_time64
	case SYS_futex_time64:
#endif
	case SYS_futex:
		if (!takes_pi_lock(call->args[1]))
			return false;
		written[0] = (struct mapping){ call->args[0], sizeof(int) };
		if ((call->args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_REQUEUE_PI)
			written[1] = (struct mapping){ call->args[4], sizeof(int) };
		break;
#ifdef SYS_rt_sigtimedwait_time64
	case SYS_rt_sigtimedwait_time64:
#endif
	case SYS_rt_sigtimedwait:
		written[0] = (struct mapping){ call->args[1], sizeof(siginfo_t) };
		break;
	case SYS_msgrcv:
		written[0] = (struct mapping){ call->args[1], call->args[2] + sizeof(long) };
		break;
#ifdef SYS_mq_timedreceive_time64
	case SYS_mq_timedreceive_time64:
#endif
	case SYS_mq_timedreceive:
		written[0] = (struct mapping){ call->args[1], call->args[2] };
		written[1] = (struct mapping){ call->args[3], sizeof(int) };
		break;
	default:
		return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(written); i++) {
		if (written[i].start < end &&
		    start < end_after(written[i].start, written[i].length))
			return true;
	}
	return false;
}

bool sched_is_awaited(const struct thread *thread, unsigned long start, unsigned long end)
{
	list_for_each(each, &thread->sched->threads) {
		const struct thread *other = *each;

		if (other->info.standing == DETPMU_WAITING &&
		    other->process->space == thread->process->space &&
		    writes_on_waking(&other->call, start, end))
			return true;
	}
	return false;
}
