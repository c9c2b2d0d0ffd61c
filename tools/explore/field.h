/* SPDX-License-Identifier: GPL-2.0 */
/* The threads of one run: which of them can run, and which comes first. */
#ifndef EXPLORE_FIELD_H
#define EXPLORE_FIELD_H

#include "run.h"

struct runner {
	int64_t rank;		/* the highest comes first */
	uint32_t passed_over;	/* legs for which it has been kept waiting */
	uint32_t overruns;	/* legs that outlasted our patience */
	bool idle;		/* its last leg ended in a yield or a spin, or it lingers */
	bool spun;
	bool lingered;
	bool threaded;
	uint64_t visited;	/* it has had its visits below this count */
	struct trail trail;
};

struct field {
	struct detpmu_sched *sched;
	const struct manner *manner;
	struct run *run;
	uint64_t early_ns;	/* the longest sleep that may be cut short */

	struct {
		struct runner *at;	/* by thread number */
		size_t count;
	} runners;
	struct {
		uint32_t *at;
		size_t count;
	} alive, able;		/* @able are those that can run, but for the one in its turn */
	bool sleepers;		/* some thread has a timeout */
	int64_t last_rank;
	uint32_t idle_legs;	/* in a row */
	uint32_t stalls;	/* legs in a row that spun from their start, and wrote nothing */
};

/* Bring it up to date. New threads are @creator's, if that is not zero. */
void field_update(struct field *field, uint32_t creator);
void field_free(struct field *field);

bool field_can_run(const struct field *field, uint32_t thread);
/* The @n'th that can run, counting round and leaving out @thread if there is another. */
uint32_t field_rival(const struct field *field, uint32_t thread, uint32_t n);
/* One that can run comes before @thread. */
bool field_outranked(const struct field *field, uint32_t thread);
/* Who runs after @last, by the manner. */
uint32_t field_pick(const struct field *field, uint32_t last);

void field_begin_leg(struct field *field, uint32_t thread);
void field_send_back(struct field *field, uint32_t thread);

#endif /* EXPLORE_FIELD_H */
