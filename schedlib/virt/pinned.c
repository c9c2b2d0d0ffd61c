// SPDX-License-Identifier: MIT
/* The life of what is pinned, and small services for the files that pin it. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sites.h"

/* No page is smaller, so a read that stays inside one of these is all or nothing. */
#define STRING_CHUNK	256

struct pinned *sched_pinned_open(struct detpmu_sched *sched)
{
	struct pinned *pinned = sched_alloc(sched, sizeof(*pinned));

	if (pinned)
		pinned->sched = sched;
	return pinned;
}

void sched_pinned_close(struct pinned *pinned)
{
	if (!pinned)
		return;
	sched_timerfd_sweep(pinned, true);
	tdestroy(pinned->nodes, free);
	tdestroy(pinned->devices, free);
	for (size_t i = 0; i < ARRAY_SIZE(pinned->texts); i++)
		free(pinned->texts[i].text);
	free(pinned->sites.at);
	free(pinned->machine);
	free(pinned->answers);
	free(pinned->vdso);
	free(pinned->terminal);
	free(pinned);
}

void sched_pinned_copy(struct pinned *to, const struct pinned *from)
{
	to->started = from->started;
	to->random = from->random;
	to->spin_began = from->spin_began;
	to->spin_last = from->spin_last;
	to->spin_reads = from->spin_reads;
	to->proc_device = from->proc_device;
	to->sys_device = from->sys_device;
	to->mount_namespace = from->mount_namespace;
	to->cpuid_faults = from->cpuid_faults;
	sched_nodes_copy(to, from);
	list_for_each(site, &from->sites) {
		if (!list_try_add(&to->sites, *site))
			sched_end(to->sched, DETPMU_FAILED, "out of memory");
	}
}

void sched_pinned_forget(struct process *process)
{
	sched_end_loading(process);
	sched_timers_free(process);
	sched_timerfd_sweep(sched_pinned(process->sched), false);
}

enum action sched_refuse_as_absent(struct thread *thread, struct call *call)
{
	return sched_done(call, -ENOSYS);
}

const struct detpmu_state *sched_live_state(const struct detpmu_sched *sched, uint32_t number)
{
	const struct detpmu_thread_info *info = detpmu_sched_thread(sched, number);

	return info && info->standing != DETPMU_GONE ? detpmu_thread_state(info->handle) : NULL;
}

uint32_t sched_find_tid(const struct detpmu_sched *sched, pid_t tid)
{
	const struct detpmu_state *state = sched_live_state(sched, tid);

	if (state && state->own_tid == tid)
		return tid;
	for (uint32_t number = DETPMU_FIRST_THREAD; detpmu_sched_thread(sched, number); number++) {
		state = sched_live_state(sched, number);
		if (state && state->own_tid == tid)
			return number;
	}
	return 0;
}

int sched_read_string(struct thread *thread, unsigned long address, char *buffer, size_t size)
{
	size_t length;

	for (size_t done = 0; done < size; done += length) {
		length = STRING_CHUNK - (address + done) % STRING_CHUNK;
		if (length > size - done)
			length = size - done;
		if (sched_read(thread, address + done, buffer + done, length))
			return -EFAULT;
		if (memchr(buffer + done, 0, length))
			return 0;
	}
	buffer[size - 1] = 0;
	return -ENAMETOOLONG;
}

int sched_borrow_file(struct thread *thread, int fd)
{
	struct detpmu_file file = { .size = sizeof(file), .fd = fd };

	return detpmu_thread_copy_file(sched_handle(thread), &file);
}

int sched_borrow_from(const struct detpmu_sched *sched, pid_t pid, int fd)
{
	struct thread *thread = sched_thread_of(sched, pid);

	return thread ? sched_borrow_file(thread, fd) : -ESRCH;
}
