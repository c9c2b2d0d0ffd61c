// SPDX-License-Identifier: MIT
/* poll, select and epoll. */
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "core.h"
#include "families.h"
#include "net.h"

#define NR_SETS		3
#define BITS_PER_WORD	(CHAR_BIT * sizeof(long))
/* A poll of more descriptors than this is refused. */
#define MAX_FDS		(1 << 20)

enum unit {
	MILLISECONDS,	/* in the argument itself */
	TIMESPEC,
	TIMEVAL,
};

enum family {
	POLL,
	SELECT,
	EPOLL,
};

struct poller {
	long nr;
	enum family family;
	unsigned int timeout;	/* the argument that holds it */
	enum unit unit;
	unsigned int mask;	/* epoll: the one that holds the signal mask, or zero */
};

static const struct poller pollers[] = {
	{ SYS_poll, POLL, 2, MILLISECONDS, 0 },
	{ SYS_ppoll, POLL, 2, TIMESPEC, 0 },
	{ SYS_pselect6, SELECT, 4, TIMESPEC, 0 },
#ifdef SYS__newselect
	{ SYS__newselect, SELECT, 4, TIMEVAL, 0 },
#else
	{ SYS_select, SELECT, 4, TIMEVAL, 0 },
#endif
#ifdef SYS_ppoll_time64
	{ SYS_ppoll_time64, POLL, 2, TIMESPEC, 0 },
	{ SYS_pselect6_time64, SELECT, 4, TIMESPEC, 0 },
#endif
	{ SYS_epoll_wait, EPOLL, 3, MILLISECONDS, 0 },
	{ SYS_epoll_pwait, EPOLL, 3, MILLISECONDS, 4 },
	{ SYS_epoll_pwait2, EPOLL, 3, TIMESPEC, 4 },
};

static const struct poller *poller_of(const struct call *call)
{
	const struct poller *poller = pollers;

	while (poller->nr != call->nr)
		poller++;
	return poller;
}

static int read_timeout(struct thread *thread, const struct call *call, uint64_t *ns)
{
	const struct poller *poller = poller_of(call);
	unsigned long argument = call->args[poller->timeout];

	*ns = DETPMU_FOREVER;
	if (poller->unit == TIMEVAL && argument)
		return sched_read_loose_time(thread, call->nr, argument, ns);
	if (poller->unit == TIMESPEC && argument)
		return sched_read_time(thread, call->nr, argument, false, ns);
	if (poller->unit == MILLISECONDS && (int)argument >= 0)
		*ns = (int)argument * (NS_PER_SECOND / 1000);
	return 0;
}

static struct call without_timeout(const struct call *call)
{
	const struct poller *poller = poller_of(call);
	struct call endless = *call;

	endless.args[poller->timeout] = poller->unit == MILLISECONDS ? -1UL : 0;
	return endless;
}

/* The size of a poll's array, or of each of a select's sets. */
static size_t request_size(const struct call *call)
{
	if (poller_of(call)->family == POLL)
		return (unsigned int)call->args[1] * sizeof(struct pollfd);
	return howmany((unsigned int)call->args[0], BITS_PER_WORD) * sizeof(long);
}

static void rearm(struct thread *thread, struct call *call);

static void consider(struct thread *thread, int fd, bool reads)
{
	struct wait *wait = sched_wait(thread);
	struct detpmu_file file;
	enum reach reach = sched_file(thread, fd, &file) ? REACH_NONE : sched_reach(thread, &file);

	wait->outside |= reach >= REACH_EITHER;
	wait->input |= reach == REACH_OUTSIDE && reads;
	if (reach == REACH_OUTSIDE && S_ISCHR(file.mode))
		wait->rearm = rearm;
}

static int save_array(struct thread *thread, const struct call *call, struct pollfd *fds)
{
	if (sched_read(thread, call->args[0], fds, request_size(call)))
		return -EFAULT;
	for (size_t i = 0; i < request_size(call) / sizeof(*fds); i++)
		consider(thread, fds[i].fd, fds[i].events & POLLIN);
	return 0;
}

static int save_sets(struct thread *thread, const struct call *call, unsigned long *words)
{
	size_t size = request_size(call);

	for (int set = 0; set < NR_SETS; set++, words += size / sizeof(*words)) {
		if (call->args[1 + set] && sched_read(thread, call->args[1 + set], words, size))
			return -EFAULT;
		for (int fd = 0; fd < (int)call->args[0]; fd++) {
			if (words[fd / BITS_PER_WORD] >> (fd % BITS_PER_WORD) & 1)
				consider(thread, fd, !set);
		}
	}
	return 0;
}

/*
 * A select touches no more of its sets than the process's table of descriptors has room
 * for, so programs get away with a count that is far above FD_SETSIZE.
 */
