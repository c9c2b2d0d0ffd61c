/* SPDX-License-Identifier: GPL-2.0 */
/* A replica is a process that replays the schedule, as far as the gdb server orders it to. */
#ifndef TOOLS_REPLICA_H
#define TOOLS_REPLICA_H

#include <stdatomic.h>

#include "packet.h"
#include "schedule.h"

/* A state of the run: before an instruction, at a fault, at a handler's start, or at a switch. */
struct moment {
	uint64_t ticks;		/* of all threads */
	uint32_t thread;	/* whose turn it is in, or ends; zero for no moment */
	bool is_switch;
	uint64_t count;		/* of that thread */
	/*
	 * It has had so many moments since its count became that. On the branch clock, one that
	 * has not been stepped from there counts from its first moment whose hash is @anchor.
	 */
	uint64_t since;
	uint64_t anchor;
};

enum place_kind {
	PLACE_MOMENT,
	PLACE_POSITION,		/* the first moment from its thread, count and since */
	PLACE_TICKS,		/* the first from its ticks */
	PLACE_SWITCH,		/* @number, or with zero the start */
	PLACE_DEATH,		/* the last before its thread exits, at switch @number */
	PLACE_BEGINNING,	/* of the program that is being debugged */
};

struct place {
	enum place_kind kind;
	struct moment moment;	/* its ticks may be zero for not known */
	uint64_t number;
};

/* Finds a run's failure, or else its last exit, in its switches. It starts as zero. */
struct ending {
	struct place crash, last_exit;
	struct place last;	/* the last switch so far */
	char note[32];		/* of that, if it is an exit */
};

/* @ticks are those of all threads, and @moved is false if its thread got no further in the turn. */
void ending_add(struct ending *ending, const struct detpmu_switch *change, uint64_t ticks,
		bool moved);
/* After the last switch. @status is as from wait(2). */
struct place ending_place(const struct ending *ending, bool finished, int status);

/* One program in one process. Both are the same in every replica. */
struct focus {
	uint32_t process;	/* its first thread; zero for that of the place's thread */
	uint32_t space;		/* zero for whichever it has */
};

#define MAX_BREAKPOINTS		4096
#define MAX_WATCHPOINTS		32
#define MAX_WATCHED		4096	/* bytes, for each */

struct breakpoint {
	uint64_t address;
	uint64_t code;		/* what was there when it was set */
};

struct watchpoint {
	uint64_t address, length;
	bool reads;		/* hit it too */
};

/* What the server shares with all replicas. It is constant while one that heeds it runs. */
struct common {
	struct focus focus;
	size_t nr_breakpoints, nr_watchpoints;
	struct breakpoint breakpoints[MAX_BREAKPOINTS];
	struct watchpoint watchpoints[MAX_WATCHPOINTS];
	uint64_t passed_signals;	/* bit n - 1: a handler of signal n is no stop */
	uint64_t module_id_offset;	/* in the C library's struct link_map, or zero */
	uint64_t furthest;		/* one more than the ticks that any has paused at */
	uint32_t clock, backend;
	uint32_t retries;		/* for the present command */
	uint32_t margin;		/* the least */
	uint32_t restores, failed_restores;
	bool avoids_checkpoints;	/* a replica that took some has diverged */
};

enum order_kind {
	ORDER_FORWARD,
	ORDER_BACKWARD,		/* through its own history */
	ORDER_SEEK,		/* to @place, past all breakpoints */
	ORDER_SCAN,		/* likewise, but find the last hit on the way */
	ORDER_PACKET,		/* answer one that inspects or changes the program */
	ORDER_MEASURE,
};

