/* SPDX-License-Identifier: GPL-2.0 */
/* What a search came to, and the ways to tell it. */
#ifndef EXPLORE_RESULT_H
#define EXPLORE_RESULT_H

#include "cause.h"
#include "output.h"
#include "shard.h"
#include "symptom.h"
#include "workers.h"

#define MOST_REASONS	6

/* The end of what the failing run wrote to one descriptor. */
struct output {
	char *text;
	size_t length;
	uint64_t skipped;
};

struct like;

struct result {
	struct search *search;
	const struct shard *shard;
	const struct like *like;	/* or NULL */
	struct junit junit;
	struct shard_identity identity;	/* with --shard and --json */
	struct tally tally;
	uint64_t runs;		/* of our shard, up to the one that failed */
	uint64_t unrepeatable;	/* failures that did not come again */
	uint64_t search_ns;
	bool first_inexact, out_of_time;
	char *reasons[MOST_REASONS];	/* why it is inconclusive, each with its cure */
	unsigned int nr_reasons;
	bool sequential;	/* no two threads could ever run, so there is only one schedule */

	bool found;
	struct failure failure;
	size_t first_preemptions;
	bool shrunk;		/* all the way */
	unsigned int always;	/* if no schedule passed: how many were tried */
	struct causes causes;
	struct output outputs[2];
	struct recording recording;	/* of the failure as it was last confirmed, if @recorded */
	bool recorded;
	bool is_original;	/* it is the origin, as that was given */
	struct places places;
	char *schedule;		/* the file, or NULL if none was saved */
	char *replay, *debug, *show;	/* commands */
};

/* What the sweeps have covered. With shards, each has its part of the whole. */
struct coverage {
	uint64_t races, races_passed;
	uint64_t positions, positions_passed;
	bool whole;		/* the bases were traced without a gap */
	unsigned int covered;	/* all schedules with fewer preemptions than this have passed */
	bool exhaustive;	/* and there are no others */
};

PRINTF(2, 3) void result_add_reason(struct result *result, const char *format, ...);
/* Find the reasons, and return the exit status. */
int result_judge(struct result *result);
/* "passed", "found" or "inconclusive". */
const char *result_verdict(const struct result *result);

struct coverage result_coverage(const struct result *result);
struct symptom result_symptom(const struct result *result);

/* Tell it in each way that was asked for. Returns the exit @status, or a worse one. */
int result_report(const struct result *result, int status);

/* These may repeat the failing run, to show a deadlock. @text is for a shard's summary. */
void result_text(const struct result *result);
void result_json(const struct result *result, const struct junit_result *text);
void result_show_deadlock(const struct result *result,
			   void (*show)(void *data, const struct detpmu_sched *sched));

/* Add "deadlocks" and the like to the report. */
void result_print_verdict(const struct symptom *symptom);

/* With --like: lines of text; a record for each place; and keys of the summary. */
void result_like_text(const struct result *result);
void result_places_json(const struct result *result);
void result_like_json(const struct result *result);

/* Why runs start no later than they do: a line of text, and keys of the summary. */
void result_snapshot_text(const struct result *result);
void result_snapshot_json(const struct result *result);

#endif /* EXPLORE_RESULT_H */
