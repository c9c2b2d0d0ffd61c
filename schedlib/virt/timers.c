// SPDX-License-Identifier: MIT
/*
 * Timers that send signals: alarms, interval timers and POSIX timers. The kernel makes
 * and deletes POSIX timers, so that it checks the arguments, but never arms one.
 */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "format.h"
#include "virt.h"

/* Interval timers take the ids that the kernel never gives. */
#define INTERVAL_ID(which)	(-1 - (which))

struct signal_timer {
	struct countdown countdown;
	struct signal_timer *next;
	struct process *process;
	int id;
	int signal;
	union sigval value;
	uint32_t target;	/* a thread's number, or zero for the process */
	uint32_t sent_to;	/* likewise, for its last signal */
	bool queued;		/* its last signal may still be pending */
	uint64_t missed;	/* expiries that this signal stands for, beyond one */
	uint64_t overrun;	/* the same for the one before */
};

struct process_timers *sched_timers_of(struct process *process)
{
	if (!process->timers)
		process->timers = sched_alloc(process->sched, sizeof(*process->timers));
	return process->timers;
}

static struct signal_timer *first_timer(const struct process *process)
{
	return process->timers ? process->timers->list : NULL;
}

static struct signal_timer *find_timer(const struct process *process, int id)
{
	struct signal_timer *timer = first_timer(process);

	while (timer && timer->id != id)
		timer = timer->next;
	return timer;
}

static struct signal_timer *add_timer(struct process *process, int id)
{
	struct process_timers *timers = sched_timers_of(process);
	struct signal_timer *timer = timers ? sched_alloc(process->sched, sizeof(*timer)) : NULL;

	if (timer) {
		timer->process = process;
		timer->id = id;
		timer->next = timers->list;
		timers->list = timer;
	}
	return timer;
}

static void delete_timers(struct process *process, int lowest, int highest)
{
	struct signal_timer **link, *timer;

	if (!process->timers)
		return;
	for (link = &process->timers->list; (timer = *link);) {
		if (timer->id < lowest || timer->id > highest) {
			link = &timer->next;
			continue;
		}
		sched_countdown_set(process->sched, &timer->countdown, (struct period){}, false);
		*link = timer->next;
		free(timer);
	}
}

void sched_timers_exec(struct process *process)
{
	delete_timers(process, 0, INT_MAX);
}

void sched_timers_free(struct process *process)
{
	delete_timers(process, INT_MIN, INT_MAX);
	free(process->timers);
	process->timers = NULL;
}

void sched_timers_copy(struct process *to, const struct process *from)
{
	if (!from->timers || !sched_timers_of(to))
		return;
	to->timers->spun_ns = from->timers->spun_ns;
	for (const struct signal_timer *timer = first_timer(from); timer; timer = timer->next) {
		struct signal_timer *next = first_timer(to), *copy = add_timer(to, timer->id);
		const struct timer *running = &timer->countdown.timer;

		if (!copy)
			return;
		*copy = *timer;
		copy->next = next;
		copy->process = to;
		copy->countdown.timer.slot = 0;
		if (running->slot)
			sched_timer_start(to->sched, &copy->countdown.timer, running->deadline);
		copy->countdown.timer.order = running->order;
	}
}

void sched_pin_turn(struct thread *thread)
{
	struct signal_timer *timer = first_timer(sched_process(thread));

	for (; timer; timer = timer->next)
		if (timer->countdown.clock.process && !timer->countdown.timer.slot)
			sched_countdown_watch(sched_of(thread), &timer->countdown);
}

bool sched_has_cpu_timers(const struct process *process)
{
	const struct signal_timer *timer = first_timer(process);

	while (timer && !timer->countdown.clock.process)
		timer = timer->next;
	return timer;
}

/* The signal for a process's CPU time is for the thread that has used it, unless it blocks that. */
static uint32_t pick_thread(const struct signal_timer *timer)
{
	const struct process *process = timer->process;
	const struct detpmu_state *state = sched_live_state(process->sched, process->last_ran);
	uint64_t blocked;

	if (timer->target || !timer->countdown.clock.process || !state || process->threads == 1 ||
	    !sched_targets_signals(sched_setting(process->sched)) ||
	    sched_task_status(state->tid, "SigBlk:", 16, &blocked) ||
	    (blocked >> (timer->signal - 1) & 1))
		return timer->target;
	return process->last_ran;
}

