// SPDX-License-Identifier: MIT
/* The values that a schedule withholds, to and from its inputs. */
#include <errno.h>
#include <string.h>

#include "inputs.h"
#include "schedule-words.h"

static int add_text(struct inputs_writer *writer, uint32_t type, const char *text)
{
	struct input_record record = { .type = type, .length = strlen(text), .bytes = text };

	return sched_inputs_add(writer, &record);
}

static bool names_inputs(const struct detpmu_setting *setting)
{
	return setting->size > offsetof(struct detpmu_setting, inputs) && setting->inputs;
}

int detpmu_inputs_write(int fd, const struct detpmu_setting *setting)
{
	struct inputs_writer writer;
	int err;

	if (!names_inputs(setting))
		return -EINVAL;
	err = sched_inputs_create(&writer, fd) ?: add_text(&writer, INPUT_ID, setting->inputs);
	for (size_t i = 0; !err && setting->withheld && setting->envp[i]; i++) {
		if (setting->withheld[i])
			err = add_text(&writer, INPUT_VARIABLE, setting->envp[i]);
	}
	err = err ?: sched_inputs_flush(&writer);
	sched_inputs_close_writer(&writer);
	return err;
}

static int check_id(struct inputs_reader *reader, const char *id)
{
	struct input_record record;
	int ret = sched_inputs_next(reader, &record);

	if (ret <= 0)
		return ret ?: -ENODATA;
	if (record.type != INPUT_ID)
		return -EBADMSG;
	if (record.length != strlen(id) || memcmp(record.bytes, id, record.length) != 0)
		return -ESTALE;
	return 0;
}

static bool is_value_of(const struct input_record *record, const char *entry)
{
	return record->length == strlen(entry) &&
	       !memcmp(record->bytes, entry, strcspn(entry, "=") + 1) &&
	       !memchr(record->bytes, '\0', record->length);
}

/* Records that no line asks for are passed over: a line may have been removed, or made an "env". */
static int restore(struct inputs_reader *reader, char *entry)
{
	struct input_record record;
	int ret;

	while ((ret = sched_inputs_next(reader, &record)) > 0) {
		if (record.type == INPUT_VARIABLE && is_value_of(&record, entry)) {
			memcpy(entry, record.bytes, record.length);
			return 0;
		}
	}
	return ret ?: -ESTALE;
}

int detpmu_inputs_read(int fd, struct detpmu_schedule *schedule)
{
	const struct detpmu_setting *setting = detpmu_schedule_setting(schedule);
	struct inputs_reader reader;
	struct input_record record;
	int ret;

	if (!setting->inputs)
		return -ESTALE;
	ret = sched_inputs_open(&reader, fd) ?: check_id(&reader, setting->inputs);
	for (size_t i = 0; !ret && setting->withheld && setting->envp[i]; i++) {
		if (setting->withheld[i])
			ret = restore(&reader, setting->envp[i]);
	}
	/* A frame's checksum is at its end. */
	for (ret = ret ?: 1; ret > 0;)
		ret = sched_inputs_next(&reader, &record);
	sched_inputs_close_reader(&reader);
	return ret;
}
