// SPDX-License-Identifier: MIT
/* Calls that make threads and processes, wait for them, and signal them. */
#include <linux/sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "core.h"
#include "families.h"
#include "format.h"
#include "virt.h"

static enum action on_clone(struct thread *thread, struct call *call)
{
	uint64_t flags = call->args[0];

	if (call->nr == SYS_fork)
		flags = 0;
	else if (call->nr == SYS_vfork)
		flags = CLONE_VM | CLONE_VFORK;
	else if (call->nr == SYS_clone3 && sched_read(thread, call->args[0], &flags, sizeof(flags)))
		return CALL_PROCEED;
	sched_cloning(thread, flags);
	return flags & CLONE_VFORK ? CALL_MAY_BLOCK : CALL_PROCEED;
}

/* The waitid(2) that waits for what @call does, and reaps nothing. */
static struct call peek_at(const struct call *call)
{
	struct call peek = { .nr = SYS_waitid };
	pid_t pid = (pid_t)call->args[0];

	if (call->nr == SYS_waitid) {
		peek.args[0] = call->args[0];
		peek.args[1] = call->args[1];
		peek.args[3] = call->args[3] | WNOWAIT;
	} else {
		peek.args[0] = pid > 0 ? P_PID : pid == -1 ? P_ALL : P_PGID;
		peek.args[1] = pid > 0 ? pid : -pid;
		peek.args[3] = call->args[2] | WEXITED | WNOWAIT;
	}
	return peek;
}

/* Only the siginfo of a waitid(2) tells whether it has found a child, and so written a usage. */
static bool has_found_child(struct thread *thread, const struct call *call)
{
	pid_t pid;

	if (call->nr != SYS_waitid)
		return call->result > 0;
	if (call->result || !(call->args[3] & WNOHANG))
		return !call->result;
	return !sched_read(thread, call->args[2] + offsetof(siginfo_t, si_pid), &pid,
			   sizeof(pid)) && pid;
}

static enum action on_wait(struct thread *thread, struct call *call);

static enum action await_child(struct thread *thread, const struct call *peek)
{
	/* No file is on such a device. */
	struct wait_key key = { UINT64_MAX, sched_process(thread)->pid, (uint32_t)peek->args[3] };
	enum action action = sched_sleep_in(thread, peek, on_wait);

	if (peek->args[0] != P_ALL || (peek->args[3] & __WNOTHREAD))
		return action;
	return sched_wait_exclusively(thread, &key, action);
}

static enum action on_wait(struct thread *thread, struct call *call)
{
	bool yields = call->nr != SYS_waitid ||
		      sched_yields_in_polls(sched_setting(sched_of(thread)));
	struct call peek = peek_at(call);

	if (call->nr == SYS_waitid && (call->args[3] & WNOHANG) && !call->args[2] &&
	    (yields || call->args[4]))
		call->args[2] = sched_scratch(thread, NULL, 0);
	call->result = sched_attempt(thread, call->nr, call->args);
	if (sched_restarts(call->result) && !sched_wait(thread)->signalled)
		return await_child(thread, &peek);
	if (!has_found_child(thread, call))
		return !call->result && yields ? CALL_YIELD : CALL_DONE;
	sched_pin_wait(thread, call);
	return CALL_DONE;
}

/* A policy can act while the thread is still there. Its end releases its locks. */
static enum action on_exit_call(struct thread *thread, struct call *call)
{
	sched_hold_contenders(sched_of(thread), ANY_OBJECT);
	return CALL_PROCEED;
}

static enum action send_signal(struct thread *thread, struct call *call, int number)
{
	sched_perform(thread, call);
	sched_note_wakeups(thread, sched_is_stop_signal(number));
	return CALL_DONE;
}

static enum action on_kill(struct thread *thread, struct call *call)
{
	if (sched_stop_job(thread, call))
		return sched_done(call, 0);
	return send_signal(thread, call, (int)call->args[1]);
}

static enum action on_tgkill(struct thread *thread, struct call *call)
{
	return send_signal(thread, call, (int)call->args[2]);
}

static enum action on_ptrace(struct thread *thread, struct call *call)
{
	const char *obstacle = sched_ptrace_obstacle(call);

	if (!obstacle || !sched_closes_table(sched_setting(sched_of(thread))))
		return send_signal(thread, call, SIGSTOP);
	sched_end(sched_of(thread), DETPMU_FAILED,
		  "the program uses ptrace with %s, which cannot be scheduled; run it without its tracer, and debug it with replay --gdb",
		  obstacle);
	return sched_done(call, -EIO);
}

const struct rule sched_process_rules[] = {
	RULE(clone, on_clone),
	RULE(clone3, on_clone),
	RULE(fork, on_clone),
	RULE(vfork, on_clone),
	RULE(exit_group, on_exit_call),
	RULE(wait4, on_wait),
	RULE(waitid, on_wait),
#ifdef SYS_waitpid
	RULE(waitpid, on_wait),
#endif
	RULE(kill, on_kill),
	RULE(tkill, on_kill),
	RULE(rt_sigqueueinfo, on_kill),
	RULE(pidfd_send_signal, on_kill),
	RULE(tgkill, on_tgkill),
	RULE(rt_tgsigqueueinfo, on_tgkill),
	RULE(ptrace, on_ptrace),
	{ 0 },
};
