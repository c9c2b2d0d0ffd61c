// SPDX-License-Identifier: MIT
/* The files of /proc and /sys on the whole machine. They agree with machine.c and the clocks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "proc.h"

#define MASK_WORD_BITS	32
#define CGROUP		"/sys/fs/cgroup/*"
#define CPU		"/sys/devices/system/cpu/"
#define NODE		"/sys/devices/system/node/"

static uint32_t cpus_of(const struct proc_read *read)
{
	return sched_setting(sched_of(read->thread))->cpus;
}

void sched_put_cpu_list(struct proc_read *read)
{
	if (cpus_of(read) > 1)
		fprintf(read->out, "0-%u\n", cpus_of(read) - 1);
	else
		fputs("0\n", read->out);
}

void sched_put_cpu_mask(struct proc_read *read)
{
	uint32_t last = cpus_of(read) - 1;

	fprintf(read->out, "%x", (2U << last % MASK_WORD_BITS) - 1);
	for (uint32_t word = 0; word < last / MASK_WORD_BITS; word++)
		fputs(",ffffffff", read->out);
	fputc('\n', read->out);
}

static uint64_t look_at(struct proc_read *read, int id)
{
	struct clock clock;

	sched_find_clock(read->thread, id, &clock);
	return sched_look_at_clock(read->thread, &clock);
}

/* All that the run has computed, it has computed on CPU 0. */
static uint64_t busy_ns(const struct proc_read *read)
{
	const struct detpmu_sched *sched = sched_of(read->thread);

	return sched_ticks_to_ns(sched, detpmu_sched_summary(sched)->ticks);
}

static void put_uptime(struct proc_read *read)
{
	uint64_t up = look_at(read, CLOCK_BOOTTIME) / NS_PER_JIFFY;
	uint64_t idle = up * cpus_of(read) - busy_ns(read) / NS_PER_JIFFY;

	fprintf(read->out, "%" PRIu64 ".%02" PRIu64 " %" PRIu64 ".%02" PRIu64 "\n", up / 100,
		up % 100, idle / 100, idle % 100);
}

static void put_cpu_times(FILE *out, uint64_t busy, uint64_t all)
{
	fprintf(out, " %" PRIu64 " 0 0 %" PRIu64 " 0 0 0 0 0 0\n", busy, all - busy);
}

static void put_stat(struct proc_read *read)
{
	uint64_t up = look_at(read, CLOCK_BOOTTIME) / NS_PER_JIFFY;
	uint64_t busy = busy_ns(read) / NS_PER_JIFFY;

	fputs("cpu ", read->out);
	put_cpu_times(read->out, busy, up * cpus_of(read));
	for (uint32_t cpu = 0; cpu < cpus_of(read); cpu++) {
		fprintf(read->out, "cpu%u", cpu);
		put_cpu_times(read->out, cpu ? 0 : busy, up);
	}
	fprintf(read->out, "intr 0\nctxt 0\nbtime %llu\nprocesses %u\n",
		(PINNED_DATE_NS - UPTIME_NS) / NS_PER_SECOND,
		detpmu_sched_summary(sched_of(read->thread))->threads);
	fputs("procs_running 1\nprocs_blocked 0\nsoftirq 0 0 0 0 0 0 0 0 0 0 0\n", read->out);
}

static const struct {
	const char *key;
	unsigned long kib;
} memory[] = {
	{ "MemTotal:", MEMORY_KIB }, { "MemFree:", MEMORY_KIB / 2 },
	{ "MemAvailable:", MEMORY_KIB / 2 }, { "MemUsed:", MEMORY_KIB / 2 },
	{ "CommitLimit:", MEMORY_KIB / 2 },
};

