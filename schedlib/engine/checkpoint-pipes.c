// SPDX-License-Identifier: MIT
/*
 * Pipes that hold data at a checkpoint.
 *
 * Linux does not tell how the data lies in a pipe's buffers, and so when that will be full. Any
 * two neighbours hold more than a page, unless they were spliced. So a pipe that has been filled
 * anew is like the old one for as long as it has little in it, and for good once it is empty.
 */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "checkpoint.h"

#define FEW_PAGES	4
/* The user may have had so many pipes that new ones are smaller. */
#define LEAST_BUFFERS	(2 * FEW_PAGES + 4)

static size_t little(void)
{
	return FEW_PAGES * (size_t)getpagesize();
}

static int waiting_in(int fd)
{
	int waiting = INT_MAX;

	ioctl(fd, FIONREAD, &waiting);
	return waiting;
}

bool pipe_can_be_saved(const struct detpmu_sched *sched, int fd)
{
	/* The rest of a long write would come with no new call. */
	list_for_each(thread, &sched->threads) {
		if ((*thread)->process && (*thread)->action == CALL_WAITS && (*thread)->wait.writes)
			return false;
	}
	return !checkpoint_pipes(sched)->are_spliced && (size_t)waiting_in(fd) <= little() &&
	       fcntl(fd, F_GETPIPE_SZ) >= LEAST_BUFFERS * getpagesize();
}

bool pipe_save(int fd, struct contents *contents)
{
	ssize_t size = waiting_in(fd);
	int copy[2];
	bool saved;

	if (!size)
		return true;
	*contents = (struct contents){ malloc(size), size };
	if (!contents->bytes || pipe2(copy, O_CLOEXEC))
		return false;
	saved = tee(fd, copy[1], size, SPLICE_F_NONBLOCK) == size &&
		read(copy[0], contents->bytes, size) == size;
	close(copy[0]);
	close(copy[1]);
	return saved;
}

bool pipe_refill(struct thread *thread, int fd, const struct contents *contents)
{
	int copy = sched_borrow_file(thread, fd);
	struct detpmu_file file;
	bool filled = pipe_can_be_saved(thread->sched, copy) && !sched_file(thread, fd, &file) &&
		      write(copy, contents->bytes, contents->size) == (ssize_t)contents->size;

	close(copy);
	return filled && list_try_add(&checkpoint_pipes(thread->sched)->refilled, file);
}

static bool is_splice(long nr)
{
#ifdef SYS_sendfile64
	if (nr == SYS_sendfile64)
		return true;
#endif
	return nr == SYS_splice || nr == SYS_tee || nr == SYS_vmsplice || nr == SYS_sendfile;
}

static bool stays_little(struct pipes *pipes, struct detpmu_file *refilled, struct thread *thread,
			 const struct call *call)
{
	int fd = sched_borrow_file(thread, (int)call->args[0]), waiting = waiting_in(fd);
	struct buffers buffers;

	close(fd);
	if (!waiting)
		*refilled = pipes->refilled.at[--pipes->refilled.count];
	return !waiting ||
	       sched_buffers_load(thread, call, call->nr == SYS_write ? SHAPE_PLAIN : SHAPE_VECTOR,
				  &buffers) || waiting + buffers.total <= little();
}

bool pipes_note_call(struct pipes *pipes, struct thread *thread, const struct call *call)
{
	struct detpmu_file file;

	pipes->are_spliced |= is_splice(call->nr);
	if (!pipes->refilled.count)
		return true;
	if (pipes->are_spliced || (call->nr == SYS_fcntl && call->args[1] == F_SETPIPE_SZ))
		return false;
	if ((call->nr != SYS_write && call->nr != SYS_writev && call->nr != SYS_pwritev2) ||
	    sched_file(thread, (int)call->args[0], &file))
		return true;
	list_for_each(refilled, &pipes->refilled) {
		if (refilled->device == file.device && refilled->inode == file.inode)
			return stays_little(pipes, refilled, thread, call);
	}
	return true;
}
