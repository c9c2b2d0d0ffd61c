// SPDX-License-Identifier: MIT
/*
 * Sockets whose peer is outside the run. Each has two streams in the inputs, one for sending and
 * one for all else. In a replay it is connected to nothing, and its calls are drawn from those.
 */
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "endpoints.h"
#include "format.h"

/* The most that a socket's option or address comes to. */
#define MAX_VALUE	(1 << 20)

void sched_catch_socket_queries(struct detpmu_sched *sched)
{
	sched_catch_all(sched, sched_remote_rules);
	sched_catch(sched, SYS_shutdown);
}

void sched_make_remote(struct thread *thread, struct endpoint *endpoint, const char *does)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct network *network = sched_network(sched);

	if (!network->remotes)
		sched_catch_socket_queries(sched);
	endpoint->remote = endpoint->remote ?: ++network->remotes;
	endpoint->inside = false;
	sched_wait(thread)->outside = true;
	sched_expose_epolls(sched);
	sched_warn_of_outside(sched, does);
}

bool sched_is_remote(const struct endpoint *endpoint)
{
	return endpoint && endpoint->remote;
}

bool sched_has_remotes(struct detpmu_sched *sched)
{
	return sched_network(sched)->remotes || sched_can_draw(sched, INPUT_SOCKET, 2) ||
	       sched_can_draw(sched, INPUT_SENT, 1);
}

void sched_note_sent(struct thread *thread, const struct buffers *buffers)
{
	uint32_t sent = sched_buffers_hash(thread, buffers);
	uint32_t socket = sched_wait(thread)->endpoint->remote;
	struct detpmu_sched *sched = sched_of(thread);
	const struct detpmu_input *record = sched_draw(sched, INPUT_SENT, socket);

	sched_digest(thread, &sent, sizeof(sent));
	if (!sched_has_inputs(sched))
		sched_store(sched, INPUT_SENT, socket, &sent, sizeof(sent));
	else if (record && sched_has_left_recording(sched) && record->length == sizeof(sent) &&
		 memcmp(record->bytes, &sent, sizeof(sent)) != 0)
		sched_diverge_at_call(thread, "with other bytes than the recording sent");
}

static struct source source_of(const struct endpoint *endpoint, bool sends)
{
	return (struct source){ INPUT_SOCKET, 2 * endpoint->remote + sends };
}

bool sched_draw_remote(struct thread *thread, struct call *call, const struct endpoint *endpoint,
		       const struct outputs *outputs)
{
	if (!sched_has_inputs(sched_of(thread)))
		return false;
	if (!sched_draw_call(thread, call, source_of(endpoint, sched_wait(thread)->writes),
			     outputs)) {
		call->result = -EIO;
		sched_diverge_at_call(thread, "but the recording has no more for that socket");
	}
	return true;
}

void sched_store_remote(struct thread *thread, const struct call *call,
			const struct endpoint *endpoint, const struct outputs *outputs)
{
	sched_store_call(thread, call, source_of(endpoint, sched_wait(thread)->writes), outputs);
}

static struct endpoint *remote_of(struct thread *thread, const struct call *call,
				  const struct detpmu_file *file)
{
	struct endpoint *endpoint;

	if (sched_is_inherited(sched_of(thread), file))
		sched_socket_was_given(thread, call);
	endpoint = sched_find_endpoint(sched_of(thread), file->inode);
	return sched_is_remote(endpoint) ? endpoint : NULL;
}

/* Which argument points to what the call gives back, with its length in the next; or zero. */
static unsigned int value_argument(long nr)
{
	if (nr == SYS_getsockname || nr == SYS_getpeername)
		return 1;
	return nr == SYS_getsockopt ? 3 : 0;
}

void sched_describe_value(struct thread *thread, const struct call *call, unsigned int n,
			  struct output *value, struct output *length)
{
	size_t most = length->length ? value->length : MAX_VALUE;
	socklen_t size = 0;

	sched_read(thread, call->args[n + 1], &size, sizeof(size));
	*value = OUTPUT(call->args[n], MIN(size, most));
	*length = OUTPUT(call->args[n + 1], sizeof(size));
}

/* The others are about the descriptor or the machine, not about the connection. */
static bool asks_for_count(unsigned int request)
{
	return request == FIONREAD || request == TIOCOUTQ || request == SIOCATMARK;
}

