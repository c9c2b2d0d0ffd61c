/* SPDX-License-Identifier: MIT */
/*
 * libdetpmu-sched: run a process tree one thread at a time, the same way every time.
 *
 * The library supplies virtual time and pins what else would vary. A policy, or a
 * schedule that is being replayed, says which thread runs and for how long.
 *
 * Functions that can fail return a negative errno value, and detpmu_strerror() names the
 * cause. None prints, exits or installs a signal handler. Use a run from one thread only.
 */
#ifndef DETPMU_SCHED_H
#define DETPMU_SCHED_H

#include <detpmu-schedule.h>
#include <detpmu.h>

#ifdef __cplusplus
extern "C" {
#endif

struct detpmu_sched;

#define DETPMU_TURN_INEXACT		(1U << 0)
#define DETPMU_TURN_TRACE		(1U << 1)

/**
 * struct detpmu_turn - who runs, and how far
 * @thread: its number
 * @flags: DETPMU_TURN_INEXACT ends the turn wherever the interrupt lands after @until, which is
 *	cheap but not repeatable. DETPMU_TURN_TRACE steps the thread and calls the policy's step(),
 *	for which the session needs a ring of 4,096 steps.
 * @until: a count of the thread's, not a length; or DETPMU_FOREVER
 * @real_ns: if not zero, it also ends after this much real time
 *
 * A turn also ends when its thread blocks, yields, execs or exits. One that ends where it begins is
 * empty, and 64 of those in a row for one thread make the run fail.
 */
struct detpmu_turn {
	uint32_t thread;
	uint32_t flags;
	uint64_t until;
	uint64_t real_ns;
};

/**
 * enum detpmu_incident - what can happen in the course of a turn
 * @DETPMU_REACHED: the thread stands at the turn's until
 * @DETPMU_COMPANY: it has made or woken other threads
 * @DETPMU_CALLING: it stands before a system call that the library handles
 * @DETPMU_FAULTING: an instruction has raised a signal, not yet delivered
 */
enum detpmu_incident {
	DETPMU_REACHED,
	DETPMU_COMPANY,
	DETPMU_CALLING,
	DETPMU_FAULTING,
};

/**
 * struct detpmu_policy - the hooks that schedule a run
 * @choose: fill in the turn, which comes as the first runnable thread with no end. If it names a
 *	thread that has a timeout, virtual time jumps until that thread wakes.
 * @revise: at an &enum detpmu_incident: may change all of the turn but its thread. The turn ends at
 *	the first position that can be named once the thread's count is no less than its until.
 * @switched: a turn has ended, and nothing has run since
 * @step: in a traced turn. The step's count is as in a switch. The thread has since run on, and is
 *	parked.
 *
 * Each hook gets the data of the configuration. Only @choose is needed, and not for a replay. A
 * hook that breaks these rules ends the run as DETPMU_FAILED, and detpmu_sched_message() says how.
 */
struct detpmu_policy {
	void (*choose)(void *data, struct detpmu_sched *sched, struct detpmu_turn *turn);
	void (*revise)(void *data, struct detpmu_sched *sched, uint32_t incident,
		       struct detpmu_turn *turn);
	void (*switched)(void *data, struct detpmu_sched *sched,
			 const struct detpmu_switch *change);
	void (*step)(void *data, struct detpmu_sched *sched, uint32_t thread,
		     const struct detpmu_step *step);
};

/**
 * typedef detpmu_plan_t - what a policy adds to have its turns planned
 * @data: of the configuration
 * @sched: as it will stand if every turn before ends at its until. Only counts, standings, the
 *	runnable threads and the summary are ahead.
 * @cursor: zero for the first turn of a plan, and all that this may change
 * @turn: to be filled in as choose() then will
 *
 * Where it has been called, the other hooks may find that threads have run on since.
 *
 * Return: true if the turn is known, which also promises that revise() will let the one before end
 * at its until.
 */
typedef bool (*detpmu_plan_t)(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			      struct detpmu_turn *turn);

/**
 * struct detpmu_slices - the data of the built-in policies
 * @quantum: in ticks
 * @seed: advances with each draw
 *
 * detpmu_policy_random takes any other thread, for 1 to 2 * @quantum ticks.
 *
 * detpmu_policy_round_robin takes the thread that has waited longest, for exactly @quantum ticks.
 *
 * detpmu_policy_timed does so for about @quantum ticks, or if that is zero for some real
 * milliseconds.
 *
 * Under each, a thread that is alone runs on.
 */
struct detpmu_slices {
	uint64_t quantum;
	uint64_t seed;
};

extern const struct detpmu_policy detpmu_policy_random;
extern const struct detpmu_policy detpmu_policy_round_robin;
extern const struct detpmu_policy detpmu_policy_timed;

/**
 * detpmu_plan_random() - foresee the turns of detpmu_policy_random
 * @data: a &struct detpmu_slices
 * @sched: an open run
 * @cursor: see &typedef detpmu_plan_t
 * @turn: likewise
 *
 * Give this as the plan of a &struct detpmu_sched_config that has that policy.
 *
 * Return: true.
 */
bool detpmu_plan_random(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			struct detpmu_turn *turn);

/**
 * detpmu_plan_round_robin() - foresee the turns of detpmu_policy_round_robin
 * @data: a &struct detpmu_slices
 * @sched: an open run
 * @cursor: see &typedef detpmu_plan_t
 * @turn: likewise
 *
 * Give this as the plan of a &struct detpmu_sched_config that has that policy.
 *
 * Return: true.
 */
bool detpmu_plan_round_robin(void *data, struct detpmu_sched *sched, uint64_t *cursor,
			     struct detpmu_turn *turn);

/**
 * detpmu_draw() - draw a number from a sequence that is the same on every machine
 * @seed: advances
 * @limit: or zero for none
 *
 * Return: a number below @limit.
 */
uint64_t detpmu_draw(uint64_t *seed, uint64_t limit);

struct detpmu_sandbox;

/**
 * detpmu_sandbox_open() - make a private world for the runs of one command
 * @setting: the command
 * @shares: the paths, and "net", that stay real, up to a NULL; or NULL
 * @sandbox: gets the world. Close it even after a failure.
 *
 * It takes one run at a time. Each starts from the real files, and has its own IPC and loopback.
 * What it writes is seen by no other. After a fork, the child may only close the sandbox.
 *
 * Return: zero, or a negative errno value that detpmu_sandbox_message() explains.
 */
int detpmu_sandbox_open(const struct detpmu_setting *setting, const char *const *shares,
			struct detpmu_sandbox **sandbox);

/**
 * detpmu_sandbox_message() - say why there is no private world
 * @sandbox: as detpmu_sandbox_open() has left it
 *
 * Return: the cause and the fix, good until the close.
 */
const char *detpmu_sandbox_message(const struct detpmu_sandbox *sandbox);

/**
 * detpmu_sandbox_close() - discard a private world
 * @sandbox: or NULL. Its runs and its snapshot must have been closed.
 */
void detpmu_sandbox_close(struct detpmu_sandbox *sandbox);

/**
 * detpmu_sandbox_hide() - keep a file out of the sight of later runs
 * @sandbox: an open sandbox
 * @path: need not exist yet
 *
 * Return: zero, or a negative errno value: -E2BIG after 16 files.
 */
int detpmu_sandbox_hide(struct detpmu_sandbox *sandbox, const char *path);

/**
 * detpmu_sandbox_keep() - count what the last run wrote, and copy it out
 * @sandbox: an open sandbox
 * @directory: unless this is NULL, each is copied to its full path under it, for the caller's eyes
 *	only
 * @first: gets the name of the first
 * @size: of @first
 *
 * Return: the number of files, links and new directories; or a negative errno value.
 */
long detpmu_sandbox_keep(const struct detpmu_sandbox *sandbox, const char *directory, char *first,
			 size_t size);

struct detpmu_journal;

#define DETPMU_JOURNAL_SWITCHES		(1U << 0)

/**
 * detpmu_journal_open() - make a log of what a replay takes from the outside and gives to it
 * @flags: with DETPMU_JOURNAL_SWITCHES it keeps the switches too. Later attempts then take the same
 *	schedule, not one that is rewound.
 * @journal: gets the log
 *
 * A later attempt at the same replay, with the same journal, gets that input again, and does not
 * repeat that output. The program's other effects are a sandbox's to take back. Attempts in forked
 * processes share it too.
 *
 * Return: zero, or a negative errno value.
 */
int detpmu_journal_open(uint32_t flags, struct detpmu_journal **journal);

/**
 * detpmu_journal_obstacle() - tell whether a replay can be attempted again
 * @journal: an open journal
 *
 * Return: why there can be no further attempt, or NULL.
 */
const char *detpmu_journal_obstacle(const struct detpmu_journal *journal);

/**
 * detpmu_journal_close() - free a journal
 * @journal: or NULL
 */
void detpmu_journal_close(struct detpmu_journal *journal);

struct detpmu_snapshot;

/**
 * struct detpmu_snapshot_info - what a snapshot has saved
 * @ticks: that lie before it; zero if runs start from the exec
 * @runs: that have started from it
 * @obstacle: why it is not at the first thread, or NULL
 */
struct detpmu_snapshot_info {
	uint64_t ticks;
	uint64_t runs;
	const char *obstacle;
};

/**
 * detpmu_snapshot_open() - prepare for a copy of the program at the end of its set-up
 * @snapshot: gets it
 *
 * The first run takes it, before its first clone or at the last earlier point that can be rebuilt,
 * and later runs start from it. A policy's hooks are called for the set-up all the same; in those
 * calls a thread's handle has only its state.
 *
 * Give it to every run in one sandbox, with one session and setting. stdin has the same contents
 * each time, and stdout and stderr are the same regular files, or /dev/null. A replay, and a run
 * that stores inputs, start from the exec.
 *
 * Return: zero, or -ENOMEM.
 */
int detpmu_snapshot_open(struct detpmu_snapshot **snapshot);

/**
 * detpmu_snapshot_info() - describe a snapshot
 * @snapshot: an open snapshot
 *
 * Return: a &struct detpmu_snapshot_info that is kept up to date, and is good until the close.
 */
const struct detpmu_snapshot_info *detpmu_snapshot_info(const struct detpmu_snapshot *snapshot);

/**
 * detpmu_snapshot_close() - end a snapshot's process
 * @snapshot: or NULL
 *
 * Do this between runs, and before the sandbox is closed. After a fork, the child may only do this.
 */
void detpmu_snapshot_close(struct detpmu_snapshot *snapshot);

#define DETPMU_SCHED_MARGIN		(1U << 0)
#define DETPMU_SCHED_STDIO		(1U << 1)
#define DETPMU_SCHED_KEEP_KINDS		(1U << 2)
#define DETPMU_SCHED_WATCH		(1U << 3)
#define DETPMU_SCHED_PLAN		(1U << 4)

/**
 * struct detpmu_sched_config - what to run, and under which policy
 * @size: of this structure
 * @flags: DETPMU_SCHED_*, as below
 * @session: for one run at a time
 * @setting: its flags, argv, envp and cpus; or NULL to replay
 * @replay: a schedule that has just been opened, or NULL
 * @record: optional; is begun, added to and ended
 * @policy: optional in a replay
 * @data: for the hooks
 * @margin: with DETPMU_SCHED_MARGIN, is used as given
 * @stdio: with DETPMU_SCHED_STDIO, the program gets these in place of the caller's descriptors
 * @warn: optional. Names a thing that can differ between runs, once.
 * @prepare: optional. Runs in the child, before it is pinned.
 * @sandbox: optional
 * @idle_limit_ns: if not zero: DETPMU_STUCK once only the outside can wake the program, and has not
 *	for this long
 * @journal: optional, with @replay
 * @inputs: likewise: opened, and its schedule's
 * @record_inputs: optional: created; is added to and ended
 * @astray: optional. A replay leaves its recording where that thread stands. It may yet end well.
 * @snapshot: optional; see DETPMU_AGAIN
 * @plan: optional, with @policy
 *
 * DETPMU_SCHED_KEEP_KINDS shows the program the kinds of descriptor that the setting has, not the
 * true ones. A replay always does.
 *
 * DETPMU_SCHED_WATCH calls the policy's choose() and revise() in a replay too. The turn's thread
 * and end are the schedule's; its until is only a place for revise() to be called.
 *
 * DETPMU_SCHED_PLAN plans the turns of a replay. One that diverges may have run on from there.
 */
struct detpmu_sched_config {
	uint32_t size;
	uint32_t flags;
	struct detpmu_session *session;
	const struct detpmu_setting *setting;
	struct detpmu_schedule *replay;
	struct detpmu_writer *record;
	const struct detpmu_policy *policy;
	void *data;
	uint64_t margin;
	int stdio[3];
	void (*warn)(const char *text);
	void (*prepare)(void);

	/* The size may end here. What lies beyond it counts as zero. */
	struct detpmu_sandbox *sandbox;
	uint64_t idle_limit_ns;
	struct detpmu_journal *journal;
	const struct detpmu_inputs *inputs;
	struct detpmu_inputs *record_inputs;
	void (*astray)(void *data, struct detpmu_sched *sched, uint32_t thread);
	struct detpmu_snapshot *snapshot;
	detpmu_plan_t plan;
};

/**
 * enum detpmu_outcome - how a run stands
 * @DETPMU_UNDER_WAY: it has yet to end
 * @DETPMU_ENDED: see the summary's status
 * @DETPMU_DEADLOCKED: all its threads are blocked for good
 * @DETPMU_DIVERGED: from the schedule
 * @DETPMU_RAN_OUT: of switches to replay
 * @DETPMU_HALTED: on request
 * @DETPMU_OVERSHOT: an interrupt came too late for an exact stop
 * @DETPMU_IN_DOUBT: a count may be wrong; see the summary's doubts
 * @DETPMU_NOT_STARTED: the exec failed; the summary's status is its errno
 * @DETPMU_FAILED: by a fault of the policy's, or for want of something
 * @DETPMU_CONFINED: the sandbox kept it from something, or could not be entered
 * @DETPMU_STUCK: see the configuration's idle_limit_ns
 * @DETPMU_AGAIN: the snapshot does not serve this run: make it anew, policy too
 */
enum detpmu_outcome {
	DETPMU_UNDER_WAY,
	DETPMU_ENDED,
	DETPMU_DEADLOCKED,
	DETPMU_DIVERGED,
	DETPMU_RAN_OUT,
	DETPMU_HALTED,
	DETPMU_OVERSHOT,
	DETPMU_IN_DOUBT,
	DETPMU_NOT_STARTED,
	DETPMU_FAILED,
	DETPMU_CONFINED,
	DETPMU_STUCK,
	DETPMU_AGAIN,
};

/**
 * detpmu_outcome_name() - name an outcome, as the command's JSON does
 * @outcome: an &enum detpmu_outcome
 *
 * Return: "ended", "deadlock" and so on, or NULL for no such outcome.
 */
const char *detpmu_outcome_name(uint32_t outcome);

/**
 * detpmu_sched_open() - start a program, and hold it at position 0 or at its snapshot
 * @config: see &struct detpmu_sched_config. What it points to must outlive the run.
 * @sched: gets the run
 *
 * The caller and the program share one CPU until the close.
 *
 * Return: zero; -EINVAL for a bad configuration; -EBUSY if the session has a run; or -ENOMEM.
 * Anything else is the run's outcome.
 */
int detpmu_sched_open(const struct detpmu_sched_config *config, struct detpmu_sched **sched);

/**
 * detpmu_sched_run() - give out turns until a run is over
 * @sched: an open run. Its own hooks may not call this.
 *
 * The threads that are left are held as they stand.
 *
 * Return: an &enum detpmu_outcome.
 */
uint32_t detpmu_sched_run(struct detpmu_sched *sched);

/**
 * detpmu_sched_close() - kill what is left of the program, and wait for that
 * @sched: or NULL. Its own hooks may not call this.
 *
 * That holds even after a hand-over.
 */
void detpmu_sched_close(struct detpmu_sched *sched);

/**
 * detpmu_sched_message() - say why the outcome is not DETPMU_ENDED
 * @sched: an open run
 *
 * Return: one or more lines, good until the close.
 */
const char *detpmu_sched_message(const struct detpmu_sched *sched);

/**
 * detpmu_sched_halt() - end a run as DETPMU_HALTED
 * @sched: an open run
 *
 * From a hook, it ends at once. Async-signal-safe.
 */
void detpmu_sched_halt(struct detpmu_sched *sched);

/**
 * detpmu_sched_signal() - have a signal passed on at the next switch, and stored
 * @sched: an open run
 * @number: SIGINT and SIGHUP go to all the processes of the program's job, any other to the first
 *
 * Async-signal-safe.
 *
 * Return: false if that one does not handle it, if the last has yet to be passed on, or in a
 * replay.
 */
bool detpmu_sched_signal(struct detpmu_sched *sched, int number);

/**
 * detpmu_sched_leave_schedule() - go on under the policy from here, as after "end continue"
 * @sched: a replay, from one of its hooks
 */
void detpmu_sched_leave_schedule(struct detpmu_sched *sched);

/**
 * detpmu_sched_halt_at() - halt when a thread stands at a position
 * @sched: an open run
 * @thread: its number
 * @count: as in a switch
 */
void detpmu_sched_halt_at(struct detpmu_sched *sched, uint32_t thread, uint64_t count);

/**
 * detpmu_sched_hand_over() - let go of every thread where it stands, for a debugger
 * @sched: a run that is over
 *
 * Each process is stopped by SIGSTOP.
 *
 * Return: zero, or a negative errno value: -ESRCH if no thread is left.
 */
int detpmu_sched_hand_over(struct detpmu_sched *sched);

/**
 * struct detpmu_summary - a run so far
 * @pid: the program's first process, as the caller sees it
 * @status: as from wait(2)
 * @doubts: DETPMU_DOUBT_*
 * @threads: made so far
 * @last_thread: of the last switch
 * @switches: turns that have ended
 * @by_reason: the same by &enum detpmu_reason
 * @ticks: of all threads
 * @traps: step and breakpoint traps that were taken
 * @calls: that the library handled
 * @virtual_ns: since the run began
 * @idle_ns: real time in which it waited for the outside
 * @planned: switches that the module made by itself
 */
struct detpmu_summary {
	pid_t pid;
	int status;
	uint32_t doubts;
	uint32_t threads;
	uint32_t last_thread;
	uint64_t switches;
	uint64_t by_reason[16];
	uint64_t ticks;
	uint64_t traps;
	uint64_t calls;
	uint64_t virtual_ns;
	uint64_t idle_ns;
	uint64_t planned;
};

/**
 * detpmu_sched_summary() - get a run's totals
 * @sched: an open run
 *
 * Return: a &struct detpmu_summary that is kept up to date, and is good until the close.
 */
const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched);