/* As we see it; zero if the thread has gone. */
static pid_t target_of(const struct signal_timer *timer)
{
	const struct detpmu_state *state;

	if (!timer->sent_to)
		return timer->process->pid;
	state = sched_live_state(timer->process->sched, timer->sent_to);
	return state ? state->tid : 0;
}

static void send_plain(struct detpmu_sched *sched, struct countdown *countdown, uint64_t times)
{
	struct signal_timer *timer = container_of(countdown, struct signal_timer, countdown);

	timer->sent_to = pick_thread(timer);
	if (timer->sent_to)
		tgkill(timer->process->pid, target_of(timer), timer->signal);
	else
		kill(timer->process->pid, timer->signal);
}

static struct signal_timer *interval_timer(struct thread *thread, int which)
{
	struct process *process = sched_process(thread);
	struct signal_timer *timer = find_timer(process, INTERVAL_ID(which));

	if (timer)
		return timer;
	timer = add_timer(process, INTERVAL_ID(which));
	if (!timer)
		return NULL;
	timer->countdown.expire = send_plain;
	timer->signal = SIGALRM;
	if (which != ITIMER_REAL) {
		timer->countdown.clock.process = process;
		timer->signal = which == ITIMER_PROF ? SIGPROF : SIGVTALRM;
	}
	return timer;
}

static enum action set_alarm(struct thread *thread, struct call *call)
{
	struct period period = { .value = (unsigned int)call->args[0] * NS_PER_SECOND };
	struct signal_timer *timer = interval_timer(thread, ITIMER_REAL);
	uint64_t left;

	if (!timer)
		return sched_done(call, -ENOMEM);
	left = sched_countdown_get(sched_of(thread), &timer->countdown).value;
	sched_countdown_set(sched_of(thread), &timer->countdown, period, false);
	if (left && left < NS_PER_SECOND)
		left = NS_PER_SECOND;
	return sched_done(call, (long)((left + NS_PER_SECOND / 2) / NS_PER_SECOND));
}

static enum action use_interval_timer(struct thread *thread, struct call *call)
{
	bool sets = call->nr == SYS_setitimer;
	unsigned long old_address = call->args[sets ? 2 : 1];
	int which = (int)call->args[0], error = 0;
	struct period period = {}, old;
	struct signal_timer *timer;

	if (which < ITIMER_REAL || which > ITIMER_PROF)
		return sched_done(call, -EINVAL);
	if (sets && call->args[1])
		error = sched_read_period(thread, call->nr, call->args[1], true, &period);
	timer = interval_timer(thread, which);
	if (error || !timer)
		return sched_done(call, error ?: -ENOMEM);

	old = sched_countdown_get(sched_of(thread), &timer->countdown);
	if (sets)
		sched_countdown_set(sched_of(thread), &timer->countdown, period, false);
	if (old_address || !sets)
		error = sched_write_period(thread, call->nr, old_address, true, old);
	return sched_done(call, error);
}

static bool is_pending(const struct signal_timer *timer)
{
	const char *key = timer->sent_to ? "SigPnd:" : "ShdPnd:";
	uint64_t pending;

	return !sched_task_status(target_of(timer), key, 16, &pending) &&
	       (pending >> (timer->signal - 1) & 1);
}

/* Timers can share a signal, so take note for all of them whenever none is pending. */
static void notice_delivery(const struct signal_timer *timer)
{
	if (!timer->queued || is_pending(timer))
		return;
	for (struct signal_timer *other = first_timer(timer->process); other; other = other->next) {
		if (other->queued && other->signal == timer->signal &&
		    other->sent_to == timer->sent_to) {
			other->queued = false;
			other->overrun = other->missed;
		}
	}
}

static int as_overrun(uint64_t count)
{
	return count > INT_MAX ? INT_MAX : (int)count;
}

static void send_queued(struct detpmu_sched *sched, struct countdown *countdown, uint64_t times)
{
	struct signal_timer *timer = container_of(countdown, struct signal_timer, countdown);
	siginfo_t info;
	pid_t target;

	notice_delivery(timer);
	if (timer->queued) {
		timer->missed += times;
		return;
	}
	timer->queued = true;
	timer->missed = times - 1;
	timer->sent_to = pick_thread(timer);
	target = target_of(timer);

	memset(&info, 0, sizeof(info));
	info.si_signo = timer->signal;
	info.si_code = SI_TIMER;
	info.si_timerid = timer->id;
	info.si_overrun = as_overrun(timer->missed);
	info.si_value = timer->value;
	if (!timer->sent_to)
		syscall(SYS_rt_sigqueueinfo, target, timer->signal, &info);
	else if (target)
		syscall(SYS_rt_tgsigqueueinfo, timer->process->pid, target, timer->signal, &info);
}

