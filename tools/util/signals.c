// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "util.h"

static const int taken[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCHLD, SIGPIPE, SIGXFSZ };
static struct sigaction original_actions[ARRAY_SIZE(taken)];
static sigset_t original_mask, taken_mask;
static int events[2];
static _Atomic int told_to_end;
static void (*_Atomic end_hook)(void);
static bool (*_Atomic offer_hook)(int number);

static void queue_event(int number, siginfo_t *info, void *context)
{
	struct signal_event event = {
		.number = number,
		.from_keyboard = info->si_code == SI_KERNEL &&
				 (number == SIGINT || number == SIGQUIT),
	};
	int saved = errno;

	(void)context;
	if (number != SIGCHLD && !told_to_end && !(offer_hook && offer_hook(number))) {
		told_to_end = number;
		if (end_hook)
			end_hook();
	}
	/* A full pipe wakes the loop just as well. */
	if (write(events[1], &event, sizeof(event)) < 0)
		errno = saved;
}

int signals_catch(void)
{
	/* No SA_RESTART: a write to a stalled reader must not outlast SIGTERM. */
	struct sigaction catch = {
		.sa_sigaction = queue_event,
		.sa_flags = SA_SIGINFO | SA_NOCLDSTOP,
	};
	struct sigaction ignore = { .sa_handler = SIG_IGN };

	/* For a second program, what we were given is saved already. */
	if (events[0]) {
		sigprocmask(SIG_BLOCK, &taken_mask, NULL);
		return events[0];
	}
	if (pipe2(events, O_CLOEXEC | O_NONBLOCK))
		die("cannot make a pipe: %s", strerror(errno));

	sigemptyset(&taken_mask);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&taken_mask, taken[i]);
	sigprocmask(SIG_BLOCK, &taken_mask, &original_mask);

	for (size_t i = 0; i < ARRAY_SIZE(taken); i++) {
		struct sigaction *original = &original_actions[i];
		bool fails_a_write = taken[i] == SIGPIPE || taken[i] == SIGXFSZ;

		sigaction(taken[i], fails_a_write ? &ignore : &catch, original);
		/* Under nohup, or in a shell's background, stay deaf as asked. */
		if (original->sa_handler == SIG_IGN && taken[i] != SIGCHLD)
			sigaction(taken[i], original, NULL);
	}
	return events[0];
}

void signals_unblock(void)
{
	sigprocmask(SIG_UNBLOCK, &taken_mask, NULL);
}

void signals_on_end(void (*hook)(void))
{
	end_hook = hook;
}

void signals_offer(bool (*hook)(int number))
{
	static const int others[] = { SIGUSR1, SIGUSR2 };
	struct sigaction catch = { .sa_sigaction = queue_event, .sa_flags = SA_SIGINFO }, before;

	offer_hook = hook;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!sigaction(others[i], NULL, &before) && before.sa_handler == SIG_DFL)
			sigaction(others[i], &catch, NULL);
	}
}

int signals_told_to_end(void)
{
	return told_to_end;
}

bool signals_next(struct signal_event *event)
{
	return read(events[0], event, sizeof(*event)) == sizeof(*event);
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaction(taken[i], &original_actions[i], NULL);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

int signals_write(int fd, const char *data, size_t length)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	bool full = false;

	while (length) {
		ssize_t written;

		if (full || told_to_end) {
			int ready = poll(&room, 1, told_to_end ? SIGNALS_GRACE_MS : -1);

			if (!ready)
				return -EINTR;
			if (ready < 0 && errno == EINTR)
				continue;
		}
		written = write(fd, data, length);
		if (written >= 0) {
			data += written;
			length -= written;
		} else if (errno == EAGAIN) {
			/* The program shares stderr, and may have made it non-blocking. */
			full = true;
		} else if (errno != EINTR) {
			return -errno;
		}
	}
	return 0;
}
