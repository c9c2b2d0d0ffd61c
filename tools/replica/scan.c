// SPDX-License-Identifier: GPL-2.0
/*
 * Looking for the last hit before a place. Only the last matters, so where traps come thick the
 * scan skips ahead, and the server looks at what was skipped only if the rest has none.
 */
#include "internal.h"

/* A skip leaves this part of the way. */
#define SKIP_LEAVES	8

static uint64_t traps, counted_from;
static uint64_t resumes_at;	/* in ticks, while it is skipping; or zero */

static void look_from(const struct sighting *seen, struct report *report)
{
	report->from = seen ? seen->at : (struct moment){ 0 };
	report->elsewhere = (struct moment){ 0 };
	counted_from = report->from.ticks;
	resumes_at = 0;
	traps = 0;
	traps_begin_watching();
}

static void note_hit(const struct order *order, const struct sighting *seen, int hit,
		     struct report *report)
{
	if (!rewind_is_heeded(order, seen))
		return;
	report->elsewhere = seen->at;
	report->number = hit;
	moments_pin(seen->at.thread);
}

void scan_begin(const struct order *order, const struct sighting *seen, struct report *report)
{
	look_from(seen, report);
	if (seen && inferior_has(seen->at.thread) && rewind_is_at_breakpoint(seen))
		note_hit(order, seen, -1, report);
}

static void consider_skipping(const struct order *order, uint64_t now)
{
	uint64_t left = order->place.moment.ticks - now, spent = now - counted_from + 1;

	if (++traps < order->budget)
		return;
	traps = 0;
	counted_from = now;
	if (left > 2 * spent)
		resumes_at = order->place.moment.ticks - MAX(spent, left / SKIP_LEAVES);
}

void scan_see(const struct order *order, const struct sighting *seen, int hit, bool has_arrived,
	      struct report *report)
{
	if (resumes_at) {
		if (has_arrived)
			look_from(seen, report);
		else if (seen->at.ticks >= resumes_at && moments_can_find(&seen->at))
			scan_begin(order, seen, report);
		return;
	}
	if (hit >= 0)
		note_hit(order, seen, hit, report);
	if (has_arrived || !inferior_has(seen->at.thread))
		return;
	if (rewind_is_at_breakpoint(seen))
		note_hit(order, seen, -1, report);
	if (!seen->at.is_switch)
		consider_skipping(order, seen->at.ticks);
}

uint64_t scan_resumes_at(void)
{
	return resumes_at;
}
