// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "bounded.h"
#include "dependence.h"

#define MOST_TRACED	65536		/* ticks */
#define MOST_KEPT	(1 << 20)	/* effects */
#define MOST_RUNS	8192
/* If there are more with no preemption, those with one are out of reach. */
#define MOST_ORDERS	128
/* Of the branches that wait, about one in so many is run. */
#define PRUNING		4

/* A schedule that parts from that of a run, and has no preemption after that. */
struct branch {
	size_t parent;		/* of struct frontier's @runs */
	uint32_t slice;		/* the first that is another */
	uint32_t thread;	/* which has it; zero for the schedule that has no parent */
	uint64_t cut;		/* where the slice before is preempted, or DETPMU_FOREVER */
	uint64_t key;		/* of the state there, and @thread */
};

struct branches {
	struct branch *at;
	size_t count;
};

struct frontier {
	DECLARE_LIST(struct run, runs);
	struct table by_plan;	/* those that have their effects, from 1 */
	size_t kept;		/* effects */
	struct table contended;
	bool blind;		/* effects are unknown, so only orders of slices can be covered */

	/* These hold for one set of contended words. */
	bool outdated;
	unsigned int preemptions;
	struct branches now, later;	/* with so many, and with one more */
	size_t next;			/* of @now */
	struct table followed;		/* the keys from which all ways on have been listed */
};

static void start_over(struct frontier *frontier)
{
	list_free(&frontier->now);
	list_free(&frontier->later);
	table_free(&frontier->followed);
	frontier->outdated = false;
	frontier->preemptions = 0;
	frontier->next = 0;
	list_add(&frontier->now, { .cut = DETPMU_FOREVER });
}

/* Returns a hash of it. */
static uint64_t plan_of(const struct frontier *frontier, const struct branch *branch,
			struct plan *plan)
{
	uint64_t hash = 0;

	*plan = (struct plan){ 0 };
	if (branch->thread)
		plan_branch(plan, &frontier->runs.at[branch->parent].slices, branch->slice - 1,
			    branch->cut, branch->thread);
	list_for_each(slice, &plan->slices)
		hash = mix(mix(hash, slice->thread), slice->until);
	return hash;
}

static void add_branches(struct branches *branches, struct branch branch, uint32_t threads,
			 uint64_t state)
{
	for (; threads; threads &= threads - 1) {
		branch.thread = __builtin_ctz(threads);
		branch.key = mix(state, branch.thread);
		list_add(branches, branch);
	}
}

/* List the branches of run number @parent, from within its slice @first on. */
static void list_branches(struct frontier *frontier, size_t parent, size_t first,
			  const struct visibles *visibles)
{
	const struct slices *slices = &frontier->runs.at[parent].slices;
	uint64_t state = 0;
	size_t n = 0;

	for (; n < visibles->count && visibles->at[n].effect->slice < first; n++)
		state = visibles->at[n].state;
	for (size_t i = first; i < slices->count; i++) {
		const struct slice *slice = &slices->at[i];
		struct branch branch = { .parent = parent, .slice = i, .cut = DETPMU_FOREVER };
		size_t begun = n;

		if (i > first)
			add_branches(&frontier->now, branch, slice->rivals, state);
		branch.slice++;
		for (; n < visibles->count && visibles->at[n].effect->slice == i; n++) {
			const struct effect *effect = visibles->at[n].effect;

			branch.cut = effect->count;
			/* To preempt it before its first is as good as not to choose it. */
			if (n > begun)
				add_branches(&frontier->later, branch, effect->rivals, state);
			/* Another run has gone on in that way, with no more preemptions. */
			if ((*table_at(&frontier->followed, mix(state, slice->thread)))++)
				return;
			state = visibles->at[n].state;
		}
	}
}

static void expand(struct frontier *frontier, size_t number, size_t first)
{
	struct visibles visibles = { 0 };

	if (!frontier->blind)
		frontier->outdated |= dependence_find(&frontier->runs.at[number],
						      &frontier->contended, &visibles);
	list_branches(frontier, number, first, &visibles);
	list_free(&visibles);
}

/* No branch is left with so many preemptions. */
static void end_round(struct bounded *bounded)
{
	struct frontier *frontier = bounded->frontier;

	if (frontier->outdated) {
		start_over(frontier);
		return;
	}
	frontier->preemptions++;
	bounded->covered = MAX(bounded->covered, frontier->preemptions);
	bounded->exhaustive = !frontier->blind && !frontier->later.count;
	bounded->over = !frontier->later.count;
	list_free(&frontier->now);
	frontier->now = frontier->later;
	frontier->later = (struct branches){ 0 };
	frontier->next = 0;
}

