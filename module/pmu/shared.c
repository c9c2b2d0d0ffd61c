// SPDX-License-Identifier: GPL-2.0
/*
 * Counting as a client of perf, beside the NMI watchdog and perf's other users.
 *
 * Each slot is a pinned event on the thread that never interrupts, since perf
 * throttles those that do. One more event, the trigger, does nothing else. Making
 * events sleeps, and the trigger cannot be restarted inside perf's own handler, so
 * both wait for a park.
 */
#include <linux/perf_event.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/suspend.h>

#include "pmu.h"

/**
 * struct shared_thread - one thread's events
 * @events: one for each slot, and then the trigger
 * @count: how many of them exist
 * @period: for the trigger at the next park, or zero
 * @lost: an event was off the PMU while the thread ran
 */
struct shared_thread {
	struct perf_event *events[DETPMU_MAX_SLOTS + 1];
	unsigned int count;
	u32 period;
	bool lost;
};

static DEFINE_PER_CPU(struct detpmu_counters *, loaded);
static DEFINE_PER_CPU(u32, core_types);		/* plus one; zero until known */

/* Constant while the back end is reserved. */
static const struct detpmu_pmu *hardware;
static detpmu_overflow_fn report_overflow;

static void tend(struct detpmu_counters *counters, bool in_handler)
{
	struct shared_thread *thread = counters ? counters->priv : NULL;

	if (thread && hardware->sharing->tend && !hardware->sharing->tend(in_handler))
		thread->lost = true;
}

static void tend_running(bool in_handler)
{
	tend(__this_cpu_read(loaded), in_handler);
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	tend_running(true);
	report_overflow(regs);
}

static void free_thread(struct shared_thread *thread)
{
	while (thread->count)
		perf_event_release_kernel(thread->events[--thread->count]);
	kfree(thread);
}

/* Make the calling task's events. perf puts each on the PMU at once, or in its error state. */
static struct shared_thread *make_thread(const struct detpmu_layout *layout)
{
	struct shared_thread *thread = kzalloc(sizeof(*thread), GFP_KERNEL_ACCOUNT);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.pinned = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	struct perf_event *event;

	if (!thread)
		return ERR_PTR(-ENOMEM);
	while (thread->count <= layout->count) {
		bool trigger = thread->count == layout->count;

		attr.config = layout->slots[trigger ? DETPMU_CLOCK_SLOT : thread->count].code;
		attr.sample_period = trigger ? DETPMU_MAX_PERIOD : 0;
		event = perf_event_create_kernel_counter(&attr, -1, current,
							 trigger ? on_overflow : NULL, NULL);
		if (IS_ERR(event)) {
			free_thread(thread);
			return ERR_CAST(event);
		}
		thread->events[thread->count++] = event;
	}
	return thread;
}

static bool is_failed(const struct perf_event *event)
{
	enum perf_event_state state = READ_ONCE(event->state);

	/* perf takes its events from a task that exits, and from one that gains privilege. */
	if (state == PERF_EVENT_STATE_EXIT)
		return !(current->flags & PF_EXITING) && !current->in_execve;
	return state < PERF_EVENT_STATE_INACTIVE;
}

static bool any_failed(const struct shared_thread *thread)
{
	unsigned int i;

	for (i = 0; i < thread->count; i++) {
		if (is_failed(thread->events[i]))
			return true;
	}
	return false;
}

static int shared_try(const struct detpmu_layout *layout)
{
	struct shared_thread *thread = make_thread(layout);
	int err;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	err = any_failed(thread) ? -ENOSPC : 0;
	free_thread(thread);
	return err;
}

/*
 * perf_event_period() would go on interrupting at the new period, and on POWER it
 * interrupts at once as well. So do what it does, but set only the first period.
 * With IRQs off on the event's CPU, nothing of perf's can touch the event meanwhile.
 */
static void set_trigger(struct perf_event *event, u32 period)
{
	bool running = READ_ONCE(event->oncpu) == smp_processor_id();

	if (running)
		event->pmu->stop(event, PERF_EF_UPDATE);
	local64_set(&event->hw.period_left, period);
	/* It is not throttled any more, so the tick must not start it again. */
	event->hw.interrupts = 0;
	if (!running)
		return;
	/*
	 * POWER's driver does not note where it restarts the counter. Its next read
	 * does, but takes the jump for events, and off the period. And it ignores a
	 * short jump backwards, so make it a long one.
	 */
	local64_set(&event->hw.prev_count, 0);
	event->pmu->start(event, PERF_EF_RELOAD);
	event->pmu->read(event);
	local64_set(&event->hw.period_left, period);
}