static int trim_count(struct thread *thread, struct call *call)
{
	int count = (int)call->args[0], err;
	uint64_t room;

	if (count <= (int)BITS_PER_WORD)
		return count < 0 ? -EINVAL : 0;
	err = sched_task_status(detpmu_thread_state(sched_handle(thread))->tid, "FDSize:", 10,
				&room);
	if (err)
		sched_end(sched_of(thread), DETPMU_FAILED,
			  "cannot serve a select without the program's status in /proc: %s",
			  strerror(-err));
	else
		call->args[0] = MIN((uint64_t)count, room);
	return err;
}

/* A poll that is longer than the limit on descriptors is refused before its array is read. */
static int check_count(struct thread *thread, const struct call *call)
{
	unsigned int count = call->args[1];
	struct rlimit limit;

	if (count > BITS_PER_WORD &&
	    !prlimit(sched_process(thread)->pid, RLIMIT_NOFILE, NULL, &limit) &&
	    count > limit.rlim_cur)
		return -EINVAL;
	return count > MAX_FDS ? -EINVAL : 0;
}

/* Keep what the call asks for, which a sleep in it overwrites, and see where that leads. */
static int save_request(struct thread *thread, struct call *call)
{
	enum family family = poller_of(call)->family;
	struct wait *wait = sched_wait(thread);
	int err;

	if (family == EPOLL) {
		sched_reach_epoll(thread);
		wait->rearm = wait->outside ? rearm : NULL;
		return 0;
	}
	err = family == POLL ? check_count(thread, call) : trim_count(thread, call);
	if (err)
		return err;
	wait->saved = sched_alloc(sched_of(thread), NR_SETS * request_size(call) + 1);
	if (!wait->saved)
		return -ENOMEM;
	return family == POLL ? save_array(thread, call, wait->saved) :
				save_sets(thread, call, wait->saved);
}

/* Put a select's request back, or with @empty the answer that nothing is ready. */
static int restore_sets(struct thread *thread, const struct call *call, bool empty)
{
	char *saved = sched_wait(thread)->saved;
	size_t size;

	if (poller_of(call)->family != SELECT)
		return 0;
	size = request_size(call);
	if (empty)
		memset(saved, 0, NR_SETS * size);
	for (int set = 0; set < NR_SETS; set++, saved += size) {
		if (call->args[1 + set] && sched_write(thread, call->args[1 + set], saved, size))
			return -EFAULT;
	}
	return 0;
}

/* The rest of a poll's array is the program's, and another thread may have changed it. */
static int clear_revents(struct thread *thread, const struct call *call)
{
	struct pollfd *fds = sched_wait(thread)->saved;
	const short none = 0;
	int err = sched_read(thread, call->args[0], fds, request_size(call));

	for (size_t i = 0; !err && i < request_size(call) / sizeof(*fds); i++) {
		size_t offset = i * sizeof(*fds) + offsetof(struct pollfd, revents);

		if (fds[i].revents)
			err = sched_write(thread, call->args[0] + offset, &none, sizeof(none));
	}
	return err;
}

static bool still_holds(struct thread *thread, const struct call *call, long result)
{
	const unsigned long *asked = sched_wait(thread)->saved;

	if (poller_of(call)->family == EPOLL)
		return sched_epoll_still_holds(thread, call, result);
	if (poller_of(call)->family == POLL)
		return sched_poll_still_holds(thread, call);
	for (int set = 0; set < NR_SETS; set++, asked += request_size(call) / sizeof(*asked)) {
		if (call->args[1 + set] &&
		    !sched_set_still_holds(thread, set, (int)call->args[0], asked,
					   result ? call->args[1 + set] : 0))
			return false;
	}
	return true;
}

static void check_stored(struct thread *thread, const struct call *call, long result)
{
	if (result >= 0 && sched_wait(thread)->replayed &&
	    sched_has_left_recording(sched_of(thread)) && !still_holds(thread, call, result))
		sched_diverge_at_call(thread, "but the recording's answer holds only in its own order");
}

static enum action finish(struct thread *thread, struct call *call, long result)
{
	const struct poller *poller = poller_of(call);
	unsigned long timeout = call->args[poller->timeout];
	int err = 0;

	check_stored(thread, call, result);
	if (poller->family != EPOLL && poller->unit != MILLISECONDS && timeout &&
	    sched_wait(thread)->deadline != DETPMU_FOREVER)
		err = sched_write_time(thread, call->nr, timeout, poller->unit == TIMEVAL,
				       sched_time_left(thread));
	/* A call that could not note how much time is left is not restarted. */
	if (sched_restarts(result))
		result = err ? -EINTR : -DETPMU_RESTART_NO_HANDLER;
	return sched_done(call, result);
}

static enum action resume(struct thread *thread, struct call *call);

static enum action sleep_on_all(struct thread *thread, const struct call *call)
{
	const struct poller *poller = poller_of(call);
	unsigned long mask = poller->mask ? call->args[poller->mask] : 0;
	struct call endless = without_timeout(call);
	int fd = (int)call->args[0];

