// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "place.h"
#include "table.h"

/* How far one place is from another, for each thing in which they differ. */
#define OTHER_FUNCTION	12
#define OTHER_OBJECT	8
#define OTHER_KIND	4
#define OTHER_SORT	16	/* a call for an access, or the stack for anything else */
#define PER_SITE	2
#define MOST_FOR_SITES	6
#define MOST_FOR_TIMES	9

const char *place_kind_name(enum place_kind kind)
{
	static const char *const names[NR_PLACE_KINDS] = {
		"read", "write", "update", "atomic", "sync", "call",
	};

	return names[kind];
}

static void set_text(char name[NAME_SIZE], const char *text, size_t length)
{
	length = MIN(length, NAME_SIZE - 1);
	for (size_t i = 0; i < length; i++)
		name[i] = (char)(strchr(NAME_ENDS, text[i]) ? '_' : text[i]);
	name[length] = '\0';
}

/* Debug information has only the last part of a C++ name, where a symbol has all of it. */
void place_set_name(char name[NAME_SIZE], const char *symbol)
{
	const char *start = symbol ?: "";
	bool has_parameters = false;
	int depth = 0;

	for (const char *at = start; *at; at++) {
		has_parameters |= !depth && *at == '(' && at > start;
		depth += !!strchr("(<{[", *at) - (depth && strchr(")>}]", *at));
		if (depth)
			continue;
		if (*at == ':')
			has_parameters = false;
		/* A template's result comes before its name. */
		if (*at == ':' || (*at == ' ' && !has_parameters))
			start = at + 1;
	}
	set_text(name, start, strcspn(start, "(<[.+ "));
}

void place_set_source(char name[NAME_SIZE], const char *path)
{
	const char *file = path ? basename(path) : "";

	set_text(name, file, strlen(file));
}

void places_number(struct places *places)
{
	struct table sites = { 0 }, numbers = { 0 }, times = { 0 };

	list_for_each(place, places) {
		uint64_t sort = mix(mix(place->thread, place->kind),
				    mix(mix_text(place->function), mix_text(place->object)));
		uint64_t site = mix(sort, place->line ?: place->pc);

		place->occurrence = ++*table_at(&times, site);
		if (place->occurrence == 1)
			*table_at(&numbers, site) = ++*table_at(&sites, sort);
		place->site = table_get(&numbers, site);
	}
	table_free(&sites);
	table_free(&numbers);
	table_free(&times);
}

static bool are_equal(const char *a, const char *b)
{
	return !strcmp(a, b);
}

static bool is_on_stack(const struct place *place)
{
	return are_equal(place->object, ON_STACK);
}

static bool have_one_object(const struct place *a, const struct place *b)
{
	return *a->object && !is_on_stack(a) && are_equal(a->object, b->object);
}

bool place_answers(const struct place *wanted, const struct place *found)
{
	if (!*wanted->function || !are_equal(wanted->function, found->function))
		return false;
	/* A fix may well have made an atomic of a read. */
	return have_one_object(wanted, found) ||
	       (wanted->kind == found->kind && are_equal(wanted->object, found->object));
}

static uint64_t apart(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static uint64_t distance(const struct place *wanted, const struct place *found)
{
	uint64_t times = apart(wanted->occurrence, found->occurrence);
	uint64_t sum = MIN(apart(wanted->site, found->site), MOST_FOR_SITES / PER_SITE) * PER_SITE;

	/* Lines move, so the same number says less than the same site. */
	if (wanted->line && wanted->line == found->line && are_equal(wanted->source, found->source))
		sum = MIN(sum, 1);
	if (times)
		sum += MIN(2 * (64 - __builtin_clzll(times)), MOST_FOR_TIMES);
	sum += !are_equal(wanted->function, found->function) * OTHER_FUNCTION;
	sum += !are_equal(wanted->object, found->object) * OTHER_OBJECT;
	sum += (wanted->kind != found->kind) * OTHER_KIND;
	if ((wanted->kind == PLACE_CALL) != (found->kind == PLACE_CALL) ||
	    is_on_stack(wanted) != is_on_stack(found))
		sum += OTHER_SORT;
	return sum;
}

static int compare_distances(const void *left, const void *right, void *data)
{
	const struct place *a = left, *b = right, *wanted = data;

	return COMPARE(distance(wanted, a), distance(wanted, b)) ?:
	       COMPARE(apart(wanted->occurrence, a->occurrence),
		       apart(wanted->occurrence, b->occurrence)) ?: COMPARE(a->access, b->access);
}

static bool may_stand_for(const struct place *wanted, const struct place *found)
{
	if (have_one_object(wanted, found))
		return true;
	if (*wanted->function && *found->function)
		return are_equal(wanted->function, found->function);
	return wanted->kind == found->kind;
}

void places_rank(const struct place *wanted, struct places *found)
{
	size_t kept = 0;

	list_for_each(place, found) {
		if (may_stand_for(wanted, place))
			found->at[kept++] = *place;
	}
	found->count = kept;
	if (kept)
		qsort_r(found->at, kept, sizeof(*found->at), compare_distances, (void *)wanted);
}
