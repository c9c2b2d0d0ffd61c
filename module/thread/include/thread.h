/* SPDX-License-Identifier: GPL-2.0 */
/* A controlled thread. Documentation/internals.md gives the contexts and the lock order. */
#ifndef DETPMU_THREAD_H
#define DETPMU_THREAD_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/siphash.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "../token.h"
#include "arch.h"
#include "count.h"

/* What a thread takes from its session or its parent, and keeps. */
struct detpmu_config {
	struct detpmu_profile profile;		/* the weights */
	struct detpmu_plan plan;		/* the clock and the group, on the counters */
	struct detpmu_sampling sampling;	/* all zero unless there is a ring */
	struct detpmu_ring_buffer *ring;	/* the session's */
	u32 exits;				/* DETPMU_EXITS_* */
};

/* One open of the device. */
struct detpmu_session {
	struct kref ref;			/* the file, and each thread */
	void (*release)(struct kref *ref);

	/* Set by dev/, under @mutex. */
	struct mutex mutex;
	const struct detpmu_pmu *pmu;		/* NULL until it is set up, then constant */
	u32 backend;				/* DETPMU_BACKEND_*, likewise */
	struct detpmu_config config;		/* for its next thread */
	u32 calls[DETPMU_MAX_CALLS / 32];	/* those that stop a thread; read with no lock */
	bool chooses_calls;			/* that set is not empty */

	/* For dev/ alone. Each is constant, or has a lock of its own. */
	struct xarray unattached;		/* threads, by id */
	u32 next_id;				/* where the search for a free one starts */
	wait_queue_head_t sampled;		/* readers of the ring wait here */
	siphash_key_t file_key;			/* hides the addresses behind the ids of files */

	/* Shared by its threads. Each is atomic, or has a lock of its own. */
	struct detpmu_margin margin;		/* stands in for that of the profile */
	struct detpmu_token_pool tokens;
	atomic_t active;			/* see activity.c */
	wait_queue_head_t all_idle;		/* for waiting until that is zero */
};

#define DETPMU_TARGET_FLAGS	(DETPMU_RUN_MARGIN | DETPMU_RUN_INEXACT | DETPMU_RUN_RELATIVE)

/* Where a thread is to stop. */
struct detpmu_target {
	struct detpmu_point at;		/* its count may be DETPMU_FOREVER */
	u64 margin;			/* how far before it the interrupt is aimed */
	u32 flags;			/* DETPMU_RUN_* */
	unsigned long pc;		/* the hint, for as long as it is of use; or zero */
};

/* approach.c and hint.c: from one stop to the next. */
struct detpmu_approach {
	struct detpmu_target wanted;	/* by the controller, or by the thread itself */
	struct detpmu_target target;	/* that, or the next sample if it is no later */
	struct detpmu_point handler_at;	/* where a handler began: one position, two states */
	struct detpmu_cost cost;	/* since the last stop */
	u64 interrupts;			/* until the last stop */
	u64 traps;			/* likewise */
	u64 hint_even_at;		/* how far steps would have got for the hits' price */
	u32 hint_stride;		/* and how far they get for that of one trap */
	u32 watch_hits;			/* DETPMU_STATE_WATCH(), since the last stop */
	bool unwatched;			/* the hardware had no room for its watchpoints */
	bool shortcuts;			/* simple instructions need not run on the hardware */
	bool perf_counts;		/* at the last step, perf would have missed one */
	bool perf_asked;		/* since the last switch */
	bool stepping;
	bool stepped;			/* at least once, since @stepping was set */
	bool for_marker;		/* @stepping is only to get through its sequence */
	bool met_marker;		/* since the target was set */
	bool inside;			/* an indivisible instruction or sequence */
	bool crossed;			/* the target was passed while stepping */
	bool unprepared;		/* the PMU driver waits for a park */
};

/* sample.c */
struct detpmu_sampler {
	u64 count;			/* by position: the next multiple, or DETPMU_FOREVER */
	struct hrtimer timer;		/* by time: runs while the thread is on a CPU */
	ktime_t remaining;		/* of the timer's interval, while it is not */
	u64 logged;			/* the number of the step that was logged last, from 1 */
	unsigned long logged_pc;	/* and its address */
	s32 own_tid, own_pid;
};

enum detpmu_call_phase {
	DETPMU_CALL_NONE,
	DETPMU_CALL_CAUGHT,		/* being skipped, or set back to the instruction */
	DETPMU_CALL_REPEAT,		/* on its way to make that call after all */
	DETPMU_CALL_OUTBOUND,		/* on its way to make the controller's */
	DETPMU_CALL_DETOUR,		/* in that */
};

