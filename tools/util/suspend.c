// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "util.h"

static struct sigaction original_action;
static struct termios original_modes;
static int terminal = -1;

/* In the background the modes are the shell's. */
static bool get_own_modes(struct termios *modes)
{
	return tcgetpgrp(terminal) == getpgrp() && !tcgetattr(terminal, modes);
}

static bool differ(const struct termios *a, const struct termios *b)
{
	return a->c_iflag != b->c_iflag || a->c_oflag != b->c_oflag || a->c_lflag != b->c_lflag ||
	       memcmp(a->c_cc, b->c_cc, sizeof(a->c_cc)) != 0;
}

static void suspend(int number)
{
	struct sigaction ours;
	struct termios modes;
	int saved = errno;
	bool changed = get_own_modes(&modes) && differ(&modes, &original_modes);

	if (changed)
		tcsetattr(terminal, TCSANOW, &original_modes);
	sigaction(number, &original_action, &ours);
	raise(number);
	sigaction(number, &ours, NULL);
	if (changed)
		tcsetattr(terminal, TCSANOW, &modes);
	errno = saved;
}

void suspend_keep_modes(void)
{
	const struct sigaction action = {
		.sa_handler = suspend,
		.sa_flags = SA_NODEFER | SA_RESTART,
	};

	sigaction(SIGTSTP, NULL, &original_action);
	terminal = open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (original_action.sa_handler == SIG_DFL && terminal >= 0 &&
	    get_own_modes(&original_modes))
		sigaction(SIGTSTP, &action, NULL);
}

void suspend_leave_modes(void)
{
	sigaction(SIGTSTP, &original_action, NULL);
	if (terminal >= 0)
		close(terminal);
}
