// SPDX-License-Identifier: GPL-2.0
/* A schedule as JSON: one object a switch, or a trace in the Trace Event format. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "control.h"
#include "output.h"
#include "view.h"

/* A schedule does not say which threads share a process, so the trace has just one. */
#define TRACE_PID	1

/* When the last turn ended, in virtual time. */
static uint64_t last_ns;

static void turn_keys(const struct turn *turn)
{
	const struct detpmu_switch *change = &turn->change;

	json_unsigned("switch", turn->number);
	json_unsigned("thread", change->thread);
	json_unsigned("count", change->count);
	json_unsigned("since", change->since);
	json_unsigned("ran", turn->ticks);
	json_string("reason", detpmu_reason_name(change->reason));
	if (change->has & DETPMU_HAS_PC)
		json_hex("pc", change->pc);
	if (change->has & DETPMU_HAS_TIME)
		json_unsigned("time_ns", change->time_ns);
	if (change->has & DETPMU_HAS_LENGTH)
		json_unsigned("length", change->length);
	if (change->note)
		json_string("note", change->note);
}

static void file_keys(const struct schedule_file *file)
{
	json_array("command");
	for (char *const *word = file->setting->argv; *word; word++)
		json_string(NULL, *word);
	json_array_end();
	json_string("clock", session_clock_name(file->setting->clock));
	json_unsigned("switches", file->switches);
	json_string("ending", schedule_file_ending(file));
}

static void turn_record(const struct turn *turn)
{
	json_object(NULL);
	turn_keys(turn);
	json_object_end();
}

static void file_record(const struct schedule_file *file)
{
	json_object(NULL);
	file_keys(file);
	json_object_end();
}

const struct view json_view = {
	.name = "json",
	.turn = turn_record,
	.end = file_record,
};

static void open_event(const char *phase, const char *name, uint32_t thread)
{
	json_object(NULL);
	json_string("ph", phase);
	json_string("name", name);
	json_unsigned("pid", TRACE_PID);
	json_unsigned("tid", thread);
}

static void name_track(const char *kind, uint32_t thread, const char *name)
{
	open_event("M", kind, thread);
	json_object("args");
	json_string("name", name);
	json_object_end();
	json_object_end();
}

static void trace_begin(const struct schedule_file *file)
{
	char *command = text_command(file->setting->argv);

	json_object(NULL);
	json_string("displayTimeUnit", "ns");
	json_array("traceEvents");
	name_track("process_name", DETPMU_FIRST_THREAD, command);
	free(command);
}

static void trace_turn(const struct turn *turn)
{
	const struct detpmu_switch *change = &turn->change;
	const char *reason = detpmu_reason_name(change->reason);
	char name[sizeof("thread 4294967295")];

	/* Time jumps only between turns. */
	last_ns = view_sum(last_ns, turn->ticks);
	if (change->has & DETPMU_HAS_TIME)
		last_ns = MAX(last_ns, change->time_ns);

	if (turn->is_first) {
		snprintf(name, sizeof(name), "thread %u", change->thread);
		name_track("thread_name", change->thread, name);
	}

	/* Perfetto colours a slice by its name, which thus marks the preemptions. */
	if (change->reason == DETPMU_INPUT) {
		open_event("i", reason, change->thread);
	} else {
		open_event("X", reason, change->thread);
		json_thousandths("dur", turn->ticks);
	}
	json_thousandths("ts", last_ns - turn->ticks);
	json_object("args");
	turn_keys(turn);
	json_object_end();
	json_object_end();
}

static void trace_end(const struct schedule_file *file)
{
	json_array_end();
	json_object("otherData");
	file_keys(file);
	json_object_end();
	json_object_end();
}

const struct view trace_view = {
	.name = "trace",
	.begin = trace_begin,
	.turn = trace_turn,
	.end = trace_end,
};
