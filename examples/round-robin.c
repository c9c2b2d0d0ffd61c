// SPDX-License-Identifier: MIT
/*
 * A scheduler on libdetpmu alone. All the threads and processes of a program take turns of N
 * instructions, one at a time, so a race has the same result in every run. Try it on the race
 * example. What else can vary, such as the time and the pids, is left to libdetpmu-sched.
 *
 *	round-robin N PROGRAM [ARGUMENT...]
 */
#include <detpmu.h>
#include <err.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define MAX_THREADS	512

/* In the order of their making. */
static struct detpmu_thread *threads[MAX_THREADS];
static size_t nr_threads;

static int check(int result, const char *doing)
{
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", doing, detpmu_strerror(result));
	return result;
}

static uint32_t last_stop(const struct detpmu_thread *thread)
{
	return detpmu_thread_state(thread)->reason;
}

/* A new thread stands at position 0 until it gets a turn. */
static void adopt_child(struct detpmu_thread *parent)
{
	if (nr_threads == MAX_THREADS)
		errx(EXIT_FAILURE, "the program has more than %d threads", MAX_THREADS);
	check(detpmu_thread_child(parent, &threads[nr_threads]), "take a new thread");
	check(detpmu_thread_wait(threads[nr_threads++]), "wait for a new thread");
}

/* Until the slice is used up, or the thread blocks, execs or exits. Returns whether it was. */
static bool take_turn(struct detpmu_session *session, struct detpmu_thread *thread, uint64_t slice)
{
	const struct detpmu_state *state = detpmu_thread_state(thread);
	uint64_t end = state->position.count + slice;

	while (state->position.count < end) {
		int reason = check(detpmu_thread_run_to(thread, end), "run a thread");

		/* Those that it has woken are to be parked before it goes on. */
		if (state->flags & DETPMU_STATE_WOKE)
			check(detpmu_session_settle(session), "settle");
		if (state->doubts)
			errx(EXIT_FAILURE, "a count is in doubt: %s",
			     detpmu_doubt_name(state->doubts));
		if (reason != DETPMU_EXIT_REACHED && state->position.count >= end &&
		    state->cost.skid > state->cost.margin)
			errx(EXIT_FAILURE, "an interrupt came too late for an exact stop");

		if (reason == DETPMU_EXIT_CLONED)
			adopt_child(thread);
		else if (reason == DETPMU_EXIT_DETACHED)
			errx(EXIT_FAILURE, "lost a thread: %s", strerror(state->u.detached.error));
		else if (reason != DETPMU_EXIT_REACHED && reason != DETPMU_EXIT_RETURNED)
			return false;
	}
	return true;
}

/*
 * Take each stop that has come by itself: a blocked thread has woken, or any has been killed.
 * With a @timeout of -1, wait for one.
 */
static void collect(int timeout)
{
	struct pollfd fds[MAX_THREADS];

	for (size_t i = 0; i < nr_threads; i++)
		fds[i] = (struct pollfd){ detpmu_thread_fd(threads[i]), POLLPRI, 0 };
	if (poll(fds, nr_threads, timeout) < 0)
		err(EXIT_FAILURE, "poll");
	for (size_t i = 0; i < nr_threads; i++) {
		if (fds[i].revents & POLLPRI)
			check(detpmu_thread_wait(threads[i]), "take a stop");
	}
}

static void forget(size_t index)
{
	detpmu_thread_close(threads[index]);
	for (nr_threads--; index < nr_threads; index++)
		threads[index] = threads[index + 1];
}

/* Returns the number of preemptions. */
static unsigned long schedule(struct detpmu_session *session, uint64_t slice)
{
	unsigned long preemptions = 0;
	size_t next = 0, blocked = 0;

	while (nr_threads) {
		next %= nr_threads;
		if (last_stop(threads[next]) == DETPMU_EXIT_EXITED) {
			forget(next);
			blocked = 0;
		} else if (last_stop(threads[next]) != DETPMU_EXIT_BLOCKED) {
			preemptions += take_turn(session, threads[next++], slice);
			check(detpmu_session_settle(session), "settle");
			collect(0);
			blocked = 0;
		} else if (++blocked < nr_threads) {
			next++;
		} else {
			/* All are asleep, so only a timer or the outside can wake one. */
			collect(-1);
			blocked = 0;
		}
	}
	return preemptions;
}

int main(int argc, char **argv)
{
	struct detpmu_exits exits = { .size = sizeof(exits), .flags = DETPMU_EXITS_BLOCKING };
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE | DETPMU_LAUNCH_FIXED_LAYOUT,
		.argv = argv + 2,
	};
	struct detpmu_session *session;
	char *end = NULL;
	long slice = argc > 2 ? strtol(argv[1], &end, 10) : 0;
	int status;

	if (slice <= 0 || *end)
		errx(EXIT_FAILURE, "usage: round-robin N PROGRAM [ARGUMENT...], with N above zero");
	check(detpmu_session_open(DETPMU_BACKEND_AUTO, &session), "open " DETPMU_DEVICE);
	check(detpmu_session_set_exits(session, &exits), "ask for blocks");
	check(detpmu_launch(session, &launch, &threads[nr_threads++]), "start the program");

	warnx("%lu preemptions", schedule(session, slice));

	detpmu_session_close(session);
	if (waitpid(launch.pid, &status, 0) < 0)
		err(EXIT_FAILURE, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
