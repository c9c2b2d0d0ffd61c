// SPDX-License-Identifier: MIT
/* Sockets' addresses: naming them, and looking them up outside the run. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "endpoints.h"
#include "files.h"

#define TCP_STATE_LISTEN	0x0a

in_port_t *sched_port_of(struct address *address)
{
	return address->any.sa_family == AF_INET ? &address->in.sin_port : &address->in6.sin6_port;
}

static bool is_local(const struct address *address)
{
	const struct in6_addr *six = &address->in6.sin6_addr;
	in_addr_t four = address->in.sin_addr.s_addr;

	if (address->any.sa_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(six))
		return IN6_IS_ADDR_LOOPBACK(six) || IN6_IS_ADDR_UNSPECIFIED(six);
	if (address->any.sa_family == AF_INET6)
		four = six->s6_addr32[3];
	return !four || ntohl(four) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool name_unix(struct thread *thread, struct address *address)
{
	size_t length = address->length - offsetof(struct sockaddr_un, sun_path);
	char path[sizeof(address->un.sun_path) + 1] = "";

	if (!length || length >= sizeof(path))
		return false;
	memcpy(path, address->un.sun_path, length);
	if (*path)
		return !sched_resolve(thread, AT_FDCWD, path, true, address->name);
	/* As /proc/net/unix shows it. */
	for (size_t i = 0; i <= length; i++)
		address->name[i] = path[i] || i == length ? path[i] : '@';
	return true;
}

bool sched_name_address(struct thread *thread, const struct endpoint *endpoint,
			struct address *address)
{
	sa_family_t family = address->any.sa_family;

	address->local = true;
	if (address->length < sizeof(family))
		return false;
	if (family == AF_UNIX && endpoint->family == AF_UNIX)
		return name_unix(thread, address);
	if ((family != AF_INET && family != AF_INET6) || endpoint->family == AF_UNIX ||
	    address->length < (family == AF_INET ? sizeof(address->in) :
			       offsetof(struct sockaddr_in6, sin6_scope_id)))
		return false;
	address->local = is_local(address);
	snprintf(address->name, sizeof(address->name), "%s port %u",
		 endpoint->type == SOCK_STREAM ? "TCP" : "UDP", ntohs(*sched_port_of(address)));
	return true;
}

bool sched_read_address(struct thread *thread, const struct endpoint *endpoint,
			unsigned long pointer, unsigned long length, struct address *address)
{
	memset(&address->storage, 0, sizeof(address->storage));
	address->length = length;
	return address->length <= sizeof(address->storage) &&
	       !sched_read(thread, pointer, &address->storage, address->length) &&
	       sched_name_address(thread, endpoint, address);
}

void sched_format_address(const struct address *address, char *text, size_t size)
{
	char host[INET6_ADDRSTRLEN] = "";

	if (address->any.sa_family == AF_INET)
		inet_ntop(AF_INET, &address->in.sin_addr, host, sizeof(host));
	else if (address->any.sa_family == AF_INET6)
		inet_ntop(AF_INET6, &address->in6.sin6_addr, host, sizeof(host));
	snprintf(text, size, "%s%s%.256s", host, *host ? ", " : "", address->name);
}

/* A datagram socket connects without the other noticing, and to a stream not at all. */
static bool path_answers(const char *path)
{
	int file = open(path, O_PATH | O_CLOEXEC);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	bool answers;

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file);
	answers = !connect(fd, (struct sockaddr *)&address, sizeof(address)) || errno == EPROTOTYPE;
	close(fd);
	close(file);
	return answers;
}

/* A row of /proc/net/tcp begins "N: ADDRESS:PORT ADDRESS:PORT STATE". */
static bool has_port(const char *row, const char *name)
{
	const char *colon = strchr(row, ':');
	unsigned long port;
	char *rest;

	colon = colon ? strchr(colon + 1, ':') : NULL;
	if (!colon)
		return false;
	port = strtoul(colon + 1, &rest, 16);
	rest = strchr(rest + 1, ' ');
	return rest && port == strtoul(strrchr(name, ' '), NULL, 10) &&
	       (*name == 'U' || strtoul(rest, NULL, 16) == TCP_STATE_LISTEN);
}

static bool ends_in(const char *row, const char *name)
{
	const char *found = strstr(row, " @");

	return found && !strncmp(found + 1, name, strlen(name)) && found[strlen(name) + 1] == '\n';
}

static bool is_listed(const char *table, bool (*matches)(const char *row, const char *name),
		      const char *name)
{
	FILE *file = fopen(table, "re");
	bool found = false;
	char row[512];

	while (file && !found && fgets(row, sizeof(row), file))
		found = matches(row, name);
	if (file)
		fclose(file);
	return found;
}

bool sched_is_taken_outside(const char *name)
{
	if (*name == '/')
		return path_answers(name);
	if (*name == '@')
		return is_listed("/proc/net/unix", ends_in, name);
	if (*name == 'T')
		return is_listed("/proc/net/tcp", has_port, name) ||
		       is_listed("/proc/net/tcp6", has_port, name);
	return is_listed("/proc/net/udp", has_port, name) ||
	       is_listed("/proc/net/udp6", has_port, name);
}
