// SPDX-License-Identifier: GPL-2.0
/*
 * herd KIND THREADS [burst]: so many threads each wait for one item, of a kind in the table below.
 * The first thread hands them out one by one, or all at once.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "subject.h"

#define MAX_THREADS	10000
#define STACK_SIZE	(256 << 10)
#define PIPE_SLOT	4096

static unsigned long threads, items;
static int ends[2], epoll;
static struct sockaddr_in address = { .sin_family = AF_INET };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t nonempty = PTHREAD_COND_INITIALIZER;
static sem_t taken;
static char page[PIPE_SLOT];

static void open_pipe(void)
{
	CHECK(!pipe(ends));
}

static void open_pair(void)
{
	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
}

static void put_word(void)
{
	CHECK(write(ends[1], &(uint64_t){ 1 }, sizeof(uint64_t)) == sizeof(uint64_t));
}

static void get_word(void)
{
	uint64_t word;

	CHECK(read(ends[0], &word, sizeof(word)) == sizeof(word) && word == 1);
}

static void put_page(void)
{
	CHECK(write(ends[1], page, sizeof(page)) == sizeof(page));
}

static void get_page(void)
{
	CHECK(read(ends[0], page, sizeof(page)) == sizeof(page));
}

static void fill_pipe(void)
{
	open_pipe();
	for (int room = fcntl(ends[0], F_GETPIPE_SZ); room > 0; room -= PIPE_SLOT)
		put_page();
}

static void open_eventfd(void)
{
	ends[0] = eventfd(0, EFD_SEMAPHORE);
	ends[1] = ends[0];
}

static void open_listener(void)
{
	socklen_t length = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(ends[0], (struct sockaddr *)&address, length) && !listen(ends[0], SOMAXCONN) &&
	      !getsockname(ends[0], (struct sockaddr *)&address, &length));
}

static void connect_once(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!connect(fd, (struct sockaddr *)&address, sizeof(address)) && !close(fd));
}

static void accept_once(void)
{
	CHECK(!close(accept(ends[0], NULL, NULL)));
}

static void open_epoll(void)
{
	open_pipe();
	epoll = epoll_create1(0);
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0],
			 &(struct epoll_event){ .events = EPOLLIN | EPOLLONESHOT }));
}

static void get_event(void)
{
	struct epoll_event event;

	CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
	get_word();
	event.events = EPOLLIN | EPOLLONESHOT;
	CHECK(!epoll_ctl(epoll, EPOLL_CTL_MOD, ends[0], &event));
}

static void signal_once(void)
{
	pthread_mutex_lock(&mutex);
	items++;
	pthread_cond_signal(&nonempty);
	pthread_mutex_unlock(&mutex);
}

static void await_signal(void)
{
	pthread_mutex_lock(&mutex);
	while (!items)
		pthread_cond_wait(&nonempty, &mutex);
	items--;
	pthread_mutex_unlock(&mutex);
}

/* Each child ends when it is given a word. */
static void make_children(void)
{
	open_pipe();
	for (unsigned long i = 0; i < threads; i++) {
		pid_t pid = fork();

		CHECK(pid >= 0);
		if (!pid) {
			get_word();
			_exit(0);
		}
	}
}

static void reap_once(void)
{
	int status;

	CHECK(wait(&status) > 0 && !status);
}

/* Processes that are ahead of the threads in the pipe's queue, until they are killed. */
static pid_t doomed[4];

static void make_doomed(void)
{
	open_pipe();
	for (size_t i = 0; i < ARRAY_SIZE(doomed); i++) {
		doomed[i] = fork();
		if (!doomed[i])
			_exit(read(ends[0], page, 1));
	}
	usleep(100000);
}

/* Half are only stopped, until the end. */
static void put_after_kills(void)
{
	for (; items < ARRAY_SIZE(doomed); items++)
		CHECK(!kill(doomed[items], items % 2 ? SIGSTOP : SIGKILL) &&
		      waitpid(doomed[items], NULL, WUNTRACED) > 0);
	put_word();
}

static const struct kind {
	const char *name;
	void (*open)(void);
	void (*put)(void);
	void (*get)(void);
} kinds[] = {
	{ "pipe", open_pipe, put_word, get_word },
	{ "full-pipe", fill_pipe, get_page, put_page },
	{ "socket", open_pair, put_word, get_word },
	{ "accept", open_listener, connect_once, accept_once },
	{ "eventfd", open_eventfd, put_word, get_word },
	{ "epoll", open_epoll, put_word, get_event },
	{ "condition", open_pipe, signal_once, await_signal },
	{ "wait", make_children, put_word, reap_once },
	{ "killed", make_doomed, put_after_kills, get_word },
}, *kind;

static void *take(void *unused)
{
	kind->get();
	sem_post(&taken);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	bool burst = argc > 3;
	pthread_t thread;

	for (size_t i = 0; argc >= 3 && i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(argv[1], kinds[i].name))
			kind = &kinds[i];
	}
	if (!kind)
		errx(2, "usage: herd KIND THREADS [burst]");
	threads = number(argv[2]);
	CHECK(threads <= MAX_THREADS && !sem_init(&taken, 0, 0));
	CHECK(!pthread_attr_init(&attributes) &&
	      !pthread_attr_setstacksize(&attributes, STACK_SIZE));
	kind->open();
	for (unsigned long i = 0; i < threads; i++)
		CHECK(!pthread_create(&thread, &attributes, take, NULL));
	usleep(100000);

	for (unsigned long i = 0; i < threads; i++) {
		kind->put();
		CHECK(burst || !sem_wait(&taken));
	}
	for (unsigned long i = 0; burst && i < threads; i++)
		CHECK(!sem_wait(&taken));
	for (size_t i = 1; doomed[0] && i < ARRAY_SIZE(doomed); i += 2)
		kill(doomed[i], SIGKILL);
	printf("%lu taken\n", threads);
	return 0;
}
