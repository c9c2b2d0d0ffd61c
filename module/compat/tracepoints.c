// SPDX-License-Identifier: GPL-2.0
/* Probes on tracepoints that the kernel does not export. */
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

static void match(struct tracepoint *tracepoint, void *data)
{
	struct detpmu_probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static int register_probe(struct detpmu_probe *probe)
{
	if (!probe->tracepoint)
		for_each_kernel_tracepoint(match, probe);
	if (!probe->tracepoint) {
		pr_err_ratelimited("this kernel has no %s tracepoint\n", probe->name);
		return -ENOSYS;
	}
	return tracepoint_probe_register(probe->tracepoint, probe->function, NULL);
}

int detpmu_probes_register(struct detpmu_probe *probes, unsigned int count)
{
	unsigned int i;
	int err;

	might_sleep();
	for (i = 0; i < count; i++) {
		err = register_probe(&probes[i]);
		if (err) {
			detpmu_probes_unregister(probes, i);
			return err;
		}
	}
	return 0;
}

void detpmu_probes_unregister(struct detpmu_probe *probes, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].tracepoint, probes[count].function, NULL);
	tracepoint_synchronize_unregister();
}
