// SPDX-License-Identifier: GPL-2.0
/*
 * sleepers ROUNDS [fill]: for checkpoints. Threads sleep in many ways, and hold what a fork
 * forgets, while the first one spins and changes files. In the end it wakes them, and each checks
 * what it has.
 * It prints the addresses of a word that is set after that, and of the count of rounds.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "subject.h"

#define PAGE		65536
#define WAITERS		3
#define READERS		4
/* For each round. It has five million instructions or so, and a branch in each three. */
#define SPINS		1700000

/* Nothing else is on their page. */
static volatile unsigned long __attribute__((__aligned__(PAGE))) rounds[PAGE / sizeof(long)];
static volatile bool ends;
static uint32_t gate;
static volatile long woken[WAITERS], nr_woken, nr_read;
static int tokens[2], idle[2], backlog[2];
static pthread_mutex_t robust;
static __thread long own;

static void *wait_at_gate(void *number)
{
	struct timespec long_time = { .tv_sec = 1000 };

	/* The last to be made is the first to wait. */
	usleep(30000 * (WAITERS - (long)number));
	CHECK(!syscall(SYS_futex, &gate, FUTEX_WAIT_PRIVATE, 0, number ? NULL : &long_time));
	woken[nr_woken++] = (long)number;
	return NULL;
}

static void *read_tokens(void *unused)
{
	char byte;

	while (read(tokens[0], &byte, 1) == 1)
		__atomic_add_fetch(&nr_read, 1, __ATOMIC_RELAXED);
	return NULL;
}

static sigset_t only(int number)
{
	sigset_t set;

	CHECK(!sigemptyset(&set) && !sigaddset(&set, number));
	return set;
}

static bool is_blocked(int number)
{
	sigset_t set;

	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &set));
	return sigismember(&set, number);
}

static void *await_signal(void *unused)
{
	sigset_t set = only(SIGUSR1);
	int number;

	CHECK(!pthread_sigmask(SIG_BLOCK, &set, NULL) && !sigwait(&set, &number));
	CHECK(number == SIGUSR1 && is_blocked(SIGUSR1) && !is_blocked(SIGUSR2));
	return NULL;
}

static void *poll_idle(void *unused)
{
	struct pollfd end = { .fd = idle[0], .events = POLLIN };
	sigset_t set = only(SIGUSR2);
	fd_set fds;

	while (!ends) {
		struct timeval moment = { .tv_usec = 1700 };

		FD_ZERO(&fds);
		FD_SET(idle[0], &fds);
		CHECK(ppoll(&end, 1, &(struct timespec){ .tv_nsec = 1900000 }, &set) >= 0);
		CHECK(select(idle[0] + 1, &fds, NULL, NULL, &moment) >= 0 && !usleep(1300));
		CHECK(!is_blocked(SIGUSR2));
	}
	return NULL;
}

static void *keep_identity(void *unused)
{
	static char memory[1 << 16];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };
	pid_t tid = gettid();
	char name[16];

	own = 7;
	CHECK(!sigaltstack(&stack, NULL) && !prctl(PR_SET_NAME, "named"));
	CHECK(!pthread_mutex_lock(&robust) && !read(idle[0], name, 1));
	CHECK(!sigaltstack(NULL, &stack) && stack.ss_sp == memory && own == 7 && tid == gettid());
	CHECK(!prctl(PR_GET_NAME, name) && !strcmp(name, "named"));
	return NULL;
}

/* The sums stay in registers, and are as wide as the compiler may make them. */
#ifdef __x86_64__
__attribute__((__target_clones__("avx", "default")))
#endif
static __attribute__((__optimize__("O2"))) void *add_up(void *unused)
{
	double __attribute__((__vector_size__(32))) sums = { 1, 2, 3, 4 };
	double added = 0;

	while (!ends) {
		for (int i = 0; i < 20000; i++)
			sums += 1;
		added += 20000;
		CHECK(sums[0] == added + 1 && sums[3] == added + 4);
		sched_yield();
	}
	return NULL;
}

static void *give_tid(void *place)
{
	*(pid_t *)place = gettid();
	return NULL;
}

struct files {
	int log, nameless, program;
	ino_t inode;			/* of the one that is renamed */
	unsigned long *shared;
};

