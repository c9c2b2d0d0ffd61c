// SPDX-License-Identifier: GPL-2.0
/* detpmu explore: search for a schedule that makes a program fail. */
#include <sched.h>
#include <sys/param.h>

#include "../report.h"
#include "../scheduled.h"
#include "../world.h"
#include "files.h"
#include "finding.h"
#include "progress.h"
#include "quit.h"

#define DEFAULT_RUNS		1000
#define MOST_JOBS		512
#define MOST_SHARDS		1000000
#define DEFAULT_EARLY_NS	1000000000

/* The first run's budget. The others get so many times what that took, and some to spare. */
#define FIRST_TICKS		20000000000ULL
#define TICKS_PER_SWITCH	20000
#define BUDGET_FACTOR		10
#define SPARE_TICKS		500000000
#define SPARE_SWITCHES		20000
#define FIRST_IDLE_NS		20000000000ULL
#define SPARE_IDLE_NS		4000000000ULL

enum {
	OPTION_RUNS = OPTION_COMMAND,
	OPTION_TIME,
	OPTION_SEED,
	OPTION_SHARD,
	OPTION_BUDGET,
	OPTION_COMPARE,
	OPTION_EARLY,
};

struct request {
	struct options options;
	struct share share;
	uint64_t seed, time_ns, budget, early_ns;
	bool compare;
};

/* Job arrays count from 0 or from 1, and N stands for the same shard as 0. */
static void parse_shard(const char *text, struct share *share)
{
	char *copy = allocated(strdup(text)), *slash = strchr(copy, '/');

	if (!slash)
		die("--shard needs I/N, such as 2/8 for the second of eight, not \"%s\"", text);
	*slash = '\0';
	share->shards = options_range("the N of --shard I/N", slash + 1, 1, MOST_SHARDS);
	share->shard = options_range("the I of --shard I/N", copy, 0, share->shards);
	share->shard = (share->shard + share->shards - 1) % share->shards;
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
		.share = { .shards = 1, .jobs = count_cpus() },
		.early_ns = DEFAULT_EARLY_NS,
	};
	while ((option = options_next(&explore_command, argc, argv, &request->options))) {
		if (option == OPTION_RUNS)
			request->share.runs = options_number("--runs", optarg, 1);
		else if (option == OPTION_TIME)
			request->time_ns = parse_time(optarg);
		else if (option == 'j')
			request->share.jobs = options_range("--jobs", optarg, 1, MOST_JOBS);
		else if (option == OPTION_SEED)
			request->seed = options_range("--seed", optarg, 0, UINT64_MAX);
		else if (option == OPTION_SHARD)
			parse_shard(optarg, &request->share);
		else if (option == OPTION_BUDGET)
			request->budget = options_number("--budget", optarg, 1);
		else if (option == OPTION_EARLY)
			request->early_ns = strcmp(optarg, "0") ?
					    options_nanoseconds("--wake-early", optarg) : 0;
		else
			request->compare = true;
	}
	if (!request->share.runs)
		request->share.runs = request->time_ns ? DETPMU_MAX_COUNT : DEFAULT_RUNS;
	if (request->options.output)
		file_check_writable(request->options.output, request->options.program);
}

static void set_up(const struct request *request, struct subject *subject)
{
	*subject = (struct subject){
		.options = &request->options,
		.limits = {
			.ticks = request->budget ?: FIRST_TICKS,
			.idle_ns = FIRST_IDLE_NS,
			.early_ns = request->early_ns,
		},
	};
	subject->limits.switches = MAX(subject->limits.ticks / TICKS_PER_SWITCH, SPARE_SWITCHES);
	scheduled_setting(&request->options, &subject->setting);
	subject->setting.shares = request->options.shares;
	if (!world_shares(&request->options, "all")) {
		subject->setting.flags |= DETPMU_SETTING_PRIVATE_TMP;
		if (!world_shares(&request->options, "net"))
			subject->setting.flags |= DETPMU_SETTING_PRIVATE_NETWORK;
	}
	subject_open(subject);
	subject->input = file_of_stdin();
	subject->setting.stdio[0] = subject->input < 0 ? DETPMU_STDIO_PIPE : DETPMU_STDIO_FILE;
}

static void learn_from_first(const struct request *request, struct outcome *outcome)
{
	const struct run *first = &outcome->search->bases[0].run;
	struct subject *subject = outcome->search->subject;

	outcome->first_inexact = subject->losses.inexact;
	if (first->verdict == VERDICT_VOID)
		return;
	subject->limits.idle_ns = BUDGET_FACTOR * first->idle_ns + SPARE_IDLE_NS;
	if (!request->budget && first->verdict != VERDICT_BUDGET) {
		subject->limits.ticks = BUDGET_FACTOR * first->ticks + SPARE_TICKS;
		subject->limits.switches = BUDGET_FACTOR * first->switches + SPARE_SWITCHES;
	}
	subject->compares = request->compare && first->verdict == VERDICT_PASS;
	subject->expected = first->output;
	outcome->sequential = !first->contested;
}

/* The search's clock stands still while a failure is looked into. Returns whether that holds. */
static bool confirm(const struct request *request, struct outcome *outcome)
{
	outcome->search_ns = progress_elapsed_ns();
	quit_after(0);
	if (finding_confirm(outcome))
		return true;
	outcome->unrepeatable += !quit_wanted();
	run_free(&outcome->failure.run);
	if (request->time_ns)
		quit_after(request->time_ns - MIN(progress_elapsed_ns(), request->time_ns - 1));
	return false;
}

static bool is_over(const struct outcome *outcome)
{
	return outcome->found || outcome->sequential || quit_wanted() || quit_signal() ||
	       subject_is_hopeless(outcome->search->subject);
}

