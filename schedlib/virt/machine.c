// SPDX-License-Identifier: MIT
/* The machine that the program is told it has: its CPUs and its memory. */
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "proc.h"

#define MEMORY_UNIT	4096
#define MEMORY_UNITS	(MEMORY_KIB / (MEMORY_UNIT >> 10))

static enum action get_cpu(struct thread *thread, struct call *call)
{
	const unsigned int zero = 0;
	int error = 0;

	for (int i = 0; i < 2; i++)
		if (call->args[i] && sched_write(thread, call->args[i], &zero, sizeof(zero)))
			error = -EFAULT;
	return sched_done(call, error);
}

/* Returns the size of the kernel's masks, had it this many CPUs. */
static size_t all_cpus(const struct thread *thread, cpu_set_t *set)
{
	uint32_t cpus = sched_setting(sched_of(thread))->cpus;

	_Static_assert(DETPMU_MAX_CPUS <= CPU_SETSIZE, "a cpu_set_t holds them all");
	CPU_ZERO(set);
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		CPU_SET(cpu, set);
	return CPU_ALLOC_SIZE(cpus);
}

static bool names_a_thread(const struct thread *thread, const struct call *call)
{
	pid_t tid = (pid_t)call->args[0];

	return !tid || sched_find_tid(sched_of(thread), tid);
}

static enum action get_affinity(struct thread *thread, struct call *call)
{
	unsigned int length = call->args[1];
	cpu_set_t all;
	size_t size = all_cpus(thread, &all);

	if (length < size || length % sizeof(long))
		return sched_done(call, -EINVAL);
	if (!names_a_thread(thread, call))
		return sched_done(call, -ESRCH);
	return sched_done(call, sched_write(thread, call->args[2], &all, size) ?: (long)size);
}

static enum action set_affinity(struct thread *thread, struct call *call)
{
	unsigned int length = call->args[1];
	cpu_set_t all, wanted;
	size_t size = all_cpus(thread, &all);

	CPU_ZERO(&wanted);
	if (sched_read(thread, call->args[2], &wanted, length < size ? length : size))
		return sched_done(call, -EFAULT);
	if (!names_a_thread(thread, call))
		return sched_done(call, -ESRCH);
	CPU_AND(&wanted, &wanted, &all);
	return sched_done(call, CPU_COUNT(&wanted) ? 0 : -EINVAL);
}

static enum action get_system(struct thread *thread, struct call *call)
{
	struct sysinfo info;

	memset(&info, 0, sizeof(info));
	info.uptime = (long)((UPTIME_NS + sched_now(sched_of(thread))) / NS_PER_SECOND);
	info.totalram = MEMORY_UNITS;
	info.freeram = MEMORY_UNITS / 2;
	info.mem_unit = MEMORY_UNIT;
	info.procs = 1;
	return sched_done(call, sched_write(thread, call->args[0], &info, sizeof(info)));
}

const struct rule sched_machine_rules[] = {
	RULE(getcpu, get_cpu),
	RULE(sched_getaffinity, get_affinity),
	RULE(sched_setaffinity, set_affinity),
	RULE(sysinfo, get_system),
	/* With either, the kernel writes to the program's memory at times of its own. */
	RULE(rseq, sched_refuse_as_absent),
	RULE(io_uring_setup, sched_refuse_as_absent),
	{}
};
