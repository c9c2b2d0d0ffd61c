// SPDX-License-Identifier: MIT
/*
 * Pseudo-terminals that members have made.
 *
 * A kernel thread carries what is written to the other end, and the echo back. After each call
 * we wait for it, so that those whom it wakes are runnable at the same point in every run.
 */
#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "format.h"
#include "state.h"

#define MASTER		makedev(TTYAUX_MAJOR, 2)
#define CONTROLLING	makedev(TTYAUX_MAJOR, 0)
/* An end that has not been used is looked for among so many of each thread's descriptors. */
#define SEARCHED_FDS	32
/* How much of a longer write fits would depend on how soon the kernel's thread runs. */
#define MAX_WRITE	1024

struct holder {
	uint32_t thread;
	int fd;
};

struct own_terminal {
	uint64_t master;	/* the id of that file */
	bool unlocked;
	uint32_t slave;		/* its device number */
	struct holder ends[2];	/* where the master and the slave were last seen */
	bool full[2];		/* each took no more, when it was last seen */
};

static struct own_terminal *find(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	for (size_t i = sched->terminals.count; i--;) {
		struct own_terminal *terminal = &sched->terminals.at[i];

		if (file->rdev == MASTER ? terminal->master == file->id :
					   terminal->slave == file->rdev)
			return terminal;
	}
	return NULL;
}

static int copy_from(struct detpmu_sched *sched, struct holder holder, struct detpmu_file *file)
{
	const struct thread *thread = sched_find(sched, holder.thread);

	*file = (struct detpmu_file){ .size = sizeof(*file), .fd = holder.fd };
	return thread && thread->process ? detpmu_thread_copy_file(thread->info.handle, file) : -1;
}

static struct own_terminal *add(struct detpmu_sched *sched, struct holder holder)
{
	struct own_terminal *terminal = NULL;
	struct detpmu_file file;
	int master = copy_from(sched, holder, &file);
	unsigned int slave;

	if (!ioctl(master, TIOCGDEV, &slave)) {
		terminal = find(sched, &(struct detpmu_file){ .rdev = slave });
		if (!terminal && sched_append(sched, &sched->terminals, (struct own_terminal){}))
			terminal = list_last(&sched->terminals);
	}
	if (terminal)
		*terminal = (struct own_terminal){ .master = file.id, .slave = slave };
	close(master);
	/* Its job control sends them. */
	sched->stops_expected = true;
	return terminal;
}

static bool is_given(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	list_for_each(given, &sched->inherited) {
		if (given->id == file->id)
			return true;
	}
	return false;
}

/* A file's id may have been that of one which has gone. A master that is in use is unlocked. */
bool sched_is_new_terminal(struct detpmu_sched *sched, const struct detpmu_file *file)
{
	struct own_terminal *terminal = find(sched, file);
	struct detpmu_file same;
	int master, locked = 0;

	if (file->rdev != MASTER || is_given(sched, file))
		return false;
	if (!terminal)
		return true;
	master = copy_from(sched, (struct holder){ sched->current->id, file->fd }, &same);
	ioctl(master, TIOCGPTLCK, &locked);
	close(master);
	if (!locked || !terminal->unlocked)
		return false;
	terminal->master = 0;
	return true;
}

bool sched_use_terminal(struct thread *thread, const struct detpmu_file *file)
{
	struct detpmu_sched *sched = thread->sched;
	struct holder holder = { thread->id, file->fd };
	struct own_terminal *terminal;

	if (!S_ISCHR(file->mode) || !sched_closes_table(&sched->setting) || is_given(sched, file))
		return false;
	terminal = find(sched, file);
	if (file->rdev == MASTER && !terminal)
		terminal = add(sched, holder);
	if (terminal)
		terminal->ends[file->rdev != MASTER] = holder;
	/* The program starts with no controlling terminal. */
	else if (file->rdev != CONTROLLING || !sched->terminals.count)
		return false;
	thread->wait.terminal = true;
	return true;
}

bool sched_has_own_terminals(const struct detpmu_sched *sched)
{
	return sched->terminals.count;
}

static int copy_if_end(struct detpmu_sched *sched, struct own_terminal *terminal, bool slave,
		       struct holder holder)
{
	struct detpmu_file file;
	int fd = copy_from(sched, holder, &file);

	if (fd < 0)
		return -1;
	if (slave ? S_ISCHR(file.mode) && file.rdev == terminal->slave :
		    file.rdev == MASTER && file.id == terminal->master) {
		terminal->ends[slave] = holder;
		return fd;
	}
	close(fd);
	return -1;
}

