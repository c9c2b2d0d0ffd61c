/* SPDX-License-Identifier: GPL-2.0 */
/* Documentation/internals.md gives the contexts and the lock order. */
#ifndef DETPMU_CORE_H
#define DETPMU_CORE_H

#include <linux/detpmu.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <linux/signal_types.h>
#include <linux/siphash.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "arch/arch.h"
#include "group.h"
#include "pmu/pmu.h"
#include "ring.h"
#include "switch.h"
#include "token.h"

/**
 * struct detpmu_recipe - what a thread takes from its session or its parent, and keeps
 * @profile: the weights
 * @plan: the clock and the group, on the counters
 * @ring: the session's, if the thread is sampled
 * @exits: DETPMU_EXITS_*
 */
struct detpmu_recipe {
	struct detpmu_profile profile;
	struct detpmu_plan plan;
	struct detpmu_ring_buffer *ring;
	u32 exits;
};

/**
 * struct detpmu_session - one open of the device
 * @ref: held by the file and by each thread
 * @mutex: guards @pmu, @backend and @recipe
 * @pmu: NULL until the session is set up, then constant
 * @backend: DETPMU_BACKEND_*
 * @recipe: for its next thread; the profile's margin and skid are in the next two
 * @margin: grows with the skid, from any context
 * @max_skid: likewise
 * @vacant: threads that nobody has attached to, by id
 * @next_id: where the search for a free id starts
 * @sampled: readers of the ring wait here
 * @tokens: for its threads to park with
 * @calls: the set of system calls that stop its threads; read without a lock
 * @chooses_calls: that set is not empty
 * @active: threads with DETPMU_EXITS_BLOCKING that are not parked, blocked or gone
 * @settled: for waiting until there are none
 * @file_key: hides the addresses behind the ids of files
 */
struct detpmu_session {
	struct kref ref;
	struct mutex mutex;	/* see above */
	const struct detpmu_pmu *pmu;
	u32 backend;
	struct detpmu_recipe recipe;
	atomic_t margin;
	atomic_t max_skid;
	struct xarray vacant;
	u32 next_id;
	wait_queue_head_t sampled;
	struct detpmu_token_pool tokens;
	u32 calls[DETPMU_MAX_CALLS / 32];
	bool chooses_calls;
	atomic_t active;
	wait_queue_head_t settled;
	siphash_key_t file_key;
};

/* A position on a clock that is understood. */
struct detpmu_point {
	u64 count;
	u64 since;
};

/* An unknown @since is later than any other. */
static inline bool detpmu_before(struct detpmu_point a, struct detpmu_point b)
{
	return a.count < b.count || (a.count == b.count && a.since < b.since);
}

/**
 * struct detpmu_clock - a thread's position
 * @pmu: the session's
 * @recipe: constant
 * @counters: the hardware's counts
 * @position: as of the last update
 * @expected: the compensated count that goes with @position
 * @retries: the failed conditional stores before position 0
 * @alarm: the clock's total at which an interrupt is due, or zero
 * @doubts: DETPMU_DOUBT_*
 */
struct detpmu_clock {
	const struct detpmu_pmu *pmu;
	struct detpmu_recipe recipe;
	struct detpmu_counters counters;
	struct detpmu_point position;
	u64 expected;
	u64 retries;
	u64 alarm;
	u32 doubts;
};

/**
 * struct detpmu_tally - what turns a thread's totals into its group's values
 * @bias: taken off each; while @paused, the value itself
 * @instructions: of the programs before the last exec
 * @undone_branches: counted, and then taken back
 * @doubts: those from before the last exec
 * @blurred: the set of DETPMU_EVENT_* that the module's own doings have upset
 * @paused: by DETPMU_PAUSE
 */
struct detpmu_tally {
	u64 bias[DETPMU_MAX_EVENTS];
	u64 instructions;
	u64 undone_branches;
	u32 doubts;
	u32 blurred;
	bool paused;
};

/**
 * struct detpmu_target - where a thread is to stop
 * @at: the position; its count may be DETPMU_FOREVER
 * @margin: how far before it the interrupt is aimed
 * @flags: DETPMU_RUN_*
 * @pc: the address of the instruction at @at, for as long as that is of use; or zero
 */
struct detpmu_target {
	struct detpmu_point at;
	u64 margin;
	u32 flags;
	unsigned long pc;
};

