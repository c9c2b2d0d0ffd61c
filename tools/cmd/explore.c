// SPDX-License-Identifier: GPL-2.0
/* detpmu explore: search for a schedule that makes a program fail. */
#include <sched.h>
#include <sys/param.h>

#include "explore.h"
#include "options.h"

#define DEFAULT_RUNS		1000
#define MOST_JOBS		512
#define MOST_SHARDS		1000000

enum {
	OPTION_RUNS = OPTION_COMMAND,
	OPTION_TIME,
	OPTION_SEED,
	OPTION_SHARD,
	OPTION_BUDGET,
	OPTION_COMPARE,
	OPTION_EARLY,
	OPTION_LIKE,
	OPTION_POLICY,
	OPTION_JUNIT,
	OPTION_NO_SNAPSHOT,
};

/* Job arrays count from 0 or from 1, and N stands for the same shard as 0. */
static void parse_shard(const char *text, struct shard *shard)
{
	char *copy = allocated(strdup(text)), *slash = strchr(copy, '/');

	if (!slash)
		die("--shard needs I/N, such as 2/8 for the second of eight, not \"%s\"", text);
	*slash = '\0';
	shard->count = options_range("the N of --shard I/N", slash + 1, 1, MOST_SHARDS);
	shard->index = options_range("the I of --shard I/N", copy, 0, shard->count);
	shard->index = (shard->index + shard->count - 1) % shard->count;
	shard->given = true;
	free(copy);
}

/* Searches are long, so the units are not those of other options. */
static uint64_t parse_time(const char *text)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ms", 1e6 }, { "", 1e9 }, { "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 } };
	const char *unit = text + strspn(text, "0123456789.");
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units) && end == unit; i++) {
		if (!strcmp(unit, units[i].name) && value * units[i].ns >= 1)
			return (uint64_t)MIN(value * units[i].ns, 0x1p62);
	}
	die("--time needs a time above zero in ms, s, m or h, such as 90s, not \"%s\"", text);
}

static unsigned int count_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? 1 : MIN(CPU_COUNT(&cpus), MOST_JOBS);
}

static void parse(int argc, char **argv, struct request *request)
{
	int option;

	*request = (struct request){
		.shard = { .count = 1, .jobs = count_cpus() },
		.early_ns = DEFAULT_EARLY_NS,
	};
	while ((option = options_next(&explore_command, argc, argv, &request->options))) {
		if (option == OPTION_RUNS)
			request->shard.runs = options_number("--runs", optarg, 1);
		else if (option == OPTION_TIME)
			request->time_ns = parse_time(optarg);
		else if (option == 'j')
			request->shard.jobs = options_range("--jobs", optarg, 1, MOST_JOBS);
		else if (option == OPTION_SEED)
			request->seed = options_range("--seed", optarg, 0, UINT64_MAX);
		else if (option == OPTION_SHARD)
			parse_shard(optarg, &request->shard);
		else if (option == OPTION_JUNIT)
			request->junit = optarg;
		else if (option == OPTION_BUDGET)
			request->budget = options_number("--budget", optarg, 1);
		else if (option == OPTION_EARLY)
			request->early_ns = strcmp(optarg, "0") ?
					    options_nanoseconds("--wake-early", optarg) : 0;
		else if (option == OPTION_LIKE)
			request->like = optarg;
		else if (option == OPTION_POLICY)
			request->policy = optarg;
		else if (option == OPTION_NO_SNAPSHOT)
			request->no_snapshot = true;
		else
			request->compare = true;
	}
	if (!request->shard.runs)
		request->shard.runs = request->time_ns ? DETPMU_MAX_COUNT : DEFAULT_RUNS;
}

static int explore_main(int argc, char **argv)
{
	struct request request;

	parse(argc, argv, &request);
	return explore(&request);
}

static const struct option own_options[] = {
	{ "runs", required_argument, NULL, OPTION_RUNS },
	{ "time", required_argument, NULL, OPTION_TIME },
	{ "jobs", required_argument, NULL, 'j' },
	{ "seed", required_argument, NULL, OPTION_SEED },
	{ "shard", required_argument, NULL, OPTION_SHARD },
	{ "output", required_argument, NULL, 'o' },
	{ "junit", required_argument, NULL, OPTION_JUNIT },
	{ "budget", required_argument, NULL, OPTION_BUDGET },
	{ "compare-output", no_argument, NULL, OPTION_COMPARE },
	{ "wake-early", required_argument, NULL, OPTION_EARLY },
	{ "like", required_argument, NULL, OPTION_LIKE },
	{ "policy", required_argument, NULL, OPTION_POLICY },
	{ "no-snapshot", no_argument, NULL, OPTION_NO_SNAPSHOT },
	{ 0 },
};

const struct command explore_command = {
	.name = "explore",
	.summary = EXPLORE_SUMMARY,
	.usage = "[--runs N] [--time T] [--shard I/N] [-o SCHEDULE] [OPTION...] -- PROGRAM...",
	.help =
	"Exits with 0 if all runs pass, 1 if it finds a failure, and 2 if it cannot tell.\n\n"
	"      --runs N        try N schedules, in all shards together (default 1000,\n"
	"                      or no limit with --time)\n"
	"      --time T        stop searching after T, such as 90s, 10m or 2h\n"
	"  -j, --jobs J        run J schedules at a time (default: one for each CPU)\n"
	"      --like SCHEDULE first try that failure's preemptions, found again by function\n"
	"                      and line, and say whether the same failure comes\n"
	"      --policy FILE.so[:TEXT]\n"
	"                      search by your own strategy, which is given TEXT\n"
	"      --seed S        choose another search (default 0)\n"
	"      --shard I/N     do part I of N of the search; I counts from 0 or from 1\n"
	"  -o, --output FILE   save the failing schedule here, not in PROGRAM.schedule\n"
	OPTIONS_JUNIT_HELP
	"      --budget N      a run fails after N ticks (default: ten times the first\n"
	"                      run's, and 500 million)\n"
	"      --compare-output\n"
	"                      a run fails if its stdout is not as in the first run\n"
	"      --no-snapshot   start every run from the exec, not after the set-up\n"
	"      --wake-early T  a sleep of up to T may end while others could still run\n"
	"                      (default 1s; 0 for none)\n",
	.options = own_options,
	.runs_program = true,
	.schedules = true,
	.has_world = true,
	.main = explore_main,
};
