// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stddef.h>

#include "optional.h"
#include "vendor.h"

/* The part of libpfm4's ABI that is used here. */
#define PFM_PLM3		8
#define PFM_OS_PERF_EVENT	1

struct pfm_perf_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index;
	int cpu;
	int flags;
	int padding;
};

static struct {
	int (*initialize)(void);
	int (*encode)(const char *name, int levels, int os, void *encoding);
	const char *(*strerror)(int error);
} pfm;

static const struct optional_function functions[] = {
	{ "pfm_initialize", &pfm.initialize },
	{ "pfm_get_os_event_encoding", &pfm.encode },
	{ "pfm_strerror", &pfm.strerror },
	{ NULL, NULL },
};

const char *vendor_code(const char *name, uint64_t *code)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct pfm_perf_encoding encoding = { .attr = &attr, .size = sizeof(encoding) };
	int error;

	if (!optional_load("libpfm.so.4", functions))
		return "vendor names need libpfm4, which is not installed";
	error = pfm.initialize() ?: pfm.encode(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	if (error)
		return pfm.strerror(error);

	if (attr.type != PERF_TYPE_RAW)
		return "it is not an event of the processor's own PMU";
	if (attr.exclude_user || !attr.exclude_kernel)
		return "detpmu counts in user mode only";
	if (attr.config1 || attr.config2)
		return "it needs a register that detpmu does not program";
	*code = attr.config;
	return NULL;
}