/* The kernel's own keys, and the size of its huge pages. A node's lines begin "Node 0 ". */
static void put_meminfo(struct proc_read *read)
{
	for (const char *line; (line = sched_proc_line(read));) {
		int length = (int)strcspn(line, ":") + 1;
		unsigned long kib = 0;

		for (size_t i = 0; i < ARRAY_SIZE(memory); i++)
			kib = strstr(line, memory[i].key) ? memory[i].kib : kib;
		if (strstr(line, "Hugepagesize:") || strstr(line, "VmallocTotal:"))
			fputs(line, read->out);
		else
			fprintf(read->out, "%-15.*s %8lu%s\n", length, line, kib,
				strstr(line, " kB\n") ? " kB" : "");
	}
}

/* Lines of "NAME NUMBER". */
static void put_counters(struct proc_read *read)
{
	unsigned long free_pages = MEMORY_KIB / 2 / (getpagesize() >> 10);

	for (const char *line; (line = sched_proc_line(read));)
		fprintf(read->out, "%.*s %lu\n", (int)strcspn(line, " "), line,
			strncmp(line, "nr_free_pages ", strlen("nr_free_pages ")) ? 0 : free_pages);
}

static void put_processor(struct proc_read *read, const char *lines, uint32_t cpu)
{
	char number[16], count[16];
	const struct proc_field fields[] = {
		{ "processor", number }, { "core id", number }, { "apicid", number },
		{ "initial apicid", number }, { "physical id", " 0" }, { "siblings", count },
		{ "cpu cores", count }, { "cpu MHz", " 1000.000" }, { "bogomips", " 2000.00" },
		{ "clock", " 1000.000000MHz" }, { "temperature ", " 40 C (uncalibrated)" }, {}
	};

	snprintf(number, sizeof(number), " %u", cpu);
	snprintf(count, sizeof(count), " %u", cpus_of(read));
	for (; *lines; lines += strlen(lines) + 1)
		sched_put_field(read->out, lines, fields);
}

/* The first processor's paragraph for each, and then what PowerPC says of the board. */
static void put_cpuinfo(struct proc_read *read)
{
	bool skips = false;
	char *first = NULL;
	size_t size;
	FILE *lines = open_memstream(&first, &size);

	if (!lines)
		return;
	while (sched_proc_line(read)) {
		fwrite(read->line, strlen(read->line) + 1, 1, lines);
		if (*read->line == '\n')
			break;
	}
	fclose(lines);
	for (uint32_t cpu = 0; first && cpu < cpus_of(read); cpu++)
		put_processor(read, first, cpu);
	free(first);

	for (const char *line; (line = sched_proc_line(read));) {
		skips |= !strncmp(line, "processor", strlen("processor"));
		if (!skips)
			fputs(line, read->out);
		skips &= *line != '\n';
	}
}

