/* SPDX-License-Identifier: MIT */
/* The engine's own: it gives out the turns, and calls on the other folders. */
#ifndef SCHED_ENGINE_H
#define SCHED_ENGINE_H

#include "files.h"
#include "format.h"
#include "net.h"
#include "sandbox.h"
#include "state.h"
#include "syscalls.h"
#include "virt.h"

/* A traced run logs no more steps than this on the instruction clock. */
#define TRACE_TICKS	4096

struct turn_ctx {
	struct thread *thread;
	struct detpmu_turn *turn;
	uint64_t first_count;
	uint64_t real_deadline;	/* or zero */
	uint64_t target;	/* of the last run */
	bool exact;		/* that was */
	bool wants_end;		/* as soon as its position can be named */
	uint64_t nudged_at;	/* its count when it was last interrupted, or DETPMU_FOREVER */
	uint64_t pause_at;	/* a count, as for a replay's signal; or DETPMU_FOREVER */
	struct sched_resume resume;	/* a debugger's wishes for the next run */
	bool stepped;		/* the last was one of its steps */
	bool faulted;		/* at its last stop */
	bool over;
};

/* turn.c */
void sched_take_turn(struct thread *thread, struct detpmu_turn *turn);
void sched_switch(struct thread *thread, uint32_t reason, struct detpmu_switch *change);
/* To the schedule that is being written, and to the policy. */
void sched_announce_switch(struct detpmu_sched *sched, const struct detpmu_switch *change);
void sched_end_turn(struct turn_ctx *ctx, uint32_t reason, const char *note);
void sched_revise(struct turn_ctx *ctx, uint32_t incident);

/* misuse.c. Those that have a run end it as FAILED, and say what the policy has done wrong. */
/* Fill in @whole, and return zero or -EINVAL. */
int sched_take_config(const struct detpmu_sched_config *config, struct detpmu_sched_config *whole);
void sched_refuse_choice(struct detpmu_sched *sched, uint32_t id);
bool sched_check_flags(struct detpmu_sched *sched, const struct detpmu_turn *turn,
		       const char *hook);
void sched_check_revision(struct detpmu_sched *sched, const struct detpmu_turn *turn,
			  uint32_t chosen);
/* After a turn that began at @count. */
void sched_check_progress(struct thread *thread, const struct detpmu_turn *turn, uint64_t count);
bool sched_is_in_hook(struct detpmu_sched *sched, const char *function);

/* serve.c */
void sched_on_syscall(struct turn_ctx *ctx);
void sched_on_woken(struct turn_ctx *ctx);
/* Its wait timed out in a recording that the run has left, and has to take that time again. */
bool sched_times_out_anew(struct thread *thread);
struct call sched_call_of(const struct detpmu_state *state);
void sched_read_call(struct thread *thread);
void sched_end_blocked(struct turn_ctx *ctx, const char *name);

/* debugger.c */
void sched_ask_debugger(struct turn_ctx *ctx);

/* vectors.c. The second leaves the parked thread's other registers and position spoilt. */
bool sched_read_vectors(struct thread *thread, struct detpmu_vectors *vectors);
bool sched_load_vectors(struct thread *thread, const struct detpmu_vectors *wanted,
			unsigned long stack);

/* checkpoint.c. The first is before the launch, and the others need sched->checkpointing. */
void sched_checkpointing_open(struct detpmu_sched *sched);
void sched_checkpointing_launched(struct detpmu_sched *sched);
/* At each SYSCALL stop, and before each sleep of a caught call. */
void sched_checkpointing_on_call(struct thread *thread, const struct call *call);
void sched_checkpointing_on_sleep(struct thread *thread, const struct call *sleep);
/* With the threads killed. */
void sched_checkpointing_close(struct detpmu_sched *sched);

/* blocked.c */
bool sched_on_blocked(struct turn_ctx *ctx);

/* lifecycle.c */
void sched_on_cloned(struct thread *thread);
void sched_on_exec(struct turn_ctx *ctx);
void sched_on_gone(struct turn_ctx *ctx);
/* Between turns, once the first process has ended: end the run if it is time. */
void sched_watch_descendants(struct detpmu_sched *sched);

