// SPDX-License-Identifier: GPL-2.0
/*
 * outside WAY [ARGUMENT]: programs whose output depends on what comes from outside and when, and
 * their peers. Each makes the file "ready" once it can be reached.
 */
#include <fcntl.h>
#include <ifaddrs.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "sockets.h"

#define ROUNDS		10
#define BULK_BYTES	(600 << 10)
#define SIGNALS		4
#define GIVEN		3

static uint32_t sum;

static void note(const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		sum = sum * 31 + ((const unsigned char *)bytes)[i];
}

static void note_number(long value)
{
	note(&value, sizeof(value));
}

static void be_ready(void)
{
	CHECK(!close(creat("ready", 0644)));
}

static void send_chance(int fd)
{
	char bytes[64];

	CHECK(getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
	CHECK(write(fd, bytes, sizeof(bytes)) == sizeof(bytes));
}

static void *be_client(void *unused)
{
	int fd = connected();
	char bytes[64];

	for (int round = 0; round < ROUNDS; round++) {
		send_chance(fd);
		CHECK(recv(fd, bytes, sizeof(bytes), MSG_WAITALL) == sizeof(bytes));
	}
	close(fd);
	return unused;
}

static void clients(void)
{
	pthread_t threads[CLIENTS];

	for (int i = 0; i < CLIENTS; i++)
		threads[i] = start(be_client, NULL);
	for (int i = 0; i < CLIENTS; i++)
		join(threads[i]);
}

/* Echo for clients outside, and for one of its own threads too. */
static void serve(void)
{
	int listener = bound(SOCK_STREAM), epoll = epoll_create1(0), left = CLIENTS + 1;
	pthread_t own = start(be_client, NULL);

	watch(epoll, listener);
	be_ready();
	while (left) {
		char peer[sizeof(struct sockaddr_storage)] = "";
		socklen_t size = sizeof(peer);
		struct epoll_event event;
		char bytes[64];
		ssize_t got;

		if (!epoll_wait(epoll, &event, 1, 20)) {
			note_number(0);
		} else if (event.data.fd == listener) {
			watch(epoll,
			      accept4(listener, (struct sockaddr *)peer, &size, SOCK_NONBLOCK));
			note(peer, size);
		} else {
			got = read(event.data.fd, bytes, sizeof(bytes));
			CHECK(!got || write(event.data.fd, bytes, got) == sizeof(bytes));
			note(bytes, got);
			left -= !got && !close(event.data.fd);
		}
	}
	join(own);
}

/* Answer one connection with chance, after all that it sends. */
static void answer(void)
{
	int listener = bound(SOCK_STREAM), fd;
	char bytes[4096];

	be_ready();
	fd = accept(listener, NULL, NULL);
	send_chance(fd);
	while (read(fd, bytes, sizeof(bytes)) > 0)
		;
	send_chance(fd);
}

static void ask(void)
{
	static char bulk[BULK_BYTES];
	int fd = connected(), file = open("/proc/self/exe", O_RDONLY), count = 0;
	struct pollfd wanted = { .fd = fd, .events = POLLIN };
	char own[sizeof(struct sockaddr_storage)] = "";
	socklen_t size = sizeof(own);
	char bytes[128];

	CHECK(!getsockname(fd, (struct sockaddr *)own, &size));
	note(own, size);
	CHECK(poll(&wanted, 1, -1) == 1 && !ioctl(fd, FIONREAD, &count) && count == 64);
	CHECK(write(fd, bulk, sizeof(bulk)) == sizeof(bulk));
	CHECK(sendfile(fd, file, NULL, 1000) == 1000 && lseek(file, 0, SEEK_CUR) == 1000);
	CHECK(!shutdown(fd, SHUT_WR));
	CHECK(recv(fd, bytes, sizeof(bytes), MSG_WAITALL) == sizeof(bytes));
	note(bytes, sizeof(bytes));
}

static void datagrams(void)
{
	int fd = bound(SOCK_DGRAM);
	struct sockaddr_in senders[CLIENTS];
	struct mmsghdr messages[CLIENTS];
	struct iovec pieces[CLIENTS];
	char bytes[CLIENTS][64];

	for (int i = 0; i < CLIENTS; i++) {
		pieces[i] = (struct iovec){ bytes[i], sizeof(*bytes) };
		messages[i].msg_hdr = (struct msghdr){
			.msg_name = &senders[i], .msg_namelen = sizeof(*senders),
			.msg_iov = &pieces[i], .msg_iovlen = 1,
		};
	}
	be_ready();
	CHECK(recvmmsg(fd, messages, CLIENTS, 0, NULL) == CLIENTS);
	note(senders, sizeof(senders));
	note(bytes, sizeof(bytes));
	CHECK(sendmmsg(fd, messages, CLIENTS, 0) == CLIENTS);
}

static void send_datagrams(void)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	char bytes[64];

	for (int i = 0; i < CLIENTS; i++) {
		CHECK(getrandom(bytes, sizeof(bytes), 0) == sizeof(bytes));
		CHECK(sendto(fd, bytes, sizeof(bytes), 0, &address.any, length) == sizeof(bytes));
		usleep(2000);
	}
	for (int i = 0; i < CLIENTS; i++) {
		CHECK(recv(fd, bytes, sizeof(bytes), 0) == sizeof(bytes));
		note(bytes, sizeof(bytes));
	}
}

