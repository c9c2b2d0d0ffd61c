// SPDX-License-Identifier: MIT
/* Why the module has refused a request. It gives only a number, so this looks at the request. */
#include "internal.h"

#define ANY_REQUEST	0

#define NOT_PARKED	"the thread is not parked: it is running, blocked, or inside a clone"
#define TOO_MANY_RINGS	"this user's rings are at their limit; close some, or raise ulimit -l"

struct cause {
	unsigned long request;
	int error;
	const char *text;
};

/* The first that fits is taken. */
static const struct cause causes[] = {
	{ DETPMU_SETUP, EINVAL, "the back end is no DETPMU_BACKEND_*, or the clock no DETPMU_CLOCK_*" },
	{ DETPMU_SETUP, EOPNOTSUPP, "this back end cannot keep that clock here; try the AUTO ones" },
	{ DETPMU_SETUP, ENODEV, "this back end has no usable PMU here; \"detpmu info\" says why" },
	{ DETPMU_SETUP, EBUSY,
	  "perf, the NMI watchdog or firmware holds the PMU; see \"detpmu info\"" },
	{ DETPMU_SETUP, ENOSYS, "the kernel lacks a hook that the module needs; its log names it" },
	{ DETPMU_SET_GROUP, EINVAL,
	  "the group has too many events, an unknown type or flag, or a code without DETPMU_EVENT_RAW" },
	{ DETPMU_SET_GROUP, ENOSPC,
	  "this back end has no counter left for an event, or cannot count it at all; see \"detpmu info\" for what it can count, and try fewer events at a time" },
	{ DETPMU_SET_SAMPLING, EALREADY, "the session has a ring already; open another session" },
	{ DETPMU_SET_SAMPLING, EINVAL,
	  "give just one of every, interval_ns and DETPMU_SAMPLING_STEPS, a capacity that is a power of two, and a watermark within it" },
	{ DETPMU_SET_SAMPLING, ERANGE,
	  "every must be at least 100, interval_ns from 10 microseconds to an hour, and capacity at most 65,536" },
	{ DETPMU_SET_SAMPLING, EDQUOT, TOO_MANY_RINGS },
	{ DETPMU_SET_EXITS, EINVAL, "exits->flags has a bit that is no DETPMU_EXITS_* of this module" },
	{ DETPMU_CREATE_QUEUE, EINVAL, "a queue's capacity must be a power of two, such as 64" },
	{ DETPMU_CREATE_QUEUE, ERANGE, "a queue's capacity must be at most 4,096" },
	{ DETPMU_CREATE_QUEUE, EDQUOT, TOO_MANY_RINGS },
	{ DETPMU_CREATE_THREAD, EINVAL,
	  "a flag is unknown, SELF goes with AT_EXEC or KILL_ON_CLOSE, or PROBE or READABLE lacks SELF or the instruction clock" },
	{ DETPMU_ATTACH, ENOENT, "a thread has attached to this handle already; create another" },
	{ DETPMU_ATTACH, EEXIST, "the calling thread is under the control of detpmu already" },
	{ DETPMU_RUN, EBUSY,
	  "the thread is running or blocked; take its stop with detpmu_thread_wait() first" },
	{ DETPMU_RUN, ENXIO,
	  "DETPMU_RUN_TRACE needs a ring: call detpmu_session_sample() with DETPMU_SAMPLING_STEPS before the thread is made" },
	{ DETPMU_CALL, EBUSY, "the thread is not parked, or is in a call that may be restarted" },
	{ DETPMU_CALL, EINVAL,
	  "the call's number is too large, a flag is unknown, or its address holds no system call instruction" },
	{ DETPMU_CALL, EOPNOTSUPP,
	  "the thread has DETPMU_THREAD_SELF, or stands at a call of another word size" },
	{ DETPMU_SET_REGS, EINVAL,
	  "regs->pc is no user address, or is not aligned; or a position is on another clock" },
	{ DETPMU_SET_REGS, ERANGE, "the position's count is above DETPMU_MAX_COUNT" },
	{ DETPMU_SET_REGS, EOPNOTSUPP, "the session has a group, or samples by count" },
	{ DETPMU_SET_REGS, EBUSY, NOT_PARKED },
	{ DETPMU_READ_MEMORY, EBUSY, NOT_PARKED },
	{ DETPMU_READ_MEMORY, EIO, "the thread has no readable memory at that address" },
	{ DETPMU_WRITE_MEMORY, EBUSY, NOT_PARKED },
	{ DETPMU_WRITE_MEMORY, EIO,
	  "the thread has no writable memory at that address; code has to be patched" },
	{ DETPMU_GET_FILE, EBUSY, NOT_PARKED },
	{ DETPMU_GET_FILE, EBADF, "file->fd is not open in the thread" },
	{ DETPMU_COPY_FILE, EBUSY, "the thread is in an exec" },
	{ DETPMU_COPY_FILE, EBADF, "file->fd is not open in the thread" },
	{ DETPMU_GET_VECTORS, EAGAIN, "the thread has yet to leave its CPU; try again" },
	{ DETPMU_GET_VECTORS, EBUSY, "the thread is in an exec, or uses AMX and is not parked" },
	{ DETPMU_REGISTER, EEXIST, "the thread has had a turn in another queue, and stays with that" },
	{ DETPMU_RUN_QUEUE, ENODATA, "the queue is empty; call detpmu_queue_add() first" },
	{ DETPMU_RUN_QUEUE, ENOENT, "the first turn's thread has been closed" },
	{ DETPMU_RUN_QUEUE, EBUSY,
	  "the first turn's thread is running or blocked; take its stop with detpmu_thread_wait()" },
	{ DETPMU_RUN_QUEUE, ERANGE, "the first turn's target is not ahead of its thread" },
	{ DETPMU_RUN_QUEUE, EINVAL,
	  "a flag is unknown, or the first turn has another clock than the session or a margin without its flag" },
	{ DETPMU_ARM, EOPNOTSUPP, "only a handle with DETPMU_THREAD_SELF can be armed" },
	{ DETPMU_GET_COUNTS, EOPNOTSUPP,
	  "this needs DETPMU_THREAD_SELF; a controller finds the counts in the state" },

	{ ANY_REQUEST, EOPNOTSUPP, "a thread with DETPMU_THREAD_SELF cannot be controlled; arm it" },
	{ ANY_REQUEST, EPERM, "only the thread that has attached to this handle may do that" },
	{ ANY_REQUEST, ESRCH, "the thread has exited, or has been detached" },
	{ ANY_REQUEST, EINVAL, "a size is too small, a flag is unknown, or a reserved field is not zero" },
	{ ANY_REQUEST, E2BIG, "the structure's size is too large, or it has fields that are new to the module" },
	{ ANY_REQUEST, EFAULT, "a pointer leads to no memory of the caller's" },
	{ ANY_REQUEST, ENOTTY, "the loaded module is older than this library; load the new one" },
	{ ANY_REQUEST, EMFILE, "out of descriptors; each thread takes one, so raise ulimit -n" },
};

