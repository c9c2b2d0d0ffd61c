/* SPDX-License-Identifier: MIT */
/* What the reader and the writer of schedule files must agree on. */
#ifndef SCHED_SCHEDULE_WORDS_H
#define SCHED_SCHEDULE_WORDS_H

#include <errno.h>
#include <unistd.h>

#include "format.h"

/* Of a line, and of the header. Linux passes a program 6 MiB, and an escape takes four bytes. */
#define SCHEDULE_MAX_MIB	32
#define SCHEDULE_MAX_BYTES	((size_t)SCHEDULE_MAX_MIB << 20)

/* The kernel's limit on thread ids. */
#define SCHEDULE_MAX_THREAD	4194304

/* Each is indexed by its enumeration, and ends with NULL. */
extern const char *const sched_reason_words[];
extern const char *const sched_clock_words[];
extern const char *const sched_stdio_words[];

static inline int sched_write_all(int fd, const char *bytes, size_t length)
{
	while (length) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? -errno : -EIO;
		bytes += written;
		length -= written;
	}
	return 0;
}

#endif /* SCHED_SCHEDULE_WORDS_H */
