// SPDX-License-Identifier: GPL-2.0
/* What a controller can do with a thread: wait, interrupt, and change registers and memory. */
#include <poll.h>
#include <pthread.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "../lib/fixture.h"
#include "../lib/proc.h"

#define ENDLESS		(1ULL << 34)
#define NOBODY		1000

BACKEND_FIXTURE(control);

static bool readable(const struct subject *subject, int timeout)
{
	struct pollfd request = { .fd = detpmu_thread_fd(subject->thread), .events = POLLIN };

	return poll(&request, 1, timeout) == 1 && (request.revents & POLLIN);
}

/* Leave the "reader" workload asleep in its read, and return the pipe that feeds it. */
static int block_in_read(TEST_ARGS, const struct context *context, struct subject *subject)
{
	int input[2];

	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	subject->input = input[0];
	start(_metadata, context, subject, "reader", 1);
	close(input[0]);
	reach(_metadata, subject, workload_symbol("reader", "returned_at") - 1);
	ASSERT_EQ(0, run_with(subject, DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
	proc_wait_until_blocked(subject->pid);
	return input[1];
}

BACKEND_TEST(control, first_stop)
{
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", 1);
	EXPECT_EQ(workload_symbol("loop", "_start"), subject.state->regs.pc);
	EXPECT_EQ(DETPMU_STATE_PARKED, subject.state->flags);
	EXPECT_EQ(subject.pid, subject.state->pid);
	EXPECT_EQ(subject.pid, subject.state->tid);
	EXPECT_EQ(subject.pid, subject.state->own_pid);
	EXPECT_EQ(subject.pid, subject.state->own_tid);
	for (size_t index = NR_REGS; index < ARRAY_SIZE(subject.state->regs.r); index++)
		EXPECT_EQ(0, subject.state->regs.r[index]);
	EXPECT_EQ(FD_CLOEXEC, fcntl(detpmu_thread_fd(subject.thread), F_GETFD));

	EXPECT_TRUE(readable(&subject, 0));
	EXPECT_EQ(DETPMU_EXIT_EXEC, detpmu_thread_wait(subject.thread));
	finish(_metadata, &subject, workload_count("loop", "main", 1));
}

BACKEND_TEST(control, interrupt_a_running_thread)
{
	struct subject subject = { 0 };
	struct loop loop;

	loop_init(&loop, ENDLESS);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	for (int moved = 0; moved < (soaking() ? 300 : 30);) {
		uint64_t before = subject.state->position.count;

		/* With and without a target pending. */
		ASSERT_EQ(0, run_with(&subject, moved % 2 ? loop.last : DETPMU_FOREVER,
				      DETPMU_RUN_NOWAIT, 0));
		usleep(random_between(0, 2000));
		ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
		ASSERT_TRUE(readable(&subject, -1));
		ASSERT_EQ(DETPMU_EXIT_INTERRUPTED, detpmu_thread_wait(subject.thread));
		expect_loop(_metadata, &subject, &loop);
		ASSERT_LE(before, subject.state->position.count);
		moved += subject.state->position.count > before;
	}
	reach(_metadata, &subject, subject.state->position.count + sized(context, 100000, 100));
	expect_loop(_metadata, &subject, &loop);
	abandon(_metadata, &subject);
}

BACKEND_TEST(control, interrupt_a_stopped_thread)
{
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", 100);
	reach(_metadata, &subject, 200);
	ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
	ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
	ASSERT_LE(0, detpmu_thread_run_to(subject.thread, 300));
	expect_stop(_metadata, &subject, DETPMU_EXIT_INTERRUPTED, 200);
	/* That stop cancelled the target, and served both requests. */
	finish(_metadata, &subject, workload_count("loop", "main", 100));
}

BACKEND_TEST(control, interrupt_waits_for_a_system_call)
{
	struct subject subject = { 0 };
	int feed = block_in_read(_metadata, context, &subject);

	ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
	EXPECT_FALSE(readable(&subject, 50));
	ASSERT_EQ(1, write(feed, "x", 1));
	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	expect_stop(_metadata, &subject, DETPMU_EXIT_INTERRUPTED,
		    workload_symbol("reader", "returned_at"));
	EXPECT_EQ(workload_symbol("reader", "returned"), subject.state->regs.pc);
	EXPECT_EQ(1, subject.state->regs.r[REG_RESULT]);
	finish(_metadata, &subject, workload_count("reader", "main", 1));
}

static void expect_killed(TEST_ARGS, struct subject *subject, int signal, uint64_t position)
{
	ASSERT_LE(0, detpmu_thread_wait(subject->thread));
	expect_stop(_metadata, subject, DETPMU_EXIT_EXITED, position);
	EXPECT_EQ(signal, subject->state->u.exited.status);
	EXPECT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_wait(subject->thread));
	detpmu_thread_close(subject->thread);
	EXPECT_EQ(signal, reap(_metadata, subject->pid));
}

BACKEND_TEST(control, call_ended_by_a_fatal_signal_does_not_count)
{
	struct subject subject = { 0 };

	block_in_read(_metadata, context, &subject);
	ASSERT_EQ(0, kill(subject.pid, SIGTERM));
	expect_killed(_metadata, &subject, SIGTERM, workload_symbol("reader", "returned_at") - 1);
}

BACKEND_TEST(control, parked_thread_can_be_killed)
{
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", 100);
	reach(_metadata, &subject, 200);
	ASSERT_EQ(0, kill(subject.pid, SIGKILL));
	while (detpmu_thread_wait(subject.thread) == DETPMU_EXIT_REACHED)
		usleep(1000);
	expect_killed(_metadata, &subject, SIGKILL, 200);
}

BACKEND_TEST(control, signal_waits_while_parked)
{
	uint64_t position = workload_symbol("signals", "round_at");
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "signals", 1);
	reach(_metadata, &subject, position);
	ASSERT_EQ(0, kill(subject.pid, SIGUSR2));
	usleep(20000);
	EXPECT_EQ(1U << (SIGUSR2 - 1), proc_status(subject.pid, "ShdPnd"));

	/* The handler runs first, and returns to where the thread was parked. */
	reach(_metadata, &subject, position + workload_symbol("signals", "inner_cost"));
	EXPECT_EQ(workload_symbol("signals", "round"), subject.state->regs.pc);
	EXPECT_EQ(0, proc_status(subject.pid, "ShdPnd"));
	abandon(_metadata, &subject);
}

