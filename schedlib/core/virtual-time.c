// SPDX-License-Identifier: MIT
/* Virtual time, and the timers that run in it. */
#include <time.h>

#include "state.h"

/* About the instructions between two branches of compiled code. */
#define NS_PER_BRANCH	8

uint64_t sched_now(const struct detpmu_sched *sched)
{
	return sched->summary.virtual_ns;
}

uint64_t sched_ticks_to_ns(const struct detpmu_sched *sched, uint64_t ticks)
{
	return sched->setting.clock == DETPMU_CLOCK_BRANCHES ? ticks * NS_PER_BRANCH : ticks;
}

void sched_pass_time(struct detpmu_sched *sched, uint64_t ns)
{
	sched->summary.virtual_ns += ns;
}

uint64_t sched_real_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Slots count from one. */
static struct timer *timer_in(const struct detpmu_sched *sched, size_t slot)
{
	return sched->timers.at[slot - 1];
}

static void put(struct detpmu_sched *sched, size_t slot, struct timer *timer)
{
	sched->timers.at[slot - 1] = timer;
	timer->slot = slot;
}

static bool is_sooner(const struct timer *a, const struct timer *b)
{
	return a->deadline != b->deadline ? a->deadline < b->deadline : a->order < b->order;
}

/* Put @timer where it belongs in the heap, starting from the hole at @slot. */
static void sift(struct detpmu_sched *sched, size_t slot, struct timer *timer)
{
	size_t count = sched->timers.count, child;

	for (; slot > 1 && is_sooner(timer, timer_in(sched, slot / 2)); slot /= 2)
		put(sched, slot, timer_in(sched, slot / 2));
	for (; 2 * slot <= count; slot = child) {
		child = 2 * slot;
		if (child < count && is_sooner(timer_in(sched, child + 1), timer_in(sched, child)))
			child++;
		if (!is_sooner(timer_in(sched, child), timer))
			break;
		put(sched, slot, timer_in(sched, child));
	}
	put(sched, slot, timer);
}

void sched_timer_cancel(struct detpmu_sched *sched, struct timer *timer)
{
	struct timer *last;

	if (!timer->slot)
		return;
	last = timer_in(sched, sched->timers.count--);
	if (last != timer)
		sift(sched, timer->slot, last);
	timer->slot = 0;
}

/* A deadline beyond the end of time, some 200 years on, is none. */
void sched_timer_start(struct detpmu_sched *sched, struct timer *timer, uint64_t deadline)
{
	sched_timer_cancel(sched, timer);
	timer->deadline = deadline;
	timer->order = sched->timers_started++;
	if (deadline < 6000000000ULL * NS_PER_SECOND && sched_append(sched, &sched->timers, timer))
		sift(sched, sched->timers.count, timer);
}

uint64_t sched_next_deadline(const struct detpmu_sched *sched)
{
	return sched->timers.count ? timer_in(sched, 1)->deadline : DETPMU_FOREVER;
}

uint64_t sched_next_deadline_before(const struct detpmu_sched *sched, uint64_t order)
{
	uint64_t deadline = DETPMU_FOREVER;

	if (sched->timers.count && timer_in(sched, 1)->order < order)
		return sched_next_deadline(sched);
	list_for_each(timer, &sched->timers) {
		if ((*timer)->order < order && (*timer)->deadline < deadline)
			deadline = (*timer)->deadline;
	}
	return deadline;
}

/* Stop and return a timer whose time has come, if any has. */
struct timer *sched_due_timer(struct detpmu_sched *sched)
{
	struct timer *timer;

	if (sched_next_deadline(sched) > sched_now(sched))
		return NULL;
	timer = timer_in(sched, 1);
	sched_timer_cancel(sched, timer);
	return timer;
}

void sched_set_timeout(struct thread *thread, uint64_t ns)
{
	uint64_t now = sched_now(thread->sched);

	thread->wait.deadline = ns < DETPMU_FOREVER - now ? now + ns : DETPMU_FOREVER;
}

uint64_t sched_time_left(struct thread *thread)
{
	uint64_t now = sched_now(thread->sched);

	return thread->wait.deadline > now ? thread->wait.deadline - now : 0;
}
