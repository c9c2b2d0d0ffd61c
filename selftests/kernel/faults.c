// SPDX-License-Identifier: GPL-2.0
/* What else happens on a machine, while a thread is counting, being stepped, or parked. */
#include <pthread.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../lib/endure.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define CGROUPS		"/tmp/detpmu-cgroups"
#define FROZEN		CGROUPS "/frozen"

#define SYSLOG_ACTION_READ_ALL	3
#define SYSLOG_ACTION_CLEAR	5

BACKEND_FIXTURE(fault);

static void freeze_cgroup(TEST_ARGS, struct subject *subject, enum activity activity)
{
	char pid[16];

	snprintf(pid, sizeof(pid), "%d", subject->pid);
	ASSERT_TRUE(proc_put(FROZEN "/cgroup.procs", pid));
	ASSERT_TRUE(proc_put(FROZEN "/cgroup.freeze", "1"));
	usleep(5000);
	ASSERT_TRUE(proc_put(FROZEN "/cgroup.freeze", "0"));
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

#define PERF_PERIOD	100003

/* On POWER, newer kernels refuse only perf's first event, and let the next at the counters. */
#ifdef __powerpc64__
#define PERF_MAY_GET_IN	true
#else
#define PERF_MAY_GET_IN	false
#endif

static void start_and_stop_others(TEST_ARGS, struct subject *subject, enum activity activity)
{
	static bool refused;
	int perf = refused ? -1 : neighbour_perf_record(subject->pid, PERF_PERIOD);

	if (subject->state->backend == DETPMU_BACKEND_DIRECT && !refused) {
		ASSERT_EQ(-EBUSY, perf < 0 ? -errno : perf);
		refused = PERF_MAY_GET_IN;
	}
	if (subject->state->backend == DETPMU_BACKEND_SHARED)
		ASSERT_LE(0, perf);
	neighbour_watchdog(false);
	neighbour_watchdog(true);
	usleep(random_magnitude(3000));
	close(perf);
	neighbour_watchdog(false);
}

BACKEND_TEST(fault, perf_and_the_watchdog_start_and_stop)
{
	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	endure(_metadata, context, start_and_stop_others);
	/* A watchdog that was kept out must not have given up for good. */
	close_context(context);
	proc_wait_until_module_idle();
	EXPECT_TRUE(!lab_machine()->pmu || (neighbour_watchdog(true) && neighbour_watchdog(false)));
}

PLAIN_FIXTURE(intruder);

DIRECT_TEST(intruder, is_kept_out_or_the_count_is_in_doubt)
{
	struct loop loop;

	if (!lab_machine())
		SKIP(return, "could upset perf on this machine");
	loop_init(&loop, 7000000);
	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		struct subject subject = { 0 };
		uint64_t target;
		int perf = -1;

		start(_metadata, context, &subject, "loop", loop.rounds);
		reach(_metadata, &subject, loop.first);
		target = set_going(_metadata, context, &subject, activity);
		for (int tries = 0; tries < 2 && perf < 0; tries++)
			perf = neighbour_perf_record(subject.pid, PERF_PERIOD);
		ASSERT_TRUE(perf < 0 || PERF_MAY_GET_IN);
		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		if (!subject.state->doubts) {
			target += 10 * PERF_PERIOD;
			ASSERT_LE(0, detpmu_thread_run_to(subject.thread, target));
		}
		if (perf < 0 || !subject.state->doubts) {
			expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
			expect_loop(_metadata, &subject, &loop);
		}
		close(perf);
		detpmu_thread_close(subject.thread);
		reap(_metadata, subject.pid);
	}
}

/*
 * The kernel sends an NMI to every other CPU that is busy, for a backtrace. No overflow may be due
 * meanwhile: the kernel would take that NMI for its own, and then complain of the real one.
 */
static void send_nmi(TEST_ARGS, const struct context *context, struct subject *subject,
		     enum activity activity)
{
	if (activity != COUNTING)
		set_going(_metadata, context, subject, activity);
	else
		ASSERT_EQ(0, run_with(subject, DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
	ASSERT_TRUE(proc_put("/proc/sysrq-trigger", "l"));
	if (activity == COUNTING)
		ASSERT_EQ(0, detpmu_thread_interrupt(subject->thread));
	ASSERT_EQ(activity == COUNTING ? DETPMU_EXIT_INTERRUPTED : DETPMU_EXIT_REACHED,
		  detpmu_thread_wait(subject->thread));
}

BACKEND_TEST(fault, foreign_nmis_reach_their_owner)
{
	static char log[1 << 17];
	struct subject subject = { 0 };
	struct loop loop;
	int found = 0;

	if (!lab_machine())
		SKIP(return, "would fill this machine's log");
	if (!noise_pin(0, 1) || !noise_pin(0, 0) || access("/proc/sysrq-trigger", W_OK))
		SKIP(return, "needs two CPUs");
	ASSERT_EQ(0, klogctl(SYSLOG_ACTION_CLEAR, NULL, 0));
	loop_init(&loop, UINT32_MAX);
	start(_metadata, context, &subject, "loop", loop.rounds);
	ASSERT_TRUE(noise_pin(subject.pid, 1));
	reach(_metadata, &subject, loop.first);
	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		send_nmi(_metadata, context, &subject, activity);
		expect_loop(_metadata, &subject, &loop);
		reach(_metadata, &subject,
		      subject.state->position.count + sized(context, 100000, 100));
		expect_loop(_metadata, &subject, &loop);
	}
	abandon(_metadata, &subject);
	ASSERT_LT(0, klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1));
	for (char *at = log; (at = strstr(at, "NMI backtrace for cpu 1")); at++)
		found++;
	EXPECT_EQ(NR_ACTIVITIES, found);
}

