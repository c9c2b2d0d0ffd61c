// SPDX-License-Identifier: GPL-2.0
/*
 * debuggee MODE [SPINS [MIB]]: programs to debug. Each first fills so much memory, and spins so
 * many times in several threads.
 *
 * crash: one thread clears a pointer, and a later one follows it.
 * abort, term: the same, but that one calls abort(), or raises SIGTERM.
 * busy: threads take turns to count VISITS visits, among calls, signals and copies.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define WORKERS		3
#define VISITS		60
#define SPIN_CHUNK	1000000

/* Where a call from the same file enters a function. */
#ifdef __powerpc64__
#define LOCAL_ENTRY	8
#else
#define LOCAL_ENTRY	0
#endif

/* All of it is compared, and it is on one page. */
static struct {
	unsigned long visits, handled;
	long *target;
	unsigned long chunks;
	char received[8];
	double sum;
	char blocks[2][700];
} __attribute__((__aligned__(4096))) state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static __thread long own_number;
static const char *mode;
static long answer = 42;
static unsigned long spins;
static int ends[2], file;

static __attribute__((__used__)) double scaled(long number, double factor)
{
	state.visits = 1000;
	return (double)number * factor;
}

static void visit(void)
{
	state.visits++;
}

static void handle(int number)
{
	state.handled += number;
}

static void pass_bytes(char letter)
{
	char sent[sizeof(state.received)];

	memset(sent, letter, sizeof(sent));
	if (write(ends[1], sent, sizeof(sent)) < 0 || write(file, sent, sizeof(sent)) < 0 ||
	    read(ends[0], state.received, sizeof(state.received)) < 0)
		abort();
}

static void do_chore(unsigned long number)
{
	struct timespec now;

	state.sum += 1.0 / (double)number;
	memset(state.blocks[0], (int)number, sizeof(state.blocks[0]) - number);
	memmove(state.blocks[1], state.blocks[0], sizeof(state.blocks[0]) - number);
	if (number % 2 == 0)
		pass_bytes((char)('a' + number % 26));
	if (number % 5 == 0)
		raise(SIGUSR1);
	if (number % 7 == 0 && !clock_gettime(CLOCK_MONOTONIC, &now))
		state.sum += (double)now.tv_nsec;
	if (number % 11 == 0)
		munmap(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	if (number % 20 == 0)
		dprintf(STDOUT_FILENO, "visit %lu\n", number);
}

static void *work(void *number)
{
	own_number = (long)number;
	pthread_mutex_lock(&lock);
	while (state.visits < VISITS) {
		visit();
		do_chore(state.visits);
		pthread_mutex_unlock(&lock);
		sched_yield();
		pthread_mutex_lock(&lock);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void *spin(void *number)
{
	(void)number;
	for (unsigned long done = 0; done < spins / WORKERS; done += SPIN_CHUNK) {
		__atomic_add_fetch(&state.chunks, 1, __ATOMIC_RELAXED);
		for (register unsigned long i = 0; i < SPIN_CHUNK; i++)
			__asm__ volatile("");
		pthread_mutex_lock(&lock);
		pass_bytes('s');
		pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void *clear(void *number)
{
	own_number = (long)number;
	state.target = NULL;	/* mark: clears */
	pass_bytes('c');
	return NULL;
}

static void *follow(void *number)
{
	own_number = (long)number;
	for (int i = 0; i < 2000; i++)
		visit();
	if (!strcmp(mode, "abort"))
		abort();
	if (!strcmp(mode, "term"))
		raise(SIGTERM);
	answer += *state.target;	/* mark: follows */
	return NULL;
}

/* Each gets 100 times its thread's number in the run, if it is of the first ones. */
static void run_threads(void *(*function)(void *), int count)
{
	static long made;
	pthread_t threads[WORKERS];

	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, function, (char *)NULL + 100 * (3 + made++));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	mode = argc > 1 ? argv[1] : "";
	spins = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
	file = open("debuggee.out", O_WRONLY | O_CREAT | O_APPEND, 0600);
	if (file < 0 || pipe(ends))
		return EXIT_FAILURE;
	signal(SIGUSR1, handle);
	state.target = &answer;
	dprintf(STDOUT_FILENO, "addresses %p %p %zu\n", (char *)visit + LOCAL_ENTRY, &state,
		sizeof(state));
	if (argc > 3 && mmap(NULL, strtoul(argv[3], NULL, 10) << 20, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
		return EXIT_FAILURE;
	if (spins)
		run_threads(spin, WORKERS);

	if (!strcmp(mode, "busy")) {
		run_threads(work, WORKERS);
	} else {
		run_threads(clear, 1);
		run_threads(follow, 1);
	}
	return EXIT_SUCCESS;
}
