// SPDX-License-Identifier: GPL-2.0
/* Samples are tallied by address as they come, and by function once at the end. */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "debuginfo.h"
#include "hot.h"
#include "output.h"
#include "util.h"

#define MAX_ROWS	25
#define COLUMN_WIDTH	12

struct row {
	const char *file;
	uint64_t offset;
	char *function;
	uint64_t samples;
	__u64 sum[DETPMU_MAX_EVENTS];
};

struct table {
	struct row *at;
	size_t count;
	const char *file;	/* whose symbols are open */
	struct symbols *symbols;
};

static int by_address(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->file != b->file)
		return strcmp(a->file, b->file);
	return COMPARE(a->offset, b->offset);
}

static int by_function(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(a->file, b->file) ?: strcmp(a->function, b->function);
}

static int by_heat(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: by_function(a, b);
}

static void add_values(__u64 *sum, const __u64 *values)
{
	for (size_t i = 0; i < DETPMU_MAX_EVENTS; i++) {
		bool lost = sum[i] == DETPMU_VALUE_LOST || values[i] == DETPMU_VALUE_LOST;

		sum[i] = lost ? DETPMU_VALUE_LOST : sum[i] + values[i];
	}
}

static void absorb(struct row *into, struct row *row)
{
	into->samples += row->samples;
	add_values(into->sum, row->sum);
	free(row->function);
}

void hot_add(struct hot *hot, const struct mapping *mapping, uint64_t pc,
	     const struct detpmu_values *deltas)
{
	struct row key = {
		.file = mapping ? mapping->file : "[unknown]",
		.offset = mapping ? pc - mapping->base : 0,
	};
	struct row **row = allocated(tsearch(&key, &hot->addresses, by_address));

	if (*row == &key)
		*row = memcpy(allocated(malloc(sizeof(key))), &key, sizeof(key));
	(*row)->samples++;
	add_values((*row)->sum, deltas->value);
	hot->samples++;
}

/* In order of address, so that each file is opened once and most of a function is one row. */
static void name_address(const void *node, VISIT visit, void *data)
{
	struct table *table = data;
	struct row row, *last = table->count ? list_last(table) : NULL;

	if (visit != postorder && visit != leaf)
		return;
	row = **(struct row *const *)node;
	if (row.file != table->file) {
		symbols_close(table->symbols);
		table->symbols = symbols_open(row.file);
		table->file = row.file;
	}
	row.function = allocated(strdup(symbols_find(table->symbols, row.offset) ?: "(no symbol)"));
	if (last && !by_function(last, &row)) {
		absorb(last, &row);
		return;
	}
	list_add(table, row);
}

static void merge_and_rank(struct table *table)
{
	struct row *rows = table->at;
	size_t last = 0;

	list_sort(table, by_function);
	for (size_t i = 1; i < table->count; i++) {
		if (by_function(&rows[last], &rows[i]))
			rows[++last] = rows[i];
		else
			absorb(&rows[last], &rows[i]);
	}
	table->count = last + 1;
	list_sort(table, by_heat);
}

static int width_of(const struct event *event)
{
	return MAX((int)strlen(event->name), COLUMN_WIDTH);
}

static void write_numbers(const struct hot *hot, const struct row *row)
{
	report_printf("%5.1f%% %9" PRIu64, 100.0 * row->samples / hot->samples, row->samples);
	for (size_t i = 0; i < hot->events->count; i++) {
		int width = width_of(&hot->events->at[i]);

		if (row->sum[i] == DETPMU_VALUE_LOST)
			report_printf(" %*s", width, "lost");
		else
			report_printf(" %*" PRIu64, width, (uint64_t)row->sum[i]);
	}
	report_text("  ");
}

void hot_write(struct hot *hot)
{
	struct table table = { 0 };
	struct row others = { 0 };

	twalk_r(hot->addresses, name_address, &table);
	symbols_close(table.symbols);
	tdestroy(hot->addresses, free);
	hot->addresses = NULL;
	if (!table.count)
		return;
	merge_and_rank(&table);

	report_text(" share   samples");
	for (size_t i = 0; i < hot->events->count; i++)
		report_printf(" %*s", width_of(&hot->events->at[i]), hot->events->at[i].name);
	report_text("  function\n");

	for (size_t i = 0; i < table.count; i++) {
		struct row *row = &table.at[i];

		if (i >= MAX_ROWS) {
			absorb(&others, row);
			continue;
		}
		write_numbers(hot, row);
		text_report(row->function);
		report_text(" in ");
		text_report(row->file);
		report_text("\n");
		free(row->function);
	}
	if (others.samples) {
		write_numbers(hot, &others);
		report_printf("%zu more\n", table.count - MAX_ROWS);
	}
	free(table.at);
	report_flush();
}
