// SPDX-License-Identifier: GPL-2.0
/* What has become of the failure and the places of --like's schedule, in text and in JSON. */
#include <inttypes.h>

#include "like.h"
#include "output.h"
#include "result.h"

static bool is_same(const struct result *result)
{
	struct symptom now = result_symptom(result);

	return symptoms_agree(&result->like->course.symptom, &now);
}

static void print_line(const struct place *place)
{
	report_text(" at ");
	text_report(place->source);
	report_printf(":%" PRIu64, place->line);
}

static void print_place(const struct place *place)
{
	static const char *const nouns[NR_PLACE_KINDS] = {
		"read of ", "write of ", "update of ", "atomic on ", "synchronising on ",
		"call of ",
	};

	report_printf("thread %" PRIu32 "'s %s", place->thread, nouns[place->kind]);
	if (!strcmp(place->object, ON_STACK))
		report_text("its stack");
	else
		text_report(*place->object ? place->object :
			    place->kind == PLACE_CALL ? "a library" : "memory");
	if (*place->function) {
		report_text(" in ");
		text_report(place->function);
	}
	if (place->line)
		print_line(place);
}

static void print_sighting(const struct place *place, const struct sighting *sighting)
{
	const struct place *now = &sighting->now;

	report_text("  ");
	print_place(place);
	if (sighting->reached == REACHED_NO)
		report_text(" is no longer reached");
	else if (sighting->reached == REACHED_YES)
		report_text(" is still reached");
	else if (*place->function)
		report_text(" was not seen, but the runs, the trace or the symbols do not tell");
	else
		report_text(" has no symbol, so only accesses of its kind were tried");
	if (sighting->reached == REACHED_YES && now->line &&
	    (now->line != place->line || strcmp(now->source, place->source) != 0)) {
		report_text(", now");
		print_line(now);
	}
	report_char('\n');
}

static void print_earlier(const struct symptom *symptom)
{
	report_text("  then the program ");
	result_print_verdict(symptom);
	if (*symptom->function) {
		report_text(" in ");
		text_report(symptom->function);
	}
	if (*symptom->assertion) {
		report_text(", asserting ");
		text_report(symptom->assertion);
	}
	report_char('\n');
}

void result_like_text(const struct result *result)
{
	const struct like *like = result->like;
	const struct course *course = &like->course;
	bool other = result->found && !is_same(result);

	report_text("Compared with ");
	text_report(like->path);
	report_printf(": %s.\n", other ? "another failure came" :
				 result->found ? "the same failure came" : "no failure came");
	if (other)
		print_earlier(&course->symptom);
	for (size_t i = 0; i < course->places.count; i++)
		print_sighting(&course->places.at[i], &like->sightings[i]);
	if (!slices_preemptions(&course->slices))
		report_text("  it has no preemption, so its order of the threads was tried\n");
	else if (!course->places.count)
		report_text("  it names no places, so only its counts were tried; \"detpmu explain\" makes a copy that does, from a pack or with the old build\n");
}

static void put_name(const char *key, const char *name)
{
	json_string(key, *name ? name : NULL);
}

static void put_where(const char *key, const struct place *place)
{
	char where[NAME_SIZE + sizeof(":18446744073709551615")];

	snprintf(where, sizeof(where), "%s:%" PRIu64, place->source, place->line);
	json_string(key, place->line ? where : NULL);
}

void result_places_json(const struct result *result)
{
	const struct like *like = result->like;

	for (size_t i = 0; i < like->course.places.count; i++) {
		const struct place *place = &like->course.places.at[i];
		const struct sighting *sighting = &like->sightings[i];

		json_object(NULL);
		json_string("type", "place");
		json_unsigned("thread", place->thread);
		json_string("after", place_kind_name(place->kind));
		put_name("object", place->object);
		put_name("function", place->function);
		put_where("was", place);
		json_unsigned("occurrence", place->occurrence);
		if (sighting->reached == REACHED_UNKNOWN)
			json_string("reached", NULL);
		else
			json_bool("reached", sighting->reached == REACHED_YES);
		if (sighting->reached == REACHED_YES)
			put_where("now", &sighting->now);
		json_object_end();
	}
}

void result_like_json(const struct result *result)
{
	const struct like *like = result->like;
	uint64_t reached = 0;

	for (size_t i = 0; i < like->course.places.count; i++)
		reached += like->sightings[i].reached == REACHED_YES;
	json_string("like", !result->found ? "none" : is_same(result) ? "same" : "other");
	json_unsigned("places", like->course.places.count);
	json_unsigned("places_reached", reached);
}
