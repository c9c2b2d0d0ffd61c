// SPDX-License-Identifier: GPL-2.0
/*
 * Where checkpoints are taken. On the way to a known goal they lie ever closer before it, since
 * that is where gdb will look. Otherwise they are evenly spaced, and thinned out with distance.
 */
#include "internal.h"

/* In instructions. The nearest is so far before the goal, and each other so many times as far. */
#define NEAREST		(1ULL << 20)
#define SPACING		8
/* One that is nearer to the last would cost more than it saves. */
#define LEAST_GAP	(1ULL << 22)
#define EVEN_GAP	(1ULL << 27)
#define FIRST_RETRY	(1ULL << 14)
/* What an instruction costs on the step back end. */
#define STEPPING_SLOWDOWN	4096
/* The evenly spaced ones take at most this part of the time. */
#define TIME_SHARE	16

static uint64_t goal, due, retry_gap, not_before_ns;

uint64_t spacing_ticks(uint64_t instructions)
{
	if (detpmu_session_backend(replica_session) == DETPMU_BACKEND_STEP)
		instructions /= STEPPING_SLOWDOWN;
	return (common->clock == DETPMU_CLOCK_BRANCHES ? instructions / BRANCH_LENGTH :
							 instructions) ?: 1;
}

static uint64_t latest_before(uint64_t ticks)
{
	const struct checkpoint *found = checkpoints_before(&mailbox->checkpoints, ticks);

	return found ? found->ticks : 0;
}

static uint64_t next_before_goal(uint64_t now)
{
	uint64_t least = spacing_ticks(LEAST_GAP), next = DETPMU_FOREVER;
	uint64_t distance = spacing_ticks(NEAREST);

	for (; now + distance < goal; distance *= SPACING) {
		uint64_t ticks = goal - distance;

		if (ticks - MIN(latest_before(goal - distance / 2), ticks) >= MAX(distance, least))
			next = ticks;
	}
	return next;
}

static uint64_t next_even(uint64_t now)
{
	uint64_t gap = spacing_ticks(EVEN_GAP), next = now + gap;

	while (latest_before(next) > next - gap)
		next = latest_before(next) + gap;
	return next;
}

static uint64_t next_wanted(void)
{
	return goal ? next_before_goal(run_ticks()) : next_even(run_ticks());
}

void spacing_aim(uint64_t ticks)
{
	uint64_t now = run_ticks();

	goal = ticks;
	retry_gap = spacing_ticks(FIRST_RETRY);
	/* Many short moves add up to a gap too. */
	due = goal ? next_before_goal(now) : next_even(latest_before(now));
	if (!goal && *mailbox->checkpoints.obstacle)
		due = next_even(now);
	if (common->avoids_checkpoints || !mailbox->checkpoints.room)
		due = DETPMU_FOREVER;
}

uint64_t spacing_due(void)
{
	return due;
}

bool spacing_confirm(void)
{
	if (goal || now_ns() >= not_before_ns)
		return true;
	due = next_wanted();
	return false;
}

/* Most obstacles soon pass, as data in a pipe does. */
void spacing_note_attempt(bool taken, uint64_t began_ns)
{
	uint64_t retry = run_ticks() + retry_gap, ended_ns = now_ns();

	due = next_wanted();
	if (taken)
		not_before_ns = ended_ns + TIME_SHARE * (ended_ns - began_ns);
	if (taken || retry >= due || (goal && retry >= goal)) {
		retry_gap = spacing_ticks(FIRST_RETRY);
	} else {
		due = retry;
		retry_gap *= SPACING;
	}
}

/* What it saves a move to just after it, for each tick that such a move goes back. */
static double worth_of(const struct checkpoint *checkpoint)
{
	uint64_t now = run_ticks(), ticks = checkpoint->ticks;

	return (double)(ticks - latest_before(ticks - 1)) /
	       (double)(1 + (now > ticks ? now - ticks : ticks - now));
}

struct checkpoint *spacing_victim(void)
{
	struct checkpoint *all = mailbox->checkpoints.at, *victim = NULL;

	for (struct checkpoint *each = all; each < all + MAX_CHECKPOINTS; each++) {
		if (each->pid && (!victim || worth_of(each) < worth_of(victim)))
			victim = each;
	}
	return victim;
}
