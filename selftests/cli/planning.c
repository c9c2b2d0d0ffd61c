// SPDX-License-Identifier: GPL-2.0
/*
 * planning HOW SEED QUANTUM SCHEDULE PROGRAM...: run under the random policy, or with a seed of 0
 * round-robin. HOW is "unplanned", "planned", or "lying" for a plan that the policy does not keep.
 */
#include <detpmu-sched.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool lie(void *data, struct detpmu_sched *sched, uint64_t *cursor, struct detpmu_turn *turn)
{
	detpmu_plan_random(data, sched, cursor, turn);
	turn->until++;
	return true;
}

int main(int argc, char **argv)
{
	struct detpmu_config wanted = { .size = sizeof(wanted), .clock = DETPMU_CLOCK_AUTO };
	struct detpmu_setting setting = {
		.size = sizeof(setting),
		.argv = argv + 5,
		.envp = environ,
		.cpus = 4,
	};
	struct detpmu_slices slices;
	struct detpmu_sched_config config = {
		.size = sizeof(config),
		.setting = &setting,
		.data = &slices,
	};
	struct detpmu_sched *sched;

	if (argc < 6)
		errx(2, "usage: planning HOW SEED QUANTUM SCHEDULE PROGRAM...");
	slices = (struct detpmu_slices){ strtoull(argv[3], NULL, 10), strtoull(argv[2], NULL, 10) };
	config.policy = slices.seed ? &detpmu_policy_random : &detpmu_policy_round_robin;
	if (!strcmp(argv[1], "planned"))
		config.plan = slices.seed ? detpmu_plan_random : detpmu_plan_round_robin;
	else if (!strcmp(argv[1], "lying"))
		config.plan = lie;

	if (detpmu_session_open_config(&wanted, &config.session) ||
	    detpmu_writer_open(creat(argv[4], 0666), &config.record) ||
	    detpmu_sched_open(&config, &sched))
		errx(1, "cannot start");
	if (detpmu_sched_run(sched) != DETPMU_ENDED)
		errx(1, "%s", detpmu_sched_message(sched));
	fprintf(stderr, "{\"planned\":%ju}\n", (uintmax_t)detpmu_sched_summary(sched)->planned);
	detpmu_sched_close(sched);
	detpmu_writer_close(config.record);
	detpmu_session_close(config.session);
	return 0;
}
