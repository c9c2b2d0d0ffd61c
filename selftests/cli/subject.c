// SPDX-License-Identifier: GPL-2.0
/* subject MODE [ARGUMENT]: small programs for the CLI to run. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Everything that the CLI pins. */
static int identity(char **arguments)
{
	const unsigned char *random = (const unsigned char *)getauxval(AT_RANDOM);
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) < 0)
		err(EXIT_FAILURE, "/proc/self");
	printf("pid=%d proc=%s uid=%d gid=%d stack=%p map=%p random=", getpid(), self, getuid(),
	       getgid(), arguments, mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	for (int i = 0; i < 16; i++)
		printf("%02x", random[i]);
	printf("\n");
	return 0;
}

/* Everything that the CLI must pass on untouched. */
static int inheritance(void)
{
	struct sigaction action;
	struct rlimit files;
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number <= SIGSYS; number++) {
		sigaction(number, NULL, &action);
		if (action.sa_handler == SIG_IGN)
			printf("ignored %d\n", number);
		if (sigismember(&blocked, number))
			printf("blocked %d\n", number);
	}
	for (int fd = 0; fd < 32; fd++) {
		if (fcntl(fd, F_GETFL) >= 0)
			printf("open %d\n", fd);
	}
	getrlimit(RLIMIT_NOFILE, &files);
	printf("files %llu\n", (unsigned long long)files.rlim_cur);
	return 0;
}

static void *stay(void *unused)
{
	pause();
	return unused;
}

/* Have @count more threads alive at once. */
static int threads(long count)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * 1024);
	while (count--) {
		errno = pthread_create(&thread, &small, stay, NULL);
		if (errno)
			err(EXIT_FAILURE, "pthread_create");
	}
	return 0;
}

static __attribute__((__noinline__)) void spin(long rounds)
{
	while (rounds--)
		__asm__ volatile("");
}

static __attribute__((__noinline__)) void spin_too(long rounds)
{
	/* Unlike the other's, so that the compiler does not merge the two. */
	while (rounds--)
		__asm__ volatile(" ");
}

/* Three parts of the work are in one function, and one part in another. */
static int work(long rounds)
{
	spin(3 * rounds);
	spin_too(rounds);
	return 0;
}

static void ready(void)
{
	puts("ready");
	fflush(stdout);
}

/* Wait for SIGINT or SIGTERM, and exit with 40 plus the number of them that came. */
static int count_signals(void)
{
	const struct timespec patience = { .tv_nsec = 300000000 };
	sigset_t wanted;
	int count = 1;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGINT);
	sigaddset(&wanted, SIGTERM);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	ready();
	sigwaitinfo(&wanted, NULL);
	while (sigtimedwait(&wanted, NULL, &patience) > 0)
		count++;
	return 40 + count;
}

/* Exit with 7, leaving a child that prints "late" soon after, or that never ends. */
static int orphan(int forever)
{
	int parent[2];
	char byte;

	if (pipe(parent))
		err(EXIT_FAILURE, "pipe");
	if (fork())
		return 7;
	close(parent[1]);
	if (read(parent[0], &byte, 1))
		err(EXIT_FAILURE, "read");
	usleep(200000);
	if (forever) {
		ready();
		pause();
	}
	puts("late");
	return 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "identity"))
		return identity(argv);
	if (!strcmp(mode, "inheritance"))
		return inheritance();
	if (!strcmp(mode, "threads") && argc == 3)
		return threads(strtol(argv[2], NULL, 10));
	if (!strcmp(mode, "work") && argc == 3)
		return work(strtol(argv[2], NULL, 10));
	if (!strcmp(mode, "count-signals"))
		return count_signals();
	if (!strcmp(mode, "orphan") || !strcmp(mode, "daemon"))
		return orphan(mode[0] == 'd');
	if (!strcmp(mode, "abort"))
		abort();
	errx(EXIT_FAILURE, "unknown mode \"%s\"", mode);
}
