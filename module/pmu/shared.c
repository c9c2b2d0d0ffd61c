// SPDX-License-Identifier: GPL-2.0
/*
 * Counting as a client of perf, beside the NMI watchdog and perf's other users.
 *
 * Each slot is a pinned event on the thread that never interrupts, since perf
 * throttles those that do. One more event, the trigger, interrupts, and until it
 * has it is the clock's witness. Making events sleeps, and so does setting the
 * trigger's period, so both wait for a park.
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
 * @due: the clock's total at which the trigger overflows, or zero
 * @interval: from there to each further overflow
 * @interrupts: since the period was set
 * @lead: of the trigger over the clock's event
 * @windows: where each slot was when the thread was last shown it, or zero
 * @paired: @lead is constant, since the trigger cannot have been throttled
 * @lost: an event was off the PMU while the thread ran
 */
struct shared_thread {
	struct perf_event *events[DETPMU_MAX_SLOTS + 1];
	unsigned int count;
	u32 period;
	u64 due;
	u32 interval;
	u32 interrupts;
	u64 lead;
	u64 windows[DETPMU_MAX_SLOTS];
	bool paired;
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

/* This changes when perf moves the event to another counter, or writes to its counter. */
static u64 window_of(struct perf_event *event)
{
	if (READ_ONCE(event->oncpu) != smp_processor_id())
		return 0;
	return (u64)event->pmu->event_idx(event) << 32 |
	       (u32)(local64_read(&event->hw.prev_count) - local64_read(&event->count));
}

static void shared_review(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;
	unsigned int i;

	for (i = 0; thread && i < counters->layout->count; i++) {
		if (thread->windows[i] && thread->windows[i] != window_of(thread->events[i])) {
			thread->windows[i] = 0;
			detpmu_counters_hide(counters);
		}
	}
}

static void tend_running(bool in_handler)
{
	struct detpmu_counters *counters = __this_cpu_read(loaded);

	tend(counters, in_handler);
	if (counters && counters->readers && !in_handler)
		shared_review(counters);
}

/* perf would go on interrupting at the same period, unless it now throttles the trigger. */
static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct detpmu_counters *counters = event->overflow_handler_context;
	struct shared_thread *thread = counters->priv;

	thread->interrupts++;
	WRITE_ONCE(counters->spent, true);
	tend_running(true);
	report_overflow(regs);
	thread->paired = false;
}

static void free_thread(struct shared_thread *thread)
{
	while (thread->count)
		perf_event_release_kernel(thread->events[--thread->count]);
	kfree(thread);
}

/* Make the calling task's events. perf puts each on the PMU at once, or in its error state. */
static struct shared_thread *make_thread(const struct detpmu_layout *layout,
					 struct detpmu_counters *counters)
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
							 trigger ? on_overflow : NULL, counters);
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
	struct shared_thread *thread = make_thread(layout, NULL);
	int err;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	err = any_failed(thread) ? -ENOSPC : 0;
	free_thread(thread);
	return err;
}

static struct perf_event *trigger_of(const struct shared_thread *thread)
{
	return thread->events[thread->count - 1];
}

static int set_period(struct perf_event *trigger, u32 period)
{
	if (!hardware->sharing->set_period)
		return perf_event_period(trigger, period);
	local_irq_disable();
	hardware->sharing->set_period(trigger, period);
	local_irq_enable();
	return 0;
}

/* Follows a read, which has brought both counts up to date. */
static u64 lead_of(const struct shared_thread *thread)
{
	return local64_read(&trigger_of(thread)->count) -
	       local64_read(&thread->events[DETPMU_CLOCK_SLOT]->count);
}

static int shared_prepare(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;
	int err = 0;

	if (!thread) {
		thread = make_thread(counters->layout, counters);
		if (IS_ERR(thread))
			return PTR_ERR(thread);
		/* An interrupt on this CPU may look at once. */
		barrier();
		WRITE_ONCE(counters->priv, thread);
	}

	if (thread->period) {
		WRITE_ONCE(counters->spent, false);
		WRITE_ONCE(thread->interrupts, 0);
		err = set_period(trigger_of(thread), thread->period);
	}

	local_irq_disable();
	if (thread->period) {
		thread->due = counters->totals[DETPMU_CLOCK_SLOT] + thread->period;
		thread->interval = thread->period;
		thread->lead = lead_of(thread);
		thread->paired = true;
	}
	thread->period = 0;
	tend(counters, false);
	local_irq_enable();
	return err;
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

static bool is_overdue(const struct shared_thread *thread, u64 total)
{
	return thread->due && total >= thread->due + (u64)thread->interrupts * thread->interval;
}

static void shared_read(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;
	struct perf_event *event;
	unsigned int i;

	if (!thread)
		return;
	/* As perf_event_read_local() does, which is not exported. */
	for (i = 0; i < counters->layout->count + thread->paired; i++) {
		event = thread->events[i];
		if (READ_ONCE(event->oncpu) == smp_processor_id())
			event->pmu->read(event);
		if (i < counters->layout->count)
			counters->totals[i] = local64_read(&event->count);
	}
	if (thread->paired && lead_of(thread) != thread->lead) {
		thread->lead = lead_of(thread);
		counters->drifted = true;
	}
	if (hardware->sharing->overdue && is_overdue(thread, counters->totals[DETPMU_CLOCK_SLOT]))
		hardware->sharing->overdue();
	/* The error state does not outlast the task's exit. */
	thread->lost |= any_failed(thread);
}

static void shared_save(struct detpmu_counters *counters)
{
	__this_cpu_write(loaded, NULL);
}

static bool shared_arm(struct detpmu_counters *counters, u32 period)
{
	struct shared_thread *thread = counters->priv;
	u64 left;

	if (!thread)
		return false;
	/* An interrupt that is a little early costs less than a new period for each call. */
	left = thread->due - counters->totals[DETPMU_CLOCK_SLOT];
	thread->period = !READ_ONCE(counters->spent) && left <= period && left > period / 2 ?
			 0 : period;
	return !thread->period;
}

static bool shared_intact(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;

	tend(counters, false);
	return !thread || (!thread->lost && !any_failed(thread));
}

/*
 * The NMI watchdog counts cycles, which no stepping leaves as they were. While perf throttles the
 * trigger, another's counter could be taken for that.
 */
static bool shared_watched(struct detpmu_counters *counters)
{
	struct shared_thread *thread = counters->priv;

	return !thread || hardware->sharing->watchers() != thread->count ||
	       (READ_ONCE(trigger_of(thread)->hw.state) & PERF_HES_STOPPED);
}

static bool shared_expose(unsigned int slot, struct detpmu_window *window)
{
	struct shared_thread *thread = __this_cpu_read(loaded)->priv;
	struct perf_event *event = thread ? thread->events[slot] : NULL;
	u64 where = event ? window_of(event) : 0;

	if (!(where >> 32) || !hardware->sharing->window(where >> 32, window))
		return false;
	thread->windows[slot] = where;
	window->base = local64_read(&event->hw.prev_count);
	return true;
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
	.expose = shared_expose,
	.review = shared_review,
};
