// SPDX-License-Identifier: GPL-2.0
/*
 * replay-often SCHEDULE TIMES: print the status that detpmu replay would give, for each of so many
 * replays. They share a session, which spares all but one of them the calibration.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_DEADLOCK		124
#define STATUS_SIGNAL_BASE	128

static void check(int result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static int replay(struct detpmu_sched_config *config, int fd, int inputs)
{
	struct detpmu_sched *sched;
	uint32_t outcome;
	struct detpmu_inputs *stored = NULL;
	int status;

	if (lseek(fd, 0, SEEK_SET))
		err(1, "the schedule");
	check(detpmu_schedule_open(fd, &config->replay), "the schedule");
	if (inputs >= 0)
		check(detpmu_inputs_open(inputs, config->replay, &stored), "the inputs");
	config->inputs = stored;
	if (!config->sandbox)
		check(detpmu_sandbox_open(detpmu_schedule_setting(config->replay), NULL,
					  &config->sandbox), "the private world");
	check(detpmu_sched_open(config, &sched), "the scheduler");
	outcome = detpmu_sched_run(sched);
	if (outcome != DETPMU_ENDED && outcome != DETPMU_DEADLOCKED)
		errx(1, "%s", detpmu_sched_message(sched));
	status = detpmu_sched_summary(sched)->status;
	detpmu_sched_close(sched);
	detpmu_inputs_close(stored);
	detpmu_schedule_close(config->replay);

	if (outcome == DETPMU_DEADLOCKED)
		return STATUS_DEADLOCK;
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	struct detpmu_sched_config config = {
		.size = sizeof(config),
		.flags = DETPMU_SCHED_STDIO,
	};
	char path[PATH_MAX];
	int fd, inputs;

	if (argc != 3)
		errx(2, "usage: replay-often SCHEDULE TIMES");
	fd = open(argv[1], O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		err(1, "%s", argv[1]);
	snprintf(path, sizeof(path), "%s.inputs", argv[1]);
	inputs = open(path, O_RDONLY | O_CLOEXEC);
	for (int stream = 0; stream <= STDERR_FILENO; stream++)
		config.stdio[stream] = open("/dev/null", O_RDWR | O_CLOEXEC);
	check(detpmu_session_open(DETPMU_BACKEND_AUTO, &config.session), "a session");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		printf("%d\n", replay(&config, fd, inputs));
	detpmu_sandbox_close(config.sandbox);
	detpmu_session_close(config.session);
	return 0;
}
