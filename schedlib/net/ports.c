// SPDX-License-Identifier: MIT
/* The ports that the kernel would draw at random. They are real, so the outside can use them. */
#include <stdio.h>
#include <unistd.h>

#include "endpoints.h"

/* First those above the range that Linux draws from, where others seldom are; then that range. */
#define FIRST_HIGH	61000
#define NR_HIGH		(65536 - FIRST_HIGH)
#define FIRST_USUAL	32768
#define NR_PORTS	(65536 - FIRST_USUAL)

/* Each command begins elsewhere, so that different tests seldom meet. */
static uint16_t port_at(const struct detpmu_setting *setting, uint32_t index)
{
	uint32_t start = 0;

	for (char *const *word = setting->argv; *word; word++) {
		for (const char *letter = *word; *letter; letter++)
			start = (start * 31 + (unsigned char)*letter) % NR_HIGH;
	}
	return index < NR_HIGH ? FIRST_HIGH + (start + index) % NR_HIGH :
				 FIRST_USUAL + index - NR_HIGH;
}

/* SO_REUSEADDR lets two runs bind one port until either listens. An abstract name does not. */
static bool lock_port(struct network *network, uint16_t port)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	int lock = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1, "detpmu-port-%u", port);
	if (lock < 0)
		return true;
	if (bind(lock, (struct sockaddr *)&name, sizeof(name))) {
		close(lock);
		return false;
	}
	if (!list_try_add(&network->port_locks, lock))
		close(lock);
	return true;
}

static int bind_next(struct thread *thread, struct endpoint *endpoint, int fd,
		     struct address *address, bool locks)
{
	struct detpmu_sched *sched = sched_of(thread);
	struct network *network = sched_network(sched);

	while (network->ports < NR_PORTS) {
		uint16_t port = port_at(sched_setting(sched), network->ports++);
		struct binding *binding;
		int error;

		*sched_port_of(address) = htons(port);
		sched_name_address(thread, endpoint, address);
		binding = sched_binding(sched, address->name);
		if (!binding)
			return -ENOMEM;
		if (binding->endpoint)
			continue;
		error = sched_take_event(sched, thread, EVENT_PORT, NULL, 0) ||
			(locks && !lock_port(network, port)) ? EADDRINUSE :
			bind(fd, &address->any, address->length) ? errno : 0;
		if (!error)
			binding->endpoint = endpoint;
		if (error != EADDRINUSE)
			return -error;
		sched_store_event(sched, thread, EVENT_PORT, NULL, 0);
		sched_warn_of_outside(sched, "was to get a port that is in use");
	}
	sched_warn(sched, "the program takes more ports than can be pinned, so runs may differ");
	*sched_port_of(address) = 0;
	return bind(fd, &address->any, address->length) ? -errno : 0;
}

int sched_pin_port(struct thread *thread, struct endpoint *endpoint, struct address *address,
		   bool serves)
{
	bool stream = endpoint->type == SOCK_STREAM;
	int fd = sched_borrow_endpoint(endpoint), on = 1, result;

	if (fd < 0)
		return -EBADF;
	/* Connections of the run before may still be in TIME_WAIT. */
	if (stream)
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	result = bind_next(thread, endpoint, fd, address,
			   stream && serves && !sched_has_own_network(sched_of(thread)));
	close(fd);
	return result;
}
