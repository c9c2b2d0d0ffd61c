// SPDX-License-Identifier: MIT
/* A replay has the limits and the umask of its recording, or says which it cannot have. */
#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "families.h"
#include "format.h"
#include "state.h"
#include "syscalls.h"

static const char *const names[] = {
	[RLIMIT_CPU] = "CPU", [RLIMIT_FSIZE] = "FSIZE", [RLIMIT_DATA] = "DATA",
	[RLIMIT_STACK] = "STACK", [RLIMIT_CORE] = "CORE", [RLIMIT_RSS] = "RSS",
	[RLIMIT_NPROC] = "NPROC", [RLIMIT_NOFILE] = "NOFILE", [RLIMIT_MEMLOCK] = "MEMLOCK",
	[RLIMIT_AS] = "AS", [RLIMIT_LOCKS] = "LOCKS", [RLIMIT_SIGPENDING] = "SIGPENDING",
	[RLIMIT_MSGQUEUE] = "MSGQUEUE", [RLIMIT_NICE] = "NICE", [RLIMIT_RTPRIO] = "RTPRIO",
	[RLIMIT_RTTIME] = "RTTIME",
};

/* A program can run into these without asking. The others follow the size of the machine. */
#define BINDING	(1U << RLIMIT_CPU | 1U << RLIMIT_FSIZE | 1U << RLIMIT_DATA | 1U << RLIMIT_STACK | \
		 1U << RLIMIT_NOFILE | 1U << RLIMIT_AS)

/* As it is stored: little-endian. */
struct limits {
	uint64_t umask;
	struct {
		uint64_t soft, hard;
	} of[ARRAY_SIZE(names)];
};

static void name_limit(struct detpmu_sched *sched, unsigned int resource)
{
	sched_warn(sched, "the recording had a higher RLIMIT_%s than can be had here, so the replay may diverge; raise the hard limit (ulimit -H)",
		   names[resource]);
}

static enum action on_limit(struct thread *thread, struct call *call)
{
	unsigned int resource = call->args[call->nr == SYS_prlimit64];

	if (resource < ARRAY_SIZE(names) && (thread->sched->lower_limits >> resource & 1))
		name_limit(thread->sched, resource);
	return CALL_PROCEED;
}

#define ASKS(call) \
	{ .nr = SYS_##call, .name = #call, .handle = on_limit, .on_demand = true, .hidden = true }

const struct rule sched_limit_rules[] = {
	ASKS(prlimit64),
	ASKS(getrlimit),
#ifdef SYS_ugetrlimit
	ASKS(ugetrlimit),
#endif
	{}
};

static void restore(struct thread *thread, const struct limits *limits)
{
	struct detpmu_sched *sched = thread->sched;
	pid_t pid = thread->process->pid;

	sched_call(thread, SYS_umask, le64toh(limits->umask));
	for (unsigned int resource = 0; resource < ARRAY_SIZE(names); resource++) {
		struct rlimit had = { le64toh(limits->of[resource].soft),
				      le64toh(limits->of[resource].hard) }, has = {};

		if (!prlimit(pid, resource, &had, NULL))
			continue;
		prlimit(pid, resource, NULL, &has);
		has.rlim_cur = MIN(had.rlim_cur, has.rlim_max);
		prlimit(pid, resource, &has, NULL);
		sched->lower_limits |= 1U << resource;
		if (has.rlim_cur < had.rlim_cur && (BINDING >> resource & 1))
			name_limit(sched, resource);
	}
	if (sched->lower_limits)
		sched_catch_all(sched, sched_limit_rules);
}

static void store(struct thread *thread)
{
	struct limits limits = {};
	uint64_t mask = 0;

	sched_task_status(thread->state->tid, "Umask:", 8, &mask);
	limits.umask = htole64(mask);
	for (unsigned int resource = 0; resource < ARRAY_SIZE(names); resource++) {
		struct rlimit limit = {};

		prlimit(thread->process->pid, resource, NULL, &limit);
		limits.of[resource].soft = htole64(limit.rlim_cur);
		limits.of[resource].hard = htole64(limit.rlim_max);
	}
	sched_store(thread->sched, INPUT_LIMITS, 0, &limits, sizeof(limits));
}

void sched_keep_limits(struct thread *thread)
{
	const struct detpmu_input *record = sched_draw(thread->sched, INPUT_LIMITS, 0);
	struct limits limits;

	if (record && record->length != sizeof(limits))
		sched_refuse_inputs(thread->sched);
	else if (record)
		restore(thread, memcpy(&limits, record->bytes, sizeof(limits)));
	else if (sched_stores_inputs(thread->sched))
		store(thread);
}
