// SPDX-License-Identifier: MIT
/* A timer on any of the program's clocks, with an interval. */
#include "virt.h"

int sched_read_period(struct thread *thread, long nr, unsigned long address, bool micro,
		      struct period *period)
{
	return sched_read_time(thread, nr, address, micro, &period->interval) ?:
	       sched_read_time(thread, nr, address + sched_time_size(nr), micro, &period->value);
}

int sched_write_period(struct thread *thread, long nr, unsigned long address, bool micro,
		       struct period period)
{
	/* Zero would say that it is disarmed. */
	if (micro && period.value && period.value < 1000)
		period.value = 1000;
	return sched_write_time(thread, nr, address, micro, period.interval) ?:
	       sched_write_time(thread, nr, address + sched_time_size(nr), micro, period.value);
}

struct period sched_countdown_get(struct detpmu_sched *sched, const struct countdown *countdown)
{
	uint64_t now = sched_clock_time(sched, &countdown->clock);
	struct period period = { .interval = countdown->interval };

	if (countdown->due > now)
		period.value = countdown->due - now;
	else if (countdown->due && period.interval)
		period.value = period.interval - (now - countdown->due) % period.interval;
	return period;
}

static void fire(struct detpmu_sched *sched, struct timer *timer)
{
	struct countdown *countdown = container_of(timer, struct countdown, timer);
	uint64_t now = sched_clock_time(sched, &countdown->clock);
	uint64_t times = 1;

	/* A CPU-time clock has stood still. Its owner's next turn starts the timer again. */
	if (now < countdown->due)
		return;
	if (countdown->interval) {
		times += (now - countdown->due) / countdown->interval;
		countdown->due = sched_add_time(countdown->due, times * countdown->interval);
		sched_countdown_watch(sched, countdown);
	} else {
		countdown->due = 0;
	}
	countdown->expire(sched, countdown, times);
}

void sched_countdown_watch(struct detpmu_sched *sched, struct countdown *countdown)
{
	uint64_t now = sched_clock_time(sched, &countdown->clock);
	uint64_t left = countdown->due > now ? countdown->due - now : 0;

	if (countdown->timer.slot)
		sched_timer_cancel(sched, &countdown->timer);
	/* A sum that has reached the limit stands for never. */
	if (!countdown->due || countdown->due >= INT64_MAX || !countdown->expire)
		return;
	countdown->timer.fire = fire;
	sched_timer_start(sched, &countdown->timer, sched_now(sched) + left);
}

void sched_countdown_set(struct detpmu_sched *sched, struct countdown *countdown,
			 struct period period, bool absolute)
{
	uint64_t from = absolute || !period.value ? 0 : sched_clock_time(sched, &countdown->clock);

	countdown->due = sched_add_time(from, period.value);
	countdown->interval = period.value ? sched_add_time(0, period.interval) : 0;
	sched_countdown_watch(sched, countdown);
}
