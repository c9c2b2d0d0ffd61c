// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "machine.h"
#include "neighbour.h"
#include "proc.h"
#include "workload.h"

#define INTEL_CONDITIONAL_BRANCHES	0x01c4
#define AMD_CONDITIONAL_BRANCHES	0x00d1
#define WATCHDOG			"/proc/sys/kernel/nmi_watchdog"

static bool can_switch_watchdog(void)
{
#ifdef __x86_64__
	return lab_machine() && lab_machine()->obstacle != DETPMU_OBSTACLE_NO_PMU;
#else
	return false;
#endif
}

bool neighbour_watchdog(bool on)
{
	return !can_switch_watchdog() || proc_put(WATCHDOG, on ? "1" : "0");
}

bool neighbour_watchdog_is_on(void)
{
	return can_switch_watchdog() && proc_get(WATCHDOG);
}

bool neighbour_want_watchdog(bool on)
{
	if (!can_switch_watchdog() || on == neighbour_watchdog_is_on())
		return true;
	if (on)
		proc_wait_until_module_idle();
	return neighbour_watchdog(on);
}

static int open_sampled(pid_t pid, int cpu, uint32_t type, uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = period,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_event(pid_t pid, uint32_t type, uint64_t config)
{
	return open_sampled(pid, -1, type, config, 0);
}

bool neighbour_perf_denied(void)
{
	int fd;

	if (lab_machine())
		return false;
	fd = open_sampled(-1, 0, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
	if (fd >= 0)
		close(fd);
	return fd < 0;
}

int neighbour_perf_record(pid_t pid, uint64_t period)
{
	return open_sampled(pid, -1, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, period);
}

int neighbour_perf_stat(void)
{
	return open_event(0, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
}

int neighbour_perf_cpu(int cpu)
{
	return open_sampled(-1, cpu, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 0);
}

int neighbour_perf_steady(pid_t pid, uint64_t *per_round)
{
#ifdef __x86_64__
	*per_round = 1;
	if (!__builtin_cpu_is("intel"))
		return open_event(pid, PERF_TYPE_RAW, AMD_CONDITIONAL_BRANCHES);
	return open_event(pid, PERF_TYPE_RAW, INTEL_CONDITIONAL_BRANCHES);
#else
	*per_round = LOOP_PERIOD;
	return open_event(pid, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS);
#endif
}

uint64_t neighbour_read(int fd)
{
	struct {
		uint64_t count;
		uint64_t enabled;
		uint64_t running;
	} reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		return UINT64_MAX;
	return reading.enabled == reading.running ? reading.count : UINT64_MAX;
}
