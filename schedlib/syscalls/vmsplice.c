// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <poll.h>

#include "families.h"

/* As a read or a write of its pipe. */
static enum action on_vmsplice(struct thread *thread, struct call *call)
{
	struct detpmu_file file;
	enum reach reach;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	reach = sched_reach(thread, &file);
	if (reach == REACH_OUTSIDE)
		return sched_done(call, -EINVAL);
	sched_wait(thread)->outside = reach == REACH_EITHER;
	call->result = sched_attempt(thread, call->nr, call->args);
	if (!sched_was_cut_short(call->result) || sched_wait(thread)->signalled)
		return call->result == -EAGAIN ? CALL_YIELD : CALL_DONE;
	return sched_sleep_on(thread, file.fd, file.flags & O_ACCMODE ? POLLOUT : POLLIN, 0,
			      on_vmsplice);
}

const struct rule sched_vmsplice_rules[] = {
	RULE(vmsplice, on_vmsplice),
	{}
};
