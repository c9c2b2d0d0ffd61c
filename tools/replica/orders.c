// SPDX-License-Identifier: GPL-2.0
/* Carrying out orders: at each moment, whether to pause there, and how the run is to go on. */
#include <stdio.h>
#include <sys/wait.h>

#include "internal.h"

/* A step that is kept costs as much as so many instructions that run free. */
#define STEP_COST	65536
#define MOST_HISTORY	32768
/* However cheap it would be to come again, a history may cost this part of the way there. */
#define HISTORY_SHARE	64
/* A checkpoint is worth restoring if it is so many instructions ahead. */
#define LEAST_SKIP	(1 << 24)

static struct order order;
static uint64_t ordered_at;			/* in ticks */
static uint32_t aimed_in;			/* the thread whose turn it was */
static struct sighting present;
static struct moment last_switch;		/* while the inferior was there */
static uint32_t last_space;			/* at its last moment, or zero */
static enum event_kind final_event;		/* once the run is over */

/* Of the last run. */
static bool was_step;
static bool needs_kernel;	/* it has stopped before a call, a fault or a signal */
static bool met_trap;		/* or perhaps before one of ours */

static bool is_inferiors(const struct moment *at)
{
	return at->is_switch ? inferior_any_thread() : inferior_has(at->thread);
}

static bool heeds_traps(void)
{
	return order.kind == ORDER_FORWARD || (order.kind == ORDER_SCAN && !scan_resumes_at());
}

static void fill_report(enum event_kind event)
{
	struct report *report = &mailbox->report;
	struct thread_view view;

	report->event = event;
	report->at = history_count() ? history_at(cursor)->at : present.at;
	report->focus = inferior_focus();
	report->tid = inferior_tid();
	report->is_copy = copy_has_run();
	report->signal = history_count() ? history_at(cursor)->signal : 0;
	if (!history_count())
		report->thread = 0;
	else if (history_find_thread(cursor, report->thread, &view) ||
		 history_find_thread(cursor, report->at.thread, &view))
		report->thread = view.id;
	else
		report->thread = history_thread(cursor, 0).id;
	if (order.kind != ORDER_PACKET) {
		inspect_expedite(cursor, report->thread, &mailbox->reply);
		snprintf(report->registers, sizeof(report->registers), "%.127s",
			 mailbox->reply.text);
	}
}

/* The ticks of a position are known only in its thread's turn, and only if that lasts. */
static void aim_checkpoints(uint32_t thread)
{
	const struct moment *wanted = &order.place.moment;
	uint64_t goal = order.kind == ORDER_SEEK ? wanted->ticks : 0;

	if (order.kind == ORDER_SEEK && !goal && thread && thread == wanted->thread &&
	    wanted->count > thread_info(thread)->count)
		goal = run_ticks() + wanted->count - thread_info(thread)->count;
	aimed_in = thread;
	spacing_aim(goal > order.history ? goal - order.history : goal);
}

static enum event_kind begin_move(struct report *report)
{
	uint32_t diverted = order.kind == ORDER_FORWARD ? copy_diverted_thread(cursor) : 0;
	enum event_kind event;

	if (diverted) {
		report->thread = diverted;
		return copy_run(cursor, diverted, order.steps, report);
	}
	copy_drop();
	if (copy_has_run())
		return EVENT_PASSED;
	rewind_begin_step(&order);
	if (order.kind == ORDER_BACKWARD)
		return rewind_backward(&order, report);
	if (order.may_defer && rewind_must_wait(order.thread)) {
		report->thread = order.thread;
		return EVENT_DEFERRED;
	}
	event = rewind_forward(&order, report);
	traps_begin_watching();
	aim_checkpoints(0);
	return event ?: final_event;
}

static void set_out(struct report *report)
{
	places_aim();
	ordered_at = run_ticks();
	aim_checkpoints(0);
	if (order.kind == ORDER_SCAN)
		scan_begin(&order, last_space && !present.is_first ? &present : NULL, report);
	if (order.kind == ORDER_SCAN && present.is_first)
		scan_see(&order, &present, -1, false, report);
}

