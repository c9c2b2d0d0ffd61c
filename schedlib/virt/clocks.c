// SPDX-License-Identifier: MIT
/* Every way to ask the time, answered from virtual time. */
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <time.h>

#include "virt.h"

/* A negative clock id holds a pid or a tid, inverted, above these bits. */
#define CPU_CLOCK_SHIFT		3
#define CPU_CLOCK_THREAD	4
#define CPU_CLOCK_KIND		3	/* all ones: a device's clock */

/*
 * A read costs far more real time than the few instructions around it pass in virtual
 * time. So after many close reads, each passes a small share of the time spent so far.
 */
#define SPIN_GAP_NS		10000
#define SPIN_READS		1000
#define SPIN_SHARE		64
#define SPIN_MAX_STEP_NS	50000

#define NS_PER_CLOCK_TICK	(NS_PER_SECOND / 100)
#define RUSAGE_LONGS		18

/* The kernel's struct timex, as words of half a timeval. */
#define TIMEX_STATUS		5
#define TIMEX_TIME		9
#define TIMEX_TICK		11
#define TIMEX_SHIFT		14
#define TIMEX_TAI		20
#define TIMEX_SIZE(word)	((word) == sizeof(uint64_t) ? 208 : 128)

static int find_cpu_clock(struct thread *thread, pid_t owner, bool of_thread, struct clock *clock)
{
	const struct detpmu_state *self = sched_state(thread);
	struct detpmu_sched *sched = sched_of(thread);
	uint32_t number = sched_find_tid(sched, owner ?: self->own_tid);

	if (!number || sched_live_state(sched, number)->own_pid != self->own_pid)
		return -EINVAL;
	clock->process = sched_process(thread);
	clock->thread = of_thread ? number : 0;
	return 0;
}

int sched_find_clock(struct thread *thread, int id, struct clock *clock)
{
	*clock = (struct clock){};
	switch (id) {
	case CLOCK_REALTIME:
	case CLOCK_REALTIME_COARSE:
	case CLOCK_REALTIME_ALARM:
	case CLOCK_TAI:
		clock->start = sched_start_date(sched_of(thread));
		if (sched_is_real_world(sched_of(thread)))
			sched_miss_input(sched_of(thread), MISSED_DATE);
		return 0;
	case CLOCK_MONOTONIC:
	case CLOCK_MONOTONIC_RAW:
	case CLOCK_MONOTONIC_COARSE:
	case CLOCK_BOOTTIME:
	case CLOCK_BOOTTIME_ALARM:
		clock->start = UPTIME_NS;
		return 0;
	case CLOCK_PROCESS_CPUTIME_ID:
	case CLOCK_THREAD_CPUTIME_ID:
		return find_cpu_clock(thread, 0, id == CLOCK_THREAD_CPUTIME_ID, clock);
	default:
		if (id >= 0 || (id & CPU_CLOCK_KIND) == CPU_CLOCK_KIND)
			return -EINVAL;
		return find_cpu_clock(thread, ~id >> CPU_CLOCK_SHIFT, id & CPU_CLOCK_THREAD, clock);
	}
}

uint64_t sched_clock_time(const struct detpmu_sched *sched, const struct clock *clock)
{
	const struct process *process = clock->process;
	uint64_t ticks;

	if (!process)
		return clock->start + sched_now(sched);
	ticks = clock->thread ? detpmu_sched_thread(sched, clock->thread)->count : process->ticks;
	return sched_ticks_to_ns(sched, ticks) + (process->timers ? process->timers->spun_ns : 0);
}

static uint64_t spin_step(struct pinned *pinned, uint64_t now)
{
	uint64_t step = 0;

	if (now - pinned->spin_last > SPIN_GAP_NS) {
		pinned->spin_began = now;
		pinned->spin_reads = 0;
	}
	if (++pinned->spin_reads > SPIN_READS)
		step = (now - pinned->spin_began) / SPIN_SHARE;
	if (step > SPIN_MAX_STEP_NS)
		step = SPIN_MAX_STEP_NS;
	pinned->spin_last = now + step;
	return step;
}

uint64_t sched_look_at_clock(struct thread *thread, const struct clock *clock)
{
	struct detpmu_sched *sched = sched_of(thread);
	uint64_t step = spin_step(sched_pinned(sched), sched_now(sched));

	if (step) {
		sched_pass_time(sched, step);
		if (clock->process && sched_timers_of(clock->process))
			clock->process->timers->spun_ns += step;
	}
	return sched_clock_time(sched, clock);
}

static uint64_t look_at(struct thread *thread, int id)
{
	struct clock clock;

	return sched_find_clock(thread, id, &clock) ? 0 : sched_look_at_clock(thread, &clock);
}

uint64_t sched_deadline_on(struct thread *thread, int clock, uint64_t ns)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct clock found;
	uint64_t reads;

	if (sched_find_clock(thread, clock, &found))
		return sched_now(sched);
	reads = sched_clock_time(sched, &found);
	return sched_add_time(sched_now(sched), ns > reads ? ns - reads : 0);
}

static enum action get_clock(struct thread *thread, struct call *call)
{
	struct clock clock;

	if (sched_find_clock(thread, (int)call->args[0], &clock))
		return sched_done(call, -EINVAL);
	return sched_done(call, sched_write_time(thread, call->nr, call->args[1], false,
						 sched_look_at_clock(thread, &clock)));
}

static enum action get_resolution(struct thread *thread, struct call *call)
{
	struct clock clock;
	int error = sched_find_clock(thread, (int)call->args[0], &clock);

	if (!error && call->args[1])
		error = sched_write_time(thread, call->nr, call->args[1], false, 1);
	return sched_done(call, error);
}