static void do_nothing(int signal)
{
}

BACKEND_TEST(control, signal_to_the_controller)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec often = { { 0, 20000000 }, { 0, 20000000 } };
	struct sigaction action = { .sa_handler = do_nothing };
	struct subject subject = { 0 };
	timer_t timer;
	int input[2];

	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	subject.input = input[0];
	start(_metadata, context, &subject, "reader", 1);
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	ASSERT_EQ(0, timer_settime(timer, 0, &often, NULL));
	EXPECT_EQ(-EINTR, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	EXPECT_EQ(-EINTR, detpmu_thread_wait(subject.thread));
	ASSERT_EQ(0, timer_delete(timer));

	ASSERT_EQ(1, write(input[1], "x", 1));
	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	expect_exit(_metadata, &subject, workload_count("reader", "main", 1));
}

BACKEND_TEST(control, set_registers)
{
	struct subject subject = { 0 };
	struct detpmu_regs regs;
	struct loop loop;

	loop_init(&loop, ENDLESS);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	regs = subject.state->regs;
	regs.r[REG_VAR_A] = 1000;
	regs.r[REG_LEFT] = 5;
	regs.pc = loop.pc[1];
	ASSERT_EQ(0, detpmu_thread_set_regs(subject.thread, &regs));
	EXPECT_EQ(0, memcmp(&regs, &subject.state->regs, sizeof(regs)));

	/* The first round has lost its first instruction, the one that adds to A. */
	reach(_metadata, &subject, loop.first + 2 * LOOP_PERIOD - 1);
	EXPECT_EQ(loop.pc[0], subject.state->regs.pc);
	EXPECT_EQ(1001, subject.state->regs.r[REG_VAR_A]);
	ASSERT_EQ(3, subject.state->regs.r[REG_LEFT]);
	finish(_metadata, &subject, workload_count("loop", "main", 5) - 1);
}

