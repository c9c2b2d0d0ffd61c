// SPDX-License-Identifier: GPL-2.0
/* Getting to a place, and knowing it. */
#include <sys/syscall.h>

#include "internal.h"

/* The moments of the place's thread since its anchor, counting that; zero before. */
static uint64_t past_anchor;

void places_aim(void)
{
	past_anchor = 0;
}

bool places_is_ahead(const struct place *place)
{
	if (place->kind == PLACE_TICKS)
		return run_ticks() < place->moment.ticks;
	return (place->kind == PLACE_MOMENT || place->kind == PLACE_POSITION) &&
	       moments_is_ahead(&place->moment);
}

/* On the branch clock, a moment that is counted from another needs that to be passed too. */
bool places_is_after(const struct place *place, const struct checkpoint *checkpoint)
{
	const struct moment *moment = &place->moment;
	uint32_t index = moment->thread - DETPMU_FIRST_THREAD;

	if (place->kind == PLACE_TICKS ||
	    (place->kind == PLACE_MOMENT &&
	     (common->clock != DETPMU_CLOCK_BRANCHES || !moment->since)))
		return checkpoint->ticks < moment->ticks;
	if (place->kind != PLACE_MOMENT && place->kind != PLACE_POSITION)
		return false;
	return index >= checkpoint->threads ||
	       (index < CHECKPOINT_COUNTS && checkpoint->counts[index] < moment->count);
}

static bool is_at(const struct moment *wanted, const struct sighting *seen)
{
	const struct moment *at = &seen->at;

	if (at->thread != wanted->thread || at->count != wanted->count)
		return at->thread == wanted->thread && at->count > wanted->count;
	/* After an atomic sequence, even the first moment of a tick has an anchor. */
	if (at->anchor == wanted->anchor || !wanted->anchor)
		return at->since >= wanted->since;
	if (past_anchor || seen->hash == wanted->anchor)
		past_anchor++;
	return past_anchor > wanted->since;
}

static bool is_about_to_die(const struct sighting *seen, uint64_t last_count)
{
	long nr = decode_call_number(&seen->regs);

	if (seen->has_faulted)
		return seen->at.count == last_count;
	return seen->is_fatal || ((nr == SYS_exit || nr == SYS_exit_group) &&
				  inferior_decode(seen->regs.pc).touch == TOUCH_SYSCALL);
}

bool places_has_arrived(const struct place *place, const struct sighting *seen)
{
	const struct moment *at = &seen->at;

	switch (place->kind) {
	case PLACE_MOMENT:
	case PLACE_POSITION:
		return is_at(&place->moment, seen);
	case PLACE_TICKS:
		return at->ticks >= place->moment.ticks && moments_can_find(at);
	case PLACE_SWITCH:
		return detpmu_sched_summary(replica_sched)->switches >= place->number;
	case PLACE_DEATH:
		return !at->is_switch && at->count >= places_near(place, at->thread) &&
		       is_about_to_die(seen, place->moment.count);
	default:
		return seen->is_first;
	}
}

uint64_t places_count_at(uint64_t ticks, uint32_t thread)
{
	uint64_t now = run_ticks();

	return thread_info(thread)->count + (ticks > now ? ticks - now : 0);
}

uint64_t places_near(const struct place *place, uint32_t thread)
{
	uint64_t count = place->moment.count;

	if (place->kind == PLACE_TICKS)
		return places_count_at(place->moment.ticks, thread);
	if (thread != place->moment.thread || place->kind == PLACE_SWITCH ||
	    place->kind == PLACE_BEGINNING)
		return DETPMU_FOREVER;
	return place->kind == PLACE_DEATH && count ? count - 1 : count;
}
