/* SPDX-License-Identifier: GPL-2.0 */
/* The CLI's own signals: caught for the poll loop, and put back for the program. */
#ifndef SIGNALS_H
#define SIGNALS_H

#include <stdbool.h>
#include <stddef.h>

/* How long the CLI still waits for anything once it has been told to end. */
#define SIGNALS_GRACE_MS	1000

struct signal_event {
	int number;
	bool from_keyboard;	/* so the program has had it too */
};

/*
 * Take over SIGCHLD and the signals that ask a process to end, and hold them
 * blocked until signals_unblock(). Returns a descriptor that is readable when
 * signals_next() has something.
 */
int signals_catch(void);
void signals_unblock(void);
bool signals_next(struct signal_event *event);

/* Zero, or the first of SIGINT, SIGTERM and the like that we have had. */
int signals_told_to_end(void);

/* Call @hook, which may be NULL, from the handler of that first signal. */
void signals_on_end(void (*hook)(void));

/* In the child: put back the dispositions and the mask that the CLI was given. */
void signals_restore(void);

/*
 * Write all of @data, and return zero or a negative errno value. After a
 * request to end, a reader that stalls for the grace period gives -EINTR.
 */
int signals_write(int fd, const char *data, size_t length);

#endif /* SIGNALS_H */
