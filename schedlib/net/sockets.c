// SPDX-License-Identifier: MIT
/* Whether an address is a member's or the outside's, and the calls that use one. */
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "endpoints.h"
#include "files.h"
#include "format.h"
#include "sandbox.h"
#include "virt.h"

static bool is_ip(const struct endpoint *endpoint)
{
	return endpoint->family == AF_INET || endpoint->family == AF_INET6;
}

static bool is_tcp(const struct endpoint *endpoint)
{
	return is_ip(endpoint) && endpoint->type == SOCK_STREAM;
}

static bool is_followed(struct thread *thread, const struct endpoint *endpoint)
{
	if (!endpoint || !sched_follows_sockets(sched_setting(sched_of(thread))))
		return false;
	return endpoint->family == AF_UNIX ||
	       (is_ip(endpoint) && (endpoint->type == SOCK_STREAM || endpoint->type == SOCK_DGRAM));
}

/* Whether only members can have, or reach, an address of that name. */
static bool is_private(struct detpmu_sched *sched, const char *name)
{
	const struct detpmu_sandbox *sandbox = sched_sandbox(sched);

	return *name == '/' ? sandbox && !sandbox_is_shared(sandbox, name) :
			      sched_has_own_network(sched);
}

static void activate(struct thread *thread, struct endpoint *endpoint)
{
	struct loopback *loopback = sched_loopback(sched_of(thread));

	sched_wait(thread)->network = true;
	if (!is_ip(endpoint) || loopback->active)
		return;
	loopback->active = true;
	sched_gather_on_cpu(sched_of(thread));
	sched_catch_all(sched_of(thread), sched_socket_rules);
}

static void confine_to_members(struct detpmu_sched *sched, const char *does,
			       const struct address *address)
{
	char text[512];

	sched_format_address(address, text, sizeof(text));
	sched_confine(sched, does, text, *address->name == '/' ? address->name : "net");
}

static bool get_name(struct thread *thread, const struct endpoint *endpoint, bool peers,
		     struct address *address)
{
	int fd = sched_borrow_endpoint(endpoint), ret;

	address->length = sizeof(address->storage);
	ret = peers ? getpeername(fd, &address->any, &address->length) :
		      getsockname(fd, &address->any, &address->length);
	close(fd);
	return !ret && sched_name_address(thread, endpoint, address);
}

static void note_bound(struct thread *thread, struct endpoint *endpoint, const char *name)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct binding *binding = sched_binding(sched, name);

	if (binding)
		binding->endpoint = endpoint;
	endpoint->exposed = !is_private(sched, name);
	if (endpoint->exposed)
		sched_expose_epolls(sched);
	activate(thread, endpoint);
}

/* Give it the port that the kernel is about to, if it has none. */
static void bind_implicitly(struct thread *thread, struct endpoint *endpoint, bool serves)
{
	struct address own;

	if (is_ip(endpoint) && get_name(thread, endpoint, false, &own) && !*sched_port_of(&own) &&
	    !sched_pin_port(thread, endpoint, &own, serves) && serves)
		note_bound(thread, endpoint, own.name);
}

/* NULL for a socket whose traffic we do not follow, and so must take for the outside's. */
static struct endpoint *followed(struct thread *thread, const struct call *call)
{
	struct endpoint *endpoint = NULL;

	if (sched_follows_sockets(sched_setting(sched_of(thread))))
		endpoint = sched_endpoint(thread, (int)call->args[0]);
	return is_followed(thread, endpoint) ? endpoint : NULL;
}

/* In a network of its own, the kernel has nothing to tell of that is not the run's doing. */
static bool asks_own_kernel(struct thread *thread, const struct call *call)
{
	struct detpmu_sched *sched = sched_of(thread);
	const struct endpoint *endpoint = sched_endpoint(thread, (int)call->args[0]);

	if (!endpoint || endpoint->family != AF_NETLINK || !sched_has_own_network(sched) ||
	    !sched_follows_sockets(sched_setting(sched)))
		return false;
	if (!(sched_setting(sched)->flags & DETPMU_SETTING_PRIVATE_NETWORK))
		sched_warn(sched, "the program asks about the network, and has only a loopback; if the replay diverges, add --share net");
	return true;
}

static enum action on_bind(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = followed(thread, call);
	struct detpmu_sched *sched = sched_of(thread);
	struct address address;

	if (!endpoint) {
		if (!asks_own_kernel(thread, call))
			sched_open_up(sched, "gives a socket an address");
		return CALL_PROCEED;
	}
	if (!sched_read_address(thread, endpoint, call->args[1], call->args[2], &address)) {
		/* It may ask for any abstract name. */
		if (!sched_perform(thread, call) && get_name(thread, endpoint, false, &address))
			note_bound(thread, endpoint, address.name);
		return CALL_DONE;
	}

	if (is_ip(endpoint) && !*sched_port_of(&address))
		call->result = sched_pin_port(thread, endpoint, &address, true);
	else
		sched_perform(thread, call);
	if (!call->result)
		note_bound(thread, endpoint, address.name);
	else if (*address.name == '/')
		sched_refused_entry(thread, call, address.name);
	else if (!address.local && sched_has_own_network(sched))
		confine_to_members(sched, "listens on", &address);
	return CALL_DONE;
}