	if (poller->family != EPOLL)
		return sched_sleep_in(thread, &endless, resume);
	return sched_wait_exclusively_on(thread, fd, POLLIN,
					 sched_sleep_on(thread, fd, POLLIN, mask, resume));
}

static struct outputs answer_of(const struct call *call, long events, struct output at[NR_SETS])
{
	enum family family = poller_of(call)->family;

	if (family == EPOLL) {
		at[0] = OUTPUT(call->args[1], MAX(events, 0) * sizeof(struct epoll_event));
		return (struct outputs){ at, 1 };
	}
	for (int i = 0; i < NR_SETS; i++)
		at[i] = OUTPUT(call->args[family == POLL ? 0 : 1 + i], request_size(call));
	return (struct outputs){ at, family == POLL ? 1 : NR_SETS };
}

/* Only the call itself lets the signal in, and puts the mask back after the handler. */
static void take_signal(struct thread *thread, const struct call *call)
{
	struct wait *wait = sched_wait(thread);

	sleep_on_all(thread, call);
	sched_watch_nothing(&wait->sleep);
	sched_attempt(thread, wait->sleep.nr, wait->sleep.args);
	wait->signalled = true;
}

/*
 * Make @call by @make. Where the outside has a say, a replay takes the whole answer from the
 * inputs. Without them, an input that has since been read must look as ready as it was.
 */
static long look(struct thread *thread, struct call call,
		 long (*make)(struct thread *thread, long nr, const unsigned long args[6]))
{
	struct wait *wait = sched_wait(thread);
	struct output at[NR_SETS];
	struct outputs outputs = answer_of(&call, (int)call.args[2], at);

	if (sched_draw_call_event(thread, &call, &outputs)) {
		if (wait->signalled && sched_was_cut_short(call.result))
			take_signal(thread, &call);
		return call.result;
	}
	/* What stands in for a socket would give an answer that the real one could not. */
	if (wait->outside && sched_has_left_recording(sched_of(thread)) &&
	    sched_has_remotes(sched_of(thread))) {
		sched_diverge_at_call(thread, "where the recording has no answer for it");
		return -EIO;
	}
	if (wait->input && sched_recall(thread, &call.result))
		return call.result;
	call.result = make(thread, call.nr, call.args);
	outputs = answer_of(&call, call.result, at);
	if (wait->outside || sched_has_signalfd(sched_of(thread)))
		sched_store_call_event(thread, &call, &outputs);
	if (wait->input)
		sched_note_result(thread, call.result);
	for (size_t i = 0; wait->input && call.result >= 0 && i < outputs.count; i++)
		sched_note_memory(thread, at[i].address, at[i].length);
	return call.result;
}

static enum action attempt(struct thread *thread, struct call *call)
{
	long result = look(thread, without_timeout(call), sched_attempt);

	if (sched_was_cut_short(result) && !sched_wait(thread)->signalled)
		return sleep_on_all(thread, call);
	return finish(thread, call, result);
}

static enum action resume(struct thread *thread, struct call *call)
{
	if (!sched_wait(thread)->timed_out) {
		restore_sets(thread, call, false);
		return attempt(thread, call);
	}
	if (poller_of(call)->family == POLL)
		return finish(thread, call, clear_revents(thread, call));
	return finish(thread, call, restore_sets(thread, call, true));
}

static void rearm(struct thread *thread, struct call *call)
{
	restore_sets(thread, call, false);
	sleep_on_all(thread, call);
}

static enum action on_poll(struct thread *thread, struct call *call)
{
	struct wait *wait = sched_wait(thread);
	uint64_t ns;
	int err = read_timeout(thread, call, &ns) ?: save_request(thread, call);

	if (err)
		return sched_done(call, err);
	if (wait->input)
		sched_warn_of_outside(sched_of(thread), "polls its input");
	/* Only the inputs know of those sockets. What they say of members' files is checked. */
	if (sched_has_left_recording(sched_of(thread)) && sched_has_remotes(sched_of(thread)))
		wait->members = false;
	if (!ns) {
		call->result = look(thread, *call, sched_call_as);
		check_stored(thread, call, call->result);
		return call->result ? CALL_DONE : CALL_YIELD;
	}
	sched_set_timeout(thread, ns);
	wait->replayed = wait->input && sched_has_inputs(sched_of(thread));
	return wait->input ? sleep_on_all(thread, call) : attempt(thread, call);
}

const struct rule sched_poll_rules[] = {
	RULE(poll, on_poll),
	RULE(ppoll, on_poll),
	RULE(pselect6, on_poll),
#ifdef SYS__newselect
	RULE(_newselect, on_poll),
#else
	RULE(select, on_poll),
#endif
#ifdef SYS_ppoll_time64
	RULE(ppoll_time64, on_poll),
	RULE(pselect6_time64, on_poll),
#endif
	RULE(epoll_wait, on_poll),
	RULE(epoll_pwait, on_poll),
	RULE(epoll_pwait2, on_poll),
	{ 0 },
};
