// SPDX-License-Identifier: GPL-2.0
/*
 * detpmu-event NAME: print the raw code of a vendor's event, or why there is none. It is a
 * program of its own because libpfm4's tables take longer to load than most commands to start.
 */
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>

static const char *look_up(const char *name, uint64_t *code)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	int error = pfm_initialize() ?:
		    pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);

	if (error)
		return pfm_strerror(error);
	if (attr.type != PERF_TYPE_RAW)
		return "it is not an event of the processor's own PMU";
	if (attr.exclude_user || !attr.exclude_kernel)
		return "detpmu counts in user mode only";
	if (attr.config1 || attr.config2)
		return "it needs a register that detpmu does not program";
	*code = attr.config;
	return NULL;
}

int main(int argc, char **argv)
{
	uint64_t code = 0;
	const char *why = argc == 2 ? look_up(argv[1], &code) : "Usage: detpmu-event NAME";

	if (why)
		puts(why);
	else
		printf("%#" PRIx64 "\n", code);
	return why || fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