/* call.c. Others may read @phase and @in_syscall, with READ_ONCE(). */
struct detpmu_syscall {
	enum detpmu_call_phase phase;
	long nr;			/* of the last call that it entered */
	long caught;			/* of the last that stopped it */
	u64 digest;			/* of all that it has completed */
	bool caught_vectored;		/* a detour may enter the kernel the other way */
	bool in_syscall;
	bool restarting;		/* a signal decides whether that call is over */
	bool exiting;			/* that call is an exit */
	bool cloning;			/* that call has made a child */
	bool noblock;			/* the detour has DETPMU_CALL_NOBLOCK */
	sigset_t blocked;		/* its mask, while it is on its way with all blocked */
	sigset_t others;		/* its process's signals that another thread is to take */
	struct detpmu_regs saved_regs;	/* from before a detour */
	enum detpmu_call_phase saved_phase;
	u64 saved_since;
};

#define DETPMU_FAULT_SIGNALS	4

/* signal.c: what it takes to undo a fault. */
struct detpmu_fault {
	bool raised;			/* one was reported, and the thread has not run since */
	unsigned int index;		/* its place in @handlers */
	sigset_t blocked;		/* the signal mask before it */
	__sighandler_t handlers[DETPMU_FAULT_SIGNALS];	/* likewise */
};

/* park.c */
struct detpmu_park {
	struct detpmu_token *token;	/* NULL while a park is due or under way */
	struct detpmu_thread *spare;	/* for the next child */
	struct detpmu_state pending;	/* the reason, flags and details of a stop to report */
	u32 start_reason;		/* STARTED or EXEC: position 0 is next */
	int error;			/* why the thread must be let go */
	bool awaits_exec;		/* it is left alone until then */
	bool awaits_run;		/* a stop was reported, and no run followed */
	bool hands_over;		/* it is waking the thread of the next planned turn */
	bool again;			/* other task work is queued behind the token */
	u32 signal;			/* what a self-armed thread gets in place of a stop */
	u64 interval;			/* and how often */
};

/* Bits of detpmu_activity.state. */
enum {
	DETPMU_IS_IDLE,			/* parked or blocked */
	DETPMU_BLOCK_ANNOUNCED,
	DETPMU_BLOCK_UNCOLLECTED,	/* and the controller has yet to take that stop */
	DETPMU_HAS_WOKEN,		/* another thread, and no stop has said so */
};

/* activity.c */
struct detpmu_activity {
	unsigned long state;		/* atomic bits, for anyone */
	bool by_member;			/* set by the waker: it is of the same session */
	bool asleep;			/* it is switched out, blocked; wakers read this */
	bool blocked;			/* at some time since its last stop */
	struct detpmu_state report;	/* the BLOCKED stop; constant while @blocked */
	struct irq_work work;		/* announces it */
};

/* thread.c and switch.c: the tie to a task, from the attach until it is reaped or let go. */
struct detpmu_link {
	struct task_struct *task;
	struct hlist_node node;		/* in the table of tasks, under RCU */
#ifdef CONFIG_PREEMPT_NOTIFIERS
	struct preempt_notifier notifier;
#endif
	int exit_code;
	struct irq_work died;
	struct work_struct reap;
};

/* How a stopped thread is to go on. */
struct detpmu_command {
	struct detpmu_target target;
	bool skip;			/* DETPMU_RUN_SKIP */
	long result;			/* for that */
	bool retry;			/* DETPMU_RUN_RETRY */
	struct detpmu_watch watches[DETPMU_MAX_WATCHES];
	bool detour;			/* it is to make @call and come back */
	struct detpmu_call call;	/* as from DETPMU_CALL, with the address filled in */
};

enum detpmu_phase {
	DETPMU_RUNNING,			/* or not attached yet */
	DETPMU_STOPPED,			/* the stop is in @report */
	DETPMU_COLLECTED,		/* and in the state page */
	DETPMU_FINISHED,		/* a final stop was collected */
};

/* Bits of detpmu_control.requests. */
enum { DETPMU_REQUEST_INTERRUPT, DETPMU_REQUEST_DETACH, DETPMU_REQUEST_WATCH };

/* What a thread and its controllers, in dev/, exchange. */
struct detpmu_control {
	unsigned long requests;		/* atomic bits, for anyone */
	struct mutex mutex;		/* among controllers, so that a parked thread stays so */
	wait_queue_head_t stopped;	/* controllers wait here */
	wait_queue_head_t resumed;	/* and the thread here */

	spinlock_t lock;		/* guards the rest; never taken in an interrupt */
	enum detpmu_phase phase;
	struct task_struct *task;	/* while attached */
	struct pid *tid, *pid;
	struct detpmu_state report;
	struct detpmu_command command;
	struct detpmu_thread *child;	/* of an uncollected CLONED stop */
	struct detpmu_queue *queue;	/* set once, under @mutex alone; read with no lock */
	u32 queue_id;			/* its number there, likewise */
	bool regs_changed;
	bool position_changed;		/* and the digest, both in @report */
	bool at_call;			/* the stop is before a caught call */
	bool at_fault;			/* or at a fault that can be dropped */
	bool at_restart;		/* or in a call that a signal may restart */
	bool detached;			/* by DETPMU_DETACH, which spares it from a kill on close */
	bool closed;
	struct detpmu_state end;	/* EXITED or DETACHED, once the thread has gone */
};

