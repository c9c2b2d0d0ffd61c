// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "subject.h"

void failed(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "%s:%d: not true: %s (errno is %d)\n", file, line, condition, errno);
	_exit(EXIT_FAILURE);
}

unsigned long number(const char *text)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end)
		errx(2, "%s is not an integer", text);
	return value;
}

pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	/* A thousand of these must fit in 32 bits. */
	CHECK(!pthread_attr_init(&attributes));
	CHECK(!pthread_attr_setstacksize(&attributes, 256 << 10));
	CHECK(!pthread_create(&thread, &attributes, function, argument));
	pthread_attr_destroy(&attributes);
	return thread;
}

void *join(pthread_t thread)
{
	void *result;

	CHECK(!pthread_join(thread, &result));
	return result;
}

int64_t now_on(clockid_t clock)
{
	struct timespec time;

	CHECK(!clock_gettime(clock, &time));
	return time.tv_sec * SECOND + time.tv_nsec;
}

struct timespec to_timespec(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };
}

void handle(int signal, void (*handler)(int), int flags)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };

	CHECK(!sigaction(signal, &action, NULL));
}

void work(unsigned int rounds)
{
	for (volatile unsigned int round = 0; round < rounds; round++)
		;
}
