// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "core.h"
#include "state.h"

/* The job may be stopped during one look at the terminal, which then sees the shell's input. */
#define LOOKS	3

static int open_terminal(void)
{
	return open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

bool sched_is_stop_signal(int number)
{
	return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* A SIGSTOP for the job can come during the change of group. Its SIGCONT then would not. */
static void make_group(void)
{
	static const struct itimerspec often = { { 0, 100 * NS_PER_MS }, { 0, 100 * NS_PER_MS } };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	timer_t timer;
	bool timed = !timer_create(CLOCK_MONOTONIC, &event, &timer);

	if (timed)
		timer_settime(timer, 0, &often, NULL);
	setpgid(0, 0);
	if (timed)
		timer_delete(timer);
}

void sched_leave_job(void)
{
	static const int stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };
	int terminal = open_terminal();

	if (terminal >= 0) {
		ioctl(terminal, TIOCNOTTY);
		close(terminal);
	}
	make_group();
	/* Discard any that is pending, since the job's SIGCONT will not come here. */
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		signal(stops[i], SIG_IGN);
		signal(stops[i], SIG_DFL);
	}
}

/* A transfer of no bytes meets the kernel's own check. Returns -ENOTTY for any other file. */
static int pass_job_check(struct detpmu_sched *sched, const struct detpmu_file *file, bool writes)
{
	int terminal, err = -ENOTTY;
	unsigned int device;
	char none = 0;

	if (!S_ISCHR(file->mode) || major(file->rdev) == MEM_MAJOR)
		return err;
	terminal = open_terminal();
	if (terminal < 0)
		return err;
	if (file->rdev == makedev(TTYAUX_MAJOR, 0) ||
	    (!ioctl(terminal, TIOCGDEV, &device) && file->rdev == device)) {
		do
			err = (writes ? write(terminal, &none, 0) : read(terminal, &none, 0)) ?
			      -errno : 0;
		while (err == -EINTR && !sched->halting);
	}
	close(terminal);
	return err;
}

static void rearm_read(struct thread *thread, struct call *call)
{
	struct detpmu_file file;

	if (!sched_file(thread, (int)call->args[0], &file))
		pass_job_check(thread->sched, &file, false);
	sched_sleep_on(thread, (int)call->args[0], POLLIN, 0, thread->wait.resume);
}

int sched_await_foreground(struct thread *thread, const struct detpmu_file *file, bool writes)
{
	int err = pass_job_check(thread->sched, file, writes);

	if (err != -ENOTTY && !writes)
		thread->wait.rearm = rearm_read;
	return err == -EIO ? err : 0;
}

bool sched_stop_job(struct thread *thread, const struct call *call)
{
	int number = (int)call->args[1];

	if (call->nr != SYS_kill || (pid_t)call->args[0] || !sched_is_stop_signal(number) ||
	    getpgid(thread->process->pid) != thread->sched->child)
		return false;
	kill(0, number);
	return true;
}

static bool sleeps_again(struct thread *thread)
{
	struct wait *wait = &thread->wait;

	if (!wait->rearm || wait->replayed || (long)thread->state->u.call.result <= 0)
		return false;
	wait->rearm(thread, &thread->call);
	return sched_detour(thread, wait->sleep.nr, wait->sleep.args, 0) == DETPMU_EXIT_BLOCKED;
}

bool sched_confirm_arrival(struct thread *thread)
{
	struct thread **link = &thread->sched->arrivals;

	for (int look = 1; !sleeps_again(thread); look++) {
		if (look == LOOKS)
			return true;
	}
	while (*link != thread)
		link = &(*link)->next_arrival;
	*link = thread->next_arrival;
	thread->arrived = false;
	return false;
}