static enum action get_time_of_day(struct thread *thread, struct call *call)
{
	static const struct timezone utc;
	int error = 0;

	if (call->args[0])
		error = sched_write_time(thread, call->nr, call->args[0], true,
					 look_at(thread, CLOCK_REALTIME));
	if (!error && call->args[1])
		error = sched_write(thread, call->args[1], &utc, sizeof(utc));
	return sched_done(call, error);
}

static enum action get_seconds(struct thread *thread, struct call *call)
{
	long seconds = (long)(look_at(thread, CLOCK_REALTIME) / NS_PER_SECOND);

	if (call->args[0] && sched_write(thread, call->args[0], &seconds, sizeof(seconds)))
		return sched_done(call, -EFAULT);
	return sched_done(call, seconds);
}

static enum action get_times(struct thread *thread, struct call *call)
{
	struct clock cpu = { .process = sched_process(thread) }, up = { .start = UPTIME_NS };
	long used[4] = { (long)(sched_look_at_clock(thread, &cpu) / NS_PER_CLOCK_TICK) };

	if (call->args[0] && sched_write(thread, call->args[0], used, sizeof(used)))
		return sched_done(call, -EFAULT);
	return sched_done(call,
			  (long)(sched_clock_time(sched_of(thread), &up) / NS_PER_CLOCK_TICK));
}

static int write_usage(struct thread *thread, unsigned long address, uint64_t ns)
{
	long usage[RUSAGE_LONGS] = {
		(long)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND / 1000),
	};

	return sched_write(thread, address, usage, sizeof(usage));
}

static enum action get_usage(struct thread *thread, struct call *call)
{
	int who = (int)call->args[0];
	uint64_t ns = 0;

	if (who == RUSAGE_SELF)
		ns = look_at(thread, CLOCK_PROCESS_CPUTIME_ID);
	else if (who == RUSAGE_THREAD)
		ns = look_at(thread, CLOCK_THREAD_CPUTIME_ID);
	else if (who != RUSAGE_CHILDREN)
		return sched_done(call, -EINVAL);
	return sched_done(call, write_usage(thread, call->args[1], ns));
}

void sched_pin_wait(struct thread *thread, const struct call *call)
{
	unsigned long usage = call->args[call->nr == SYS_waitid ? 4 : 3];

	if (usage && (call->nr == SYS_wait4 || call->nr == SYS_waitid))
		write_usage(thread, usage, 0);
}

/* A program that runs as root would set the real clock from the virtual one. */
static enum action set_clock(struct thread *thread, struct call *call)
{
	bool old = call->nr == SYS_settimeofday;
	uint64_t ns;

	if (!old && (int)call->args[0] > CLOCK_REALTIME)
		return sched_done(call, -EINVAL);
	if (old && !call->args[0])
		return sched_done(call, -EPERM);
	return sched_done(call,
			  sched_read_time(thread, call->nr, call->args[!old], old, &ns) ?: -EPERM);
}

/* The wide structure's padding goes back as it came. The narrow one's is cleared. */
static void clear_timex(char *timex, size_t word)
{
	bool wide = word == sizeof(uint64_t);

	for (size_t i = 1; i < (wide ? TIMEX_TAI + 1 : TIMEX_SIZE(word) / word); i++) {
		bool is_int = i == TIMEX_STATUS || i == TIMEX_SHIFT || i == TIMEX_TAI;

		memset(timex + i * word, 0, is_int ? sizeof(int) : word);
	}
}

static long read_discipline(struct thread *thread, long nr, int id, unsigned long address)
{
	const uint32_t tick = NS_PER_CLOCK_TICK / 1000;
	size_t word = sched_time_size(nr) / 2;
	char timex[TIMEX_SIZE(sizeof(uint64_t))];
	struct clock clock;
	unsigned int modes;

	if (sched_read(thread, address, timex, TIMEX_SIZE(word)))
		return -EFAULT;
	if (id != CLOCK_REALTIME)
		return sched_find_clock(thread, id, &clock) ?: -EOPNOTSUPP;
	memcpy(&modes, timex, sizeof(modes));
	if (modes && modes != ADJ_OFFSET_SS_READ)
		return -EPERM;
	clear_timex(timex, word);
	memcpy(timex + TIMEX_TICK * word + LOW_PART(word, sizeof(tick)), &tick, sizeof(tick));
	return sched_write(thread, address, timex, TIMEX_SIZE(word)) ?:
	       sched_write_time(thread, nr, address + TIMEX_TIME * word, true,
				look_at(thread, CLOCK_REALTIME));
}

static enum action adjust_time(struct thread *thread, struct call *call)
{
	return sched_done(call, read_discipline(thread, call->nr, CLOCK_REALTIME, call->args[0]));
}

static enum action adjust_clock(struct thread *thread, struct call *call)
{
	return sched_done(call,
			  read_discipline(thread, call->nr, (int)call->args[0], call->args[1]));
}

const struct rule sched_clock_rules[] = {
	RULE(clock_gettime, get_clock),
	RULE(clock_getres, get_resolution),
	RULE(clock_settime, set_clock),
	RULE(clock_adjtime, adjust_clock),
#ifdef SYS_clock_gettime64
	RULE(clock_gettime64, get_clock),
	RULE(clock_getres_time64, get_resolution),
	RULE(clock_settime64, set_clock),
	RULE(clock_adjtime64, adjust_clock),
#endif
	RULE(gettimeofday, get_time_of_day),
	RULE(settimeofday, set_clock),
	RULE(time, get_seconds),
	RULE(times, get_times),
	RULE(getrusage, get_usage),
	RULE(adjtimex, adjust_time),
	{}
};
