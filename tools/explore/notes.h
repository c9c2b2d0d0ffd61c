/* SPDX-License-Identifier: GPL-2.0 */
/* The notes on a finding's switches. Documentation/schedule.md gives their wording. */
#ifndef EXPLORE_NOTES_H
#define EXPLORE_NOTES_H

#include <stdio.h>

#include "place.h"
#include "symptom.h"

/* Those that read take NULL, and pass over a note that is in other words. */

void notes_write_place(FILE *note, const struct place *place);
bool notes_read_place(const char *note, struct place *place);

void notes_write_spin(FILE *note);
bool notes_say_spin(const char *note);

/* After whatever else is in the note: what a schedule's ending does not tell. */
void notes_write_symptom(FILE *note, const struct symptom *symptom);
void notes_read_symptom(const char *note, struct symptom *symptom);

#endif /* EXPLORE_NOTES_H */
