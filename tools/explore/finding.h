/* SPDX-License-Identifier: GPL-2.0 */
/* From a run that failed to a finding: confirmed, saved, shrunk and explained. */
#ifndef EXPLORE_FINDING_H
#define EXPLORE_FINDING_H

#include "result.h"

/* Run @result's failure alone, and replay it. If it fails again, save it and set @found. */
bool finding_confirm(struct result *result);

/* Likewise for the subject's origin, which has just been replayed, and so needs no proof. */
void finding_adopt(struct result *result);

/*
 * Shrink a finding, look for its cause and save it anew, for as long as nobody interrupts. With or
 * without one, give the report. Returns the exit status.
 */
int finding_conclude(struct result *result);

void finding_free(struct result *result);

#endif /* EXPLORE_FINDING_H */
