// SPDX-License-Identifier: MIT
/* Calls whose result does not depend on their waker: they really sleep, less their timeout. */
#include <linux/futex.h>
#include <time.h>

#include "core.h"
#include "families.h"
#include "format.h"
#include "virt.h"

/* As a clock: the timeout counts from now. */
#define RELATIVE	(-1)

/* Where a call has its timeout, and what it returns when that has passed. */
struct timeout {
	unsigned int argument;
	int clock;
	int error;
};

static int read_deadline(struct thread *thread, const struct call *call,
			 const struct timeout *timeout)
{
	uint64_t ns;
	int err = sched_read_time(thread, call->nr, call->args[timeout->argument], false, &ns);

	if (!err && timeout->clock == RELATIVE)
		sched_set_timeout(thread, ns);
	else if (!err)
		sched_wait(thread)->deadline = sched_deadline_on(thread, timeout->clock, ns);
	return err;
}

static enum action resume_timed(struct thread *thread, struct call *call)
{
	const struct wait *wait = sched_wait(thread);
	long result = wait->sleep.result;

	if (!sched_was_cut_short(result))
		return sched_done(call, result);
	if (wait->timed_out)
		return sched_done(call, -(long)wait->done);
	if (!wait->signalled)
		return CALL_WAITS;
	/* With a timeout, no such call is restarted after a handler. */
	if (result == -DETPMU_RESTART_SYS)
		result = -DETPMU_RESTART_NO_HANDLER;
	return sched_done(call, result);
}

/* With no time to wait, it is a poll. */
static bool polls(struct thread *thread)
{
	return !sched_time_left(thread) && sched_yields_in_polls(sched_setting(sched_of(thread)));
}

static enum action timed(struct thread *thread, struct call *call, struct timeout timeout)
{
	struct call sleep = *call;
	int err;

	if (!call->args[timeout.argument])
		return CALL_MAY_BLOCK;
	err = read_deadline(thread, call, &timeout);
	if (err)
		return sched_done(call, err);
	sleep.args[timeout.argument] = 0;
	sched_wait(thread)->done = timeout.error;
	if (!polls(thread))
		return sched_sleep_in(thread, &sleep, resume_timed);
	call->result = sched_attempt(thread, sleep.nr, sleep.args);
	return sched_was_cut_short(call->result) ? sched_yield_with(call, -timeout.error) :
						   CALL_DONE;
}

static enum action on_futex(struct thread *thread, struct call *call)
{
	int clock = call->args[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;

	switch ((int)call->args[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
		return timed(thread, call, (struct timeout){ 3, RELATIVE, ETIMEDOUT });
	case FUTEX_LOCK_PI:
		return timed(thread, call, (struct timeout){ 3, CLOCK_REALTIME, ETIMEDOUT });
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI2:
		return timed(thread, call, (struct timeout){ 3, clock, ETIMEDOUT });
	default:
		return CALL_PROCEED;
	}
}

static enum action on_futex_waitv(struct thread *thread, struct call *call)
{
	int clock = (int)call->args[4];

	if (call->args[3] && clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC)
		return sched_done(call, -EINVAL);
	return timed(thread, call, (struct timeout){ 3, clock, ETIMEDOUT });
}

static enum action on_sigtimedwait(struct thread *thread, struct call *call)
{
	return timed(thread, call, (struct timeout){ 2, RELATIVE, EAGAIN });
}

enum action sched_sleep_timed(struct thread *thread, struct call *call, unsigned int argument,
			      int error)
{
	return timed(thread, call, (struct timeout){ argument, RELATIVE, error });
}

static enum action on_mq_timed(struct thread *thread, struct call *call)
{
	struct timeout timeout = { 4, CLOCK_REALTIME, ETIMEDOUT };

	if (sched_closes_table(sched_setting(sched_of(thread)))) {
		call->result = sched_attempt(thread, call->nr, call->args);
		if (!sched_was_cut_short(call->result) && call->result != -ETIMEDOUT)
			return call->result == -EAGAIN ? CALL_YIELD : CALL_DONE;
		sched_may_block_on_sharers(thread);
		sched_wait(thread)->unrecorded = true;
	}
	return timed(thread, call, timeout);
}

static enum action on_pause(struct thread *thread, struct call *call)
{
	return CALL_MAY_BLOCK;
}

static enum action resume_sleep(struct thread *thread, struct call *call)
{
	const struct wait *wait = sched_wait(thread);

	if (wait->timed_out || !sched_time_left(thread))
		return sched_done(call, 0);
	if (!wait->signalled)
		return CALL_WAITS;
	if (wait->done &&
	    sched_write_time(thread, call->nr, wait->done, false, sched_time_left(thread)))
		return sched_done(call, -EFAULT);
	return sched_done(call, -DETPMU_RESTART_NO_HANDLER);
}

/* @remainder is where the time that is left goes, or zero. */
static enum action sleep_until(struct thread *thread, struct call *call, struct timeout timeout,
				unsigned long remainder)
{
	static const struct call pause = { .nr = SYS_pause };
	int err = read_deadline(thread, call, &timeout);

	if (err)
		return sched_done(call, err);
	if (polls(thread))
		return sched_yield_with(call, 0);
	sched_wait(thread)->done = remainder;
	return sched_sleep_in(thread, &pause, resume_sleep);
}

static enum action on_nanosleep(struct thread *thread, struct call *call)
{
	return sleep_until(thread, call, (struct timeout){ 0, RELATIVE, 0 }, call->args[1]);
}

static int check_sleep_clock(struct thread *thread, int id)
{
	struct clock clock;

	if (id == CLOCK_THREAD_CPUTIME_ID || id == CLOCK_MONOTONIC_RAW ||
	    id == CLOCK_REALTIME_COARSE || id == CLOCK_MONOTONIC_COARSE)
		return -EOPNOTSUPP;
	/* The negative ids are the CPU time of some process or thread, perhaps another's. */
	return id < 0 ? 0 : sched_find_clock(thread, id, &clock);
}

static enum action on_clock_nanosleep(struct thread *thread, struct call *call)
{
	int clock = (int)call->args[0], err = check_sleep_clock(thread, clock);

	if (err)
		return sched_done(call, err);
	if (call->args[1] & TIMER_ABSTIME)
		return sleep_until(thread, call, (struct timeout){ 2, clock, 0 }, 0);
	return sleep_until(thread, call, (struct timeout){ 2, RELATIVE, 0 }, call->args[3]);
}

static enum action on_yield(struct thread *thread, struct call *call)
{
	return sched_yield_with(call, 0);
}

const struct rule sched_sleep_rules[] = {
	RULE(futex, on_futex),
	RULE(futex_waitv, on_futex_waitv),
	RULE(rt_sigtimedwait, on_sigtimedwait),
	RULE(mq_timedsend, on_mq_timed),
	RULE(mq_timedreceive, on_mq_timed),
	RULE(nanosleep, on_nanosleep),
	RULE(clock_nanosleep, on_clock_nanosleep),
	RULE(pause, on_pause),
	RULE(rt_sigsuspend, on_pause),
	RULE(sched_yield, on_yield),
#ifdef SYS_futex_time64
	RULE(futex_time64, on_futex),
	RULE(rt_sigtimedwait_time64, on_sigtimedwait),
	RULE(mq_timedsend_time64, on_mq_timed),
	RULE(mq_timedreceive_time64, on_mq_timed),
	RULE(clock_nanosleep_time64, on_clock_nanosleep),
#endif
	{ 0 },
};
