// SPDX-License-Identifier: GPL-2.0
/* Signals between the threads and processes of one program, and cancellation. */
#include <semaphore.h>
#include <sys/signalfd.h>

#include "posix.h"

static volatile sig_atomic_t caught;
static sem_t semaphore;
static int ends[2];

static void count_signal(int signal)
{
	caught++;
	mark('s');
}

static void *signal_later(void *thread)
{
	nap();
	CHECK(!pthread_kill((pthread_t)thread, SIGUSR1));
	return NULL;
}

/* Have SIGUSR1 sent to this thread, once it has blocked. */
static void expect_signal(void)
{
	CHECK(!pthread_detach(start(signal_later, (void *)pthread_self())));
}

/* A child that exits with the first byte that comes down the pipe. */
static pid_t fork_reader(void)
{
	pid_t child = checked_fork();

	if (!child)
		_exit(get(ends[0]));
	return child;
}

MODE(signal_interrupts)
{
	struct timespec left = to_timespec(AGES);
	pid_t child;
	char byte;

	handle(SIGUSR1, count_signal, 0);
	small_pipe(ends);
	CHECK(!sem_init(&semaphore, 0, 0));
	child = fork_reader();

	expect_signal();
	FAILS(waitpid(child, NULL, 0), EINTR);
	put(ends[1], 0);
	CHECK(!reap(child));
	expect_signal();
	FAILS(read(ends[0], &byte, 1), EINTR);
	expect_signal();
	CHECK(write(ends[1], pattern(), LARGE) == 65536);
	expect_signal();
	FAILS(write(ends[1], "x", 1), EINTR);
	expect_signal();
	FAILS(sem_wait(&semaphore), EINTR);
	expect_signal();
	FAILS(pause(), EINTR);
	expect_signal();
	FAILS(nanosleep(&left, &left), EINTR);
	CHECK(left.tv_sec < AGES / SECOND && left.tv_sec > AGES / SECOND / 2 && caught == 7);
}

/* Gives the interrupted call what it was waiting for. */
static void relieve(int signal)
{
	caught++;
	if (caught == 3)
		CHECK(!sem_post(&semaphore));
	else if (caught < 3)
		put(ends[1], 'h');
}

MODE(signal_restarts)
{
	struct timespec time = to_timespec(AGES);
	pid_t child;

	handle(SIGUSR1, relieve, SA_RESTART);
	small_pipe(ends);
	CHECK(!sem_init(&semaphore, 0, 0));
	child = fork_reader();

	expect_signal();
	CHECK(reap(child) == W_EXITCODE('h', 0));
	expect_signal();
	CHECK(get(ends[0]) == 'h');
	expect_signal();
	CHECK(!sem_wait(&semaphore));
	expect_signal();
	FAILS(nanosleep(&time, NULL), EINTR);
	CHECK(caught == 4);
}

MODE(signal_ignored_or_blocked)
{
	struct timespec time = to_timespec(2 * NAP);
	int64_t began = now();
	sigset_t set;

	handle(SIGUSR1, SIG_IGN, 0);
	expect_signal();
	CHECK(!nanosleep(&time, NULL));
	handle(SIGUSR1, count_signal, 0);
	set = block(SIGUSR1);
	expect_signal();
	CHECK(!nanosleep(&time, NULL) && lasted(began, 4 * NAP) && !caught);
	CHECK(!pthread_sigmask(SIG_UNBLOCK, &set, NULL) && caught == 1);
}

static void *spin_until_caught(void *unused)
{
	unsigned int rounds = 0;

	while (caught < 3)
		rounds++;
	mark((char)('a' + rounds % 26));
	return NULL;
}

MODE(signal_to_running_threads)
{
	pthread_t first, second;

	handle(SIGUSR1, count_signal, 0);
	first = start(spin_until_caught, NULL);
	second = start(spin_until_caught, NULL);
	block(SIGUSR1);
	for (int i = 0; i < 3; i++) {
		/* The kernel chooses the thread for the last two. */
		CHECK(i ? !kill(getpid(), SIGUSR1) : !pthread_kill(second, SIGUSR1));
		while (caught == i)
			;
	}
	join(first);
	join(second);
}

MODE(signal_suspend)
{
	sigset_t none, mask;
	pid_t child;

	handle(SIGCHLD, count_signal, 0);
	block(SIGCHLD);
	sigemptyset(&none);
	child = checked_fork();
	if (!child) {
		nap();
		_exit(0);
	}
	FAILS(sigsuspend(&none), EINTR);
	CHECK(caught == 1 && waitpid(child, NULL, WNOHANG) == child);
	CHECK(!pthread_sigmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, SIGCHLD));
}

