// SPDX-License-Identifier: GPL-2.0
/* The explorer's maps and sets of positions, against plain arrays. */
#include "harness.h"
#include "plan.h"
#include "table.h"

#define KEYS	3000
#define THREADS	3
#define COUNTS	128

TEST(a_table_is_a_map)
{
	static uint64_t values[KEYS];
	struct table table = { 0 };
	size_t used = 0;

	/* The keys differ only in their top bits, and zero is one of them. */
	for (int round = 0; round < 4 * KEYS; round++) {
		uint64_t key = below(KEYS), other = below(KEYS);

		EQUAL(table_get(&table, other << 50), values[other]);
		used += !values[key];
		EQUAL((*table_at(&table, key << 50))++, values[key]++);
		EQUAL(table.count, used);
	}
	table_free(&table);
	EQUAL(table_get(&table, 0), 0);
}

/* The next span is the whole run of positions that holds @count, or else that follows it. */
static void check_next(const struct spans *spans, const bool *set, uint32_t thread, size_t count)
{
	const struct span *span = spans_next(spans, thread, count);
	size_t from = count, to;

	while (from && set[from] && set[from - 1])
		from--;
	while (from < COUNTS && !set[from])
		from++;
	for (to = from; to < COUNTS && set[to];)
		to++;
	EQUAL(!span, from == COUNTS);
	CHECK(!span || (span->thread == thread && span->from == from && span->to == to));
}

TEST(merged_spans_are_a_set)
{
	for (int round = 0; round < 300; round++) {
		bool set[THREADS][COUNTS] = { 0 };
		struct spans spans = { 0 };

		for (uint64_t left = below(20); left--;) {
			int thread = below(THREADS), count = below(100), reach = 1 + below(10);

			spans_add_around(&spans, thread, count, reach);
			for (int at = 0; at < COUNTS; at++)
				set[thread][at] |= at >= count - reach && at < count + reach;
		}
		spans_merge(&spans);
		for (int i = 0; i < THREADS * COUNTS; i++)
			check_next(&spans, set[i / COUNTS], i / COUNTS, i % COUNTS);
		list_free(&spans);
	}
}
