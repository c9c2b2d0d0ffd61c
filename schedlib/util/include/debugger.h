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

struct sched_debugger {
	/*
	 * It gets the policy's data. After a run with DETPMU_RUN_USER the library leaves the
	 * program's memory alone until it has called this or the policy's switched().
	 */
	void (*resume)(void *data, const struct sched_stop *stop, struct sched_resume *resume);
	/* The next call rules out all checkpoints so far: drop them. NULL if it takes none. */
	void (*spoilt)(void);
};

/* As detpmu_sched_open(), with a @debugger that outlives the run, or NULL. */
int sched_debug_open(const struct detpmu_sched_config *config,
		     const struct sched_debugger *debugger, struct detpmu_sched **sched);

/* Have a parked thread make a call. Returns its result, or a negative errno value. */
long sched_debug_call(struct detpmu_sched *sched, uint32_t thread, long nr,
		      const unsigned long args[6]);

/* At a FAULT stop: if the instruction is one that is pinned, do it and return true. */
bool sched_debug_emulate(struct detpmu_sched *sched, uint32_t thread);

/* At a SYSCALL stop that the library has not seen: the thread is about to make that call. */
void sched_debug_note_call(struct detpmu_sched *sched, uint32_t thread);

void sched_debug_read_vectors(struct detpmu_sched *sched, uint32_t thread,
			      struct detpmu_vectors *vectors);
/* For a parked thread, whose other registers are lost. It borrows the page of @stack. */
bool sched_debug_load_vectors(struct detpmu_sched *sched, uint32_t thread,
			      const struct detpmu_vectors *vectors, unsigned long stack);

/*
 * A checkpoint is taken in resume(), at a settled stop with no signal. The caller then forks: the
 * child keeps it, and the parent frees its own copy and runs on. Once the run has made way, a
 * process that keeps one can restore it, and return from resume() in the run's place.
 */
struct sched_checkpoint;

#define SCHED_CHECKPOINT_SLOTS	32

/* Returns NULL, or what completes "the program ...". Its bytes come off *@room. */
const char *sched_checkpoint_take(struct detpmu_sched *sched, unsigned int slot, uint64_t *room,
				  struct sched_checkpoint **checkpoint);
/* In the child: let go of the threads. The parent must not run on before that. */
void sched_checkpoint_keep(struct detpmu_sched *sched);
void sched_checkpoint_free(struct sched_checkpoint *checkpoint);
/* Kill the fork of the program that is in @slot, which is then free. */
void sched_checkpoint_drop(struct detpmu_sched *sched, unsigned int slot);
/* Kill the program. The caller can only exit after this, or after a restore that has failed. */
void sched_checkpoint_make_way(struct detpmu_sched *sched);
bool sched_checkpoint_restore(struct detpmu_sched *sched, struct sched_checkpoint *checkpoint);

/* The number after @key in /proc/@tid/status. Returns zero or a negative errno value. */
int sched_task_status(pid_t tid, const char *key, int base, uint64_t *value);

#endif /* SCHED_DEBUGGER_H */
