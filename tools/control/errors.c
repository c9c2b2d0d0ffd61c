// SPDX-License-Identifier: GPL-2.0
#include <detpmu.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control.h"
#include "util.h"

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
		"use \"--backend shared\", which counts through perf",
	},
	[DETPMU_OBSTACLE_BUSY] = {
		"perf",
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

#ifdef __x86_64__
#define OR_LAB "; with no root or no PMU, run \"detpmu-lab -- detpmu ...\""
#else
#define OR_LAB ""
#endif

static const struct explanation not_loaded = {
	"not-loaded",
	"the module is not loaded",
	"run \"sudo modprobe detpmu\", or where it was built \"sudo insmod build/detpmu.ko\""
	OR_LAB,
};

static const struct explanation not_signed = {
	"not-loaded",
	"the module is not loaded, and this kernel loads only signed modules",
	"sign it as install.md in the manual shows, then run \"sudo modprobe detpmu\"" OR_LAB,
};

static const struct explanation no_node = {
	"no-device",
	"the module is loaded, but " DETPMU_DEVICE " is missing",
	"mount devtmpfs on /dev, or pass the device into this container" OR_LAB,
};

static const struct explanation no_access = {
	"no-access",
	"this user has no access to " DETPMU_DEVICE,
	"run as root, or install detpmu, whose udev rule gives the device to the group detpmu",
};

static const struct explanation miscounts = {
	"calibration",
	"the PMU failed calibration: it miscounts code of known length",
	"stop and sample may still be fast with --clock branches (see \"detpmu info\")",
};

static const struct explanation nested = {
	"nested",
	"detpmu is itself running under detpmu",
	"run one of the two by itself",
};

static const struct explanation no_clock = {
	"no-clock",
	"that back end cannot keep that clock on this PMU",
	"\"detpmu info\" gives the back end for each clock",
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

static const struct explanation no_sharing = {
	"no-sharing",
	"this PMU cannot be shared with this kernel's perf",
	"end perf's measurements and use --backend direct",
};

static const struct explanation held_by_direct = {
	"direct",
	"another detpmu holds the whole PMU with the direct back end",
	"use --backend direct too, or wait for it",
};

static const struct explanation paranoid = {
	"perf-paranoid",
	"perf_event_paranoid keeps all but root from \"detpmu check --no-module\"",
	"run \"sudo sysctl kernel.perf_event_paranoid=2\"",
};

static struct explanation explain_absence(void)
{
	/* It may have been loaded since the device was looked for, or be going again. */
	if (host_has_module() && access(DETPMU_DEVICE, F_OK) && host_has_module())
		return no_node;
	return host_enforces_signatures() ? not_signed : not_loaded;
}

static struct explanation explain_access(void)
{
	static char fix[256];
	struct explanation why = no_access;
	const char *group = host_device_group();

	if (group) {
		snprintf(fix, sizeof(fix), "join its group with \"sudo usermod -aG %s $USER\", %s",
			 group, "and log in again");
		why.fix = fix;
	}
	return why;
}

/* Name the processes, where they can be seen, so that the fix is a command. */
static struct explanation explain_perf(void)
{
	static char fix[256];
	struct explanation why = obstacles[DETPMU_OBSTACLE_BUSY];
	bool by_watchdog = host_watchdog_uses_pmu();
	pid_t pids[8];
	size_t count = host_perf_users(pids, ARRAY_SIZE(pids));
	size_t used;

	if (by_watchdog)
		why = watchdog;
	if (!count)
		return why;

	used = snprintf(fix, sizeof(fix), "%s%swait for what has perf events open, or run \"kill",
			by_watchdog ? watchdog.fix : "", by_watchdog ? ", and " : "");
	for (size_t i = 0; i < count; i++)
		used += snprintf(fix + used, sizeof(fix) - used, " %d", pids[i]);
	snprintf(fix + used, sizeof(fix) - used, "\"");
	why.fix = fix;
	return why;
}

struct explanation explain_holder(const struct detpmu_info *info)
{
	struct explanation why = { 0 };

	if (info->holder == DETPMU_HOLDER_PERF)
		return explain_perf();
	if (info->holder == DETPMU_HOLDER_FIRMWARE) {
		why = obstacles[DETPMU_OBSTACLE_FIRMWARE];
		why.cause = "the firmware holds counters";
	}
	return why;
}

static struct explanation explain_unknown(int error)
{
	return (struct explanation){ "error", strerror(-error), "\"sudo dmesg\" may say more" };
}

static struct explanation explain_obstacle(int error, bool shared)
{
	struct detpmu_info info = { .size = sizeof(info) };
	uint32_t obstacle;

	/* Opening a node that outlived its module gives ENODEV too. */
	if (detpmu_get_info(&info))
		return explain_absence();

	obstacle = shared ? info.shared_obstacle : info.obstacle;
	/* Whoever held the PMU may have let go since. */
	if (obstacle == DETPMU_OBSTACLE_BUSY || (error == -EBUSY && !obstacle))
		return shared && !info.holder ? held_by_direct : explain_perf();
	if (shared && obstacle && obstacle != info.obstacle)
		return no_sharing;
	if (obstacle < ARRAY_SIZE(obstacles) && obstacles[obstacle].name)
		return obstacles[obstacle];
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
		return explain_access();
	case EBUSY:
	case ENODEV:
		return explain_obstacle(error, false);
	case EDOM:
		return miscounts;
	case EEXIST:
		return nested;
	case EOPNOTSUPP:
		return no_clock;
	case ENOSYS:
		return no_stepping;
	case ENOTTY:
	case E2BIG:
		return other_version;
	default:
		return explain_unknown(error);
	}
}

struct explanation explain_shared(int error)
{
	return error == -EBUSY || error == -ENODEV ? explain_obstacle(error, true) : explain(error);
}

size_t explain_machine(struct explanation found[EXPLAIN_MAX_OBSTACLES])
{
	struct detpmu_info info = { .size = sizeof(info) };
	int error = detpmu_get_info(&info);
	size_t count = 0;

	if (error) {
		found[count++] = explain(error);
		if (!host_perf_has_pmu())
			found[count++] = obstacles[DETPMU_OBSTACLE_NO_PMU];
		if (host_watchdog_uses_pmu())
			found[count++] = watchdog;
	} else if (info.obstacle) {
		found[count++] = explain(-ENODEV);
	}
	if (host_perf_is_paranoid())
		found[count++] = paranoid;
	return count;
}