MODE(signal_wait)
{
	struct timespec brief = to_timespec(NAP), ages = to_timespec(AGES);
	sigset_t set = block(SIGUSR1), queued = block(SIGRTMIN);
	pid_t parent = getpid(), child;
	int64_t began = now();
	siginfo_t info;
	int signal;

	FAILS(sigtimedwait(&set, &info, &brief), EAGAIN);
	CHECK(lasted(began, NAP));
	expect_signal();
	CHECK(!sigwait(&set, &signal) && signal == SIGUSR1);

	child = checked_fork();
	if (!child) {
		nap();
		for (int i = 0; i < 3; i++)
			CHECK(!sigqueue(parent, SIGRTMIN, (union sigval){ .sival_int = i }));
		_exit(0);
	}
	for (int i = 0; i < 3; i++) {
		CHECK(sigtimedwait(&queued, &info, &ages) == SIGRTMIN);
		CHECK(info.si_pid == child && info.si_value.sival_int == i);
	}
	CHECK(!reap(child) && lasted(began, 3 * NAP));
}

MODE(signal_descriptor)
{
	sigset_t set = block(SIGUSR1);
	int fd = signalfd(-1, &set, 0);
	struct signalfd_siginfo info;

	expect_signal();
	CHECK(read(fd, &info, sizeof(info)) == sizeof(info));
	CHECK(info.ssi_signo == SIGUSR1 && (pid_t)info.ssi_pid == getpid());
}

static void *await_pipe(void *unused)
{
	return AS_POINTER(get(ends[0]));
}

static void *await_semaphore(void *unused)
{
	return AS_POINTER(sem_wait(&semaphore));
}

static void *sleep_for_ages(void *unused)
{
	return AS_POINTER(sleep(AGES / SECOND));
}

/* The test gives the branch clock something to count. */
static void *spin(void *rounds)
{
	while (++*(volatile unsigned long *)rounds)
		;
	return NULL;
}

/* A child with a thread in each state. It exits with the first byte that comes down the pipe. */
static pid_t fork_crowd(volatile unsigned long *rounds)
{
	pid_t child;

	*rounds = 0;
	child = checked_fork();
	if (!child) {
		CHECK(!sem_init(&semaphore, 0, 0));
		start(await_semaphore, NULL);
		start(sleep_for_ages, NULL);
		start(spin, (void *)rounds);
		_exit(get(ends[0]));
	}
	while (*rounds < 500)
		;
	return child;
}

MODE(signal_kills)
{
	static const int signals[] = { SIGTERM, SIGKILL, SIGABRT };
	volatile unsigned long *rounds = shared_memory(sizeof(*rounds));

	small_pipe(ends);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		pid_t child = fork_crowd(rounds);

		CHECK(!kill(child, signals[i]) && WTERMSIG(reap(child)) == signals[i]);
		mark((char)('a' + *rounds % 26));
	}
}

static void *fault(void *address)
{
	*(volatile int *)address = 0;
	return NULL;
}

MODE(signal_from_a_fault)
{
	pid_t child = checked_fork();

	if (!child)
		_exit(!join(start(fault, AS_POINTER(8))));
	CHECK(WTERMSIG(reap(child)) == SIGSEGV);
}

MODE(signal_stop_and_continue)
{
	volatile unsigned long *rounds = shared_memory(sizeof(*rounds));
	unsigned long at_stop;
	pid_t child;
	int status;

	small_pipe(ends);
	child = fork_crowd(rounds);
	CHECK(!kill(child, SIGSTOP) && waitpid(child, &status, WUNTRACED) == child);
	CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
	at_stop = *rounds;
	nap();
	CHECK(*rounds == at_stop);

	CHECK(!kill(child, SIGCONT) && waitpid(child, &status, WCONTINUED) == child);
	CHECK(WIFCONTINUED(status));
	while (*rounds == at_stop)
		;
	put(ends[1], 5);
	CHECK(reap(child) == W_EXITCODE(5, 0));
}

MODE(signal_kills_the_stopped)
{
	pid_t child = checked_fork();
	int status;

	if (!child)
		_exit(raise(SIGSTOP));
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	CHECK(!kill(child, SIGKILL) && reap(child) == SIGKILL);
}

static void clean_up(void *unused)
{
	mark('c');
}

static void *with_clean_up(void *function)
{
	pthread_cleanup_push(clean_up, NULL);
	((void *(*)(void *))function)(NULL);
	pthread_cleanup_pop(0);
	return NULL;
}

static void *spin_cancellably(void *unused)
{
	unsigned long rounds = 0;

	CHECK(!pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL));
	return spin(&rounds);
}

static void cancel(void *(*function)(void *), bool once_blocked)
{
	pthread_t thread = start(with_clean_up, function);

	if (once_blocked)
		nap();
	else
		work(1000);
	CHECK(!pthread_cancel(thread) && join(thread) == PTHREAD_CANCELED);
}

MODE(cancel_threads)
{
	small_pipe(ends);
	CHECK(!sem_init(&semaphore, 0, 0));
	cancel(await_pipe, true);
	cancel(await_semaphore, true);
	cancel(sleep_for_ages, true);
	cancel(spin_cancellably, false);
	CHECK(marks('c') == 4);
}
