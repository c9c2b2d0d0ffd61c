/* SPDX-License-Identifier: MIT */
/* A run and its threads, for the engine. Handlers go through core.h where they can. */
#ifndef SCHED_STATE_H
#define SCHED_STATE_H

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core.h"

#define NS_PER_MS	1000000ULL

struct call_count {
	long nr;
	uint64_t times;
};

struct thread {
	struct detpmu_thread_info info;
	const struct detpmu_state *state;
	struct detpmu_sched *sched;
	struct process *process;	/* NULL once it is gone */
	uint32_t id;
	uint32_t slot;			/* in the queue, while it is runnable */
	uint64_t base;			/* its count at its last exec */
	uint64_t head_start;		/* ticks of its next turn that lie before a snapshot */
	uint32_t empty_turns;		/* in a row, whose end it had reached already */
	uint64_t digest;
	uint64_t pc;			/* of the stop that its next switch will name */
	uint64_t regs_digest;		/* likewise, or zero for no digest */

	struct call call;		/* the last that was caught */
	enum action action;		/* on that */
	bool in_call;			/* it has yet to leave that call */
	bool skips;			/* its next run completes the instruction */
	bool retries;			/* or tries it again, with no signal for its fault */
	bool inside;			/* its position is taken: it must move to be preempted */
	unsigned long clone_flags;
	struct {
		struct call call;
		uint64_t count;		/* the thread's, when it last made it */
		uint32_t times;
		uint32_t names;		/* a hash of the paths that it was given */
	} repeated;			/* polling.c's */
	DECLARE_LIST(struct call_count, call_counts);	/* moved-events.c's */
	struct wait wait;
	struct timer timer;
	bool woken;			/* it has a stop that it has yet to deal with */
	bool arrived;			/* it has woken, but by the outside's doing */
	uint64_t blocked_at;		/* virtual time */
	struct thread *next_arrival;
	struct wait_queue *wait_queue;	/* of its call, if that waits exclusively */
	bool watches;			/* it is one of the first few there */

	TAILQ_ENTRY(thread) next_waiter;	/* among the rest */
};

/* What a replay gives the program in place of a descriptor that the recording gave it. */
struct stand_in {
	int fd, ours;
	int flags;
	bool is_copy;
	off_t offset, size;
	char *directory;	/* its path, if it is one */
};

struct detpmu_sched {
	struct detpmu_sched_config config;
	struct detpmu_setting setting;
	struct detpmu_summary summary;
	struct image image;		/* of the first program */
	char cpu[512];
	struct pinned *pinned;		/* virt's */
	struct network *network;	/* net's */
	void (*process_ended)(struct process *process);
	pid_t child;			/* ours: the program, or its stand-in */
	uint32_t outcome;
	char message[2048];
	DECLARE_LIST(char *, warnings);
	bool running;			/* so a public call comes from a hook */
	uint32_t ring_steps;		/* the capacity of its threads' ring */
	volatile sig_atomic_t halting;
	uint32_t halt_thread;
	uint64_t halt_count;
	const struct sched_debugger *debugger;
	struct checkpointing *checkpointing;	/* the engine's, for that */
	struct planner *planner;	/* the engine's */
	uint32_t ahead;			/* planned turns that have begun, and are yet to be taken */
	int init_requests;		/* as in struct isolation */

	DECLARE_LIST(struct thread *, threads);	/* by id, less DETPMU_FIRST_THREAD */
	struct thread *volatile current;
	struct process *root;		/* NULL once it has ended */
	uint32_t alive;
	uint32_t spaces;
	struct {
		struct thread **slots;
		uint32_t head, count, capacity;
	} queue;
	DECLARE_LIST(struct thread *, woken);	/* during a settle */
	struct thread *arrivals;	/* in the order of their ids */
	void *wait_queues;		/* for tsearch() */

	STAILQ_HEAD(, wait_queue) short_queues;	/* those that a thread has left */
	uint32_t outside_waits;		/* waiting threads that the outside could wake */
	uint32_t unscheduled;		/* threads that the module had to let go */
	int epoll;
	int halt_fd;
	int cpu_lock;

	DECLARE_LIST(struct timer *, timers);	/* a heap */
	uint64_t timers_started;
	struct timer lingering;		/* for descendants that outlive the first process */
	uint64_t polled_at;		/* when the outside was last polled */
	uint64_t real_waited;		/* towards the next deadline */
	uint32_t spins;			/* short turns in a row that ended in a yield */