static enum event_kind begin_journey(struct report *report)
{
	copy_drop();
	if (order.restores)
		checkpoints_go(&order.place, 0);
	if (order.restores || copy_has_run())
		return EVENT_PASSED;
	if (order.kind == ORDER_SEEK && rewind_seek(&order))
		return EVENT_DONE;
	if (final_event || order.is_behind || !places_is_ahead(&order.place))
		return EVENT_PASSED;
	if (order.kind == ORDER_SEEK)
		checkpoints_go(&order.place, run_ticks() + spacing_ticks(LEAST_SKIP));
	set_out(report);
	return EVENT_NONE;
}

/* Returns EVENT_NONE if the run is to go on for it. */
static enum event_kind begin_order(void)
{
	struct report *report = &mailbox->report;

	order = mailbox->order;
	report->elsewhere = (struct moment){ 0 };
	switch (order.kind) {
	case ORDER_PACKET:
		inspect_answer(cursor, order.thread, mailbox->request.text, &mailbox->reply);
		return EVENT_DONE;
	case ORDER_MEASURE:
		report->resident = inferior_resident();
		return EVENT_DONE;
	case ORDER_FORWARD:
	case ORDER_BACKWARD:
		report->thread = 0;
		return begin_move(report);
	default:
		report->thread = 0;
		return begin_journey(report);
	}
}

/* Returns when the run is to go on, or has been halted. */
static void pause_for(enum event_kind event)
{
	if (present.at.thread)
		moments_pin(present.at.thread);
	if (is_inferiors(&present.at) && event != EVENT_RETRY && event != EVENT_FAILED)
		history_keep(&present);
	cursor = history_count() ? history_count() - 1 : 0;
	if (common->furthest <= present.at.ticks)
		common->furthest = present.at.ticks + 1;
	do {
		fill_report(event);
		if (!replica_await_order())
			return;
		event = begin_order();
	} while (event);
}

void orders_begin(void)
{
	order = mailbox->order;
	aim_checkpoints(0);
	if (order.kind == ORDER_SCAN)
		scan_begin(&order, NULL, &mailbox->report);
}

static enum event_kind judge(int hit, bool is_clean)
{
	struct report *report = &mailbox->report;
	enum event_kind event = EVENT_NONE;
	bool has_arrived;

	if (order.kind != ORDER_FORWARD) {
		has_arrived = places_has_arrived(&order.place, &present);
		if (order.kind == ORDER_SCAN)
			scan_see(&order, &present, hit, has_arrived, report);
		event = has_arrived ? EVENT_DONE : EVENT_NONE;
	} else if (is_inferiors(&present.at)) {
		event = rewind_judge(&order, &present, hit, report);
	}
	if (!event && mailbox->interrupt && is_clean && moments_can_find(&present.at) &&
	    (order.kind != ORDER_FORWARD || is_inferiors(&present.at)))
		return EVENT_INTERRUPTED;
	return event;
}

static uint32_t wanted_thread(void)
{
	return order.place.moment.thread ?: DETPMU_FIRST_THREAD;
}

/* With no focus yet, the inferior comes into view only when the wanted thread is made. */
static bool is_first(void)
{
	if (last_space)
		return last_space != inferior_focus().space;
	return common->focus.process || inferior_focus().process == wanted_thread();
}

/* @flags are of the thread's state, and @access is of the instruction that it has stepped. */
static void on_moment(uint32_t flags, struct range access)
{
	enum event_kind event;
	int hit = -1;

	if (is_inferiors(&present.at)) {
		present.is_first = is_first();
		last_space = inferior_focus().space;
		history_see(&present);
		if (heeds_traps())
			hit = traps_find_hit(flags, present.signal ? (struct range){ 0 } : access);
	}
	/* A call that was taken back has overwritten some registers. */
	event = judge(hit, !met_trap);
	if (event)
		pause_for(event);
}

/* In ticks. It costs about as much as coming again would. */
static uint64_t history_length(uint64_t goal)
{
	const struct checkpoint *nearest = checkpoints_before(&mailbox->checkpoints, goal - 1);
	uint64_t way = MAX(goal - (nearest ? nearest->ticks : 0),
			   (goal - MIN(ordered_at, goal)) / HISTORY_SHARE);
	uint64_t most = MOST_HISTORY / (common->clock == DETPMU_CLOCK_BRANCHES ? BRANCH_LENGTH : 1);

	return MIN(MIN(MAX(way / STEP_COST, order.history), most), goal);
}