bool sched_outside_socket_file(struct thread *thread, struct call *call,
			       const struct detpmu_file *file)
{
	unsigned int value = value_argument(call->nr);
	struct output at[2] = { 0 };
	struct outputs outputs = { at, ARRAY_SIZE(at) };
	const struct endpoint *endpoint;

	if (!S_ISSOCK(file->mode) || (call->nr == SYS_ioctl && !asks_for_count(call->args[1])))
		return false;
	/* It is shown as a pipe. */
	if (sched_stdio(sched_of(thread), file) >= 0) {
		call->result = -ENOTSOCK;
		return sched_follows_sockets(sched_setting(sched_of(thread)));
	}
	endpoint = remote_of(thread, call, file);
	if (!endpoint)
		return false;
	if (value)
		sched_describe_value(thread, call, value, &at[0], &at[1]);
	else if (call->nr == SYS_ioctl)
		at[0] = OUTPUT(call->args[2], sizeof(int));
	if (sched_draw_remote(thread, call, endpoint, &outputs))
		return true;
	sched_perform(thread, call);
	if (value)
		sched_describe_value(thread, call, value, &at[0], &at[1]);
	sched_store_remote(thread, call, endpoint, &outputs);
	return true;
}

bool sched_outside_socket_call(struct thread *thread, struct call *call)
{
	struct detpmu_file file;

	return !sched_file(thread, (int)call->args[0], &file) &&
	       sched_outside_socket_file(thread, call, &file);
}

bool sched_get_option(struct thread *thread, unsigned long fd, int name, void *value,
		      unsigned int size)
{
	unsigned long length_at = sched_scratch(thread, &size, sizeof(size));
	unsigned long value_at = length_at + sizeof(uint64_t);

	return length_at &&
	       !sched_call(thread, SYS_getsockopt, fd, SOL_SOCKET, name, value_at, length_at) &&
	       !sched_read(thread, value_at, value, size);
}

void sched_read_socket_timeout(struct thread *thread, unsigned long fd, bool sends)
{
	long time[2];

	if (sched_get_option(thread, fd, sends ? SO_SNDTIMEO_OLD : SO_RCVTIMEO_OLD, time,
			     sizeof(time)) && (time[0] || time[1]))
		sched_set_timeout(thread, time[0] * NS_PER_SECOND + time[1] * 1000ULL);
}

static bool is_under_way(long result)
{
	return !result || result == -EINPROGRESS || result == -EALREADY || result == -EISCONN ||
	       sched_was_cut_short(result);
}

static enum action connect_again(struct thread *thread, struct call *call)
{
	sched_attempt_outside(thread, call);
	return sched_remote_connected(thread, call);
}

enum action sched_remote_connected(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = sched_endpoint(thread, (int)call->args[0]);
	struct wait *wait = sched_wait(thread);

	/* The C library tries daemons that are seldom there, so a failure counts for nothing. */
	if (!endpoint || !is_under_way(call->result))
		return CALL_DONE;
	sched_make_remote(thread, endpoint, "connects a socket to the outside");
	if (!sched_was_cut_short(call->result) || wait->signalled)
		return CALL_DONE;
	if (wait->timed_out)
		return sched_done(call, endpoint->family == AF_UNIX ? -EAGAIN : -EINPROGRESS);
	if (wait->deadline == DETPMU_FOREVER)
		sched_read_socket_timeout(thread, call->args[0], true);
	return sched_sleep_on(thread, (int)call->args[0], POLLOUT, 0, connect_again);
}

/* A connection that a replay has drawn needs a descriptor. */
void sched_accept_stand_in(struct thread *thread, const struct call *call,
			   const struct endpoint *listener)
{
	long fd = sched_call(thread, SYS_socket, listener->family,
			     listener->type | (call->nr == SYS_accept4 ? call->args[3] : 0), 0);

	if (fd != call->result)
		sched_diverge_at_call(thread, "and gets descriptor %ld, not %ld", fd, call->result);
}

static enum action on_query(struct thread *thread, struct call *call)
{
	return sched_outside_socket_call(thread, call) ? CALL_DONE : CALL_PROCEED;
}

const struct rule sched_remote_rules[] = {
	ON_DEMAND(getsockname, on_query),
	ON_DEMAND(getpeername, on_query),
	{ 0 },
};
