/* SPDX-License-Identifier: GPL-2.0 */
/* The events that -e names. */
#ifndef EVENTS_H
#define EVENTS_H

#include <linux/detpmu.h>
#include <stddef.h>

struct event {
	char *name;		/* as it was given */
	struct detpmu_event spec;
};

struct events {
	struct event *at;
	size_t count;
};

/* Add "NAME,NAME,...". Dies on a name that means nothing. */
void events_add_list(struct events *events, const char *text);
void events_free(struct events *events);

#endif /* EVENTS_H */