/* The count from which the history is to be kept, or DETPMU_FOREVER. */
static uint64_t history_from(uint32_t thread)
{
	const struct moment *goal = &order.place.moment;

	if (order.kind == ORDER_FORWARD)
		return order.steps && order.thread == thread ? 0 : DETPMU_FOREVER;
	if (order.kind != ORDER_SEEK || !order.history || !goal->ticks)
		return DETPMU_FOREVER;
	return places_count_at(goal->ticks - history_length(goal->ticks), thread);
}

/* The count from which a signal may be about to kill the thread, or DETPMU_FOREVER. */
static uint64_t dies_from(const struct sched_stop *stop)
{
	const struct detpmu_switch *end = stop->expected;

	if (order.kind == ORDER_SEEK && order.place.kind == PLACE_DEATH &&
	    order.place.moment.thread == stop->thread)
		return order.place.moment.count;
	if (!end || end->reason != DETPMU_EXITED || !inferior_has(stop->thread) ||
	    (end->note && !strstr(end->note, "signal")))
		return DETPMU_FOREVER;
	return end->count;
}

/* The count from which the thread is to be stepped, or DETPMU_FOREVER. */
static uint64_t steps_from(const struct sched_stop *stop)
{
	uint32_t thread = stop->thread;
	uint64_t count = dies_from(stop);

	if (moments_need_step(thread) ||
	    (mailbox->interrupt && (order.kind != ORDER_FORWARD || inferior_has(thread))))
		return 0;
	if (order.kind != ORDER_FORWARD)
		count = MIN(count, places_near(&order.place, thread));
	if (order.kind == ORDER_SCAN && scan_resumes_at())
		count = MIN(count, places_count_at(scan_resumes_at(), thread));
	return inferior_has(thread) ? MIN(count, history_from(thread)) : count;
}

/* With @protects, the mappings must be known to have stayed as they were. */
static void plan_step(const struct sched_stop *stop, struct sched_resume *resume, bool protects)
{
	bool keeps = inferior_has(stop->thread) &&
		     history_from(stop->thread) <= thread_info(stop->thread)->count;
	bool in_user = stop->is_settled && !needs_kernel && !stop->has_faulted;
	struct operand operand = NO_OPERAND;

	resume->flags = DETPMU_RUN_STEP;
	if (in_user && (keeps || protects)) {
		operand = inferior_decode(present.regs.pc);
		present.access.address = operand_address(&operand, &present.regs);
		present.access.length = operand.size;
		if (operand.touch != TOUCH_SYSCALL)
			resume->flags |= DETPMU_RUN_USER;
	}
	if (!(resume->flags & DETPMU_RUN_USER))
		traps_forget_maps();
	if (keeps && (stop->is_settled || history_count()))
		history_prepare(&present, resume->flags & DETPMU_RUN_USER ? &operand : NULL);
	else if (inferior_has(stop->thread))
		history_forget();
}

/* Returns false if the thread must take a step first. */
static bool set_traps(const struct sched_stop *stop, bool protects)
{
	if (!stop->is_settled || stop->has_faulted || met_trap || needs_kernel ||
	    traps_has_breakpoint(present.regs.pc))
		return false;
	if (traps_set_breakpoints(stop->thread, order.kind == ORDER_SCAN) &&
	    (!protects || traps_protect_pages(stop->thread)))
		return true;
	traps_lift();
	return false;
}

static void plan(const struct sched_stop *stop, struct sched_resume *resume)
{
	uint32_t thread = stop->thread;
	bool traps = heeds_traps() && inferior_has(thread) &&
		     (!order.alone || order.thread == thread) &&
		     (common->nr_breakpoints || common->nr_watchpoints);
	bool protects = traps && !traps_fill_watches(resume->watches);
	uint64_t until = steps_from(stop);

	was_step = until <= thread_info(thread)->count || (traps && !set_traps(stop, protects));
	moments_run(thread, was_step);
	if (was_step) {
		plan_step(stop, resume, protects);
		return;
	}
	if (spacing_due() != DETPMU_FOREVER)
		until = MIN(until, places_count_at(MAX(spacing_due(), run_ticks() + 1), thread));
	resume->until = until == DETPMU_FOREVER ? 0 : until;
	resume->flags = traps ? DETPMU_RUN_USER : 0;
	if (inferior_has(thread))
		history_forget();
	if (!traps)
		traps_forget_maps();
}

