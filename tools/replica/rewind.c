// SPDX-License-Identifier: GPL-2.0
/* What stops a move, and moves within the history. */
#include "internal.h"

size_t cursor;

/* The thread that is to step, as it was when the order came. */
static struct detpmu_regs step_regs;
static uint64_t step_count;

void rewind_begin_step(const struct order *order)
{
	const struct moment *at = &history_at(cursor)->at;
	struct thread_view view = { 0 };

	history_find_thread(cursor, order->thread, &view);
	step_regs = view.regs;
	step_count = at->thread == order->thread ? at->count : view.left.count;
}

bool rewind_must_wait(uint32_t thread)
{
	const struct moment *at = &history_at(cursor)->at;
	struct thread_view view;

	return (at->is_switch || at->thread != thread) &&
	       history_find_thread(cursor, thread, &view) && !view.is_in_call;
}

static bool has_stepped(const struct order *order, const struct sighting *seen)
{
	return order->steps && seen->at.thread == order->thread && seen->regs.pc &&
	       (seen->at.count != step_count ||
		memcmp(&seen->regs, &step_regs, sizeof(step_regs)) != 0);
}

bool rewind_is_heeded(const struct order *order, const struct sighting *seen)
{
	return !order->alone || seen->at.thread == order->thread;
}

bool rewind_is_at_breakpoint(const struct sighting *seen)
{
	return !seen->at.is_switch && !seen->has_faulted && !seen->is_fatal &&
	       traps_has_breakpoint(seen->regs.pc);
}

/* gdb would take a handler's start for where the signal came, so a step just goes there. */
static bool stops_for_signal(const struct order *order, const struct sighting *seen)
{
	if (!seen->signal || (common->passed_signals >> (seen->signal - 1) & 1))
		return false;
	return seen->has_faulted || seen->is_fatal ||
	       (!order->steps && rewind_is_heeded(order, seen));
}

enum event_kind rewind_judge(const struct order *order, const struct sighting *seen, int hit,
			     struct report *report)
{
	report->number = hit;
	if (hit >= 0 && rewind_is_heeded(order, seen))
		return EVENT_WATCHPOINT;
	report->number = seen->signal;
	if (stops_for_signal(order, seen))
		return EVENT_SIGNAL;
	if (has_stepped(order, seen))
		return EVENT_DONE;
	if (!rewind_is_heeded(order, seen))
		return EVENT_NONE;
	if (order->alone && !seen->regs.pc)
		return EVENT_THREAD_GONE;
	return rewind_is_at_breakpoint(seen) ? EVENT_BREAKPOINT : EVENT_NONE;
}

enum event_kind rewind_forward(const struct order *order, struct report *report)
{
	enum event_kind event = EVENT_NONE;

	while (!event && cursor + 1 < history_count()) {
		int hit = traps_find_past_hit(cursor++);

		event = rewind_judge(order, history_at(cursor), hit, report);
	}
	return event;
}

/* What going back from @index to the moment before it is to the order. */
static enum event_kind judge_backward(const struct order *order, size_t index,
				      struct report *report)
{
	const struct sighting *seen = history_at(index - 1), *after = history_at(index);

	report->number = index > history_first_whole() ? traps_find_past_hit(index - 1) : -1;
	report->thread = after->at.thread;
	if (order->once || (report->number >= 0 && rewind_is_heeded(order, after)))
		return EVENT_WATCHPOINT;
	report->thread = seen->at.thread;
	if (!seen->at.is_switch && has_stepped(order, seen))
		return EVENT_DONE;
	if (rewind_is_heeded(order, seen) && rewind_is_at_breakpoint(seen))
		return EVENT_BREAKPOINT;
	return EVENT_NONE;
}

/* The history has nothing from @index on. Says where to look next. */
static enum event_kind run_out(const struct order *order, size_t index, struct report *report)
{
	const struct sighting *first = history_at(index);
	struct thread_view view = { 0 };

	report->thread = order->thread;
	if (!order->steps || first->at.thread == order->thread) {
		if (!first->is_first) {
			report->elsewhere = first->at;
			return EVENT_FORGOTTEN;
		}
		if (!order->steps && index < history_first_whole())
			report->elsewhere = first->at;
		else if (!order->steps)
			cursor = index;
		return EVENT_BEGINNING;
	}
	history_find_thread(index, order->thread, &view);
	report->elsewhere = view.left;
	return view.left.thread ? EVENT_FORGOTTEN : EVENT_BEGINNING;
}

enum event_kind rewind_backward(const struct order *order, struct report *report)
{
	bool needs_memory = common->nr_watchpoints && !order->steps && !order->once;
	size_t index, first = needs_memory ? history_first_whole() : 0;

	for (index = cursor; index > first; index--) {
		enum event_kind event = judge_backward(order, index, report);

		if (!event)
			continue;
		if (index > history_first_whole())
			cursor = index - 1;
		else
			report->elsewhere = history_at(index - 1)->at;
		return event;
	}
	return run_out(order, index, report);
}

bool rewind_seek(const struct order *order)
{
	const struct moment *wanted = &order->place.moment;

	if (order->place.kind != PLACE_MOMENT && order->place.kind != PLACE_POSITION)
		return false;
	for (size_t i = MAX(history_first_whole(), order->needs_past); i < history_count(); i++) {
		const struct moment *at = &history_at(i)->at;

		if (at->thread == wanted->thread && at->count == wanted->count &&
		    at->since == wanted->since && at->anchor == wanted->anchor) {
			cursor = i;
			return true;
		}
	}
	return false;
}
