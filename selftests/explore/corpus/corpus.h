/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each program here has one bug, and none if it is given an argument. Its first comment
 * gives the fewest preemptions that show the bug, and a comment "race" marks each line
 * that an explanation has to name. Shared data is volatile, so the code is as written.
 */
#ifndef CORPUS_H
#define CORPUS_H

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define MOST_THREADS	10

static bool fixed;
static pthread_t threads[MOST_THREADS];
static uintptr_t started, joined;

static void test(void);

int main(int argc, char **argv)
{
	(void)argv;
	fixed = argc > 1;
	test();
	return 0;
}

/* Its argument is its number, from 0. */
static inline void start(void *(*function)(void *number))
{
	if (pthread_create(&threads[started], NULL, function, (void *)started))
		abort();
	started++;
}

static inline void join_all(void)
{
	while (joined < started)
		pthread_join(threads[joined++], NULL);
}

/* The lock that the buggy program lacks. */
static inline void mend(bool take)
{
	static pthread_mutex_t missing = PTHREAD_MUTEX_INITIALIZER;

	if (fixed && take)
		pthread_mutex_lock(&missing);
	else if (fixed)
		pthread_mutex_unlock(&missing);
}

/* Ten million instructions or more that touch nothing shared. */
static __attribute__((noinline, unused)) void work(void)
{
	uint32_t state = 1;

	for (uint32_t i = 0; i < 2000000; i++) {
		state = (state ^ state >> 3) * 69069 + i;
		__asm__ volatile("" : "+r"(state));
	}
}

#endif /* CORPUS_H */
