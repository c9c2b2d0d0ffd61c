/* SPDX-License-Identifier: GPL-2.0 */
/* The programs of selftests/programs, and what arithmetic says about them. */
#ifndef SELFTESTS_WORKLOAD_H
#define SELFTESTS_WORKLOAD_H

#include <limits.h>
#include <linux/detpmu.h>
#include <stdbool.h>
#include <stdint.h>

/* The arguments that run a workload. It points into itself, so do not copy one. */
struct command {
	char *argv[5];
	char path[PATH_MAX];
	char rounds[24];
};

/* Go to the workloads' directory, for a user who may not search the directories above it. */
void workload_enter_directory(void);

void workload_command(struct command *command, const char *name, uint64_t rounds);

/* NULL, or why this processor cannot run the workload. */
const char *workload_unsupported(const char *name);

/* A label's address or a tally. A missing symbol ends the process. */
uint64_t workload_symbol(const char *name, const char *symbol);
bool workload_has_child(const char *name);

/* The instructions that @thread, "main" or "child", executes. */
uint64_t workload_count(const char *name, const char *thread, uint64_t rounds);

#define LOOP_PERIOD	6

/* The "loop" workload, ready for arithmetic on its positions. */
struct loop {
	uint64_t rounds;
	uint64_t first;		/* the position at which the first round begins */
	uint64_t last;		/* the last position before the last round ends */
	uint64_t count;
	uint64_t pc[LOOP_PERIOD];
};

/* Choose enough rounds that @position lies inside the loop. */
void loop_init(struct loop *loop, uint64_t position);

/* Set the pc and the four registers that the loop uses, for a position from first to last. */
void loop_registers(const struct loop *loop, uint64_t position, struct detpmu_regs *regs);

#endif /* SELFTESTS_WORKLOAD_H */
