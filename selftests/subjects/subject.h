/* SPDX-License-Identifier: GPL-2.0 */
/* For the programs that the scheduler's tests run. They know nothing of detpmu. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define MS		1000000LL
#define SECOND		(1000 * MS)

#define CHECK(condition)	((condition) ? (void)0 : failed(__FILE__, __LINE__, #condition))
/* For calls that return -1 and set errno. */
#define FAILS(call, error)	CHECK((call) == -1 && errno == (error))

_Noreturn void failed(const char *file, int line, const char *condition);

unsigned long number(const char *text);

pthread_t start(void *(*function)(void *), void *argument);
void *join(pthread_t thread);

int64_t now_on(clockid_t clock);
struct timespec to_timespec(int64_t ns);

/* With no SA_RESTART unless @flags has it. */
void handle(int signal, void (*handler)(int), int flags);

/* Compute, with no system call. */
void work(unsigned int rounds);

#endif /* SUBJECT_H */
