// SPDX-License-Identifier: GPL-2.0
/*
 * For libFuzzer. Any input is either refused with a line and a cause, or is written out
 * as a schedule that reads back and is written out the same.
 */
#include <assert.h>
#include <detpmu-schedule.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int new_file(void)
{
	int fd = memfd_create("schedule", MFD_CLOEXEC);

	assert(fd >= 0);
	return fd;
}

/* Returns false if @from is refused. */
static bool copy(int from, int to)
{
	struct detpmu_schedule *schedule;
	struct detpmu_writer *writer;
	struct detpmu_switch change;
	int ret, written, status;
	uint32_t ending;

	lseek(from, 0, SEEK_SET);
	written = detpmu_writer_open(to, &writer);
	ret = detpmu_schedule_open(from, &schedule);
	if (!ret)
		written = written ?: detpmu_writer_begin(writer, detpmu_schedule_setting(schedule));
	while (ret >= 0 && (ret = detpmu_schedule_next(schedule, &change)) > 0)
		written = written ?: detpmu_writer_add(writer, &change);
	if (!ret) {
		ending = detpmu_schedule_ending(schedule, &status);
		written = written ?: detpmu_writer_end(writer, ending, status);
	}

	assert(!written);
	assert(!ret || (ret == -EBADMSG && detpmu_schedule_line(schedule) &&
			*detpmu_schedule_error(schedule)));
	detpmu_schedule_close(schedule);
	detpmu_writer_close(writer);
	return !ret;
}

static bool are_equal(int first, int second)
{
	off_t size = lseek(first, 0, SEEK_END);
	char *both = malloc(2 * size + 1);
	bool equal = both && pread(first, both, size, 0) == size &&
		     pread(second, both + size, size + 1, 0) == size &&
		     !memcmp(both, both + size, size);

	free(both);
	return equal;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int given = new_file(), once = new_file(), twice = new_file();

	if (write(given, data, size) != (ssize_t)size)
		abort();
	if (copy(given, once) && !(copy(once, twice) && are_equal(once, twice)))
		abort();
	close(given);
	close(once);
	close(twice);
	return 0;
}
