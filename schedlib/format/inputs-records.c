// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inputs.h"
#include "schedule-words.h"

static const char magic[] = "detpmu inputs\n";

/* Before each record's bytes, little-endian. */
struct record_head {
	uint32_t type;
	uint32_t source;
	uint32_t length;
};

static int append(struct inputs_writer *writer, const void *bytes, size_t length)
{
	if (length > writer->room - writer->length) {
		size_t room = 2 * (writer->length + length);
		char *larger = realloc(writer->pending, room);

		if (!larger)
			return -ENOMEM;
		writer->pending = larger;
		writer->room = room;
	}
	memcpy(writer->pending + writer->length, bytes, length);
	writer->length += length;
	return 0;
}

int sched_inputs_create(struct inputs_writer *writer, int fd)
{
	*writer = (struct inputs_writer){ .fd = fd, .context = ZSTD_createCCtx() };
	if (!writer->context)
		return -ENOMEM;
	ZSTD_CCtx_setParameter(writer->context, ZSTD_c_checksumFlag, 1);
	return append(writer, magic, strlen(magic));
}

int sched_inputs_add(struct inputs_writer *writer, const struct input_record *record)
{
	struct record_head head = {
		.type = htole32(record->type),
		.source = htole32(record->source),
		.length = htole32(record->length),
	};

	if (record->length > SCHEDULE_MAX_BYTES)
		return -E2BIG;
	return append(writer, &head, sizeof(head)) ?: append(writer, record->bytes, record->length);
}

int sched_inputs_flush(struct inputs_writer *writer)
{
	size_t size = ZSTD_compressBound(writer->length);
	char *frame = malloc(size);
	int err;

	if (!frame)
		return -ENOMEM;
	size = ZSTD_compress2(writer->context, frame, size, writer->pending, writer->length);
	err = ZSTD_isError(size) ? -ENOMEM : sched_write_all(writer->fd, frame, size);
	writer->length = 0;
	free(frame);
	return err;
}

void sched_inputs_close_writer(struct inputs_writer *writer)
{
	ZSTD_freeCCtx(writer->context);
	free(writer->pending);
}

/* Returns 1 with all @length bytes, or 0 if the file ends well before the first. */
static int take(struct inputs_reader *reader, void *bytes, size_t length)
{
	ZSTD_outBuffer out = { .dst = bytes, .size = length };

	for (;;) {
		ssize_t got;

		if (reader->in_frame || reader->in.pos < reader->in.size) {
			size_t left = ZSTD_decompressStream(reader->context, &out, &reader->in);

			if (ZSTD_isError(left))
				return -EBADMSG;
			reader->in_frame = left;
		}
		if (out.pos == out.size)
			return 1;
		if (reader->in.pos < reader->in.size)
			continue;

		do {
			got = read(reader->fd, reader->buffer, sizeof(reader->buffer));
		} while (got < 0 && errno == EINTR);
		if (got < 0)
			return -errno;
		if (!got)
			return out.pos || reader->in_frame ? -ENODATA : 0;
		reader->in.src = reader->buffer;
		reader->in.size = got;
		reader->in.pos = 0;
	}
}

int sched_inputs_open(struct inputs_reader *reader, int fd)
{
	char first[sizeof(magic) - 1] = "";
	int ret;

	*reader = (struct inputs_reader){ .fd = fd, .context = ZSTD_createDCtx() };
	if (!reader->context)
		return -ENOMEM;
	ret = take(reader, first, sizeof(first));
	if (ret <= 0)
		return ret ?: -ENODATA;
	return memcmp(first, magic, sizeof(first)) ? -EBADMSG : 0;
}

int sched_inputs_next(struct inputs_reader *reader, struct input_record *record)
{
	struct record_head head = { 0 };
	int ret = take(reader, &head, sizeof(head));

	if (ret <= 0)
		return ret;
	record->type = le32toh(head.type);
	record->source = le32toh(head.source);
	record->length = le32toh(head.length);
	if (!record->type || record->length > SCHEDULE_MAX_BYTES)
		return -EBADMSG;
	if (record->type >= INPUT_END_OF_TYPES)
		return -EOPNOTSUPP;

	free(reader->bytes);
	reader->bytes = malloc(record->length + 1);
	if (!reader->bytes)
		return -ENOMEM;
	record->bytes = reader->bytes;
	return record->length ? take(reader, reader->bytes, record->length) ?: -ENODATA : 1;
}

void sched_inputs_close_reader(struct inputs_reader *reader)
{
	ZSTD_freeDCtx(reader->context);
	free(reader->bytes);
}
