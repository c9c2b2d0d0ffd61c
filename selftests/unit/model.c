// SPDX-License-Identifier: GPL-2.0
/* Its registers are PowerPC's, whose decoder builds everywhere. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "debuginfo.h"
#include "model.h"
#include "phases.h"
#include "table.h"

#define STACK_SIZE	(64 << 10)
#define FIRST_ARGUMENT	3
#define THREAD_POINTER	13
#define RUNTIME		(1ULL << 60)	/* in the address of the library's instructions */
#define LIBRARY_PC	(RUNTIME | MODEL_PC)
#define PADDING		3	/* ticks before each announced instruction */
#define PADDING_PC	1

struct detpmu_thread {
	struct detpmu_thread_info info;
	struct detpmu_state state;
	ucontext_t context;
	void *(*function)(void *argument);
	void *argument;

	/* What it has announced. */
	uint64_t padding, pc;
	struct operand operand;

	const int *waits_on;
	uint64_t since;		/* the switch at which it began to */
	bool timed_out;
};

struct detpmu_sched {
	struct detpmu_thread threads[MODEL_THREADS];
	struct detpmu_thread *current;
	struct detpmu_summary summary;
	struct policy *policy;
	struct run *run;
	uint32_t count;
	bool over, company;
	ucontext_t context;
};

void (*model_main)(void);
const unsigned int register_stack_pointer = 1;

static struct detpmu_sched machine;
/* As the C library's record of each thread. */
static struct {
	int alive;
	char rest[2 * DESCRIPTOR_SIZE];
} records[MODEL_THREADS];

/* The program's side. */

static void announce(uint64_t pc, enum touch touch, const volatile void *address, size_t size)
{
	struct detpmu_thread *thread = machine.current;

	thread->pc = pc;
	thread->operand = NO_OPERAND;
	thread->operand.touch = touch;
	thread->operand.offset = (uintptr_t)address;
	thread->operand.size = size;
	swapcontext(&thread->context, &machine.context);
}

void model_work(uint64_t ticks)
{
	machine.current->padding += ticks;
}

void model_touch(uint64_t pc, enum touch touch, const volatile void *address, size_t size)
{
	model_work(PADDING);
	announce(pc, touch, address, size);
}

static void enter_library(uint64_t pc)
{
	machine.current->state.regs.r[DETPMU_PPC_LR] = pc;
	model_touch(pc, TOUCH_NONE, NULL, 0);
	announce(LIBRARY_PC, TOUCH_NONE, NULL, 0);
}

static void call(long number, uint64_t first, uint64_t second, uint64_t third, uint64_t fourth)
{
	struct detpmu_state *state = &machine.current->state;
	const uint64_t arguments[] = { first, second, third, fourth };

	state->u.call.nr = number;
	state->regs.r[0] = number;
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		state->regs.r[FIRST_ARGUMENT + i] = arguments[i];
	model_touch(RUNTIME | (uint64_t)number << 20, TOUCH_SYSCALL, NULL, 0);
}

static void futex(int *word, int operation, int value, uint64_t timeout_ns)
{
	call(SYS_futex, (uintptr_t)word, operation, value, timeout_ns);
}

static void begin_thread(void)
{
	machine.current->function(machine.current->argument);
	enter_library(MODEL_PC);
	call(machine.current == &machine.threads[DETPMU_FIRST_THREAD] ? SYS_exit_group : SYS_exit,
	     0, 0, 0, 0);
}

static void resume(struct detpmu_thread *thread)
{
	struct detpmu_thread *current = machine.current;

	machine.current = thread;
	swapcontext(&machine.context, &thread->context);
	machine.current = current;
}

