/* SPDX-License-Identifier: GPL-2.0 */
/* Why an event cannot be counted, and what to count in its place. */
#ifndef REFUSAL_H
#define REFUSAL_H

#include <stdint.h>

#include "events.h"

/*
 * One line on stderr for @event, which @backend refused with @status. @fewer says
 * how the command can do with fewer counters.
 */
void refusal_explain(const struct event *event, uint32_t status, uint32_t backend,
		     const char *fewer);

#endif /* REFUSAL_H */
