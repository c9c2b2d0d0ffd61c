// SPDX-License-Identifier: GPL-2.0
/* What else happens on a machine, while a thread is counting, being stepped, or parked. */
#include <pthread.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "../lib/fixture.h"
#include "../lib/noise.h"

#define CGROUPS		"/tmp/detpmu-cgroups"
#define FROZEN		CGROUPS "/frozen"

BACKEND_FIXTURE(fault);

enum activity {
	COUNTING,
	STEPPING,
	PARKED,
	NR_ACTIVITIES,
};

typedef void trouble_t(TEST_ARGS, struct subject *subject, enum activity activity);

/* Returns the position that the subject is on its way to, or stands at. */
static uint64_t set_going(TEST_ARGS, const struct context *context, const struct subject *subject,
			  enum activity activity)
{
	uint64_t target = subject->state->position.count;

	if (activity == PARKED) {
		target += 100;
		reach(_metadata, subject, target);
	} else if (activity == STEPPING) {
		target += 5000;
		ASSERT_EQ(0, run_with(subject, target, DETPMU_RUN_NOWAIT | DETPMU_RUN_MARGIN,
				      5000));
	} else {
		target += sized(context, 5000000, 5000);
		ASSERT_EQ(0, run_with(subject, target, DETPMU_RUN_NOWAIT, 0));
	}
	usleep(random_magnitude(3000));
	return target;
}

/* Each stop is exact afterwards, and the program, once let go, ends as it should. */
static void endure(TEST_ARGS, const struct context *context, trouble_t *trouble)
{
	int rounds = NR_ACTIVITIES * (soaking() ? 10 : 1);
	struct subject subject = { .survives = true };
	struct loop loop;

	loop_init(&loop, (rounds / NR_ACTIVITIES + 1) * sized(context, 5100000, 11000));
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	for (int round = 0; round < rounds; round++) {
		enum activity activity = round % NR_ACTIVITIES;
		uint64_t target = set_going(_metadata, context, &subject, activity);

		trouble(_metadata, &subject, activity);
		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		expect_loop(_metadata, &subject, &loop);
	}
	/* A trace flag that was left would kill it. */
	set_going(_metadata, context, &subject, STEPPING);
	detpmu_thread_close(subject.thread);
	ASSERT_EQ(0, reap(_metadata, subject.pid));
}

static bool put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool done = write(fd, text, strlen(text)) == (ssize_t)strlen(text);

	close(fd);
	return done;
}

static void suspend(TEST_ARGS, struct subject *subject, enum activity activity)
{
	ASSERT_TRUE(put("/sys/power/state", "freeze"))
		TH_LOG("cannot freeze the tasks: %s", strerror(errno));
}

BACKEND_TEST(fault, suspend_freezes_and_thaws_it)
{
	if (!lab_machine())
		SKIP(return, "would suspend this machine");
	if (!put("/sys/module/suspend/parameters/pm_test_delay", "0") ||
	    !put("/sys/power/pm_test", "freezer"))
		SKIP(return, "this kernel has no pm_test");
	endure(_metadata, context, suspend);
	put("/sys/power/pm_test", "none");
}

static void freeze_cgroup(TEST_ARGS, struct subject *subject, enum activity activity)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", subject->pid);
	ASSERT_TRUE(put(FROZEN "/cgroup.procs", pid));
	ASSERT_TRUE(put(FROZEN "/cgroup.freeze", "1"));
	usleep(5000);
	ASSERT_TRUE(put(FROZEN "/cgroup.freeze", "0"));
}

BACKEND_TEST(fault, its_cgroup_is_frozen)
{
	if (!lab_machine())
		SKIP(return, "would mount cgroups on this machine");
	mkdir(CGROUPS, 0700);
	if (mount("none", CGROUPS, "cgroup2", 0, NULL))
		SKIP(return, "this kernel has no cgroups");
	ASSERT_EQ(0, mkdir(FROZEN, 0700));
	endure(_metadata, context, freeze_cgroup);
	EXPECT_EQ(0, rmdir(FROZEN));
	EXPECT_EQ(0, umount(CGROUPS));
}

static void stop_and_continue(TEST_ARGS, struct subject *subject, enum activity activity)
{
	ASSERT_EQ(0, kill(subject->pid, SIGSTOP));
	usleep(random_magnitude(3000));
	ASSERT_EQ(0, kill(subject->pid, SIGCONT));
}

BACKEND_TEST(fault, it_is_stopped_and_continued)
{
	endure(_metadata, context, stop_and_continue);
}

static void wait_under_job_control(TEST_ARGS, struct subject *subject, enum activity activity)
{
	pid_t noise = noise_job_control(getpid());

	usleep(3000);
	while (detpmu_thread_wait(subject->thread) == -EINTR)
		;
	noise_end(noise);
}

BACKEND_TEST(fault, its_controller_is_stopped_and_continued)
{
	pid_t controller = fork();

	/* The harness would take a stop of its own child for the test's end. */
	ASSERT_LE(0, controller);
	if (!controller) {
		endure(_metadata, context, wait_under_job_control);
		_exit(0);
	}
	EXPECT_EQ(0, reap(_metadata, controller));
}