static void add_thread(void *(*function)(void *argument), void *argument)
{
	static char stacks[MODEL_THREADS][STACK_SIZE];
	uint32_t number = machine.count++;
	struct detpmu_thread *thread = &machine.threads[number];

	*thread = (struct detpmu_thread){
		.info = { .space = 1, .deadline_ns = DETPMU_FOREVER, .handle = thread },
		.state = { .tid = number, .pid = DETPMU_FIRST_THREAD },
		.function = function,
		.argument = argument,
	};
	records[number].alive = true;
	thread->state.regs.r[THREAD_POINTER] = (uintptr_t)&records[number] -
					       decode_descriptor(&thread->state.regs);
	getcontext(&thread->context);
	thread->context.uc_stack = (stack_t){ .ss_sp = stacks[number], .ss_size = STACK_SIZE };
	makecontext(&thread->context, begin_thread, 0);
	resume(thread);
}

uint32_t model_start(void *(*function)(void *argument), void *argument)
{
	enter_library(MODEL_PC);
	call(SYS_clone, (uintptr_t)function, (uintptr_t)argument, 0, 0);
	return machine.count - 1;
}

void model_join(uint32_t thread)
{
	enter_library(MODEL_PC);
	for (;;) {
		model_touch(LIBRARY_PC, TOUCH_READ, &records[thread].alive, sizeof(int));
		if (!records[thread].alive)
			break;
		futex(&records[thread].alive, FUTEX_WAIT, true, 0);
	}
	model_touch(LIBRARY_PC, TOUCH_ATOMIC, &records[thread].alive, sizeof(int));
}

static int exchange(uint64_t pc, int *word, int value)
{
	int old;

	model_touch(pc, TOUCH_ATOMIC, word, sizeof(*word));
	old = *word;
	*word = value;
	return old;
}

static void take(int *lock)
{
	model_touch(LIBRARY_PC, TOUCH_ATOMIC, lock, sizeof(*lock));
	if (!*lock) {
		*lock = 1;
		return;
	}
	while (exchange(LIBRARY_PC, lock, 2))
		futex(lock, FUTEX_WAIT, 2, 0);
}

static void give(int *lock)
{
	if (exchange(LIBRARY_PC, lock, 0) == 2)
		futex(lock, FUTEX_WAKE, 1, 0);
}

void model_lock(uint64_t pc, int *lock)
{
	enter_library(pc);
	take(lock);
}

void model_unlock(uint64_t pc, int *lock)
{
	enter_library(pc);
	give(lock);
}

bool model_wait(uint64_t pc, int *condition, int *lock, uint64_t timeout_ns)
{
	bool timed_out;
	int seen;

	enter_library(pc);
	model_touch(LIBRARY_PC, TOUCH_ATOMIC, condition, sizeof(*condition));
	seen = *condition;
	give(lock);
	futex(condition, FUTEX_WAIT, seen, timeout_ns);
	timed_out = machine.current->timed_out;
	take(lock);
	return timed_out;
}

void model_signal(uint64_t pc, int *condition, int waiters)
{
	enter_library(pc);
	model_touch(LIBRARY_PC, TOUCH_ATOMIC, condition, sizeof(*condition));
	++*condition;
	futex(condition, FUTEX_WAKE, waiters, 0);
}

void model_yield(void)
{
	enter_library(MODEL_PC);
	call(SYS_sched_yield, 0, 0, 0, 0);
}

void model_assert(bool holds)
{
	if (!holds)
		call(SYS_tgkill, 0, 0, SIGABRT, 0);
}

/* The scheduler's side. */

static void wake(struct detpmu_thread *thread, bool timed_out)
{
	if (timed_out)
		machine.summary.virtual_ns = MAX(machine.summary.virtual_ns,
						 thread->info.deadline_ns);
	thread->info.standing = DETPMU_RUNNABLE;
	thread->info.deadline_ns = DETPMU_FOREVER;
	thread->waits_on = NULL;
	thread->timed_out = timed_out;
}

static void wake_waiters(const int *word, int most)
{
	for (; most; most--) {
		struct detpmu_thread *first = NULL;

		for (uint32_t i = DETPMU_FIRST_THREAD; i < machine.count; i++) {
			struct detpmu_thread *thread = &machine.threads[i];

			if (thread->waits_on == word && (!first || thread->since < first->since))
				first = thread;
		}
		if (!first)
			return;
		wake(first, false);
		machine.company = true;
	}
}

