// SPDX-License-Identifier: GPL-2.0
/* Command lines and the values in them. */
#include <detpmu.h>
#include <inttypes.h>

#include "harness.h"
#include "options.h"

#define MAX_WORDS	16

/* @call must die, with @part in its message. */
#define REFUSED(call, part) do {					\
	jmp_buf here;							\
									\
	on_death = &here;						\
	if (!setjmp(here)) {						\
		call;							\
		fail_at(__FILE__, __LINE__, "not refused: %s", #call);	\
	}								\
	on_death = NULL;						\
	HAS(last_words, part);						\
} while (0)

static const struct option own_options[] = {
	{ "seed", required_argument, NULL, OPTION_COMMAND },
	{ 0 },
};

static const struct command counts = { .name = "counts", .usage = "", .runs_program = true };
static const struct command schedules = {
	.name = "schedules", .usage = "", .options = own_options, .runs_program = true,
	.schedules = true,
};
static const struct command replays = {
	.name = "replays", .usage = "", .schedules = true, .reads_schedule = true,
};

static const char *seed;

static struct options parse(const struct command *command, const char *line)
{
	static char text[256], *argv[MAX_WORDS];
	struct options options = { 0 };
	char *rest = text;
	int argc = 0;

	describe_case("%s", line);
	snprintf(text, sizeof(text), "name %s", line);
	do
		argv[argc] = strsep(&rest, " ");
	while (argv[argc++]);
	/* Only this makes getopt forget an earlier command line. */
	if (optind > 1) {
		optind = 0;
		EQUAL(getopt(1, argv, command->reads_schedule ? "-" : "+"), -1);
	}
	while (options_next(command, argc - 1, argv, &options) == OPTION_COMMAND)
		seed = optarg;
	return options;
}

TEST(whole_numbers)
{
	for (int round = 0; round < 2000; round++) {
		uint64_t value = any_number();
		char text[32];

		/* Leading zeros do not make it octal. */
		snprintf(text, sizeof(text), "%0*" PRIu64, (int)below(24), value);
		describe_case("%s", text);
		EQUAL(options_range("--n", text, value, value), value);
		if (value)
			REFUSED(options_range("--n", text, 0, value - 1), text);
		if (value < UINT64_MAX)
			REFUSED(options_range("--n", text, value + 1, UINT64_MAX), "--n");
	}
}

TEST(bad_numbers)
{
	static const char *const texts[] = {
		"", "-1", "+1", " 1", "1 ", "1\r", "0x10", "1e3", "1.0", "1,000", "1k",
		"18446744073709551616",
	};

	for (const char *const *text = texts; text < texts + ARRAY_SIZE(texts); text++)
		REFUSED(options_range("--n", *text, 0, UINT64_MAX), "whole decimal number");
	EQUAL(options_number("--n", "9223372036854775807", 0), INT64_MAX);
	REFUSED(options_number("--n", "9223372036854775808", 0), "9223372036854775807");
}

TEST(times)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 } };

	for (int round = 0; round < 2000; round++) {
		unsigned int thousandths = below(100000000), unit = below(ARRAY_SIZE(units));
		char text[32];

		snprintf(text, sizeof(text), "%u.%03u%s", thousandths / 1000, thousandths % 1000,
			 units[unit].name);
		describe_case("%s", text);
		EQUAL(options_nanoseconds("--t", text), thousandths * (units[unit].ns / 1000));
	}
	EQUAL(options_nanoseconds("--t", "7ns"), 7);
	EQUAL(options_nanoseconds("--t", "99999999999999999999s"), UINT64_MAX);
}

TEST(bad_times)
{
	static const char *const texts[] = {
		"", "5", "s", ".s", "-5s", "5 s", "5m", "5S", "1e3s", "1.2.3s", "infs", "0x1s",
	};

	for (const char *const *text = texts; text < texts + ARRAY_SIZE(texts); text++)
		REFUSED(options_nanoseconds("--t", *text), "--t needs a time");
}

TEST(end_at_the_program)
{
	struct options options = parse(&counts, "--json --margin=0 --backend step ls --no-pin");

	CHECK(options.json && options.has_margin && !options.margin && !options.no_pin);
	EQUAL(options.backend, DETPMU_BACKEND_STEP);
	CHECK(!strcmp(options.program[0], "ls") && !strcmp(options.program[1], "--no-pin"));

	options = parse(&counts, "--no-pin -- --json");
	CHECK(options.no_pin && !options.json && !options.has_margin);
	CHECK(!strcmp(options.program[0], "--json") && !options.program[1]);
}

TEST(of_the_scheduler)
{
	struct options options = parse(&schedules, "--env A --seed 9 --cpus 1024 --env B ls");

	CHECK(options.cpus == 1024 && options.clock == DETPMU_CLOCK_AUTO && !strcmp(seed, "9"));
	CHECK(options.variables.count == 2 && !strcmp(options.variables.at[1], "B"));
	free(options.variables.at);
}

TEST(may_follow_a_schedule)
{
	struct options options = parse(&replays, "file --clock branches");

	CHECK(!strcmp(options.schedule, "file") && options.clock == DETPMU_CLOCK_BRANCHES);
}

TEST(bad_usage)
{
	REFUSED(parse(&counts, "--json"), "no program");
	REFUSED(parse(&counts, "--margin"), "--margin needs a value");
	REFUSED(parse(&counts, "--cpus 2 ls"), "bad option \"--cpus\"");
	REFUSED(parse(&counts, "--backend fast ls"), "no back end \"fast\"");
	REFUSED(parse(&schedules, "--cpus 1025 ls"), "from 1 to 1024");
	REFUSED(parse(&schedules, "--clock cycles ls"), "no clock \"cycles\"");
	REFUSED(parse(&schedules, "--env A=b ls"), "name alone");
	REFUSED(parse(&replays, "--json"), "no schedule");
	REFUSED(parse(&replays, "one two"), "unexpected argument \"two\"");
}