/* As gdb or strace does: attach, move it on a little, and detach. A parked thread holds that up. */
static _Noreturn void be_debugger(pid_t pid, enum __ptrace_request resume, int told)
{
	int status;

	if (ptrace(PTRACE_SEIZE, pid, 0, 0) || ptrace(PTRACE_INTERRUPT, pid, 0, 0) ||
	    write(told, "x", 1) != 1)
		_exit(1);
	for (int stops = 0; waitpid(pid, &status, __WALL) == pid && WIFSTOPPED(status); stops++) {
		if (stops == 20)
			_exit(ptrace(PTRACE_DETACH, pid, 0, 0) ? 1 : 0);
		if (ptrace(resume, pid, 0, 0) ||
		    (resume != PTRACE_SINGLESTEP && ptrace(PTRACE_INTERRUPT, pid, 0, 0)))
			break;
	}
	_exit(1);
}

static void debug(TEST_ARGS, const struct context *context, enum __ptrace_request resume)
{
	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		struct subject subject = { 0 };
		uint64_t target;
		struct loop loop;
		pid_t debugger;
		int told[2], status;
		char byte;

		loop_init(&loop, UINT32_MAX);
		start(_metadata, context, &subject, "loop", loop.rounds);
		reach(_metadata, &subject, loop.first);
		target = set_going(_metadata, context, &subject, activity);
		ASSERT_EQ(0, pipe(told));
		debugger = fork();
		if (!debugger)
			be_debugger(subject.pid, resume, told[1]);
		close(told[1]);
		ASSERT_EQ(1, read(told[0], &byte, 1));
		close(told[0]);

		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		do {
			expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
			expect_loop(_metadata, &subject, &loop);
			target += random_magnitude(sized(context, 100000, 100));
			ASSERT_LE(0, detpmu_thread_run_to(subject.thread, target));
		} while (!waitpid(debugger, &status, WNOHANG));
		EXPECT_EQ(0, status);
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		expect_loop(_metadata, &subject, &loop);
		abandon(_metadata, &subject);
	}
}

BACKEND_TEST(fault, a_debugger_steps_it)
{
	debug(_metadata, context, PTRACE_SINGLESTEP);
}

BACKEND_TEST(fault, a_tracer_follows_its_calls)
{
	debug(_metadata, context, PTRACE_SYSCALL);
}

BACKEND_TEST(fault, it_is_killed)
{
	for (int round = 0; round < NR_ACTIVITIES * (soaking() ? 30 : 2); round++) {
		struct subject subject = { 0 };
		uint64_t target;

		start(_metadata, context, &subject, "loop", UINT32_MAX / 2);
		target = set_going(_metadata, context, &subject, round % NR_ACTIVITIES);
		ASSERT_EQ(0, kill(subject.pid, SIGKILL));
		ASSERT_EQ(SIGKILL, reap(_metadata, subject.pid));
		while (detpmu_thread_wait(subject.thread) == DETPMU_EXIT_REACHED)
			usleep(1000);
		ASSERT_EQ(DETPMU_EXIT_EXITED, subject.state->reason);
		EXPECT_EQ(SIGKILL, subject.state->u.exited.status);
		EXPECT_GE(target, subject.state->position.count);
		detpmu_thread_close(subject.thread);
	}
}

/* The descriptor is in flight, and in no table, for a while. It comes back under its number. */
static void pass_around(TEST_ARGS, struct subject *subject, enum activity activity)
{
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))), byte = 0;
	struct iovec data = { &byte, 1 };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
	int fd = detpmu_thread_fd(subject->thread), ends[2], received;

	*rights = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	ASSERT_EQ(1, sendmsg(ends[0], &message, 0));
	ASSERT_EQ(fd, dup2(ends[0], fd));
	usleep(random_magnitude(3000));
	ASSERT_EQ(1, recvmsg(ends[1], &message, 0));
	memcpy(&received, CMSG_DATA(rights), sizeof(received));
	ASSERT_EQ(fd, dup3(received, fd, O_CLOEXEC));
	close(received);
	close(ends[0]);
	close(ends[1]);
}

BACKEND_TEST(fault, its_descriptor_is_passed_on)
{
	endure(_metadata, context, pass_around);
}

static void *wait_on(void *fd)
{
	return (void *)(long)ioctl(*(int *)fd, DETPMU_WAIT, 0);
}

static void close_under_a_waiter(TEST_ARGS, struct subject *subject, enum activity activity)
{
	int copy = dup(detpmu_thread_fd(subject->thread));
	pthread_t waiter;
	void *result;

	ASSERT_EQ(0, pthread_create(&waiter, NULL, wait_on, &copy));
	usleep(random_magnitude(3000));
	close(copy);
	ASSERT_EQ(0, pthread_join(waiter, &result));
	/* It may have come too late, and found no descriptor. */
	EXPECT_TRUE((long)result == DETPMU_EXIT_REACHED || (long)result == -1);
}

BACKEND_TEST(fault, a_duplicate_is_closed_in_mid_call)
{
	endure(_metadata, context, close_under_a_waiter);
}

TEST_HARNESS_MAIN
