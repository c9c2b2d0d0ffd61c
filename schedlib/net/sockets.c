// SPDX-License-Identifier: MIT
/* Whether an address is a member's or the outside's, and the calls that use one. */
#include <poll.h>
#include <string.h>
#include <sys/param.h>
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

static uint64_t expected_at(const struct endpoint *endpoint)
{
	return endpoint->binding ? endpoint->binding->expected : 0;
}

static void add_expected(const struct endpoint *endpoint, int64_t count)
{
	if (endpoint && endpoint->binding)
		endpoint->binding->expected += MAX(count, -(int64_t)expected_at(endpoint));
}

static void note_bound(struct thread *thread, struct endpoint *endpoint, const char *name)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct binding *binding = sched_binding(sched, name);

	if (!binding)
		return;
	/* A port can have a socket for each version of IP, but a path is new when it is bound. */
	if (!is_ip(endpoint))
		binding->expected = 0;
	binding->endpoint = endpoint;
	endpoint->binding = binding;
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
static bool asks_own_kernel(struct thread *thread, const struct endpoint *endpoint)
{
	struct detpmu_sched *sched = sched_of(thread);

	if (endpoint->family != AF_NETLINK || !sched_has_own_network(sched))
		return false;
	if (sched_setting(sched)->flags & DETPMU_SETTING_PRIVATE_NETWORK)
		return true;
	sched_miss_input(sched, MISSED_NETWORK);
	return !sched_has_inputs(sched);
}

/* Returns whether it is now taken for one whose peer is outside. */
static bool gives_up_on(struct thread *thread, struct endpoint *endpoint)
{
	if (!endpoint || !sched_follows_sockets(sched_setting(sched_of(thread))))
		return false;
	if (!is_followed(thread, endpoint) && !asks_own_kernel(thread, endpoint))
		sched_make_remote(thread, endpoint, "uses a socket that is not TCP, UDP or local");
	return endpoint->remote;
}

/* For bind(2) and listen(2) on a socket that is not followed, or whose peer is outside. */
static enum action give_address(struct thread *thread, struct call *call)
{
	if (!sched_follows_sockets(sched_setting(sched_of(thread))))
		sched_open_up(sched_of(thread), "gives a socket an address");
	else if (gives_up_on(thread, sched_endpoint(thread, (int)call->args[0])) &&
		 sched_outside_socket_call(thread, call))
		return CALL_DONE;
	return CALL_PROCEED;
}

/* One of the machine's own addresses, which a replay does not have. */
static enum action bound_outside(struct thread *thread, const struct call *call,
				 struct endpoint *endpoint)
{
	if (!call->result)
		sched_make_remote(thread, endpoint, "listens beyond the loopback");
	return CALL_DONE;
}

static enum action on_bind(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = followed(thread, call);
	struct detpmu_sched *sched = sched_of(thread);
	struct address address;

	if (!endpoint || endpoint->remote)
		return give_address(thread, call);
	if (sched_draw_call_event(thread, call, NULL))
		return bound_outside(thread, call, endpoint);
	if (!sched_read_address(thread, endpoint, call->args[1], call->args[2], &address)) {
		/* It may ask for any abstract name. */
		if (!sched_perform(thread, call) && get_name(thread, endpoint, false, &address))
			note_bound(thread, endpoint, address.name);
		return CALL_DONE;
	}

	if (address.local && is_ip(endpoint) && !*sched_port_of(&address))
		call->result = sched_pin_port(thread, endpoint, &address, true);
	else
		sched_perform(thread, call);
	if ((call->result || !address.local) && !is_private(sched, address.name)) {
		sched_store_call_event(thread, call, NULL);
		return bound_outside(thread, call, endpoint);
	}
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

	if (!endpoint || endpoint->remote)
		return give_address(thread, call);
	bind_implicitly(thread, endpoint, true);
	if (is_tcp(endpoint))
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
	/* The inputs have all that the outside took part in. */
	if (binding && !*target && !binding->asked && !sched_follows_recording(sched)) {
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
	sched_miss_input(sched, MISSED_NETWORK);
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

	if (sched_follows_sockets(sched_setting(sched_of(thread)))) {
		sched_wait(thread)->outside = true;
		sched_attempt_outside(thread, call);
		return sched_remote_connected(thread, call);
	}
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
		else
			add_expected(target, 1);
	}
	/* What was not there when we asked may have come since, or may be there in a replay. */
	if (!target && endpoint->type != SOCK_DGRAM && !sched_sandbox(sched) &&
	    (!is_ip(endpoint) || get_name(thread, endpoint, true, &peer))) {
		sched_store_call_event(thread, call, NULL);
		return sched_remote_connected(thread, call);
	}
	return sched_was_cut_short(call->result) ? CALL_MAY_BLOCK : CALL_DONE;
}

static enum action on_connect(struct thread *thread, struct call *call)
{
	struct endpoint *endpoint = sched_endpoint(thread, (int)call->args[0]), *target = NULL;
	bool follows = is_followed(thread, endpoint);
	struct address address;

	if (sched_draw_call_event(thread, call, NULL))
		return sched_remote_connected(thread, call);
	if (endpoint && endpoint->remote && sched_has_inputs(sched_of(thread))) {
		sched_diverge_at_call(thread, "where the recording does not");
		return CALL_DONE;
	}
	if (endpoint && sched_follows_sockets(sched_setting(sched_of(thread))) &&
	    asks_own_kernel(thread, endpoint))
		return CALL_PROCEED;
	if (!endpoint || endpoint->remote || (endpoint->family != AF_UNIX && !is_ip(endpoint)))
		return connect_outside(thread, call);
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