/* The way back from a system call restores fewer registers than that from a trap. */
BACKEND_TEST(control, set_registers_after_a_system_call)
{
	uint64_t position = workload_symbol("reader", "returned_at");
	struct subject subject = { .input = open("/dev/null", O_RDONLY | O_CLOEXEC) };
	struct detpmu_regs regs;

	start(_metadata, context, &subject, "reader", 1);
	reach(_metadata, &subject, position);
	regs = subject.state->regs;
	EXPECT_EQ(0, regs.r[REG_RESULT]);
	for (int index = 0; index < 16; index++)
		if (index != REG_STACK && index != REG_LEFT)
			regs.r[index] = index == REG_RESULT ? 1 : 0x100 + index;
	ASSERT_EQ(0, detpmu_thread_set_regs(subject.thread, &regs));

	reach(_metadata, &subject, position + 1);
	for (int index = 0; index < 16; index++)
		EXPECT_EQ(regs.r[index], subject.state->regs.r[index])
			TH_LOG("register %d", index);
	finish(_metadata, &subject, workload_count("reader", "main", 1));
}

#ifdef __x86_64__
BACKEND_TEST(control, privileged_flags_are_ignored)
{
	const uint64_t carry = 0x1, interrupts = 0x200, iopl = 0x3000;
	const uint64_t asked = carry | interrupts | iopl;
	struct subject subject = { 0 };
	struct detpmu_regs before, regs;

	start(_metadata, context, &subject, "loop", 10);
	before = subject.state->regs;
	regs = before;
	regs.r[DETPMU_X86_RFLAGS] ^= asked;
	regs.r[DETPMU_X86_FS_BASE] = 0x1000;
	regs.r[DETPMU_X86_GS_BASE] = 0x2000;
	ASSERT_EQ(0, detpmu_thread_set_regs(subject.thread, &regs));
	reach(_metadata, &subject, 1);
	regs = subject.state->regs;
	EXPECT_EQ(carry, (before.r[DETPMU_X86_RFLAGS] ^ regs.r[DETPMU_X86_RFLAGS]) & asked);
	EXPECT_EQ(before.r[DETPMU_X86_FS_BASE], regs.r[DETPMU_X86_FS_BASE]);
	EXPECT_EQ(before.r[DETPMU_X86_GS_BASE], regs.r[DETPMU_X86_GS_BASE]);
	finish(_metadata, &subject, workload_count("loop", "main", 10));
}
#endif

BACKEND_TEST(control, read_and_write_memory)
{
	uint64_t per_round = workload_symbol("atomic", "main_per_round");
	uint64_t first = workload_symbol("atomic", "round_at");
	uint64_t address = workload_symbol("atomic", "sum");
	struct subject subject = { 0 };
	unsigned long sum;

	start(_metadata, context, &subject, "atomic", 100);
	reach(_metadata, &subject, first + 42 * per_round);
	ASSERT_EQ((ssize_t)sizeof(sum),
		  detpmu_thread_read(subject.thread, address, &sum, sizeof(sum)));
	EXPECT_EQ(42, sum);
	sum = 1000;
	ASSERT_EQ((ssize_t)sizeof(sum),
		  detpmu_thread_write(subject.thread, address, &sum, sizeof(sum)));
	reach(_metadata, &subject, first + 50 * per_round);
	ASSERT_EQ((ssize_t)sizeof(sum),
		  detpmu_thread_read(subject.thread, address, &sum, sizeof(sum)));
	EXPECT_EQ(1008, sum);

	/* The workload notices that its sum is wrong. */
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	EXPECT_EQ(W_EXITCODE(1, 0), subject.state->u.exited.status);
	detpmu_thread_close(subject.thread);
	EXPECT_EQ(W_EXITCODE(1, 0), reap(_metadata, subject.pid));
}

