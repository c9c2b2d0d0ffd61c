// SPDX-License-Identifier: GPL-2.0
/*
 * set-ups MODE: a set-up, two threads that race, and then a look at all that the set-up has left,
 * which is printed and then spoilt. The current directory has a file called "real".
 *
 * set-ups long MILLIONS: a set-up of so many instructions, for the benchmark.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS		600
#define PAGE		65536
#define PEAK		(1 << 30)
#define HIGH_FD		200
#define CHANGES		25

static volatile unsigned int total;
static pthread_t first_thread;
static int fds[6];
static char *pages[3];

static long must(long result)
{
	if (result == -1)
		err(1, "a call");
	return result;
}

static void put(int fd, const char *text)
{
	must(write(fd, text, strlen(text)));
}

static void show_status(const char *name, const struct stat *status)
{
	printf("%s: %ju:%ju %o %jd %jd.%ld\n", name, (uintmax_t)status->st_dev,
	       (uintmax_t)status->st_ino, status->st_mode, (intmax_t)status->st_size,
	       (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

static void show_fd(int fd)
{
	char bytes[5] = "";
	struct stat status;
	long length = read(fd, bytes, sizeof(bytes) - 1);

	must(fstat(fd, &status));
	show_status("open", &status);
	printf("%d: %ld \"%s\", flags %#x %#x, at %jd\n", fd, length, bytes, fcntl(fd, F_GETFL),
	       fcntl(fd, F_GETFD), (intmax_t)lseek(fd, 0, SEEK_CUR));
}

/* NOLINTNEXTLINE(misc-no-recursion): the tree is a few levels deep */
static void show_tree(int at, const char *name)
{
	int fd = openat(at, name, O_RDONLY | O_NOFOLLOW);
	const struct dirent *entry;
	char bytes[256] = "";
	struct stat status;
	DIR *directory;

	must(fstatat(at, name, &status, AT_SYMLINK_NOFOLLOW));
	show_status(name, &status);
	if (readlinkat(at, name, bytes, sizeof(bytes) - 1) > 0 ||
	    read(fd, bytes, sizeof(bytes) - 1) > 0)
		puts(bytes);
	directory = S_ISDIR(status.st_mode) ? fdopendir(fd) : NULL;
	while (directory && (entry = readdir(directory))) {
		if (*entry->d_name != '.')
			show_tree(fd, entry->d_name);
	}
	if (directory)
		closedir(directory);
	else
		close(fd);
}

static void show_text(const char *path)
{
	int fd = (int)must(open(path, O_RDONLY));
	char bytes[4096];

	fwrite(bytes, must(read(fd, bytes, sizeof(bytes))), 1, stdout);
	close(fd);
}

static char *map(int flags, int fd)
{
	char *page = (char *)must((long)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, 0));

	*page = 'a';
	return page;
}

static void show_pins(void)
{
	struct itimerval left;
	struct timespec now;
	unsigned int drawn;
	size_t size;
	void *list;

	must(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now));
	must(getrandom(&drawn, sizeof(drawn), 0));
	must(syscall(SYS_get_robust_list, 0, &list, &size));
	must(getitimer(ITIMER_REAL, &left));
	printf("pid %d of %d in %d, used %ld ns at %jd, drew %u, list %p, %ld us left, %p, %d\n",
	       getpid(), getppid(), getpgrp(), now.tv_nsec, (intmax_t)time(NULL), drawn, list,
	       (long)left.it_value.tv_usec, map(MAP_PRIVATE | MAP_ANONYMOUS, -1), fegetround());
}

static void on_signal(int number)
{
	if (write(STDOUT_FILENO, "a signal\n", 9) < 0)
		_exit(1);
}

