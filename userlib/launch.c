// SPDX-License-Identifier: MIT
/*
 * Starting a program under control. The child writes to a pipe how attaching
 * went, and then, only if the exec fails, why.
 */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

#define LAUNCH_FIRST_SIZE	offsetof(struct detpmu_launch, directory)
#define CURRENT_PERSONALITY	0xffffffff

static void send_status(int fd, int value)
{
	if (write(fd, &value, sizeof(value)) != sizeof(value))
		_exit(127);
}

/* Returns @at_eof if the child ended without sending one. */
static int receive_status(int fd, int at_eof)
{
	ssize_t length;
	int value;

	do
		length = read(fd, &value, sizeof(value));
	while (length < 0 && errno == EINTR);
	return length == sizeof(value) ? value : at_eof;
}

/* By way of copies, since the three may be each other's. */
static int redirect(const int *stdio)
{
	int copies[STDERR_FILENO + 1];

	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		copies[fd] = stdio[fd] < 0 ? -1 : fcntl(stdio[fd], F_DUPFD_CLOEXEC, 3);
		if (stdio[fd] >= 0 && copies[fd] < 0)
			return -errno;
	}
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (copies[fd] >= 0 && dup2(copies[fd], fd) < 0)
			return -errno;
	}
	return 0;
}

static void reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static int prepare_child(const struct detpmu_launch *launch)
{
	int err = launch->stdio ? redirect(launch->stdio) : 0;

	if (err)
		return err;
	if (launch->directory && chdir(launch->directory))
		return -errno;
	if ((launch->flags & DETPMU_LAUNCH_FIXED_LAYOUT) &&
	    personality(personality(CURRENT_PERSONALITY) | ADDR_NO_RANDOMIZE) < 0)
		return -errno;
	if (launch->flags & DETPMU_LAUNCH_RESET_SIGNALS)
		reset_signals();
	return launch->prepare ? launch->prepare(launch->data) : 0;
}

static _Noreturn void run_child(const struct detpmu_launch *launch, struct detpmu_thread *thread,
				int fd)
{
	int err = prepare_child(launch);

	if (!err)
		err = detpmu_thread_attach(thread);
	send_status(fd, err);
	if (!err) {
		execvpe(launch->argv[0], launch->argv, launch->envp ? launch->envp : environ);
		send_status(fd, errno);
	}
	_exit(127);
}

static int await_exec(struct detpmu_launch *launch, struct detpmu_thread *thread, int fd)
{
	int ret = receive_status(fd, -ECHILD);

	if (ret > 0)
		return misuse("launch->prepare must return zero, or a negative errno value");
	if (ret == -EEXIST)
		return fail_because(ret, "the caller is under the control of detpmu, and so is its child");
	if (ret)
		return system_result(ret);
	do
		ret = detpmu_thread_wait(thread);
	while (ret == -EINTR);
	if (ret != DETPMU_EXIT_EXITED)
		return ret < 0 ? ret : 0;

	launch->exec_error = receive_status(fd, 0);
	return system_result(launch->exec_error ? -launch->exec_error : -ECHILD);
}

static int spawn(struct detpmu_launch *launch, struct detpmu_thread *thread)
{
	int ends[2];
	int err;

	if (pipe2(ends, O_CLOEXEC))
		return system_result(-errno);
	launch->pid = fork();
	if (!launch->pid) {
		close(ends[0]);
		run_child(launch, thread, ends[1]);
	}
	err = launch->pid < 0 ? system_result(-errno) : 0;
	close(ends[1]);
	if (!err)
		err = await_exec(launch, thread, ends[0]);
	close(ends[0]);
	return err;
}

static int check_launch(const struct detpmu_launch *launch)
{
	if (launch->flags & ~(DETPMU_THREAD_KILL_ON_CLOSE | DETPMU_LAUNCH_FIXED_LAYOUT |
			      DETPMU_LAUNCH_RESET_SIGNALS))
		return misuse("launch->flags takes only DETPMU_THREAD_KILL_ON_CLOSE and DETPMU_LAUNCH_*");
	if (!launch->argv || !launch->argv[0])
		return misuse("launch->argv names no program");
	for (int fd = 0; launch->stdio && fd <= STDERR_FILENO; fd++) {
		if (launch->stdio[fd] >= 0 && fcntl(launch->stdio[fd], F_GETFD) < 0)
			return fail_because(-EBADF, "launch->stdio has a closed descriptor");
	}
	if (launch->directory && access(launch->directory, X_OK))
		return fail_because(-errno, "launch->directory is missing, or cannot be entered");
	return 0;
}

static int start(struct detpmu_session *session, struct detpmu_launch *launch,
		 struct detpmu_thread **thread)
{
	uint32_t flags = (launch->flags & DETPMU_THREAD_KILL_ON_CLOSE) | DETPMU_THREAD_AT_EXEC;
	struct detpmu_thread *made;
	int err = detpmu_thread_create(session, flags, &made);

	if (err)
		return err;
	err = spawn(launch, made);
	if (!err) {
		*thread = made;
		return 0;
	}

	detpmu_thread_close(made);
	while (launch->pid > 0 && waitpid(launch->pid, NULL, 0) < 0 && errno == EINTR)
		;
	launch->pid = -1;
	return err;
}

int detpmu_launch(struct detpmu_session *session, struct detpmu_launch *launch,
		  struct detpmu_thread **thread)
{
	struct detpmu_launch whole = { 0 };
	int err;

	if (is_null(session) || is_null(launch) || is_null(thread))
		return -EINVAL;
	if (launch->size < LAUNCH_FIRST_SIZE)
		return misuse("launch->size is too small; give it the structure's sizeof");
	memcpy(&whole, launch, MIN(launch->size, sizeof(whole)));
	whole.pid = -1;
	whole.exec_error = 0;
	err = check_launch(&whole) ?: start(session, &whole, thread);
	launch->pid = whole.pid;
	launch->exec_error = whole.exec_error;
	return err;
}