static int copy_end(struct detpmu_sched *sched, struct own_terminal *terminal, bool slave)
{
	int fd = copy_if_end(sched, terminal, slave, terminal->ends[slave]);

	for (size_t i = sched->threads.count; fd < 0 && i--;) {
		const struct thread *thread = sched->threads.at[i];

		for (int at = 0; fd < 0 && thread->process && at < SEARCHED_FDS; at++)
			fd = copy_if_end(sched, terminal, slave, (struct holder){ thread->id, at });
	}
	return fd;
}

/* The kernel starts such work in its order, so send a byte through a terminal of our own. */
static void pass_barrier(struct detpmu_sched *sched)
{
	int *ends = sched->barrier, unlocked = 0;
	char byte = 'x';

	if (!ends[0]) {
		ends[0] = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC) + 1;
		ioctl(ends[0] - 1, TIOCSPTLCK, &unlocked);
		ends[1] = ioctl(ends[0] - 1, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC) + 1;
	}
	if (write(ends[1] - 1, &byte, 1) != 1 ||
	    TEMP_FAILURE_RETRY(read(ends[0] - 1, &byte, 1)) < 0)
		sched_fail(sched, "open a pseudo-terminal", -errno);
}

/* A poll waits for the kernel's thread, but only if there is nothing to read yet. */
static void await_input(struct detpmu_sched *sched, int fd)
{
	struct pollfd end = { .fd = fd, .events = POLLIN };
	int unread = 0, before;

	if (poll(&end, 1, 0) <= 0 || !(end.revents & POLLIN))
		return;
	do {
		before = unread;
		pass_barrier(sched);
	} while (!ioctl(fd, FIONREAD, &unread) && unread != before);
}

/* Linux wakes the writers before it has made the room, so they may have missed it. */
static void wake_writers(struct detpmu_sched *sched, int fd, bool *full)
{
	struct pollfd end = { .fd = fd, .events = POLLOUT };
	bool was_full = *full;

	*full = fd >= 0 && !poll(&end, 1, 0);
	if (!was_full || *full)
		return;
	list_for_each(thread, &sched->threads) {
		if ((*thread)->info.standing == DETPMU_WAITING && (*thread)->wait.terminal &&
		    (*thread)->action == CALL_WAITS)
			detpmu_thread_cancel((*thread)->info.handle);
	}
}

static void drain(struct detpmu_sched *sched)
{
	list_for_each(terminal, &sched->terminals) {
		int master = terminal->master ? copy_end(sched, terminal, false) : -1;
		int slave, locked;

		if (master < 0) {
			terminal->master = 0;
			continue;
		}
		terminal->unlocked |= !ioctl(master, TIOCGPTLCK, &locked) && !locked;
		slave = copy_end(sched, terminal, true);
		await_input(sched, slave);
		await_input(sched, master);
		wake_writers(sched, master, &terminal->full[false]);
		wake_writers(sched, slave, &terminal->full[true]);
		close(slave);
		close(master);
	}
	sched_settle(sched);
}

/* A write to a terminal looks for a signal first, so an attempt would never get anywhere. */
static long attempt_write(struct thread *thread, long nr, const unsigned long args[6])
{
	struct detpmu_file file;
	int copy = copy_from(thread->sched, (struct holder){ thread->id, (int)args[0] }, &file);
	long result;

	fcntl(copy, F_SETFL, file.flags | O_NONBLOCK);
	result = sched_call_through(thread, nr, args, 0);
	fcntl(copy, F_SETFL, file.flags);
	close(copy);
	return result == -EAGAIN && !(file.flags & O_NONBLOCK) ? -DETPMU_RESTART_SYS : result;
}

long sched_call_on_terminal(struct thread *thread, long nr, const unsigned long args[6],
			    uint32_t flags)
{
	unsigned long own[6];
	long result;

	memcpy(own, args, sizeof(own));
	if (nr == SYS_write)
		own[2] = MIN(own[2], MAX_WRITE);
	if (flags && (nr == SYS_write || nr == SYS_writev))
		result = attempt_write(thread, nr, own);
	else
		result = sched_call_through(thread, nr, own, flags);
	drain(thread->sched);
	return result;
}

void sched_close_terminals(struct detpmu_sched *sched)
{
	for (size_t i = 0; i < ARRAY_SIZE(sched->barrier); i++) {
		if (sched->barrier[i])
			close(sched->barrier[i] - 1);
	}
	free(sched->terminals.at);
}
