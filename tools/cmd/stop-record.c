// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "control.h"
#include "debuginfo.h"
#include "output.h"
#include "stop-record.h"

#define REGISTERS_PER_LINE	3

static const char *const reasons[] = {
	[OUTCOME_REACHED] = "reached",
	[OUTCOME_MOVED] = "moved",
	[OUTCOME_INEXACT] = "inexact",
	[OUTCOME_OVERSHOOT] = "overshoot",
	[OUTCOME_SKIPPED] = "skipped",
	[OUTCOME_NOT_REACHED] = "not reached",
};

static bool has_stop(const struct stop_record *record)
{
	return record->outcome < OUTCOME_SKIPPED;
}

static bool is_exact(const struct stop_record *record)
{
	return !record->doubts &&
	       (record->outcome == OUTCOME_REACHED || record->outcome == OUTCOME_MOVED);
}

static void json_stop(const struct stop_record *record)
{
	json_unsigned("count", record->count);
	json_unsigned("target", record->target);
	json_unsigned("skid", record->cost.skid);
	json_unsigned("steps", record->cost.steps);
	json_signed("tid", record->tid);
	if (record->regs) {
		json_hex("pc", record->regs->pc);
		json_object("regs");
		for (size_t i = 0; register_names[i]; i++)
			json_hex(register_names[i], record->regs->r[i]);
		json_object_end();
	}
	session_since_json(record->session, record->since);
	json_signed("pid", record->pid);
	json_unsigned("margin", record->cost.margin);
	json_unsigned("traps", record->cost.traps);
	json_unsigned("interrupts", record->cost.interrupts);
	json_unsigned("switches", record->cost.switches);
	if (record->outcome == OUTCOME_OVERSHOOT)
		json_unsigned("overshoot", record->count - record->target);
}

static void write_json(const struct stop_record *record)
{
	json_object(NULL);
	if (has_stop(record)) {
		json_stop(record);
	} else {
		json_unsigned("target", record->target);
		if (record->outcome == OUTCOME_SKIPPED)
			json_signed("tid", record->tid);
		else
			json_unsigned("end", record->count);
	}
	json_string("reason", reasons[record->outcome]);
	json_bool("exact", is_exact(record));
	doubts_json(record->doubts);
	session_name_json(record->session);
	json_object_end();
}

static void text_number(const char *before, uint64_t value)
{
	report_text(before);
	report_decimal(value);
}

static void text_headline(const struct stop_record *record)
{
	if (record->outcome == OUTCOME_NOT_REACHED) {
		text_number("position ", record->target);
		text_number(" not reached: the longest thread ended at ", record->count);
		return;
	}

	text_number("thread ", record->tid);
	if (record->outcome == OUTCOME_SKIPPED) {
		text_number(" skipped ", record->target);
		report_text(": no interrupt came for it in time");
		return;
	}

	text_number(record->regs ? " stopped at " : " ran on to ", record->count);
	if (record->since == DETPMU_SINCE_UNKNOWN)
		report_text("+?");
	else if (record->since)
		text_number("+", record->since);
	if (record->outcome == OUTCOME_MOVED) {
		text_number(", moved from ", record->target);
		report_text(" to the end of an atomic sequence");
	} else if (record->outcome != OUTCOME_REACHED) {
		text_number(record->outcome == OUTCOME_OVERSHOOT ? ", an overshoot of " : ", ",
			    record->count - record->target);
		text_number(" past ", record->target);
	}
}

static void text_register(size_t column, const char *name, uint64_t value)
{
	char label[] = "\n          ";
	size_t length = strlen(name);

	*stpcpy(label + sizeof(label) - 2 - length, name) = ' ';
	report_text(label + (column % REGISTERS_PER_LINE != 0));
	report_hex(value, 2 * sizeof(long));
}

static void write_text(const struct stop_record *record)
{
	text_headline(record);
	report_text(" (");
	if (record->doubts) {
		report_text("not exact: ");
		doubts_text(record->doubts);
		report_text("; ");
	} else if (has_stop(record)) {
		report_text(is_exact(record) ? "exact; " : "not exact; ");
	}
	session_name_text(record->session);
	report_text(")");

	if (has_stop(record) && record->regs) {
		text_register(0, "pc", record->regs->pc);
		for (size_t i = 0; register_names[i]; i++)
			text_register(i + 1, register_names[i], record->regs->r[i]);
		text_number("\n  cost: margin ", record->cost.margin);
		text_number(", skid ", record->cost.skid);
		text_number(", steps ", record->cost.steps);
		text_number(", traps ", record->cost.traps);
		text_number(", interrupts ", record->cost.interrupts);
		text_number(", switches ", record->cost.switches);
	}
	report_text("\n");
	report_flush();
}

void stop_record_write(const struct stop_record *record, bool json)
{
	if (json)
		write_json(record);
	else
		write_text(record);
}
