/* SPDX-License-Identifier: GPL-2.0 */
/* Why a count may be wrong: the module's DETPMU_DOUBT_* and one of our own. */
#ifndef DOUBTS_H
#define DOUBTS_H

#include <stdbool.h>
#include <stdint.h>

/* A part of the process tree ran without being counted. */
#define DOUBT_DETACHED	(1U << 31)

/* Add the names to the report: as "a, b", or as the array "doubts". */
void doubts_text(uint32_t doubts);
void doubts_json(uint32_t doubts);

/* Give the cause and the fix of each on stderr. Returns true if one means we failed. */
bool doubts_explain(uint32_t doubts);

#endif /* DOUBTS_H */
