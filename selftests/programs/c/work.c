// SPDX-License-Identifier: GPL-2.0
/* Ordinary C: make words, count them in a hash table, and sort them through a function pointer. */
#include <stddef.h>
#include <stdint.h>

#define WORDS		12
#define BUCKETS		8
#define LONGEST		7

struct word {
	struct word *next;
	unsigned int uses;
	char text[LONGEST + 1];
};

typedef int compare_t(const struct word *first, const struct word *second);

static struct word words[WORDS];
static struct word *buckets[BUCKETS];
static struct word *order[WORDS];
static uint32_t seed = 1;

static uint32_t next_random(void)
{
	seed = seed * 1664525 + 1013904223;
	return seed >> 16;
}

static int by_text(const struct word *first, const struct word *second)
{
	const char *left = first->text;
	const char *right = second->text;

	while (*left && *left == *right) {
		left++;
		right++;
	}
	return *left - *right;
}

/* Volatile, so that the calls stay calls. */
static compare_t *volatile compare = by_text;

static void invent(struct word *word)
{
	unsigned int length = 1 + next_random() % LONGEST;

	for (unsigned int index = 0; index < length; index++)
		word->text[index] = (char)('a' + next_random() % 4);
	word->text[length] = '\0';
	word->uses = 1;
}

static void tally(struct word *word)
{
	uint32_t hash = 5381;
	struct word **link;

	for (const char *letter = word->text; *letter; letter++)
		hash = hash * 33 + *letter;
	for (link = &buckets[hash % BUCKETS]; *link; link = &(*link)->next) {
		if (!compare(*link, word)) {
			(*link)->uses++;
			return;
		}
	}
	word->next = NULL;
	*link = word;
}

static void insert(struct word *word, size_t place)
{
	for (; place && compare(order[place - 1], word) > 0; place--)
		order[place] = order[place - 1];
	order[place] = word;
}

/* Returns the number of pairs that were left out of order. */
long work(unsigned long rounds)
{
	long wrong = 0;

	while (rounds--) {
		for (size_t index = 0; index < BUCKETS; index++)
			buckets[index] = NULL;
		for (size_t index = 0; index < WORDS; index++) {
			invent(&words[index]);
			tally(&words[index]);
			insert(&words[index], index);
		}
		for (size_t index = 1; index < WORDS; index++)
			wrong += compare(order[index - 1], order[index]) > 0;
	}
	return wrong;
}
