// SPDX-License-Identifier: MIT
/* Locks and leases on files. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "families.h"
#include "state.h"
#include "syscalls.h"

/* Two files that share this are merely held together. */
static uint64_t object_of(const struct detpmu_file *file)
{
	return file->inode << 1 | 1;
}

static int question_for(const struct call *call)
{
	int command = (int)call->args[1];

	if (command == F_OFD_SETLKW)
		return F_OFD_GETLK;
	/* F_GETLK and F_GETLK64 are each two below their F_SETLKW. */
	return command - 2;
}

/* A flock(2) that has to wait gives up what it had, so there is nothing to restore. */
static bool is_free(struct thread *thread, const struct call *call)
{
	bool wide = call->nr != SYS_fcntl || sizeof(long) == sizeof(off_t);
	struct flock range;
	unsigned long copy;

	if (call->nr == SYS_flock)
		return !sched_call(thread, SYS_flock, call->args[0], call->args[1] | LOCK_NB) &&
		       !sched_call(thread, SYS_flock, call->args[0], LOCK_UN);
	if (sched_read(thread, call->args[2], &range, wide ? sizeof(range) : sizeof(int[4])))
		return false;
	copy = sched_scratch(thread, &range, sizeof(range));
	return !sched_call(thread, call->nr, call->args[0], question_for(call), copy) &&
	       !sched_read(thread, copy, &range, sizeof(range)) && range.l_type == F_UNLCK;
}

static enum action take_released(struct thread *thread, struct call *call)
{
	return sched_done(call, thread->wait.sleep.result ?:
				sched_attempt(thread, call->nr, call->args));
}

/* The holder may be outside the run. So the inputs note each failure, and a replay waits alike. */
static enum action on_lock(struct thread *thread, struct call *call)
{
	struct wait *wait = &thread->wait;
	struct detpmu_file file;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	sched_may_block_on_sharers(thread);
	wait->members = true;
	if (!sched_draw_call_event(thread, call, NULL)) {
		sched_attempt_among(thread, call, object_of(&file));
		if (call->result && wait->outside)
			sched_store_call_event(thread, call, NULL);
	}
	if (!sched_was_cut_short(call->result) || wait->signalled)
		return sched_contend(thread, call, object_of(&file));
	if (wait->replayed && is_free(thread, call))
		return sched_sleep_in(thread, &(struct call){ .nr = SYS_pause }, take_released);
	wait->replayed = false;
	wait->signalled = false;
	return sched_contend(thread, call, object_of(&file));
}

enum action sched_lock_by_fcntl(struct thread *thread, struct call *call)
{
	if ((int)call->args[1] != F_SETLEASE)
		return on_lock(thread, call);
	thread->sched->leases = true;
	return sched_perform(thread, call) == -EAGAIN ? CALL_YIELD : CALL_DONE;
}

bool sched_close_locked(struct thread *thread, struct call *call)
{
	struct detpmu_file file;

	if (sched_file(thread, (int)call->args[0], &file) ||
	    !sched_hold_contenders(thread->sched, object_of(&file)))
		return false;
	sched_perform(thread, call);
	/* The last close of a file comes on the way back to user mode. */
	sched_call(thread, SYS_getpid, 0);
	sched_resume_contenders(thread->sched);
	return true;
}

static bool empties_file(long nr)
{
#ifdef SYS_truncate64
	if (nr == SYS_truncate64)
		return true;
#endif
	return nr == SYS_creat || nr == SYS_truncate;
}

/* An open that breaks the same leases as @call, and changes nothing. */
static bool probe_for(struct thread *thread, const struct call *call, struct call *probe)
{
	bool at = call->nr == SYS_openat || call->nr == SYS_openat2;
	uint64_t flags = O_WRONLY;

	if (call->nr == SYS_open || call->nr == SYS_openat)
		flags = call->args[1 + at];
	else if (at ? sched_read(thread, call->args[2], &flags, sizeof(flags)) :
		      !empties_file(call->nr))
		return false;
	*probe = (struct call){
		.nr = SYS_openat,
		.args = { at ? call->args[0] : (unsigned long)AT_FDCWD, call->args[at],
			  flags & (O_ACCMODE | O_NOFOLLOW) },
	};
	return !(flags & (O_PATH | O_EXCL | O_NONBLOCK));
}

static enum action after_lease(struct thread *thread, struct call *call)
{
	long fd = thread->wait.sleep.result;

	if (sched_was_cut_short(fd))
		return sched_done(call, fd);
	if (fd >= 0)
		sched_call(thread, SYS_close, fd);
	return thread->sched->rules[call->nr]->handle(thread, call);
}

bool sched_await_lease(struct thread *thread, struct call *call)
{
	struct detpmu_file file = {};
	struct call probe;
	long fd;

	if (!probe_for(thread, call, &probe))
		return false;
	fd = sched_call(thread, SYS_openat, probe.args[0], probe.args[1], probe.args[2] | O_PATH);
	if (fd < 0)
		return false;
	sched_file(thread, (int)fd, &file);
	sched_call(thread, SYS_close, fd);
	if (!S_ISREG(file.mode))
		return false;
	sched_may_block_on_sharers(thread);
	thread->wait.unrecorded = true;
	sched_sleep_in(thread, &probe, after_lease);
	return true;
}

const struct rule sched_lock_rules[] = {
	RULE(flock, on_lock),
	{}
};
