// SPDX-License-Identifier: GPL-2.0
/* stuck WAY: come to a deadlock, whatever the schedule. Tests find lines by their marks. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

__attribute__((always_inline))
static inline void take_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
	pthread_mutex_lock(first);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(second);		/* mark: second */
}

static void *left_first(void *unused)
{
	take_both(&left, &right);		/* mark: left */
	return unused;
}

static void *right_first(void *unused)
{
	take_both(&right, &left);
	return unused;
}

static void *abandon(void *unused)
{
	pthread_mutex_lock(&left);
	return unused;
}

static pthread_t start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(EXIT_FAILURE, "cannot make a thread");
	return thread;
}

int main(int argc, char **argv)
{
	const char *way = argc == 2 ? argv[1] : "";
	pthread_t first;
	int ends[2];
	char byte;

	if (!strcmp(way, "order")) {
		pthread_barrier_init(&both_hold_one, NULL, 2);
		first = start(left_first);
		start(right_first);
		pthread_join(first, NULL);
	} else if (!strcmp(way, "abandoned")) {
		pthread_join(start(abandon), NULL);
		pthread_mutex_lock(&left);
	} else if (!strcmp(way, "pipe") && !pipe(ends)) {
		return (int)read(ends[0], &byte, 1);
	}
	errx(EXIT_FAILURE, "usage: stuck order|abandoned|pipe");
}