	const struct rule *rules[DETPMU_MAX_CALLS];
	struct detpmu_exits exits;
	const uint32_t *watched;	/* see sched_watch_calls() */
	struct detpmu_snapshot *snapshot;	/* while the run has a part in it */
	DECLARE_LIST(struct detpmu_file, inherited);
	DECLARE_LIST(struct thread *, contenders);	/* in the order of their blocking */
	struct loopback loopback;
	struct {
		struct own_terminal *at;
		size_t count;
	} terminals;
	int barrier[2];			/* the ends of one of our own, plus one */
	struct {
		struct ipc_object *at;
		size_t count;
	} ipc_objects;
	uint32_t lower_limits;		/* bit n: a replay cannot have its recording's limit n */
	struct detpmu_switch expected;	/* while it is replaying */
	struct streams *streams;	/* of the inputs that it draws on */
	uint64_t start_date;		/* in ns since 1970 */
	struct events *events;
	struct moved_events *moved_events;
	struct call_digests *call_digests;
	DECLARE_LIST(struct stand_in, stand_ins);
	uint32_t missed;		/* a bit for each enum missed */
	char cause[512];		/* of the divergence that is to come */
	atomic_uint signals_to_pass;
	uint32_t passed_signals;
	bool start_date_is_stored;
	bool stored_in_turn;

	cpu_set_t affinity;		/* the caller's own */
	struct rlimit files;		/* likewise */

	bool handed_over;
	bool may_have_core;		/* a process has been killed by a signal */
	bool company;			/* threads have become runnable in this turn */
	bool stops_expected;		/* a member has sent a stop signal, or traces */
	bool open_sockets;		/* some sockets may lead outside */
	bool open_watches;		/* an inotify may */
	bool has_signalfd;
	bool uses_sigwait;
	bool open_epolls;		/* some epolls may watch the outside */
	bool leases;			/* a member has asked for one */
	bool members_in_epolls;		/* some may watch what a member can make ready */
	bool intercepts;		/* see sched_intercept_calls() */
	bool replaying;
	bool leaving;			/* it has stopped replaying in this turn */
	bool on_one_cpu;
};

/* Returns false once the run has ended for want of memory. */
#define sched_append(sched, list, item) \
	(list_try_add(list, item) || (sched_fail(sched, "allocate memory", -ENOMEM), false))

/* run.c */
void sched_fail(struct detpmu_sched *sched, const char *doing, int err);
bool sched_is_over(struct detpmu_sched *sched);

/* Ours for the program's descriptor @fd, as it was at the start. */
static inline int sched_given_fd(const struct detpmu_sched *sched, int fd)
{
	return fd <= STDERR_FILENO && (sched->config.flags & DETPMU_SCHED_STDIO) ?
	       sched->config.stdio[fd] : fd;
}

/* cpu.c */
void sched_take_cpu(struct detpmu_sched *sched);
void sched_leave_cpu(struct detpmu_sched *sched);

/* threads.c */
struct thread *sched_find(const struct detpmu_sched *sched, uint32_t id);
struct thread *sched_adopt(struct detpmu_sched *sched, struct detpmu_thread *handle,
			   struct thread *parent);
/* Have sched->epoll tell of its stops. */
void sched_listen_to(struct thread *thread);
/* Returns false once the run has ended for want of memory. */
bool sched_copy_space(struct thread *thread, const struct space *model);
void sched_new_space(struct thread *thread);
void sched_release(struct thread *thread);
void sched_advance(struct thread *thread, uint64_t count);
void sched_enqueue(struct thread *thread);
void sched_dequeue(struct thread *thread);
/* Take back the last of each. @slot is the one that the thread had. */
void sched_undo_enqueue(struct thread *thread);
void sched_undo_dequeue(struct thread *thread, uint32_t slot);

/* waiting.c */
void sched_block(struct thread *thread, const char *name);
void sched_await_outside_too(struct thread *thread);
void sched_arrive(struct thread *thread);
void sched_unblock(struct thread *thread);
/* Cut a thread's sleep short. Returns false if it has gone or arrived instead. */
bool sched_end_sleep(struct thread *thread);
void sched_forget_wait(struct thread *thread);
void sched_settle(struct detpmu_sched *sched);
void sched_settle_after_timer(struct detpmu_sched *sched);
bool sched_poll_outside(struct detpmu_sched *sched, uint64_t real_ns);

/* wait-queues.c: wake those that are to watch in place of any that have left. */
void sched_fill_wait_queues(struct detpmu_sched *sched);
/* The pipe @was has been made anew, as @is. */
void sched_move_wait_queues(struct detpmu_sched *sched, const struct detpmu_file *was,
			    const struct detpmu_file *is);
