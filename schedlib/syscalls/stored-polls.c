// SPDX-License-Identifier: MIT
/*
 * A run that has left its recording is given a poll's stored answer only if that is still true of
 * the descriptors that members make ready.
 */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "families.h"

#define BITS_PER_WORD	(CHAR_BIT * sizeof(long))
#define NOT_A_MEMBERS	(-1)

/* What a poll of @fd for @events would find now. */
static int readiness(struct thread *thread, int fd, short events)
{
	struct {
		struct pollfd wanted;
		long timeout[2];
	} request = { .wanted = { .fd = fd, .events = events } };
	struct detpmu_file file;
	unsigned long address;

	if (fd < 0 || sched_file(thread, fd, &file) || !sched_is_members(thread, &file))
		return NOT_A_MEMBERS;
	address = sched_scratch(thread, &request, sizeof(request));
	if (sched_call(thread, SYS_ppoll, address, 1, address + sizeof(request.wanted)) > 0)
		sched_read(thread, address, &request, sizeof(request));
	return (unsigned short)request.wanted.revents;
}

bool sched_poll_still_holds(struct thread *thread, const struct call *call)
{
	for (unsigned int i = 0; i < (unsigned int)call->args[1]; i++) {
		struct pollfd answer;
		int ready;

		if (sched_read(thread, call->args[0] + i * sizeof(answer), &answer, sizeof(answer)))
			return false;
		ready = readiness(thread, answer.fd, answer.events);
		if (ready != NOT_A_MEMBERS && ready != (unsigned short)answer.revents)
			return false;
	}
	return true;
}

bool sched_set_still_holds(struct thread *thread, int set, int count, const unsigned long *asked,
			   unsigned long address)
{
	static const short events[] = { POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI };

	for (int fd = 0; fd < count; fd++) {
		unsigned long bit = 1UL << fd % BITS_PER_WORD, answer = 0;
		int ready = asked[fd / BITS_PER_WORD] & bit ? readiness(thread, fd, events[set]) :
							      NOT_A_MEMBERS;

		if (ready == NOT_A_MEMBERS)
			continue;
		if (address && sched_read(thread, address + fd / BITS_PER_WORD * sizeof(long),
					  &answer, sizeof(answer)))
			return false;
		if (!(ready & events[set]) != !(answer & bit))
			return false;
	}
	return true;
}

static uint64_t field_of(const char *line, const char *key, int base)
{
	const char *at = strstr(line, key);

	return at ? strtoull(at + strlen(key), NULL, base) : 0;
}

/* @line is one of the epoll's entries, as /proc has it. */
static bool entry_holds(struct thread *thread, const char *line, const struct epoll_event *answer,
			long count, bool full)
{
	uint32_t events = field_of(line, "events:", 16), reported = 0;
	int ready = readiness(thread, (int)field_of(line, "tfd:", 10), (short)events);
	uint64_t data = field_of(line, "data:", 16);

	if (ready == NOT_A_MEMBERS)
		return true;
	for (long i = 0; i < count; i++)
		reported |= answer[i].data.u64 == data ? answer[i].events : 0;
	/* These can be ready and yet go unreported. */
	if (!reported && (full || (events & (EPOLLET | EPOLLONESHOT))))
		return true;
	return reported == (uint32_t)ready;
}

bool sched_epoll_still_holds(struct thread *thread, const struct call *call, long count)
{
	struct epoll_event *answer = sched_alloc(sched_of(thread), count * sizeof(*answer) + 1);
	char line[256];
	FILE *entries;
	bool holds;

	snprintf(line, sizeof(line), "/proc/%d/fdinfo/%d",
		 detpmu_thread_state(sched_handle(thread))->tid, (int)call->args[0]);
	entries = fopen(line, "re");
	holds = entries && answer &&
		(!count || !sched_read(thread, call->args[1], answer, count * sizeof(*answer)));
	while (holds && fgets(line, sizeof(line), entries)) {
		if (!strncmp(line, "tfd:", strlen("tfd:")))
			holds = entry_holds(thread, line, answer, count,
					    count == (int)call->args[2]);
	}
	if (entries)
		fclose(entries);
	free(answer);
	return holds;
}
