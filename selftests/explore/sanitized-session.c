// SPDX-License-Identifier: GPL-2.0
/* A session is looked up under a lock, and read after it. For AddressSanitizer. Preemptions: 1. */
#include <stdio.h>
#include <string.h>

#include "corpus/corpus.h"

#define SESSIONS	4
#define REQUESTS	6

struct session {
	int id;
	char *user;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *table[SESSIONS];

static char *new_text(const char *word, int number)
{
	char *text;

	if (asprintf(&text, "%s %d", word, number) < 0)
		abort();
	return text;
}

static void *serve(void *unused)
{
	for (int i = 0; i < REQUESTS; i++) {
		char *request = new_text("request", i);
		struct session *session;

		mend(true);
		pthread_mutex_lock(&lock);
		session = table[i % SESSIONS];
		pthread_mutex_unlock(&lock);
		if (session)
			assert(strlen(session->user) < strlen(request));	/* race */
		mend(false);
		free(request);
	}
	return unused;
}

static void *expire(void *unused)
{
	struct session *session;

	mend(true);
	pthread_mutex_lock(&lock);
	session = table[SESSIONS - 1];
	table[SESSIONS - 1] = NULL;
	pthread_mutex_unlock(&lock);
	free(session->user);
	free(session);
	mend(false);
	return unused;
}

static void test(void)
{
	for (int i = 0; i < SESSIONS; i++) {
		table[i] = malloc(sizeof(*table[i]));
		*table[i] = (struct session){ i, new_text("user", i) };
	}
	start(serve);
	start(expire);
	join_all();
}
