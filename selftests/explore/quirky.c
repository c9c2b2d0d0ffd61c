// SPDX-License-Identifier: GPL-2.0
/* quirky KIND: threaded programs that a search must judge rightly, whether or not they fail. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int flag;

static void *raise_flag(void *unused)
{
	flag = 1;
	return unused;
}

static void *raise_flag_late(void *unused)
{
	sleep(30);
	return raise_flag(unused);
}

static void *spin(void *unused)
{
	while (!flag)
		continue;
	return unused;
}

static void *yield(void *unused)
{
	while (!flag)
		sched_yield();
	return unused;
}

/* It hangs if the flag goes up first. */
static void *await_change(void *unused)
{
	int before = flag;

	while (before && flag == before)
		continue;
	return unused;
}

static void *print_flag(void *unused)
{
	printf("flag %d\n", flag);
	return unused;
}

static void *watchdog(void *unused)
{
	sleep(20);
	if (!flag)
		abort();
	return unused;
}

static const struct kind {
	const char *name;
	void *(*first)(void *unused);
	void *(*second)(void *unused);
} kinds[] = {
	{ "spins", spin, raise_flag_late },
	{ "yields", yield, raise_flag },
	{ "hangs", await_change, raise_flag },
	{ "prints", print_flag, raise_flag },
	{ "watches", watchdog, raise_flag },
	{ NULL },
};

int main(int argc, char **argv)
{
	for (const struct kind *kind = kinds; argc == 2 && kind->name; kind++) {
		pthread_t threads[2];

		if (strcmp(argv[1], kind->name) != 0)
			continue;
		pthread_create(&threads[0], NULL, kind->first, NULL);
		pthread_create(&threads[1], NULL, kind->second, NULL);
		for (int i = 0; i < 2; i++)
			pthread_join(threads[i], NULL);
		return 0;
	}
	return argc == 1 ? 0 : 2;
}
