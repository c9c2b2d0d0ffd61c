// SPDX-License-Identifier: MIT
/* The members' sockets by inode, and their addresses by name. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "endpoints.h"
#include "virt.h"

static int by_inode(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct binding *)a)->name, ((const struct binding *)b)->name);
}

static void *insert(struct detpmu_sched *sched, void **tree, void *item,
		    int (*compare)(const void *a, const void *b))
{
	if (tsearch(item, tree, compare))
		return item;
	free(item);
	sched_end(sched, DETPMU_FAILED, "out of memory");
	return NULL;
}

struct endpoint *sched_find_endpoint(struct detpmu_sched *sched, uint64_t inode)
{
	struct endpoint *const *found = tfind(&(struct endpoint){ .inode = inode },
					      &sched_network(sched)->endpoints, by_inode);

	return found ? *found : NULL;
}

static struct endpoint *add_endpoint(struct thread *thread, int fd, uint64_t inode)
{
	struct detpmu_sched *sched = sched_of(thread);
	int copy = sched_borrow_file(thread, fd);
	struct endpoint *endpoint = copy < 0 ? NULL : sched_alloc(sched, sizeof(*endpoint));
	socklen_t size = sizeof(int);

	if (endpoint) {
		endpoint->sched = sched;
		endpoint->inode = inode;
		getsockopt(copy, SOL_SOCKET, SO_DOMAIN, &endpoint->family, &size);
		getsockopt(copy, SOL_SOCKET, SO_TYPE, &endpoint->type, &size);
		endpoint = insert(sched, &sched_network(sched)->endpoints, endpoint, by_inode);
	}
	close(copy);
	return endpoint;
}

struct endpoint *sched_endpoint(struct thread *thread, int fd)
{
	struct endpoint *endpoint;
	struct detpmu_file file;

	if (sched_file(thread, fd, &file) || !S_ISSOCK(file.mode))
		return NULL;
	endpoint = sched_find_endpoint(sched_of(thread), file.inode) ?:
		   add_endpoint(thread, fd, file.inode);
	if (endpoint) {
		endpoint->pid = sched_process(thread)->pid;
		endpoint->fd = fd;
	}
	return endpoint;
}

int sched_borrow_endpoint(const struct endpoint *endpoint)
{
	int copy = endpoint ? sched_borrow_from(endpoint->sched, endpoint->pid, endpoint->fd) : -1;
	struct stat status;

	if (copy >= 0 && !fstat(copy, &status) && S_ISSOCK(status.st_mode) &&
	    status.st_ino == endpoint->inode)
		return copy;
	close(copy);
	return -1;
}

struct binding *sched_binding(struct detpmu_sched *sched, const char *name)
{
	void **tree = &sched_network(sched)->bindings;
	struct binding *const *found = tfind(&(struct binding){ .name = name }, tree, by_name);
	struct binding *binding;

	if (found)
		return *found;
	binding = sched_alloc(sched, sizeof(*binding) + strlen(name) + 1);
	if (!binding)
		return NULL;
	binding->name = memcpy(binding + 1, name, strlen(name) + 1);
	return insert(sched, tree, binding, by_name);
}

bool sched_socket_is_exposed(struct detpmu_sched *sched, uint64_t inode)
{
	const struct endpoint *endpoint = sched_find_endpoint(sched, inode);

	return endpoint && (endpoint->exposed || endpoint->remote);
}

bool sched_has_used_addresses(struct detpmu_sched *sched)
{
	return sched_network(sched)->bindings;
}

struct network *sched_network_open(struct detpmu_sched *sched)
{
	return sched_alloc(sched, sizeof(struct network));
}

void sched_network_close(struct network *network)
{
	if (!network)
		return;
	tdestroy(network->endpoints, free);
	tdestroy(network->bindings, free);
	list_for_each(lock, &network->port_locks)
		close(*lock);
	list_free(&network->port_locks);
	free(network);
}
