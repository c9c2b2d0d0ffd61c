// SPDX-License-Identifier: MIT
/*
 * A thread's own counters. The handle is the end of a private page that a fork
 * wipes, and the state page is mapped right after it, so that detpmu_read() finds
 * both at fixed distances from one pointer.
 */
#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"
#include "probes.h"

/* How often each value is read around known code, before the hardware is trusted with it. */
#define TRIALS	16

/* The start of the private page. In a forked child it is all zero. */
struct holdings {
	struct detpmu_session *session;
	struct detpmu_thread *thread;
	const void *owner;	/* as in the handle, even if that is kept from the hardware */
	void *perf_page;	/* or NULL */
};

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static int parse_group(const char *list, struct detpmu_group *group)
{
	for (;;) {
		size_t length = strcspn(list, ",");
		int err;

		if (group->count == DETPMU_MAX_EVENTS)
			return fail_because(-E2BIG, "a group can have at most 16 events");
		err = detpmu_event_parse(list, length, &group->events[group->count++]);
		if (err || !list[length])
			return err;
		list += length + 1;
	}
}

static int open_session(const char *events, struct detpmu_session **session)
{
	struct detpmu_group group = { .size = sizeof(group) };
	struct detpmu_config config = { .size = sizeof(config), .group = &group };
	int err = is_null(events) ? -EINVAL : parse_group(events, &group);

	if (!err)
		err = detpmu_session_open_config(&config, session);
	if (err != -EDOM)
		return err;
	/* Stepping cannot count these, so let them be inexact. */
	config.flags = DETPMU_CONFIG_UNCHECKED;
	return detpmu_session_open_config(&config, session);
}

/*
 * On x86 the kernel lets a process read perf's counters for as long as it has an event mapped.
 * Whether this one may is thus the kernel's decision. If not, each read is a system call.
 */
static void *ask_for_rdpmc(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	void *page;

	if (fd < 0)
		return NULL;
	page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	return page == MAP_FAILED ? NULL : page;
}

/* As a new thread, whose counts start here. */
static int attach(struct holdings *holdings, char *state)
{
	int err;

	detpmu_thread_close(holdings->thread);
	holdings->thread = NULL;
	err = detpmu_thread_create(holdings->session, DETPMU_THREAD_SELF | DETPMU_THREAD_READABLE,
				   &holdings->thread);
	if (err)
		return err;
	if (mmap(state, page_size(), PROT_READ, MAP_SHARED | MAP_FIXED, holdings->thread->fd, 0) ==
	    MAP_FAILED)
		return system_result(-errno);
	return detpmu_thread_attach(holdings->thread);
}

/* What value @index gains around @rounds of the loop, or zero if it could not be read at once. */
static uint64_t read_around(const struct detpmu_counters *counters, unsigned int index,
			    unsigned long rounds)
{
	uint64_t before = 0, after = 0;
	int good = detpmu_try_read(counters, index, &before);

	detpmu_probes[PROBE_LOOP].run(rounds, NULL, 0);
	good &= detpmu_try_read(counters, index, &after);
	return good ? after - before : 0;
}

/* A read that runs ahead of the instructions before it is off by a few, and not always. */
static bool reads_in_order(const struct detpmu_counters *counters,
			   const struct detpmu_group *group)
{
	/* Volatile, so that all runs go through the very same instructions. */
	__typeof__(&read_around) volatile run = read_around;
	const struct probe *loop = &detpmu_probes[PROBE_LOOP];
	unsigned int wrong = 0;

	for (unsigned int n = 0; n < group->count; n++) {
		for (unsigned long more = 1; group->exact & 1U << n && more <= TRIALS; more++) {
			uint64_t known = more * loop->events[group->events[n].type];
			uint64_t one = run(counters, n, 1), all = run(counters, n, 1 + more);

			wrong += one && all && all - one != known;
		}
	}
	return !wrong;
}

