// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "notes.h"

#define UNKNOWN		"?"
#define SPIN		"spins"
#define FAILS		"fails "
#define SEPARATOR	"; "

static const char *or_unknown(const char *name)
{
	return *name ? name : UNKNOWN;
}

/* These three move *@text on, and return whether it had what they take. */

static bool take_text(const char **text, const char *wanted)
{
	if (strncmp(*text, wanted, strlen(wanted)) != 0)
		return false;
	*text += strlen(wanted);
	return true;
}

static bool take_name(const char **text, char name[NAME_SIZE])
{
	size_t length = strcspn(*text, NAME_ENDS);

	if (!length || length >= NAME_SIZE)
		return false;
	*(char *)mempcpy(name, *text, length) = '\0';
	if (!strcmp(name, UNKNOWN))
		*name = '\0';
	*text += length;
	return true;
}

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return !errno && *number <= DETPMU_MAX_COUNT;
}

void notes_write_place(FILE *note, const struct place *place)
{
	fprintf(note, "after %s %s", place_kind_name(place->kind), or_unknown(place->object));
	if (place->kind == PLACE_CALL)
		fprintf(note, "+%" PRIu64, place->depth);
	fprintf(note, " in %s at %s:%" PRIu64 " (site %" PRIu64 ", occurrence %" PRIu64 ")",
		or_unknown(place->function), or_unknown(place->source), place->line, place->site,
		place->occurrence);
}

bool notes_read_place(const char *note, struct place *place)
{
	*place = (struct place){ 0 };
	if (!note || !take_text(&note, "after "))
		return false;
	while (!take_text(&note, place_kind_name(place->kind))) {
		if (++place->kind == NR_PLACE_KINDS)
			return false;
	}
	if (!take_text(&note, " ") || !take_name(&note, place->object) ||
	    (place->kind == PLACE_CALL &&
	     !(take_text(&note, "+") && take_number(&note, &place->depth))))
		return false;
	return take_text(&note, " in ") && take_name(&note, place->function) &&
	       take_text(&note, " at ") && take_name(&note, place->source) &&
	       take_text(&note, ":") && take_number(&note, &place->line) &&
	       take_text(&note, " (site ") && take_number(&note, &place->site) &&
	       take_text(&note, ", occurrence ") && take_number(&note, &place->occurrence) &&
	       take_text(&note, ")");
}

void notes_write_spin(FILE *note)
{
	fputs(SPIN, note);
}

bool notes_say_spin(const char *note)
{
	return note && take_text(&note, SPIN) && (!*note || take_text(&note, SEPARATOR));
}

void notes_write_symptom(FILE *note, const struct symptom *symptom)
{
	const char *before = ftell(note) ? SEPARATOR FAILS : FAILS;

	if (symptom->verdict == VERDICT_OUTPUT)
		fprintf(note, "%sby its output", before);
	else if (symptom->verdict == VERDICT_SANITIZER)
		fprintf(note, "%sby a sanitizer's report", before);
	else if (symptom->verdict == VERDICT_BUDGET)
		fprintf(note, "%sby a budget of %" PRIu64 " ticks and %" PRIu64 " switches", before,
			symptom->ticks, symptom->switches);
	else if (*symptom->function || *symptom->assertion)
		fprintf(note, "%sin %s%s%s", before, or_unknown(symptom->function),
			*symptom->assertion ? ": " : "", symptom->assertion);
}

void notes_read_symptom(const char *note, struct symptom *symptom)
{
	struct symptom read = { 0 };

	if (note && !take_text(&note, FAILS)) {
		note = strstr(note, SEPARATOR FAILS);
		note = note ? note + strlen(SEPARATOR FAILS) : NULL;
	}
	if (!note)
		return;
	if (take_text(&note, "by its output"))
		read.verdict = VERDICT_OUTPUT;
	else if (take_text(&note, "by a sanitizer's report"))
		read.verdict = VERDICT_SANITIZER;
	else if (take_text(&note, "by a budget of ") && take_number(&note, &read.ticks) &&
		 take_text(&note, " ticks and ") && take_number(&note, &read.switches))
		read.verdict = VERDICT_BUDGET;
	else if (!take_text(&note, "in ") || !take_name(&note, read.function))
		return;
	else if (take_text(&note, ": "))
		snprintf(read.assertion, sizeof(read.assertion), "%s", note);
	*symptom = read;
}
