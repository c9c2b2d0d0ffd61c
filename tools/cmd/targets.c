// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "targets.h"

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

void targets_add_list(struct targets *targets, const char *text)
{
	char *copy = allocated(strdup(text)), *rest = copy;
	size_t kept = 1;

	while (rest)
		list_add(targets, options_number("--at", strsep(&rest, ","), 0));
	free(copy);

	list_sort(targets, compare);
	list_for_each(target, targets) {
		if (*target != targets->at[kept - 1])
			targets->at[kept++] = *target;
	}
	targets->count = kept;
}

uint64_t targets_get(const struct targets *targets, uint64_t index)
{
	uint64_t position;

	if (!targets->period)
		return index < targets->count ? targets->at[index] : DETPMU_FOREVER;
	if (targets->limit && index >= targets->limit)
		return DETPMU_FOREVER;
	if (__builtin_mul_overflow(index + 1, targets->period, &position) ||
	    position > DETPMU_MAX_COUNT)
		return DETPMU_FOREVER;
	return position;
}
