// SPDX-License-Identifier: GPL-2.0
/*
 * A checkpoint is a fork of the replica, which sleeps with a fork of the program. When it is woken
 * it leaves another fork in its place, rebuilds the program, and is the replica.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

_Static_assert(MAX_CHECKPOINTS <= SCHED_CHECKPOINT_SLOTS, "each has a slot");

static int schedule_fd;
static bool were_taken;

const struct checkpoint *checkpoints_before(const struct checkpoints *all, uint64_t ticks)
{
	const struct checkpoint *latest = NULL;

	for (const struct checkpoint *each = all->at; each < all->at + MAX_CHECKPOINTS; each++) {
		if (each->pid && each->ticks <= ticks && (!latest || each->ticks > latest->ticks))
			latest = each;
	}
	return latest;
}

uint64_t checkpoints_bytes(const struct checkpoints *all)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < MAX_CHECKPOINTS; i++)
		bytes += all->at[i].pid ? all->at[i].bytes : 0;
	return bytes;
}

void checkpoints_begin(int schedule)
{
	schedule_fd = schedule;
}

bool checkpoints_were_taken(void)
{
	return were_taken;
}

static void drop(struct checkpoint *checkpoint)
{
	pid_t pid = checkpoint->pid;

	if (!pid)
		return;
	checkpoint->pid = 0;
	kill(pid, SIGKILL);
	sched_checkpoint_drop(replica_sched, checkpoint - mailbox->checkpoints.at);
}

void checkpoints_drop_all(void)
{
	for (size_t i = 0; i < MAX_CHECKPOINTS; i++)
		drop(&mailbox->checkpoints.at[i]);
}

static struct checkpoint *free_slot(void)
{
	struct checkpoint *slot = mailbox->checkpoints.at;

	for (size_t i = 0; i < MAX_CHECKPOINTS; i++) {
		if (!slot[i].pid)
			return &slot[i];
	}
	slot = spacing_victim();
	drop(slot);
	return slot;
}

/* Older ones make room for it, but only once it is known that there can be one. */
static struct sched_checkpoint *take(struct checkpoint *slot)
{
	struct checkpoints *all = &mailbox->checkpoints;
	struct sched_checkpoint *taken = NULL;
	uint64_t left = all->room;
	const char *obstacle = sched_checkpoint_take(replica_sched, slot - all->at, &left, &taken);

	snprintf(all->obstacle, sizeof(all->obstacle), "%s", obstacle ?: "");
	if (obstacle)
		return NULL;
	while (checkpoints_bytes(all) > left)
		drop(spacing_victim());
	slot->bytes = all->room - left;
	slot->ticks = run_ticks();
	slot->threads = detpmu_sched_summary(replica_sched)->threads;
	for (uint32_t i = 0; i < MIN(slot->threads, CHECKPOINT_COUNTS); i++) {
		const struct detpmu_thread_info *info = thread_info(DETPMU_FIRST_THREAD + i);

		slot->counts[i] = info->handle ? info->count : DETPMU_FOREVER;
		if (info->standing == DETPMU_IN_TURN)
			slot->thread = DETPMU_FIRST_THREAD + i;
	}
	return taken;
}

/* The child is the keeper's. Returns as fork(2), and leaves it in @slot. */
static pid_t fork_into(struct checkpoint *slot)
{
	pid_t keeper = getppid();
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);

	if (pid)
		slot->pid = MAX(pid, 0);
	else if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != keeper)
		_exit(EXIT_FAILURE);
	return pid;
}

/* Returns true in the child, once that has let go of the threads. */
static bool fork_from_run(struct checkpoint *slot)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	if (!fork_into(slot)) {
		sched_checkpoint_keep(replica_sched);
		close(ends[0]);
		close(ends[1]);
		return true;
	}
	close(ends[1]);
	if (read(ends[0], &byte, 1))
		die("cannot wait for a checkpoint");
	close(ends[0]);
	return false;
}

static void sleep_until_restored(struct checkpoint *slot)
{
	sigset_t wake;
	siginfo_t info;

	sigemptyset(&wake);
	sigaddset(&wake, WAKE_SIGNAL);
	do {
		while (sigwaitinfo(&wake, &info) < 0 || info.si_pid != getppid())
			;
	} while (!fork_into(slot));
}

bool checkpoints_take(void)
{
	struct ending ending = mailbox->report.ending;
	off_t offset = lseek(schedule_fd, 0, SEEK_CUR);
	struct checkpoint *slot = free_slot();
	uint64_t began = now_ns();
	struct sched_checkpoint *taken = take(slot);
	bool is_restored, has_failed = false;
	sigset_t all, before;

	if (!taken) {
		spacing_note_attempt(false, began);
		return false;
	}
	were_taken = true;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	is_restored = fork_from_run(slot);
	if (is_restored) {
		sleep_until_restored(slot);
		mailbox->report.ending = ending;
		lseek(schedule_fd, offset, SEEK_SET);
		has_failed = !sched_checkpoint_restore(replica_sched, taken);
		++*(has_failed ? &common->failed_restores : &common->restores);
	} else {
		spacing_note_attempt(slot->pid, began);
	}
	sched_checkpoint_free(taken);
	if (!slot->pid)
		sched_checkpoint_drop(replica_sched, slot - mailbox->checkpoints.at);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (has_failed)
		replica_give_up();
	return is_restored;
}

void checkpoints_go(const struct place *place, uint64_t ticks)
{
	const struct checkpoints *all = &mailbox->checkpoints;
	const struct checkpoint *found = checkpoints_before(all, DETPMU_FOREVER);

	while (found && !places_is_after(place, found))
		found = checkpoints_before(all, found->ticks - 1);
	if (!found || found->ticks <= ticks)
		return;
	sched_checkpoint_make_way(replica_sched);
	mailbox->checkpoints.successor = found->pid;
	_exit(EXIT_SUCCESS);
}
