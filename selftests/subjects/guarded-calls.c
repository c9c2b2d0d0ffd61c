// SPDX-License-Identifier: GPL-2.0
/* The calls that "guarded" makes, with the kernel's own structures. stdin must be a terminal. */
#include <asm/termbits.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "guarded.h"

#ifdef SYS__newselect
#undef SYS_select
#define SYS_select	SYS__newselect
#endif

#ifdef SYS_stat64
#undef SYS_stat
#undef SYS_lstat
#undef SYS_fstat
#define SYS_stat	SYS_stat64
#define SYS_lstat	SYS_lstat64
#define SYS_fstat	SYS_fstat64
#define SYS_newfstatat	SYS_fstatat64
#define STAT_SIZE	104
#define TIMEX_SIZE	128
#else
#define STAT_SIZE	144
#define TIMEX_SIZE	208
#endif

#define NO_CLOCK	10
#define TIME_SIZE	sizeof(long[2])
#define USAGE_SIZE	sizeof(long[18])
#define SIGINFO_SIZE	sizeof(siginfo_t)

static const long zero[2], brief[2] = { 0, 1000 }, ages[2] = { 1000, 0 }, negative[2] = { -1, 0 };
static const long overfull[2] = { 0, 1000000000 }, over_a_second[2] = { 0, 1500000 };
static const long disarmed[4], distant[4] = { 0, 0, 1000, 0 }, bad_period[4] = { 0, 0, 1, -1 };
static const int64_t wide_brief[2] = { 0, 1000 };
#ifdef SYS_timer_gettime64
static const int64_t wide_disarmed[4];
#endif
static const unsigned long empty_set = 1UL << EMPTY, both_set = 1UL << EMPTY | 1UL << READY;
static const unsigned long unused_set = 1UL << UNUSED, first_cpu = 1, no_cpu;
static const unsigned long table_set[TABLE_ROOM / LONG_BIT] = { 1UL << EMPTY };
static const uint64_t no_signals;
static const uint32_t futex_word;
static const char root[] = "/", missing[] = "/missing", own_stdin[] = "/proc/self/fd/0";
static const struct pollfd idle_polls[] = { { EMPTY, POLLIN, -1 }, { -1, POLLIN, -1 } };
static const struct pollfd ready_polls[] = { { EMPTY, POLLIN, -1 }, { READY, POLLIN, -1 } };
static const struct sigevent silent = { .sigev_notify = SIGEV_NONE };
static const struct winsize window = { .ws_row = 24, .ws_col = 80 };

static unsigned long user_signal[MASK_SIZE / sizeof(long)] = { 1UL << (SIGUSR1 - 1) };
static struct futex_waitv waiter = { .flags = FUTEX_32 };
static struct termios modes;
static char scratch[DATA_SIZE];
static const struct iovec endless[] = { { scratch, 1 }, { scratch, SIZE_MAX } };
static const struct iovec two_pieces[] = { { scratch, 1 }, { scratch, 1 } };
static pid_t child;
static bool interrupting;

static void on_alarm(int number)
{
}

/* Again and again, since the first signal may come before the call. */
void interrupt(void)
{
	interrupting = true;
	CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL));
}

static void live_child(void)
{
	child = fork();
	CHECK(child >= 0);
	while (!child)
		pause();
}

static void dead_child(void)
{
	siginfo_t info;

	live_child();
	CHECK(!kill(child, SIGKILL) && !waitid(P_PID, child, &info, WEXITED | WNOWAIT));
}

static void raise_signal(void)
{
	CHECK(!raise(SIGUSR1));
}

static void rewind_files(void)
{
	CHECK(!lseek(DIRECTORY, 0, SEEK_SET) && !lseek(CPU_LIST, 0, SEEK_SET));
}

static void refill(int from, int to)
{
	int waiting;

	while (!ioctl(from, FIONREAD, &waiting) && waiting)
		CHECK(read(from, scratch, sizeof(scratch)) > 0);
	CHECK(write(to, data, sizeof(data)) == sizeof(data));
}