static bool is_within_reach(const struct frontier *frontier, unsigned int covered)
{
	return frontier->runs.count + (frontier->now.count - frontier->next) / PRUNING <
	       (covered ? MOST_RUNS : MOST_ORDERS);
}

/* Go on to the next branch that needs a run. */
static void advance(struct bounded *bounded)
{
	struct frontier *frontier = bounded->frontier;

	while (!bounded->over) {
		struct branch branch;
		struct plan plan;
		uint64_t number;

		if (frontier->next == frontier->now.count) {
			end_round(bounded);
			continue;
		}
		branch = frontier->now.at[frontier->next];
		if (!table_get(&frontier->followed, branch.key)) {
			number = table_get(&frontier->by_plan, plan_of(frontier, &branch, &plan));
			plan_free(&plan);
			if (!number) {
				bounded->over = !is_within_reach(frontier, bounded->covered);
				return;
			}
			expand(frontier, number - 1, branch.slice);
		}
		frontier->next++;
	}
}

/* Whether it went as planned, and has an end of choices: a thread that yields or spins has none. */
static bool is_usable(const struct run *run, const struct plan *plan)
{
	const struct slices *slices = &run->slices;

	if (run->verdict != VERDICT_PASS || run->idled || run->lives.count > EFFECT_THREADS ||
	    slices->count < plan->slices.count)
		return false;
	for (size_t i = 0; i < slices->count; i++) {
		const struct slice *planned = i < plan->slices.count ? &plan->slices.at[i] : NULL;

		if (slices->at[i].until != (planned ? planned->until : DETPMU_FOREVER) ||
		    (planned && slices->at[i].thread != planned->thread))
			return false;
	}
	return true;
}

static bool can_be_traced(const struct run *run)
{
	return run->threaded && !run->forked &&
	       run->ticks - run->lives.at[DETPMU_FIRST_THREAD + 1].born < MOST_TRACED;
}

static void keep(struct frontier *frontier, struct run *run, uint64_t hash, size_t first)
{
	struct run *kept;

	list_add(&frontier->runs, run_copy(run));
	kept = list_last(&frontier->runs);
	list_append(&kept->lives, &run->lives, run->lives.count);
	kept->effects = run->effects;
	run->effects = (struct effects){ 0 };
	expand(frontier, frontier->runs.count - 1, first);

	frontier->kept += kept->effects.count;
	if (frontier->kept <= MOST_KEPT)
		*table_at(&frontier->by_plan, hash) = frontier->runs.count;
	else
		list_free(&kept->effects);
}

void bounded_run(struct bounded *bounded, struct subject *subject, const struct run *base,
		 struct run *run)
{
	struct watch watch = { .head = DETPMU_MAX_COUNT, .most = MOST_TRACED, .effects = true };
	struct frontier *frontier = bounded->frontier;
	struct branch branch;
	struct plan plan;
	uint64_t hash;

	if (!frontier) {
		frontier = allocated(calloc(1, sizeof(*frontier)));
		frontier->blind = !can_be_traced(base);
		bounded->frontier = frontier;
		start_over(frontier);
	}
	branch = frontier->now.at[frontier->next++];
	hash = plan_of(frontier, &branch, &plan);
	subject_run(subject, &plan, frontier->blind ? NULL : &watch, run);
	bounded->over = !is_usable(run, &plan);
	plan_free(&plan);

	if (!frontier->blind && (run->effects.unknown || !can_be_traced(run))) {
		frontier->blind = true;
		frontier->outdated = true;
		bounded->over |= bounded->covered;
	}
	if (!bounded->over)
		keep(frontier, run, hash, branch.slice);
	advance(bounded);
}

void bounded_free(struct bounded *bounded)
{
	struct frontier *frontier = bounded->frontier;

	if (!frontier)
		return;
	list_for_each(run, &frontier->runs)
		run_free(run);
	list_free(&frontier->runs);
	list_free(&frontier->now);
	list_free(&frontier->later);
	table_free(&frontier->by_plan);
	table_free(&frontier->contended);
	table_free(&frontier->followed);
	free(frontier);
}
