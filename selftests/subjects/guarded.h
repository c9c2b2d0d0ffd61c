/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUARDED_H
#define GUARDED_H

#include <sys/syscall.h>

#include "subject.h"

#define NR_ARGUMENTS	6
#define MAX_BUFFER	400

/* Of a buffer. */
#define REQUIRED	1	/* with NULL in its place, the call would wait for long */
#define VARIES		2	/* which of its own bytes change depends on the time or on chance */
#define INDIRECT	4	/* the argument is an iovec that names it, in two pieces */
#define COUNTS_DOWN	8	/* it VARIES if the call fails */
#define FIRST_IS_ZERO	16	/* an int, in place of the fill */
/* Of a number. */
#define VARIABLE	32	/* its value is the address of a long that holds it */

/* With a size it is a buffer, which starts as @content or else as the fill. */
struct argument {
	long value;
	size_t size;
	const void *content;
	unsigned int flags;
};

struct trial {
	const char *name;
	long nr;
	struct argument arguments[NR_ARGUMENTS];
	void (*before)(void);
	bool result_varies;	/* unless it is an error */
	bool forks;
	bool interrupted;	/* by signals, from after before() */
};

struct family {
	const char *name;
	const struct trial *trials;	/* up to one with no name */
};

#define N(number)		{ .value = (long)(number) }
#define OUT(bytes)		{ .size = (bytes) }
#define VECTOR(bytes)		{ .size = (bytes), .flags = INDIRECT }
#define IN_AS(object, how)	{ .size = sizeof(object), .content = &(object), .flags = (how) }
#define IN(object)		IN_AS(object, 0)
#define TIMEOUT(object)		IN_AS(object, REQUIRED | COUNTS_DOWN)
#define CALL(call, what, ...)	.name = #call what, .nr = SYS_##call, .arguments = { __VA_ARGS__ }

/* The descriptors. The table that holds them has room for TABLE_ROOM. */
enum {
	EMPTY = 10, EMPTY_END, READY, READY_END, PIPE, PIPE_END, SOCKET, SOCKET_END, EPOLL_EMPTY,
	EPOLL_READY, TIMER, DIRECTORY, RANDOM, CPU_LIST, UNUSED, REGULAR, FRESH, CLIENT,
	HIGH = 100, TABLE_ROOM = 128,
};

#define MASK_SIZE	8
#define DATA_SIZE	32

extern const struct family families[];
extern const struct trial change_trials[], lookup_trials[], process_trials[], socket_trials[],
	ipc_trials[];

static const char data[DATA_SIZE] = "data";

/* Give a new descriptor that number. */
void move(int fd, int number);
/* These can be a trial's before(). */
void interrupt(void);
void fill_pipe(void);
void fill_socket(void);

/* Make the descriptors, timers and files that the trials name. */
void prepare_trials(void);
/* Undo what any before() may have left. */
void clean_up_trial(void);

#endif /* GUARDED_H */