static void pins_before(void)
{
	signal(SIGALRM, on_signal);
	fesetround(FE_UPWARD);
	alarm(1);
	sleep(2);
	alarm(5);
	close((int)must(dup2(STDERR_FILENO, HIGH_FD)));
	must(munmap(mmap(NULL, PEAK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PEAK));
	show_pins();
	fflush(stdout);
	put(STDERR_FILENO, "set up\n");
}

static void *outlast(void *unused)
{
	struct timeval none = { 0 };
	fd_set closed = { 0 };

	pthread_join(first_thread, NULL);
	FD_SET(HIGH_FD, &closed);
	printf("%d %d\n", gettid(), select(HIGH_FD + 1, &closed, NULL, NULL, &none));
	pause();
	exit(0);
}

static void pins_after(void)
{
	pthread_t thread;

	show_pins();
	show_text("/proc/self/status");
	first_thread = pthread_self();
	pthread_create(&thread, NULL, outlast, NULL);
	syscall(SYS_exit, 0);
}

static void reads_before(void)
{
	fds[0] = (int)must(open("real", O_RDONLY | O_CLOEXEC));
	fds[1] = (int)must(dup(fds[0]));
	fds[2] = (int)must(open("/dev/urandom", O_RDONLY));
	show_fd(fds[0]);
	show_fd(STDIN_FILENO);
	show_tree(AT_FDCWD, "real");
}

static void reads_after(void)
{
	show_fd(fds[1]);
	show_fd(fds[0]);
	show_fd(STDIN_FILENO);
	printf("%zd %d\n", read(fds[2], &fds[3], sizeof(int)), fds[3]);
	printf("%d\n", fds[3]);
	must(fcntl(fds[0], F_SETFL, O_NONBLOCK));
}

static void writes_before(void)
{
	char name[] = "/tmp/set-up.XXXXXX";

	if (!mkdtemp(name))
		err(1, "%s", name);
	must(chdir(name));
	fds[0] = (int)must(open("gone", O_RDWR | O_CREAT, 0600));
	must(unlink("gone"));
	fds[1] = (int)must(open("log", O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0640));
	fds[2] = (int)must(dup(fds[1]));
	fds[3] = (int)must(memfd_create("memory", 0));
	for (int i = 0; i < 4; i++) {
		put(fds[i], "from the set-up");
		must(lseek(fds[i], i, SEEK_SET));
	}
	must(symlink("log", "link"));
	show_tree(AT_FDCWD, ".");
}

static void writes_after(void)
{
	char name[64];

	show_tree(AT_FDCWD, "/tmp");
	for (int i = 0; i < 4; i++) {
		show_fd(fds[i]);
		put(fds[i], "from the run");
		must(fchmod(fds[i], 0604));
	}
	show_tree(AT_FDCWD, ".");
	must(creat("/tmp/new", 0600));
	if (total % 2 || !getcwd(name, sizeof(name)))
		return;
	must(unlink("log"));
	must(unlink("link"));
	must(rmdir(name));
}

/* Most of these fail, and some do not. */
static void change_files(unsigned int seed)
{
	static const char *const names[] = { "t/a", "t/b", "t/c", "t/a/a", "t/a/b", "t/b/a" };

	for (int i = 0; i < CHANGES; i++) {
		const char *name = names[rand_r(&seed) % 6], *other = names[rand_r(&seed) % 6];
		int kind = rand_r(&seed) % 9, fd = -1;

		if (kind < 2)
			fd = open(name, O_WRONLY | O_CREAT | (kind ? O_APPEND : O_TRUNC), 0644);
		if (fd >= 0 && write(fd, other, strlen(other)) > 0)
			close(fd);
		printf("%d", kind == 2 || kind == 3 ? mkdir(name, 0755) :
			     kind == 4 ? remove(name) :
			     kind == 5 ? rename(name, other) :
			     kind == 6 ? chmod(name, 0700 | i) :
			     kind == 7 ? symlink("a", name) : truncate(name, 0));
	}
	show_tree(AT_FDCWD, "t");
}

static void shuffles_before(void)
{
	const char *seed = getenv("DETPMU_SEED");

	must(mkdir("t", 0755));
	change_files(seed ? strtoul(seed, NULL, 0) : 1);
}

static void shuffles_after(void)
{
	show_tree(AT_FDCWD, ".");
	change_files(total);
}

static void pipes_before(void)
{
	/* As Python does, to see whether there is such a thing. */
	must(close((int)must(epoll_create1(0))));
	struct stat status;

	must(pipe2(&fds[0], O_NONBLOCK));
	must(pipe2(&fds[2], O_CLOEXEC));
	put(fds[1], "old");
	show_fd(fds[0]);
	must(fstat(fds[2], &status));
	fds[4] = (int)must(dup(fds[1]));
	close(fds[1]);
	close(fds[3]);
}

static void pipes_after(void)
{
	show_fd(fds[0]);
	put(fds[4], "new ones");
	close(fds[4]);
	for (int i = 0; i < 3; i++)
		show_fd(fds[0]);
	show_fd(fds[2]);
	printf("%d\n", dup(STDIN_FILENO));
}

static int epoll;

static void epolls_before(void)
{
	epoll = (int)must(epoll_create1(0));
}

static void epolls_after(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int ends[2];

	must(pipe(ends));
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
	put(ends[1], "ready");
	printf("%ld\n", must(epoll_wait(epoll, &event, 1, -1)));
}

static void full_pipe_before(void)
{
	must(pipe(fds));
	put(fds[1], "token");
}

static void full_pipe_after(void)
{
	show_fd(fds[0]);
}

static void shares_before(void)
{
	fds[0] = (int)must(memfd_create("memory", 0));
	fds[1] = (int)must(open("mapped", O_RDWR | O_CREAT, 0600));
	for (int i = 0; i < 2; i++) {
		must(ftruncate(fds[i], PAGE));
		pages[i] = map(MAP_SHARED, fds[i]);
	}
	close(fds[1]);
	pages[2] = map(MAP_SHARED | MAP_ANONYMOUS, -1);
}

static void pages_after(void)
{
	for (int i = 0; i < 3 && pages[i]; i++)
		printf("%c\n", (*pages[i])++);
}

static void unlinks_mapped_after(void)
{
	pages_after();
	must(unlink("mapped"));
}

static void wipes_before(void)
{
	pages[0] = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	pages[1] = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	must(madvise(pages[0], PAGE, MADV_WIPEONFORK));
	must(madvise(pages[1], PAGE, MADV_DONTFORK));
}

static void locks_before(void)
{
	struct flock lock = { .l_type = F_RDLCK };

	fds[0] = (int)must(open("real", O_RDONLY));
	must(fcntl(fds[0], F_SETLK, &lock));
}

static void locks_after(void)
{
	struct flock lock = { .l_type = F_WRLCK };

	must(fcntl(open("real", O_RDONLY), F_OFD_GETLK, &lock));
	printf("%d %d\n", lock.l_type, lock.l_pid);
}

static void flocks_after(void)
{
	must(flock(fds[0], LOCK_EX));
	close(fds[0]);
	close(fds[1]);
	printf("%d\n", flock(open("real", O_RDONLY), LOCK_EX | LOCK_NB));
}

static void timer_before(void)
{
	struct itimerspec soon = { .it_value.tv_sec = 1 };
	timer_t timer;

	signal(SIGALRM, on_signal);
	must(timer_create(CLOCK_MONOTONIC, NULL, &timer));
	must(timer_settime(timer, 0, &soon, NULL));
}

/* The snapshot is tried at the timer, and given up half way. */
static void removes_cwd_before(void)
{
	must(mkdir("gone", 0700));
	must(chdir("gone"));
	must(rmdir("../gone"));
	timer_before();
}

static void waits_after(void)
{
	fflush(stdout);
	pause();
}

static void on_fault(int number)
{
	must(mprotect(pages[0], PAGE, PROT_READ | PROT_WRITE));
}

static void faults_before(void)
{
	pages[0] = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	must(sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL));
	must(mprotect(pages[0], PAGE, PROT_NONE));
	++*(volatile char *)pages[0];
}

