// SPDX-License-Identifier: MIT
/* The files of /proc on one process or thread, less what depends on real time and on paging. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proc.h"
#include "state.h"

#define TASK		"/proc/+([0-9])/?(task/+([0-9])/)"

/* Fields of stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3,
	STAT_FLAGS = 9,
	STAT_UTIME = 14,
	STAT_CSTIME = 17,
	STAT_STARTTIME = 22,
	STAT_RSS = 24,
	STAT_KSTKESP = 29,
	STAT_KSTKEIP = 30,
	STAT_WCHAN = 35,
	STAT_PROCESSOR = 39,
	STAT_BLKIO = 42,
	STAT_CGUEST_TIME = 44,
};

/* The member that the file is about, or NULL. */
static struct thread *subject_of(const struct proc_read *read)
{
	struct detpmu_sched *sched = sched_of(read->thread);
	const char *id = strrchr(read->path, '/');

	while (id[-1] != '/')
		id--;
	return sched_find(sched, sched_find_tid(sched, (pid_t)strtol(id, NULL, 10)));
}

/* To Linux, a thread that waits for its turn is asleep. */
static char state_of(const struct thread *subject, char real)
{
	if (strchr("ZXTt", real))
		return real;
	return subject && subject->info.standing != DETPMU_WAITING ? 'R' : 'S';
}

static uint64_t cpu_time(const struct thread *subject, bool of_thread)
{
	struct clock clock = { 0 };

	if (!subject)
		return 0;
	clock.process = subject->process;
	clock.thread = of_thread ? subject->id : 0;
	return sched_clock_time(subject->sched, &clock);
}

static unsigned long resident_pages(void)
{
	return RESIDENT_KIB / (getpagesize() >> 10);
}

static void put_stat_field(struct proc_read *read, const struct thread *subject, int field,
			   const char *real)
{
	uint64_t value = 0;

	switch (field) {
	case STAT_STATE:
		fprintf(read->out, " %c", state_of(subject, *real));
		return;
	case STAT_UTIME:
		value = cpu_time(subject, strstr(read->path, "/task/")) / NS_PER_JIFFY;
		break;
	case STAT_STARTTIME:
		value = (UPTIME_NS + (subject ? subject->process->born : 0)) / NS_PER_JIFFY;
		break;
	case STAT_RSS:
		value = subject ? resident_pages() : 0;
		break;
	case STAT_FLAGS ... STAT_UTIME - 1:
	case STAT_UTIME + 1 ... STAT_CSTIME:
	case STAT_KSTKESP:
	case STAT_KSTKEIP:
	case STAT_WCHAN:
	case STAT_PROCESSOR:
	case STAT_BLKIO ... STAT_CGUEST_TIME:
		break;
	default:
		/* The rest of an outsider's would show how we ourselves are laid out. */
		if (!subject && field > STAT_STARTTIME)
			break;
		fprintf(read->out, " %s", real);
		return;
	}
	fprintf(read->out, " %" PRIu64, value);
}

/* The name in brackets may hold any byte, newlines too. */
static void put_stat(struct proc_read *read)
{
	const struct thread *subject = subject_of(read);
	char text[2048] = "", *rest, *word;
	int field = STAT_STATE;

	while (sched_proc_line(read))
		strncat(text, read->line, sizeof(text) - strlen(text) - 1);
	rest = strrchr(text, ')');
	if (!rest++)
		return;
	fwrite(text, rest - text, 1, read->out);
	while ((word = strtok_r(rest, "\n ", &rest)))
		put_stat_field(read, subject, field++, word);
	fputc('\n', read->out);
}

/* "SIZE RESIDENT SHARED TEXT 0 DATA 0" */
static void put_statm(struct proc_read *read)
{
	char *rest = sched_proc_line(read);
	unsigned long size;

	if (!rest)
		return;
	size = strtoul(rest, &rest, 10);
	strtoul(rest, &rest, 10);
	strtoul(rest, &rest, 10);
	if (subject_of(read))
		fprintf(read->out, "%lu %lu 0%s", size, resident_pages(), rest);
	else
		fputs("0 0 0 0 0 0 0\n", read->out);
}

static const char *after(const char *line, const char *key)
{
	return strncmp(line, key, strlen(key)) ? NULL : line + strlen(key);
}

static void put_status(struct proc_read *read)
{
	static const char none[] = "\t       0 kB";
	const struct thread *subject = subject_of(read);
	char resident[32];
	const struct proc_field fields[] = {
		{ "VmHWM", resident }, { "VmRSS", resident }, { "RssAnon", resident },
		{ "RssFile", none }, { "RssShmem", none }, { "VmPTE", none }, { "VmSwap", none },
		{ "Ngid", "\t0" }, { "FDSize", "\t4096" }, { "SigQ", "\t0/16384" },
		{ "Mems_allowed", "\t1" }, { "Mems_allowed_list", "\t0" },
		{ "voluntary_ctxt_switches", "\t0" }, { "nonvoluntary_ctxt_switches", "\t0" }, {}
	};

	snprintf(resident, sizeof(resident), "\t%8lu kB", RESIDENT_KIB);
	for (const char *line; (line = sched_proc_line(read));) {
		const char *state = after(line, "State:\t"), *peak = after(line, "VmPeak:");

		if (state && !strchr("ZXTt", *state)) {
			fprintf(read->out, "State:\t%s\n",
				state_of(subject, *state) == 'R' ? "R (running)" : "S (sleeping)");
		} else if (peak && subject && subject->process &&
			   strtoull(peak, NULL, 10) < subject->process->peak_kib) {
			fprintf(read->out, "VmPeak:\t%8" PRIu64 " kB\n",
				subject->process->peak_kib);
		} else if (after(line, "Cpus_allowed:")) {
			fputs("Cpus_allowed:\t", read->out);
			sched_put_cpu_mask(read);
		} else if (after(line, "Cpus_allowed_list:")) {
			fputs("Cpus_allowed_list:\t", read->out);
			sched_put_cpu_list(read);
		} else if (subject || !(after(line, "Vm") || after(line, "Rss"))) {
			sched_put_field(read->out, line, fields);
		}
	}
}

static void put_schedstat(struct proc_read *read)
{
	fprintf(read->out, "%" PRIu64 " 0 0\n", cpu_time(subject_of(read), true));
}

static void put_sched(struct proc_read *read)
{
	/* The name, the number of threads, and a rule. */
	for (int i = 0; i < 2 && sched_proc_line(read); i++)
		fputs(read->line, read->out);
}

/* "ID:CONTROLLERS:PATH". The path would differ from one login to the next. */
static void put_cgroup(struct proc_read *read)
{
	for (const char *line; (line = sched_proc_line(read));)
		fprintf(read->out, "%.*s/\n", (int)strcspn(line, "/\n"), line);
}

const struct proc_file sched_task_files[] = {
	{ TASK "stat", .write = put_stat },
	{ TASK "statm", .write = put_statm },
	{ TASK "status", .write = put_status },
	{ TASK "smaps?(_rollup)", .write = sched_put_maps },
	{ TASK "schedstat", .write = put_schedstat },
	{ TASK "sched", .write = put_sched },
	{ TASK "cgroup", .write = put_cgroup, .source = SOURCE_OWN_CGROUP },
	{ TASK "cpuset", .text = "/\n" },
	{ TASK "oom_score", .text = "0\n" },
	{ TASK "wchan", .text = "0" },
	{ TASK "io", .text = "rchar: 0\nwchar: 0\nsyscr: 0\nsyscw: 0\nread_bytes: 0\n"
			     "write_bytes: 0\ncancelled_write_bytes: 0\n" },
	{}
};