/**
 * struct detpmu_hint - what a breakpoint at the target has cost
 * @stride: the instructions that stepping would cover for the price of one trap
 * @even_at: the position to which stepping would have got for the price of its hits
 */
struct detpmu_hint {
	u32 stride;
	u64 even_at;
};

/**
 * struct detpmu_sampler - when a thread's next sample is due
 * @count: by position: the next multiple, or DETPMU_FOREVER
 * @timer: by time: runs while the thread is on a CPU
 * @remaining: of the timer's interval, while it is not
 * @logged: in a traced run, the number of the step that was logged last, from 1
 * @logged_pc: and its address
 * @own_tid: for the samples
 * @own_pid: likewise
 */
struct detpmu_sampler {
	u64 count;
	struct hrtimer timer;
	ktime_t remaining;
	u64 logged;
	unsigned long logged_pc;
	s32 own_tid;
	s32 own_pid;
};

enum detpmu_call_phase {
	DETPMU_CALL_NONE,
	DETPMU_CALL_CAUGHT,	/* being skipped, or set back to the instruction */
	DETPMU_CALL_REPEAT,	/* on its way to make that call after all */
	DETPMU_CALL_OUTBOUND,	/* on its way to make the controller's */
	DETPMU_CALL_DETOUR,	/* in that */
};

/**
 * struct detpmu_caller - a thread's system calls
 * @phase: how far it is with one that stopped it, or with DETPMU_CALL
 * @nr: of the last that it entered
 * @caught: of the last that stopped it
 * @digest: of all that it has completed
 * @blocked: its signal mask, while it is on its way with all signals held
 * @home: where it comes back to from a detour
 * @home_phase: likewise
 * @noblock: the detour has DETPMU_CALL_NOBLOCK
 */
struct detpmu_caller {
	enum detpmu_call_phase phase;
	long nr;
	long caught;
	u64 digest;
	sigset_t blocked;
	struct detpmu_regs home;
	enum detpmu_call_phase home_phase;
	bool noblock;
};

/**
 * struct detpmu_sleep - a thread that blocks
 * @began: it has blocked since its last stop
 * @asleep: it is switched out, blocked
 * @by_member: a thread of its session ended its last block
 * @report: the BLOCKED stop; constant while @began
 * @work: announces it
 */
struct detpmu_sleep {
	bool began;
	bool asleep;
	bool by_member;
	struct detpmu_state report;
	struct irq_work work;
};

#define DETPMU_FAULT_SIGNALS	4

/**
 * struct detpmu_fault - what it takes to undo a fault
 * @raised: one has been reported, and the thread has not run since
 * @index: its place in @handlers
 * @blocked: the signal mask before it
 * @handlers: those of the signals that a fault can raise, likewise
 */
struct detpmu_fault {
	bool raised;
	unsigned int index;
	sigset_t blocked;
	__sighandler_t handlers[DETPMU_FAULT_SIGNALS];
};

/**
 * struct detpmu_command - how a stopped thread is to go on
 * @target: where to
 * @skip: DETPMU_RUN_SKIP
 * @result: for that
 * @detour: it is to make @call and come back
 * @call: as from DETPMU_CALL, with the address filled in
 */
struct detpmu_command {
	struct detpmu_target target;
	bool skip;
	long result;
	bool detour;
	struct detpmu_call call;
};

/* How a thread descriptor polls while it has a stop, and while that is yet to be collected. */
#define DETPMU_POLL_STOP	(EPOLLIN | EPOLLRDNORM)
#define DETPMU_POLL_NEWS	(DETPMU_POLL_STOP | EPOLLPRI)

enum detpmu_phase {
	DETPMU_RUNNING,		/* or not attached yet */
	DETPMU_STOPPED,		/* the stop is in @report */
	DETPMU_COLLECTED,	/* and in the state page */
	DETPMU_FINISHED,	/* a final stop was collected */
};

/* Bits of detpmu_thread.requests. */
enum {
	DETPMU_REQUEST_INTERRUPT,
	DETPMU_REQUEST_DETACH,
};

/* Bits of detpmu_thread.signs. */
enum {
	DETPMU_SIGN_IDLE,	/* parked or blocked */
	DETPMU_SIGN_SLEPT,	/* its block has been announced */
	DETPMU_SIGN_BLOCKED,	/* and that stop is yet to be collected */
	DETPMU_SIGN_WOKE,	/* it has woken another, and no stop has said so */
};

