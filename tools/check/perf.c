// SPDX-License-Identifier: GPL-2.0
/*
 * The meter that counts through perf_event. It compensates as the module would:
 * it learns what a trap and a system call add, and takes that off.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "raw-events.h"
#include "util.h"

#define TRIAL_ROUNDS	64

static struct {
	uint32_t clock;
	uint32_t type;		/* perf's, for the PMU of this core type */
	uint64_t tick_event;
	uint64_t trap_event;	/* zero: none */
	int64_t trap_weight;
	int64_t syscall_weight;
	int ticks, traps, sampler;
	const struct perf_event_mmap_page *ring;
} perf;

static int try_event(uint64_t config, int leader, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = perf.type,
		.config = config,
		.sample_period = period,
		.sample_type = period ? PERF_SAMPLE_READ : 0,
		.read_format = period ? 0 : PERF_FORMAT_GROUP,
		.disabled = leader < 0,
		.pinned = leader < 0,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static const char *refusal(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return "perf_event is forbidden; run as root, or set the sysctl kernel.perf_event_paranoid to 2";
	case ENOENT:
	case ENODEV:
	case EINVAL:
	case EOPNOTSUPP:
		return "perf finds no PMU that can count this and interrupt; in a virtual machine, have the host pass the PMU through";
	case ENOSYS:
		return "this kernel has no perf_event; load the module and leave out --no-module";
	case EBUSY:
	case EEXIST:
		return "something else has reserved the PMU; end that measurement and try again";
	default:
		return strerror(error);
	}
}

static int open_event(uint64_t config, int leader, uint64_t period)
{
	int fd = try_event(config, leader, period);

	if (fd < 0)
		die("cannot count event %#llx: %s", (unsigned long long)config, refusal(errno));
	return fd;
}

static void enable(int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		die("cannot start a counter: %s", strerror(errno));
}

/* A pinned event that has no counter reads as the end of a file. */
static void read_event(int fd, void *values, size_t size)
{
	if (read(fd, values, size) <= 0)
		die("others hold too many counters; end their measurements, or set the sysctl kernel.nmi_watchdog to 0");
}

static void perf_begin(uint64_t period)
{
	perf.ticks = open_event(perf.tick_event, -1, 0);
	perf.traps = perf.trap_event ? open_event(perf.trap_event, perf.ticks, 0) : -1;
	enable(perf.ticks);
	/* Outside the group, which would stop with it when perf throttles it. */
	perf.sampler = period ? open_event(perf.tick_event, -1, period) : -1;
	if (period)
		enable(perf.sampler);
}

static void perf_end(void)
{
	uint64_t count;

	if (perf.sampler >= 0) {
		read_event(perf.sampler, &count, sizeof(count));
		close(perf.sampler);
	}
	if (perf.traps >= 0)
		close(perf.traps);
	close(perf.ticks);
}

static void perf_read(struct check_counts *counts)
{
	struct {
		int64_t members, ticks, traps;
	} group = { 0 };

	read_event(perf.ticks, &group, sizeof(group));
	*counts = (struct check_counts){
		.raw = group.ticks,
		.compensated = group.ticks - perf.trap_weight * group.traps,
		.traps = group.traps,
	};
}

static bool perf_can_judge(const struct probe *probe)
{
	for (const char *const *name = check_module_only_probes; *name; name++) {
		if (!strcmp(probe->name, *name))
			return false;
	}
	return true;
}

static int64_t perf_bias(const struct probe *probe)
{
	return probe == &detpmu_probes[PROBE_SYSCALL] ? perf.syscall_weight : 0;
}

static struct check_counts try_probe(const struct probe *probe)
{
	return check_probe(&check_perf_meter, probe, perf.clock, TRIAL_ROUNDS, 0);
}

/* Rounded to the nearest, since a timer interrupt may have added to @total. */
static int64_t each(int64_t total, int64_t count)
{
	return count > 0 ? (total + (total < 0 ? -count : count) / 2) / count : 0;
}