static void interfaces(void)
{
	struct ifaddrs *list;

	CHECK(!getifaddrs(&list));
	for (const struct ifaddrs *at = list; at; at = at->ifa_next)
		puts(at->ifa_name);
}

static volatile unsigned long progress;
static volatile sig_atomic_t caught;

/* The sender waits for this byte, so that no two signals become one. */
static void acknowledge(void)
{
	caught++;
	CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)context;
	note_number((long)progress + signal + info->si_code);
	acknowledge();
}

static sigset_t catch_signals(bool blocked)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	CHECK(!sigaction(SIGUSR1, &action, NULL));
	CHECK(!blocked || !sigprocmask(SIG_BLOCK, &set, NULL));
	be_ready();
	return set;
}

static void *compute(void *unused)
{
	while (caught < SIGNALS)
		progress++;
	return unused;
}

static void signal_computing(void)
{
	catch_signals(false);
	compute(NULL);
}

static void signal_threads(void)
{
	pthread_t other = start(compute, NULL);

	signal_computing();
	join(other);
}

static void signal_suspended(void)
{
	sigset_t none;

	sigemptyset(&none);
	catch_signals(true);
	while (caught < SIGNALS)
		FAILS(sigsuspend(&none), EINTR);
}

static void signal_polling(void)
{
	struct pollfd input = { .fd = STDIN_FILENO };
	sigset_t none;

	sigemptyset(&none);
	catch_signals(true);
	while (caught < SIGNALS)
		FAILS(ppoll(&input, 1, NULL, &none), EINTR);
}

static void signal_awaited(void)
{
	sigset_t set = catch_signals(true);

	while (caught < SIGNALS) {
		CHECK(sigwaitinfo(&set, NULL) == SIGUSR1);
		acknowledge();
	}
}

static void signal_descriptor(void)
{
	sigset_t set = catch_signals(true);
	int fd = signalfd(-1, &set, SFD_NONBLOCK);
	struct signalfd_siginfo info;

	for (; caught < SIGNALS; progress++) {
		if (read(fd, &info, sizeof(info)) > 0)
			acknowledge();
	}
	note_number((long)progress);
}

/* Its child computes until it is killed. */
static void child_killed(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		be_ready();
		compute(NULL);
	}
	CHECK(waitpid(child, &status, 0) == child);
	note_number(status);
}

static void watched(void)
{
	int fd = inotify_init1(0);
	char events[256];
	ssize_t got;

	CHECK(inotify_add_watch(fd, "watched", IN_CREATE) >= 0);
	be_ready();
	got = read(fd, events, sizeof(events));
	CHECK(got > 0);
	note(events, got);
}

/* Count the rounds that it takes for all of stdin to come. */
static void polls_input(void)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;
	char bytes[64];
	ssize_t got = 1;

	watch(epoll, STDIN_FILENO);
	CHECK(!fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK));
	while (got) {
		note_number(epoll_wait(epoll, &event, 1, 5));
		got = read(STDIN_FILENO, bytes, sizeof(bytes));
		note(bytes, got > 0 ? got : 0);
	}
}

/* As a service manager does: stdin is a connection, and descriptor 3 listens. */
static void activate(char **command)
{
	int listener = bound(SOCK_STREAM), pair[2];

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair));
	CHECK(listener == GIVEN && dup2(pair[0], STDIN_FILENO) == STDIN_FILENO);
	execvp(*command, command);
	failed(__FILE__, __LINE__, "the command runs");
}

static void activated(void)
{
	char own[sizeof(struct sockaddr_storage)] = "";
	socklen_t size = sizeof(own);
	char bytes[64];
	int fd;

	note_number(getpeername(STDIN_FILENO, (struct sockaddr *)own, &size));
	size = sizeof(own);
	CHECK(!getsockname(GIVEN, (struct sockaddr *)own, &size));
	note(own, size);
	be_ready();
	for (int client = 0; client < CLIENTS; client++) {
		fd = accept(GIVEN, NULL, NULL);
		while (recv(fd, bytes, sizeof(bytes), MSG_WAITALL) > 0) {
			note(bytes, sizeof(bytes));
			CHECK(write(fd, bytes, sizeof(bytes)) == sizeof(bytes));
		}
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "serve", serve }, { "clients", clients }, { "answer", answer }, { "ask", ask },
		{ "datagrams", datagrams }, { "send-datagrams", send_datagrams },
		{ "interfaces", interfaces }, { "computing", signal_computing },
		{ "threads", signal_threads }, { "suspended", signal_suspended },
		{ "polling", signal_polling }, { "awaited", signal_awaited },
		{ "descriptor", signal_descriptor }, { "child-killed", child_killed },
		{ "watched", watched }, { "polls-input", polls_input },
		{ "activated", activated },
	};

	if (argc > 3 && !strcmp(argv[1], "activate")) {
		aim_at(argv[2]);
		activate(argv + 3);
	}
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(ways); i++) {
		if (strcmp(argv[1], ways[i].name) != 0)
			continue;
		if (argc > 2)
			aim_at(argv[2]);
		ways[i].run();
		printf("sum %08x\n", sum);
		return 0;
	}
	failed(__FILE__, __LINE__, "usage: outside WAY [PORT | PATH]");
}
