/* SPDX-License-Identifier: GPL-2.0 */
/* Sessions, events, and programs that are counted or stopped. */
#ifndef TOOLS_CONTROL_H
#define TOOLS_CONTROL_H

#include <detpmu.h>
#include <linux/detpmu.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "util.h"

/* The options that commands share. */

struct options {
	bool json;
	bool no_pin;
	bool has_margin;
	uint32_t backend;
	uint64_t margin;
	const char *output;	/* NULL: stderr */
	char **program;
	const char *schedule;	/* the one to be read */

	/* The scheduler's. */
	uint32_t clock;		/* DETPMU_CLOCK_AUTO unless given */
	uint32_t cpus;		/* zero unless given */
	DECLARE_LIST(char *, variables);	/* the names given with --env */
	const char **shares;	/* up to a NULL, or NULL */
	const char *keep;
};

/* events.c: the events that -e names. */

struct event {
	char *name;		/* as it was given */
	struct detpmu_event spec;
};

struct events {
	struct event *at;
	size_t count;
};

/* Add "NAME,NAME,...". Dies on a name that means nothing. */
void events_add_list(struct events *events, const char *text);
void events_free(struct events *events);

/* margins.c: what earlier commands have learnt of this machine's skid. Neither ever fails. */

/* Start @session, which is new, from the margin that is kept for it. */
void margins_recall(struct detpmu_session *session);
/* If the latest session has seen a skid beyond that, keep a wider one. Returns whether it did. */
bool margins_keep(const struct detpmu_session *session);

/* session.c: getting a session, or dying with the reason. */

/* Each is NULL past the last. */
const char *session_backend_name(uint32_t backend);
const char *session_clock_name(uint32_t clock);

void session_get_info(struct detpmu_info *info);

/*
 * Open a session that counts @group, which may be NULL. Returns NULL if an event
 * was refused, and dies on any other failure.
 */
struct detpmu_session *session_try(uint32_t backend, uint32_t clock, struct detpmu_group *group);

/* The same for all of @events, which may be NULL. @fewer is as for refusal_explain(). */
struct detpmu_session *session_open(uint32_t backend, uint32_t clock, const struct events *events,
				    const char *fewer);

/* Before a program starts: say so if it is going to be stepped for want of a PMU. */
void session_announce_fallback(const struct detpmu_session *session);

/* End a text record with "clock NAME, back end NAME", or a JSON one with those keys. */
void session_name_text(const struct detpmu_session *session);
void session_name_json(const struct detpmu_session *session);

/* On the branch clock, add a position's "since". */
void session_since_json(const struct detpmu_session *session, uint64_t since);

/* doubts.c: why a count may be wrong: the module's DETPMU_DOUBT_* and one of our own. */

/* A part of the process tree ran without being counted. */
#define DOUBT_DETACHED	(1U << 31)

/* Add the names to the report: as "a, b", or as the array "doubts". */
const char *doubts_first_name(uint32_t doubts);
void doubts_text(uint32_t doubts);
void doubts_json(uint32_t doubts);

/* Give the cause and the fix of each on stderr. Returns true if one means we failed. */
bool doubts_explain(uint32_t doubts);

/* errors.c: why a session, or its fast back end, cannot be had, and what to do about it. */

#define EXPLAIN_MAX_OBSTACLES	4

struct explanation {
	const char *name;	/* stable, for JSON */
	const char *cause;
	const char *fix;
};

/* @error is from detpmu_get_info(), detpmu_session_open() or detpmu_session_fallback(). */
struct explanation explain(int error);

/* The same, for a session that was to use the shared back end. */
struct explanation explain_shared(int error);

/* Who holds the counters that are not free. All NULL for nobody. */
struct explanation explain_holder(const struct detpmu_info *info);

/* All that stands in the way and shows without calibrating. Needs no module. */
size_t explain_machine(struct explanation found[EXPLAIN_MAX_OBSTACLES]);

/* refusal.c: why an event cannot be counted, and what to count in its place. */

/*
 * One line on stderr for @event, which @backend refused with @status. @fewer says
 * how the command can do with fewer counters.
 */
void refusal_explain(const struct event *event, uint32_t status, uint32_t backend,
		     const char *fewer);

