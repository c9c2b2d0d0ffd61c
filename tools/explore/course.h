/* SPDX-License-Identifier: GPL-2.0 */
/* A schedule file as a search sees it: its slices, and what a finding has noted in it. */
#ifndef EXPLORE_COURSE_H
#define EXPLORE_COURSE_H

#include "notes.h"
#include "schedule.h"

struct course {
	struct slices slices;
	DECLARE_LIST(uint64_t, ends);	/* for each slice, the number of its last switch */
	uint64_t switches, ticks;
	uint32_t ending;		/* enum detpmu_ending */
	struct places places;		/* of the preemptions that have one */
	struct symptom symptom;		/* VERDICT_VOID if the file does not say how it ends */
};

/* Read the switches that are left in @file. */
void course_read(struct course *course, struct schedule_file *file);
void course_free(struct course *course);

/* The program is still there after its last switch. */
static inline bool course_is_open(const struct course *course)
{
	return course->ending != DETPMU_ENDING_FINISHED && course->ending != DETPMU_ENDING_DEADLOCK;
}

/* Copy the schedule in @from to @to, with notes on @run's preemptions and on how it fails. */
void course_annotate(int from, int to, const struct run *run, const struct places *places,
		     const struct symptom *symptom);

#endif /* EXPLORE_COURSE_H */
