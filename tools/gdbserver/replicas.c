// SPDX-License-Identifier: GPL-2.0
/* Starting replicas, handing them orders, and ending them. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

#define KEEP_ALIVE_MS	1000
#define MAX_KEPT_BYTES	(2ULL << 30)

struct common *shared;

static struct replay_source source;
static DECLARE_LIST(struct replica *, all);
static bool has_started, is_deaf;

static void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return allocated(memory == MAP_FAILED ? NULL : memory);
}

void replicas_prepare(const struct replay_source *given)
{
	source = *given;
	shared = map_shared(sizeof(*shared));
	shared->clock = source.file->setting->clock;
	shared->backend = source.options->backend;
}

const char *replicas_obstacle(void)
{
	return has_started ? retry_obstacle(source.options, source.journal) : NULL;
}

uint64_t replicas_room(void)
{
	static uint64_t memory;
	uint64_t room;

	memory = memory ?: (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	room = MIN(MAX_KEPT_BYTES, memory / 4);
	list_for_each(replica, &all)
		room -= MIN(room, (*replica)->parked_bytes +
				  checkpoints_bytes(&(*replica)->mailbox->checkpoints));
	return room;
}

static void give_order(struct mailbox *mailbox, const struct order *order)
{
	struct checkpoints *own = &mailbox->checkpoints;

	mailbox->order = *order;
	if (order->kind != ORDER_PACKET)
		own->room = order->parks ? 0 : replicas_room() + checkpoints_bytes(own);
}

static struct replica *spawn(const struct order *order)
{
	struct replica *replica = allocated(calloc(1, sizeof(*replica)));
	int ends[2];

	replica->mailbox = map_shared(sizeof(*replica->mailbox));
	give_order(replica->mailbox, order);
	replica->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ?: fork();
	if (replica->pid < 0) {
		message("cannot start a replay: %s", strerror(errno));
		client_finish(STATUS_FAILED);
	}
	if (!replica->pid)
		replica_main(&source, shared, replica->mailbox, ends[1]);
	close(ends[1]);
	replica->socket = ends[0];
	replica->is_busy = true;
	list_add(&all, replica);
	has_started = true;
	return replica;
}

struct replica *replica_begin(struct replica *replica, const struct order *order)
{
	if (!replica)
		return spawn(order);
	give_order(replica->mailbox, order);
	replica->mailbox->interrupt = false;
	replica->is_busy = true;
	send(replica->socket, "", 1, MSG_NOSIGNAL);
	return replica;
}

/* Its namespace's init may still have its end of the socket. */
static bool has_died(const struct replica *replica)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, replica->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

const struct report *replica_await(struct replica *replica, bool interruptible)
{
	uint64_t quiet_since = now_ns();
	char byte;

	for (;;) {
		if (interruptible && !is_deaf && connection_is_interrupted())
			replica->mailbox->interrupt = true;
		if (client_wait(replica->socket, KEEP_ALIVE_MS) || has_died(replica))
			break;
		if (now_ns() - quiet_since < KEEP_ALIVE_MS * 500000ULL)
			continue;
		connection_keep_alive();
		quiet_since = now_ns();
	}
	replica->is_busy = false;
	if (recv(replica->socket, &byte, 1, MSG_DONTWAIT) != 1)
		replica->mailbox->report = (struct report){ EVENT_FAILED, .number = STATUS_FAILED };
	return &replica->mailbox->report;
}

const struct report *replica_order(struct replica *replica, const struct order *order)
{
	return replica_await(replica_begin(replica, order), true);
}

void replicas_heed_interrupts(bool heeds)
{
	is_deaf = !heeds;
}

static void dismiss(struct replica *replica)
{
	shutdown(replica->socket, SHUT_RDWR);
	if (replica->is_busy)
		kill(replica->pid, SIGTERM);
	while (waitpid(replica->pid, NULL, 0) < 0 && errno == EINTR)
		;
	close(replica->socket);
}

void replica_end(struct replica *replica)
{
	list_for_each(known, &all) {
		if (*known != replica)
			continue;
		*known = all.at[--all.count];
		dismiss(replica);
		munmap(replica->mailbox, sizeof(*replica->mailbox));
		free(replica);
		return;
	}
}

int replicas_end(struct replica *last, int status)
{
	if (last) {
		last->mailbox->is_last = true;
		last->mailbox->status = status;
	}
	list_for_each(replica, &all)
		dismiss(*replica);
	return last ? last->mailbox->status : status;
}
