// SPDX-License-Identifier: MIT
/* Catching system calls, making them in a thread, and reaching its memory and files. */
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "state.h"

/* The size of the kernel's signal mask. */
#define MASK_SIZE	8

static void spare_call(struct detpmu_exits *exits, long nr)
{
	exits->calls[nr / 32] &= ~(1U << (nr % 32));
}

void sched_choose_call(struct detpmu_sched *sched, long nr)
{
	sched->exits.calls[nr / 32] |= 1U << (nr % 32);
}

bool sched_is_chosen(const struct detpmu_sched *sched, long nr)
{
	return sched->exits.calls[nr / 32] >> (nr % 32) & 1;
}

static void catch_chosen(struct detpmu_sched *sched)
{
	struct detpmu_exits exits = sched->exits;
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(exits.calls); i++)
		exits.calls[i] |= sched->intercepts ? ~0U : sched->watched ? sched->watched[i] : 0;
	spare_call(&exits, SYS_rt_sigreturn);
#ifdef SYS_sigreturn
	spare_call(&exits, SYS_sigreturn);
#endif
	err = detpmu_session_set_exits(sched->config.session, &exits);
	if (err)
		sched_fail(sched, "catch a system call", err);
}

void sched_catch(struct detpmu_sched *sched, long nr)
{
	sched_choose_call(sched, nr);
	catch_chosen(sched);
}

void sched_stop_catching(struct detpmu_sched *sched, long nr)
{
	spare_call(&sched->exits, nr);
	catch_chosen(sched);
}

void sched_catch_all(struct detpmu_sched *sched, const struct rule *rules)
{
	for (; rules->name; rules++)
		sched_choose_call(sched, rules->nr);
	catch_chosen(sched);
}

void sched_intercept_calls(struct detpmu_sched *sched)
{
	if (sched->intercepts)
		return;
	sched->intercepts = true;
	catch_chosen(sched);
}

void sched_watch_calls(struct detpmu_sched *sched, const uint32_t *calls)
{
	sched->watched = calls;
	catch_chosen(sched);
}

/*
 * Take what an ioctl on the thread has returned, and make a stop of it, or -ETIME.
 * Any other error is the end of the run. Those that the thread has woken settle.
 */
int sched_await(struct thread *thread, int reason)
{
	struct detpmu_sched *sched = thread->sched;

	/* ESRCH: it was killed where it stood. */
	if (reason == -ESRCH)
		reason = detpmu_thread_wait(thread->info.handle);
	while (reason == -EINTR && !sched_is_over(sched))
		reason = detpmu_thread_wait(thread->info.handle);
	if (reason < 0 && reason != -ETIME)
		sched_fail(sched, "run a thread", reason);
	if (reason < 0)
		return reason;

	sched->summary.traps += thread->state->cost.traps;
	if (thread->state->flags & DETPMU_STATE_WOKE)
		sched_settle(sched);
	return reason;
}

int sched_run_on(struct thread *thread)
{
	return sched_await(thread, detpmu_thread_run_to(thread->info.handle, DETPMU_FOREVER));
}

/* Returns as sched_await(), or -EBUSY if the thread can make no call where it stands. */
int sched_detour(struct thread *thread, long nr, const unsigned long args[6], uint32_t flags)
{
	const struct space *space = thread->process->space;
	struct detpmu_call request = {
		.size = sizeof(request),
		.flags = flags,
		.nr = nr,
		/* Generated code is not always executable. */
		.address = thread->in_call && !space->generated.ranges.count ? 0 : space->call_site,
	};
	int reason;

	for (size_t i = 0; i < ARRAY_SIZE(request.args); i++)
		request.args[i] = args[i];
	reason = detpmu_thread_call(thread->info.handle, &request);
	return reason == -EBUSY || reason == -EINVAL ? -EBUSY : sched_await(thread, reason);
}

long sched_call_through(struct thread *thread, long nr, const unsigned long args[6], uint32_t flags)
{
	int reason = sched_detour(thread, nr, args, flags);

	while (reason == DETPMU_EXIT_BLOCKED)
		reason = sched_await(thread, detpmu_thread_wait(thread->info.handle));
	if (reason != DETPMU_EXIT_RETURNED && reason != DETPMU_EXIT_WOKEN)
		return -ESRCH;
	thread->wait.signalled = thread->state->flags & DETPMU_STATE_SIGNALLED;
	return (long)thread->state->u.call.result;
}

static long call_through(struct thread *thread, long nr, const unsigned long args[6],
			 uint32_t flags)
{
	return thread->wait.terminal ? sched_call_on_terminal(thread, nr, args, flags) :
				       sched_call_through(thread, nr, args, flags);
}

long sched_call_as(struct thread *thread, long nr, const unsigned long args[6])
{
	return call_through(thread, nr, args, 0);
}

long sched_attempt(struct thread *thread, long nr, const unsigned long args[6])
{
	long result;

	sched_raise_pending(thread);
	result = call_through(thread, nr, args, DETPMU_CALL_NOBLOCK);
	if (thread->wait.signalled && sched_was_cut_short(result))
		sched_note_pending(thread);
	return result;
}

enum action sched_sleep_on(struct thread *thread, int fd, short events, unsigned long mask,
			    enum action (*resume)(struct thread *thread, struct call *call))
{
	struct pollfd wanted = { .fd = fd, .events = events };
	unsigned long address = sched_scratch(thread, &wanted, sizeof(wanted));
	struct call sleep = { .nr = SYS_ppoll, .args = { address, 1, 0, mask, MASK_SIZE } };

	if (!address)
		return sched_done(&thread->call, -ENOMEM);
	return sched_sleep_in(thread, &sleep, resume);
}

void sched_watch_nothing(struct call *sleep)
{
	bool polls = sleep->nr == SYS_poll || sleep->nr == SYS_ppoll;

#ifdef SYS_ppoll_time64
	polls |= sleep->nr == SYS_ppoll_time64;
#endif
	sleep->args[polls] = 0;
}

int sched_read(struct thread *thread, unsigned long address, void *buffer, size_t length)
{
	ssize_t moved = detpmu_thread_read(thread->info.handle, address, buffer, length);

	return moved == (ssize_t)length ? 0 : -EFAULT;
}

int sched_write(struct thread *thread, unsigned long address, const void *buffer, size_t length)
{
	ssize_t moved = detpmu_thread_write(thread->info.handle, address, buffer, length);

	return moved == (ssize_t)length ? 0 : -EFAULT;
}

/* One page serves all threads: a call has read its arguments by the time that it blocks. */
unsigned long sched_scratch(struct thread *thread, const void *data, size_t length)
{
	struct space *space = thread->process->space;
	unsigned long page;

	if (!space->scratch) {
		page = sched_call(thread, SYS_mmap, 0, getpagesize(), PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1UL, 0);
		if (page & (getpagesize() - 1))
			return 0;
		space->scratch = page;
	}
	return data && sched_write(thread, space->scratch, data, length) ? 0 : space->scratch;
}

int sched_file(struct thread *thread, int fd, struct detpmu_file *file)
{
	struct stat status;
	char path[64];

	*file = (struct detpmu_file){ .size = sizeof(*file), .fd = fd };
	if (detpmu_thread_file(thread->info.handle, file))
		return -EBADF;
	if (file->magic != BTRFS_SUPER_MAGIC)
		return 0;
	/* Each subvolume has the same inode numbers, and a device that only stat(2) shows. */
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread->state->tid, fd);
	if (!stat(path, &status))
		file->device = status.st_dev;
	return 0;
}
