// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "course.h"
#include "table.h"

static bool could_go_on(uint32_t reason)
{
	return reason == DETPMU_PREEMPTED || reason == DETPMU_EXECUTED || reason == DETPMU_STALLED;
}

/* Turns of one thread in a row are one slice, unless it has had to wait between them. */
static void add_turn(struct course *course, const struct detpmu_switch *change, uint64_t from,
		     bool goes_on)
{
	struct slice *slice = course->slices.count ? list_last(&course->slices) : NULL;
	struct place place;

	if (!slice || slice->thread != change->thread || !goes_on) {
		list_add(&course->slices, { .thread = change->thread, .from = from });
		list_add(&course->ends, 0);
		slice = list_last(&course->slices);
	}
	slice->to = change->count;
	slice->until = could_go_on(change->reason) && !notes_say_spin(change->note) ?
		       change->count : DETPMU_FOREVER;
	*list_last(&course->ends) = course->switches;
	if (change->reason == DETPMU_PREEMPTED && notes_read_place(change->note, &place)) {
		place.thread = change->thread;
		place.count = change->count;
		place.slice = course->slices.count - 1;
		list_add(&course->places, place);
	}
}

static void read_ending(struct course *course, const struct schedule_file *file)
{
	struct symptom *symptom = &course->symptom;
	int status;

	course->ending = detpmu_schedule_ending(file->schedule, &status);
	if (course_is_open(course)) {
		if (course->slices.count)
			list_last(&course->slices)->until = DETPMU_FOREVER;
		if (symptom->verdict != VERDICT_BUDGET)
			symptom->verdict = VERDICT_VOID;
	} else if (course->ending == DETPMU_ENDING_DEADLOCK) {
		symptom->verdict = VERDICT_DEADLOCK;
	} else if (status) {
		symptom->verdict = WIFSIGNALED(status) ? VERDICT_SIGNAL : VERDICT_STATUS;
		symptom->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
	} else if (symptom->verdict != VERDICT_OUTPUT && symptom->verdict != VERDICT_SANITIZER) {
		symptom->verdict = VERDICT_PASS;
	}
}

void course_read(struct course *course, struct schedule_file *file)
{
	struct detpmu_switch change;
	struct table counts = { 0 };
	bool goes_on = false;

	*course = (struct course){ 0 };
	while (schedule_file_next(file, &change)) {
		uint64_t *count = table_at(&counts, change.thread);

		course->switches++;
		notes_read_symptom(change.note, &course->symptom);
		if (change.reason == DETPMU_INPUT)
			continue;
		add_turn(course, &change, *count, goes_on);
		goes_on = could_go_on(change.reason) && !notes_say_spin(change.note);
		course->ticks += change.count - MIN(*count, change.count);
		*count = change.count;
	}
	table_free(&counts);
	read_ending(course, file);
}

void course_free(struct course *course)
{
	list_free(&course->slices);
	list_free(&course->ends);
	list_free(&course->places);
}

static int check(int result)
{
	if (result < 0)
		die("cannot keep a schedule in memory: %s", strerror(-result));
	return result;
}

/* @unpreempted has the ends of the slices that are no preemptions. */
static void write_note(FILE *note, const struct detpmu_switch *change,
		       const struct table *unpreempted, const struct places *places)
{
	if (change->reason != DETPMU_PREEMPTED) {
		fputs(change->note ?: "", note);
		return;
	}
	list_for_each(place, places) {
		if (place->thread == change->thread && place->count == change->count) {
			notes_write_place(note, place);
			return;
		}
	}
	if (table_get(unpreempted, mix(change->thread, change->count)))
		notes_write_spin(note);
}

static uint64_t count_switches(int fd)
{
	struct detpmu_schedule *schedule;
	struct detpmu_switch change;
	uint64_t count = 0;

	lseek(fd, 0, SEEK_SET);
	check(detpmu_schedule_open(fd, &schedule));
	while (check(detpmu_schedule_next(schedule, &change)))
		count++;
	detpmu_schedule_close(schedule);
	return count;
}

void course_annotate(int from, int to, const struct run *run, const struct places *places,
		     const struct symptom *symptom)
{
	uint64_t left = count_switches(from);
	struct table unpreempted = { 0 };
	struct detpmu_schedule *schedule;
	struct detpmu_writer *writer;
	struct detpmu_switch change;
	uint32_t ending;
	int status;

	/* A thread can block where it was preempted before. */
	list_for_each(slice, &run->slices) {
		if (slice->to > slice->from)
			*table_at(&unpreempted, mix(slice->thread, slice->to)) =
				!slice_is_preempted(slice);
	}
	lseek(from, 0, SEEK_SET);
	check(detpmu_schedule_open(from, &schedule));
	check(detpmu_writer_open(to, &writer));
	check(detpmu_writer_begin(writer, detpmu_schedule_setting(schedule)));
	while (check(detpmu_schedule_next(schedule, &change))) {
		char *text;
		size_t length;
		FILE *note = allocated(open_memstream(&text, &length));

		write_note(note, &change, &unpreempted, places);
		if (!--left)
			notes_write_symptom(note, symptom);
		if (fclose(note))
			die("out of memory");
		change.note = length ? text : NULL;
		check(detpmu_writer_add(writer, &change));
		free(text);
	}
	ending = detpmu_schedule_ending(schedule, &status);
	check(detpmu_writer_end(writer, ending, status));
	detpmu_writer_close(writer);
	detpmu_schedule_close(schedule);
	table_free(&unpreempted);
}