/**
 * detpmu_sched_nr_runnable() - count the threads that can have the next turn
 * @sched: an open run
 *
 * Return: their number. A thread in its turn is not among them.
 */
uint32_t detpmu_sched_nr_runnable(const struct detpmu_sched *sched);

/**
 * detpmu_sched_runnable() - get one of the runnable threads
 * @sched: an open run
 * @index: below detpmu_sched_nr_runnable()
 *
 * They are in no order but that the one whose turn has just ended is last.
 *
 * Return: the thread's number, or zero if @index is too large.
 */
uint32_t detpmu_sched_runnable(const struct detpmu_sched *sched, uint32_t index);

/**
 * enum detpmu_standing - what a thread is doing
 * @DETPMU_RUNNABLE: it waits for a turn
 * @DETPMU_IN_TURN: it has one
 * @DETPMU_WAITING: it is blocked
 * @DETPMU_GONE: it has exited
 */
enum detpmu_standing {
	DETPMU_RUNNABLE,
	DETPMU_IN_TURN,
	DETPMU_WAITING,
	DETPMU_GONE,
};

/**
 * struct detpmu_thread_info - one thread of a run
 * @standing: an &enum detpmu_standing
 * @space: equal for threads that share their memory; new after an exec
 * @count: as in a switch
 * @deadline_ns: while it waits: its timeout in virtual time, or DETPMU_FOREVER
 * @call: while it waits: the name of the system call
 * @args: and its arguments
 * @handle: unless it is gone: its registers and ids are in the state. Only read through this.
 */
struct detpmu_thread_info {
	uint32_t standing;
	uint32_t space;
	uint64_t count;
	uint64_t deadline_ns;
	const char *call;
	uint64_t args[6];
	struct detpmu_thread *handle;
};

/**
 * detpmu_sched_thread() - describe a thread of a run
 * @sched: an open run
 * @thread: its number, from DETPMU_FIRST_THREAD on
 *
 * Return: a &struct detpmu_thread_info that is good until the thread runs again, or NULL if there
 * never was such a thread.
 */
const struct detpmu_thread_info *detpmu_sched_thread(const struct detpmu_sched *sched,
						     uint32_t thread);

#ifdef __cplusplus
}
#endif

#endif /* DETPMU_SCHED_H */
