// SPDX-License-Identifier: GPL-2.0
/* Two locks are taken in opposite orders, while two servers wait for nobody. Preemptions: 1. */
#include <netinet/in.h>
#include <sys/epoll.h>

#include "corpus.h"

static pthread_mutex_t tables[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

static void *serve(void *polls)
{
	struct epoll_event event = { .events = EPOLLIN };
	int listener = socket(AF_INET, SOCK_STREAM, 0), set = epoll_create1(0);

	if (listen(listener, 1) || epoll_ctl(set, EPOLL_CTL_ADD, listener, &event))
		exit(3);
	exit(polls ? epoll_wait(set, &event, 1, -1) : accept(listener, NULL, NULL));
}

static void *copy_row(void *number)
{
	uintptr_t first = fixed ? 0 : (uintptr_t)number;

	pthread_mutex_lock(&tables[first]);	/* race */
	pthread_mutex_lock(&tables[!first]);	/* race */
	pthread_mutex_unlock(&tables[!first]);
	pthread_mutex_unlock(&tables[first]);
	return NULL;
}

static void test(void)
{
	pthread_t server;

	pthread_create(&server, NULL, serve, NULL);
	pthread_create(&server, NULL, serve, tables);
	start(copy_row);
	start(copy_row);
	join_all();
}
