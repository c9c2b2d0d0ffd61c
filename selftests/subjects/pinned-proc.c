// SPDX-License-Identifier: GPL-2.0
/* /proc must agree with the system calls that tell the same. */
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>

#include "posix.h"

#define JIFFY	(10 * MS)

/* In small pieces, so that time passes between them. Good until the next call. */
static char *contents(const char *path)
{
	static char text[1 << 18];
	int fd = open(path, O_RDONLY);
	size_t size = 0;
	ssize_t length;

	CHECK(fd >= 0);
	while ((length = read(fd, text + size, MIN(7 + size, sizeof(text) - 1 - size))) > 0)
		size += length;
	CHECK(!length && !close(fd));
	text[size] = '\0';
	return text;
}

static long long after(const char *text, const char *key)
{
	text = strstr(text, key);
	CHECK(text);
	return strtoll(text + strlen(key), NULL, 10);
}

static long long sum_after(const char *text, const char *key, int *count)
{
	long long sum = 0;

	for (*count = 0; (text = strstr(text, key)); text++, ++*count)
		sum += after(text, key);
	return sum;
}

/* Numbered as in proc(5). */
static const char *stat_field(const char *path, int field)
{
	const char *at = strrchr(contents(path), ')');

	for (int i = 2; at && i < field; i++)
		at = strchr(at + 1, ' ');
	CHECK(at);
	return at + 1;
}

MODE(proc_memory)
{
	long long resident = after(contents("/proc/self/status"), "VmRSS:");
	long long page = getpagesize() >> 10;
	struct sysinfo info;
	int count;

	CHECK(!sysinfo(&info));
	CHECK(after(contents("/proc/meminfo"), "MemTotal:") * 1024 ==
	      (long long)info.totalram * info.mem_unit);
	CHECK(after(contents("/proc/meminfo"), "MemFree:") * 1024 ==
	      (long long)info.freeram * info.mem_unit);
	CHECK(after(contents("/proc/vmstat"), "nr_free_pages") == get_avphys_pages());
	CHECK(resident > 0 && after(contents("/proc/self/statm"), " ") * page == resident);
	CHECK(after(stat_field("/proc/self/stat", 24), "") * page == resident);
	/* A kernel can be built without these. */
	if (access("/proc/self/smaps", F_OK))
		return;
	CHECK(sum_after(contents("/proc/self/smaps"), "\nRss:", &count) == resident && count > 2);
	CHECK(after(contents("/proc/self/smaps_rollup"), "\nRss:") == resident);
}

MODE(proc_cpus)
{
	int cpus = get_nprocs(), count;

	CHECK(sum_after(contents("/proc/cpuinfo"), "processor\t:", &count) ==
	      cpus * (cpus - 1) / 2 && count == cpus);
	CHECK(sum_after(contents("/proc/stat"), "\ncpu", &count) == cpus * (cpus - 1) / 2);
	CHECK(count == cpus);
	CHECK(after(contents("/proc/self/status"), "Cpus_allowed_list:\t0-") == cpus - 1);
	CHECK(after(stat_field("/proc/self/stat", 39), "") == sched_getcpu());
}

MODE(proc_time)
{
	int64_t began = now_on(CLOCK_BOOTTIME), before, read;

	CHECK(!prctl(PR_SET_NAME, "a) b\n) c"));
	sleep(3);
	while (now_on(CLOCK_PROCESS_CPUTIME_ID) < 3 * JIFFY)
		work(100000);
	before = now_on(CLOCK_PROCESS_CPUTIME_ID) / JIFFY;
	read = after(stat_field("/proc/self/stat", 14), "");
	CHECK(before <= read && read <= now_on(CLOCK_PROCESS_CPUTIME_ID) / JIFFY);
	CHECK(llabs(after(stat_field("/proc/self/stat", 22), "") - began / JIFFY) <= 1);

	before = now_on(CLOCK_BOOTTIME) / JIFFY;
	read = after(contents("/proc/uptime"), "") * 100 + after(contents("/proc/uptime"), ".");
	CHECK(before <= read && read <= now_on(CLOCK_BOOTTIME) / JIFFY);
	CHECK(after(contents("/proc/stat"), "btime") ==
	      (now_on(CLOCK_REALTIME) - now_on(CLOCK_BOOTTIME) + SECOND / 2) / SECOND);
}

MODE(proc_states)
{
	pid_t child = checked_fork();
	siginfo_t info;
	char path[32];

	if (!child)
		_exit(pause());
	snprintf(path, sizeof(path), "/proc/%d/stat", child);
	nap();
	CHECK(*stat_field("/proc/self/stat", 3) == 'R' && *stat_field(path, 3) == 'S');
	CHECK(strstr(contents("/proc/thread-self/status"), "State:\tR (running)\n"));
	CHECK(!kill(child, SIGKILL) && !waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	CHECK(*stat_field(path, 3) == 'Z');
	reap(child);
}

MODE(proc_uuid)
{
	char first[64];

	snprintf(first, sizeof(first), "%.63s", contents("/proc/sys/kernel/random/uuid"));
	CHECK(strlen(first) == 37 && first[8] == '-' && first[13] == '-' && first[14] == '4');
	CHECK(first[18] == '-' && strchr("89ab", first[19]) && first[23] == '-');
	CHECK(strcmp(first, contents("/proc/sys/kernel/random/uuid")) != 0);
}
