// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

static inline void probe(struct perf_event *event)
{
	local64_set(&event->hw.period_left, local64_read(&event->hw.prev_count));
	event->hw.interrupts = 0;
}
