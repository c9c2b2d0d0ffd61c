// SPDX-License-Identifier: MIT
/*
 * A timerfd is an eventfd, which reads and polls alike, and which we add to at each expiry.
 * Our copy keeps it alive, so it is dropped as soon as the program is seen to have none.
 */
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "virt.h"

struct timerfd {
	struct countdown countdown;
	struct timerfd *next;
	uint64_t file;		/* its id */
	long event_id;		/* as /proc names it */
	int fd;			/* ours */
	pid_t holder;		/* where the program was last seen to have it */
	int holder_fd;
};

/* Negative if that is no eventfd. */
static long event_id(pid_t tid, int fd)
{
	static const char key[] = "eventfd-id:";
	char text[256] = "";
	const char *found;
	ssize_t length;
	int info;

	snprintf(text, sizeof(text), "/proc/%d/fdinfo/%d", tid, fd);
	info = open(text, O_RDONLY | O_CLOEXEC);
	if (info < 0)
		return -1;
	length = read(info, text, sizeof(text) - 1);
	close(info);
	text[length < 0 ? 0 : length] = 0;
	found = strstr(text, key);
	return found ? strtol(found + strlen(key), NULL, 10) : -1;
}

static bool held_by(struct timerfd *timer, pid_t tid)
{
	const struct dirent *entry;
	bool found = false;
	char path[32];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo", tid);
	fds = opendir(path);
	/* A process that has made itself undumpable may have it. */
	if (!fds)
		return errno == EACCES;
	timer->holder = tid;
	while (!found && (entry = readdir(fds))) {
		timer->holder_fd = (int)strtol(entry->d_name, NULL, 10);
		found = event_id(tid, timer->holder_fd) == timer->event_id;
	}
	closedir(fds);
	return found;
}

static bool is_held(const struct detpmu_sched *sched, struct timerfd *timer)
{
	pid_t searched = 0;

	if (event_id(timer->holder, timer->holder_fd) == timer->event_id)
		return true;
	for (uint32_t number = DETPMU_FIRST_THREAD; detpmu_sched_thread(sched, number); number++) {
		const struct detpmu_state *state = sched_live_state(sched, number);

		if (!state || state->pid == searched)
			continue;
		if (held_by(timer, state->tid))
			return true;
		searched = state->pid;
	}
	return false;
}

static void drop(struct pinned *pinned, struct timerfd *timer)
{
	struct timerfd **link = &pinned->timerfds;

	while (*link != timer)
		link = &(*link)->next;
	*link = timer->next;
	sched_countdown_set(pinned->sched, &timer->countdown, (struct period){}, false);
	close(timer->fd);
	free(timer);
}

void sched_timerfd_sweep(struct pinned *pinned, bool all)
{
	struct timerfd *timer, *next;

	for (timer = pinned->timerfds; timer; timer = next) {
		next = timer->next;
		if (all || !is_held(pinned->sched, timer))
			drop(pinned, timer);
	}
}

static void expire(struct detpmu_sched *sched, struct countdown *countdown, uint64_t times)
{
	struct timerfd *timer = container_of(countdown, struct timerfd, countdown);

	if (is_held(sched, timer))
		eventfd_write(timer->fd, times);
	else
		drop(sched_pinned(sched), timer);
}

static int adopt(struct thread *thread, int fd, const struct clock *clock)
{
	struct pinned *pinned = sched_pins(thread);
	struct detpmu_file file;
	struct timerfd *timer;
	int ours = sched_file(thread, fd, &file) ?: sched_borrow_file(thread, fd);

	if (ours < 0)
		return ours;
	timer = sched_alloc(pinned->sched, sizeof(*timer));
	if (!timer) {
		close(ours);
		return -ENOMEM;
	}
	*timer = (struct timerfd){
		.countdown = { .clock = *clock, .expire = expire },
		.next = pinned->timerfds,
		.file = file.id,
		.event_id = event_id(getpid(), ours),
		.fd = ours,
		.holder = sched_state(thread)->tid,
		.holder_fd = fd,
	};
	pinned->timerfds = timer;
	sched_catch(pinned->sched, SYS_close);
	return 0;
}

static bool drives_timerfds(int clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME ||
	       clock == CLOCK_REALTIME_ALARM || clock == CLOCK_BOOTTIME_ALARM;
}

enum action sched_timerfd_create(struct thread *thread, struct call *call)
{
	unsigned int flags = call->args[1];
	struct clock clock;
	int error;

	if (!drives_timerfds((int)call->args[0]) || (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK)) ||
	    sched_find_clock(thread, (int)call->args[0], &clock))
		return sched_done(call, -EINVAL);
	call->result = sched_call(thread, SYS_eventfd2, 0, flags);
	error = call->result < 0 ? 0 : adopt(thread, (int)call->result, &clock);
	if (error)
		sched_end(sched_of(thread), DETPMU_FAILED, "cannot serve a timerfd: %s%s",
			  strerror(-error), error == -EMFILE ? "; raise ulimit -n" : "");
	return CALL_DONE;
}

static int find(struct thread *thread, const struct call *call, struct timerfd **timer)
{
	struct detpmu_file file;

	if (sched_file(thread, (int)call->args[0], &file))
		return -EBADF;
	for (*timer = sched_pins(thread)->timerfds; *timer; *timer = (*timer)->next)
		if ((*timer)->file == file.id)
			return 0;
	return -EINVAL;
}

static void drain(const struct timerfd *timer)
{
	struct pollfd ready = { .fd = timer->fd, .events = POLLIN };
	eventfd_t count;

	if (poll(&ready, 1, 0) > 0)
		eventfd_read(timer->fd, &count);
}

enum action sched_timerfd_settime(struct thread *thread, struct call *call)
{
	unsigned int flags = call->args[1];
	struct period period, old;
	struct timerfd *timer;
	int error;

	if (flags & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET))
		return sched_done(call, -EINVAL);
	error = sched_read_period(thread, call->nr, call->args[2], false, &period) ?:
		find(thread, call, &timer);
	if (error)
		return sched_done(call, error);

	old = sched_countdown_get(sched_of(thread), &timer->countdown);
	drain(timer);
	sched_countdown_set(sched_of(thread), &timer->countdown, period, flags & TFD_TIMER_ABSTIME);
	if (call->args[3])
		error = sched_write_period(thread, call->nr, call->args[3], false, old);
	return sched_done(call, error);
}

enum action sched_timerfd_gettime(struct thread *thread, struct call *call)
{
	struct timerfd *timer;
	struct period period;
	int error = find(thread, call, &timer);

	if (error)
		return sched_done(call, error);
	period = sched_countdown_get(sched_of(thread), &timer->countdown);
	return sched_done(call, sched_write_period(thread, call->nr, call->args[1], false, period));
}

/* Until our copy goes too, the program's epoll sets would go on reporting it. */
enum action sched_timerfd_close(struct thread *thread, struct call *call)
{
	struct timerfd *timer;

	if (find(thread, call, &timer))
		return CALL_PROCEED;
	sched_perform(thread, call);
	if (!is_held(sched_of(thread), timer))
		drop(sched_pins(thread), timer);
	return CALL_DONE;
}
