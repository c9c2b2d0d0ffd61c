// SPDX-License-Identifier: GPL-2.0
#include "profile.h"
#include "survey.h"

bool profile_trace(struct subject *subject, const struct run *run, struct spans *windows,
		   struct run *traced)
{
	bool whole = survey(subject, run, windows);
	struct watch watch = { .windows = *windows };

	subject_repeat(subject, run, &watch, traced);
	traced->params = run->params;
	list_free(windows);
	return whole;
}

void profile_take(struct subject *subject, struct profile *profile, uint64_t seed)
{
	struct spans windows = { 0 };
	struct run traced;

	profile->whole = profile_trace(subject, &profile->run, &windows, &traced);
	if (traced.verdict == VERDICT_VOID) {
		profile->whole = false;
		run_free(&traced);
		return;
	}
	run_free(&profile->run);
	profile->run = traced;
	points_find(&profile->run, 0, seed, &profile->points, &profile->landmarks);
}

void profile_branch(const struct profile *profile, const struct point *point, struct plan *plan)
{
	*plan = (struct plan){ .params = profile->run.params };
	plan->params.expire = true;
	plan_branch(plan, &profile->run.slices, point->slice, point->count, point->rival);
}

void profile_free(struct profile *profile)
{
	run_free(&profile->run);
	list_free(&profile->points);
	list_free(&profile->landmarks);
}
