// SPDX-License-Identifier: MIT
/*
 * copy_file_range(2) fails between two file systems, and one that shares blocks may cut it short.
 * A private world has a file and its copy on two, so the data always goes by sendfile(2).
 */
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "families.h"
#include "format.h"
#include "virt.h"

enum { IN, IN_OFFSET, OUT, OUT_OFFSET, LENGTH, FLAGS };

#ifdef SYS_sendfile64
#define SEND_FILE	SYS_sendfile64

static int64_t seek(struct thread *thread, unsigned long fd, int64_t offset, int whence)
{
	unsigned long result = sched_scratch(thread, NULL, sizeof(offset));

	return sched_call(thread, SYS__llseek, fd, offset >> 32, offset, result, whence) ?:
	       sched_read(thread, result, &offset, sizeof(offset)) ?: offset;
}
#else
#define SEND_FILE	SYS_sendfile

static int64_t seek(struct thread *thread, unsigned long fd, int64_t offset, int whence)
{
	return sched_call(thread, SYS_lseek, fd, offset, whence);
}
#endif

static long copy(struct thread *thread, const unsigned long *args)
{
	return sched_call(thread, SEND_FILE, args[OUT], args[IN], args[IN_OFFSET],
			  MIN(args[LENGTH], INT_MAX));
}

/* sendfile(2) writes only at the file's own offset. */
static long copy_to_offset(struct thread *thread, const unsigned long *args)
{
	int64_t own = seek(thread, args[OUT], 0, SEEK_CUR), offset;
	long copied;

	if (sched_read(thread, args[OUT_OFFSET], &offset, sizeof(offset)))
		return -EFAULT;
	offset = seek(thread, args[OUT], offset, SEEK_SET);
	if (offset < 0)
		return (long)offset;
	copied = copy(thread, args);
	seek(thread, args[OUT], own, SEEK_SET);
	if (copied <= 0)
		return copied;
	offset += copied;
	return sched_write(thread, args[OUT_OFFSET], &offset, sizeof(offset)) ?: copied;
}

/* Version 1 has been refused a copy between two real file systems. */
static bool is_left_to_linux(struct thread *thread, const struct detpmu_file files[2])
{
	struct pinned *pinned = sched_pins(thread);

	for (int i = 0; i < 2; i++) {
		if (!S_ISREG(files[i].mode) || sched_is_made_up(&files[i]))
			return true;
	}
	return sched_node_of_file(thread, &files[0]) == sched_node_of_file(thread, &files[1]) ||
	       (!sched_hides_file_systems(sched_setting(sched_of(thread))) &&
		sched_real_device(pinned, files[0].device) !=
		sched_real_device(pinned, files[1].device));
}

enum action sched_copy_range(struct thread *thread, struct call *call,
			     const struct detpmu_file files[2])
{
	const unsigned long *args = call->args;
	long error;

	if (is_left_to_linux(thread, files))
		return CALL_PROCEED;
	/* With no length, Linux only checks the arguments. */
	error = sched_call(thread, SYS_copy_file_range, args[IN], args[IN_OFFSET], args[OUT],
			   args[OUT_OFFSET], 0, args[FLAGS]);
	if (error && error != -EXDEV)
		return sched_done(call, error);
	return sched_done(call, (args[OUT_OFFSET] ? copy_to_offset : copy)(thread, args));
}
