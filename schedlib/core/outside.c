// SPDX-License-Identifier: MIT
/* What a run knows of the ways by which the outside can reach it. */
#include <linux/magic.h>
#include <unistd.h>

#include "format.h"
#include "sandbox.h"
#include "state.h"

int sched_stdio(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	int found = -1;

	/* Several can be one open file, and yet be shown as different kinds. */
	for (size_t i = 0; i < sched->inherited.count; i++) {
		const struct detpmu_file *given = &sched->inherited.at[i];

		if (given->fd <= STDERR_FILENO && given->id == file->id &&
		    (found < 0 || given->fd == file->fd))
			found = given->fd;
	}
	return found;
}

/* By inode, since /dev/stdin and the like open it anew. */
bool sched_is_inherited(const struct detpmu_sched *sched, const struct detpmu_file *file)
{
	for (size_t i = 0; i < sched->inherited.count; i++) {
		const struct detpmu_file *given = &sched->inherited.at[i];

		if (given->id == file->id || (file->magic != ANON_INODE_FS_MAGIC &&
					      given->inode == file->inode &&
					      given->device == file->device))
			return true;
	}
	return false;
}

bool sched_has_own_network(const struct detpmu_sched *sched)
{
	return sched->config.sandbox && sched->config.sandbox->own_network;
}

enum action sched_may_block_on_sharers(struct thread *thread)
{
	const struct detpmu_sandbox *sandbox = thread->sched->config.sandbox;

	return sandbox && !*sandbox->shares ? CALL_MAY_BLOCK : sched_may_block_on_anyone(thread);
}

static bool waits_in_epoll(const struct thread *thread)
{
	long nr = thread->call.nr;

	return thread->info.standing == DETPMU_WAITING &&
	       (nr == SYS_epoll_wait || nr == SYS_epoll_pwait || nr == SYS_epoll_pwait2);
}

void sched_expose_epolls(struct detpmu_sched *sched)
{
	struct thread **threads = sched->threads.at;

	for (size_t i = 0; !sched->open_epolls && i < sched->threads.count; i++) {
		if (waits_in_epoll(threads[i]) && sched_follows_sockets(&sched->setting))
			sched_await_outside_too(threads[i]);
	}
	sched->open_epolls = true;
}

void sched_warn_of_outside(struct detpmu_sched *sched, const char *does)
{
	bool stores = sched_stores_inputs(sched);

	if (!sched_has_inputs(sched) && !(stores && sched_is_real_world(sched)))
		sched_warn(sched, "the program %s, so runs may differ%s", does,
			   stores ? "" : "; that is not stored");
}

bool sched_has_signalfd(const struct detpmu_sched *sched)
{
	return sched->has_signalfd;
}

void sched_open_up(struct detpmu_sched *sched, const char *does)
{
	sched->open_sockets = true;
	sched_expose_epolls(sched);
	sched_warn(sched, "the program %s; what comes that way is not recorded", does);
}
