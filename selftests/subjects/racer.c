// SPDX-License-Identifier: GPL-2.0
/*
 * racer MODE THREADS AMOUNT: print a number that depends on how threads were scheduled.
 *
 * counter	each thread adds 1 to a counter AMOUNT times, with no lock
 * atomic	likewise but atomically, and the number says how the threads took turns
 * spin		the threads pass a token round AMOUNT times, and wait for it in a bare loop
 * yield	likewise, in a loop that yields
 * clock	each spins until the clock has advanced by AMOUNT milliseconds
 * input	they share stdin, and read up to AMOUNT bytes at a time
 * await	the first reads it all, while the others spin
 */
#include <err.h>
#include <sched.h>
#include <stdatomic.h>

#include "subject.h"

#define MAX_THREADS	10000

static unsigned long threads, amount;
static pthread_barrier_t ready;
static volatile unsigned long counter;
static atomic_ulong shared;

static unsigned long race(unsigned long self)
{
	for (unsigned long i = 0; i < amount; i++) {
		unsigned long seen = counter;

		work(1);
		counter = seen + 1;
	}
	return 0;
}

static unsigned long add_atomically(unsigned long self)
{
	unsigned long sum = 0;

	for (unsigned long i = 0; i < amount; i++)
		sum += atomic_fetch_add(&shared, 1);
	return sum * self;
}

static unsigned long pass_token(unsigned long self, bool yields)
{
	unsigned long rounds = 0;

	for (unsigned long lap = 0; lap < amount; lap++) {
		/* Against the order of creation, so that a thread has to wait. */
		for (; shared % threads != threads - 1 - self; rounds++) {
			if (yields)
				sched_yield();
		}
		shared++;
	}
	return rounds;
}

static unsigned long spin(unsigned long self)
{
	return pass_token(self, false);
}

static unsigned long yield(unsigned long self)
{
	return pass_token(self, true);
}

static unsigned long watch_clock(unsigned long self)
{
	int64_t last = now_on(CLOCK_MONOTONIC), end = last + (int64_t)amount * MS;
	unsigned long rounds = 0;

	for (; last < end; rounds++) {
		int64_t time = now_on(CLOCK_MONOTONIC);

		CHECK(time >= last);
		last = time;
	}
	return rounds;
}

static unsigned long read_input(unsigned long self)
{
	unsigned long sum = 0;
	unsigned char bytes[4096];
	ssize_t length;

	CHECK(amount <= sizeof(bytes));
	while ((length = read(STDIN_FILENO, bytes, amount)) > 0) {
		shared += length;
		while (length--)
			sum = sum * 31 + bytes[length] + self;
	}
	CHECK(!length);
	return sum;
}

static unsigned long await_input(unsigned long self)
{
	unsigned long rounds = 0;

	if (!self) {
		rounds = read_input(self);
		counter = 1;
	}
	while (!counter)
		rounds++;
	return rounds;
}

static const struct mode {
	const char *name;
	unsigned long (*run)(unsigned long self);
} modes[] = {
	{ "counter", race },
	{ "atomic", add_atomically },
	{ "spin", spin },
	{ "yield", yield },
	{ "clock", watch_clock },
	{ "input", read_input },
	{ "await", await_input },
}, *mode;

static void *run(void *self)
{
	pthread_barrier_wait(&ready);
	return (void *)mode->run((unsigned long)self);
}

int main(int argc, char **argv)
{
	static pthread_t started[MAX_THREADS];
	unsigned long sum = 0;

	for (size_t i = 0; argc == 4 && i < ARRAY_SIZE(modes); i++) {
		if (!strcmp(argv[1], modes[i].name))
			mode = &modes[i];
	}
	if (!mode)
		errx(2, "usage: racer MODE THREADS AMOUNT");
	threads = number(argv[2]);
	amount = number(argv[3]);
	CHECK(threads <= MAX_THREADS && !pthread_barrier_init(&ready, NULL, threads));

	for (unsigned long i = 0; i < threads; i++)
		started[i] = start(run, (void *)i);
	for (unsigned long i = 0; i < threads; i++)
		sum += (unsigned long)join(started[i]);
	/* The second number is the same under any schedule. */
	printf("%lu %lu\n", sum + counter, (unsigned long)shared);
	return 0;
}
