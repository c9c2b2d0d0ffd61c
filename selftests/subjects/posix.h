/* SPDX-License-Identifier: GPL-2.0 */
#ifndef POSIX_H
#define POSIX_H

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "subject.h"

/* Long enough, on a real machine too, for the others to get as far as they can. */
#define NAP		(20 * MS)
/* A timeout that is not meant to run out. */
#define AGES		(100 * SECOND)
/* More than a pipe or a socket holds, once shrunk. */
#define LARGE		150000

struct mode {
	const char *name;
	void (*run)(void);
};

/* The linker gathers the modes between these. */
extern const struct mode __start_modes[], __stop_modes[];

#define MODE(function)							\
	static void function(void);					\
	static const struct mode mode_##function			\
	__attribute__((used, section("modes"))) = { #function, function };	\
	static void function(void)

/* Add to the mode's line of output, which so shows the order of events. */
void mark(char letter);
int marks(char letter);

void nap(void);
int64_t now(void);
/* At least @ns have passed since @began, and far fewer than AGES. */
bool lasted(int64_t began, int64_t ns);

/* Run @function in three threads, and join them. Each is given a letter to mark. */
void in_threads(void *(*function)(void *));
char letter_of(void *argument);

/* Block @signal in this thread, and return a set of just that. */
sigset_t block(int signal);

pid_t checked_fork(void);
/* The status as from wait(2). */
int reap(pid_t child);
/* Become a program that marks nothing and exits with @status. */
_Noreturn void exec_exit(const char *status);

void *shared_memory(size_t size);
void small_pipe(int ends[2]);
void put(int fd, char byte);
char get(int fd);

/* LARGE bytes that do not repeat at any power of two. */
const char *pattern(void);
/* A thread that reads from descriptor @fd to its end, and must find just the pattern. */
void *drain(void *fd);

/* A thread that naps, and then writes an x to descriptor @fd. */
void *put_later(void *fd);

#define AS_POINTER(integer)	((void *)(intptr_t)(integer))
#define AS_INT(pointer)		((int)(intptr_t)(pointer))

#endif /* POSIX_H */
