/* SPDX-License-Identifier: GPL-2.0 */
/* From a run that failed to a finding: confirmed, saved, shrunk and explained. */
#ifndef EXPLORE_FINDING_H
#define EXPLORE_FINDING_H

#include "result.h"

/* Run @result's failure alone, and replay it. If it fails again, save it and set @found. */
bool finding_confirm(struct result *result);

/* Shrink it, save it anew, and look for its cause, for as long as nobody interrupts. */
void finding_pursue(struct result *result);

void finding_free(struct result *result);

#endif /* EXPLORE_FINDING_H */
