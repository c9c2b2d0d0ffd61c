/* SPDX-License-Identifier: MIT */
/* A run and its threads, as the scheduler's core sees them. */
#ifndef SCHED_CORE_H
#define SCHED_CORE_H

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "network.h"
#include "pinned.h"

#define NS_PER_MS	1000000ULL
/* Timers that fire so often in a row and wake nobody are taken never to. */
#define MAX_IDLE_JUMPS	10000

struct thread {
	struct detpmu_thread_info info;
	const struct detpmu_state *state;
	struct detpmu_sched *sched;
	struct process *process;	/* NULL once it is gone */
	uint32_t id;
	uint32_t slot;			/* in the queue, while it is runnable */
	uint64_t base;			/* its count at its last exec */
	uint64_t digest;
	uint64_t pc;			/* of the stop that its next switch will name */
	uint64_t regs_digest;		/* likewise, or zero for no digest */

	struct call call;		/* the last that was caught */
	enum verdict verdict;		/* on that */
	bool in_call;			/* it has yet to leave that call */
	bool skips;			/* its next run completes the instruction */
	bool inside;			/* its position is taken: it must move to be preempted */
	unsigned long clone_flags;
	struct wait wait;
	struct timer timer;
	bool woken;			/* it has a stop that it has yet to deal with */
	bool arrived;			/* it has woken, but by the outside's doing */
	uint64_t blocked_at;		/* virtual time */
	struct thread *next_arrival;
};

/* A growing array. */
struct list {
	void **items;
	size_t count, capacity;
};

struct detpmu_sched {
	struct detpmu_sched_config config;
	struct detpmu_setting setting;
	struct detpmu_summary summary;
	struct image image;		/* of the first program */
	char cpu[512];
	struct pinned *pinned;
	pid_t child;			/* ours: the program, or its stand-in */
	uint32_t outcome;
	char message[2048];
	struct list warnings;
	volatile sig_atomic_t halting;
	uint32_t halt_thread;
	uint64_t halt_count;

	struct list threads;		/* by id, less DETPMU_FIRST_THREAD */
	struct thread *volatile current;
	struct process *root;		/* NULL once it has ended */
	uint32_t alive;
	uint32_t spaces;
	struct {
		struct thread **slots;
		uint32_t head, count, capacity;
	} queue;
	struct list woken;		/* during a settle */
	struct thread *arrivals;	/* in the order of their ids */
	uint32_t outside_waits;		/* waiting threads that the outside could wake */
	uint32_t strays;		/* threads that the module had to let go */
	int epoll;
	int halt_fd;
	int cpu_lock;

	struct list timers;		/* a heap */
	uint64_t timers_started;
	uint64_t listened_at;		/* when the outside was last heard out */
	uint64_t real_waited;		/* towards the next deadline */
	uint32_t spins;			/* short turns in a row that ended in a yield */

	const struct rule *rules[DETPMU_MAX_CALLS];
	struct detpmu_exits exits;
	struct detpmu_file *inherited;
	size_t nr_inherited;
	struct network network;
	struct detpmu_switch expected;	/* while it is replaying */

	cpu_set_t affinity;		/* the caller's own */
	struct rlimit files;		/* likewise */

	bool handed_over;
	bool company;			/* threads have become runnable in this turn */
	bool stops_expected;		/* a member has sent a stop signal, or traces */
	bool open_sockets;		/* some sockets may lead outside */
	bool open_epolls;		/* some epolls may watch the outside */
	bool replaying;
	bool on_one_cpu;
};

/* sched.c */
bool sched_append(struct detpmu_sched *sched, struct list *list, void *item);
void sched_fail(struct detpmu_sched *sched, const char *doing, int err);
bool sched_is_over(struct detpmu_sched *sched);

/* start.c */
void sched_start(struct detpmu_sched *sched);

/* cpu.c */
void sched_take_cpu(struct detpmu_sched *sched);
void sched_leave_cpu(struct detpmu_sched *sched);

/* threads.c */
struct thread *sched_find(const struct detpmu_sched *sched, uint32_t id);
struct thread *sched_adopt(struct detpmu_sched *sched, struct detpmu_thread *handle,
			   struct thread *parent);
void sched_new_space(struct thread *thread);
void sched_bury(struct thread *thread);
void sched_advance(struct thread *thread, uint64_t count);
void sched_enqueue(struct thread *thread);
void sched_dequeue(struct thread *thread);

/* waiting.c */
void sched_block(struct thread *thread, const char *name);
void sched_await_outside_too(struct thread *thread);
void sched_arrive(struct thread *thread);
void sched_unblock(struct thread *thread);
void sched_forget_wait(struct thread *thread);
void sched_settle(struct detpmu_sched *sched);
void sched_settle_after_timer(struct detpmu_sched *sched);
bool sched_listen(struct detpmu_sched *sched, uint64_t real_ns);
void sched_admit(struct thread *thread, const struct detpmu_switch *recorded);

/* idle.c */
bool sched_jump(struct detpmu_sched *sched, uint64_t limit);
bool sched_hasten(struct thread *thread);
void sched_idle(struct detpmu_sched *sched);
uint64_t sched_next_listening(const struct detpmu_sched *sched);
void sched_admit_overdue(struct detpmu_sched *sched);

/* virtual-time.c */
uint64_t sched_next_deadline(const struct detpmu_sched *sched);
struct timer *sched_due_timer(struct detpmu_sched *sched);
uint64_t sched_real_now(void);

/* turn.c */
void sched_take_turn(struct thread *thread, struct detpmu_turn *turn);
void sched_switch(struct thread *thread, uint32_t reason, struct detpmu_switch *change);

/* calls.c */
int sched_install_rules(struct detpmu_sched *sched);
int sched_await(struct thread *thread, int reason);
int sched_detour(struct thread *thread, long nr, const unsigned long args[6], uint32_t flags);

/* digest.c */
void sched_mark(struct thread *thread);
uint32_t sched_digest_of(const struct thread *thread);

/* handover.c */
void sched_kill(struct thread *thread);

/* prefault.c */
extern const struct rule sched_prefault_rules[];
void sched_prefault(struct thread *child);

/* replay.c */
void sched_replay_begin(struct detpmu_sched *sched);
struct thread *sched_replay_next(struct detpmu_sched *sched);
void sched_replay_check(struct detpmu_sched *sched, const struct detpmu_switch *actual);
void sched_replay_end(struct detpmu_sched *sched);

#endif /* SCHED_CORE_H */
