/* SPDX-License-Identifier: MIT */
/* What the command's gdb server has of a run, beyond the library's public functions. */
#ifndef SCHED_DEBUGGER_H
#define SCHED_DEBUGGER_H

#include <detpmu-sched.h>

/* The thread in its turn, before it runs on. */
struct sched_stop {
	uint32_t thread;
	bool is_settled;	/* it is parked between two instructions */
	bool needs_kernel;	/* the library is about to change its mappings */
	bool has_faulted;	/* its next instruction has raised @signal */
	int signal;		/* or else it stands at the start of the handler of this; or zero */
	const struct detpmu_switch *expected;	/* the end of its turn, or NULL */
};

/* It comes as zero. None of it changes what the program does. */
struct sched_resume {
	uint64_t until;		/* if not zero, a later count at which to be asked again */
	uint32_t flags;		/* DETPMU_RUN_STEP or DETPMU_RUN_USER */
	struct detpmu_watch watches[DETPMU_MAX_WATCHES];
};

typedef void sched_debugger_t(void *data, const struct sched_stop *stop,
			      struct sched_resume *resume);

/*
 * @debugger gets the policy's data. After a run with DETPMU_RUN_USER the library leaves the
 * program's memory alone until it has called this or the policy's switched().
 */
void sched_set_debugger(struct detpmu_sched *sched, sched_debugger_t *debugger);

/* Have a parked thread make a call. Returns its result, or a negative errno value. */
long sched_debug_call(struct detpmu_sched *sched, uint32_t thread, long nr,
		      const unsigned long args[6]);

/* At a FAULT stop: if the instruction is one that is pinned, do it and return true. */
bool sched_debug_emulate(struct detpmu_sched *sched, uint32_t thread);

/* The number after @key in /proc/@tid/status. Returns zero or a negative errno value. */
int sched_task_status(pid_t tid, const char *key, int base, uint64_t *value);

#endif /* SCHED_DEBUGGER_H */
