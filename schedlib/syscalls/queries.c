// SPDX-License-Identifier: MIT
/* Recorded calls that need more than a row: some of what they tell changes by itself. */
#include <asm/statfs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "families.h"
#include "virt.h"

/* In a pinned run, a file system has so many blocks and files, and half of each are free. */
#define CAPACITY	(1 << 24)

#define PIN_ROOM(thread, address, status) ({					\
	int err_ = sched_read(thread, address, &(status), sizeof(status));	\
										\
	(status).f_blocks = (status).f_blocks ? CAPACITY : 0;			\
	(status).f_bfree = (status).f_blocks / 2;				\
	(status).f_bavail = (status).f_bfree;					\
	(status).f_files = (status).f_files ? CAPACITY : 0;			\
	(status).f_ffree = (status).f_files / 2;				\
	(status).f_fsid = (__kernel_fsid_t){};					\
	err_ ?: sched_write(thread, address, &(status), sizeof(status));	\
})

static enum action on_statfs(struct thread *thread, struct call *call)
{
	bool wide = call->nr != SYS_statfs && call->nr != SYS_fstatfs;
	struct statfs64 large;
	struct statfs small;
	struct output output = { call->args[1 + wide], wide ? sizeof(large) : sizeof(small), NULL };
	const struct outputs outputs = { &output, 1 };

	if (!sched_make_unless_drawn(thread, call, &outputs))
		return CALL_DONE;
	if (sched_pins_result(thread, call))
		call->result = wide ? PIN_ROOM(thread, output.address, large) :
				      PIN_ROOM(thread, output.address, small);
	return sched_store_made(thread, call, &outputs);
}

/* Which pages of a file are in memory is up to the rest of the machine. A pinned run has all. */
static void pin_residence(struct thread *thread, const struct call *call)
{
	unsigned long start = call->args[0], end = start + call->args[1], page = getpagesize();
	char path[32], *line = NULL, *rest;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", sched_state(thread)->tid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0) {
		unsigned long from = strtoul(line, &rest, 16), to = strtoul(rest + 1, NULL, 16);

		from = MAX(from, start);
		to = MIN(to, end);
		if (from < to && strchr(line, '/'))
			sched_fill(thread, OUTPUT(call->args[2] + (from - start) / page,
						  howmany(to - from, page)), 1);
	}
	free(line);
	fclose(maps);
}

static enum action on_mincore(struct thread *thread, struct call *call)
{
	struct output output = { call->args[2], howmany(call->args[1], getpagesize()), NULL };
	const struct outputs outputs = { &output, 1 };

	if (!sched_make_unless_drawn(thread, call, &outputs))
		return CALL_DONE;
	if (sched_pins_result(thread, call))
		pin_residence(thread, call);
	return sched_store_made(thread, call, &outputs);
}

static enum action on_get_mempolicy(struct thread *thread, struct call *call)
{
	unsigned long nodes = call->args[2] ? call->args[2] - 1 : 0;
	const struct output at[] = {
		{ call->args[0], sizeof(int), NULL },
		{ call->args[1], howmany(nodes, 64) * sizeof(uint64_t), NULL },
	};

	return sched_recorded_call(thread, call, at, ARRAY_SIZE(at));
}

/* It is caught so that a loop of it is seen to be a poll. */
static enum action on_sigpending(struct thread *thread, struct call *call)
{
	return CALL_PROCEED;
}

const struct rule sched_query_rules[] = {
	RULE(statfs, on_statfs),
	RULE(fstatfs, on_statfs),
#ifdef SYS_statfs64
	RULE(statfs64, on_statfs),
	RULE(fstatfs64, on_statfs),
#endif
	RULE(mincore, on_mincore),
	RULE(get_mempolicy, on_get_mempolicy),
	RULE(rt_sigpending, on_sigpending),
	{}
};