int detpmu_explain(int fd, unsigned long request, const void *argument, int error)
{
	if (fd < 0)
		return fail_because(error, "the handle only shows a state, or is a child's copy");
	/* Each structure begins with its size, and has more than that. */
	if (error == -EINVAL && argument && *(const uint32_t *)argument <= sizeof(uint32_t))
		return misuse("the structure's size field is not set; give it the structure's sizeof");

	for (size_t i = 0; i < sizeof(causes) / sizeof(*causes); i++) {
		if (causes[i].error == -error &&
		    (causes[i].request == request || causes[i].request == ANY_REQUEST))
			return fail_because(error, causes[i].text);
	}
	return system_result(error);
}

/* Returns NULL if the fault lies elsewhere. */
static const char *find_in_target(const struct detpmu_thread *thread, uint32_t flags,
				  const struct detpmu_position *target, uint64_t margin, int error)
{
	if (error == -ERANGE && target->count > DETPMU_MAX_COUNT)
		return "the target is above DETPMU_MAX_COUNT; DETPMU_FOREVER stands for none";
	if (error == -ERANGE)
		return "the target is not ahead of the thread: it is a position, and not a distance";
	if (error != -EINVAL)
		return NULL;
	if (target->clock != thread->clock)
		return "target.clock is not the session's; take it from detpmu_session_clock()";
	if (target->since && target->clock == DETPMU_CLOCK_INSTRUCTIONS)
		return "target.since must be zero on the instruction clock";
	if (margin && !(flags & DETPMU_RUN_MARGIN))
		return "a margin needs DETPMU_RUN_MARGIN";
	return NULL;
}

static const char *find_in_run(const struct detpmu_run *run, uint32_t reason)
{
	bool whole = run->size >= offsetof(struct detpmu_run, watches);
	uint32_t flags = run->flags;

	if (flags >= DETPMU_RUN_RETRY << 1)
		return "run->flags has a bit that is no DETPMU_RUN_*";
	if ((flags & DETPMU_RUN_SKIP) && reason != DETPMU_EXIT_SYSCALL &&
	    reason != DETPMU_EXIT_FAULT && reason != DETPMU_EXIT_RETURNED)
		return "DETPMU_RUN_SKIP is only for a stop at a system call or a fault";
	if (flags & DETPMU_RUN_RETRY)
		return "DETPMU_RUN_RETRY is only for a stop at a fault, and not with DETPMU_RUN_SKIP";
	if (whole && run->result && !(flags & DETPMU_RUN_SKIP))
		return "run->result needs DETPMU_RUN_SKIP";
	if (whole && run->timeout_ns && (flags & DETPMU_RUN_NOWAIT))
		return "run->timeout_ns does not go with DETPMU_RUN_NOWAIT";
	if ((flags & DETPMU_RUN_STEP) && (run->target.count || run->target.since))
		return "DETPMU_RUN_STEP takes no target";
	if (flags & DETPMU_RUN_USER)
		return "DETPMU_RUN_USER needs DETPMU_EXITS_SIGNALS, and watches that are aligned";
	return "a watch lacks DETPMU_RUN_STEP or DETPMU_RUN_USER or is not aligned, or a reserved field is not zero";
}

int detpmu_explain_run(const struct detpmu_thread *thread, const struct detpmu_run *run, int error)
{
	const char *cause = NULL;

	if (error == -EOPNOTSUPP && !(thread->flags & DETPMU_THREAD_SELF))
		cause = "this processor has no watchpoints for detpmu to use";
	else if ((error == -EINVAL || error == -ERANGE) && run->size >= DETPMU_RUN_FIRST_SIZE)
		cause = find_in_target(thread, run->flags, &run->target, run->margin, error) ?:
			find_in_run(run, thread->state->reason);
	return cause ? fail_because(error, cause) : error;
}

int detpmu_explain_arm(const struct detpmu_thread *thread, const struct detpmu_arm *arm, int error)
{
	if ((error != -EINVAL && error != -ERANGE) || arm->size < sizeof(*arm))
		return error;
	return fail_because(error,
			    find_in_target(thread, arm->flags, &arm->target, arm->margin, error) ?:
			    "arm->signal is no signal, or arm->flags has one that is for a controller");
}
