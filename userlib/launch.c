// SPDX-License-Identifier: MIT
/*
 * Starting a program under control. The child writes to a pipe how attaching
 * went, and then, only if the exec fails, why.
 */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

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

static _Noreturn void run_child(const struct detpmu_launch *launch, struct detpmu_thread *thread,
				int fd)
{
	int err = launch->prepare ? launch->prepare(launch->data) : 0;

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

	if (ret)
		return ret;
	do
		ret = detpmu_thread_wait(thread);
	while (ret == -EINTR);
	if (ret != DETPMU_EXIT_EXITED)
		return ret < 0 ? ret : 0;

	launch->exec_error = receive_status(fd, 0);
	return launch->exec_error ? -launch->exec_error : -ECHILD;
}

static int spawn(struct detpmu_launch *launch, struct detpmu_thread *thread)
{
	int ends[2];
	int err;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	launch->pid = fork();
	if (!launch->pid) {
		close(ends[0]);
		run_child(launch, thread, ends[1]);
	}
	err = launch->pid < 0 ? -errno : 0;
	close(ends[1]);
	if (!err)
		err = await_exec(launch, thread, ends[0]);
	close(ends[0]);
	return err;
}

int detpmu_launch(struct detpmu_session *session, struct detpmu_launch *launch,
		  struct detpmu_thread **thread)
{
	struct detpmu_thread *made;
	int err;

	if (launch->size < sizeof(*launch) || (launch->flags & ~DETPMU_THREAD_KILL_ON_CLOSE) ||
	    !launch->argv || !launch->argv[0])
		return -EINVAL;
	launch->pid = -1;
	launch->exec_error = 0;

	err = detpmu_thread_create(session, launch->flags | DETPMU_THREAD_AT_EXEC, &made);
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
