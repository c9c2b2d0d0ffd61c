// SPDX-License-Identifier: GPL-2.0
/* detpmu check: are this CPU's counters accurate enough? */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "options.h"
#include "output.h"
#include "util.h"

#define DEFAULT_ROUNDS	2000
#define MIN_ROUNDS	32
#define MAX_ROUNDS	100000

enum { OPTION_NO_MODULE = OPTION_COMMAND, OPTION_ROUNDS };

static void add_table(struct check *check, struct check_table table)
{
	check_fill(check, &table);
	list_add(&check->tables, table);
}

static void check_core_type(struct check *check, unsigned int cpu, uint32_t core_type)
{
	struct check_table table = { .cpu = cpu, .core_type = core_type };
	const char *workaround = check->meter->workaround();

	for (table.clock = 0; table.clock <= DETPMU_CLOCK_BRANCHES; table.clock++) {
		table.workaround_off = NULL;
		add_table(check, table);
		table.workaround_off = workaround;
		if (workaround)
			add_table(check, table);
	}
}

/* The first CPU of each type that the caller may use stands for that type. */
static void check_core_types(struct check *check)
{
	unsigned int cpus = (unsigned int)sysconf(_SC_NPROCESSORS_CONF);
	uint32_t seen = 0;

	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		uint32_t type;

		if (!check_move_to(cpu))
			continue;
		type = check->meter->core_type(cpu);
		if (!(seen & (1U << type)))
			check_core_type(check, cpu, type);
		seen |= 1U << type;
	}
	if (!seen)
		die("cannot stay on one CPU; allow this process to call sched_setaffinity");
}

static enum check_verdict judge(const struct check *check)
{
	bool answered = false, any_exact = false, instructions_exact = true;

	list_for_each(table, &check->tables) {
		bool exact = !table->unavailable && !table->failed;

		if (table->workaround_off)
			continue;
		answered |= !table->unavailable || table->impossible;
		any_exact |= exact;
		if (table->clock == DETPMU_CLOCK_INSTRUCTIONS)
			instructions_exact &= exact;
	}
	if (!answered)
		die("cannot check the counters: %s", check->tables.at[0].unavailable);
	if (instructions_exact)
		return CHECK_EXACT;
	return any_exact ? CHECK_LIMITED : CHECK_INEXACT;
}

static unsigned long parse_rounds(const char *text)
{
	unsigned long rounds = strtoul(text, NULL, 10);

	if (text[strspn(text, "0123456789")] || rounds < MIN_ROUNDS || rounds > MAX_ROUNDS)
		die("--rounds needs a whole decimal number from %d to %d, not \"%s\"", MIN_ROUNDS,
		    MAX_ROUNDS, text);
	return rounds;
}

static void on_death(int status, void *argument)
{
	const struct check *check = argument;

	if (status == STATUS_FAILED && !check->judged)
		check_write_unfinished(check);
}

static int check_main(int argc, char **argv)
{
	static struct check check = { .meter = &check_module_meter, .rounds = DEFAULT_ROUNDS };
	struct options options = { 0 };
	int option;

	while ((option = options_next(&check_command, argc, argv, &options))) {
		if (option == OPTION_NO_MODULE)
			check.meter = &check_perf_meter;
		else
			check.rounds = parse_rounds(optarg);
	}

	on_exit(on_death, &check);
	check_core_types(&check);
	check.verdict = judge(&check);
	check.judged = true;
	if (options.json)
		check_write_json(&check);
	else
		check_write_text(&check);
	report_close();
	list_free(&check.tables);
	return check.verdict == CHECK_INEXACT;
}

static const struct option check_options[] = {
	{ "no-module", no_argument, NULL, OPTION_NO_MODULE },
	{ "rounds", required_argument, NULL, OPTION_ROUNDS },
	{ 0 },
};

const struct command check_command = {
	.name = "check",
	.summary = "Find out whether this CPU has an exact clock: status 0 if so, 1 if not",
	.usage = "[--no-module] [--rounds N] [--json]",
	.options = check_options,
	.help = "      --no-module     count through perf_event, which needs no module\n"
		"      --rounds N      go round each piece of known code N times; default 2000\n",
	.main = check_main,
};
