// SPDX-License-Identifier: GPL-2.0
/* The findings of "detpmu check", as tables and a summary, or as JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "control.h"
#include "machine.h"
#include "output.h"
#include "util.h"

#define BAR_WIDTH	40

static const char *const mode_names[] = { "quiet", "interrupted" };
static const char *const verdict_names[] = { "exact", "limited", "inexact" };
static const char *const verdict_texts[] = {
	[CHECK_EXACT] = "the instruction clock is exact on every core type",
	[CHECK_LIMITED] = "only some clocks or core types are exact; use --clock auto",
	[CHECK_INEXACT] = "no clock is exact; only the step back end can stop exactly",
};

static uint64_t bucket_start(int bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}

static uint64_t bucket_end(int bucket)
{
	return bucket ? 2 * bucket_start(bucket) - 1 : 0;
}

static void json_row(const struct check_row *row, enum check_mode modes)
{
	json_object(NULL);
	json_string("code", row->name);
	json_unsigned("known", row->known);
	for (enum check_mode mode = 0; mode < modes; mode++) {
		json_object(mode_names[mode]);
		json_signed("raw_error", row->error[mode].raw);
		json_signed("compensated_error", row->error[mode].compensated);
		doubts_json(row->error[mode].doubts);
		json_object_end();
	}
	json_object_end();
}

static void json_findings(const struct check_table *table)
{
	json_string("backend", table->backend);
	json_string("failed", table->failed);
	json_object("weights");
	json_signed("trap", table->weights.trap);
	json_signed("syscall", table->weights.syscall);
	json_signed("breakpoint", table->weights.breakpoint);
	json_object_end();
	json_array("rows");
	for (size_t i = 0; i < table->row_count; i++)
		json_row(&table->rows[i], check_modes(table));
	json_array_end();
	if (table->quiet_only)
		return;
	json_unsigned("max_skid", table->max_skid);
	json_array("skids");
	for (int bucket = 0; bucket < CHECK_SKID_BUCKETS; bucket++) {
		if (!table->skids[bucket])
			continue;
		json_object(NULL);
		json_unsigned("from", bucket_start(bucket));
		json_unsigned("to", bucket_end(bucket));
		json_unsigned("count", table->skids[bucket]);
		json_object_end();
	}
	json_array_end();
}

static void json_table(const struct check_table *table)
{
	json_object(NULL);
	json_unsigned("core_type", table->core_type);
	json_unsigned("cpu", table->cpu);
	json_string("clock", session_clock_name(table->clock));
	json_string("uncured", table->workaround_off);
	json_bool("exact", !table->unavailable && !table->failed);
	json_string("unavailable", table->unavailable);
	if (!table->unavailable)
		json_findings(table);
	json_object_end();
}

static void json_fact(void *unused, const char *key, const char *value)
{
	(void)unused;
	json_string(key, value);
}

void check_write_json(const struct check *check)
{
	json_object(NULL);
	json_string("verdict", verdict_names[check->verdict]);
	json_string("version", DETPMU_VERSION);
	json_string("through", check->meter->name);
	json_unsigned("rounds", check->rounds);
	json_object("machine");
	machine_describe(json_fact, NULL);
	json_object_end();
	json_array("tables");
	list_for_each(table, &check->tables)
		json_table(table);
	json_array_end();
	json_object_end();
}

static void text_row(const struct check_row *row, enum check_mode modes)
{
	uint32_t doubts = 0;

	report_printf("  %-20s %9" PRIu64, row->name, row->known);
	for (enum check_mode mode = 0; mode < modes; mode++) {
		report_printf(" %9" PRId64 " %11" PRId64, row->error[mode].raw,
			      row->error[mode].compensated);
		doubts |= row->error[mode].doubts;
	}
	report_text(doubts ? "  " : "");
	doubts_text(doubts);
	report_char('\n');
}

static void text_skids(const struct check_table *table)
{
	for (int bucket = 0; bucket < CHECK_SKID_BUCKETS; bucket++) {
		uint32_t count = table->skids[bucket];

		if (!count)
			continue;
		report_printf("  skid %7" PRIu64 " to %-7" PRIu64 " %4u ", bucket_start(bucket),
			      bucket_end(bucket), count);
		for (uint32_t i = 0; i * CHECK_SKID_SAMPLES < count * BAR_WIDTH; i++)
			report_char('#');
		report_char('\n');
	}
	report_printf("  largest skid: %" PRIu64 " %s\n", table->max_skid,
		      session_clock_name(table->clock));
}

static void text_table(const struct check_table *table)
{
	report_printf("core type %u, clock %s", table->core_type,
		      session_clock_name(table->clock));
	if (table->workaround_off)
		report_printf(", with %s left on", table->workaround_off);
	if (table->unavailable) {
		report_printf(": not measured: %s\n", table->unavailable);
		return;
	}
	if (table->failed)
		report_printf(": NOT exact, first on \"%s\"", table->failed);
	else
		report_text(": exact");
	report_printf(" (CPU %u, %s)\n", table->cpu, table->backend);
	report_printf("  %30s %21s %21s\n", "", "error when quiet", "when interrupted");
	report_printf("  %-20s %9s %9s %11s %9s %11s\n", "code", "known", "raw", "compensated",
		      "raw", "compensated");
	for (size_t i = 0; i < table->row_count; i++)
		text_row(&table->rows[i], check_modes(table));
	if (table->quiet_only)
		report_text("  overflow interrupts and their skid need the module here\n");
	else
		text_skids(table);
}

static void summary_fact(void *file, const char *key, const char *value)
{
	fprintf(file, "%-11s %s\n", key, value);
}

static uint64_t median_skid_bound(const struct check_table *table)
{
	uint32_t count = 0;

	for (int bucket = 0; bucket < CHECK_SKID_BUCKETS; bucket++) {
		count += table->skids[bucket];
		if (2 * count >= CHECK_SKID_SAMPLES && bucket_end(bucket) < table->max_skid)
			return bucket_end(bucket);
	}
	return table->max_skid;
}

static void summary_table(FILE *file, const struct check_table *table)
{
	fprintf(file, "%-11s %s, core type %u", "clock", session_clock_name(table->clock),
		table->core_type);
	if (table->workaround_off)
		fprintf(file, ", %s on", table->workaround_off);
	/* The cure, after the semicolon, may name processes or a group. */
	if (table->unavailable) {
		fprintf(file, ": not measured: %.*s\n", (int)strcspn(table->unavailable, ";"),
			table->unavailable);
		return;
	}
	fprintf(file, ", %s: %s", table->backend, table->failed ? "NOT exact" : "exact");
	if (table->failed)
		fprintf(file, ", first on \"%s\"", table->failed);
	if (table->failed_by)
		fprintf(file, " by %+" PRId64, table->failed_by);
	fprintf(file, "\n%-11s weights: trap %d, system call %d, breakpoint %d", "",
		table->weights.trap, table->weights.syscall, table->weights.breakpoint);
	if (!table->quiet_only)
		fprintf(file, "; skid: half within %" PRIu64 ", largest %" PRIu64,
			median_skid_bound(table), table->max_skid);
	fputc('\n', file);
	if (table->trap_event)
		fprintf(file, "%-11s events: ticks %#" PRIx64 ", traps %#" PRIx64 "\n", "",
			table->tick_event, table->trap_event);
}

