// SPDX-License-Identifier: GPL-2.0
/* Each kind of timer. These modes hold on plain Linux too. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#include "posix.h"

static struct itimerspec every(int64_t interval, int64_t first)
{
	return (struct itimerspec){ to_timespec(interval), to_timespec(first) };
}

static timer_t make_timer(clockid_t clock, int notify, int signal, int value)
{
	struct sigevent event = {
		.sigev_notify = notify, .sigev_signo = signal, .sigev_value.sival_int = value,
	};
	timer_t timer;

	event._sigev_un._tid = gettid();
	CHECK(!timer_create(clock, &event, &timer));
	return timer;
}

static void arm(timer_t timer, int flags, int64_t interval, int64_t first)
{
	struct itimerspec period = every(interval, first);

	CHECK(!timer_settime(timer, flags, &period, NULL));
}

static volatile sig_atomic_t ticks;

static void tick(int signal)
{
	ticks++;
}

MODE(timer_alarm)
{
	int64_t began = now();

	handle(SIGALRM, tick, 0);
	CHECK(!alarm(50) && alarm(1) == 50);
	FAILS(pause(), EINTR);
	CHECK(lasted(began, SECOND) && ticks == 1 && !alarm(0));
}

MODE(timer_interval)
{
	struct itimerval period = { { 0, NAP / 1000 }, { 0, NAP / 1000 } }, left;
	int64_t began = now();

	handle(SIGALRM, tick, 0);
	CHECK(!setitimer(ITIMER_REAL, &period, NULL));
	while (ticks < 3)
		pause();
	CHECK(lasted(began, 3 * NAP) && !getitimer(ITIMER_REAL, &left));
	CHECK(left.it_interval.tv_usec == NAP / 1000 && left.it_value.tv_usec <= NAP / 1000);
	period.it_value.tv_usec = 1000000;
	FAILS(setitimer(ITIMER_REAL, &period, NULL), EINVAL);
}

MODE(timer_of_cpu_time)
{
	struct itimerval period = { .it_value = { 0, 500 } };
	timer_t timer = make_timer(CLOCK_THREAD_CPUTIME_ID, SIGEV_SIGNAL, SIGUSR1, 0);

	handle(SIGVTALRM, tick, 0);
	handle(SIGUSR1, tick, 0);
	CHECK(!setitimer(ITIMER_VIRTUAL, &period, NULL));
	arm(timer, 0, 0, MS);
	nap();
	CHECK(!ticks);
	while (ticks < 2)
		work(1000);
	CHECK(now_on(CLOCK_THREAD_CPUTIME_ID) >= MS);
}

static __thread volatile sig_atomic_t own_ticks;

static void own_tick(int signal)
{
	own_ticks++;
	ticks++;
}

static void *be_profiled(void *unused)
{
	while (ticks < 3)
		work(1000);
	CHECK(own_ticks >= 3);
	return NULL;
}

MODE(timer_profiles_the_busy_thread)
{
	handle(SIGPROF, own_tick, 0);
	CHECK(!setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL));
	join(start(be_profiled, NULL));
}

static void *make_calls(void *unused)
{
	while (!ticks) {
		now();
		work(100);
	}
	return NULL;
}

MODE(timer_signals_the_first_thread)
{
	handle(SIGALRM, own_tick, 0);
	for (int round = 1; round <= 3; round++) {
		pthread_t thread = start(make_calls, NULL);

		ualarm(20, 0);
		join(thread);
		CHECK(own_ticks == round);
		ticks = 0;
	}
}

MODE(timer_overruns)
{
	timer_t timer = make_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGRTMIN, 7);
	struct timespec until, no_time = {};
	sigset_t set = block(SIGRTMIN);
	int64_t first = now() + NAP;
	siginfo_t info;

	arm(timer, TIMER_ABSTIME, 4 * NAP, first);
	until = to_timespec(first + 14 * NAP);
	CHECK(!clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL));
	CHECK(sigwaitinfo(&set, &info) == SIGRTMIN && info.si_code == SI_TIMER && info.si_int == 7);
	CHECK(timer_getoverrun(timer) == 3);
	FAILS(sigtimedwait(&set, NULL, &no_time), EAGAIN);
	CHECK(sigwaitinfo(&set, &info) == SIGRTMIN && !timer_getoverrun(timer));
	CHECK(!timer_delete(timer));
	FAILS(timer_getoverrun(timer), EINVAL);
}

MODE(timer_shares_a_signal)
{
	sigset_t set = block(SIGRTMIN);
	int64_t first = now() + NAP;
	int seen[2] = {};
	siginfo_t info;

	arm(make_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGRTMIN, 0), TIMER_ABSTIME, NAP, first);
	arm(make_timer(CLOCK_MONOTONIC, SIGEV_SIGNAL, SIGRTMIN, 1), TIMER_ABSTIME, NAP, first);
	for (int i = 0; i < 6; i++) {
		CHECK(sigwaitinfo(&set, &info) == SIGRTMIN);
		seen[info.si_int]++;
	}
	CHECK(seen[0] == 3 && seen[1] == 3);
}

/* If this signal went to the process, the first thread would die of it. */
static void *await_own_timer(void *unused)
{
	sigset_t set = block(SIGUSR1);
	int64_t began = now();

	arm(make_timer(CLOCK_REALTIME, SIGEV_THREAD_ID, SIGUSR1, 0), 0, 0, NAP);
	CHECK(sigwaitinfo(&set, NULL) == SIGUSR1 && lasted(began, NAP));
	return NULL;
}

