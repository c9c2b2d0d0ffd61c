// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "families.h"
#include "virt.h"

static bool is_ready(struct thread *thread, int fd, short events)
{
	struct pollfd copy = { .fd = sched_borrow_file(thread, fd), .events = events };
	bool ready = poll(&copy, 1, 0) > 0;

	close(copy.fd);
	return ready;
}

/* As a read or a write of its pipe. */
static enum action on_vmsplice(struct thread *thread, struct call *call)
{
	struct detpmu_file file;
	enum reach reach;
	short events;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	reach = sched_reach(thread, &file);
	if (reach == REACH_OUTSIDE)
		return sched_done(call, -EINVAL);
	sched_wait(thread)->outside = reach == REACH_EITHER;
	events = file.flags & O_ACCMODE ? POLLOUT : POLLIN;
	/* It looks for a signal first, so an attempt fails even where it need not wait. */
	if ((call->args[3] & SPLICE_F_NONBLOCK) || is_ready(thread, file.fd, events))
		return sched_perform(thread, call) == -EAGAIN ? CALL_YIELD : CALL_DONE;
	call->result = sched_attempt(thread, call->nr, call->args);
	if (!sched_was_cut_short(call->result) || sched_wait(thread)->signalled)
		return CALL_DONE;
	return sched_sleep_on(thread, file.fd, events, 0, on_vmsplice);
}

const struct rule sched_vmsplice_rules[] = {
	RULE(vmsplice, on_vmsplice),
	{}
};