	if (!sched_is_remote(endpoint) && (endpoint || addressed))
		endpoint = sched_endpoint(thread, (int)call->args[0]);
	if (!gives_up_on(thread, endpoint) && !is_followed(thread, endpoint))
		return true;
	wait->endpoint = endpoint;
	wait->target = endpoint->peer;
	if (!addressed || endpoint->remote || endpoint->type != SOCK_DGRAM ||
	    !sched_read_address(thread, endpoint, pointer, length, &address))
		return true;
	if (sched_take_event(sched, thread, EVENT_REMOTE, NULL, 0) ||
	    leads_outside(thread, &address, &wait->target)) {
		if (sched_has_ended(sched))
			return false;
		sched_store_event(sched, thread, EVENT_REMOTE, NULL, 0);
		sched_make_remote(thread, endpoint, "sends to a socket outside it");
	} else {
		activate(thread, endpoint);
		bind_implicitly(thread, endpoint, true);
	}
	return true;
}

void sched_socket_was_given(struct thread *thread, const struct call *call)
{
	struct endpoint *endpoint = NULL;

	if (sched_follows_sockets(sched_setting(sched_of(thread))))
		endpoint = sched_endpoint(thread, (int)call->args[0]);
	if (endpoint)
		sched_make_remote(thread, endpoint, "uses a socket that it was given");
	sched_wait(thread)->endpoint = endpoint;
}

/* The member's socket that has connected to the TCP socket @endpoint, or NULL. */
static struct endpoint *peer_of(struct thread *thread, const struct endpoint *endpoint)
{
	const struct binding *binding = NULL;
	struct address address;

	if (get_name(thread, endpoint, true, &address) && address.local)
		binding = sched_binding(sched_of(thread), address.name);
	return binding ? binding->endpoint : NULL;
}

static bool is_from_member(struct thread *thread, const struct endpoint *listener,
			   const struct endpoint *endpoint)
{
	struct ucred peer = { 0 };
	struct address address;

	if (!listener->exposed)
		return true;
	if (!expected_at(listener) || !endpoint)
		return false;
	/* One that has been reset has no peer to name. */
	if (is_tcp(listener))
		return peer_of(thread, endpoint) || !get_name(thread, endpoint, true, &address);
	/* The program sees no pid for a process outside its namespace. */
	return !sched_get_option(thread, endpoint->fd, SO_PEERCRED, &peer, sizeof(peer)) ||
	       peer.pid;
}

bool sched_socket_was_reached(struct thread *thread, const struct call *call)
{
	struct wait *wait = sched_wait(thread);
	const struct endpoint *endpoint = wait->endpoint;

	if (wait->writes || !endpoint->exposed)
		return false;
	if (!sched_accepts(call))
		return endpoint->type == SOCK_DGRAM && (is_ip(endpoint) || !expected_at(endpoint));
	wait->from_outside = call->result >= 0 &&
			     !is_from_member(thread, endpoint,
					     sched_endpoint(thread, (int)call->result));
	return wait->from_outside;
}

static void note_accepted(struct thread *thread, struct endpoint *listener, int fd)
{
	const struct wait *wait = sched_wait(thread);
	bool outside = listener->remote || wait->from_outside || wait->replayed;
	struct endpoint *endpoint = outside || is_tcp(listener) ? sched_endpoint(thread, fd) : NULL;

	if (!outside)
		add_expected(listener, -1);
	if (!endpoint)
		return;
	if (outside) {
		sched_make_remote(thread, endpoint, "accepts a connection from outside");
		return;
	}
	endpoint->peer = peer_of(thread, endpoint);
	if (endpoint->peer) {
		endpoint->inside = true;
		endpoint->peer->peer = endpoint;
		sched_tune_stream(endpoint);
	}
}

/* Datagrams are counted, so as to notice one that no member has sent. */
static void note_datagrams(struct thread *thread, const struct call *call, bool sent)
{
	struct wait *wait = sched_wait(thread);
	long count = call->nr == SYS_sendmmsg || call->nr == SYS_recvmmsg ? call->result : 1;

	if (sent)
		add_expected(wait->target, count);
	else if (wait->endpoint->exposed && expected_at(wait->endpoint) < (uint64_t)count)
		sched_warn_of_outside(sched_of(thread), "receives from a socket outside it");
	else if (!wait->peeks)
		add_expected(wait->endpoint, -count);
}

void sched_socket_progress(struct thread *thread, const struct call *call, bool done)
{
	struct loopback *loopback = sched_loopback(sched_of(thread));
	struct endpoint *endpoint = sched_wait(thread)->endpoint;
	bool sent = sched_wait(thread)->writes;

	if (sched_accepts(call)) {
		if (done && call->result >= 0)
			note_accepted(thread, endpoint, (int)call->result);
		return;
	}
	if (endpoint->remote)
		return;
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
	if (endpoint && is_tcp(endpoint) && !endpoint->remote &&
	    sched_loopback(sched_of(thread))->active)
		return on_release(thread, call);
	return sched_timerfd_close(thread, call);
}

static enum action on_shutdown(struct thread *thread, struct call *call)
{
	return sched_outside_socket_call(thread, call) ? CALL_DONE : on_release(thread, call);
}

const struct rule sched_socket_rules[] = {
	RULE(connect, on_connect),
	RULE(bind, on_bind),
	RULE(listen, on_listen),
	ON_DEMAND(close, on_close),
	ON_DEMAND(shutdown, on_shutdown),
	ON_DEMAND(dup2, on_release),
	ON_DEMAND(dup3, on_release),
	ON_DEMAND(close_range, on_release),
	{ 0 },
};