/* Returns why the turn ends, or DETPMU_NR_REASONS. */
static uint32_t make_call(struct detpmu_thread *thread)
{
	const __u64 *arguments = &thread->state.regs.r[FIRST_ARGUMENT];
	int *word = (int *)(uintptr_t)arguments[0];

	switch (thread->state.u.call.nr) {
	case SYS_clone:
		add_thread((void *(*)(void *))(uintptr_t)arguments[0],
			   (void *)(uintptr_t)arguments[1]);
		machine.company = true;
		break;
	case SYS_futex:
		thread->timed_out = false;
		if (arguments[1] == FUTEX_WAKE) {
			wake_waiters(word, (int)arguments[2]);
		} else if (*word == (int)arguments[2]) {
			thread->waits_on = word;
			thread->since = machine.summary.switches;
			if (arguments[3])
				thread->info.deadline_ns = machine.summary.virtual_ns +
							   arguments[3];
			return DETPMU_BLOCKED;
		}
		break;
	case SYS_sched_yield:
		return DETPMU_YIELDED;
	case SYS_exit:
		records[thread->state.tid].alive = false;
		wake_waiters(&records[thread->state.tid].alive, 1);
		return DETPMU_EXITED;
	default:
		machine.run->verdict = thread->state.u.call.nr == SYS_tgkill ? VERDICT_SIGNAL :
									       VERDICT_PASS;
		machine.over = true;
		return DETPMU_EXITED;
	}
	return DETPMU_NR_REASONS;
}

static void advance(struct detpmu_thread *thread, uint64_t ticks)
{
	thread->info.count += ticks;
	machine.summary.ticks += ticks;
	machine.summary.virtual_ns += ticks;
}

/* Returns whether the turn is to end. */
static bool revise(struct detpmu_thread *thread, uint32_t incident, struct detpmu_turn *turn)
{
	thread->state.regs.pc = thread->padding ? thread->pc | PADDING_PC : thread->pc;
	plan_policy.revise(machine.policy, &machine, incident, turn);
	return thread->info.count >= turn->until;
}

static uint32_t execute(struct detpmu_thread *thread, struct detpmu_turn *turn)
{
	struct detpmu_step step = { .position.count = thread->info.count };
	uint32_t reason = DETPMU_NR_REASONS;

	thread->state.regs.pc = thread->pc;
	step.regs = thread->state.regs;
	if (turn->flags & DETPMU_TURN_TRACE)
		plan_policy.step(machine.policy, &machine, turn->thread, &step);
	if (thread->operand.touch == TOUCH_SYSCALL) {
		if (revise(thread, DETPMU_CALLING, turn))
			return DETPMU_PREEMPTED;
		reason = make_call(thread);
	}
	advance(thread, 1);
	/* A thread that blocks goes on once it is known how its wait has ended. */
	if (reason == DETPMU_BLOCKED)
		thread->operand.touch = TOUCH_NONE;
	else if (reason != DETPMU_EXITED)
		resume(thread);
	if (machine.company && reason == DETPMU_NR_REASONS)
		revise(thread, DETPMU_COMPANY, turn);
	machine.company = false;
	return reason;
}

static void take_turn(struct detpmu_turn *turn)
{
	struct detpmu_thread *thread = &machine.threads[turn->thread];
	struct detpmu_switch change = { .thread = turn->thread, .reason = DETPMU_NR_REASONS };

	if (thread->info.standing == DETPMU_WAITING)
		wake(thread, true);
	thread->info.standing = DETPMU_IN_TURN;
	machine.current = thread;
	while (change.reason == DETPMU_NR_REASONS && !machine.over) {
		uint64_t ticks = MIN(thread->padding, turn->until - thread->info.count);

		if (thread->info.count >= turn->until) {
			if (revise(thread, DETPMU_REACHED, turn))
				change.reason = DETPMU_PREEMPTED;
		} else if (ticks) {
			thread->padding -= ticks;
			advance(thread, ticks);
		} else {
			change.reason = execute(thread, turn);
		}
	}
	if (change.reason == DETPMU_NR_REASONS)
		return;
	thread->info.standing = change.reason == DETPMU_BLOCKED ? DETPMU_WAITING :
				change.reason == DETPMU_EXITED ? DETPMU_GONE : DETPMU_RUNNABLE;
	change.count = thread->info.count;
	change.pc = thread->state.regs.pc;
	machine.summary.switches++;
	plan_policy.switched(machine.policy, &machine, &change);
}