struct detpmu_thread {
	struct kref ref;		/* the file, the task, a spent token */
	struct rcu_head rcu;

	/* Constant. */
	struct detpmu_session *session;
	struct detpmu_config config;
	u32 flags;			/* DETPMU_THREAD_* */
	u32 id;
	struct detpmu_state *page;	/* once there is a file */

	/* The thread's own, on its CPU. What an interrupt reads is changed with IRQs off. */
	struct detpmu_clock clock;
	struct detpmu_arch arch;
	struct detpmu_approach run;
	struct detpmu_sampler sampler;
	struct detpmu_syscall call;
	struct detpmu_fault fault;
	struct detpmu_park park;

	/* Shared with other tasks, as each says. */
	struct detpmu_activity activity;
	struct detpmu_link link;
	struct detpmu_control ctl;
};

/* How a thread descriptor polls while it has a stop, and while that is yet to be collected. */
#define DETPMU_POLL_STOP	(EPOLLIN | EPOLLRDNORM)
#define DETPMU_POLL_NEWS	(DETPMU_POLL_STOP | EPOLLPRI)

/* queue.c: planned turns, and the threads that they may name. */
struct detpmu_queue {
	struct kref ref;		/* the file, and each thread that has registered */

	/* Constant. The controller can write all of the ring, at any time. */
	u32 capacity;
	struct detpmu_buffer *buffer;
	struct detpmu_queue_ring *ring;
	struct detpmu_planned_turn *turns;
	struct detpmu_state *stops;
	wait_queue_head_t ended;	/* for waiting until @running is NULL */

	spinlock_t lock;		/* guards the rest; never taken in an interrupt */
	struct xarray threads;		/* each has an open descriptor. Added to with no lock */
	u32 next_id;			/* under the xarray's own lock */
	u32 started;			/* turns, in all plans */
	u64 pc;				/* where the last is to end, or zero */
	struct detpmu_thread *running;	/* in that, or NULL; can be cleared with no lock */
};

/* The controlled thread that is running on this CPU, if any. */
DECLARE_PER_CPU(struct detpmu_thread *, detpmu_running);
/* Unloading waits for it. */
extern struct workqueue_struct *detpmu_workqueue;

static inline bool detpmu_is_self(const struct detpmu_thread *t)
{
	return t->flags & DETPMU_THREAD_SELF;
}

/* For dev/. */
int detpmu_threads_init(void);
struct detpmu_thread *detpmu_thread_alloc(struct detpmu_session *session, u32 flags,
					  const struct detpmu_config *config);
void detpmu_thread_put(struct detpmu_thread *t);
int detpmu_thread_attach(struct detpmu_thread *t);
void detpmu_thread_show(struct detpmu_thread *t, const struct detpmu_state *stop);
void detpmu_thread_request(struct detpmu_thread *t, int request);
void detpmu_thread_release(struct detpmu_thread *t);
void detpmu_thread_close(struct detpmu_thread *t);
void detpmu_set_target(struct detpmu_thread *t, const struct detpmu_target *target);
void detpmu_call_cancel(struct detpmu_thread *t);
int detpmu_parse_target(struct detpmu_thread *t, struct detpmu_target *target, u32 flags,
			const struct detpmu_position *position, u64 margin);
void detpmu_parse_hint(const struct detpmu_thread *t, struct detpmu_target *target, u64 pc);
int detpmu_check_stopped(const struct detpmu_thread *t);
int detpmu_place_command(const struct detpmu_thread *t, struct detpmu_command *command);
void detpmu_wake_parked(struct detpmu_thread *t, bool sleeps);
struct detpmu_queue *detpmu_queue_alloc(struct detpmu_queue_config *config);
void detpmu_queue_put(struct detpmu_queue *queue);
int detpmu_queue_register(struct detpmu_queue *queue, struct detpmu_thread *t);
void detpmu_queue_unregister(struct detpmu_thread *t);
int detpmu_queue_begin(struct detpmu_queue *queue, bool waits);
void detpmu_queue_end(struct detpmu_queue *queue);
void detpmu_overflow(struct pt_regs *regs);
void detpmu_overflow_sync(void);

/* For hooks/: what has happened to a thread. */
extern const struct detpmu_arch_hooks detpmu_arch_hooks;
void detpmu_thread_forked(struct detpmu_thread *t, struct task_struct *task);
void detpmu_thread_execed(struct detpmu_thread *t, bool privileged);
void detpmu_call_enter(struct detpmu_thread *t, long nr);
void detpmu_call_exit(struct detpmu_thread *t);
void detpmu_signal_generated(struct detpmu_thread *t, const struct kernel_siginfo *info);
void detpmu_signal_restore_action(struct sigaction *action);
void detpmu_signal_delivered(struct detpmu_thread *t, const struct kernel_siginfo *info,
			     const struct sigaction *action);
void detpmu_activity_waking(struct task_struct *task);
void detpmu_switch_to(struct task_struct *next);

#endif /* DETPMU_THREAD_H */
