// SPDX-License-Identifier: MIT
/*
 * Calls that are fine but for some of their uses. Most of those would have one member wait for
 * another where it cannot give up its turn.
 */
#include <linux/seccomp.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "families.h"
#include "syscalls.h"
#include "virt.h"

#define PERSONALITY_QUERY	0xffffffffU
#define TRACED_EVENTS		(PTRACE_O_MASK & ~(PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD))

void sched_refuse_fuse(struct detpmu_sched *sched)
{
	sched_end(sched, DETPMU_FAILED,
		  "the program serves a FUSE file system, which cannot be scheduled; mount that before the run");
}

static enum action on_mount(struct thread *thread, struct call *call)
{
	char type[sizeof("fuseblk.")] = "";

	sched_read_string(thread, call->args[call->nr == SYS_mount ? 2 : 0], type, sizeof(type));
	if (!strncmp(type, "fuse", strlen("fuse")) && strcmp(type, "fusectl") != 0)
		sched_refuse_fuse(sched_of(thread));
	return CALL_PROCEED;
}

static enum action on_seccomp(struct thread *thread, struct call *call)
{
	if ((unsigned int)call->args[0] != SECCOMP_SET_MODE_FILTER ||
	    !(call->args[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER))
		return CALL_PROCEED;
	sched_name_refused(thread, "SECCOMP_FILTER_FLAG_NEW_LISTENER");
	return sched_done(call, -EINVAL);
}

/* The layout stays pinned. */
static enum action on_personality(struct thread *thread, struct call *call)
{
	if ((unsigned int)call->args[0] == PERSONALITY_QUERY)
		return CALL_PROCEED;
	return sched_done(call, sched_call(thread, call->nr, call->args[0] | ADDR_NO_RANDOMIZE));
}

/* A tracer may stop, read and change its tracee. The rest would meet our own steps and calls. */
const char *sched_ptrace_obstacle(const struct call *call)
{
	switch (call->args[0]) {
	case PTRACE_SINGLESTEP:
		return "PTRACE_SINGLESTEP";
	case PTRACE_SINGLEBLOCK:
		return "PTRACE_SINGLEBLOCK";
	case PTRACE_SYSCALL:
		return "PTRACE_SYSCALL";
	case PTRACE_SYSEMU:
	case PTRACE_SYSEMU_SINGLESTEP:
		return "PTRACE_SYSEMU";
	case PTRACE_SEIZE:
	case PTRACE_SETOPTIONS:
		return call->args[3] & TRACED_EVENTS ? "the PTRACE_O_TRACE options" : NULL;
#ifdef __x86_64__
	case PTRACE_POKEUSER:
		return call->args[2] >= offsetof(struct user, u_debugreg) ? "debug registers" :
									    NULL;
#else
	case PTRACE_SET_DEBUGREG:
	case PPC_PTRACE_SETHWDEBUG:
		return "debug registers";
#endif
	default:
		return NULL;
	}
}

const struct rule sched_refusal_rules[] = {
	RULE(mount, on_mount),
	RULE(fsopen, on_mount),
	RULE(seccomp, on_seccomp),
	RULE(personality, on_personality),
	{}
};
