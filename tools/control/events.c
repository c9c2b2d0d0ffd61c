// SPDX-License-Identifier: GPL-2.0
#include <detpmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "util.h"
#include "vendor.h"

static _Noreturn void unknown(const char *name, const char *why)
{
	char known[256] = "";
	size_t used = 0;

	for (uint32_t type = 0; detpmu_event_name(type) && used < sizeof(known); type++)
		used += snprintf(known + used, sizeof(known) - used, "%s, ",
				 detpmu_event_name(type));
	die("there is no event \"%s\" (%s); use %sor a raw code such as r01c4", name, why, known);
}

static struct event parse(const char *name)
{
	struct event event = { 0 };

	if (!*name)
		unknown(name, "the list has an empty place");
	if (detpmu_event_parse(name, strlen(name), &event.spec)) {
		uint64_t code;
		const char *why = vendor_code(name, &code);

		if (why)
			unknown(name, why);
		event.spec = (struct detpmu_event){ .type = DETPMU_EVENT_RAW, .code = code };
	}
	event.name = allocated(strdup(name));
	return event;
}

void events_add_list(struct events *events, const char *text)
{
	char *copy = allocated(strdup(text)), *rest = copy;

	while (rest)
		list_add(events, parse(strsep(&rest, ",")));
	free(copy);
}

void events_free(struct events *events)
{
	list_for_each(event, events)
		free(event->name);
	list_free(events);
}
