// SPDX-License-Identifier: GPL-2.0
#include <detpmu.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "explain.h"
#include "message.h"

static const struct explanation obstacles[] = {
	[DETPMU_OBSTACLE_NO_PMU] = {
		"no-pmu",
		"this machine has no PMU, or its hypervisor hides it",
		"in a virtual machine, have the host pass the PMU through",
	},
	[DETPMU_OBSTACLE_TOO_OLD] = {
		"too-old",
		"this PMU lacks a counter, an event or a control that exact counting needs",
		"only a newer processor, or a fuller virtual PMU, can count fast",
	},
	[DETPMU_OBSTACLE_UNKNOWN_MODEL] = {
		"unknown-model",
		"this processor is not in the module's table of models",
		"update detpmu, or add the model to its driver in module/pmu/",
	},
	[DETPMU_OBSTACLE_NOT_EXCLUSIVE] = {
		"not-exclusive",
		"this kernel gives the module no way to keep perf off the PMU",
		"boot a kernel whose perf driver honours a reservation of the counters",
	},
	[DETPMU_OBSTACLE_BUSY] = {
		"busy",
		"perf or another profiler holds the PMU",
		"end that measurement and try again",
	},
	[DETPMU_OBSTACLE_FIRMWARE] = {
		"firmware",
		"the firmware holds counters that detpmu needs",
		"turn off processor power and utilisation monitoring in the firmware's setup",
	},
	[DETPMU_OBSTACLE_ERRATUM] = {
		"erratum",
		"an erratum keeps this processor's PMU from counting or interrupting reliably",
		"only a later model can count fast",
	},
};

static const struct explanation watchdog = {
	"nmi-watchdog",
	"the NMI watchdog holds the PMU",
	"run \"sudo sysctl kernel.nmi_watchdog=0\"",
};

static const struct explanation not_loaded = {
	"not-loaded",
	"the module is not loaded",
	"run \"sudo modprobe detpmu\"",
};

static const struct explanation not_signed = {
	"not-loaded",
	"the module is not loaded, and this kernel loads only signed modules",
	"sign it as Documentation/cli.md shows, then run \"sudo modprobe detpmu\"",
};

static const struct explanation no_node = {
	"no-device",
	"the module is loaded, but " DETPMU_DEVICE " is missing",
	"mount devtmpfs on /dev, or pass the device into this container",
};

static const struct explanation no_access = {
	"no-access",
	"this user has no access to " DETPMU_DEVICE,
	"run as root, or have the device given to a group that you are in",
};

static const struct explanation miscounts = {
	"calibration",
	"the PMU failed calibration: it miscounts code of known length",
	"\"detpmu info\" names the check that failed; the fast back end needs another processor",
};

static const struct explanation nested = {
	"nested",
	"detpmu is itself running under detpmu",
	"run one of the two by itself",
};

static const struct explanation no_backend = {
	"no-backend",
	"the loaded module lacks that back end",
	"\"detpmu info\" lists the ones it has",
};

static const struct explanation no_stepping = {
	"no-stepping",
	"stepping is impossible, because this kernel lacks a hook that the module needs",
	"\"sudo dmesg | grep detpmu\" names the hook; boot a kernel that has it",
};

static const struct explanation other_version = {
	"version",
	"the loaded module does not understand this version of detpmu",
	"install both from one release, and reload the module",
};

static bool first_line_has(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char line[4096];
	bool found;

	if (!file)
		return false;
	found = fgets(line, sizeof(line), file) && strstr(line, text);
	fclose(file);
	return found;
}

static bool signatures_enforced(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";

	/* The command line speaks for lockdown where securityfs is not mounted. */
	return first_line_has("/sys/module/module/parameters/sig_enforce", "Y") ||
	       first_line_has(lockdown, "[integrity]") ||
	       first_line_has(lockdown, "[confidentiality]") ||
	       first_line_has("/proc/cmdline", "lockdown=integrity") ||
	       first_line_has("/proc/cmdline", "lockdown=confidentiality");
}

static struct explanation explain_absence(void)
{
	if (!access("/sys/module/detpmu", F_OK))
		return no_node;
	return signatures_enforced() ? not_signed : not_loaded;
}

static struct explanation explain_unknown(int error)
{
	return (struct explanation){ "error", strerror(-error), "\"sudo dmesg\" may say more" };
}

static struct explanation explain_obstacle(int error)
{
	struct detpmu_info info = { .size = sizeof(info) };

	/* Opening a node that outlived its module gives ENODEV too. */
	if (detpmu_get_info(&info))
		return explain_absence();

	/* Whoever held the PMU may have let go since. */
	if (error == -EBUSY && info.obstacle == DETPMU_OBSTACLE_NONE)
		info.obstacle = DETPMU_OBSTACLE_BUSY;
	if (info.obstacle == DETPMU_OBSTACLE_BUSY &&
	    first_line_has("/proc/sys/kernel/nmi_watchdog", "1"))
		return watchdog;
	if (info.obstacle < ARRAY_SIZE(obstacles) && obstacles[info.obstacle].name)
		return obstacles[info.obstacle];
	return explain_unknown(error);
}

struct explanation explain(int error)
{
	switch (-error) {
	case ENOENT:
	case ENXIO:
		return explain_absence();
	case EACCES:
	case EPERM:
		return no_access;
	case EBUSY:
	case ENODEV:
		return explain_obstacle(error);
	case EDOM:
		return miscounts;
	case EEXIST:
		return nested;
	case EOPNOTSUPP:
		return no_backend;
	case ENOSYS:
		return no_stepping;
	case ENOTTY:
	case E2BIG:
		return other_version;
	default:
		return explain_unknown(error);
	}
}
