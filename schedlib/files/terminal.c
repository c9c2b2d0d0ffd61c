// SPDX-License-Identifier: MIT
/* The terminal that the program is shown. What it changes is changed in the real one too. */
#include <asm/termbits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "internal.h"

#define CONTROL(letter)		((letter) & 0x1f)
#define BAUD			38400

struct terminal {
#ifdef TCGETS2
	struct termios2 modes;	/* which begins as a struct termios */
#else
	struct termios modes;
#endif
};

static const struct terminal fresh = { .modes = {
	.c_iflag = ICRNL | IXON | IUTF8,
	.c_oflag = OPOST | ONLCR,
	.c_cflag = B38400 | CS8 | CREAD,
	.c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
	.c_cc = {
		[VINTR] = CONTROL('C'), [VQUIT] = CONTROL('\\'), [VERASE] = 0x7f,
		[VKILL] = CONTROL('U'), [VEOF] = CONTROL('D'), [VMIN] = 1,
		[VSTART] = CONTROL('Q'), [VSTOP] = CONTROL('S'), [VSUSP] = CONTROL('Z'),
		[VREPRINT] = CONTROL('R'), [VDISCARD] = CONTROL('O'), [VWERASE] = CONTROL('W'),
		[VLNEXT] = CONTROL('V'),
	},
	.c_ispeed = BAUD,
	.c_ospeed = BAUD,
} };

static tcflag_t follow(tcflag_t real, tcflag_t old, tcflag_t new)
{
	return (real & ~(old ^ new)) | (new & (old ^ new));
}

/* Only the differences, so that a program which restores its modes restores the user's. */
static void pass_on(int fd, const struct terminal *old, const struct terminal *new)
{
	struct termios real;

	if (ioctl(fd, TCGETS, &real))
		return;
	real.c_iflag = follow(real.c_iflag, old->modes.c_iflag, new->modes.c_iflag);
	real.c_oflag = follow(real.c_oflag, old->modes.c_oflag, new->modes.c_oflag);
	real.c_lflag = follow(real.c_lflag, old->modes.c_lflag, new->modes.c_lflag);
	for (size_t i = 0; i < NCCS; i++)
		if (old->modes.c_cc[i] != new->modes.c_cc[i])
			real.c_cc[i] = new->modes.c_cc[i];
	ioctl(fd, TCSETSW, &real);
}

static long set_modes(struct thread *thread, const struct call *call, size_t size)
{
	struct pinned *pinned = sched_pins(thread);
	const struct terminal old = pinned->terminal ? *pinned->terminal : fresh;
	struct terminal new = old;
	int fd;

	if (sched_read(thread, call->args[2], &new.modes, size))
		return -EFAULT;
	if (!pinned->terminal)
		pinned->terminal = sched_alloc(pinned->sched, sizeof(new));
	if (!pinned->terminal)
		return -ENOMEM;
	*pinned->terminal = new;

	fd = sched_borrow_file(thread, (int)call->args[0]);
	if (fd >= 0) {
		pass_on(fd, &old, &new);
		close(fd);
	}
	return 0;
}

long sched_terminal_ioctl(struct thread *thread, const struct call *call)
{
	static const unsigned short window[4] = { 24, 80 };
	const struct terminal *terminal = sched_pins(thread)->terminal ?: &fresh;
	unsigned short ignored[ARRAY_SIZE(window)];

	switch ((unsigned int)call->args[1]) {
	case TCGETS:
		return sched_write(thread, call->args[2], &terminal->modes, sizeof(struct termios));
	case TCSETS:
	case TCSETSW:
	case TCSETSF:
		return set_modes(thread, call, sizeof(struct termios));
#ifdef TCGETS2
	case TCGETS2:
		return sched_write(thread, call->args[2], &terminal->modes, sizeof(*terminal));
	case TCSETS2:
	case TCSETSW2:
	case TCSETSF2:
		return set_modes(thread, call, sizeof(struct termios2));
#endif
	case TIOCGWINSZ:
		return sched_write(thread, call->args[2], window, sizeof(window));
	case TIOCSWINSZ:
		return sched_read(thread, call->args[2], ignored, sizeof(ignored));
	case TCFLSH:
		return call->args[2] > TCIOFLUSH ? -EINVAL : 0;
	case TCXONC:
		return call->args[2] > TCION ? -EINVAL : 0;
	case TCSBRK:
		return 0;
	default:
		/* As for a terminal that is not the controlling one: there is no job control. */
		return -ENOTTY;
	}
}
