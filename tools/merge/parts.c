// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "output.h"
#include "parts.h"

#define MOST_DIFFERENCES	5	/* that are named, each way */
#define MOST_NUMBER		(UINT64_MAX / 2)

static _Noreturn void refuse_key(const struct part *part, const char *key)
{
	die("%s has no good \"%s\"; give merge what this release's explore prints with --json and --shard",
	    part->origin, key);
}

static uint64_t number_of(const struct part *part, const char *key, uint64_t least, uint64_t most)
{
	const char *text = record_get(&part->summary, key) ?: "";
	uint64_t value = strtoull(text, NULL, 10);

	if (!*text || text[strspn(text, "0123456789")] || value < least || value > most)
		refuse_key(part, key);
	return value;
}

static void take_summary(struct part *part)
{
	static const char *const texts[] = { "search", "name", "message", "report", "interrupted" };
	const struct record *summary = &part->summary;

	part->shards = number_of(part, "shards", 1, UINT32_MAX);
	part->shard = number_of(part, "shard", 1, part->shards);
	part->runs = number_of(part, "runs", 0, MOST_NUMBER);
	part->search_ns = number_of(part, "search_ns", 0, MOST_NUMBER);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (!record_get(summary, texts[i]))
			refuse_key(part, texts[i]);
	}
	if (record_has(summary, "verdict", "found"))
		part->run = number_of(part, "run", 1, MOST_NUMBER);
	else if (record_has(summary, "verdict", "passed") ? !record_get(summary, "program") :
		 !record_has(summary, "verdict", "inconclusive"))
		refuse_key(part, "verdict");
}

/* Slurm puts stderr in the same file, so lines that are no records are passed over. */
static void take_line(struct parts *parts, const char *line, const char *name, uint64_t number,
		      char **details)
{
	struct part part = { .details = *details };

	if (*line != '{')
		return;
	if (!record_parse(&part.summary, line))
		die("%s:%" PRIu64 " is cut short or damaged; run that shard again, with a file of its own",
		    name, number);
	if (record_get(&part.summary, "type")) {
		*details = path_with_suffix(part.details ?: "", line);
		free(part.details);
		record_free(&part.summary);
		return;
	}
	if (asprintf(&part.origin, "%s:%" PRIu64, name, number) < 0)
		die("out of memory");
	*details = NULL;
	list_add(parts, part);
	take_summary(list_last(parts));
}

void parts_read(struct parts *parts, const char *path)
{
	FILE *in = strcmp(path, "-") != 0 ? fopen(path, "re") : stdin;
	const char *name = in == stdin ? "stdin" : path;
	size_t before = parts->count, room = 0;
	char *line = NULL, *details = NULL;

	for (uint64_t number = 1; in && getline(&line, &room, in) >= 0; number++)
		take_line(parts, line, name, number, &details);
	if (!in || ferror(in))
		die("cannot read %s: %s; give merge the output of each shard", name,
		    strerror(errno));
	if (details || parts->count == before)
		die("%s has no summary at its end, so its shard was cut short or lacked --json; run that again",
		    name);
	free(line);
	if (in != stdin)
		fclose(in);
}

static size_t name_extras(const struct part *part, const struct part *other, const char *key)
{
	size_t count = 0;

	list_for_each(member, &part->summary) {
		char *visible;

		if (!member->value || strcmp(member->key, key) != 0 ||
		    record_has(&other->summary, key, member->value) || ++count > MOST_DIFFERENCES)
			continue;
		visible = text_visible(member->value);
		message("only %s has: %s", part->origin, visible);
		free(visible);
	}
	if (count > MOST_DIFFERENCES)
		message("only %s has %zu more", part->origin, count - MOST_DIFFERENCES);
	return count;
}

/* A shard whose first run never ended says nothing of the program, and has not passed. */
static void check_alike(const struct parts *parts, const char *key, const char *complaint)
{
	const struct part *first = NULL;

	list_for_each(part, parts) {
		size_t extras;

		if (!record_get(&part->summary, key))
			continue;
		first = first ?: part;
		extras = name_extras(first, part, key);
		if (extras + name_extras(part, first, key))
			die("shards %" PRIu64 " and %" PRIu64 " %s", first->shard, part->shard,
			    complaint);
	}
}

static void check_numbers(const struct parts *parts)
{
	const struct part *first = parts->at;
	uint64_t missing = 1;

	list_for_each(part, parts) {
		if (part->shards != first->shards)
			die("%s is one of %" PRIu64 " shards, and %s one of %" PRIu64
			    "; remove the results of other searches",
			    first->origin, first->shards, part->origin, part->shards);
		if (part > first && part->shard == part[-1].shard)
			die("shard %" PRIu64 "/%" PRIu64 " is repeated, in %s and %s; give each once, and note that 0/N is N/N",
			    part->shard, part->shards, part[-1].origin, part->origin);
		missing += part->shard == missing;
	}
	if (missing <= first->shards)
		die("shard %" PRIu64 "/%" PRIu64 " is missing, and only %zu are here; run the rest, and merge again",
		    missing, first->shards, parts->count);
}

static int compare_shards(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return COMPARE(a->shard, b->shard) ?: strverscmp(a->origin, b->origin);
}

void parts_check(struct parts *parts)
{
	list_sort(parts, compare_shards);
	check_numbers(parts);
	list_for_each(part, parts) {
		if (!part->run && !record_has(&part->summary, "interrupted", "false"))
			die("shard %" PRIu64 "/%" PRIu64 " in %s was cut short by a signal; run it again, with a --time that is within the job's limit",
			    part->shard, part->shards, part->origin);
	}
	check_alike(parts, "search",
		    "differ in their options or environment; run them alike, under env -i if need be");
	check_alike(parts, "program",
		    "differ in their program, its files or the processor; run them all on one build, at one path");
}

void parts_free(struct parts *parts)
{
	list_for_each(part, parts) {
		free(part->origin);
		free(part->details);
		record_free(&part->summary);
	}
	list_free(parts);
}
