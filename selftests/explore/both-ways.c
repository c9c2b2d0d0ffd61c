// SPDX-License-Identifier: GPL-2.0
/*
 * both-ways CLOCK RUNS MODES COMMAND...: for each word of MODES as the command's last argument,
 * make so many seeded runs from the exec and with a snapshot. Their schedules, with all positions
 * and digests, must be the same bytes; and so must their output and what the policy is told.
 *
 * Prints a line for each mode: the runs that started from the snapshot, and its obstacle.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define QUANTUM		3000
#define MOST_ATTEMPTS	6

/* The policy preempts at the snapshot's position with one seed, and a tick sooner with another. */
#define SEED_AT		3
#define SEED_BEFORE	4

enum { OUTPUT, ERRORS, SCHEDULE, HOOKS, NR_FILES };

struct way {
	struct detpmu_sandbox *sandbox;
	struct detpmu_snapshot *snapshot;
	int files[NR_FILES];
	struct detpmu_slices slices;
	uint64_t stop_at;	/* or zero */
	FILE *hooks;
};

static void check(long result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(result == -1 ? errno : (int)-result));
}

static void note(struct way *way, struct detpmu_sched *sched, const char *hook, uint32_t thread)
{
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, thread);
	const struct detpmu_summary *summary = detpmu_sched_summary(sched);

	fprintf(way->hooks, "%s %u %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", hook,
		thread, info->standing, detpmu_sched_nr_runnable(sched), info->count,
		summary->virtual_ns, summary->calls, summary->switches);
}

static void choose(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	struct way *way = data;

	note(way, sched, "choose", turn->thread);
	detpmu_policy_random.choose(&way->slices, sched, turn);
	if (detpmu_sched_summary(sched)->ticks < way->stop_at)
		turn->until = way->stop_at;
}

static void revise(void *data, struct detpmu_sched *sched, uint32_t incident,
		   struct detpmu_turn *turn)
{
	struct detpmu_thread *handle = detpmu_sched_thread(sched, turn->thread)->handle;
	struct way *way = data;

	if (incident == DETPMU_CALLING)
		fprintf(way->hooks, "%llu ",
			(unsigned long long)detpmu_thread_state(handle)->u.call.nr);
	note(way, sched, "revise", turn->thread);
	detpmu_policy_random.revise(&way->slices, sched, incident, turn);
}

static void switched(void *data, struct detpmu_sched *sched, const struct detpmu_switch *change)
{
	note(data, sched, "switched", change->thread);
}

static uint32_t attempt(struct way *way, struct detpmu_sched_config config, uint64_t seed)
{
	static const struct detpmu_policy policy = {
		.choose = choose,
		.revise = revise,
		.switched = switched,
	};
	struct detpmu_sched *sched;
	uint32_t outcome;

	for (int i = 0; i < NR_FILES; i++)
		check(ftruncate(way->files[i], 0) ?: lseek(way->files[i], 0, SEEK_SET), "a file");
	way->slices = (struct detpmu_slices){ .quantum = QUANTUM, .seed = seed };
	config.policy = &policy;
	config.data = way;
	config.sandbox = way->sandbox;
	config.snapshot = way->snapshot;
	config.stdio[0] = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
	config.stdio[1] = way->files[OUTPUT];
	config.stdio[2] = way->files[ERRORS];
	check(detpmu_writer_open(way->files[SCHEDULE], &config.record), "the schedule");
	check(detpmu_sched_open(&config, &sched), "the scheduler");
	outcome = detpmu_sched_run(sched);
	if (outcome == DETPMU_FAILED || outcome == DETPMU_NOT_STARTED || outcome == DETPMU_CONFINED)
		errx(1, "%s", detpmu_sched_message(sched));
	if (outcome == DETPMU_ENDED && detpmu_sched_summary(sched)->status)
		errx(1, "the program has failed with %#x", detpmu_sched_summary(sched)->status);
	detpmu_sched_close(sched);
	detpmu_writer_close(config.record);
	close(config.stdio[0]);
	check(fflush(way->hooks), "the hooks");
	return outcome;
}

