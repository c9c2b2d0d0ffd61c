/* SPDX-License-Identifier: GPL-2.0 */
/* Diagnostics on stderr, and the exit statuses that go with them. */
#ifndef MESSAGE_H
#define MESSAGE_H

#define STATUS_INCONCLUSIVE	2
#define STATUS_DEADLOCK		124
#define STATUS_FAILED		125
#define STATUS_NOT_EXECUTABLE	126
#define STATUS_NOT_FOUND	127
#define STATUS_SIGNAL_BASE	128

#define PRINTF(string, first)	__attribute__((__format__(__printf__, string, first)))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

/* Print one line, in one write, so that the program's output cannot split it. */
PRINTF(1, 2) void message(const char *format, ...);

/* Print one line and exit with STATUS_FAILED. The module then kills the program. */
PRINTF(1, 2) _Noreturn void die(const char *format, ...);

/* Return @pointer, the result of an allocation, or die if it is NULL. */
void *allocated(void *pointer);

/* A status from wait(2) as a shell would give it. */
int exit_status(int wait_status);

#endif /* MESSAGE_H */
