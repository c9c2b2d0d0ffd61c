// SPDX-License-Identifier: MIT
/* Numbers from /proc/TID/status. All of this is async-signal-safe. */
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "state.h"

struct field {
	const char *key;
	unsigned int base;
	uint64_t *value;
};

static int open_status(pid_t tid)
{
	static const char proc[6] = "/proc/";
	char path[32], *at = path + sizeof(path) - sizeof("/status");

	memcpy(at, "/status", sizeof("/status"));
	for (; tid > 0; tid /= 10)
		*--at = (char)('0' + tid % 10);
	return open(memcpy(at - sizeof(proc), proc, sizeof(proc)), O_RDONLY | O_CLOEXEC);
}

/* Returns whether @line is the field's. */
static bool take_field(const char *line, const struct field *field)
{
	size_t length = strlen(field->key);

	if (strncmp(line, field->key, length) != 0)
		return false;
	*field->value = 0;
	for (line += length + strspn(line + length, "\t "); *line > ' '; line++)
		*field->value = *field->value * field->base +
				(*line <= '9' ? *line - '0' : *line - 'a' + 10);
	return true;
}

/* @fields are in the file's order. A line can be of any length, as that of the groups is. */
static int read_fields(pid_t tid, const struct field *fields, size_t count)
{
	char bytes[2048], line[64];
	int fd = open_status(tid);
	size_t used = 0;
	ssize_t length;

	if (fd < 0)
		return -errno;
	while (count && (length = read(fd, bytes, sizeof(bytes))) > 0) {
		for (ssize_t i = 0; count && i < length; i++) {
			if (bytes[i] != '\n') {
				line[used] = bytes[i];
				used = MIN(used + 1, sizeof(line) - 1);
				continue;
			}
			line[used] = '\0';
			used = 0;
			if (take_field(line, fields)) {
				fields++;
				count--;
			}
		}
	}
	close(fd);
	return count ? -ENODATA : 0;
}

int sched_task_status(pid_t tid, const char *key, int base, uint64_t *value)
{
	return read_fields(tid, &(struct field){ key, base, value }, 1);
}

struct signal_sets sched_signal_sets(pid_t tid)
{
	struct signal_sets sets = { 0 };
	const struct field fields[] = {
		{ "SigPnd:", 16, &sets.own }, { "ShdPnd:", 16, &sets.shared },
		{ "SigBlk:", 16, &sets.blocked }, { "SigCgt:", 16, &sets.caught },
	};

	read_fields(tid, fields, ARRAY_SIZE(fields));
	return sets;
}