/* All are left blocked, and the next run must have their pids. */
static void deadlocks_after(void)
{
	for (int i = 0; i < 2; i++) {
		fflush(stdout);
		printf("%ld\n", must(fork()));
	}
	waits_after();
}

static void maps_after(void)
{
	*(char *)sbrk(PAGE) = 1;
	show_text("/proc/self/maps");
}

static void signals_all_after(void)
{
	printf("%d\n", kill(-1, 0));
}

static void lists_after(void)
{
	DIR *directory = opendir("/proc");
	const struct dirent *entry;

	while (directory && (entry = readdir(directory))) {
		if (*entry->d_name <= '9')
			puts(entry->d_name);
	}
	if (directory)
		closedir(directory);
}

static void queues_after(void)
{
	printf("%ld\n", must(msgget(1, IPC_CREAT | IPC_EXCL | 0600)));
}

static void appends_after(void)
{
	show_tree(AT_FDCWD, ".");
	put((int)must(open("real", O_WRONLY | O_APPEND)), "more");
}

static const struct mode {
	const char *name;
	void (*before)(void);
	void (*after)(void);
} modes[] = {
	{ "pins", pins_before, pins_after },
	{ "reads", reads_before, reads_after },
	{ "writes", writes_before, writes_after },
	{ "shuffles", shuffles_before, shuffles_after },
	{ "pipes", pipes_before, pipes_after },
	{ "shares", shares_before, pages_after },
	{ "deadlocks", NULL, deadlocks_after },
	{ "full-pipe", full_pipe_before, full_pipe_after },
	{ "epolls", epolls_before, epolls_after },
	{ "wipes", wipes_before, pages_after },
	{ "locks", locks_before, locks_after },
	{ "removes-cwd", removes_cwd_before, waits_after },
	{ "timer", timer_before, waits_after },
	{ "faults", faults_before, pages_after },
	{ "unlinks-mapped", shares_before, unlinks_mapped_after },
	{ "flocks", reads_before, flocks_after },
	{ "maps", NULL, maps_after },
	{ "signals-all", NULL, signals_all_after },
	{ "lists", NULL, lists_after },
	{ "queues", NULL, queues_after },
	{ "appends", NULL, appends_after },
	{ NULL },
};

static void *add(void *rounds)
{
	for (uintptr_t i = 0; i < (uintptr_t)rounds; i++)
		total = total * 3 + (i & 5);
	return NULL;
}

static void race(uintptr_t rounds)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, add, (void *)rounds);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

/* Under the scheduler, a nanosecond is an instruction. It fills 4 MiB, and writes a file. */
static void take_long(long millions)
{
	static uint32_t table[1 << 20];
	struct timespec used = { 0 };

	put((int)must(creat("fixture", 0600)), "from the set-up");
	while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < millions) {
		for (uint32_t i = 0; i < sizeof(table) / sizeof(*table); i++)
			table[i] = table[i] * 69069 + i;
		must(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used));
	}
	total = table[millions];
	race(1);
}

int main(int argc, char **argv)
{
	const struct mode *mode = modes;

	if (argc == 3 && !strcmp(argv[1], "long")) {
		take_long(strtol(argv[2], NULL, 10));
		return 0;
	}
	while (argc == 2 && mode->name && strcmp(mode->name, argv[1]) != 0)
		mode++;
	if (argc != 2 || !mode->name)
		errx(2, "usage: set-ups MODE");
	if (mode->before)
		mode->before();
	race(ROUNDS);
	printf("%u\n", total);
	mode->after();
	return 0;
}
