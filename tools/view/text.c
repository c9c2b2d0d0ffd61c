// SPDX-License-Identifier: GPL-2.0
/* A schedule as a table. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "output.h"
#include "schedule.h"
#include "view.h"

static uint64_t threads, preemptions;

static void show_field(const char *name, const char *value)
{
	if (!value)
		return;
	report_printf("%-10s", name);
	text_report(value);
	report_char('\n');
}

static void show_withheld(const char *entry)
{
	int name = (int)strcspn(entry, "=");
	char *text;

	if (asprintf(&text, "%.*s (%zu bytes)", name, entry, strlen(entry + name + 1)) < 0)
		text = NULL;
	show_field("withheld", allocated(text));
	free(text);
}

static void begin(const struct schedule_file *file)
{
	const struct detpmu_setting *setting = file->setting;
	char *command = text_command(setting->argv);

	show_field("command", command);
	free(command);
	for (size_t i = 0; setting->envp[i]; i++) {
		if (environment_withholds(setting, i))
			show_withheld(setting->envp[i]);
		else
			show_field("env", setting->envp[i]);
	}
	show_field("inputs", setting->inputs);
	show_field("build id", setting->build_id);
	show_field("clock", session_clock_name(setting->clock));
	show_field("cpu", setting->cpu);
	report_printf("%-10s%" PRIu32 "\n", "cpus", setting->cpus);
	show_field("/tmp", setting->flags & DETPMU_SETTING_PRIVATE_TMP ? "private" : NULL);
	show_field("network", setting->flags & DETPMU_SETTING_PRIVATE_NETWORK ? "private" : NULL);
	show_field("world", setting->flags & DETPMU_SETTING_REAL_WORLD ? "real" : NULL);
	for (const char *const *share = setting->shares; share && *share; share++)
		show_field("share", *share);
	report_printf("\n%7s %6s %12s %14s  %-9s  %-14s  %s\n", "switch", "thread", "ran for",
		      "position", "reason", "pc", "note");
}

static void show_turn(const struct turn *turn)
{
	const struct detpmu_switch *change = &turn->change;
	bool has_note = change->note || change->has & DETPMU_HAS_LENGTH;
	char position[2 * sizeof("18446744073709551615")], pc[sizeof("0xffffffffffffffff")] = "-";
	int length = snprintf(position, sizeof(position), "%" PRIu64, change->count);

	threads += turn->is_first;
	preemptions += change->reason == DETPMU_PREEMPTED;
	if (change->since)
		snprintf(position + length, sizeof(position) - length, "+%" PRIu64, change->since);
	if (change->has & DETPMU_HAS_PC)
		snprintf(pc, sizeof(pc), "0x%" PRIx64, change->pc);

	report_printf("%7" PRIu64 " %6" PRIu32 " %12" PRIu64 " %14s  %-9s  %-*s", turn->number,
		      change->thread, turn->ticks, position, detpmu_reason_name(change->reason),
		      has_note ? 15 : 0, pc);
	if (change->note) {
		report_char(' ');
		text_report(change->note);
	}
	if (change->has & DETPMU_HAS_LENGTH)
		report_printf(" (%" PRIu64 " bytes)", change->length);
	report_char('\n');
	report_flush();
}

static void end(const struct schedule_file *file)
{
	report_printf("\n%-10s%" PRIu64 "\n%-10s%" PRIu64 ", %" PRIu64 " by preemption\n",
		      "threads", threads, "switches", file->switches, preemptions);
	show_field("ending", schedule_file_ending(file));
}

const struct view text_view = {
	.name = "text",
	.begin = begin,
	.turn = show_turn,
	.end = end,
};