/* aim.c: the first two return as sched_await(). */
int sched_resume(struct turn_ctx *ctx);
int sched_interrupt(struct turn_ctx *ctx);
/* Fill in the next run of the turn, and note its target in @ctx. */
void sched_aim(struct turn_ctx *ctx, struct detpmu_run *run);
/* The count at which the turn is to end as things stand, or DETPMU_FOREVER. */
uint64_t sched_turn_end(const struct turn_ctx *ctx);
uint64_t sched_halt_count(const struct thread *thread);

/* sched.c */
/* Make sched->epoll, with no thread in it. Returns false, with errno set, if that fails. */
bool sched_renew_epoll(struct detpmu_sched *sched);
/* Give back what the run holds, whose threads have been released. */
void sched_free(struct detpmu_sched *sched);

/* snapshot.c. All but the first two are for a run that has sched->snapshot. */
/* Returns true if it has done the work of sched_install_rules(). */
bool sched_snapshot_copy_rules(struct detpmu_sched *sched);
/* Returns true if the run has started from its snapshot, or has ended in trying to. */
bool sched_snapshot_begin(struct detpmu_sched *sched);
/* Whether the run is still in the set-up, at whose end the snapshot is to be taken. */
bool sched_snapshot_is_logging(const struct detpmu_sched *sched);
/* Before the first turn: tell the policy of the set-up. */
void sched_snapshot_play(struct detpmu_sched *sched);
/* At each SYSCALL stop. Returns false if the call is not to be handled now. */
bool sched_snapshot_on_call(struct turn_ctx *ctx, const struct call *call);
/* At the close, with the threads killed. */
void sched_snapshot_end(struct detpmu_sched *sched);

/* plan.c */
/* Have the module make @run and the turns after it, if they are known. Sets sched->ahead. */
void sched_plan(const struct turn_ctx *ctx, const struct detpmu_run *run);
/* While that is not zero: in place of detpmu_thread_run(), which has been done. */
int sched_catch_up(struct thread *thread, const struct detpmu_run *run);
void sched_planner_close(struct planner *planner);

/* start.c */
void sched_start(struct detpmu_sched *sched);

/* descriptors.c: before the launch, in the child, after its exec, and at the close. */
void sched_descriptors_begin(struct detpmu_sched *sched);
void sched_descriptors_prepare(const struct detpmu_sched *sched);
void sched_descriptors_place(struct thread *thread);
void sched_descriptors_close(struct detpmu_sched *sched);

/* pass-signals.c. The first returns whether there were any, and the second is for a replay. */
bool sched_pass_signals(struct detpmu_sched *sched);
void sched_repeat_signals(struct detpmu_sched *sched);
/* Whether a thread waits for nothing but a signal that somebody might send. */
bool sched_awaits_signal(const struct detpmu_sched *sched);

/* inherited.c */
/* In the child, before its exec: namespaces, address layout, limits. Returns as a prepare(). */
int sched_pin_process(const struct detpmu_setting *setting, struct detpmu_sandbox *sandbox,
		      void (*warn)(const char *text), int requests);

/* idle.c */
/* Until this virtual time, nothing happens between two turns. */
uint64_t sched_quiet_until(const struct detpmu_sched *sched);
bool sched_fire_next(struct detpmu_sched *sched, uint64_t limit);
bool sched_skip_ahead(struct detpmu_sched *sched, uint64_t *quiet_since);
void sched_pass_time_to(struct detpmu_sched *sched, uint64_t time_ns);
bool sched_fast_forward(struct thread *thread);
void sched_idle(struct detpmu_sched *sched);
uint64_t sched_next_poll(const struct detpmu_sched *sched);
void sched_admit_overdue(struct detpmu_sched *sched);
void sched_admit(struct thread *thread, const struct detpmu_switch *recorded);

/* handover.c */
void sched_kill(struct thread *thread);
/* Until init can reap each process that has been killed. Returns false if that cannot be told. */
bool sched_await_ends(const struct detpmu_sched *sched);

/* replay.c */
void sched_replay_begin(struct detpmu_sched *sched);
struct thread *sched_replay_next(struct detpmu_sched *sched);
void sched_replay_check(struct detpmu_sched *sched, const struct detpmu_switch *actual);
void sched_replay_end(struct detpmu_sched *sched);
/* Before the first turn that a policy chooses. */
void sched_replay_left(struct detpmu_sched *sched);

/* cause.c. These do nothing unless the run has diverged. */
void sched_add_advice(struct detpmu_sched *sched, const char *advice);
void sched_name_cause(struct detpmu_sched *sched);

#endif /* SCHED_ENGINE_H */
