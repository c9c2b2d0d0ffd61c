/* SPDX-License-Identifier: MIT */
/* The container of a schedule's inputs: typed records in zstd frames. */
#ifndef SCHED_INPUTS_H
#define SCHED_INPUTS_H

#include <stdbool.h>
#include <stdint.h>
#include <zstd.h>

/* These numbers are stored. */
enum input_type {
	INPUT_ID = 1,		/* the first record: the word of the schedule's "inputs" line */
	INPUT_VARIABLE = 2,	/* NAME=VALUE, in the order of the "withheld" lines */
	INPUT_END_OF_TYPES,
};

/* The records of one type and one source make a stream. */
struct input_record {
	uint32_t type;		/* enum input_type */
	uint32_t source;	/* zero if the type has only one */
	uint32_t length;
	const char *bytes;
};

/* Functions that can fail return a negative errno value. Close either kind even so. */
struct inputs_writer {
	int fd;
	ZSTD_CCtx *context;
	char *pending;		/* what the next frame is to hold */
	size_t length, room;
};

int sched_inputs_create(struct inputs_writer *writer, int fd);
int sched_inputs_add(struct inputs_writer *writer, const struct input_record *record);
/* Write what has been added as one frame, which can be read whatever becomes of the rest. */
int sched_inputs_flush(struct inputs_writer *writer);
void sched_inputs_close_writer(struct inputs_writer *writer);

struct inputs_reader {
	int fd;
	ZSTD_DCtx *context;
	ZSTD_inBuffer in;
	bool in_frame;
	char *bytes;		/* of the last record */
	char buffer[4096];
};

/* -EBADMSG: the file is damaged, or of another kind. -EOPNOTSUPP: a later release wrote it. */
int sched_inputs_open(struct inputs_reader *reader, int fd);
/* Returns 1 with a record that is good until the next, 0 at the end, or -ENODATA at a cut. */
int sched_inputs_next(struct inputs_reader *reader, struct input_record *record);
void sched_inputs_close_reader(struct inputs_reader *reader);

#endif /* SCHED_INPUTS_H */