static enum action create_timer(struct thread *thread, struct call *call)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM };
	struct signal_timer *timer;
	struct clock clock;
	int id;

	if (sched_find_clock(thread, (int)call->args[0], &clock))
		return sched_done(call, -EINVAL);
	if (sched_perform(thread, call))
		return CALL_DONE;
	if (sched_read(thread, call->args[2], &id, sizeof(id)))
		return sched_done(call, -EFAULT);
	event.sigev_value.sival_int = id;
	if (call->args[1] && sched_read(thread, call->args[1], &event, sizeof(event)))
		return sched_done(call, -EFAULT);

	timer = add_timer(sched_process(thread), id);
	if (!timer)
		return sched_done(call, -ENOMEM);
	timer->countdown.clock = clock;
	timer->countdown.expire = event.sigev_notify == SIGEV_NONE ? NULL : send_queued;
	timer->signal = event.sigev_signo;
	timer->value = event.sigev_value;
	if (event.sigev_notify == SIGEV_THREAD_ID)
		timer->target = sched_find_tid(sched_of(thread), event._sigev_un._tid);
	return CALL_DONE;
}

static struct signal_timer *named_timer(struct thread *thread, const struct call *call)
{
	int id = (int)call->args[0];

	return id < 0 ? NULL : find_timer(sched_process(thread), id);
}

static enum action delete_timer(struct thread *thread, struct call *call)
{
	const struct signal_timer *timer = named_timer(thread, call);

	if (timer)
		delete_timers(timer->process, timer->id, timer->id);
	return CALL_PROCEED;
}

static enum action set_timer(struct thread *thread, struct call *call)
{
	struct signal_timer *timer = named_timer(thread, call);
	struct period period, old;
	int error;

	if (!timer || !call->args[2])
		return sched_done(call, -EINVAL);
	error = sched_read_period(thread, call->nr, call->args[2], false, &period);
	if (error)
		return sched_done(call, error);

	old = sched_countdown_get(sched_of(thread), &timer->countdown);
	sched_countdown_set(sched_of(thread), &timer->countdown, period,
			    call->args[1] & TIMER_ABSTIME);
	timer->queued = false;
	timer->overrun = 0;
	if (call->args[3])
		error = sched_write_period(thread, call->nr, call->args[3], false, old);
	return sched_done(call, error);
}

static enum action get_timer(struct thread *thread, struct call *call)
{
	const struct signal_timer *timer = named_timer(thread, call);
	struct period period;

	if (!timer)
		return sched_done(call, -EINVAL);
	period = sched_countdown_get(sched_of(thread), &timer->countdown);
	return sched_done(call, sched_write_period(thread, call->nr, call->args[1], false, period));
}

static enum action get_overrun(struct thread *thread, struct call *call)
{
	const struct signal_timer *timer = named_timer(thread, call);

	if (!timer)
		return sched_done(call, -EINVAL);
	notice_delivery(timer);
	return sched_done(call, as_overrun(timer->overrun));
}

const struct rule sched_timer_rules[] = {
	RULE(alarm, set_alarm),
	RULE(setitimer, use_interval_timer),
	RULE(getitimer, use_interval_timer),
	RULE(timer_create, create_timer),
	RULE(timer_delete, delete_timer),
	RULE(timer_settime, set_timer),
	RULE(timer_gettime, get_timer),
	RULE(timer_getoverrun, get_overrun),
	RULE(timerfd_create, sched_timerfd_create),
	RULE(timerfd_settime, sched_timerfd_settime),
	RULE(timerfd_gettime, sched_timerfd_gettime),
#ifdef SYS_timer_settime64
	RULE(timer_settime64, set_timer),
	RULE(timer_gettime64, get_timer),
	RULE(timerfd_settime64, sched_timerfd_settime),
	RULE(timerfd_gettime64, sched_timerfd_gettime),
#endif
	{}
};
