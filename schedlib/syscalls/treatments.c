// SPDX-License-Identifier: MIT
/* Doing what a row of the closed tables says. */
#include <sys/param.h>

#include "families.h"
#include "format.h"

int sched_fill(struct thread *thread, struct output output, unsigned char byte)
{
	unsigned char bytes[256];
	int err = 0;

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = byte;
	for (size_t done = 0; !err && output.address && done < output.length; done += sizeof(bytes))
		err = sched_write(thread, output.address + done, bytes,
				  MIN(sizeof(bytes), output.length - done));
	return err;
}

bool sched_make_unless_drawn(struct thread *thread, struct call *call,
			     const struct outputs *outputs)
{
	if (sched_draw_call(thread, call, (struct source){ INPUT_CALL, call->nr }, outputs))
		return false;
	sched_perform(thread, call);
	return true;
}

enum action sched_store_made(struct thread *thread, struct call *call,
			     const struct outputs *outputs)
{
	sched_store_call(thread, call, (struct source){ INPUT_CALL, call->nr }, outputs);
	return CALL_DONE;
}

bool sched_pins_result(struct thread *thread, const struct call *call)
{
	return call->result >= 0 && !sched_is_real_world(sched_of(thread));
}

static enum action record(struct thread *thread, struct call *call, const struct row *row)
{
	const struct written *written = &row->written;
	struct output output = {
		.address = call->args[written->argument],
		.length = written->room ? call->args[written->room] : written->size,
	};
	const struct outputs outputs = { &output, !!output.length };

	if (!sched_make_unless_drawn(thread, call, &outputs))
		return CALL_DONE;
	if (written->room)
		output.length = MIN(output.length, (size_t)call->result);
	if (row->treatment == IS_VARYING && sched_pins_result(thread, call))
		sched_fill(thread, output, 0);
	return sched_store_made(thread, call, &outputs);
}

void sched_name_refused(struct thread *thread, const char *name)
{
	sched_warn(sched_of(thread), "the program uses %s, which cannot be scheduled, and is told that Linux lacks it",
		   name);
}

/* What the kernel does not know does no harm. */
static enum action make_and_name(struct thread *thread, struct call *call, const char *name,
				 int absent)
{
	call->result = sched_attempt(thread, call->nr, call->args);
	if (call->result != -absent && call->result != -ENOTTY && call->result != -EFAULT)
		sched_warn(sched_of(thread), "the program uses %s, which is neither pinned nor recorded, so runs may differ",
			   name);
	return sched_was_cut_short(call->result) ? sched_may_block_on_anyone(thread) : CALL_DONE;
}

enum action sched_treat(struct thread *thread, struct call *call, const struct row *row, int absent)
{
	switch (row->treatment) {
	case IS_RECORDED:
	case IS_VARYING:
		return record(thread, call, row);
	case IS_EMULATED:
	case IS_REFUSED:
		sched_name_refused(thread, row->name);
		return sched_done(call, -absent);
	case IS_ABSENT:
		return sched_done(call, -absent);
	case IS_NAMED:
		return make_and_name(thread, call, row->name, absent);
	default:
		return CALL_PROCEED;
	}
}
