// SPDX-License-Identifier: MIT
/* A pseudo-terminal has the same number in a replay as in its recording, and so the same name. */
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "families.h"
#include "format.h"
#include "virt.h"

#define PTMX	"/dev/ptmx"

static uint32_t number_of(int master)
{
	uint32_t number = UINT32_MAX;

	ioctl(master, TIOCGPTN, &number);
	return number;
}

static void replace(struct thread *thread, const struct detpmu_file *file)
{
	unsigned long path = sched_scratch(thread, PTMX, sizeof(PTMX));
	long closes = sched_call(thread, SYS_fcntl, file->fd, F_GETFD);
	long fd = sched_call(thread, SYS_openat, AT_FDCWD, path, file->flags | O_NOCTTY);

	if (fd < 0)
		return;
	sched_call(thread, SYS_dup3, fd, file->fd, closes ? O_CLOEXEC : 0);
	sched_call(thread, SYS_close, fd);
}

/* Linux gives the lowest that is free, so take those below @wanted meanwhile. */
static void renumber(struct thread *thread, const struct detpmu_file *file, uint32_t wanted)
{
	DECLARE_LIST(int, taken) = {};
	char ours[64];
	int fd;

	snprintf(ours, sizeof(ours), "/proc/%d/root" PTMX, sched_state(thread)->tid);
	do
		fd = open(ours, O_RDWR | O_NOCTTY | O_CLOEXEC);
	while (number_of(fd) < wanted && list_try_add(&taken, fd));
	if (number_of(fd) == wanted && !close(fd)) {
		replace(thread, file);
	} else {
		close(fd);
		sched_warn(sched_of(thread), "/dev/pts/%u, which the recording had, is not to be had, so the replay may diverge",
			   wanted);
	}
	list_for_each(other, &taken)
		close(*other);
	list_free(&taken);
}

void sched_keep_terminal_number(struct thread *thread, struct detpmu_file *master)
{
	const struct detpmu_input *record = sched_draw(sched_of(thread), INPUT_PTS_NUMBER, 0);
	int copy = sched_borrow_file(thread, master->fd);
	uint32_t number = htole32(number_of(copy)), wanted;

	close(copy);
	if (!record) {
		sched_store(sched_of(thread), INPUT_PTS_NUMBER, 0, &number, sizeof(number));
	} else if (record->length != sizeof(wanted)) {
		sched_refuse_inputs(sched_of(thread));
	} else if (memcmp(record->bytes, &number, sizeof(number)) != 0) {
		memcpy(&wanted, record->bytes, sizeof(wanted));
		renumber(thread, master, le32toh(wanted));
		sched_file(thread, master->fd, master);
	}
}
