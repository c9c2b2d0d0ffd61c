// SPDX-License-Identifier: GPL-2.0
/*
 * tangle SEED...: make up a threaded program from each seed, run it, and print a hash of the
 * order in which things happened.
 *
 * The steps are drawn as one list and dealt out to the threads. A step waits only for steps
 * before it in the list, or for its partner, so no schedule ends in a deadlock.
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "subject.h"

#define MAX_THREADS	6
#define MAX_STEPS	60
#define LOCKS		3
#define MAX_MESSAGE	80000

struct step {
	const struct kind *kind;
	unsigned int threads[2];	/* the second, if any, is never the first */
	unsigned int amount;		/* below 1000 */
	atomic_bool done;
	sem_t posted;
};

/* What the first thread of a step does, and what the second does. */
struct kind {
	void (*parts[2])(struct step *step);
};

static struct step steps[MAX_STEPS];
static unsigned int nr_steps, nr_threads;
static pthread_t threads[MAX_THREADS];
static pthread_barrier_t all;
/* From each thread to each other. */
static int channels[MAX_THREADS][MAX_THREADS][2];

static pthread_mutex_t locks[LOCKS];
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile unsigned int guarded[LOCKS];
static atomic_uint entered[LOCKS], signals_sent, signals_caught;
static volatile uint32_t history;

/* Has a race of its own, on purpose. */
static void note(uint32_t event)
{
	history = (history ^ event) * 16777619;
}

static void compute(struct step *step)
{
	work(step->amount);
}

static void lock_some(struct step *step)
{
	unsigned int first = step->amount % LOCKS;

	for (unsigned int i = first; i < LOCKS; i++) {
		unsigned int seen;

		CHECK(!pthread_mutex_lock(&locks[i]));
		seen = guarded[i];
		work(step->amount / 4);
		guarded[i] = seen + 1;
		entered[i]++;
	}
	for (unsigned int i = first; i < LOCKS; i++)
		CHECK(!pthread_mutex_unlock(&locks[i]));
}

static void doze(struct step *step)
{
	struct timespec time = to_timespec(step->amount * 10LL);

	note(nanosleep(&time, NULL));
}

static void catch_signal(int signal)
{
	note(signal);
	signals_caught++;
}

/* Real-time signals queue up, so each one that is sent is caught. */
static void send_signal(struct step *step)
{
	signals_sent++;
	CHECK(!pthread_kill(threads[step->threads[1]], SIGRTMIN + (int)step->amount % 2));
}

static void raise_flag(struct step *step)
{
	step->done = true;
}

static void spin(struct step *step)
{
	uint32_t rounds = 0;

	for (; !step->done; rounds++) {
		if (step->amount % 2)
			sched_yield();
	}
	note(rounds);
}

static void announce(struct step *step)
{
	CHECK(!pthread_mutex_lock(locks));
	step->done = true;
	CHECK(!pthread_cond_broadcast(&changed) && !pthread_mutex_unlock(locks));
}

static void await_announcement(struct step *step)
{
	CHECK(!pthread_mutex_lock(locks));
	while (!step->done)
		note(pthread_cond_wait(&changed, locks));
	CHECK(!pthread_mutex_unlock(locks));
}

static void post(struct step *step)
{
	CHECK(!sem_post(&step->posted));
}

static void await_post(struct step *step)
{
	for (int64_t patience = step->amount + 1;; patience *= 4) {
		struct timespec deadline = to_timespec(now_on(CLOCK_REALTIME) + patience);

		if (!sem_timedwait(&step->posted, &deadline))
			return;
		CHECK(errno == ETIMEDOUT || errno == EINTR);
		note(errno);
	}
}

/* One in eight is more than a pipe holds. */
static size_t message_length(const struct step *step)
{
	return step->amount % 8 ? step->amount + 1 : MAX_MESSAGE - step->amount;
}

static size_t moved(ssize_t result)
{
	CHECK(result > 0 || (result == -1 && errno == EINTR));
	note(result);
	return result > 0 ? result : 0;
}

static void send_message(struct step *step)
{
	static char messages[MAX_THREADS][MAX_MESSAGE];
	int fd = channels[step->threads[0]][step->threads[1]][1];
	char *message = messages[step->threads[0]];
	size_t length = message_length(step);

	message[length - 1] = (char)(step - steps);
	for (size_t at = 0; at < length;)
		at += moved(write(fd, message + at, length - at));
}

