// SPDX-License-Identifier: GPL-2.0
/*
 * mutex ROUNDS: lock and unlock a process-shared mutex, for which the C library cannot skip its
 * atomic instructions. Arguments of one length cost the same to read, so the count is linear.
 */
#include <pthread.h>

/* The tests find the length of a round from the label. */
static __attribute__((noinline)) unsigned long lock_and_unlock(pthread_mutex_t *mutex)
{
	int locked;

	asm volatile("round:");
	locked = pthread_mutex_lock(mutex);
	return !locked + !pthread_mutex_unlock(mutex);
}

int main(int argc, char **argv)
{
	pthread_mutexattr_t attributes;
	unsigned long rounds = 0;
	unsigned long sum = 0;
	pthread_mutex_t mutex;

	if (argc != 2)
		return 1;
	for (const char *digit = argv[1]; *digit; digit++)
		rounds = rounds * 10 + (*digit - '0');

	if (pthread_mutexattr_init(&attributes) ||
	    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) ||
	    pthread_mutex_init(&mutex, &attributes))
		return 1;

	for (unsigned long round = 0; round < rounds; round++)
		sum += lock_and_unlock(&mutex);
	return sum != 2 * rounds;
}