/* The first that is runnable, or else the sleeper that is due first. Zero in a deadlock. */
static uint32_t first_thread(void)
{
	uint64_t deadline = DETPMU_FOREVER;
	uint32_t due = 0;

	for (uint32_t i = DETPMU_FIRST_THREAD; i < machine.count; i++) {
		const struct detpmu_thread_info *info = &machine.threads[i].info;

		if (info->standing == DETPMU_RUNNABLE)
			return i;
		if (info->standing == DETPMU_WAITING && info->deadline_ns < deadline) {
			deadline = info->deadline_ns;
			due = i;
		}
	}
	if (due)
		wake(&machine.threads[due], true);
	return due;
}

static void *call_main(void *unused)
{
	model_main();
	return unused;
}

void subject_run(struct subject *subject, const struct plan *plan, const struct watch *watch,
		 struct run *run)
{
	static const struct watch unwatched;

	machine.policy = policy_open(plan, NULL, watch ?: &unwatched, &subject->limits, run);
	machine.summary = (struct detpmu_summary){ 0 };
	machine.run = run;
	machine.count = DETPMU_FIRST_THREAD;
	machine.over = false;
	add_thread(call_main, NULL);
	while (!machine.over) {
		struct detpmu_turn turn = { .thread = first_thread(), .until = DETPMU_FOREVER };

		if (!turn.thread) {
			run->verdict = VERDICT_DEADLOCK;
			break;
		}
		plan_policy.choose(machine.policy, &machine, &turn);
		take_turn(&turn);
	}
	run->ticks = machine.summary.ticks;
	run->switches = machine.summary.switches;
	subject->runs++;
	subject->losses.failures += run_failed(run);
	policy_close(machine.policy);
}

void subject_repeat(struct subject *subject, const struct run *earlier, const struct watch *watch,
		    struct run *run)
{
	subject_run(subject, &(struct plan){ .slices = earlier->slices }, watch, run);
}

const struct detpmu_thread_info *detpmu_sched_thread(const struct detpmu_sched *sched,
						     uint32_t thread)
{
	return thread >= DETPMU_FIRST_THREAD && thread < sched->count ?
	       &sched->threads[thread].info : NULL;
}

const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched)
{
	return &sched->summary;
}

const struct detpmu_state *detpmu_thread_state(const struct detpmu_thread *thread)
{
	return &thread->state;
}

void detpmu_sched_halt(struct detpmu_sched *sched)
{
	sched->over = true;
}

struct code *code_open(void)
{
	return NULL;
}

void code_close(struct code *code)
{
}

void code_enter(struct code *code, const struct detpmu_thread_info *thread)
{
}

enum owner code_at(struct code *code, uint64_t pc, struct operand *operand)
{
	*operand = pc & PADDING_PC ? NO_OPERAND : machine.current->operand;
	return pc & RUNTIME ? OWNER_RUNTIME : OWNER_PROGRAM;
}

bool code_is_shared(struct code *code, uint64_t *address)
{
	return false;
}

/* A model is never replayed, and has no long computation to sample. */

size_t code_read(const struct detpmu_thread_info *thread, uint64_t address, void *buffer,
		 size_t length)
{
	abort();
}

void detpmu_sched_leave_schedule(struct detpmu_sched *sched)
{
	abort();
}

uint32_t detpmu_sched_nr_runnable(const struct detpmu_sched *sched)
{
	abort();
}

void phases_find(struct subject *subject, const struct run *run, struct spans *stretches,
		 struct spans *windows)
{
}