struct detpmu_thread {
	/* Constant. */
	struct kref ref;		/* the file, the task, a token in flight */
	struct detpmu_session *session;
	u32 flags;			/* DETPMU_THREAD_* */
	u32 id;
	bool shortcuts;			/* simple instructions need not run on the hardware */
	struct detpmu_state *page;	/* once there is a file */

	/* The thread's own. What an interrupt reads is changed with IRQs off. */
	struct detpmu_clock clock;
	struct detpmu_tally tally;
	struct detpmu_target wanted;	/* by the controller, or by the thread itself */
	struct detpmu_target target;	/* that, or the next sample if it is no later */
	struct detpmu_hint hint;
	struct detpmu_sampler sampler;
	struct detpmu_arch arch;
	struct detpmu_link link;
	struct hlist_node node;		/* in the table of tasks */
	struct detpmu_caller call;
	struct detpmu_sleep sleep;
	struct detpmu_fault fault;
	struct detpmu_state due;	/* the reason, flags and details of a stop to report */
	struct detpmu_point revisited;	/* where a handler began: one position, two states */
	struct detpmu_cost cost;	/* since the last stop */
	u64 interrupts;			/* until the last stop */
	u64 traps;			/* likewise */
	u64 interval;			/* of a self-armed thread */
	u32 signal;			/* likewise */
	u32 birth;			/* STARTED or EXEC: position 0 is next */
	int error;			/* why the thread must be let go */
	struct detpmu_point previous;	/* the last position before an exec */
	u32 previous_doubts;
	struct detpmu_token *token;	/* NULL while a park is due or under way */
	struct detpmu_thread *spare;	/* for the next child */
	bool dormant;			/* waits for its first exec */
	bool counting;			/* its values began before its last exec */
	bool in_syscall;
	bool restarting;		/* a signal decides whether that call is over */
	bool exiting;			/* that call is an exit */
	bool cloning;			/* that call has made a child */
	bool stepping;
	bool stepped;			/* at least once, since @stepping was set */
	bool watched;			/* at the last step, perf would have missed a shortcut */
	bool inside;			/* an indivisible instruction or sequence */
	bool crossed;			/* the target was passed while stepping */
	bool held;			/* a stop was reported, and no run followed */
	bool park_again;		/* other task work is queued behind the token */
	bool unprepared;		/* the PMU driver waits for a park */
	int exit_code;
	struct irq_work died;
	struct work_struct reap;
	struct rcu_head rcu;

	/* Set by anyone, atomically. */
	unsigned long requests;
	unsigned long signs;

	/* Serialises controllers, so that a parked thread stays parked. */
	struct mutex mutex;

	/* Guards the rest. Never taken in an interrupt. */
	spinlock_t lock;
	wait_queue_head_t stopped;	/* controllers wait here */
	wait_queue_head_t resumed;	/* and the thread here */
	enum detpmu_phase phase;
	struct task_struct *task;	/* while attached */
	struct pid *tid, *pid;
	struct detpmu_state report;
	struct detpmu_command command;
	struct detpmu_thread *child;	/* of an uncollected CLONED stop */
	bool regs_changed;
	bool at_call;			/* the stop is before a caught call */
	bool at_fault;			/* or at a fault that can be dropped */
	bool at_restart;		/* or in a call that a signal may restart */
	bool spared;			/* by DETPMU_DETACH, from DETPMU_THREAD_KILL_ON_CLOSE */
	bool closed;
	struct {
		u32 reason;		/* EXITED or DETACHED, once the thread has gone */
		u32 doubts;
		s32 code;
		struct detpmu_point position;
		struct detpmu_cost cost;
		struct detpmu_values values;
	} end;
};

/* The controlled thread that is running on this CPU, if any. */
DECLARE_PER_CPU(struct detpmu_thread *, detpmu_running);

static inline struct pt_regs *detpmu_regs_of(const struct detpmu_thread *t)
{
	return task_pt_regs(t->link.task);
}

/* Only a task itself replaces its own. */
static inline struct sighand_struct *detpmu_sighand(void)
{
	return rcu_dereference_protected(current->sighand, true);
}

static inline u64 detpmu_total(const struct detpmu_clock *clock, int slot)
{
	return slot == DETPMU_NO_SLOT ? 0 : clock->counters.totals[slot];
}

