// SPDX-License-Identifier: MIT
/* A flaky test of a server: it has a fixed port and a log, and two workers count the requests. */
#include <assert.h>
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int requests;
static FILE *journal;

static void *serve_one(void *listener)
{
	int client = accept(*(int *)listener, NULL, NULL);
	int number = requests + 1;

	requests = number;
	fprintf(journal, "request %d\n", number);
	fflush(journal);
	close(client);
	return NULL;
}

int main(void)
{
	struct sockaddr_in address = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) }, { 0 } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	pthread_t workers[2];

	if (mkdir("logs", 0755) || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 2))
		err(2, "cannot start the server");
	journal = fopen("logs/server.log", "a");
	assert(journal);

	for (int i = 0; i < 2; i++) {
		if (connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address,
			    sizeof(address)))
			err(2, "cannot connect");
		pthread_create(&workers[i], NULL, serve_one, &listener);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(workers[i], NULL);

	assert(requests == 2);
	puts("passed");
	return 0;
}
