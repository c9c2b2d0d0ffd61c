// SPDX-License-Identifier: MIT
/*
 * A user-level scheduler: one kernel thread arms itself for a signal every N
 * instructions, and the handler switches between green threads. They race on a
 * counter and lose updates, but they lose the same ones in every run.
 *
 *	green-threads [N]
 */
#include <detpmu.h>
#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define THREADS		3
#define ROUNDS		3000
#define PREEMPT		SIGUSR1
/* The handler's own instructions count, so a slice must be longer than it is. */
#define MIN_SLICE	500

struct green_thread {
	ucontext_t context;
	atomic_uint rounds;
	bool ended;
	char stack[256 * 1024];
};

/* A slice: which thread ran, and how far it had got by the end. */
struct turn {
	int thread;
	unsigned int rounds;
};

static struct green_thread threads[THREADS];
static struct green_thread *current;
static ucontext_t scheduler;
static sigset_t preemption;
static const struct detpmu_state *state;
static bool inexact;
static atomic_uint counter;

static void preempt(int signal)
{
	(void)signal;
	inexact |= state->reason != DETPMU_EXIT_REACHED || state->doubts;
	/* Safe, because only work()'s loop is ever interrupted, and it calls nothing. */
	swapcontext(&current->context, &scheduler);	/* NOLINT(bugprone-signal-handler) */
}

static unsigned int get(atomic_uint *variable)
{
	return atomic_load_explicit(variable, memory_order_relaxed);
}

static void set(atomic_uint *variable, unsigned int value)
{
	atomic_store_explicit(variable, value, memory_order_relaxed);
}

/* Only this loop can be preempted: everything else runs with the signal blocked. */
static void work(void)
{
	struct green_thread *self = current;

	sigprocmask(SIG_UNBLOCK, &preemption, NULL);
	for (unsigned int round = 1; round <= ROUNDS; round++) {
		unsigned int seen = get(&counter);

		set(&self->rounds, round);
		set(&counter, seen + 1);
	}
	sigprocmask(SIG_BLOCK, &preemption, NULL);
	self->ended = true;
}

static void spawn(struct green_thread *thread)
{
	getcontext(&thread->context);
	thread->context.uc_stack = (stack_t){ .ss_sp = thread->stack,
					      .ss_size = sizeof(thread->stack) };
	thread->context.uc_link = &scheduler;
	makecontext(&thread->context, work, 0);
}

/* Round robin, until every thread has ended. Returns the number of turns logged. */
static size_t schedule(struct turn *log, size_t room)
{
	size_t turns = 0;

	for (int live = THREADS, next = 0; live; next = (next + 1) % THREADS) {
		current = &threads[next];
		if (current->ended)
			continue;
		swapcontext(&scheduler, &current->context);
		if (turns < room)
			log[turns++] = (struct turn){ next, get(&current->rounds) };
		if (current->ended)
			live--;
	}
	return turns;
}

static void check(int result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(-result));
}

int main(int argc, char **argv)
{
	static struct turn log[THREADS * ROUNDS];
	char *end = "";
	long slice = argc > 1 ? strtol(argv[1], &end, 10) : 2000;
	struct detpmu_arm arm = {
		.size = sizeof(arm),
		.flags = DETPMU_RUN_RELATIVE,
		.target = { .clock = DETPMU_CLOCK_INSTRUCTIONS, .count = slice },
		.interval = slice,
		.signal = PREEMPT,
	};
	struct detpmu_session *session;
	struct detpmu_thread *self;
	size_t turns;

	if (argc > 2 || *end || slice < MIN_SLICE)
		errx(EXIT_FAILURE, "usage: green-threads [N], with N at least %d", MIN_SLICE);

	sigemptyset(&preemption);
	sigaddset(&preemption, PREEMPT);
	sigprocmask(SIG_BLOCK, &preemption, NULL);
	signal(PREEMPT, preempt);
	for (int i = 0; i < THREADS; i++)
		spawn(&threads[i]);

	check(detpmu_session_open(DETPMU_BACKEND_AUTO, &session), DETPMU_DEVICE);
	if (detpmu_session_fallback(session))
		warnx("no usable PMU, so this will be slow; \"detpmu info\" says why");
	check(detpmu_thread_create(session, DETPMU_THREAD_SELF, &self), "create");
	state = detpmu_thread_state(self);
	check(detpmu_thread_attach(self), "attach");
	check(detpmu_thread_arm(self, &arm), "arm");

	turns = schedule(log, sizeof(log) / sizeof(*log));

	detpmu_thread_close(self);
	detpmu_session_close(session);
	if (inexact)
		errx(EXIT_FAILURE, "a slice did not end exactly, so this run will not repeat");
	for (size_t i = 0; i < turns; i++)
		printf("%c%u%c", 'A' + log[i].thread, log[i].rounds, i + 1 < turns ? ' ' : '\n');
	printf("the counter holds %u of %u increments\n", get(&counter), THREADS * ROUNDS);
	return EXIT_SUCCESS;
}