/* It never dies, so that it can follow die(). */
static void write_summary(FILE *file, const struct check *check, const char *verdict)
{
	fputs("\nFor a bug report; nothing below is private:\n\n", file);
	fprintf(file, "%-11s %s, through %s, %lu rounds\n", "detpmu", DETPMU_VERSION,
		check->meter->name, check->rounds);
	machine_describe(summary_fact, file);
	list_for_each(table, &check->tables)
		summary_table(file, table);
	summary_fact(file, "verdict", verdict);
}

void check_write_unfinished(const struct check *check)
{
	write_summary(stderr, check, "none: the check could not finish");
}

void check_write_text(const struct check *check)
{
	char *summary;
	size_t size;
	FILE *memory = allocated(open_memstream(&summary, &size));

	list_for_each(table, &check->tables) {
		text_table(table);
		report_char('\n');
	}
	report_printf("verdict: %s: %s\n", verdict_names[check->verdict],
		      verdict_texts[check->verdict]);
	if (check->meter == &check_perf_meter && check->verdict != CHECK_EXACT)
		report_text("The module may do better: it stops a G4's branch folding and a Zen's lock speculation.\n");
	write_summary(memory, check, verdict_names[check->verdict]);
	report_text(allocated(fclose(memory) ? NULL : summary));
	free(summary);
}
