/* SPDX-License-Identifier: GPL-2.0 */
/* The positions to stop at, in rising order: a list, or the multiples of a period. */
#ifndef TARGETS_H
#define TARGETS_H

#include <stddef.h>
#include <stdint.h>

struct targets {
	uint64_t *at;
	size_t count;
	uint64_t period;	/* zero with a list */
	uint64_t limit;		/* on the number of multiples; zero for none */
};

/* Add "N,N,...", in any order; repeats count once. Dies on a bad number. */
void targets_add_list(struct targets *targets, const char *text);

/* The position with that index, or DETPMU_FOREVER past the last. */
uint64_t targets_get(const struct targets *targets, uint64_t index);

#endif /* TARGETS_H */