/* Version 4, from the same stream as getrandom(2). */
static void put_uuid(struct proc_read *read)
{
	uint8_t bytes[16];

	sched_draw_random(sched_pins(read->thread), bytes, sizeof(bytes));
	bytes[6] = (bytes[6] & 0x0f) | 0x40;
	bytes[8] = (bytes[8] & 0x3f) | 0x80;
	for (size_t i = 0; i < sizeof(bytes); i++)
		fprintf(read->out, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
	fputc('\n', read->out);
}

/* "NAME HIERARCHY GROUPS ENABLED": each controller has only its root group. */
static void put_controllers(struct proc_read *read)
{
	for (const char *line; (line = sched_proc_line(read));) {
		const char *enabled = strrchr(line, '\t');
		const char *groups = enabled ? memrchr(line, '\t', enabled - line) : NULL;

		if (groups && *line != '#')
			fprintf(read->out, "%.*s\t1%s", (int)(groups - line), line, enabled);
		else
			fputs(line, read->out);
	}
}

static void put_heading(struct proc_read *read)
{
	if (sched_proc_line(read))
		fputs(read->line, read->out);
}

static void put_used_bytes(struct proc_read *read)
{
	fprintf(read->out, "%llu\n", MEMORY_KIB / 2 * 1024ULL);
}

static void put_busy_ns(struct proc_read *read)
{
	fprintf(read->out, "%" PRIu64 "\n", busy_ns(read));
}

static void put_group_times(struct proc_read *read)
{
	for (const char *line; (line = sched_proc_line(read));) {
		bool counts = strstr(line, "usage_usec ") == line ||
			      strstr(line, "user_usec ") == line;

		fprintf(read->out, "%.*s %" PRIu64 "\n", (int)strcspn(line, " "), line,
			counts ? busy_ns(read) / 1000 : 0);
	}
}

/* Version 1 of cgroups has a number for "no limit". */
static void put_no_limit(struct proc_read *read)
{
	fprintf(read->out, "%" PRId64 "\n", INT64_MAX & -(int64_t)getpagesize());
}

static void put_memory_stat(struct proc_read *read)
{
	for (const char *line; (line = sched_proc_line(read));) {
		fprintf(read->out, "%.*s ", (int)strcspn(line, " "), line);
		if (strstr(line, "_limit "))
			put_no_limit(read);
		else
			fputs("0\n", read->out);
	}
}

const struct proc_file sched_machine_files[] = {
	{ "/proc/meminfo", .write = put_meminfo, .source = SOURCE_MEMINFO },
	{ "/proc/stat", .write = put_stat },
	{ "/proc/cpuinfo", .write = put_cpuinfo, .source = SOURCE_CPUINFO },
	{ "/proc/uptime", .write = put_uptime },
	{ "/proc/loadavg", .text = "0.00 0.00 0.00 1/1 2\n" },
	{ "/proc/vmstat", .write = put_counters },
	{ "/proc/swaps", .write = put_heading },
	{ "/proc/diskstats", .text = "" },
	{ "/proc/cgroups", .write = put_controllers, .source = SOURCE_CGROUPS },
	{ "@(/proc/pressure/*|" CGROUP ".pressure)",
	  .text = "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"
		  "full avg10=0.00 avg60=0.00 avg300=0.00 total=0\n" },
	{ "/proc/sys/kernel/random/uuid", .write = put_uuid },
	{ "/proc/sys/kernel/random/boot_id", .text = "6f1c2b9e-53a4-4d07-8b6a-1e9d3c70f245\n" },
	{ "/proc/sys/kernel/random/@(entropy_avail|poolsize)", .text = "256\n" },
	{ "/proc/sys/fs/file-nr", .text = "1024\t0\t1048576\n" },

	{ CPU "offline", .text = "\n" },
	{ CPU "cpu*/cpufreq/*_freq", .text = "1000000\n" },
	{ NODE "@(online|possible|has_*)", .text = "0\n" },
	{ NODE "node0/cpulist", .write = sched_put_cpu_list },
	{ NODE "node0/cpumap", .write = sched_put_cpu_mask },
	{ NODE "node*/meminfo", .write = put_meminfo },
	{ NODE "node*/@(vm|numa)stat", .write = put_counters },

	/* No group limits anything. */
	{ CGROUP "cpu.max", .text = "max 100000\n" },
	{ CGROUP "cpu.cfs_quota_us", .text = "-1\n" },
	{ CGROUP "@(memory*.max|memory*.high|pids.max)", .text = "max\n" },
	{ CGROUP "limit_in_bytes", .write = put_no_limit },
	{ CGROUP "cpuset.@(cpus|cpus.effective|effective_cpus)", .write = sched_put_cpu_list },
	{ CGROUP "cpuset.@(mems|mems.effective|effective_mems)", .text = "0\n" },
	{ CGROUP "memory.@(current|peak|?(memsw.)?(max_)usage_in_bytes)", .write = put_used_bytes },
	{ CGROUP "memory.*@(.current|.peak|usage_in_bytes|failcnt)", .text = "0\n" },
	{ CGROUP "memory.stat", .write = put_memory_stat },
	{ CGROUP "@(memory*.events*|pids.events|cpuacct.stat)", .write = put_counters },
	{ CGROUP "cpu.stat", .write = put_group_times },
	{ CGROUP "cpuacct.usage?(_user)", .write = put_busy_ns },
	{ CGROUP "pids.current", .text = "1\n" },
	{ CGROUP "io.stat", .text = "" },
	{}
};
