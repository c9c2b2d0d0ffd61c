/* SPDX-License-Identifier: GPL-2.0 */
/* Processes that get in a counted one's way. They die with their caller. */
#ifndef SELFTESTS_NOISE_H
#define SELFTESTS_NOISE_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

/* Preempt @victim and move it between its CPUs, thousands of times a second. */
pid_t noise_load(pid_t victim);

/* Stop and continue @victim over and over. */
pid_t noise_job_control(pid_t victim);

void noise_end(pid_t noise);

/* Returns false if there is no such CPU. */
bool noise_pin(pid_t pid, int cpu);

/*
 * The opposite: keep the caller and its future children on one CPU, where a stop need not wake
 * another and so costs far less. Returns the CPUs that were allowed, for move_freely().
 */
cpu_set_t stay_here(void);
void move_freely(const cpu_set_t *allowed);

#endif /* SELFTESTS_NOISE_H */
