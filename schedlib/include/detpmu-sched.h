/* SPDX-License-Identifier: MIT */
/*
 * libdetpmu-sched: run a process tree one thread at a time, the same way every time.
 *
 * The library supplies virtual time and pins what else would vary. A policy, or a
 * schedule that is being replayed, says which thread runs and for how long.
 *
 * Functions that can fail return a negative errno value. None prints, exits or
 * installs a signal handler. Use a run from one thread only.
 */
#ifndef DETPMU_SCHED_H
#define DETPMU_SCHED_H

#include <detpmu-schedule.h>
#include <detpmu.h>

#ifdef __cplusplus
extern "C" {
#endif

struct detpmu_sched;

/* End the turn wherever the interrupt lands after @until. Cheap, but not repeatable. */
#define DETPMU_TURN_INEXACT		(1U << 0)
/* Step the thread, and call the policy's step(). The session needs a ring of 4,096 steps. */
#define DETPMU_TURN_TRACE		(1U << 1)

/* Who runs, and how far. A turn also ends when its thread blocks, yields, execs or exits. */
struct detpmu_turn {
	uint32_t thread;
	uint32_t flags;		/* DETPMU_TURN_* */
	uint64_t until;		/* a count of the thread's, or DETPMU_FOREVER */
	uint64_t real_ns;	/* if not zero, it also ends after this much real time */
};

/* What can happen in the course of a turn. */
enum detpmu_incident {
	DETPMU_REACHED,		/* the thread stands at turn->until */
	DETPMU_COMPANY,		/* it has made or woken other threads */
	DETPMU_CALLING,		/* it stands before a system call that the library handles */
	DETPMU_FAULTING,	/* an instruction has raised a signal, not yet delivered */
};

/* Each hook gets the @data of the configuration. Only choose() is needed, and not for replay. */
struct detpmu_policy {
	/*
	 * Fill in @turn, which comes as the first runnable thread with no end. If it
	 * names a thread that has a timeout, virtual time jumps until that thread wakes.
	 */
	void (*choose)(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn);
	/*
	 * May change all of @turn but its thread. The turn ends at the first position
	 * that can be named once the thread's count is no less than turn->until.
	 */
	void (*revise)(void *data, struct detpmu_sched *sched, uint32_t incident,
		       struct detpmu_turn *turn);
	/* A turn has ended, and nothing has run since. */
	void (*switched)(void *data, struct detpmu_sched *sched,
			 const struct detpmu_switch *change);
	/* step->position.count is as in a switch. The thread has since run on, and is parked. */
	void (*step)(void *data, struct detpmu_sched *sched, uint32_t thread,
		     const struct detpmu_step *step);
};

/*
 * What a policy adds to have its turns planned. It is shown the run as that will stand if every
 * turn before ends at its @until, and fills in @turn as choose() then will, changing nothing but
 * *@cursor, which is zero for the first. Returning true also promises that revise() will let the
 * turn before end there. Only counts, standings, the runnable threads and the summary are ahead.
 *
 * Where it has been called, the other hooks may find that threads have run on since.
 */
typedef bool (*detpmu_plan_t)(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			      struct detpmu_turn *turn);

/* The @data of the built-in policies. Under each, a thread that is alone runs on. */
struct detpmu_slices {
	uint64_t quantum;	/* in ticks */
	uint64_t seed;		/* advances with each draw */
};

/* Any other thread, for 1 to 2 * quantum ticks. */
extern const struct detpmu_policy detpmu_policy_random;
/* The thread that has waited longest, for exactly quantum ticks. */
extern const struct detpmu_policy detpmu_policy_round_robin;
/* Likewise, for about quantum ticks, or if that is zero for some real milliseconds. */
extern const struct detpmu_policy detpmu_policy_timed;

/* For config.plan, beside the policies of those names. */
bool detpmu_plan_random(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			struct detpmu_turn *turn);
bool detpmu_plan_round_robin(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			     struct detpmu_turn *turn);

/* A number below @limit, or any if that is zero. The sequence is the same on every machine. */
uint64_t detpmu_draw(uint64_t *seed, uint64_t limit);

/*
 * A private world for runs of one command, one at a time. Each starts from the real files,
 * and has its own IPC and loopback. What it writes is seen by no other.
 */
struct detpmu_sandbox;

/*
 * @shares are the paths, and "net", that stay real, up to a NULL; or NULL. Close *@sandbox
 * even after a failure, which its message explains. After a fork, the child may only close it.
 */
int detpmu_sandbox_open(const struct detpmu_setting *setting, const char *const *shares,
			struct detpmu_sandbox **sandbox);
const char *detpmu_sandbox_message(const struct detpmu_sandbox *sandbox);
void detpmu_sandbox_close(struct detpmu_sandbox *sandbox);

/* Have later runs not see the file @path, which need not exist yet. Takes up to 16. */
int detpmu_sandbox_hide(struct detpmu_sandbox *sandbox, const char *path);

/*
 * Count the files, links and new directories that the last run wrote, and name the @first.
 * Unless @directory is NULL, copy each to its full path under that, for our eyes only.
 */
long detpmu_sandbox_keep(const struct detpmu_sandbox *sandbox, const char *directory, char *first,
			 size_t size);

/*
 * What a replay has taken from the outside and given to it. A later attempt at the same replay,
 * with the same journal, gets that input again, and does not repeat that output. The program's
 * other effects are a sandbox's to take back. Attempts in forked processes share it too.
 */
struct detpmu_journal;

/* Keep the switches too. Later attempts then take the same schedule, not one that is rewound. */
#define DETPMU_JOURNAL_SWITCHES		(1U << 0)

int detpmu_journal_open(uint32_t flags, struct detpmu_journal **journal);
/* Why there can be no further attempt, or NULL. */
const char *detpmu_journal_obstacle(const struct detpmu_journal *journal);
/* Takes NULL. */
void detpmu_journal_close(struct detpmu_journal *journal);

/*
 * A copy of the program at the end of its set-up, from which later runs start. The first run takes
 * it, before its first clone or at the last earlier point that can be rebuilt. A policy's hooks are
 * called for the set-up all the same; in those calls a thread's handle has only its state.
 *
 * Give it to every run in one sandbox, with one session and setting. stdin has the same contents
 * each time, and stdout and stderr are the same regular files, or /dev/null. A replay, and a run
 * that stores inputs, start from the exec.
 */
struct detpmu_snapshot;

struct detpmu_snapshot_info {
	uint64_t ticks;		/* that lie before it; zero if runs start from the exec */
	uint64_t runs;		/* that have started from it */
	const char *obstacle;	/* why it is not at the first thread, or NULL */
};

int detpmu_snapshot_open(struct detpmu_snapshot **snapshot);
/* Kept up to date, and good until the close. */
const struct detpmu_snapshot_info *detpmu_snapshot_info(const struct detpmu_snapshot *snapshot);
/* Between runs, and before the sandbox. After a fork, the child may only do this. Takes NULL. */
void detpmu_snapshot_close(struct detpmu_snapshot *snapshot);

/* Use @margin as given. */
#define DETPMU_SCHED_MARGIN		(1U << 0)
/* Give the program @stdio in place of the caller's descriptors. */
#define DETPMU_SCHED_STDIO		(1U << 1)
/* Show it the kinds in setting->stdio, not the true ones. Replay always does. */
#define DETPMU_SCHED_KEEP_KINDS		(1U << 2)
/*
 * Call the policy's choose() and revise() in a replay too. The turn's thread and end are the
 * schedule's; turn->until is only a place for revise() to be called.
 */
#define DETPMU_SCHED_WATCH		(1U << 3)
/* Plan the turns of a replay. One that diverges may have run on from there. */
#define DETPMU_SCHED_PLAN		(1U << 4)

struct detpmu_sched_config {
	uint32_t size;				/* of this structure */
	uint32_t flags;				/* DETPMU_SCHED_* */
	struct detpmu_session *session;		/* for one run at a time */
	const struct detpmu_setting *setting;	/* flags, argv, envp and cpus; or NULL to replay */
	struct detpmu_schedule *replay;
	struct detpmu_writer *record;		/* optional; is begun, added to and ended */
	const struct detpmu_policy *policy;
	void *data;
	uint64_t margin;
	int stdio[3];
	/* Optional. Names a thing that can differ between runs, once. */
	void (*warn)(const char *text);
	/* Optional. Runs in the child, before it is pinned. */
	void (*prepare)(void);

	/* @size may end here. What lies beyond it counts as zero. */
	struct detpmu_sandbox *sandbox;		/* optional */
	/* If not zero: STUCK once only the outside can wake it, and has not for this long. */
	uint64_t idle_limit_ns;
	struct detpmu_journal *journal;		/* optional, with @replay */
	const struct detpmu_inputs *inputs;	/* likewise: opened, and its schedule's */
	struct detpmu_inputs *record_inputs;	/* optional: created; is added to and ended */
	/* Optional. A replay leaves its recording where @thread stands. It may yet end well. */
	void (*astray)(void *data, struct detpmu_sched *sched, uint32_t thread);
	struct detpmu_snapshot *snapshot;	/* optional; see DETPMU_AGAIN */
	detpmu_plan_t plan;			/* optional, with @policy */
};

/* How a run stands. */
enum detpmu_outcome {
	DETPMU_UNDER_WAY,
	DETPMU_ENDED,		/* see the summary's status */
	DETPMU_DEADLOCKED,
	DETPMU_DIVERGED,	/* from the schedule */
	DETPMU_RAN_OUT,		/* of switches to replay */
	DETPMU_HALTED,		/* on request */
	DETPMU_OVERSHOT,	/* an interrupt came too late for an exact stop */
	DETPMU_IN_DOUBT,	/* a count may be wrong; see the summary's doubts */
	DETPMU_NOT_STARTED,	/* the exec failed; the summary's status is its errno */
	DETPMU_FAILED,
	DETPMU_CONFINED,	/* the sandbox kept it from something, or could not be entered */
	DETPMU_STUCK,		/* see idle_limit_ns */
	DETPMU_AGAIN,		/* the snapshot does not serve this run: make it anew, policy too */
};

/*
 * Start the program, and hold it at position 0 or at its snapshot. The caller and the program share
 * one CPU until the close. Fails only for a bad configuration or for want of memory:
 * anything else is the run's outcome.
 */
int detpmu_sched_open(const struct detpmu_sched_config *config, struct detpmu_sched **sched);

/* Returns an enum detpmu_outcome. The threads that are left are held as they stand. */
uint32_t detpmu_sched_run(struct detpmu_sched *sched);

/* Kill what is left of the program, even after a hand-over, and wait for that. Takes NULL. */
void detpmu_sched_close(struct detpmu_sched *sched);

/* Why the outcome is not ENDED, in one or more lines. */
const char *detpmu_sched_message(const struct detpmu_sched *sched);

/* End the run as HALTED. From a hook, at once. Async-signal-safe. */
void detpmu_sched_halt(struct detpmu_sched *sched);

/*
 * Have the signal passed on at the next switch, and stored: SIGINT and SIGHUP to all the processes
 * of the program's job, any other to the first. Returns false if that one does not handle it, if
 * the last has yet to be passed on, or in a replay. Async-signal-safe.
 */
bool detpmu_sched_signal(struct detpmu_sched *sched, int number);

/* From a hook, in a replay: go on under the policy from here, as after "end continue". */
void detpmu_sched_leave_schedule(struct detpmu_sched *sched);

/* Halt when @thread stands at @count. */
void detpmu_sched_halt_at(struct detpmu_sched *sched, uint32_t thread, uint64_t count);

/* After a run: let go of every thread where it stands, stopped by SIGSTOP, for a debugger. */
int detpmu_sched_hand_over(struct detpmu_sched *sched);

struct detpmu_summary {
	pid_t pid;		/* the program's first process, as the caller sees it */
	int status;		/* as from wait(2) */
	uint32_t doubts;	/* DETPMU_DOUBT_* */
	uint32_t threads;	/* made so far */
	uint32_t last_thread;	/* of the last switch */
	uint64_t switches;
	uint64_t by_reason[16];	/* by enum detpmu_reason */
	uint64_t ticks;		/* of all threads */
	uint64_t traps;
	uint64_t calls;		/* that the library handled */
	uint64_t virtual_ns;
	uint64_t idle_ns;	/* real time in which it waited for the outside */
	uint64_t planned;	/* switches that the module made by itself */
};

/* Kept up to date, and good until the close. */
const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched);

/* The runnable threads, in no order but that the one whose turn has just ended is last. */
uint32_t detpmu_sched_nr_runnable(const struct detpmu_sched *sched);
uint32_t detpmu_sched_runnable(const struct detpmu_sched *sched, uint32_t index);

enum detpmu_standing {
	DETPMU_RUNNABLE,
	DETPMU_IN_TURN,
	DETPMU_WAITING,
	DETPMU_GONE,
};

struct detpmu_thread_info {
	uint32_t standing;	/* enum detpmu_standing */
	uint32_t space;		/* equal for threads that share their memory; new after an exec */
	uint64_t count;		/* as in a switch */
	uint64_t deadline_ns;	/* WAITING: its timeout in virtual time, or DETPMU_FOREVER */
	const char *call;	/* WAITING: the name of the system call */
	uint64_t args[6];	/* and its arguments */
	/* Unless it is GONE: its registers and ids are in the state. Only read through this. */
	struct detpmu_thread *handle;
};

/* NULL if there never was such a thread. Good until the thread runs again. */
const struct detpmu_thread_info *detpmu_sched_thread(const struct detpmu_sched *sched,
						     uint32_t thread);

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_SCHED_H */
