// SPDX-License-Identifier: MIT
/* The built-in policies. They use the public interface alone. */
#include <detpmu-sched.h>
#include <sys/param.h>

/* Real slices start short, so that a brief run has some, and grow to what the kernel gives. */
#define FIRST_SLICE_NS		1000000
#define SLICE_GROWTH_NS		100000
#define LONGEST_SLICE_NS	16000000

static void give(struct detpmu_sched *sched, struct detpmu_turn *turn, uint64_t ticks)
{
	uint64_t count = detpmu_sched_thread(sched, turn->thread)->count;

	turn->until = count + (ticks < DETPMU_MAX_COUNT - count ? ticks : DETPMU_MAX_COUNT - count);
}

static int has_no_end(const struct detpmu_turn *turn)
{
	return turn->until == DETPMU_FOREVER && !turn->real_ns;
}

static void revise_random(void *data, struct detpmu_sched *sched, uint32_t incident,
			  struct detpmu_turn *turn)
{
	struct detpmu_slices *slices = data;

	if (incident == DETPMU_COMPANY && has_no_end(turn))
		give(sched, turn, 1 + detpmu_draw(&slices->seed, 2 * slices->quantum));
}

static void choose_random(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(sched);
	uint32_t count = detpmu_sched_nr_runnable(sched);
	struct detpmu_slices *slices = data;

	if (count == 1)
		return;
	if (detpmu_sched_runnable(sched, count - 1) == summary->last_thread)
		count--;
	turn->thread = detpmu_sched_runnable(sched, detpmu_draw(&slices->seed, count));
	revise_random(data, sched, DETPMU_COMPANY, turn);
}

static void revise_round_robin(void *data, struct detpmu_sched *sched, uint32_t incident,
			       struct detpmu_turn *turn)
{
	const struct detpmu_slices *slices = data;

	if (incident == DETPMU_COMPANY && has_no_end(turn))
		give(sched, turn, slices->quantum);
}

static void choose_round_robin(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	if (detpmu_sched_nr_runnable(sched) > 1)
		revise_round_robin(data, sched, DETPMU_COMPANY, turn);
}

/* The cursor is how far the seed has advanced. */
bool detpmu_plan_random(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			struct detpmu_turn *turn)
{
	const struct detpmu_slices *slices = data;
	struct detpmu_slices ahead = { slices->quantum, slices->seed + *cursor };

	choose_random(&ahead, sched, turn);
	*cursor = ahead.seed - slices->seed;
	return true;
}

bool detpmu_plan_round_robin(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			     struct detpmu_turn *turn)
{
	choose_round_robin(data, sched, turn);
	return true;
}

static uint64_t real_slice(const struct detpmu_sched *sched)
{
	uint64_t preemptions = detpmu_sched_summary(sched)->by_reason[DETPMU_PREEMPTED];

	return MIN(FIRST_SLICE_NS + preemptions * SLICE_GROWTH_NS, LONGEST_SLICE_NS);
}

static void revise_timed(void *data, struct detpmu_sched *sched, uint32_t incident,
			 struct detpmu_turn *turn)
{
	const struct detpmu_slices *slices = data;

	if (slices->quantum)
		revise_round_robin(data, sched, incident, turn);
	else if (incident == DETPMU_COMPANY)
		turn->real_ns = real_slice(sched);
}

static void choose_timed(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	turn->flags = DETPMU_TURN_INEXACT;
	if (detpmu_sched_nr_runnable(sched) > 1)
		revise_timed(data, sched, DETPMU_COMPANY, turn);
}

const struct detpmu_policy detpmu_policy_random = {
	.choose = choose_random,
	.revise = revise_random,
};

const struct detpmu_policy detpmu_policy_round_robin = {
	.choose = choose_round_robin,
	.revise = revise_round_robin,
};

const struct detpmu_policy detpmu_policy_timed = {
	.choose = choose_timed,
	.revise = revise_timed,
};