static void run(struct way *way, const struct detpmu_sched_config *config, uint64_t seed)
{
	for (int attempts = 0; attempts < MOST_ATTEMPTS; attempts++) {
		uint32_t outcome = attempt(way, *config, seed);

		if (outcome == DETPMU_ENDED || outcome == DETPMU_DEADLOCKED)
			return;
	}
	errx(1, "no attempt at seed %" PRIu64 " has come to its end", seed);
}

static char *text_of(int fd)
{
	struct stat status;
	char *text;

	check(fstat(fd, &status), "a file");
	text = calloc(status.st_size + 1, 1);
	if (!text || pread(fd, text, status.st_size, 0) != status.st_size ||
	    strlen(text) != (size_t)status.st_size)
		errx(1, "a file cannot be read as text");
	return text;
}

static void compare(const struct way ways[2], const char *mode, uint64_t seed)
{
	for (int i = 0; i < NR_FILES; i++) {
		char *first = text_of(ways[0].files[i]), *second = text_of(ways[1].files[i]);

		if (strcmp(first, second) != 0 || (!*first && i != ERRORS))
			errx(1, "%s, seed %" PRIu64 ", from the exec:\n%s\nwith a snapshot:\n%s",
			     mode, seed, first, second);
		free(first);
		free(second);
	}
}

static void open_way(struct way *way, const struct detpmu_setting *setting)
{
	*way = (struct way){ 0 };
	check(detpmu_sandbox_open(setting, NULL, &way->sandbox), "the private world");
	for (int i = 0; i < NR_FILES; i++)
		way->files[i] = memfd_create("both-ways", MFD_CLOEXEC);
	way->hooks = fdopen(way->files[HOOKS], "w");
	if (!way->hooks)
		err(1, "a file in memory");
}

static void try_mode(struct way ways[2], const struct detpmu_sched_config *config, const char *mode,
		     uint64_t runs)
{
	const struct detpmu_snapshot_info *info;

	check(detpmu_snapshot_open(&ways[1].snapshot), "the snapshot");
	info = detpmu_snapshot_info(ways[1].snapshot);
	for (uint64_t seed = 1; seed <= runs; seed++) {
		uint64_t before = info->runs;

		ways[0].stop_at = seed == SEED_AT ? info->ticks :
				  seed == SEED_BEFORE && info->ticks ? info->ticks - 1 : 0;
		ways[1].stop_at = ways[0].stop_at;
		run(&ways[0], config, seed);
		run(&ways[1], config, seed);
		compare(ways, mode, seed);
		if (seed == SEED_AT && before && info->runs == before &&
		    detpmu_session_clock(config->session) == DETPMU_CLOCK_INSTRUCTIONS)
			errx(1, "%s: a stop at the snapshot has kept a run from using it", mode);
	}
	printf("%s: %s, %s\n", mode, info->ticks && info->runs ? "snapshot" : "exec",
	       info->obstacle ?: "at the first thread");
	detpmu_snapshot_close(ways[1].snapshot);
}

int main(int argc, char **argv)
{
	struct detpmu_setting setting = {
		.size = sizeof(setting),
		.flags = DETPMU_SETTING_PRIVATE_TMP | DETPMU_SETTING_PRIVATE_NETWORK,
		.envp = environ,
		.cpus = 2,
	};
	struct detpmu_sched_config config = {
		.size = sizeof(config),
		.flags = DETPMU_SCHED_STDIO,
		.setting = &setting,
	};
	struct detpmu_config options = { .size = sizeof(options) };
	char **command = calloc(argc, sizeof(char *));
	struct way ways[2];

	if (argc < 5 || !command)
		errx(2, "usage: both-ways instructions|branches RUNS MODES COMMAND...");
	for (int i = 4; i < argc; i++)
		command[i - 4] = argv[i];
	setting.argv = command;
	options.clock = strcmp(argv[1], "branches") ? DETPMU_CLOCK_INSTRUCTIONS :
						      DETPMU_CLOCK_BRANCHES;
	check(detpmu_session_open_config(&options, &config.session), "a session");
	open_way(&ways[0], &setting);
	open_way(&ways[1], &setting);
	while ((command[argc - 4] = strsep(&argv[3], " ")))
		try_mode(ways, &config, command[argc - 4], strtoull(argv[2], NULL, 10));
	free(command);
	return 0;
}