static enum action on_listen(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = followed(thread, call);

	if (endpoint)
		bind_implicitly(thread, endpoint, true);
	else
		sched_open_up(sched_of(thread), "gives a socket an address");
	if (endpoint && is_tcp(endpoint))
		sched_tune_stream(endpoint);
	return CALL_PROCEED;
}

/*
 * Returns whether @address leads outside, and otherwise the member's socket there, if any, in
 * *@target. The run ends where it leads outside a private world.
 */
static bool leads_outside(struct thread *thread, const struct address *address,
			  struct endpoint **target)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct binding *binding = address->local ? sched_binding(sched, address->name) : NULL;
	bool hidden = is_private(sched, address->name);

	*target = binding ? binding->endpoint : NULL;
	if (binding && !*target && !binding->asked) {
		binding->asked = true;
		binding->taken_outside = sched_is_taken_outside(binding->name);
		/* A member may yet take the same port, and that it comes late may be the bug. */
		if (binding->taken_outside && hidden && *binding->name != '/') {
			binding->next_wanted = sched_network(sched)->wanted;
			sched_network(sched)->wanted = binding;
		}
	}
	if (binding && (*target || !binding->taken_outside || (hidden && *binding->name != '/')))
		return false;
	if (hidden)
		confine_to_members(sched, "connects to", address);
	return true;
}

void sched_network_check(struct detpmu_sched *sched)
{
	for (const struct binding *at = sched_network(sched)->wanted; at; at = at->next_wanted) {
		if (!at->endpoint)
			sched_confine(sched, "connects to this machine's", at->name, "net");
	}
}

/* The C library tries daemons that are seldom there, so only success counts. */
static enum action connect_outside(struct thread *thread, struct call *call)
{
	sa_family_t family = AF_UNSPEC;

	sched_read(thread, call->args[1], &family, sizeof(family));
	if (family == AF_UNIX) {
		call->result = sched_attempt(thread, call->nr, call->args);
		if (!sched_was_cut_short(call->result) && call->result)
			return CALL_DONE;
	}
	sched_open_up(sched_of(thread), "connects a socket");
	return family == AF_UNIX && !call->result ? CALL_DONE : sched_may_block_on_anyone(thread);
}

static bool is_connecting(const struct endpoint *endpoint)
{
	struct pollfd own = { .fd = sched_borrow_endpoint(endpoint), .events = POLLOUT };
	bool connecting = own.fd >= 0 && !poll(&own, 1, 0);

	close(own.fd);
	return connecting;
}

static enum action connect_inside(struct thread *thread, struct call *call,
				  struct endpoint *endpoint, struct endpoint *target)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct address peer;

	activate(thread, endpoint);
	if (target || !is_tcp(endpoint))
		bind_implicitly(thread, endpoint, false);
	if (is_tcp(endpoint))
		sched_tune_stream(endpoint);
	call->result = sched_attempt(thread, call->nr, call->args);
	if (is_ip(endpoint))
		sched_note_wakeups(thread, false);
	if (is_tcp(endpoint) && is_connecting(endpoint)) {
		/* The listener's queue is full, and TCP tries again by the clock. */
		sched_open_up(sched, "connects faster than it accepts");
		return sched_was_cut_short(call->result) ? sched_may_block_on_anyone(thread) :
							   CALL_DONE;
	}
	if (is_tcp(endpoint) && sched_was_cut_short(call->result))
		call->result = sched_attempt(thread, call->nr, call->args);

	if (!call->result || call->result == -EINPROGRESS || sched_was_cut_short(call->result)) {
		endpoint->exposed = false;
		endpoint->inside = true;
		if (target && endpoint->type == SOCK_DGRAM)
			endpoint->peer = target;
		else if (target)
			target->expected++;
	}
	/* What was not there when we asked may have come since. */
	if (!target && endpoint->type != SOCK_DGRAM && !sched_sandbox(sched) &&
	    get_name(thread, endpoint, true, &peer))
		sched_open_up(sched, "connects a socket");
	return sched_was_cut_short(call->result) ? CALL_MAY_BLOCK : CALL_DONE;
}

static enum action on_connect(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = sched_endpoint(thread, (int)call->args[0]), *target = NULL;
	bool follows = is_followed(thread, endpoint);
	struct address address;

	if (!endpoint || (endpoint->family != AF_UNIX && !is_ip(endpoint)))
		return asks_own_kernel(thread, call) ? CALL_PROCEED : connect_outside(thread, call);
	/* It dissolves its association, or will be refused. */
	if (!sched_read_address(thread, endpoint, call->args[1], call->args[2], &address))
		return follows ? CALL_PROCEED : connect_outside(thread, call);
	if (!leads_outside(thread, &address, &target) && follows)
		return connect_inside(thread, call, endpoint, target);
	return sched_has_ended(sched_of(thread)) ? CALL_DONE : connect_outside(thread, call);
}