#ifdef __x86_64__
static uint64_t nmis_taken(TEST_ARGS)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[512], *at = NULL;
	uint64_t sum = 0;

	ASSERT_NE(NULL, file);
	while (!at && fgets(line, sizeof(line), file))
		at = strstr(line, "NMI:");
	fclose(file);
	ASSERT_NE(NULL, at);
	at += strlen("NMI:");
	for (long cpu = sysconf(_SC_NPROCESSORS_ONLN); cpu; cpu--)
		sum += strtoull(at, &at, 10);
	return sum;
}

PLAIN_FIXTURE(late_nmi);

/*
 * Each system call looks at the counter, and the margin always holds one. So stepping begins in
 * time, and a late NMI finds the thread being stepped, or parked. It sees only some of them.
 */
DEFINE_TEST(late_nmi, finds_the_thread_stepping_or_parked, "late",
	    open_context(_metadata, &self->context, DETPMU_BACKEND_DIRECT))
{
	uint64_t stretch = workload_symbol("sparse", "stretch"), rounds = 2000;
	uint64_t first = workload_symbol("sparse", "round_at"), target = first;
	uint64_t period = workload_symbol("sparse", "main_per_round");
	uint64_t nmis = nmis_taken(_metadata), seen = 0;
	struct subject subject = { 0 };

	if (!lab_quirk("late-pmi"))
		SKIP(return, "needs the quirk late-pmi");
	start(_metadata, context, &subject, "sparse", rounds);
	while ((target += random_between(3 * period, 5 * period)) < first + rounds * period) {
		ASSERT_LE(0, run_with(&subject, target, DETPMU_RUN_MARGIN, period));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		ASSERT_EQ((target - first) / period * stretch +
			  MIN((target - first) % period, stretch),
			  subject.state->regs.r[REG_VAR_A]);
		seen += subject.state->cost.interrupts;
	}
	finish(_metadata, &subject, workload_count("sparse", "main", rounds));
	EXPECT_LT(seen, nmis_taken(_metadata) - nmis);
}
#endif

/* A new thread stands just after its clone, and goes back to make that call an exec of "loop". */
static void aim_at_exec(TEST_ARGS, const struct subject *thread, uint64_t stack)
{
	static const int args[] = { REG_ARGS };
	struct detpmu_regs regs = thread->state->regs;
	struct command loop;
	ssize_t size;

	workload_command(&loop, "loop", 0);
	size = (ssize_t)strlen(loop.path) + 1;
	regs.pc -= SYSCALL_SIZE;
	regs.r[REG_NUMBER] = __NR_execve;
	regs.r[args[0]] = stack - sizeof(loop.path);
	regs.r[args[1]] = stack + sizeof(long);
	regs.r[args[2]] = 0;
	ASSERT_EQ(size, detpmu_thread_write(thread->thread, regs.r[args[0]], loop.path, size));
	ASSERT_EQ(0, detpmu_thread_set_regs(thread->thread, &regs));
}

BACKEND_TEST(fault, a_second_thread_execs)
{
	for (enum activity activity = 0; activity < NR_ACTIVITIES; activity++) {
		struct subject leader = { 0 }, second;
		uint64_t stack, target;
		struct loop loop;

		loop_init(&loop, sized(context, 50000000, 50000));
		start(_metadata, context, &leader, "thread", loop.rounds);
		stack = leader.state->regs.r[REG_STACK];
		ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(leader.thread, DETPMU_FOREVER));
		adopt(_metadata, &leader, &second);
		aim_at_exec(_metadata, &second, stack);
		target = set_going(_metadata, context, &leader, activity);

		ASSERT_EQ(DETPMU_EXIT_EXEC, detpmu_thread_run_to(second.thread, DETPMU_FOREVER));
		EXPECT_EQ(1, second.state->u.exec.previous.count);
		EXPECT_EQ(leader.pid, second.state->tid);
		while (detpmu_thread_wait(leader.thread) == DETPMU_EXIT_REACHED)
			usleep(1000);
		ASSERT_EQ(DETPMU_EXIT_EXITED, leader.state->reason);
		EXPECT_GE(target, leader.state->position.count);
		/* This must not kill the thread that has taken over its id. */
		detpmu_thread_close(leader.thread);

		second.pid = leader.pid;
		reach(_metadata, &second, sized(context, 100003, 103));
		expect_loop(_metadata, &second, &loop);
		abandon(_metadata, &second);
	}
}

TEST_HARNESS_MAIN