void sched_wait_queues_close(struct detpmu_sched *sched);

/* terminals.c */
long sched_call_on_terminal(struct thread *thread, long nr, const unsigned long args[6],
			    uint32_t flags);
void sched_close_terminals(struct detpmu_sched *sched);

/* virtual-time.c */
uint64_t sched_next_deadline(const struct detpmu_sched *sched);
/* Of those that were started while sched->timers_started was below @order. */
uint64_t sched_next_deadline_before(const struct detpmu_sched *sched, uint64_t order);
struct timer *sched_due_timer(struct detpmu_sched *sched);
uint64_t sched_real_now(void);

/* calls.c */
void sched_choose_call(struct detpmu_sched *sched, long nr);
bool sched_is_chosen(const struct detpmu_sched *sched, long nr);
/* Stop at these too, given as in struct detpmu_exits or as NULL. No handler or policy is told. */
void sched_watch_calls(struct detpmu_sched *sched, const uint32_t *calls);
int sched_await(struct thread *thread, int reason);
/* Let it run with no target. Returns as sched_await(). */
int sched_run_on(struct thread *thread);
int sched_detour(struct thread *thread, long nr, const unsigned long args[6], uint32_t flags);
/* Likewise, but it returns the result of the call, however long that sleeps. */
long sched_call_through(struct thread *thread, long nr, const unsigned long args[6],
			uint32_t flags);

/* inputs.c */
void sched_inputs_begin(struct detpmu_sched *sched);
void sched_inputs_close(struct detpmu_sched *sched);
/* End the run if @ret, from reading them, is an error. */
void sched_check_read(struct detpmu_sched *sched, int ret);

/* recorded.c. The first leaves @offset bytes free in *@record, and returns its size or zero. */
size_t sched_encode_call(struct thread *thread, const struct call *call,
			 const struct outputs *outputs, size_t offset, char **record);
void sched_decode_call(struct thread *thread, struct call *call, const struct outputs *outputs,
		       const char *bytes, size_t size);

/* events.c */
/* In a replay: how many switches come before the next, or DETPMU_FOREVER if there is none. */
uint64_t sched_switches_before_event(struct detpmu_sched *sched);
void sched_events_close(struct detpmu_sched *sched);

/* moved-events.c: as a caught call is about to be handled. */
void sched_count_call(struct thread *thread);

/* call-digests.c */
void sched_call_digests_begin(struct detpmu_sched *sched);
/* The handler of the thread's call has finished. */
void sched_digest_call(struct thread *thread);
void sched_store_call_digests(struct detpmu_sched *sched);

/* signals.c. Those that note store an event, and the others act on one in a replay. */
#define SIGNAL_BIT(number)	(1ULL << ((number) - 1))

struct signal_sets {
	uint64_t own, shared;	/* pending for the thread, and for its process */
	uint64_t blocked, caught;
};

/* In task-status.c. Async-signal-safe. */
struct signal_sets sched_signal_sets(pid_t tid);
bool sched_is_sigwait(long nr);
void sched_note_pending(struct thread *thread);
/* If that is how its sleep has ended. */
void sched_note_waking_signal(struct thread *thread);
bool sched_raise_pending(struct thread *thread);
/* At a SIGNAL stop, in a replay too. */
void sched_on_handler(struct thread *thread);
/* If that is how the thread in its turn has ended. */
void sched_note_killed(struct thread *thread);
/* Before it runs. Returns the count at which to ask again, or DETPMU_FOREVER. */
uint64_t sched_raise_due(struct thread *thread);
/* Likewise for any other thread. The second returns whether one is to die. */
void sched_note_death(struct thread *victim);
bool sched_kill_due(struct detpmu_sched *sched);

/* journal.c */
/* Before the first turn: put the files that the program is given where they first stood. */
void sched_journal_begin(struct detpmu_sched *sched);
/* Whether an earlier attempt has got further than this one. */
bool sched_is_repeating(const struct detpmu_sched *sched);
/* Whether the switches are kept here, and not only read from the schedule. */
bool sched_keeps_switches(const struct detpmu_sched *sched);
/* These are for sched->expected. */
bool sched_recall_switch(struct detpmu_sched *sched);
void sched_note_switch(struct detpmu_sched *sched);

/* digest.c */
void sched_mark(struct thread *thread);
uint32_t sched_digest_of(const struct thread *thread);

#endif /* SCHED_STATE_H */
