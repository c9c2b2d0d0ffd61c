// SPDX-License-Identifier: GPL-2.0
/*
 * For libFuzzer. Any bytes, compressed or as they are, are either refused as a schedule's
 * inputs with a known cause, or change nothing in its environment but the withheld values.
 */
#include <assert.h>
#include <detpmu-schedule.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int file_of(const void *bytes, size_t size)
{
	int fd = memfd_create("inputs", MFD_CLOEXEC);

	if (pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	return fd;
}

static void offer(const void *bytes, size_t size)
{
	static const char text[] =
		"detpmu schedule 2\ncommand a\nwithheld A 3\nenv B=b\nwithheld C 0\ninputs id\n";
	int fd = file_of(text, strlen(text)), inputs = file_of(bytes, size), ret;
	struct detpmu_schedule *schedule;
	struct detpmu_inputs *stored;
	char *const *envp;

	if (detpmu_schedule_open(fd, &schedule))
		abort();
	ret = detpmu_inputs_open(inputs, schedule, &stored);
	detpmu_inputs_close(stored);
	assert(!ret || ret == -ESTALE || ret == -EBADMSG || ret == -ENODATA || ret == -EOPNOTSUPP);
	envp = detpmu_schedule_setting(schedule)->envp;
	assert(!strncmp(envp[0], "A=", 2) && strlen(envp[0]) == strlen("A=xxx"));
	assert(!strcmp(envp[1], "B=b") && !strcmp(envp[2], "C=") && !envp[3]);
	detpmu_schedule_close(schedule);
	close(inputs);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t room = ZSTD_compressBound(size);
	char *frame = malloc(room);

	assert(frame);
	offer(data, size);
	offer(frame, ZSTD_compress(frame, room, data, size, 1));
	free(frame);
	return 0;
}
