/* SPDX-License-Identifier: GPL-2.0 */
/* Hashing, and a map from one 64-bit number to another. All zeros is an empty map. */
#ifndef EXPLORE_TABLE_H
#define EXPLORE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table {
	struct table_slot *slots;
	size_t room, count;
};

/* The same on every machine, so that shards agree. */
static inline uint64_t mix(uint64_t a, uint64_t b)
{
	uint64_t x = (a + 1) * 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 32 ^ b) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 29) * 0x94d049bb133111ebULL;
	return x ^ x >> 32;
}

static inline uint64_t mix_text(const char *text)
{
	uint64_t hash = 0;

	for (; *text; text++)
		hash = mix(hash, (unsigned char)*text);
	return hash;
}

/* The value for @key, which starts as zero. Good until the next call. */
uint64_t *table_at(struct table *table, uint64_t key);

/* The value for @key, or zero. */
uint64_t table_get(const struct table *table, uint64_t key);

void table_free(struct table *table);

#endif /* EXPLORE_TABLE_H */