static void open_files(struct files *files, const char *program)
{
	struct stat status;

	files->log = open("log", O_RDWR | O_CREAT | O_TRUNC, 0600);
	files->nameless = open(".", O_RDWR | O_TMPFILE, 0600);
	files->program = open(program, O_RDONLY);
	files->shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(files->log >= 0 && files->nameless >= 0 && files->program >= 0);
	CHECK(!mkdir("round-0", 0700) && !stat("round-0", &status));
	files->inode = status.st_ino;
}

static void change_files(const struct files *files, long round)
{
	const int fds[] = { files->log, files->nameless, files->program };
	char old[32], new[32];
	struct stat status;
	long last;

	snprintf(old, sizeof(old), "round-%ld", round);
	snprintf(new, sizeof(new), "round-%ld", round + 1);
	CHECK(!stat(old, &status) && status.st_ino == files->inode && !rename(old, new));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		CHECK(lseek(fds[i], 0, SEEK_CUR) == round);
		CHECK(i == 2 || (!fstat(fds[i], &status) && status.st_size == round));
		CHECK((i == 2 ? read(fds[i], old, 1) : write(fds[i], "x", 1)) == 1);
	}
	CHECK(write(backlog[1], &round, sizeof(round)) == sizeof(round));
	CHECK(!round || (read(backlog[0], &last, sizeof(last)) > 0 && last == round - 1));
	CHECK((*files->shared)++ == (unsigned long)round);
}

static void wake_all(const pthread_t *threads, size_t count)
{
	ends = true;
	for (long i = 0; i < WAITERS; i++) {
		CHECK(syscall(SYS_futex, &gate, FUTEX_WAKE_PRIVATE, 1) == 1);
		while (nr_woken == i)
			sched_yield();
		CHECK(woken[i] == WAITERS - 1 - i);
	}
	CHECK(!pthread_kill(threads[0], SIGUSR1) && !close(tokens[1]) && !close(idle[1]));
	for (size_t i = 0; i < count; i++)
		join(threads[i]);
	CHECK(pthread_mutex_lock(&robust) == EOWNERDEAD && nr_read == (long)*rounds);
}

/* How much fits depends on where in its page the data lies that is there. */
static int fill_backlog(void)
{
	int count = 0;

	CHECK(!fcntl(backlog[1], F_SETFL, O_NONBLOCK));
	while (write(backlog[1], (const void *)rounds, getpagesize() / 2 - sizeof(long)) > 0)
		count++;
	return count;
}

int main(int argc, char **argv)
{
	pthread_t threads[4 + WAITERS + READERS];
	pthread_mutexattr_t attributes;
	struct files files;
	size_t count = 0;
	pid_t tid, last = 0;

	if (argc < 2)
		errx(2, "usage: sleepers ROUNDS [fill]");
	dprintf(STDOUT_FILENO, "addresses %p %p %zu\n", rounds + 1, rounds, sizeof(*rounds));
	CHECK(!pipe(tokens) && !pipe(idle) && !pipe(backlog));
	CHECK(!pthread_mutexattr_init(&attributes));
	CHECK(!pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST));
	CHECK(!pthread_mutex_init(&robust, &attributes));
	open_files(&files, "/proc/self/exe");

	threads[count++] = start(await_signal, NULL);
	threads[count++] = start(keep_identity, NULL);
	for (char *each = NULL; each < (char *)WAITERS; each++)
		threads[count++] = start(wait_at_gate, each);
	for (int i = 0; i < READERS; i++)
		threads[count++] = start(read_tokens, NULL);
	usleep(150000);
	gate = 1;
	threads[count++] = start(poll_idle, NULL);
	threads[count++] = start(add_up, NULL);

	for (; *rounds < number(argv[1]); ++*rounds, last = tid) {
		change_files(&files, (long)*rounds);
		join(start(give_tid, &tid));
		CHECK(tid > last && write(tokens[1], "", 1) == 1);
		for (register unsigned long i = 0; i < SPINS; i++)
			__asm__ volatile("");
	}
	wake_all(threads, count);
	if (argc > 2)
		dprintf(STDOUT_FILENO, "room for %d\n", fill_backlog());
	rounds[1] = 1;
	return 0;
}