struct order {
	enum order_kind kind;
	uint32_t thread;	/* the one that gdb has named */
	bool steps;		/* until that has done or undone one instruction */
	bool alone;		/* the other threads hit nothing */
	bool may_defer;		/* FORWARD: see EVENT_DEFERRED */
	bool once;		/* BACKWARD: to the moment before, whichever that is */
	struct place place;
	bool needs_past;	/* SEEK: the history is to have the moment before */
	bool is_behind;		/* SEEK: it is not to run on */
	bool restores;		/* SEEK, SCAN: only by way of a checkpoint */
	bool parks;		/* SEEK: it is to take no checkpoints */
	uint64_t history;	/* SEEK: keep it for at least so many ticks */
	uint64_t budget;	/* SCAN: after so many traps it may skip ahead */
};

enum event_kind {
	EVENT_NONE,
	EVENT_DONE,		/* it has stepped, arrived or answered */
	EVENT_BREAKPOINT,
	EVENT_WATCHPOINT,
	EVENT_SIGNAL,
	EVENT_INTERRUPTED,
	EVENT_DEFERRED,		/* others come before its step, so nothing has moved */
	EVENT_EXEC,
	EVENT_EXITED,		/* the process */
	EVENT_THREAD_GONE,	/* the one that was to run alone */
	EVENT_BEGINNING,
	EVENT_END,		/* of a run that leaves the process alive */
	EVENT_FORGOTTEN,	/* its history goes back no further */
	EVENT_PASSED,		/* it is past the place, or has become a copy */
	EVENT_COPY_LOST,
	EVENT_RETRY,		/* an overshoot or a doubt has ended the run */
	EVENT_FAILED,		/* anything else has, and it has said what */
};

struct report {
	enum event_kind event;
	struct moment at;
	struct focus focus;
	uint32_t thread;	/* to be selected: a live one of the process; or zero */
	pid_t tid;		/* of one such, as we see it */
	char registers[128];	/* some of @thread's, for a stop reply */
	bool is_copy;		/* gdb has made it run what the recording never did */
	int signal;		/* that is due at the moment */
	int number;		/* the signal, the index of the watchpoint, or a wait status */
	/* If there is one: where the event is, beyond its history; or where that begins. */
	struct moment elsewhere;
	/* SCAN: the last hit is that, and it has looked from here, or from the beginning. */
	struct moment from;
	struct ending ending;	/* of its switches so far */
	uint64_t resident;	/* MEASURE: bytes */
};

#define MAX_CHECKPOINTS		24
#define CHECKPOINT_COUNTS	1024

/* A fork of a replica, and of its program, from which it can go on again. */
struct checkpoint {
	pid_t pid;		/* of the former; zero for none */
	uint32_t thread;	/* in its turn */
	uint64_t ticks, bytes;
	uint32_t threads;	/* so far */
	uint64_t counts[CHECKPOINT_COUNTS];	/* DETPMU_FOREVER for one that has gone */
};

struct checkpoints {
	struct checkpoint at[MAX_CHECKPOINTS];
	uint64_t room;		/* for them all, in bytes; the server sets it */
	char obstacle[128];	/* what the program did at the last attempt, if that failed */
	pid_t successor;	/* the one that is to take over when the replica exits */
};

/* The latest that is no later than @ticks, or NULL. */
const struct checkpoint *checkpoints_before(const struct checkpoints *all, uint64_t ticks);
uint64_t checkpoints_bytes(const struct checkpoints *all);

/* What the server shares with one replica. A byte on their socket hands it over. */
struct mailbox {
	struct order order;
	struct report report;
	struct packet request, reply;
	struct checkpoints checkpoints;
	atomic_bool interrupt;
	/* The server ends it by shutting the socket down. The last reports as a replay does. */
	bool is_last;
	int status;
};

/* The same for every replica. */
struct replay_source {
	const struct options *options;
	const struct schedule_file *file;
	const char *program;
	struct detpmu_journal *journal;
	off_t stdin_offset;	/* negative unless that is a regular file */
};

/* In a new child, whose first order is in @own. */
_Noreturn void replica_main(const struct replay_source *source, struct common *shared,
			    struct mailbox *own, int socket);

#endif /* TOOLS_REPLICA_H */