static inline bool detpmu_is_self(const struct detpmu_thread *t)
{
	return t->flags & DETPMU_THREAD_SELF;
}

static inline bool detpmu_ticks_on_branches(const struct detpmu_thread *t)
{
	return t->clock.recipe.plan.clock == DETPMU_CLOCK_BRANCHES;
}

static inline struct detpmu_position detpmu_export(const struct detpmu_thread *t,
						   struct detpmu_point point)
{
	return (struct detpmu_position) {
		.clock = t->clock.recipe.plan.clock,
		.count = point.count,
		.since = point.since,
	};
}

/* The position after @count instructions that are no branches. */
static inline struct detpmu_point detpmu_after(const struct detpmu_thread *t,
					       struct detpmu_point point, u32 count)
{
	if (!detpmu_ticks_on_branches(t))
		point.count += count;
	else if (point.since != DETPMU_SINCE_UNKNOWN)
		point.since += count;
	return point;
}

/* main.c */
extern struct workqueue_struct *detpmu_workqueue;
int detpmu_copy_in_grown(void *to, size_t first_size, size_t size, const void __user *from);
int detpmu_copy_in(void *to, size_t size, const void __user *from);
int detpmu_copy_out(void __user *to, const void *from, size_t size);

/* backend.c */
void detpmu_backend_describe(struct detpmu_info *info);
int detpmu_backend_core_type(unsigned int cpu);
const struct detpmu_pmu *detpmu_backend_get(u32 backend);
int detpmu_backend_plan(const struct detpmu_pmu *pmu, struct detpmu_plan *plan,
			struct detpmu_group *group);
void detpmu_backend_put(const struct detpmu_pmu *pmu);
void detpmu_backend_exit(void);

/* session.c */
extern const struct file_operations detpmu_session_fops;
void detpmu_session_put(struct detpmu_session *session);
void detpmu_session_saw_skid(struct detpmu_session *session, u64 skid);

/* control.c */
struct file *detpmu_control_open(struct detpmu_thread *t);
int detpmu_parse_target(struct detpmu_thread *t, struct detpmu_target *target, u32 flags,
			const struct detpmu_position *position, u64 margin);
int detpmu_place_target(struct detpmu_target *target, struct detpmu_point here, bool passed);
void detpmu_name_thread(const struct detpmu_thread *t, struct detpmu_state *state);
int detpmu_check_parked(const struct detpmu_thread *t);

/* inspect.c */
int detpmu_inspect_memory(struct detpmu_thread *t, const void __user *argp, bool write);
int detpmu_inspect_call_site(struct detpmu_thread *t, u64 address);
int detpmu_inspect_file(struct detpmu_thread *t, void __user *argp);

/* tasks.c */
void detpmu_tasks_add(struct detpmu_thread *t);
void detpmu_tasks_remove(struct detpmu_thread *t);
struct detpmu_thread *detpmu_tasks_find(const struct task_struct *task);

/* activity.c */
void detpmu_activity_init(struct detpmu_thread *t);
void detpmu_activity_begin(struct detpmu_thread *t);
void detpmu_activity_end(struct detpmu_thread *t);
void detpmu_activity_in(struct detpmu_thread *t);
void detpmu_activity_out(struct detpmu_thread *t);
void detpmu_activity_waking(struct task_struct *task);
u32 detpmu_activity_report(struct detpmu_thread *t);
int detpmu_activity_settle(struct detpmu_session *session);
bool detpmu_activate(struct detpmu_thread *t);
void detpmu_rest(struct detpmu_thread *t);

/* call.c */
void detpmu_call_enter(struct detpmu_thread *t, long nr);
void detpmu_call_exit(struct detpmu_thread *t);
u32 detpmu_call_describe(const struct detpmu_thread *t, struct detpmu_state *state);
void detpmu_call_detour(struct detpmu_thread *t, const struct detpmu_call *request);
void detpmu_call_repeat(struct detpmu_thread *t);
void detpmu_call_skip(struct detpmu_thread *t, long result);
void detpmu_call_abandon(struct detpmu_thread *t);
void detpmu_call_cancel(struct detpmu_thread *t);

/* signal.c */
void detpmu_signal_note(struct detpmu_thread *t);
void detpmu_signal_generated(struct detpmu_thread *t, const struct kernel_siginfo *info);
void detpmu_signal_delivered(struct detpmu_thread *t, const struct kernel_siginfo *info);
void detpmu_signal_drop_fault(struct detpmu_thread *t);

