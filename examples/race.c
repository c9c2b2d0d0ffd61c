// SPDX-License-Identifier: MIT
/*
 * A program with a race, and with no knowledge of detpmu: its threads add to one
 * counter without a lock. It prints the total, which falls short by what was lost.
 *
 *	race [THREADS [ROUNDS]]
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_THREADS	64
#define MAX_ROUNDS	50000000

static volatile unsigned long counter;
static unsigned long rounds = 1000000;

static void *add(void *unused)
{
	for (unsigned long left = rounds; left; left--) {
		unsigned long seen = counter;

		/* A thread that is preempted here undoes what the others add meanwhile. */
		counter = seen + 1;
	}
	return unused;
}

static unsigned long number(const char *text, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || !value || value > max)
		errx(2, "\"%s\" is not from 1 to %lu; usage: race [THREADS [ROUNDS]]", text, max);
	return value;
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? number(argv[1], MAX_THREADS) : 2;
	pthread_t threads[MAX_THREADS];

	if (argc > 2)
		rounds = number(argv[2], MAX_ROUNDS);

	for (unsigned long i = 0; i < count; i++) {
		int error = pthread_create(&threads[i], NULL, add, NULL);

		if (error)
			errx(EXIT_FAILURE, "cannot make a thread: %s", strerror(error));
	}
	for (unsigned long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);

	printf("%lu\n", counter);
	return EXIT_SUCCESS;
}
