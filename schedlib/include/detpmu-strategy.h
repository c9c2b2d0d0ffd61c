/* SPDX-License-Identifier: MIT */
/*
 * A search strategy of one's own, as a shared object for "detpmu explore --policy".
 * Documentation/strategies.md shows how to write one.
 */
#ifndef DETPMU_STRATEGY_H
#define DETPMU_STRATEGY_H

#include <detpmu-sched.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct detpmu_trial - one run of a search
 * @number: counts from 1, through all jobs and shards. The first four are explore's own.
 * @seed: follows from that and from --seed
 * @argument: the TEXT of --policy FILE.so:TEXT, or ""
 * @threads: how many the search's first run had
 * @ticks: of that run, those at which another thread could have run
 */
struct detpmu_trial {
	uint64_t number;
	uint64_t seed;
	const char *argument;
	uint32_t threads;
	uint64_t ticks;
};

/**
 * enum detpmu_verdict - how a trial has ended
 * @DETPMU_TRIAL_PASSED: the search goes on
 * @DETPMU_TRIAL_FAILED: it ends, if the failure repeats
 * @DETPMU_TRIAL_VOID: it tells nothing, as after an overshoot, and may be begun again
 */
enum detpmu_verdict {
	DETPMU_TRIAL_PASSED,
	DETPMU_TRIAL_FAILED,
	DETPMU_TRIAL_VOID,
};

/**
 * struct detpmu_access - an instruction that reads or writes memory
 * @thread: its number
 * @size: in bytes
 * @count: the thread's, before the instruction. A turn that ends there has yet to make the access.
 * @pc: of the instruction
 * @address: in the thread
 * @reads: it does
 * @writes: it does
 * @atomic: it does both at once
 */
struct detpmu_access {
	uint32_t thread;
	uint32_t size;
	uint64_t count;
	uint64_t pc;
	uint64_t address;
	bool reads;
	bool writes;
	bool atomic;
};

/**
 * struct detpmu_strategy - how to schedule the runs of a search
 * @size: of this structure
 * @policy: schedules one run; see &struct detpmu_policy
 * @begin: optional. Is called before each run, and returns the data for the other hooks.
 * @end: optional. Is called after each, with an &enum detpmu_verdict.
 * @access: optional. Is called for each access of a turn that has DETPMU_TURN_TRACE.
 *
 * The shared object defines one, with the name detpmu_strategy. Each job is a process with its own
 * copy. Runs that repeat, shrink or explain a failure do not call it.
 *
 * A turn takes at least one tick, and goes on past its end for as long as no other thread can run.
 * It is traced only once there are two threads, and cannot be inexact or timed.
 */
struct detpmu_strategy {
	uint32_t size;
	struct detpmu_policy policy;
	void *(*begin)(const struct detpmu_trial *trial);
	void (*end)(void *data, uint32_t verdict);
	void (*access)(void *data, const struct detpmu_access *access);
};

extern __attribute__((__visibility__("default"))) const struct detpmu_strategy detpmu_strategy;

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_STRATEGY_H */