/* overshoots.c: a run's overshoots, and the margin that would have prevented them. */

struct overshoots {
	uint64_t count;
	uint64_t worst;
	uint64_t needed;
};

void overshoots_add(struct overshoots *overshoots, uint64_t size, uint64_t margin);

/* If there were any among the @things, say so with the fix, and return true. */
bool overshoots_explain(const struct overshoots *overshoots, const char *things,
			const struct detpmu_session *session);

/* passes.c: divide events into groups that each fit the PMU: one for each run of the program. */

struct pass {
	struct detpmu_session *session;
	size_t count;
	size_t event[DETPMU_MAX_EVENTS];	/* each member's index in the list */
};

/*
 * Fill in @passes, which has room for one per event, and return how many it took.
 * Dies, before anything has run, if an event has no place in any; or, unless
 * @several, if one pass is not enough.
 */
size_t passes_plan(struct pass *passes, const struct events *events, uint32_t backend,
		   bool several);

/* program.c: the program's first process: starting it, signalling it, and its status. */

struct program {
	pid_t child;		/* the program, or its stand-in outside the namespace */
	pid_t pid;		/* the program itself, as we see it */
	int signal_fd;		/* readable when program_serve_signals() has work */
	bool told_to_end;	/* we have had SIGINT, SIGTERM or the like */
	bool ended;
	int status;		/* once it has ended: as a shell would give it */
};

/* Start options->program and return its thread at its first stop, or exit. */
struct detpmu_thread *program_start(struct program *program, struct detpmu_session *session,
				    const struct options *options);

/* Pass on the signals that were sent to us, and notice the program's end. */
void program_serve_signals(struct program *program);

/* At an EXEC stop: pin the bytes behind AT_RANDOM. */
void program_pin_exec(struct detpmu_thread *thread);

/* tree.c: run a program and follow all its threads, forks and execs to their end. */

struct tree_thread {
	/* For the command. */
	const struct detpmu_state *state;
	struct detpmu_cost cost;	/* since the command last saw this thread */
	uint64_t target;		/* to be set by each hook that lets it run */
	uint64_t cursor;		/* the command's own; zero at each position 0 */
	void *data;			/* likewise, but NULL only at first */

	/* For tree.c. */
	struct detpmu_thread *handle;
	struct detpmu_queue *queue;	/* for its planned turns, if it has had enough stops */
	uint32_t stops;

	LIST_ENTRY(tree_thread) link;
};

struct tree {
	const struct options *options;
	struct detpmu_session *session;
	uint32_t run_flags;		/* DETPMU_RUN_INEXACT, or zero */
	void *data;			/* for the hooks */

	/* Optional: a thread is at position 0. Its target is DETPMU_FOREVER. */
	void (*begin)(void *data, struct tree_thread *thread);
	/* Needed if targets are set: a thread is at its target, or past it. */
	void (*arrive)(void *data, struct tree_thread *thread);
	/* Likewise: a clone, exec or exit came at @position, past all targets below @limit. */
	void (*miss)(void *data, struct tree_thread *thread, const struct detpmu_position *position,
		     uint64_t limit, uint32_t doubts);
	/* A thread's clock has ended at @count: it exited, execed or was let go. */
	void (*end)(void *data, struct tree_thread *thread, uint64_t count);
	/*
	 * Optional, and lets the thread run on before arrive(): the target that it will have after
	 * so many more that it reaches, or DETPMU_FOREVER if it is not to go beyond the one before.
	 */
	uint64_t (*foresee)(void *data, const struct tree_thread *thread, uint32_t later);
	/* Optional: a row of arrivals begins or ends that have come about already. */
	void (*batch)(bool begins);
	/* For a session that samples: its ring has reached the watermark. */
	void (*drain)(void *data);

	/* If arrive() sets this, the run ends there: the program goes to gdb. */
	const struct tree_thread *for_gdb;

	/* Results. */
	uint64_t threads;		/* how many there were in all */
	uint32_t doubts;		/* about any of them: see doubts.h */
	bool failed;			/* the module ran out of resources */
};

/* Returns the program's exit status, or gdb's. */
int tree_run(struct tree *tree);

#endif /* TOOLS_CONTROL_H */
