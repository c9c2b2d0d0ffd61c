// SPDX-License-Identifier: GPL-2.0
/*
 * switch-cost BACKEND MODE THREADS SWITCHES: what a switch costs as a run of "racer MODE" grows,
 * and how much memory the scheduler holds. For a lab guest with --icount, where a nanosecond is an
 * instruction.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define QUANTUM		1000
#define FIRST_ROW	1000

static uint64_t threads, wanted;
static const char *backend;

static int check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
	return result;
}

/* The guest's instructions, but for the program's own. */
static uint64_t overhead(const struct detpmu_summary *summary)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec - summary->ticks;
}

static unsigned long kibibytes(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[256];

	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key))) {
			fclose(file);
			return strtoul(line + strlen(key), NULL, 10);
		}
	}
	errx(1, "%s has no %s", path, key);
}

/* A row at each power of ten gives the mean cost since the row before. */
static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	static uint64_t switches, last_row, next_row = FIRST_ROW, spent;
	const struct detpmu_summary *summary = detpmu_sched_summary(sched);

	if (detpmu_policy_round_robin.switched)
		detpmu_policy_round_robin.switched(data, sched, change);
	/* Start when each thread is past its barrier, and has taken its page faults. */
	if (!switches && (detpmu_sched_nr_runnable(sched) < threads ||
			  summary->switches < 5 * threads)) {
		spent = overhead(summary);
		return;
	}
	if (++switches < next_row)
		return;

	spent = overhead(summary) - spent;
	printf("%-8s %-9s %7" PRIu64 " %9" PRIu64 " %13" PRIu64 " %9lu %9lu\n", backend,
	       detpmu_reason_name(change->reason), threads, switches, spent / (switches - last_row),
	       kibibytes("/proc/self/status", "RssAnon:"),
	       kibibytes("/proc/meminfo", "SUnreclaim:"));
	fflush(stdout);
	last_row = switches;
	next_row *= 10;
	if (next_row > wanted)
		detpmu_sched_halt(sched);
	spent = overhead(summary);
}

static void allow_many_files(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	char racer[PATH_MAX];
	char *command[5] = { racer, NULL, NULL, "4000000000", NULL };
	char *no_variable = NULL;
	struct detpmu_setting setting = {
		.size = sizeof(setting),
		.argv = command,
		.envp = &no_variable,
		.cpus = 4,
	};
	struct detpmu_policy policy = detpmu_policy_round_robin;
	struct detpmu_slices slices = { .quantum = QUANTUM };
	struct detpmu_sched_config config = {
		.size = sizeof(config),
		.setting = &setting,
		.policy = &policy,
		.data = &slices,
	};
	struct detpmu_sched *sched;

	if (argc != 5)
		errx(2, "usage: switch-cost BACKEND MODE THREADS SWITCHES");
	snprintf(racer, sizeof(racer), "%s/cli/racer", getenv("DETPMU_LIBEXEC") ?: ".");
	backend = argv[1];
	command[1] = argv[2];
	command[2] = argv[3];
	threads = strtoull(argv[3], NULL, 10);
	wanted = strtoull(argv[4], NULL, 10);
	policy.switched = switched;

	allow_many_files();
	check(detpmu_session_open(strcmp(backend, "shared") ? DETPMU_BACKEND_DIRECT :
							      DETPMU_BACKEND_SHARED,
				  &config.session), backend);
	check(detpmu_writer_open(open("/dev/null", O_WRONLY | O_CLOEXEC), &config.record),
	      "the schedule");
	check(detpmu_sched_open(&config, &sched), "the scheduler");
	if (detpmu_sched_run(sched) != DETPMU_HALTED)
		errx(1, "the run ended early: %s", detpmu_sched_message(sched));
	detpmu_sched_close(sched);
	detpmu_writer_close(config.record);
	detpmu_session_close(config.session);
	return 0;
}
