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
	size_t length = targets->length, room = length + 1;
	uint64_t *list;

	for (const char *c = text; *c; c++)
		room += *c == ',';
	list = allocated(reallocarray(targets->list, room, sizeof(*list)));
	while (rest)
		list[length++] = options_number("--at", strsep(&rest, ","), 0);
	free(copy);

	qsort(list, length, sizeof(*list), compare);
	targets->list = list;
	targets->length = 1;
	for (size_t i = 1; i < length; i++) {
		if (list[i] != list[targets->length - 1])
			list[targets->length++] = list[i];
	}
}

uint64_t targets_get(const struct targets *targets, uint64_t index)
{
	uint64_t position;

	if (!targets->period)
		return index < targets->length ? targets->list[index] : DETPMU_FOREVER;
	if (targets->limit && index >= targets->limit)
		return DETPMU_FOREVER;
	if (__builtin_mul_overflow(index + 1, targets->period, &position) ||
	    position > DETPMU_MAX_COUNT)
		return DETPMU_FOREVER;
	return position;
}
