/* SPDX-License-Identifier: MIT */
/* The kinds of record in a schedule's inputs. Documentation/schedule.md has their layouts. */
#ifndef SCHED_INPUT_TYPES_H
#define SCHED_INPUT_TYPES_H

#include <stdint.h>

/* These numbers are stored. */
enum input_type {
	INPUT_ID = 1,		/* the first record: the word of the schedule's "inputs" line */
	INPUT_VARIABLE = 2,	/* NAME=VALUE, in the order of the "withheld" lines */
	INPUT_END = 3,		/* the last record of a file that is whole */
	INPUT_START = 4,	/* the date. Only the inputs of a run have it */
	INPUT_ENTROPY = 5,
	INPUT_TERMINAL = 6,	/* a read of the terminal */
	INPUT_STREAM = 7,	/* a call on another descriptor that the program was given */
	INPUT_SOCKET = 8,	/* a call on a socket that leads outside */
	INPUT_DIGESTS = 9,	/* of calls */
	INPUT_CALL = 10,	/* any other call that is not repeatable */
	INPUT_EVENT = 11,	/* what the outside did, at one point of the run */
	INPUT_DESCRIPTOR = 12,	/* one that the program was given */
	INPUT_GIVEN = 13,	/* the next bytes of that, if it is a file */
	INPUT_GIVEN_PRIVATE = 14,	/* likewise, if not everyone can read it */
	INPUT_DESCRIPTORS_END = 15,
	INPUT_LIMITS = 16,	/* the umask and the limits that it started with */
	INPUT_PTS_NUMBER = 17,	/* of a pseudo-terminal that it made */
	INPUT_SENT = 18,	/* a digest of what a call sends on a socket that leads outside */
	INPUT_FILE_START = 24,	/* file-tree.h has these seven */
	INPUT_FILE = 25,
	INPUT_FILE_USE = 26,
	INPUT_FILE_DATA = 27,
	INPUT_FILE_STATUS = 28,
	INPUT_FILE_LISTING = 29,
	INPUT_FILE_ERROR = 30,
	INPUT_MACHINE = 40,	/* the processor's name, and the auxiliary vector */
	INPUT_CPUID = 41,
	INPUT_VDSO = 42,
	INPUT_MACHINE_FILE = 43,	/* a pinned text of /proc that depends on the machine */
};

#define INPUT_TYPE_LIMIT	64

/* How a replay gets at the records of a type. */
enum input_use {
	INPUT_UNKNOWN,
	INPUT_SCANNED,		/* in a pass of their own */
	INPUT_DRAWN,		/* one by one, as the run goes */
};

static inline enum input_use input_use(uint32_t type)
{
	switch (type) {
	case INPUT_ID:
	case INPUT_VARIABLE:
	case INPUT_END:
	case INPUT_START:
	case INPUT_FILE_START ... INPUT_FILE_ERROR:
	case INPUT_EVENT:
	case INPUT_DESCRIPTOR:
	case INPUT_GIVEN:
	case INPUT_GIVEN_PRIVATE:
	case INPUT_DESCRIPTORS_END:
		return INPUT_SCANNED;
	case INPUT_ENTROPY:
	case INPUT_TERMINAL:
	case INPUT_STREAM:
	case INPUT_SOCKET:
	case INPUT_DIGESTS:
	case INPUT_CALL:
	case INPUT_LIMITS:
	case INPUT_PTS_NUMBER:
	case INPUT_SENT:
	case INPUT_MACHINE ... INPUT_MACHINE_FILE:
		return INPUT_DRAWN;
	default:
		return INPUT_UNKNOWN;
	}
}

#endif /* SCHED_INPUT_TYPES_H */
