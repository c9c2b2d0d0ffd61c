/* SPDX-License-Identifier: GPL-2.0 */
/* Probes on tracepoints that the kernel does not export. */
#ifndef DETPMU_TRACEPOINTS_H
#define DETPMU_TRACEPOINTS_H

#include <linux/types.h>

struct detpmu_probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

/* Nothing checks @probe's type here: call check_trace_callback_type_<event>() on it. */
#define DETPMU_PROBE(event, probe) { .name = #event, .function = (probe) }

/* All or none. Both may sleep; after the second no probe is running. */
int detpmu_probes_register(struct detpmu_probe *probes, size_t count);
void detpmu_probes_unregister(struct detpmu_probe *probes, size_t count);

#endif /* DETPMU_TRACEPOINTS_H */