/* Every shard needs the bases, so each reports a failure among them. */
static void run_bases(const struct request *request, struct outcome *outcome)
{
	for (unsigned int i = 0; i < MIN(NR_BASES, request->share.runs) && !is_over(outcome); i++) {
		const struct run *run = &outcome->search->bases[i].run;
		struct batch batch = search_batch(i);

		progress("detpmu: run %u", i + 1);
		search_run_base(outcome->search, i);
		if (!i)
			learn_from_first(request, outcome);
		if (share_has(&request->share, &batch) || run_failed(run)) {
			outcome->tally.runs += run->verdict != VERDICT_VOID;
			outcome->tally.passed[STRATEGY_BASE] += run->verdict == VERDICT_PASS;
		}
		if (run_failed(run)) {
			outcome->failure = (struct failure){
				.index = i,
				.run = { .verdict = run->verdict, .code = run->code },
			};
			list_append(&outcome->failure.run.legs, &run->legs, run->legs.count);
			confirm(request, outcome);
		}
	}
	outcome->runs = outcome->tally.runs;
}

static void run_batches(const struct request *request, struct outcome *outcome)
{
	struct share share = request->share;
	uint64_t first = NR_BASES;

	progress("detpmu: tracing the first runs");
	search_prepare(outcome->search);
	while (!is_over(outcome) &&
	       crew_search(outcome->search, &share, first, &outcome->tally, &outcome->failure) &&
	       !confirm(request, outcome)) {
		/* Perhaps the jobs got in each other's way, as over a shared file or port. */
		first = outcome->failure.batch + (share.jobs == 1);
		share.jobs = 1;
	}
	outcome->runs = outcome->tally.runs;
	if (outcome->found)
		outcome->runs = MIN(outcome->runs, share_count(&share, outcome->failure.index));
}

/* The last run was for the explanation, and may have passed. */
static void keep_files(const struct request *request, const struct outcome *outcome)
{
	struct subject *subject = outcome->search->subject;
	struct run again;

	subject_repeat(subject, &outcome->failure.run, NULL, &again);
	run_free(&again);
	world_conclude(&request->options, subject->sandbox);
}

static int conclude(const struct request *request, struct outcome *outcome)
{
	int status;

	outcome->out_of_time = quit_wanted() && !quit_signal();
	if (outcome->found)
		finding_pursue(outcome);
	else
		outcome->search_ns = progress_elapsed_ns();
	progress_clear();
	losses_add(&outcome->tally.losses, &outcome->search->subject->losses);
	status = outcome_judge(outcome);

	quit_after(0);
	quit_put_off();
	if (outcome->found && request->options.keep)
		keep_files(request, outcome);
	if (request->options.json)
		outcome_json(outcome);
	else
		outcome_text(outcome);
	report_close();
	for (unsigned int i = 0; i < outcome->nr_reasons; i++) {
		message("%s", outcome->reasons[i]);
		free(outcome->reasons[i]);
	}
	return status;
}

static int explore_main(int argc, char **argv)
{
	struct request request;
	struct subject subject;
	struct search search = { .subject = &subject };
	struct outcome outcome = { .search = &search, .share = &request.share };
	int status;

	parse(argc, argv, &request);
	search.seed = request.seed;
	set_up(&request, &subject);
	quit_catch_signals();
	progress_begin();
	quit_after(request.time_ns);

	run_bases(&request, &outcome);
	if (!is_over(&outcome) && request.share.runs > NR_BASES)
		run_batches(&request, &outcome);
	status = conclude(&request, &outcome);

	finding_free(&outcome);
	search_free(&search);
	subject_close(&subject);
	return status;
}

static const struct option own_options[] = {
	{ "runs", required_argument, NULL, OPTION_RUNS },
	{ "time", required_argument, NULL, OPTION_TIME },
	{ "jobs", required_argument, NULL, 'j' },
	{ "seed", required_argument, NULL, OPTION_SEED },
	{ "shard", required_argument, NULL, OPTION_SHARD },
	{ "output", required_argument, NULL, 'o' },
	{ "budget", required_argument, NULL, OPTION_BUDGET },
	{ "compare-output", no_argument, NULL, OPTION_COMPARE },
	{ "wake-early", required_argument, NULL, OPTION_EARLY },
	{ 0 },
};

const struct command explore_command = {
	.name = "explore",
	.summary = "Search for a schedule that makes a program fail, shrink it and explain it",
	.usage = "[--runs N] [--time T] [--shard I/N] [-o SCHEDULE] [OPTION...] -- PROGRAM...",
	.help =
	"Exits with 0 if all runs pass, 1 if it finds a failure, and 2 if it cannot tell.\n\n"
	"      --runs N        try N schedules, in all shards together (default 1000,\n"
	"                      or no limit with --time)\n"
	"      --time T        stop searching after T, such as 90s, 10m or 2h\n"
	"  -j, --jobs J        run J schedules at a time (default: one for each CPU)\n"
	"      --seed S        choose another search (default 0)\n"
	"      --shard I/N     do part I of N of the search; I counts from 0 or from 1\n"
	"  -o, --output FILE   save the failing schedule here, not in PROGRAM.schedule\n"
	"      --budget N      a run fails after N ticks (default: ten times the first\n"
	"                      run's, and 500 million)\n"
	"      --compare-output\n"
	"                      a run fails if its stdout is not as in the first run\n"
	"      --wake-early T  a sleep of up to T may end while others could still run\n"
	"                      (default 1s; 0 for none)\n",
	.options = own_options,
	.runs_program = true,
	.schedules = true,
	.has_world = true,
	.main = explore_main,
};