void fill_pipe(void)
{
	refill(PIPE, PIPE_END);
}

void fill_socket(void)
{
	refill(SOCKET, SOCKET_END);
}

static void expire_timer(void)
{
	CHECK(!timerfd_settime(TIMER, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL));
}

void clean_up_trial(void)
{
	if (interrupting)
		CHECK(!setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	if (child && !kill(child, SIGKILL))
		CHECK(waitpid(child, NULL, 0) == child);
	close_range(STDERR_FILENO + 1, EMPTY - 1, 0);
	interrupting = false;
	child = 0;
}

static const struct trial polls[] = {
	{ CALL(poll, " idle", IN(idle_polls), N(2), N(1)) },
	{ CALL(poll, " at once", IN(idle_polls), N(2), N(0)) },
	{ CALL(poll, " ready", IN(ready_polls), N(2), N(1000)) },
	{ CALL(poll, " of none", IN(ready_polls), N(0), N(1)) },
	{ CALL(poll, " of too many", IN(ready_polls), N(INT_MAX), N(1)) },
	{ CALL(poll, " interrupted", IN(idle_polls), N(2), N(-1)), interrupt },
	{ CALL(ppoll, " idle", IN(idle_polls), N(2), TIMEOUT(brief), IN(no_signals), N(8)) },
	{ CALL(ppoll, " ready", IN(ready_polls), N(2), IN_AS(ages, VARIES)) },
	{ CALL(ppoll, " overfull", IN(ready_polls), N(2), IN(overfull)) },
	{ CALL(ppoll, " odd mask", N(ready_polls), N(2), N(0), IN(no_signals), N(4)) },
	{ CALL(select, " idle", N(EMPTY + 1), IN(empty_set), N(0), IN(empty_set), TIMEOUT(brief)) },
	{ CALL(select, " at once", N(EMPTY + 1), IN(empty_set), N(0), N(0), TIMEOUT(zero)) },
	{ CALL(select, " ready", N(READY + 1), IN_AS(both_set, REQUIRED), N(0), N(0),
	       IN_AS(over_a_second, REQUIRED | VARIES)) },
	{ CALL(select, " below a set bit", N(READY), IN(both_set), N(0), N(0), TIMEOUT(brief)) },
	{ CALL(select, " of none", N(0), IN(both_set), N(0), N(0), N(zero)) },
	{ CALL(select, " of fewer than none", N(-1), IN(both_set), N(0), N(0), N(brief)) },
	{ CALL(select, " of 4096", N(4096), IN(table_set), N(0), N(0), TIMEOUT(brief)) },
	{ CALL(select, " of the most", N(INT_MAX), IN(table_set), N(0), N(0), TIMEOUT(brief)) },
	{ CALL(select, " closed", N(UNUSED + 1), IN(unused_set), N(0), N(0), N(brief)) },
	{ CALL(select, " negative", N(READY + 1), IN(both_set), N(0), N(0), IN(negative)) },
	{ CALL(select, " interrupted", N(4096), IN(table_set), N(0), N(0), IN_AS(ages, VARIES)),
	  interrupt },
	{ CALL(pselect6, " idle", N(4096), IN(table_set), N(0), N(0), TIMEOUT(brief), IN(zero)) },
	{ CALL(pselect6, " overfull", N(READY + 1), IN(both_set), N(0), N(0), IN(overfull)) },
	{ CALL(epoll_wait, " idle", N(EPOLL_EMPTY), OUT(32), N(2), N(1)) },
	{ CALL(epoll_wait, " ready", N(EPOLL_READY), OUT(sizeof(struct epoll_event)), N(1), N(9)) },
	{ CALL(epoll_wait, " for none", N(EPOLL_READY), OUT(32), N(0), N(1)) },
	{ CALL(epoll_wait, " on a pipe", N(EMPTY), OUT(32), N(2), N(1)) },
	{ CALL(epoll_pwait, "", N(EPOLL_EMPTY), OUT(32), N(2), N(1), IN(no_signals), N(8)) },
	{ CALL(epoll_pwait2, "", N(EPOLL_EMPTY), OUT(32), N(2), TIMEOUT(wide_brief)) },
#ifdef SYS__newselect
	{ CALL(_newselect, " of nothing", N(0), N(0), N(0), N(0), TIMEOUT(brief)) },
#endif
#ifdef SYS_ppoll_time64
	{ CALL(ppoll_time64, "", IN(idle_polls), N(2), TIMEOUT(wide_brief)) },
	{ CALL(pselect6_time64, "", N(4096), IN(table_set), N(0), N(0), TIMEOUT(wide_brief)) },
#endif
	{}
};

static const struct trial sleeps[] = {
	{ CALL(nanosleep, "", IN(brief), OUT(TIME_SIZE)) },
	{ CALL(nanosleep, " overfull", IN(overfull), OUT(TIME_SIZE)) },
	{ CALL(nanosleep, " interrupted", N(ages), OUT(TIME_SIZE)), interrupt },
	{ CALL(clock_nanosleep, "", N(CLOCK_MONOTONIC), N(0), IN(brief), OUT(TIME_SIZE)) },
	{ CALL(clock_nanosleep, " interrupted", N(CLOCK_REALTIME), N(0), N(ages), OUT(TIME_SIZE)),
	  interrupt },
	{ CALL(clock_nanosleep, " until", N(CLOCK_REALTIME), N(TIMER_ABSTIME), IN(ages),
	       OUT(TIME_SIZE)) },
	{ CALL(clock_nanosleep, " raw", N(CLOCK_MONOTONIC_RAW), N(0), N(brief)) },
	{ CALL(clock_nanosleep, " coarse", N(CLOCK_REALTIME_COARSE), N(0), N(brief)) },
	{ CALL(clock_nanosleep, " thread", N(CLOCK_THREAD_CPUTIME_ID), N(0), N(brief)) },
	{ CALL(clock_nanosleep, " no clock", N(NO_CLOCK), N(0), N(brief)) },
	{ CALL(futex, "", IN(futex_word), N(FUTEX_WAIT_PRIVATE), N(0), TIMEOUT(brief)) },
	{ CALL(futex, " negative", N(&futex_word), N(FUTEX_WAIT), N(0), TIMEOUT(negative)) },
	{ CALL(futex_waitv, "", IN(waiter), N(1), N(0), TIMEOUT(wide_brief), N(CLOCK_MONOTONIC)) },
	{ CALL(futex_waitv, " boot", N(&waiter), N(1), N(0), N(wide_brief), N(CLOCK_BOOTTIME)) },
	{ CALL(rt_sigtimedwait, " idle", IN(user_signal), OUT(SIGINFO_SIZE), TIMEOUT(brief),
	       N(MASK_SIZE)) },
	{ CALL(rt_sigtimedwait, "", N(user_signal), OUT(SIGINFO_SIZE), N(ages), N(MASK_SIZE)),
	  raise_signal },
	{ CALL(wait4, " with no child", N(-1), OUT(sizeof(int)), N(0), OUT(USAGE_SIZE)) },
	{ CALL(wait4, " too soon", N(-1), N(scratch), N(WNOHANG), OUT(USAGE_SIZE)), live_child },
	{ CALL(wait4, "", N(-1), N(scratch), N(0), OUT(USAGE_SIZE)), dead_child, true },
	{ CALL(waitid, " too soon", N(P_ALL), N(0), OUT(SIGINFO_SIZE), N(WEXITED | WNOHANG),
	       OUT(USAGE_SIZE)), live_child },
	{ CALL(waitid, "", N(P_ALL), N(0), N(0), N(WEXITED | WNOHANG), OUT(USAGE_SIZE)),
	  dead_child },
#ifdef SYS_clock_nanosleep_time64
	{ CALL(clock_nanosleep_time64, "", N(CLOCK_MONOTONIC), N(0), IN(wide_brief), OUT(16)) },
	{ CALL(rt_sigtimedwait_time64, "", N(user_signal), N(0), TIMEOUT(wide_brief),
	       N(MASK_SIZE)) },
	{ CALL(futex_time64, "", N(&futex_word), N(FUTEX_WAIT), N(0), TIMEOUT(wide_brief)) },
#endif
	{}
};

/* Its first member asks for no change. */
#define TIMEX	{ .size = TIMEX_SIZE, .flags = FIRST_IS_ZERO }

static const struct trial clocks[] = {
	{ CALL(clock_gettime, "", N(CLOCK_REALTIME), OUT(TIME_SIZE)) },
	{ CALL(clock_gettime, " thread", N(CLOCK_THREAD_CPUTIME_ID), OUT(TIME_SIZE)) },
	{ CALL(clock_gettime, " no clock", N(NO_CLOCK), OUT(TIME_SIZE)) },
	{ CALL(clock_getres, "", N(CLOCK_MONOTONIC), OUT(TIME_SIZE)) },
	{ CALL(clock_getres, " no clock", N(NO_CLOCK), OUT(TIME_SIZE)) },
	{ CALL(gettimeofday, "", OUT(TIME_SIZE), OUT(sizeof(struct timezone))) },
	{ CALL(time, "", OUT(sizeof(long))), NULL, true },
	{ CALL(times, "", OUT(sizeof(long[4]))), NULL, true },
	{ CALL(getrusage, "", N(RUSAGE_SELF), OUT(USAGE_SIZE)) },
	{ CALL(getrusage, " children", N(RUSAGE_CHILDREN), OUT(USAGE_SIZE)) },
	{ CALL(getrusage, " of nobody", N(7), OUT(USAGE_SIZE)) },
	{ CALL(adjtimex, "", TIMEX), NULL, true },
	{ CALL(clock_adjtime, "", N(CLOCK_REALTIME), TIMEX), NULL, true },
	{ CALL(clock_adjtime, " monotonic", N(CLOCK_MONOTONIC), TIMEX) },
	{ CALL(clock_adjtime, " no clock", N(NO_CLOCK), TIMEX) },
	{ CALL(clock_settime, " monotonic", N(CLOCK_MONOTONIC), IN(zero)) },
	{ CALL(clock_settime, " overfull", N(CLOCK_REALTIME), IN(overfull)) },
	{ CALL(settimeofday, " overfull", IN_AS(overfull, REQUIRED)) },
#ifdef SYS_clock_gettime64
	{ CALL(clock_settime64, " monotonic", N(CLOCK_MONOTONIC), IN(wide_brief)) },
	{ CALL(clock_adjtime64, " no clock", N(NO_CLOCK),
	       { .size = 208, .flags = FIRST_IS_ZERO }) },
	{ CALL(clock_gettime64, "", N(CLOCK_REALTIME), OUT(16)) },
	{ CALL(clock_getres_time64, "", N(CLOCK_REALTIME), OUT(16)) },
#endif
	{}
};

static const struct trial timers[] = {
	{ CALL(getitimer, "", N(ITIMER_REAL), OUT(2 * TIME_SIZE)) },
	{ CALL(getitimer, " of no kind", N(3), OUT(2 * TIME_SIZE)) },
	{ CALL(setitimer, "", N(ITIMER_PROF), IN(disarmed), OUT(2 * TIME_SIZE)) },
	{ CALL(setitimer, " negative", N(ITIMER_REAL), IN_AS(bad_period, REQUIRED), N(scratch)) },
	{ CALL(timer_create, "", N(CLOCK_MONOTONIC), IN(silent), OUT(sizeof(int))) },
	{ CALL(timer_create, " raw", N(CLOCK_MONOTONIC_RAW), N(&silent), OUT(sizeof(int))) },
	{ CALL(timer_settime, "", N(0), N(0), IN(distant), OUT(2 * TIME_SIZE)) },
	{ CALL(timer_settime, " negative", N(0), N(0), N(bad_period), OUT(2 * TIME_SIZE)) },
	{ CALL(timer_gettime, "", N(0), OUT(2 * TIME_SIZE)) },
	{ CALL(timer_gettime, " of no timer", N(-1), OUT(2 * TIME_SIZE)) },
	{ CALL(timer_getoverrun, "", N(0)) },
	{ CALL(timer_delete, " of no timer", N(77)) },
	{ CALL(alarm, "", N(0)) },
	{ CALL(timerfd_create, " raw", N(CLOCK_MONOTONIC_RAW)), NULL, true },
	{ CALL(timerfd_create, " TAI", N(CLOCK_TAI)), NULL, true },
	{ CALL(timerfd_settime, "", N(TIMER), N(0), IN(distant), OUT(2 * TIME_SIZE)) },
	{ CALL(timerfd_settime, " negative", N(TIMER), N(0), N(bad_period), OUT(2 * TIME_SIZE)) },
	{ CALL(timerfd_gettime, "", N(TIMER), OUT(2 * TIME_SIZE)) },
	{ CALL(timerfd_gettime, " of a pipe", N(EMPTY), OUT(2 * TIME_SIZE)) },
	{ CALL(read, " timer", N(TIMER), N(scratch), N(16)), expire_timer },
	{ CALL(read, " timer short", N(TIMER), OUT(4), N(4)), expire_timer },
#ifdef SYS_timer_gettime64
	{ CALL(timer_settime64, "", N(0), N(0), IN(wide_disarmed), OUT(32)) },
	{ CALL(timerfd_settime64, "", N(TIMER), N(0), IN(wide_disarmed), OUT(32)) },
	{ CALL(timer_gettime64, "", N(0), OUT(32)) },
	{ CALL(timerfd_gettime64, "", N(TIMER), OUT(32)) },
#endif
	{}
};

static const struct trial machine[] = {
	{ CALL(getcpu, "", OUT(sizeof(int)), OUT(sizeof(int))) },
	{ CALL(sched_getaffinity, "", N(0), N(sizeof(long)), OUT(sizeof(long))) },
	{ CALL(sched_getaffinity, " odd", N(0), N(sizeof(long) + 1), OUT(16)) },
	{ CALL(sched_getaffinity, " of nobody", N(-1), N(sizeof(long)), OUT(sizeof(long))) },
	{ CALL(sched_setaffinity, "", N(0), N(sizeof(long)), IN(first_cpu)) },
	{ CALL(sched_setaffinity, " to none", N(0), N(sizeof(long)), IN(no_cpu)) },
	{ CALL(sysinfo, "", OUT(sizeof(struct sysinfo))) },
	{ CALL(getrandom, "", OUT(DATA_SIZE), N(DATA_SIZE)) },
	{ CALL(getrandom, " odd", OUT(DATA_SIZE), N(3)) },
	{ CALL(getrandom, " nothing", OUT(DATA_SIZE), N(0)) },
	{ CALL(getrandom, " bad flags", OUT(DATA_SIZE), N(DATA_SIZE), N(0x100)) },
	{ CALL(read, " random", N(RANDOM), OUT(DATA_SIZE), N(DATA_SIZE)) },
	{ CALL(read, " random endless", N(RANDOM), OUT(DATA_SIZE), N(-1)) },
	{ CALL(readv, " random", N(RANDOM), VECTOR(DATA_SIZE), N(2)) },
	{ CALL(readv, " random list", N(RANDOM), IN(two_pieces), N(2)) },
	{ CALL(readv, " random endless", N(RANDOM), N(endless), N(2)) },
	{ CALL(readv, " random too many", N(RANDOM), N(two_pieces), N(IOV_MAX + 1)) },
	{ CALL(preadv, " random negative", N(RANDOM), VECTOR(DATA_SIZE), N(2), N(-1), N(-1)) },
	{ CALL(preadv2, " random", N(RANDOM), VECTOR(DATA_SIZE), N(2), N(-1), N(-1)) },
	{ CALL(read, " CPUs", N(CPU_LIST), OUT(DATA_SIZE), N(DATA_SIZE)), rewind_files },
	{ CALL(read, " CPUs short", N(CPU_LIST), OUT(2), N(2)), rewind_files },
	{ CALL(preadv, " CPUs", N(CPU_LIST), VECTOR(4), N(2), N(1)) },
	{ CALL(preadv, " CPUs at the end", N(CPU_LIST), IN(two_pieces), N(2), N(100)) },
	{ CALL(pread64, " CPUs negative", N(CPU_LIST), OUT(4), N(4), N(-1), N(-1), N(-1)) },
	{}
};

static const struct trial files[] = {
	{ CALL(stat, "", IN(root), OUT(STAT_SIZE)) },
	{ CALL(stat, " missing", IN(missing), OUT(STAT_SIZE)) },
	{ CALL(lstat, "", IN(root), OUT(STAT_SIZE)) },
	{ CALL(fstat, "", N(STDIN_FILENO), OUT(STAT_SIZE)) },
	{ CALL(fstat, " closed", N(UNUSED), OUT(STAT_SIZE)) },
	{ CALL(newfstatat, "", N(AT_FDCWD), IN(own_stdin), OUT(STAT_SIZE)) },
	{ CALL(statx, "", N(AT_FDCWD), IN(root), N(0), N(STATX_BASIC_STATS),
	       OUT(sizeof(struct statx))) },
	{ CALL(statx, " missing", N(AT_FDCWD), N(missing), N(0), N(STATX_BASIC_STATS),
	       OUT(sizeof(struct statx))) },
#ifdef SYS_stat64
	{ CALL(stat64, " missing", IN(missing), OUT(STAT_SIZE)) },
	{ CALL(lstat64, " a link", N(own_stdin), OUT(STAT_SIZE)) },
	{ CALL(fstat64, " a pipe", N(EMPTY), OUT(STAT_SIZE)) },
	{ CALL(fstatat64, " bad flags", N(AT_FDCWD), N(root), OUT(STAT_SIZE), N(1)) },
#endif
	{ CALL(getdents64, "", N(DIRECTORY), OUT(128), N(128)), rewind_files },
	{ CALL(getdents64, " short", N(DIRECTORY), OUT(8), N(8)), rewind_files },
	{ CALL(getdents, "", N(DIRECTORY), OUT(128), N(128)), rewind_files },
	{ CALL(readlink, "", IN(own_stdin), OUT(4), N(4)) },
	{ CALL(readlink, " into nothing", N(own_stdin), OUT(4), N(0)) },
	{ CALL(utimensat, "", N(DIRECTORY), N(0), IN(distant)) },
	{ CALL(utimensat, " negative", N(DIRECTORY), N(0), IN(bad_period)) },
	{}
};

static const struct trial transfers[] = {
	{ CALL(read, "", N(PIPE), OUT(DATA_SIZE), N(DATA_SIZE)), fill_pipe },
	{ CALL(read, " more", N(PIPE), OUT(128), N(128)), fill_pipe },
	{ CALL(read, " nothing", N(EMPTY), OUT(DATA_SIZE), N(0)) },
	{ CALL(read, " interrupted", N(EMPTY), OUT(DATA_SIZE), N(DATA_SIZE)), interrupt },
	{ CALL(read, " the wrong end", N(EMPTY_END), OUT(DATA_SIZE), N(DATA_SIZE)) },
	{ CALL(readv, "", N(PIPE), VECTOR(DATA_SIZE), N(2)), fill_pipe },
	{ CALL(readv, " endless", N(EMPTY), N(endless), N(2)) },
	{ CALL(write, "", N(PIPE_END), IN(data), N(DATA_SIZE)), fill_pipe },
	{ CALL(writev, "", N(PIPE_END), IN_AS(data, INDIRECT), N(2)), fill_pipe },
	{ CALL(recvfrom, " all", N(SOCKET), OUT(DATA_SIZE), N(DATA_SIZE), N(MSG_WAITALL)),
	  fill_socket },
	{ CALL(recvfrom, " peek", N(SOCKET), OUT(128), N(128), N(MSG_PEEK)), fill_socket },
	{ CALL(sendto, "", N(SOCKET_END), IN(data), N(DATA_SIZE)), fill_socket },
	{}
};

static const struct trial terminal[] = {
	{ CALL(ioctl, " TCGETS", N(STDIN_FILENO), N(TCGETS), OUT(sizeof(modes))) },
	{ CALL(ioctl, " TCSETS", N(STDIN_FILENO), N(TCSETS), IN(modes)) },
#ifdef TCGETS2
	{ CALL(ioctl, " TCGETS2", N(STDIN_FILENO), N(TCGETS2), OUT(sizeof(struct termios2))) },
#endif
	{ CALL(ioctl, " TIOCGWINSZ", N(STDIN_FILENO), N(TIOCGWINSZ), OUT(sizeof(window))) },
	{ CALL(ioctl, " TIOCSWINSZ", N(STDIN_FILENO), N(TIOCSWINSZ), IN(window)) },
	{ CALL(ioctl, " FIONREAD", N(STDIN_FILENO), N(FIONREAD), OUT(sizeof(int))) },
	{ CALL(ioctl, " TCFLSH", N(STDIN_FILENO), N(TCFLSH), N(7)) },
	{ CALL(ioctl, " TCXONC", N(STDIN_FILENO), N(TCXONC), N(7)) },
	{ CALL(ioctl, " on no terminal", N(STDOUT_FILENO), N(TCGETS), OUT(sizeof(modes))) },
	{ CALL(lseek, "", N(STDIN_FILENO), N(0), N(SEEK_CUR)) },
	{ CALL(lseek, " from nowhere", N(STDIN_FILENO), N(0), N(7)) },
	{}
};

const struct family families[] = {
	{ "polls", polls }, { "sleeps", sleeps }, { "clocks", clocks }, { "timers", timers },
	{ "machine", machine }, { "files", files }, { "transfers", transfers },
	{ "terminal", terminal }, { "changes", change_trials }, { "lookups", lookup_trials },
	{ "processes", process_trials }, { "sockets", socket_trials }, { "ipc", ipc_trials }, {}
};

void move(int fd, int number)
{
	CHECK(fd >= 0 && dup2(fd, number) == number && !close(fd));
}

static void make_pair(int first)
{
	int ends[2];

	CHECK(first == SOCKET ? !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : !pipe(ends));
	move(ends[0], first);
	move(ends[1], first + 1);
}

void prepare_trials(void)
{
	struct epoll_event event = { .events = EPOLLIN };
	int timer;

	closefrom(STDERR_FILENO + 1);
	for (int first = EMPTY; first <= SOCKET; first += 2)
		make_pair(first);
	refill(READY, READY_END);
	move(epoll_create1(0), EPOLL_EMPTY);
	move(epoll_create1(0), EPOLL_READY);
	CHECK(!epoll_ctl(EPOLL_READY, EPOLL_CTL_ADD, READY, &event));
	move(timerfd_create(CLOCK_MONOTONIC, 0), TIMER);
	CHECK(!mkdir("empty", 0700) || errno == EEXIST);
	move(open("empty", O_RDONLY), DIRECTORY);
	move(open("/dev/urandom", O_RDONLY), RANDOM);
	move(open("/sys/devices/system/cpu/online", O_RDONLY), CPU_LIST);
	move(dup(EMPTY), HIGH);

	CHECK(!syscall(SYS_timer_create, CLOCK_MONOTONIC, &silent, &timer) && !timer);
	CHECK(!syscall(SYS_rt_sigprocmask, SIG_BLOCK, user_signal, NULL, MASK_SIZE));
	CHECK(!ioctl(STDIN_FILENO, TCGETS, &modes));
	handle(SIGALRM, on_alarm, 0);
	waiter.uaddr = (uintptr_t)&futex_word;
}
