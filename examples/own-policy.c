// SPDX-License-Identifier: MIT
/*
 * A scheduling policy of one's own: run a program under it while recording, then
 * replay the recording with no policy at all. Try it on the race example.
 *
 *	own-policy SEED SCHEDULE PROGRAM [ARGUMENT...]
 */
#include <ctype.h>
#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_SLICE	500000

static int check(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, detpmu_strerror(result));
	return result;
}

/* The policy: the thread that has run least goes next, for a slice drawn from the seed. */
static void choose(void *seed, struct detpmu_sched *sched, struct detpmu_turn *turn)
{
	uint64_t least = DETPMU_FOREVER;

	for (uint32_t i = 0; i < detpmu_sched_nr_runnable(sched); i++) {
		uint32_t thread = detpmu_sched_runnable(sched, i);
		uint64_t count = detpmu_sched_thread(sched, thread)->count;

		if (count < least) {
			least = count;
			turn->thread = thread;
		}
	}
	turn->until = least + 1 + detpmu_draw(seed, MAX_SLICE);
}

static void show_warning(const char *text)
{
	warnx("%s", text);
}

/* Run to the end. Only the configuration tells a recording from a replay. */
static void run(struct detpmu_sched_config *config, const char *verb)
{
	const struct detpmu_summary *summary;
	struct detpmu_sched *sched;

	config->size = sizeof(*config);
	config->warn = show_warning;
	check(detpmu_sched_open(config, &sched), "cannot start the scheduler");
	if (detpmu_sched_run(sched) != DETPMU_ENDED)
		errx(EXIT_FAILURE, "%s", detpmu_sched_message(sched));

	summary = detpmu_sched_summary(sched);
	warnx("%s %llu switches, %llu of them preemptions", verb,
	      (unsigned long long)summary->switches,
	      (unsigned long long)summary->by_reason[DETPMU_PREEMPTED]);
	detpmu_sched_close(sched);
}

static void record(struct detpmu_session *session, int fd, uint64_t seed, char **program)
{
	static const struct detpmu_policy policy = { .choose = choose };
	static char *const environment[] = { "PATH=/usr/bin:/bin", NULL };
	struct detpmu_setting setting = {
		.size = sizeof(setting),
		.argv = program,
		.envp = environment,
		.cpus = 4,
	};
	struct detpmu_sched_config config = {
		.session = session,
		.setting = &setting,
		.policy = &policy,
		.data = &seed,
	};

	check(detpmu_writer_open(fd, &config.record), "cannot write the schedule");
	run(&config, "recorded");
	detpmu_writer_close(config.record);
}

static void replay(struct detpmu_session *session, int fd)
{
	struct detpmu_sched_config config = { .session = session };

	check(detpmu_schedule_open(fd, &config.replay), "cannot read the schedule");
	run(&config, "replayed");
	detpmu_schedule_close(config.replay);
}

int main(int argc, char **argv)
{
	struct detpmu_config config = { .size = sizeof(config), .clock = DETPMU_CLOCK_AUTO };
	struct detpmu_session *session;
	char *end = NULL;
	uint64_t seed = argc > 3 && isdigit((unsigned char)*argv[1]) ?
			strtoull(argv[1], &end, 10) : 0;
	int fd;

	if (!end || *end)
		errx(EXIT_FAILURE, "usage: own-policy SEED SCHEDULE PROGRAM [ARGUMENT...]");
	check(detpmu_session_open_config(&config, &session), "cannot open " DETPMU_DEVICE);
	fd = open(argv[2], O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	if (fd < 0)
		err(EXIT_FAILURE, "%s", argv[2]);

	record(session, fd, seed, argv + 3);
	if (lseek(fd, 0, SEEK_SET))
		err(EXIT_FAILURE, "%s", argv[2]);
	replay(session, fd);

	close(fd);
	detpmu_session_close(session);
	return EXIT_SUCCESS;
}