/* The address that a call sends to, if it names one. A batch is judged by its first. */
static bool read_destination(struct thread *thread, const struct call *call,
			     unsigned long *pointer, unsigned long *length)
{
	struct msghdr header;

	*pointer = call->args[4];
	*length = call->args[5];
	if (call->nr == SYS_sendto)
		return *pointer;
	if ((call->nr != SYS_sendmsg && call->nr != SYS_sendmmsg) ||
	    sched_read(thread, call->args[1], &header, sizeof(header)))
		return false;
	*pointer = (unsigned long)header.msg_name;
	*length = header.msg_namelen;
	return *pointer;
}

bool sched_socket_begin(struct thread *thread, const struct call *call,
			const struct detpmu_file *file)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct wait *wait = sched_wait(thread);
	struct endpoint *endpoint = sched_find_endpoint(sched, file->inode);
	unsigned long pointer, length;
	bool addressed = read_destination(thread, call, &pointer, &length);
	struct address address;

	endpoint = endpoint || addressed ? followed(thread, call) : NULL;
	if (!endpoint)
		return true;
	wait->endpoint = endpoint;
	wait->target = endpoint->peer;
	if (!addressed || endpoint->type != SOCK_DGRAM ||
	    !sched_read_address(thread, endpoint, pointer, length, &address))
		return true;
	if (leads_outside(thread, &address, &wait->target)) {
		if (sched_has_ended(sched))
			return false;
		sched_open_up(sched, "sends to a socket outside it");
	} else {
		activate(thread, endpoint);
		bind_implicitly(thread, endpoint, true);
	}
	return true;
}

static void note_accepted(struct thread *thread, struct endpoint *listener, int fd)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct endpoint *endpoint = is_tcp(listener) ? sched_endpoint(thread, fd) : NULL;
	struct binding *binding = NULL;
	struct address address;

	if (endpoint && get_name(thread, endpoint, true, &address) && address.local)
		binding = sched_binding(sched, address.name);
	if (binding && binding->endpoint) {
		endpoint->inside = true;
		endpoint->peer = binding->endpoint;
		endpoint->peer->peer = endpoint;
		sched_tune_stream(endpoint);
	}
	if (listener->exposed && (!listener->expected || (binding && !binding->endpoint)))
		sched_open_up(sched, "accepts a connection from outside");
	else
		listener->expected -= !!listener->expected;
}

/* Datagrams are counted, so as to notice one that no member has sent. */
static void note_datagrams(struct thread *thread, const struct call *call, bool sent)
{
	struct wait *wait = sched_wait(thread);
	uint64_t count = call->nr == SYS_sendmmsg || call->nr == SYS_recvmmsg ? call->result : 1;

	if (sent && wait->target)
		wait->target->expected += count;
	else if (!sent && wait->endpoint->exposed && wait->endpoint->expected < count)
		sched_open_up(sched_of(thread), "receives from a socket outside it");
	else if (!sent && !wait->peeks)
		wait->endpoint->expected -= count;
}

void sched_socket_progress(struct thread *thread, const struct call *call, bool done)
{
	struct loopback *loopback = sched_loopback(sched_of(thread));
	struct endpoint *endpoint = sched_wait(thread)->endpoint;
	bool sent = sched_wait(thread)->writes;

	if (call->nr == SYS_accept || call->nr == SYS_accept4) {
		if (done && call->result >= 0)
			note_accepted(thread, endpoint, (int)call->result);
		return;
	}
	if (done && call->result >= 0 && endpoint->type == SOCK_DGRAM)
		note_datagrams(thread, call, sent);
	if (!is_ip(endpoint) || !loopback->active)
		return;
	if (is_tcp(endpoint) && endpoint->inside)
		sched_push_stream(sched_of(thread), endpoint, sent);
	if (sent || sched_wake_writers(sched_of(thread), endpoint->peer) || loopback->backlog)
		sched_note_wakeups(thread, false);
}

/* The last close of a file comes on the way back to user mode, so another call follows. */
static enum action on_release(struct thread *thread, struct call *call)
{
	sched_perform(thread, call);
	sched_call(thread, SYS_getpid, 0);
	sched_note_wakeups(thread, false);
	return CALL_DONE;
}

static enum action on_close(struct thread *thread, struct call *call)
{
	const struct endpoint *endpoint = NULL;
	struct detpmu_file file;

	if (!sched_file(thread, (int)call->args[0], &file) && S_ISSOCK(file.mode))
		endpoint = sched_find_endpoint(sched_of(thread), file.inode);
	if (endpoint && is_tcp(endpoint) && sched_loopback(sched_of(thread))->active)
		return on_release(thread, call);
	return sched_timerfd_close(thread, call);
}

const struct rule sched_socket_rules[] = {
	RULE(connect, on_connect),
	RULE(bind, on_bind),
	RULE(listen, on_listen),
	ON_DEMAND(close, on_close),
	ON_DEMAND(shutdown, on_release),
	ON_DEMAND(dup2, on_release),
	ON_DEMAND(dup3, on_release),
	ON_DEMAND(close_range, on_release),
	{ 0 },
};
