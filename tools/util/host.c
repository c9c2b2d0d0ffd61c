// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <grp.h>
#include <linux/detpmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

/* Empty if it cannot be read. Good until the next call. */
static const char *first_line(const char *path)
{
	static char line[4096];
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file))
		line[0] = '\0';
	if (file)
		fclose(file);
	return line;
}

static long number_in(const char *path)
{
	return strtol(first_line(path), NULL, 10);
}

/* One that is on its way in or out has no device. */
bool host_has_module(void)
{
	return strstr(first_line("/sys/module/detpmu/initstate"), "live");
}

const char *host_device_group(void)
{
	const char *name = NULL;
	struct group *entry;
	struct stat device;
	FILE *groups;

	if (stat(DETPMU_DEVICE, &device) || !device.st_gid || !(device.st_mode & 0020))
		return NULL;

	/* Unlike getgrgid(), this works in a static program. */
	groups = fopen("/etc/group", "re");
	if (!groups)
		return NULL;
	while (!name && (entry = fgetgrent(groups)))
		name = entry->gr_gid == device.st_gid ? entry->gr_name : NULL;
	fclose(groups);
	return name;
}

bool host_enforces_signatures(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";

	/* The command line speaks for lockdown where securityfs is not mounted. */
	return strstr(first_line("/sys/module/module/parameters/sig_enforce"), "Y") ||
	       strstr(first_line(lockdown), "[integrity]") ||
	       strstr(first_line(lockdown), "[confidentiality]") ||
	       strstr(first_line("/proc/cmdline"), "lockdown=integrity") ||
	       strstr(first_line("/proc/cmdline"), "lockdown=confidentiality");
}

bool host_perf_has_pmu(void)
{
	return !access("/sys/bus/event_source/devices/cpu", F_OK) ||
	       !access("/sys/bus/event_source/devices/cpu_core", F_OK);
}

bool host_perf_is_paranoid(void)
{
	return number_in("/proc/sys/kernel/perf_event_paranoid") > 2;
}

bool host_watchdog_uses_pmu(void)
{
#ifdef __x86_64__
	return number_in("/proc/sys/kernel/nmi_watchdog");
#else
	/* PowerPC's runs on a timer. */
	return false;
#endif
}

static bool is_perf_event(const char *link)
{
	char target[32] = "";

	return readlink(link, target, sizeof(target) - 1) > 0 &&
	       !strcmp(target, "anon_inode:[perf_event]");
}

size_t host_perf_users(pid_t *pids, size_t room)
{
	size_t count = 0;
	glob_t links;

	if (glob("/proc/[0-9]*/fd/*", 0, NULL, &links))
		return 0;
	for (size_t i = 0; i < links.gl_pathc && count < room; i++) {
		pid_t pid = (pid_t)strtol(links.gl_pathv[i] + strlen("/proc/"), NULL, 10);

		if ((!count || pids[count - 1] != pid) && is_perf_event(links.gl_pathv[i]))
			pids[count++] = pid;
	}
	globfree(&links);
	return count;
}