static int fill(struct detpmu_counters *counters, const char *events, char *state)
{
	struct holdings *holdings = counters->holdings;
	int err;

	if (madvise(holdings, page_size(), MADV_WIPEONFORK))
		return system_result(-errno);
	err = open_session(events, &holdings->session);
	if (err)
		return err;
	if (holdings->session->backend == DETPMU_BACKEND_SHARED)
		holdings->perf_page = ask_for_rdpmc();

	err = attach(holdings, state);
	if (!err && holdings->session->backend != DETPMU_BACKEND_STEP &&
	    !reads_in_order(counters, &holdings->session->group))
		counters->owner = NULL;
	return err ?: attach(holdings, state);
}

static void release(struct holdings *holdings)
{
	struct holdings held = *holdings;

	munmap(holdings, 2 * page_size());
	detpmu_thread_close(held.thread);
	detpmu_session_close(held.session);
	if (held.perf_page)
		munmap(held.perf_page, page_size());
}

struct detpmu_counters *detpmu_counters_open(const char *events)
{
	char *pages = mmap(NULL, 2 * page_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct holdings *holdings = (struct holdings *)pages;
	struct detpmu_counters *counters;
	int err;

	if (pages == MAP_FAILED)
		return NULL;
	counters = (struct detpmu_counters *)(pages + page_size()) - 1;
	counters->holdings = holdings;
	counters->owner = detpmu_thread_pointer();
	holdings->owner = counters->owner;

	err = fill(counters, events, pages + page_size());
	if (!err)
		return counters;
	release(holdings);
	errno = -err;
	return NULL;
}

void detpmu_counters_close(struct detpmu_counters *counters)
{
	/* A forked child's copies of the descriptors close when it execs or exits. */
	if (counters && counters->holdings)
		release(counters->holdings);
}

struct detpmu_thread *detpmu_counters_thread(struct detpmu_counters *counters)
{
	const struct holdings *holdings = is_null(counters) ? NULL : counters->holdings;

	return holdings ? holdings->thread : NULL;
}

/* For counters that have no thread. */
static int refuse(const struct detpmu_counters *counters)
{
	if (is_null(counters))
		return -EINVAL;
	return fail_because(-EPERM, "a forked child cannot use its parent's counters; open its own");
}

static int get_values(struct detpmu_counters *counters, unsigned int index,
		      struct detpmu_counts *counts)
{
	struct detpmu_thread *thread = detpmu_counters_thread(counters);
	int saved = errno;
	int err = thread ? detpmu_thread_counts(thread, counts) : refuse(counters);

	errno = saved;
	if (!err && index >= counts->values.count)
		return misuse("the group has no event of that index; they count from zero");
	return err;
}

uint64_t detpmu_counters_get(struct detpmu_counters *counters, unsigned int index)
{
	struct detpmu_counts counts = { .size = sizeof(counts) };

	return get_values(counters, index, &counts) ? UINT64_MAX : counts.values.value[index];
}

int detpmu_counters_exact(struct detpmu_counters *counters, unsigned int index)
{
	struct detpmu_counts counts = { .size = sizeof(counts) };
	int err = get_values(counters, index, &counts);

	return err ? err : (int)(counts.values.exact >> index & 1);
}

int detpmu_counters_pause(struct detpmu_counters *counters, int paused)
{
	struct detpmu_thread *thread = detpmu_counters_thread(counters);

	if (!thread)
		return refuse(counters);
	if (ioctl(thread->fd, DETPMU_PAUSE, paused ? 1UL : 0UL))
		return detpmu_explain(thread->fd, DETPMU_PAUSE, NULL, -errno);
	return 0;
}

uint64_t detpmu_read_slowly(struct detpmu_counters *counters, unsigned int index)
{
	const struct holdings *holdings = counters->holdings;
	uint64_t value;

	if (!holdings || holdings->owner != detpmu_thread_pointer())
		return UINT64_MAX;
	counters->retries++;
	return detpmu_try_read(counters, index, &value) ? value :
							  detpmu_counters_get(counters, index);
}