static int shared_prepare(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;

	if (!thread) {
		thread = make_thread(counters->layout);
		if (IS_ERR(thread))
			return PTR_ERR(thread);
		/* An interrupt on this CPU may look at once. */
		barrier();
		WRITE_ONCE(counters->priv, thread);
	}

	local_irq_disable();
	if (thread->period)
		set_trigger(thread->events[thread->count - 1], thread->period);
	thread->period = 0;
	tend(counters, false);
	local_irq_enable();
	return 0;
}

static void shared_destroy(struct detpmu_counters *counters)
{
	free_thread(counters->priv);
	counters->priv = NULL;
}

/* perf has loaded the events itself, and the trigger goes on from where it was. */
static void shared_load(struct detpmu_counters *counters, u32 period)
{
	if (!__this_cpu_read(core_types))
		__this_cpu_write(core_types, hardware->core_type() + 1);
	counters->core_type = __this_cpu_read(core_types) - 1;
	if (hardware->sharing->enter)
		hardware->sharing->enter(counters->layout);
	__this_cpu_write(loaded, counters);
}

static void shared_read(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;
	struct perf_event *event;
	unsigned int i;

	if (!thread)
		return;
	/* As perf_event_read_local() does, which is not exported. */
	for (i = 0; i < counters->layout->count; i++) {
		event = thread->events[i];
		if (READ_ONCE(event->oncpu) == smp_processor_id())
			event->pmu->read(event);
		counters->totals[i] = local64_read(&event->count);
	}
	/* The error state does not outlast the task's exit. */
	thread->lost |= any_failed(thread);
}

static void shared_save(struct detpmu_counters *counters)
{
	shared_read(counters);
	__this_cpu_write(loaded, NULL);
}

static bool shared_arm(struct detpmu_counters *counters, u32 period)
{
	struct shared_thread *thread = counters->priv;

	if (thread)
		thread->period = period;
	return false;
}

static bool shared_intact(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;

	tend(counters, false);
	return !thread || (!thread->lost && !any_failed(thread));
}

/* The NMI watchdog counts cycles, which no stepping leaves as they were. */
static bool shared_watched(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;

	return !thread || hardware->sharing->watchers() != thread->count;
}

/* perf chooses the counters, and may put an event that suits a fixed one on any. */
static bool shared_map_event(u32 event, u64 code, struct detpmu_event_code *out)
{
	struct detpmu_event_code raw;
	bool allowed = hardware->map_event(event, code, out);

	if (out->counters & ~DETPMU_GENERAL_COUNTERS) {
		hardware->map_event(DETPMU_EVENT_RAW, out->code, &raw);
		out->counters |= raw.counters;
	}
	return allowed;
}

/* The thread that puts the machine to sleep has its events on the PMU when that is reset. */
static int on_sleep(struct notifier_block *block, unsigned long action, void *unused)
{
	struct detpmu_counters *counters = this_cpu_read(loaded);
	struct shared_thread *thread = counters ? counters->priv : NULL;

	if (thread)
		thread->lost = true;
	return NOTIFY_DONE;
}

static struct notifier_block sleep_notifier = { .notifier_call = on_sleep };

static int shared_reserve(detpmu_overflow_fn overflow)
{
	int err;

	hardware = detpmu_pmu_direct();
	report_overflow = overflow;
	err = register_pm_notifier(&sleep_notifier);
	if (err || !hardware->sharing->start)
		return err;
	err = hardware->sharing->start(tend_running);
	if (err)
		unregister_pm_notifier(&sleep_notifier);
	return err;
}

static void shared_release(void)
{
	unregister_pm_notifier(&sleep_notifier);
	if (hardware->sharing->stop)
		hardware->sharing->stop();
}

/* The core asks the direct driver what the hardware is. */
const struct detpmu_pmu detpmu_pmu_shared = {
	.name = "perf",
	.counts = true,
	.spare_trigger = true,
	.min_period = 128,	/* perf lengthens a shorter one on some models */
	.map_event = shared_map_event,
	.reserve = shared_reserve,
	.release = shared_release,
	.try = shared_try,
	.prepare = shared_prepare,
	.destroy = shared_destroy,
	.load = shared_load,
	.save = shared_save,
	.read = shared_read,
	.arm = shared_arm,
	.intact = shared_intact,
	.watched = shared_watched,
};