BACKEND_TEST(control, transfers_span_pages_and_stop_at_a_hole)
{
	uint64_t begin = workload_symbol("faults", "pages");
	size_t length = workload_symbol("faults", "_end") - begin;
	unsigned char *sent = malloc(2 * length);
	unsigned char *received = malloc(2 * length);
	struct subject subject = { 0 };

	for (size_t index = 0; index < 2 * length; index++)
		sent[index] = index % 251;
	start(_metadata, context, &subject, "faults", 1);
	EXPECT_EQ((ssize_t)length - 1,
		  detpmu_thread_write(subject.thread, begin + 1, sent, 2 * length));
	EXPECT_EQ((ssize_t)length - 1,
		  detpmu_thread_read(subject.thread, begin + 1, received, 2 * length));
	EXPECT_EQ(0, memcmp(sent, received, length - 1));
	EXPECT_EQ(0, detpmu_thread_read(subject.thread, begin, received, 0));
	free(sent);
	free(received);
	finish(_metadata, &subject, workload_count("faults", "main", 1));
}

struct attacher {
	struct detpmu_thread *thread;
	int result;
};

static void *attach_and_return(void *data)
{
	struct attacher *attacher = data;

	attacher->result = detpmu_thread_attach(attacher->thread);
	return NULL;
}

BACKEND_TEST(control, thread_of_the_controller_attaches_itself)
{
	struct attacher attacher = { .result = 1 };
	struct subject subject = { 0 };
	pthread_t handle;

	ASSERT_EQ(0, detpmu_thread_create(context->session, 0, &subject.thread));
	subject.state = detpmu_thread_state(subject.thread);
	attacher.thread = subject.thread;
	EXPECT_EQ(DETPMU_EXIT_NONE, subject.state->reason);
	EXPECT_FALSE(readable(&subject, 0));
	ASSERT_EQ(0, pthread_create(&handle, NULL, attach_and_return, &attacher));

	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	expect_stop(_metadata, &subject, DETPMU_EXIT_STARTED, 0);
	EXPECT_EQ(0, subject.state->regs.r[REG_RESULT]);
	EXPECT_EQ(getpid(), subject.state->pid);
	EXPECT_NE(getpid(), subject.state->tid);
	EXPECT_EQ(1, attacher.result);
	reach(_metadata, &subject, 3);

	/* An exited thread has woken its joiners already. */
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	EXPECT_EQ(0, pthread_tryjoin_np(handle, NULL));
	EXPECT_EQ(0, attacher.result);
	detpmu_thread_close(subject.thread);
}

static int become_nobody(void *data)
{
	return setresuid(NOBODY, NOBODY, NOBODY) ? -errno : 0;
}

BACKEND_TEST(control, privileged_exec_detaches)
{
	char path[] = "/tmp/detpmu-setuid-XXXXXX";
	struct detpmu_thread *thread;
	struct command command;
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = command.argv,
		.prepare = become_nobody,
	};
	int original, copy, error;

	if (!lab_machine())
		SKIP(return, "would make a set-user-ID program on this machine");
	workload_command(&command, "naps", 20);
	original = open(command.path, O_RDONLY | O_CLOEXEC);
	copy = mkostemp(path, O_CLOEXEC);
	ASSERT_LT(0, sendfile(copy, original, NULL, 1 << 24));
	ASSERT_EQ(0, fchmod(copy, 04755));
	close(copy);
	command.argv[0] = path;
	error = detpmu_launch(context->session, &launch, &thread);
	unlink(path);

	ASSERT_EQ(0, error);
	EXPECT_EQ(DETPMU_EXIT_DETACHED, detpmu_thread_state(thread)->reason);
	EXPECT_EQ(EPERM, detpmu_thread_state(thread)->u.detached.error);
	EXPECT_EQ(-ESRCH, detpmu_thread_read(thread, workload_symbol("naps", "_start"), path, 1));
	EXPECT_EQ(-ESRCH, detpmu_thread_run_to(thread, 1));
	/* Nor can its old controller kill it. */
	detpmu_thread_close(thread);
	EXPECT_EQ(0, reap(_metadata, launch.pid));
}

TEST_HARNESS_MAIN
