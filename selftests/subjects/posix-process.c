// SPDX-License-Identifier: GPL-2.0
/* Making threads and processes, ending them, and waiting for that. */
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "posix.h"

static void *mark_thrice(void *letter)
{
	for (int i = 0; i < 3; i++) {
		work(300);
		mark(letter_of(letter));
	}
	return letter;
}

static _Noreturn void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
}

static _Noreturn void *spin_for_ever(void *unused)
{
	for (;;)
		work(100);
}

static pid_t exits_later(int status)
{
	pid_t child = checked_fork();

	if (!child) {
		nap();
		mark('e');
		_exit(status);
	}
	return child;
}

static void *nest(void *letter)
{
	CHECK(join(start(mark_thrice, letter)) == letter);
	return NULL;
}

MODE(process_threads)
{
	in_threads(nest);
	CHECK(marks('a') == 3 && marks('b') == 3 && marks('c') == 3);
}

static void *fork_and_reap(void *letter)
{
	pid_t parent = getpid(), child = checked_fork();

	if (!child) {
		CHECK(getppid() == parent && gettid() == getpid());
		mark_thrice(letter);
		_exit(letter_of(letter));
	}
	CHECK(reap(child) == W_EXITCODE(letter_of(letter), 0));
	return NULL;
}

MODE(process_fork)
{
	in_threads(fork_and_reap);
}

/* NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */
MODE(process_vfork)
{
	pthread_t bystander = start(mark_thrice, AS_POINTER('b'));
	static volatile int ran;
	pid_t child = vfork();

	if (!child) {
		nap();
		ran = 1;
		_exit(3);
	}
	CHECK(ran == 1 && reap(child) == W_EXITCODE(3, 0));
	child = vfork();
	if (!child) {
		ran = 2;
		exec_exit("4");
	}
	CHECK(ran == 2 && reap(child) == W_EXITCODE(4, 0));
	join(bystander);
}

/* NOLINTEND(clang-analyzer-*vfork,clang-analyzer-unix.Vfork) */

MODE(process_spawn)
{
	char **arguments = (char *[]){ "posix", "--exit", "5", NULL };
	pid_t child;

	CHECK(!posix_spawnp(&child, program_invocation_name, NULL, NULL, arguments, environ));
	CHECK(reap(child) == W_EXITCODE(5, 0));
	CHECK(posix_spawn(&child, "/nowhere", NULL, NULL, arguments, environ) == ENOENT);
}

static void *exec_six(void *unused)
{
	work(500);
	exec_exit("6");
}

/* The exec kills the other threads, whatever they are doing, and closes what it should. */
static void exec_among_threads(bool from_second)
{
	int ends[2];
	pid_t child;
	char byte;

	CHECK(!pipe2(ends, O_CLOEXEC));
	child = checked_fork();
	if (!child) {
		start(sleep_for_ever, NULL);
		start(spin_for_ever, NULL);
		FAILS(execl("/nowhere", "nothing", NULL), ENOENT);
		if (from_second)
			join(start(exec_six, NULL));
		else
			exec_six(NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	CHECK(!read(ends[0], &byte, 1) && reap(child) == W_EXITCODE(6, 0));
}

MODE(process_exec)
{
	exec_among_threads(false);
}

MODE(process_exec_from_second_thread)
{
	exec_among_threads(true);
}

static void *exit_thread(void *unused)
{
	mark('t');
	syscall(SYS_exit, 9);
	abort();
}

static void *exit_all(void *unused)
{
	work(500);
	_exit(7);
}

MODE(process_exit_and_exit_group)
{
	pid_t child = checked_fork();

	if (!child) {
		join(start(exit_thread, NULL));
		start(sleep_for_ever, NULL);
		start(spin_for_ever, NULL);
		join(start(exit_all, NULL));
		abort();
	}
	CHECK(reap(child) == W_EXITCODE(7, 0) && marks('t') == 1);
}

static void *outlive(void *first)
{
	join((pthread_t)first);
	nap();
	mark('l');
	return NULL;
}

MODE(process_main_thread_exits_first)
{
	pid_t child = checked_fork();

	if (!child) {
		start(outlive, (void *)pthread_self());
		pthread_exit(NULL);
	}
	CHECK(!reap(child) && marks('l') == 1);
}

MODE(wait_for_any)
{
	int status, seen = 0;

	FAILS(wait(&status), ECHILD);
	for (int i = 0; i < 3; i++)
		exits_later(1 << i);
	while (wait(&status) > 0) {
		seen += WEXITSTATUS(status);
		mark((char)('0' + WEXITSTATUS(status)));
	}
	CHECK(errno == ECHILD && seen == 7);
}

MODE(wait_without_hanging)
{
	struct rusage usage;
	int ends[2], status;
	pid_t child, found;

	small_pipe(ends);
	child = checked_fork();
	if (!child)
		_exit(get(ends[0]));
	CHECK(!waitpid(child, &status, WNOHANG));
	put(ends[1], 8);
	while (!(found = wait4(child, &status, WNOHANG, &usage)))
		work(100);
	CHECK(found == child && status == W_EXITCODE(8, 0));
}

MODE(wait_by_id_and_group)
{
	pid_t first = exits_later(1), second = exits_later(2);
	siginfo_t info;
	int status;

	CHECK(!setpgid(second, second));
	CHECK(!waitid(P_PID, first, &info, WEXITED | WNOWAIT));
	CHECK(info.si_pid == first && info.si_code == CLD_EXITED && info.si_status == 1);
	CHECK(waitpid(-second, &status, 0) == second && status == W_EXITCODE(2, 0));
	CHECK(!waitid(P_ALL, 0, &info, WEXITED) && info.si_pid == first);
	FAILS(waitid(P_ALL, 0, &info, WEXITED), ECHILD);
}

MODE(wait_on_pidfd)
{
	struct pollfd gone = { .events = POLLIN };
	pid_t child = exits_later(3);
	siginfo_t info;

	gone.fd = (int)syscall(SYS_pidfd_open, child, 0);
	CHECK(gone.fd >= 0 && poll(&gone, 1, -1) == 1 && marks('e') == 1);
	CHECK(!waitid(P_PIDFD, gone.fd, &info, WEXITED) && info.si_status == 3);
}

MODE(wait_with_sigchld_ignored)
{
	handle(SIGCHLD, SIG_IGN, 0);
	exits_later(0);
	FAILS(wait(NULL), ECHILD);
	CHECK(marks('e') == 1);
}

MODE(wait_for_an_orphan)
{
	pid_t child;
	int status;

	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	child = checked_fork();
	if (!child) {
		exits_later(4);
		_exit(0);
	}
	CHECK(!reap(child) && wait(&status) > 0 && status == W_EXITCODE(4, 0));
}

static void *wait_for_one(void *letter)
{
	CHECK(wait(NULL) > 0);
	mark(letter_of(letter));
	return NULL;
}

MODE(wait_in_several_threads)
{
	for (int i = 0; i < 3; i++)
		exits_later(0);
	in_threads(wait_for_one);
	FAILS(wait(NULL), ECHILD);
}
