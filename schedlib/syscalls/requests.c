// SPDX-License-Identifier: MIT
/* The calls that have a table of their own: ioctl, fcntl, prctl and the options of sockets. */
#include <linux/major.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "families.h"
#include "files.h"
#include "format.h"
#include "net.h"

/* For a request that has no row. */
struct unknown {
	struct row row;
	char name[64];
};

static const struct row *find_row(const struct row *rows, const char *call, unsigned int number,
				  struct unknown *unknown)
{
	for (; rows && rows->name; rows++) {
		if (rows->number == number)
			return rows;
	}
	snprintf(unknown->name, sizeof(unknown->name), "%s %#x", call, number);
	unknown->row = (struct row){ .name = unknown->name, .treatment = IS_NAMED };
	return &unknown->row;
}

static bool has_tables(struct thread *thread)
{
	return sched_closes_table(sched_setting(sched_of(thread)));
}

static enum action list_interfaces(struct thread *thread, struct call *call)
{
	struct output at[2] = { { call->args[2], sizeof(int), NULL } };
	const struct outputs outputs = { at, ARRAY_SIZE(at) };
	struct ifconf list;

	if (sched_read(thread, call->args[2], &list, sizeof(list)))
		return CALL_PROCEED;
	at[1] = OUTPUT((unsigned long)list.ifc_buf, MAX(list.ifc_len, 0));
	if (!sched_make_unless_drawn(thread, call, &outputs))
		return CALL_DONE;
	if (!sched_read(thread, call->args[2], &list, sizeof(list)))
		at[1].length = MIN(at[1].length, (size_t)list.ifc_len);
	return sched_store_made(thread, call, &outputs);
}

static enum action on_device(struct thread *thread, struct call *call, struct detpmu_file *file)
{
	static const struct row outside = ROW("a terminal outside it", 0, IS_NAMED, 0);

	if (sched_is_new_terminal(sched_of(thread), file))
		sched_keep_terminal_number(thread, file);
	if (!sched_use_terminal(thread, file))
		return sched_treat(thread, call, &outside, ENOTTY);
	return sched_done(call, sched_perform(thread, call));
}

static enum action on_ioctl(struct thread *thread, struct call *call)
{
	struct unknown unknown;
	struct detpmu_file file;
	const struct row *row;

	if (sched_file(thread, (int)call->args[0], &file))
		return CALL_PROCEED;
	if (sched_stdio_ioctl(thread, call, &file))
		return CALL_DONE;
	if (!has_tables(thread))
		return sched_may_block_on_anyone(thread);
	if (sched_outside_socket_file(thread, call, &file))
		return CALL_DONE;
	row = find_row(sched_ioctl_rows, "ioctl", call->args[1], &unknown);
	if (row->treatment == IS_EMULATED)
		return list_interfaces(thread, call);
	if (row->treatment == IS_TERMINAL && S_ISCHR(file.mode) && major(file.rdev) != MEM_MAJOR)
		return on_device(thread, call, &file);
	return sched_treat(thread, call, row, row->treatment == IS_NAMED ? ENOTTY : EOPNOTSUPP);
}

static enum action on_fcntl(struct thread *thread, struct call *call)
{
	struct unknown unknown;
	const struct row *row;

	if (sched_stdio_fcntl(thread, call))
		return CALL_DONE;
	if (!has_tables(thread))
		return sched_may_block_on_anyone(thread);
	row = find_row(sched_fcntl_rows, "fcntl", call->args[1], &unknown);
	return row->treatment == IS_EMULATED ? sched_lock_by_fcntl(thread, call) :
					       sched_treat(thread, call, row, EINVAL);
}

static enum action on_prctl(struct thread *thread, struct call *call)
{
	struct unknown unknown;

	return sched_treat(thread, call,
			   find_row(sched_prctl_rows, "prctl", call->args[0], &unknown), EINVAL);
}

static const struct row *option_of(const struct call *call, struct unknown *unknown)
{
	char level[40];

	snprintf(level, sizeof(level), "a socket's level %d, option", (int)call->args[1]);
	return find_row(sched_option_rows((int)call->args[1]), level, call->args[2], unknown);
}

static enum action on_setsockopt(struct thread *thread, struct call *call)
{
	struct unknown unknown;
	const struct row *row = option_of(call, &unknown);

	if (sched_outside_socket_call(thread, call))
		return CALL_DONE;
	return row->treatment < IS_ABSENT ? CALL_PROCEED :
					    sched_treat(thread, call, row, ENOPROTOOPT);
}

static enum action on_getsockopt(struct thread *thread, struct call *call)
{
	struct output at[2] = { 0 };
	const struct outputs outputs = { at, ARRAY_SIZE(at) };
	struct unknown unknown;
	const struct row *row = option_of(call, &unknown);
	/* TCP_INFO begins with the connection's state, and goes on with its timing. */
	size_t kept = row->treatment == IS_EMULATED;

	if (sched_outside_socket_call(thread, call))
		return CALL_DONE;
	if (row->treatment == IS_REPEATABLE || row->treatment == IS_ABSENT)
		return sched_treat(thread, call, row, ENOPROTOOPT);
	sched_describe_value(thread, call, 3, &at[1], &at[0]);
	if (!sched_make_unless_drawn(thread, call, &outputs))
		return CALL_DONE;
	sched_describe_value(thread, call, 3, &at[1], &at[0]);
	if ((kept || row->treatment == IS_VARYING) && at[1].length &&
	    sched_pins_result(thread, call))
		sched_fill(thread, OUTPUT(at[1].address + kept, at[1].length - kept), 0);
	return sched_store_made(thread, call, &outputs);
}

const struct rule sched_request_rules[] = {
	RULE(ioctl, on_ioctl),
	RULE(fcntl, on_fcntl),
#ifdef SYS_fcntl64
	RULE(fcntl64, on_fcntl),
#endif
	{}
};

const struct rule sched_option_rules[] = {
	RULE(prctl, on_prctl),
	RULE(getsockopt, on_getsockopt),
	RULE(setsockopt, on_setsockopt),
	{}
};