MODE(timer_for_a_thread)
{
	join(start(await_own_timer, NULL));
}

MODE(timer_with_no_signal)
{
	timer_t timer = make_timer(CLOCK_MONOTONIC, SIGEV_NONE, 0, 0);
	struct itimerspec left;

	arm(timer, 0, 0, AGES);
	nap();
	CHECK(!timer_gettime(timer, &left) && left.it_value.tv_sec == AGES / SECOND - 1);
	arm(timer, 0, 0, NAP / 2);
	nap();
	CHECK(!timer_gettime(timer, &left) && !left.it_value.tv_sec && !left.it_value.tv_nsec);
}

static int make_timerfd(int flags, int64_t interval, int64_t first)
{
	struct itimerspec period = every(interval, first);
	int fd = timerfd_create(CLOCK_MONOTONIC, flags);

	CHECK(fd >= 0 && !timerfd_settime(fd, 0, &period, NULL));
	return fd;
}

static uint64_t expiries(int fd)
{
	uint64_t count;

	CHECK(read(fd, &count, sizeof(count)) == sizeof(count));
	return count;
}

MODE(timer_descriptor)
{
	int64_t began = now();
	int original = make_timerfd(0, 4 * NAP, NAP), fd = dup(original);
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	struct itimerspec left, never = {};

	close(original);
	CHECK(expiries(fd) == 1 && lasted(began, NAP));
	usleep(10 * NAP / 1000);
	CHECK(expiries(fd) == 2);
	CHECK(poll(&ready, 1, -1) == 1 && lasted(began, 13 * NAP));
	CHECK(!timerfd_settime(fd, 0, &never, &left) && left.it_interval.tv_nsec == 4 * NAP);
	CHECK(!poll(&ready, 1, 100) && !timerfd_gettime(fd, &left) && !left.it_value.tv_nsec);
	FAILS(timerfd_gettime(STDOUT_FILENO, &left), EINVAL);
}

MODE(timer_descriptor_closed)
{
	int fd = make_timerfd(TFD_NONBLOCK, NAP, NAP), set = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };

	CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) && epoll_wait(set, &event, 1, -1) == 1);
	close(fd);
	CHECK(!epoll_wait(set, &event, 1, 100));
}

MODE(timer_descriptor_inherited)
{
	int fd = make_timerfd(0, 0, NAP);
	pid_t child = checked_fork();

	if (!child)
		_exit(expiries(fd) != 1);
	close(fd);
	CHECK(!reap(child));
}

MODE(timer_descriptor_unread)
{
	int fd = make_timerfd(0, 1000, 1000);

	nap();
	CHECK(expiries(fd) >= NAP / 1000);
}

static void *outlive_first_thread(void *first)
{
	join((pthread_t)first);
	nap();
	_exit(expiries(make_timerfd(0, 0, NAP)) == 1 ? 7 : 1);
}

MODE(timer_descriptor_without_first_thread)
{
	pid_t child = checked_fork();

	if (!child) {
		start(outlive_first_thread, (void *)pthread_self());
		pthread_exit(NULL);
	}
	CHECK(reap(child) == W_EXITCODE(7, 0));
}