static void receive_message(struct step *step)
{
	static char messages[MAX_THREADS][MAX_MESSAGE];
	struct pollfd from = { channels[step->threads[0]][step->threads[1]][0], POLLIN, 0 };
	char *message = messages[step->threads[1]];
	size_t length = message_length(step);

	if (step->amount % 3 == 0)
		note(poll(&from, 1, (int)step->amount % 2 - 1));
	for (size_t at = 0; at < length;)
		at += moved(read(from.fd, message + at, length - at));
	CHECK(message[length - 1] == step - steps);
}

static void fork_child(struct step *step)
{
	pid_t child = fork();
	int status;

	if (!child) {
		work(step->amount);
		_exit((int)step->amount % 100);
	}
	while (waitpid(child, &status, 0) != child)
		CHECK(errno == EINTR);
	CHECK(status == W_EXITCODE((int)step->amount % 100, 0));
}

static const struct kind kinds[] = {
	{ { compute, compute } },
	{ { lock_some, lock_some } },
	{ { doze } },
	{ { send_signal } },
	{ { send_signal, doze } },
	{ { raise_flag, spin } },
	{ { announce, await_announcement } },
	{ { post, await_post } },
	{ { send_message, receive_message } },
	{ { send_message, receive_message } },
	{ { fork_child } },
};

static void *follow_script(void *argument)
{
	uintptr_t self = (uintptr_t)argument;

	pthread_barrier_wait(&all);
	for (struct step *step = steps; step < steps + nr_steps; step++) {
		for (int part = 0; part < 2; part++) {
			if (step->threads[part] != self || !step->kind->parts[part])
				continue;
			step->kind->parts[part](step);
			note(self);
		}
	}
	/* No signal is sent after this, and a call takes those that are pending. */
	pthread_barrier_wait(&all);
	sched_yield();
	return NULL;
}

static unsigned int draw(unsigned int limit)
{
	return lrand48() % limit;
}

static void make_up(unsigned long seed)
{
	srand48((long)seed);
	nr_threads = 2 + draw(MAX_THREADS - 1);
	nr_steps = MAX_STEPS / 2 + draw(MAX_STEPS / 2);
	for (struct step *step = steps; step < steps + nr_steps; step++) {
		int *channel;

		step->kind = &kinds[draw(ARRAY_SIZE(kinds))];
		step->threads[0] = draw(nr_threads);
		step->threads[1] = (step->threads[0] + 1 + draw(nr_threads - 1)) % nr_threads;
		step->amount = draw(1000);
		CHECK(!sem_init(&step->posted, 0, 0));
		channel = channels[step->threads[0]][step->threads[1]];
		if (step->kind->parts[0] == send_message && !channel[1])
			CHECK(draw(3) ? !pipe(channel) :
					!socketpair(AF_UNIX, SOCK_STREAM, 0, channel));
	}
}

static void run(unsigned long seed)
{
	make_up(seed);
	handle(SIGRTMIN, catch_signal, 0);
	handle(SIGRTMIN + 1, catch_signal, SA_RESTART);
	for (int i = 0; i < LOCKS; i++)
		CHECK(!pthread_mutex_init(&locks[i], NULL));
	CHECK(!pthread_barrier_init(&all, NULL, nr_threads));

	threads[0] = pthread_self();
	for (uintptr_t i = 1; i < nr_threads; i++)
		threads[i] = start(follow_script, (void *)i);
	follow_script(NULL);
	for (unsigned int i = 1; i < nr_threads; i++)
		join(threads[i]);

	for (int i = 0; i < LOCKS; i++)
		CHECK(guarded[i] == entered[i]);
	CHECK(signals_caught == signals_sent);
	dprintf(STDOUT_FILENO, "%lu: %u threads, %u steps, history %08x\n", seed, nr_threads,
		nr_steps, history);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: tangle SEED...");
	while (*++argv) {
		pid_t child = fork();
		int status;

		if (!child) {
			run(number(*argv));
			return 0;
		}
		if (waitpid(child, &status, 0) != child || status)
			errx(EXIT_FAILURE, "the program of seed %s failed", *argv);
	}
	return 0;
}
