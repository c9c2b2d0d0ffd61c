// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdlib.h>

#include "table.h"
#include "util.h"

#define FIRST_ROOM	64

struct table_slot {
	uint64_t key, value;
	bool used;
};

/* The slot that has @key, or the free one that is to have it. */
static struct table_slot *find(const struct table *table, uint64_t key)
{
	size_t at = key * 0x9e3779b97f4a7c15ULL >> 32;

	for (;; at++) {
		struct table_slot *slot = &table->slots[at & (table->room - 1)];

		if (!slot->used || slot->key == key)
			return slot;
	}
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->room = old.room ? 4 * old.room : FIRST_ROOM;
	table->slots = allocated(calloc(table->room, sizeof(*table->slots)));
	for (size_t i = 0; i < old.room; i++) {
		if (old.slots[i].used)
			*find(table, old.slots[i].key) = old.slots[i];
	}
	free(old.slots);
}

uint64_t *table_at(struct table *table, uint64_t key)
{
	struct table_slot *slot;

	if (2 * table->count >= table->room)
		grow(table);
	slot = find(table, key);
	table->count += !slot->used;
	slot->used = true;
	slot->key = key;
	return &slot->value;
}

uint64_t table_get(const struct table *table, uint64_t key)
{
	return table->room ? find(table, key)->value : 0;
}

void table_free(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
