// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "guided.h"
#include "random.h"
#include "table.h"

#define HEAD		2048	/* ticks that are traced at the start of each slice */
#define MOST_TRACED	16384	/* before the new preemption, and again after it */
#define NODE_POINTS	48
#define ROOT_POINTS	512

/* What makes a branch dearer. */
#define KNOWN_PAIR	4	/* the bases have its race too */
#define KNOWN_SIGHTS	3	/* its run showed nothing new, but in a new combination */

struct node {
	struct profile profile;	/* with no accesses, and only the points that are still to try */
	unsigned int depth;
	uint64_t weight;
};

struct guided {
	const struct search *search;
	uint64_t seed;
	bool needs_root;
	struct {
		struct node *at;
		size_t count;
	} nodes;
	struct spans landmarks;	/* of the roots */
	struct table sights;	/* which site has seen a write from which */
	struct table behaviours;
	struct table weights;	/* of each pair of sites: grows when it is tried */
};

/* Returns how much dearer the branches of @run are to be, or zero if it is like an earlier one. */
static uint64_t appraise(struct guided *guided, const struct run *run)
{
	struct table writers = { 0 }, writes = { 0 }, names = { 0 };
	uint64_t behaviour = 0;
	bool novel = false;

	list_for_each(access, &run->accesses) {
		uint64_t word = access_word(access);
		uint64_t number = table_get(&writers, word), sight = access->site;
		const struct access *writer = number ? &run->accesses.at[number - 1] : NULL;

		if (access->role >= ROLE_INNER)
			continue;
		if (writer && writer->thread != access->thread) {
			sight = mix(sight, writer->site);
			behaviour += mix(mix(sight, access->thread), table_get(&names, word));
		}
		if (!(*table_at(&guided->sights, sight))++)
			novel = true;
		if (access_writes(access)) {
			uint64_t key = mix(access->thread, mix(word, access->site));

			*table_at(&writers, word) = access - run->accesses.at + 1;
			*table_at(&names, word) = mix(key, (*table_at(&writes, key))++);
		}
	}
	table_free(&writers);
	table_free(&writes);
	table_free(&names);
	/* The same behaviour with other threads left waiting has other branches. */
	if ((*table_at(&guided->behaviours, behaviour))++ && !novel)
		return 0;
	return novel ? 1 : KNOWN_SIGHTS;
}

static void add_root(struct guided *guided, const struct profile *base)
{
	struct node node = { .profile.run.params = base->run.params, .weight = 1 };

	appraise(guided, &base->run);
	list_append(&node.profile.run.slices, &base->run.slices, base->run.slices.count);
	list_append(&node.profile.points, &base->points, MIN(base->points.count, ROOT_POINTS));
	list_append(&guided->landmarks, &base->landmarks, base->landmarks.count);
	spans_merge(&guided->landmarks);
	list_for_each(point, &base->points)
		*table_at(&guided->weights, point->pair) = KNOWN_PAIR;
	list_add(&guided->nodes, node);
}

/* Take the cheapest point of any node. Returns that node, or NULL. */
static const struct node *take_point(struct guided *guided, struct point *taken)
{
	uint64_t best_cost = UINT64_MAX, salt = detpmu_draw(&guided->seed, 0), *weight;
	struct point *best_point = NULL;
	struct node *best = NULL;

	list_for_each(node, &guided->nodes) {
		uint64_t factor = node->weight * MAX(node->depth, 2);

		list_for_each(point, &node->profile.points) {
			uint64_t cost = (point->cost >> 8) * factor * 16;

			if (cost >= best_cost)
				continue;
			cost *= table_get(&guided->weights, point->pair) ?: 1;
			salt = mix(salt, 0);
			cost += cost * (salt % 256) / 128;
			if (cost < best_cost) {
				best_cost = cost;
				best_point = point;
				best = node;
			}
		}
	}
	if (!best)
		return NULL;
	*taken = *best_point;
	*best_point = best->profile.points.at[--best->profile.points.count];
	weight = table_at(&guided->weights, taken->pair);
	*weight += MAX(*weight / 2, 2);
	return best;
}

static void run_branch(struct guided *guided, const struct node *parent, const struct point *point,
		       struct run *run)
{
	struct watch watch = {
		.head = HEAD,
		.most = MOST_TRACED,
		.fresh_slice = point->slice + 1,
		.apart = !guided->search->bases[0].run.threaded,
	};
	struct plan plan;

	list_append(&watch.windows, &guided->landmarks, guided->landmarks.count);
	list_append(&watch.windows, &parent->profile.landmarks, parent->profile.landmarks.count);
	spans_merge(&watch.windows);
	profile_branch(&parent->profile, point, &plan);
	subject_run(guided->search->subject, &plan, &watch, run);
	plan_free(&plan);
	list_free(&watch.windows);
}

/* The first slice of @run that its plan did not have from its parent. */
static size_t first_new_slice(const struct run *run, const struct point *point)
{
	bool ran = point->slice < run->slices.count &&
		   run->slices.at[point->slice].thread == point->thread;

	return point->slice + ran;
}

/* If @run is worth branching from. */
static void add_node(struct guided *guided, const struct run *run, const struct point *point,
		     unsigned int depth)
{
	struct node node = { .depth = depth, .weight = appraise(guided, run) };
	struct profile *profile = &node.profile;

	if (!node.weight)
		return;
	points_find(run, first_new_slice(run, point), guided->seed, &profile->points,
		    &profile->landmarks);
	profile->points.count = MIN(profile->points.count, NODE_POINTS);
	profile->run = run_copy(run);
	profile->run.params = run->params;
	list_add(&guided->nodes, node);
}

static void try_new_root(struct guided *guided, struct run *run)
{
	struct plan plan = { .params = chance_params(&guided->seed) };
	struct profile root = { 0 };

	subject_run(guided->search->subject, &plan, NULL, &root.run);
	*run = run_copy(&root.run);
	if (run->verdict == VERDICT_PASS) {
		profile_take(guided->search->subject, &root, guided->seed);
		add_root(guided, &root);
	}
	profile_free(&root);
}

bool guided_run(struct guided *guided, struct run *run)
{
	const struct node *parent;
	struct point point;

	if (guided->needs_root) {
		guided->needs_root = false;
		try_new_root(guided, run);
		return true;
	}
	parent = take_point(guided, &point);
	if (!parent)
		return false;
	run_branch(guided, parent, &point, run);
	if (run->verdict == VERDICT_PASS)
		add_node(guided, run, &point, parent->depth + 1);
	return true;
}

struct guided *guided_open(const struct search *search, uint64_t seed, bool own_root)
{
	struct guided *guided = allocated(malloc(sizeof(*guided)));

	*guided = (struct guided){ .search = search, .seed = seed, .needs_root = own_root };
	for (size_t i = 0; i < NR_BASES; i++)
		add_root(guided, &search->bases[i]);
	return guided;
}

void guided_close(struct guided *guided)
{
	if (!guided)
		return;
	list_for_each(node, &guided->nodes)
		profile_free(&node->profile);
	list_free(&guided->nodes);
	list_free(&guided->landmarks);
	table_free(&guided->sights);
	table_free(&guided->behaviours);
	table_free(&guided->weights);
	free(guided);
}
