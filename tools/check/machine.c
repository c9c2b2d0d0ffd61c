// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "control.h"
#include "machine.h"
#include "util.h"

#define VALUE_SIZE	256

enum { VENDOR, NAME, FAMILY, MODEL, STEPPING, MICROCODE, PPC_NAME, REVISION, NR_LABELS };

/* The lines of /proc/cpuinfo that identify a processor, on x86 and on PowerPC. */
static const struct {
	const char *label, *key;
} labels[NR_LABELS] = {
	[VENDOR] = { "vendor_id", "vendor" },	[NAME] = { "model name", "name" },
	[FAMILY] = { "cpu family", "family" },	[MODEL] = { "model", "model" },
	[STEPPING] = { "stepping", "stepping" }, [MICROCODE] = { "microcode", "microcode" },
	[PPC_NAME] = { "cpu", "name" },		[REVISION] = { "revision", "revision" },
};

struct processor {
	char values[NR_LABELS][VALUE_SIZE];
	bool is_guest;
};

/* Only the first processor's lines are taken: on PowerPC, the last ones are about the computer. */
static void read_processor(struct processor *processor)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	bool is_first = true;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		char *value = strstr(line, ": ");

		is_first &= *line != '\n';
		if (!value)
			continue;
		value[strcspn(value, "\n")] = '\0';
		line[strcspn(line, "\t:")] = '\0';
		if (!strcmp(line, "flags") || !strcmp(line, "platform"))
			processor->is_guest = strstr(value, " hypervisor") ||
					      strstr(value, " pSeries");
		for (size_t i = 0; is_first && i < NR_LABELS; i++) {
			if (!strcmp(line, labels[i].label))
				snprintf(processor->values[i], VALUE_SIZE, "%s", value + 2);
		}
	}
	free(line);
	fclose(file);
}

static void append(char list[VALUE_SIZE], const char *item, const char *remark)
{
	size_t used = strlen(list);

	snprintf(list + used, VALUE_SIZE - used, remark ? "%s%s (%s)" : "%s%s", used ? ", " : "",
		 item, remark);
}

static void describe_processor(show_fn *show, void *data)
{
	struct processor processor = { 0 };
	char list[VALUE_SIZE] = "";
	const char *erratum;
	size_t cursor = 0;

	read_processor(&processor);
	for (size_t i = 0; i < NR_LABELS; i++) {
		if (processor.values[i][0])
			show(data, labels[i].key, processor.values[i]);
	}
	while ((erratum = errata_next(processor.values[VENDOR],
				      strtoul(processor.values[FAMILY], NULL, 10),
				      strtoul(processor.values[MODEL], NULL, 10), &cursor)))
		append(list, erratum, NULL);
	show(data, "errata", *list ? list : "none listed");
	show(data, "hypervisor", processor.is_guest ? "yes" : "no");
}

/* Whatever follows the three numbers was chosen by whoever built the kernel. */
static void describe_kernel(show_fn *show, void *data)
{
	struct utsname system;
	size_t length = 0;

	if (uname(&system))
		return;
	for (int i = 0; i < 3 && (!i || system.release[length] == '.'); i++) {
		length += i > 0;
		length += strspn(system.release + length, "0123456789");
	}
	system.release[length] = '\0';
	show(data, "kernel", system.release);
}

static void describe_pmu(show_fn *show, void *data)
{
	struct detpmu_info info = { .size = sizeof(info) };
	char text[VALUE_SIZE], list[VALUE_SIZE] = "";

	if (detpmu_get_info(&info)) {
		show(data, "pmu", host_perf_has_pmu() ? "present, says perf" : "none, says perf");
		show(data, "backends", "none");
		return;
	}
	snprintf(text, sizeof(text), "%s, version %u (%s); %u counters of %u bits, %u fixed",
		 info.pmu, info.version, info.model[0] ? info.model : "unknown model",
		 info.counters, info.counter_bits, info.fixed_counters);
	show(data, "pmu", info.counters ? text : "none");
	append(list, info.obstacle ? "no direct" : "direct",
	       info.obstacle ? explain(-ENODEV).name : NULL);
	append(list, info.shared_obstacle ? "no shared" : "shared",
	       info.shared_obstacle ? explain_shared(-ENODEV).name : NULL);
	append(list, "step", NULL);
	show(data, "backends", list);
}

void machine_describe(show_fn *show, void *data)
{
	struct explanation obstacles[EXPLAIN_MAX_OBSTACLES];
	size_t count = explain_machine(obstacles);
	char list[VALUE_SIZE] = "";

	describe_processor(show, data);
	describe_kernel(show, data);
	describe_pmu(show, data);
	for (size_t i = 0; i < count; i++)
		append(list, obstacles[i].name, NULL);
	show(data, "obstacles", *list ? list : "none");
	show(data, "watchdog", host_watchdog_uses_pmu() ? "uses a counter" : "uses no counter");
}
