/* SPDX-License-Identifier: MIT */
/*
 * What the files of snapshots share.
 *
 * A snapshot is a fork of the program, the template, which stays parked in the namespaces of the
 * run that took it, under a pid that no run gets to. Each later run is a fork of the template, as
 * pid 2. What a fork shares, or leaves out, is put right; what cannot be ends the set-up.
 *
 * A function that returns a string gives NULL, or else completes "the program ...".
 */
#ifndef SCHED_SNAPSHOT_H
#define SCHED_SNAPSHOT_H

#include "engine.h"

#define PROGRAM_PID	2
/* Checkpoints have those below it, down to the hundred. */
#define TEMPLATE_PID	32647
#define NR_TEMPLATE_PIDS (TEMPLATE_PID % 100 + 1)
#define TEMPLATE_PATH	"proc/326"
#define CALL_WORDS	(DETPMU_MAX_CALLS / 32)

/* snapshot-descriptors.c */
struct descriptors {
	DECLARE_LIST(struct kept_file, kept);
	DECLARE_LIST(struct own_fd, own);
	int highest;		/* that the set-up has ever had open */
	bool writes_store;	/* one of them can */
	bool stands_for_all;	/* checkpoints, any of which may keep any open file */
};

/* Whether those that the thread has open could be rebuilt. Raises *@highest. */
const char *descriptors_check(struct thread *thread, int *highest);
const char *descriptors_save(struct descriptors *saved, struct thread *thread,
			     struct saved_store *store);
/* These three return false if they fail. The first is for the template, which keeps no others. */
bool descriptors_close_own(const struct descriptors *saved, struct thread *thread);
bool descriptors_rewind(const struct descriptors *saved);
bool descriptors_rebuild(const struct descriptors *saved, struct thread *thread);
void descriptors_grow_table(const struct descriptors *saved, struct thread *thread);
/* Whether the template has that open file too. */
bool descriptors_are_keeping(const struct descriptors *saved, const struct detpmu_file *file);
/* Whether the run's stdout and stderr are the files that were saved. */
bool descriptors_suit(const struct descriptors *saved, const struct detpmu_sched *sched);
void descriptors_free(struct descriptors *saved);
/* Where the link /proc/TID/@name leads. Returns false if that cannot be told. */
bool snapshot_read_link(const struct thread *thread, const char *name, char path[PATH_MAX]);
bool snapshot_fd_path(const struct thread *thread, int fd, char path[PATH_MAX]);
bool snapshot_is_deleted(const char *path);

/* snapshot-memory.c */
struct shared_memory {
	DECLARE_LIST(struct shared_range, ranges);
	bool writes_store;	/* a file of the store is mapped shared */
};

const char *memory_save(struct shared_memory *saved, struct thread *thread,
			struct saved_store *store);
bool memory_restore(const struct shared_memory *saved, struct thread *thread);
void memory_free(struct shared_memory *saved);
bool memory_is_one_mapping(struct thread *thread, unsigned long start, unsigned long length);

/* snapshot-calls.c. Each scope includes those before it. */
enum scope {
	SCOPE_CARRIED,	/* a fork carries the call's effect over, or that is rebuilt */
	SCOPE_SHOWN,	/* a checkpoint rebuilds it, or can see that it is still there */
	SCOPE_RUN,	/* its effect ends with the run's processes */
	SCOPE_WORLD,	/* its effect may outlast them */
	SCOPE_FORK,	/* it could show that the process is a fork, or that there is a template */
};

struct effect {
	enum scope scope;
	bool writes;		/* to the store, perhaps */
	bool shares;		/* it makes memory that a fork would share */
	bool descriptors;	/* whether those can be rebuilt may have changed */
	char does[96];		/* unless it is carried */
};

struct call_table {
	const struct call_kind *kinds[DETPMU_MAX_CALLS];
	const struct rule *rules[DETPMU_MAX_CALLS];	/* these two as a run begins with them */
	struct detpmu_exits exits;
	uint32_t all[CALL_WORDS];
	uint32_t watched[CALL_WORDS];	/* after the set-up */
	uint32_t checked[CALL_WORDS];	/* where there are checkpoints */
};

void call_table_fill(struct call_table *table, const struct detpmu_sched *sched);
/* @saved is NULL during the set-up. */
void call_effect(const struct call_table *table, const struct descriptors *saved,
		 struct thread *thread, const struct call *call, struct effect *effect);

/* snapshot-history.c: the calls of a policy's hooks in the set-up. */
struct history;

/* Put itself between the run and its policy. NULL for want of memory. */
struct history *history_begin(struct detpmu_sched *sched);
/* Whether the policy has so far done nothing but let the thread run. */
bool history_is_passive(const struct history *history, const struct thread *thread);
/* A policy wants to look into the thread there, and could not when that is played. */
bool history_has_fault(const struct history *history);
bool history_is_full(const struct history *history);
void history_end(struct history *history, struct detpmu_sched *sched);
/* Returns false if this policy would not have let the thread run to where it is. */
bool history_play(const struct history *history, struct thread *thread, struct detpmu_turn *turn);
/* Takes NULL. */
void history_free(struct history *history);
/* In snapshot.c. */
struct history *snapshot_history(const struct detpmu_sched *sched);

/* snapshot-template.c */
struct template {
	struct detpmu_sched *sched;	/* the run as it stood, with the template as its thread */
	struct detpmu_regs regs;
	unsigned long tid_address, robust_list;
	size_t robust_size;
	char cwd[PATH_MAX];
	struct saved_store *store;
	struct descriptors descriptors;
	struct shared_memory memory;
	bool dirty;			/* the store may have been written since */
};

/* While a page of the template's stack stands in for the scratch page. */
struct borrowed_page {
	unsigned long scratch;
	char bytes[PATH_MAX];
};

/* With @flags as for clone(2). The child has @tid, or else is killed and NULL returned. */
struct detpmu_thread *template_clone(struct thread *thread, unsigned long flags,
				     unsigned long tid_address, pid_t tid);
/* The current directory, the store, the descriptors and shared memory. */
const char *template_save_files(struct template *template, struct thread *thread);
/* These three are for a fork of the template, and return false if they fail. */
bool template_rebuild_files(const struct template *template, struct thread *thread);
bool template_borrow_page(const struct template *template, struct thread *thread,
			  struct borrowed_page *page);
bool template_return_page(struct thread *thread, const struct borrowed_page *page);

/* The thread stands before a call, and afterwards before its instruction. */
const char *template_take(struct template *template, struct turn_ctx *ctx, int requests);
/* Put back what the last run has changed of what it shares with the template. */
bool template_rewind(struct template *template);
/* Give @sched, which has no thread yet, a copy. Returns false if that fails. */
bool template_start(struct template *template, struct detpmu_sched *sched, int requests);
/* This kills it, unless another process has its descriptor too. */
void template_free(struct template *template);

#endif /* SCHED_SNAPSHOT_H */
