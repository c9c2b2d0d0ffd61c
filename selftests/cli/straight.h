/* SPDX-License-Identifier: GPL-2.0 */
/* A replay by the library alone, with the schedule's inputs. */
#ifndef SELFTESTS_STRAIGHT_H
#define SELFTESTS_STRAIGHT_H

#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct straight {
	struct detpmu_sched_config config;	/* its session is kept for the next */
	struct detpmu_inputs *inputs;
	struct detpmu_sched *sched;
	int schedule_fd, inputs_fd;
};

/* Returns whether it has halted with @thread at @count. */
static inline bool straight_run(struct straight *run, const char *schedule, uint32_t thread,
				uint64_t count)
{
	struct detpmu_config choice = { .size = sizeof(choice) };
	struct detpmu_sched_config *config = &run->config;
	const struct detpmu_setting *setting;
	char path[256];

	snprintf(path, sizeof(path), "%s.inputs", schedule);
	run->schedule_fd = open(schedule, O_RDONLY | O_CLOEXEC);
	run->inputs_fd = open(path, O_RDONLY | O_CLOEXEC);
	run->inputs = NULL;
	if (detpmu_schedule_open(run->schedule_fd, &config->replay) ||
	    (run->inputs_fd >= 0 &&
	     detpmu_inputs_open(run->inputs_fd, config->replay, &run->inputs)))
		errx(1, "cannot read %s", schedule);

	setting = detpmu_schedule_setting(config->replay);
	choice.clock = setting->clock;
	config->size = sizeof(*config);
	config->inputs = run->inputs;
	if ((!config->session && detpmu_session_open_config(&choice, &config->session)) ||
	    detpmu_sandbox_open(setting, NULL, &config->sandbox) ||
	    detpmu_sched_open(config, &run->sched))
		errx(1, "cannot start a replay");
	detpmu_sched_halt_at(run->sched, thread, count);
	return detpmu_sched_run(run->sched) == DETPMU_HALTED &&
	       detpmu_sched_thread(run->sched, thread)->count == count;
}

static inline void straight_close(struct straight *run)
{
	detpmu_sched_close(run->sched);
	detpmu_sandbox_close(run->config.sandbox);
	detpmu_inputs_close(run->inputs);
	detpmu_schedule_close(run->config.replay);
	close(run->inputs_fd);
	close(run->schedule_fd);
}

#endif /* SELFTESTS_STRAIGHT_H */