/* At a tick, with nothing under way, so that any replica would call it the same. */
static bool suits_checkpoint(const struct sched_stop *stop)
{
	return stop->is_settled && !stop->signal && !needs_kernel && !met_trap &&
	       present.at.thread == stop->thread && present.at.ticks == run_ticks() &&
	       !present.at.is_switch && !present.at.since && !present.at.anchor &&
	       !present.is_first;
}

/* All that this replica knows is as it was at its checkpoint, but for the order and the focus. */
static void go_on_from_checkpoint(void)
{
	order = mailbox->order;
	detpmu_session_widen(replica_session, common->margin);
	inferior_forget_memory();
	inferior_update(present.at.thread, wanted_thread());
	last_space = inferior_any_thread() ? inferior_focus().space : 0;
	history_forget();
	traps_forget_maps();
	set_out(&mailbox->report);
}

void orders_resume(void *data, const struct sched_stop *stop, struct sched_resume *resume)
{
	const struct detpmu_state *state = thread_state(stop->thread);
	bool before_kernel = state->reason == DETPMU_EXIT_KERNEL;
	struct range access = present.access;
	uint32_t flags = state->flags;

	(void)data;
	met_trap = before_kernel && !was_step;
	needs_kernel = (before_kernel && was_step) || stop->needs_kernel;
	traps_lift();
	inferior_update(stop->thread, wanted_thread());
	if (stop->is_settled && moments_see_stop(stop, &present)) {
		if (!present.signal && dies_from(stop) <= present.at.count) {
			present.signal = thread_fatal_signal(stop->thread);
			present.is_fatal = present.signal;
		}
		on_moment(flags, access);
	}
	if (order.kind == ORDER_SEEK && !order.place.moment.ticks &&
	    (aimed_in == order.place.moment.thread) != (stop->thread == order.place.moment.thread))
		aim_checkpoints(stop->thread);
	if (run_ticks() >= spacing_due() && suits_checkpoint(stop) && spacing_confirm() &&
	    checkpoints_take())
		go_on_from_checkpoint();
	plan(stop, resume);
}

static int status_of(const char *note)
{
	int number = (int)strtol(note + strcspn(note, " "), NULL, 10);

	return strstr(note, "signal") ? W_EXITCODE(0, number) : W_EXITCODE(number, 0);
}

/* The process has gone on to another program, and gdb is to follow it. */
static void follow_exec(uint32_t thread)
{
	common->focus.space = thread_info(thread)->space;
	inferior_update(thread, thread);
	present.is_first = true;
	last_space = common->focus.space;
	pause_for(EVENT_EXEC);
}

void orders_switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	uint32_t thread = change->thread;
	uint32_t flags = thread_handle(thread) ? thread_state(thread)->flags : 0;
	struct report *report = &mailbox->report;
	struct moment before = present.at;
	struct range access = present.access;
	bool was_inferiors = inferior_owns(thread);

	(void)data;
	met_trap = false;
	traps_lift();
	traps_forget_maps();
	inferior_update(thread, wanted_thread());
	ending_add(&report->ending, change, detpmu_sched_summary(sched)->ticks,
		   change->count != moments_left(thread).count);
	moments_see_switch(change, &present);
	if (inferior_any_thread())
		last_switch = present.at;

	if (order.kind == ORDER_SEEK && order.place.kind == PLACE_DEATH &&
	    report->ending.last.number == order.place.number) {
		report->elsewhere = before;
		history_forget();
		pause_for(EVENT_FORGOTTEN);
	} else if (order.kind == ORDER_FORWARD && was_inferiors && inferior_is_gone()) {
		report->number = status_of(change->note);
		history_forget();
		pause_for(EVENT_EXITED);
	} else if (order.kind == ORDER_FORWARD && was_inferiors &&
		   change->reason == DETPMU_EXECUTED) {
		follow_exec(thread);
	} else {
		on_moment(flags, access);
	}
	if (inferior_any_thread() && history_from(thread) <= change->count)
		history_prepare(&present, NULL);
}

void orders_finish(enum event_kind event)
{
	traps_lift();
	inferior_update(present.at.thread, wanted_thread());
	final_event = event;
	if (event == EVENT_FAILED)
		mailbox->report.elsewhere = last_switch;
	if (event != EVENT_END)
		history_forget();
	pause_for(event);
}
