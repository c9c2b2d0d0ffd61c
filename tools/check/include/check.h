/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of "detpmu check" share. */
#ifndef CHECK_H
#define CHECK_H

#include <detpmu.h>
#include <stdbool.h>
#include <stddef.h>

#include "probes.h"

#define CHECK_MAX_ROWS		24
#define CHECK_SKID_SAMPLES	128
/* Bucket 0 is a skid of 0, and bucket n holds those from 2^(n-1) to 2^n - 1. */
#define CHECK_SKID_BUCKETS	65
/* The period of the interrupt whose skid is measured, and how long to wait for it, in ticks. */
#define CHECK_SKID_PERIOD	20011
#define CHECK_SKID_PATIENCE	(1UL << 24)

enum check_mode { CHECK_QUIET, CHECK_INTERRUPTED, CHECK_MODES };
enum check_verdict { CHECK_EXACT, CHECK_LIMITED, CHECK_INEXACT };

/* Counts of a clock or, once the known count is taken off, their errors. */
struct check_counts {
	int64_t raw;
	int64_t compensated;
	int64_t traps;
	uint32_t doubts;
};

struct check_row {
	const char *name;
	uint64_t known;
	struct check_counts error[CHECK_MODES];
};

/* One clock on one core type. */
struct check_table {
	unsigned int cpu;
	uint32_t core_type;
	uint32_t clock;
	const char *workaround_off;	/* what was left uncured, or NULL */

	const char *unavailable;	/* why nothing below was measured, or NULL */
	bool impossible;		/* and that is the machine's lack, not the caller's */
	const char *backend;
	bool quiet_only;		/* overflow interrupts cannot be judged, nor their skid */
	const char *failed;		/* the first thing that was wrong, or NULL */
	int64_t failed_by;		/* its error, if that is a count */
	struct {
		int trap, syscall, breakpoint;
	} weights;			/* as in struct detpmu_profile */
	uint64_t tick_event, trap_event; /* perf's codes, where they were found by trial */
	struct check_row rows[CHECK_MAX_ROWS];
	size_t row_count;
	uint32_t skids[CHECK_SKID_BUCKETS];
	uint64_t max_skid;
};

/* A way to count the calling thread. It serves one table at a time, and dies on errors. */
struct check_meter {
	const char *name;
	/* Of @cpu, on which the caller is running. */
	uint32_t (*core_type)(unsigned int cpu);
	/* The misbehaviour whose cure can be left out, or NULL. */
	const char *(*workaround)(void);
	/* Set table->unavailable, or else table->backend, the weights and perhaps table->failed. */
	void (*open)(struct check_table *table);
	void (*close)(void);
	bool (*can_judge)(const struct probe *probe);
	/* Count from begin() to end(), with an interrupt each @period ticks unless that is zero. */
	void (*begin)(uint64_t period);
	void (*end)(void);
	/* Must run the same instructions each time. */
	void (*read)(struct check_counts *counts);
	/* Optional: what read() cannot take off the compensated count for each round. */
	int64_t (*bias)(const struct probe *probe);
	/* Take one overflow interrupt. Returns false if it does not come. */
	bool (*skid)(uint64_t *skid);
};

struct check {
	const struct check_meter *meter;
	unsigned long rounds;
	struct {
		struct check_table *at;
		size_t count;
	} tables;
	bool judged;
	enum check_verdict verdict;
};

extern const struct check_meter check_module_meter;
extern const struct check_meter check_perf_meter;

static inline enum check_mode check_modes(const struct check_table *table)
{
	return table->quiet_only ? CHECK_INTERRUPTED : CHECK_MODES;
}

/* measure.c */
bool check_move_to(unsigned int cpu);
struct check_counts check_probe(const struct check_meter *meter, const struct probe *probe,
				uint32_t clock, unsigned long rounds, uint64_t period);
bool check_await(bool (*has_come)(void));
void check_fill(const struct check *check, struct check_table *table);

/* report.c */
void check_write_text(const struct check *check);
void check_write_json(const struct check *check);
/* The summary alone, on stderr, of a check that has died. */
void check_write_unfinished(const struct check *check);

#endif /* CHECK_H */