/* self.c */
int detpmu_self_arm(struct detpmu_thread *t, const void __user *argp);
int detpmu_self_counts(struct detpmu_thread *t, void __user *argp);
int detpmu_self_pause(struct detpmu_thread *t, unsigned long pause);
void detpmu_self_notify(struct detpmu_thread *t);

/* thread.c */
struct detpmu_thread *detpmu_thread_alloc(struct detpmu_session *session, u32 flags,
					  const struct detpmu_recipe *recipe);
void detpmu_thread_put(struct detpmu_thread *t);
int detpmu_thread_attach(struct detpmu_thread *t);
void detpmu_thread_adopt(struct detpmu_thread *t, struct task_struct *task);
void detpmu_thread_rename(struct detpmu_thread *t);
void detpmu_thread_request(struct detpmu_thread *t, int request);
void detpmu_thread_release(struct detpmu_thread *t);
void detpmu_thread_abandon(struct detpmu_thread *t);
void detpmu_thread_close(struct detpmu_thread *t);
void detpmu_thread_detach(struct detpmu_thread *t);

/* park.c */
void detpmu_stop_due(struct detpmu_thread *t, u32 reason);
void detpmu_park_soon(struct detpmu_thread *t);
void detpmu_report_clone(struct detpmu_thread *t, struct detpmu_thread *child);
void detpmu_take_cost(struct detpmu_thread *t, struct detpmu_cost *cost);

/* clock.c: all with IRQs off, on the thread's CPU */
void detpmu_clock_load(struct detpmu_thread *t);
void detpmu_clock_save(struct detpmu_thread *t);
void detpmu_clock_read(struct detpmu_thread *t);
void detpmu_clock_follow(struct detpmu_clock *clock);
void detpmu_clock_check(struct detpmu_clock *clock);
void detpmu_clock_audit(struct detpmu_clock *clock);
void detpmu_clock_reset(struct detpmu_clock *clock);
bool detpmu_clock_arm(struct detpmu_clock *clock, u64 period);

/* values.c: likewise, and after a read */
void detpmu_values_start(struct detpmu_thread *t);
void detpmu_values_get(const struct detpmu_thread *t, struct detpmu_values *values, u32 ahead);
void detpmu_values_pause(struct detpmu_thread *t, bool paused);
void detpmu_values_expose(struct detpmu_thread *t);
void detpmu_values_hide(struct detpmu_thread *t);

/* sample.c: likewise, but for the first */
void detpmu_sampler_init(struct detpmu_thread *t);
void detpmu_sampler_start(struct detpmu_thread *t);
void detpmu_sampler_load(struct detpmu_thread *t);
void detpmu_sampler_save(struct detpmu_thread *t);
bool detpmu_sampler_take(struct detpmu_thread *t, u32 reason);
void detpmu_sampler_log(struct detpmu_thread *t, struct detpmu_point position, u32 ahead,
			bool inside);

/* hint.c: likewise */
void detpmu_hint_drop(struct detpmu_thread *t);
bool detpmu_hint_weigh(struct detpmu_thread *t);
bool detpmu_hint_pays(struct detpmu_thread *t);

/* approach.c: likewise */
extern const struct detpmu_arch_hooks detpmu_arch_hooks;
void detpmu_set_target(struct detpmu_thread *t, const struct detpmu_target *target);
void detpmu_retarget(struct detpmu_thread *t);
void detpmu_settle(struct detpmu_thread *t);
u32 detpmu_decide(struct detpmu_thread *t);
bool detpmu_proceed(struct detpmu_thread *t);
void detpmu_trace(struct detpmu_thread *t);
void detpmu_proceed_or_park(struct detpmu_thread *t);
void detpmu_count_one(struct detpmu_thread *t);
void detpmu_poke(struct detpmu_thread *t);

/* interrupt.c */
void detpmu_poke_running(void *unused);
void detpmu_overflow_init(void);
void detpmu_overflow(struct pt_regs *regs);
void detpmu_overflow_sync(void);

/* events.c */
void detpmu_unload(struct detpmu_thread *t);
int detpmu_events_register(void);
void detpmu_events_unregister(void);

#endif /* DETPMU_CORE_H */
