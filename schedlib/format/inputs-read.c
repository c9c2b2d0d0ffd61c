// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "errors.h"
#include "format.h"
#include "inputs.h"

struct inputs_cursor {
	int fd;
	off_t offset;
	ZSTD_DCtx *context;
	ZSTD_inBuffer in;
	bool in_frame;
	bool verified;		/* a frame has ended, with the right checksum */
	char *bytes;		/* of the last record */
	size_t room;
	char buffer[16384];
};

/* Returns 1 with all @length bytes, or 0 if the file ends well before the first. */
static int take(struct inputs_cursor *cursor, void *bytes, size_t length)
{
	ZSTD_outBuffer out = { .dst = bytes, .size = length };

	for (;;) {
		ssize_t got;

		if (cursor->in_frame || cursor->in.pos < cursor->in.size) {
			size_t left = ZSTD_decompressStream(cursor->context, &out, &cursor->in);

			if (ZSTD_isError(left))
				return -EBADMSG;
			cursor->in_frame = left;
			cursor->verified |= !left;
		}
		if (out.pos == out.size)
			return 1;
		if (cursor->in.pos < cursor->in.size)
			continue;

		do {
			got = pread(cursor->fd, cursor->buffer, sizeof(cursor->buffer),
				    cursor->offset);
		} while (got < 0 && errno == EINTR);
		if (got < 0)
			return -errno;
		if (!got)
			return out.pos || cursor->in_frame ? -ENODATA : 0;
		cursor->offset += got;
		cursor->in = (ZSTD_inBuffer){ .src = cursor->buffer, .size = got };
	}
}

/* Returns 1 with a record, 0 at the end, or -ENODATA at a cut. */
static int take_record(struct inputs_cursor *cursor, struct detpmu_input *record)
{
	struct record_head head = { 0 };
	int ret = take(cursor, &head, sizeof(head));

	if (ret <= 0)
		return ret;
	record->type = le32toh(head.type);
	record->source = le32toh(head.source);
	record->length = le32toh(head.length);
	if (!record->type || record->length > DETPMU_MAX_INPUT)
		return -EBADMSG;
	if (!input_use(record->type))
		return -EOPNOTSUPP;

	if (record->length >= cursor->room) {
		free(cursor->bytes);
		cursor->bytes = malloc(record->length + 1);
		cursor->room = cursor->bytes ? record->length + 1 : 0;
	}
	if (!cursor->bytes)
		return -ENOMEM;
	record->bytes = cursor->bytes;
	return record->length ? take(cursor, cursor->bytes, record->length) ?: -ENODATA : 1;
}

static int next(struct inputs_cursor *cursor, struct detpmu_input *record)
{
	int ret = take_record(cursor, record);

	return ret == -ENODATA ? 0 : ret;
}

static void close_cursor(struct inputs_cursor *cursor)
{
	if (!cursor)
		return;
	ZSTD_freeDCtx(cursor->context);
	free(cursor->bytes);
	free(cursor);
}

static int open_cursor(const struct detpmu_inputs *inputs, struct inputs_cursor **cursor)
{
	struct inputs_cursor *made = calloc(1, sizeof(*made));
	char first[sizeof(INPUTS_MAGIC) - 1] = "";
	int ret;

	*cursor = made;
	if (!made)
		return -ENOMEM;
	made->fd = inputs->fd;
	made->context = ZSTD_createDCtx();
	if (!made->context)
		return -ENOMEM;
	ZSTD_DCtx_setParameter(made->context, ZSTD_d_windowLogMax, INPUTS_MAX_WINDOW_LOG);
	ret = take(made, first, sizeof(first));
	if (ret <= 0)
		return ret ?: -ENODATA;
	return memcmp(first, INPUTS_MAGIC, sizeof(first)) ? -EBADMSG : 0;
}

static int check_id(struct inputs_cursor *cursor, const char *id)
{
	struct detpmu_input record;
	int ret = take_record(cursor, &record);

	if (ret <= 0)
		return ret ?: -ENODATA;
	if (record.type != INPUT_ID)
		return -EBADMSG;
	if (record.length != strlen(id) || memcmp(record.bytes, id, record.length) != 0)
		return -ESTALE;
	return 0;
}

static bool is_value_of(const struct detpmu_input *record, const char *entry)
{
	return record->type == INPUT_VARIABLE && record->length == strlen(entry) &&
	       !memcmp(record->bytes, entry, strcspn(entry, "=") + 1) &&
	       !memchr(record->bytes, '\0', record->length);
}

/* The first of the variables from @index on that is withheld, or the end of them. */
static size_t next_withheld(const struct detpmu_setting *setting, size_t index)
{
	while (setting->envp[index] && !(setting->withheld && setting->withheld[index]))
		index++;
	return index;
}

/*
 * Values that no line asks for are passed over: a line may have been removed, or made an "env".
 * With no values at all, as in a pack, the filler stays.
 */
static int check_records(struct detpmu_inputs *inputs, struct inputs_cursor *cursor,
			 const struct detpmu_setting *setting)
{
	size_t wanted = next_withheld(setting, 0);
	struct detpmu_input record;
	bool has_values = false;
	int ret;

	while ((ret = take_record(cursor, &record)) > 0) {
		if (inputs->whole)
			return -EBADMSG;
		inputs->whole = record.type == INPUT_END;
		has_values |= record.type == INPUT_VARIABLE;
		if (setting->envp[wanted] && is_value_of(&record, setting->envp[wanted])) {
			memcpy(setting->envp[wanted], record.bytes, record.length);
			wanted = next_withheld(setting, wanted + 1);
		}
	}
	if (ret && (ret != -ENODATA || !cursor->verified))
		return ret;
	inputs->whole &= !ret;
	return has_values && setting->envp[wanted] ? -ESTALE : 0;
}

static int opening_result(int error)
{
	switch (error) {
	case -ESTALE:
		return fail_because(error, "the inputs are another schedule's");
	case -EBADMSG:
		return fail_because(error, "the file is damaged, or holds no inputs");
	case -ENODATA:
		return fail_because(error, "the inputs are cut short within the variables");
	case -EOPNOTSUPP:
		return fail_because(error, "the inputs are of a later release");
	default:
		return system_result(error);
	}
}

int detpmu_inputs_open(int fd, struct detpmu_schedule *schedule, struct detpmu_inputs **inputs)
{
	const struct detpmu_setting *setting = detpmu_schedule_setting(schedule);
	struct detpmu_inputs made = {
		.fd = fd, .open_cursor = open_cursor, .next = next, .close_cursor = close_cursor,
	};
	struct inputs_cursor *cursor = NULL;
	int err = -ESTALE;

	if (is_null(schedule) || is_null(inputs))
		return -EINVAL;
	if (setting->inputs)
		err = open_cursor(&made, &cursor) ?: check_id(cursor, setting->inputs) ?:
		      check_records(&made, cursor, setting);
	close_cursor(cursor);
	*inputs = err ? NULL : malloc(sizeof(made));
	if (!*inputs)
		return opening_result(err ?: -ENOMEM);
	**inputs = made;
	return 0;
}

bool detpmu_inputs_are_whole(const struct detpmu_inputs *inputs)
{
	return !is_null(inputs) && inputs->whole;
}

int detpmu_inputs_scan(const struct detpmu_inputs *inputs, uint32_t type,
		       int (*visit)(void *data, const struct detpmu_input *record), void *data)
{
	if (is_null(inputs) || is_null(visit))
		return -EINVAL;
	if (!inputs->open_cursor)
		return misuse("only inputs from detpmu_inputs_open() can be read");
	return inputs_scan(inputs, type, visit, data);
}