/* Event codes change meaning between models: take the one that counts known code best. */
static void choose_tick_event(const uint64_t *candidates)
{
	uint64_t best = *candidates;
	int64_t least = INT64_MAX;

	if (!candidates[1])
		return;
	for (; *candidates; candidates++) {
		int64_t total = 0;

		perf.tick_event = *candidates;
		for (const struct probe *probe = detpmu_probes; probe->name; probe++) {
			if (probe_runs(probe) && perf_can_judge(probe))
				total += llabs(try_probe(probe).raw);
		}
		if (total < least) {
			least = total;
			best = *candidates;
		}
	}
	perf.tick_event = best;
}

/* The trap counter is the candidate that counts one for each page fault and nothing in a loop. */
static void choose_trap_event(const uint64_t *candidates)
{
	for (; *candidates; candidates++) {
		struct check_counts faults;

		perf.trap_event = *candidates;
		faults = try_probe(&detpmu_probes[PROBE_FAULT]);
		if (each(faults.traps, TRIAL_ROUNDS) == 1 &&
		    !each(try_probe(&detpmu_probes[PROBE_LOOP]).traps, TRIAL_ROUNDS)) {
			perf.trap_weight = each(faults.raw, faults.traps);
			return;
		}
	}
	perf.trap_event = 0;
}

static void perf_open(struct check_table *table)
{
	struct check_events events = check_events(table->clock);
	int fd;

	perf = (__typeof__(perf)){
		.clock = table->clock,
		.type = events.type,
		.tick_event = events.ticks[0],
	};
	fd = try_event(perf.tick_event, -1, CHECK_SKID_PERIOD);
	if (fd < 0) {
		table->impossible = errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP;
		table->unavailable = refusal(errno);
		return;
	}
	close(fd);

	choose_tick_event(events.ticks);
	choose_trap_event(events.traps);
	perf.syscall_weight = each(try_probe(&detpmu_probes[PROBE_SYSCALL]).compensated,
				   TRIAL_ROUNDS);
	table->backend = "perf";
	table->weights.trap = (int)perf.trap_weight;
	table->weights.syscall = (int)perf.syscall_weight;
	table->tick_event = perf.tick_event;
	table->trap_event = perf.trap_event;
	table->quiet_only = events.freezes;
}

static void perf_close(void)
{
}

static bool has_record(void)
{
	/* The interrupt writes on this very CPU, and 32-bit PowerPC has no 64-bit atomics. */
	return *(const volatile __u64 *)&perf.ring->data_head;
}

/* A sample holds the count at its interrupt, which is the period plus the skid. */
static bool first_sample(uint64_t *skid)
{
	const char *data = (const char *)perf.ring + perf.ring->data_offset;
	const struct perf_event_header *record;

	for (uint64_t at = 0; at < perf.ring->data_head; at += record->size) {
		record = (const void *)(data + at);
		if (record->type == PERF_RECORD_SAMPLE) {
			uint64_t count = *(const uint64_t *)(record + 1);

			*skid = count > CHECK_SKID_PERIOD ? count - CHECK_SKID_PERIOD : 0;
			return true;
		}
	}
	return false;
}

static bool perf_skid(uint64_t *skid)
{
	int fd = open_event(perf.tick_event, -1, CHECK_SKID_PERIOD);
	size_t size = 2 * (size_t)sysconf(_SC_PAGESIZE);
	void *ring = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	bool came;

	if (ring == MAP_FAILED)
		die("cannot map perf's ring: %s; raise kernel.perf_event_mlock_kb",
		    strerror(errno));
	perf.ring = ring;
	enable(fd);
	came = check_await(has_record) && first_sample(skid);
	munmap(ring, size);
	close(fd);
	return came;
}

static uint32_t perf_core_type(unsigned int cpu)
{
	(void)cpu;
	return check_events(DETPMU_CLOCK_INSTRUCTIONS).core_type;
}

static const char *perf_workaround(void)
{
	return NULL;
}

const struct check_meter check_perf_meter = {
	.name = "perf",
	.core_type = perf_core_type,
	.workaround = perf_workaround,
	.open = perf_open,
	.close = perf_close,
	.can_judge = perf_can_judge,
	.begin = perf_begin,
	.end = perf_end,
	.read = perf_read,
	.bias = perf_bias,
	.skid = perf_skid,
};
