/* SPDX-License-Identifier: MIT */
/* The rows of the closed tables: what becomes of each system call, request and option. */
#ifndef SCHED_ROWS_H
#define SCHED_ROWS_H

#include <stddef.h>
#include <stdint.h>

enum treatment {
	IS_REPEATABLE,	/* Linux makes it. If it sleeps, that is brief, and it keeps the turn */
	IS_WAITING,	/* likewise, but it may wait for another thread, which ends the turn */
	IS_TERMINAL,	/* repeatable, unless its device is outside the run */
	IS_EMULATED,	/* a handler makes it repeatable */
	IS_RECORDED,	/* what it returns and writes goes into the inputs */
	IS_VARYING,	/* likewise, and a pinned run gets zeros */
	IS_ABSENT,	/* refused, as by many a kernel, so that programs fall back */
	IS_REFUSED,	/* likewise, with a warning */
	IS_NAMED,	/* Linux makes it, and a warning says that runs may differ */
};

/* What a recorded call writes, at the address in one of its arguments. */
struct written {
	uint8_t argument;
	uint8_t room;	/* if not zero, the argument that limits it; the result is its size */
	uint16_t size;	/* otherwise */
};

struct row {
	const char *name;
	const char *digits;	/* a system call's number, unless there is no such call here */
	unsigned int number;
	enum treatment treatment;
	struct written written;
};

#define ROW(text, value, how, ...) \
	{ .name = (text), .number = (value), .treatment = (how), .written = { __VA_ARGS__ } }

/* For what is newer than the oldest headers that this builds with. */
#define NUMBERED(name, value, how)	ROW(#name, value, IS_##how, 0)

/* Each ends with a row that has no name. */
extern const struct row sched_call_rows[], sched_ioctl_rows[], sched_fcntl_rows[],
	sched_prctl_rows[];

/* The options of a level, or NULL. */
const struct row *sched_option_rows(int level);

#endif /* SCHED_ROWS_H */
