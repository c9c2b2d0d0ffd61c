/* SPDX-License-Identifier: MIT */
/* What the reader and the writer of schedule files must agree on. */
#ifndef SCHED_SCHEDULE_WORDS_H
#define SCHED_SCHEDULE_WORDS_H

#include <detpmu-schedule.h>
#include <errno.h>
#include <unistd.h>

/* The size of a setting that has only what version 1 does. */
#define SETTING_LEAST_SIZE	offsetof(struct detpmu_setting, version)

/* Of a line, and of the header. Linux passes a program 6 MiB, and an escape takes four bytes. */
#define SCHEDULE_MAX_MIB	32
#define SCHEDULE_MAX_BYTES	((size_t)SCHEDULE_MAX_MIB << 20)

/* What a withheld value is made of until the inputs are read. */
#define SCHEDULE_FILLER		"x"

/* The kernel's limit on thread ids. */
#define SCHEDULE_MAX_THREAD	4194304

/* Each is indexed by its enumeration, and ends with NULL. */
extern const char *const sched_reason_words[];
extern const char *const sched_clock_words[];
extern const char *const sched_stdio_words[];

/* @setting at its full size, and with its version stated. */
struct detpmu_setting sched_whole_setting(const struct detpmu_setting *setting);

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
