// SPDX-License-Identifier: GPL-2.0
/* Threads that block and are woken, and waiting until all is still. */
#include <linux/futex.h>
#include <sys/inotify.h>

#include "../lib/proc.h"
#include "../lib/puppet.h"

#define PARKED		DETPMU_STATE_PARKED
#define NEW_THREAD	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

BACKEND_FIXTURE(block);
PLAIN_FIXTURE(settle);

/* Start a puppet whose standard input is an empty pipe. Returns the other end. */
static int start_starved(TEST_ARGS, const struct context *context, struct subject *puppet,
			 uint32_t flags)
{
	int ends[2];

	ASSERT_EQ(0, pipe2(ends, O_CLOEXEC));
	*puppet = (struct subject){ .input = ends[0] };
	start_puppet(_metadata, context, puppet, flags);
	close(ends[0]);
	return ends[1];
}

static struct detpmu_call read_byte(int fd)
{
	return SYS(read, fd, PUPPET(scratch), 1);
}

/* Returns the position before the call. */
static uint64_t block_in(TEST_ARGS, const struct subject *puppet, struct detpmu_call call)
{
	ASSERT_EQ(DETPMU_EXIT_BLOCKED, own_call(_metadata, puppet, call));
	ASSERT_EQ(0, puppet->state->flags);
	ASSERT_EQ(call.nr, puppet->state->u.call.nr);
	ASSERT_EQ(0, memcmp(call.args, puppet->state->u.call.args, sizeof(call.args)));
	ASSERT_EQ(PUPPET(returned), puppet->state->regs.pc);
	ASSERT_FALSE(has_stop(puppet));
	return here(puppet);
}

static void expect_woken(TEST_ARGS, const struct subject *puppet, uint64_t position,
			 uint32_t flags, int64_t result)
{
	ASSERT_LE(0, detpmu_thread_wait(puppet->thread));
	expect_event(_metadata, puppet, DETPMU_EXIT_WOKEN, position, PARKED | flags);
	ASSERT_EQ(result, puppet->state->u.call.result);
}

BACKEND_TEST(block, woken_and_cancelled)
{
	uint64_t position = PUPPET(returned_at) - 1;
	struct detpmu_call call = SYS(getpid);
	struct subject puppet;
	int input = start_starved(_metadata, context, &puppet, ALL_EXITS);

	ASSERT_EQ(position, block_in(_metadata, &puppet, read_byte(STDIN_FILENO)));
	EXPECT_EQ(0, detpmu_session_settle(context->session));
	EXPECT_EQ(-EBUSY, go_on(&puppet));
	EXPECT_EQ(-EBUSY, detpmu_thread_call(puppet.thread, &call));

	/* A call that is cancelled has not completed, and is made again. */
	ASSERT_EQ(0, detpmu_thread_cancel(puppet.thread));
	expect_woken(_metadata, &puppet, position, DETPMU_STATE_OUTSIDE, -DETPMU_RESTART_SYS);
	EXPECT_EQ(-EBUSY, begin_detour(&puppet, call, 0));
	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_BLOCKED, position, 0);

	ASSERT_EQ(1, write(input, "x", 1));
	expect_woken(_metadata, &puppet, position + 1, DETPMU_STATE_OUTSIDE, 1);
	EXPECT_EQ(1, result_in(&puppet.state->regs));
	finish_puppet(_metadata, context, &puppet, 0);
}

BACKEND_TEST(block, ended_by_a_handler)
{
	struct subject puppet;
	uint64_t position;

	start_starved(_metadata, context, &puppet, ALL_EXITS);
	install(_metadata, &puppet, SIGUSR1, PUPPET(count_action));
	position = block_in(_metadata, &puppet, read_byte(STDIN_FILENO));
	ASSERT_EQ(0, detpmu_thread_signal(puppet.thread, SIGUSR1));
	expect_woken(_metadata, &puppet, position, DETPMU_STATE_OUTSIDE | DETPMU_STATE_SIGNALLED,
		     -DETPMU_RESTART_SYS);
	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_SIGNAL, position + 1, PARKED);
	reach(_metadata, &puppet, position + 1 + PUPPET(count_cost));
	EXPECT_EQ(-EINTR, result_in(&puppet.state->regs));
	finish_puppet(_metadata, context, &puppet, PUPPET(count_cost));
}

BACKEND_TEST(block, group_stop)
{
	struct subject puppet = { 0 };
	uint64_t position;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	position = here(&puppet) + 1;
	reach(_metadata, &puppet, position);
	ASSERT_EQ(0, kill(puppet.pid, SIGSTOP));
	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_BLOCKED, position, DETPMU_STATE_STOPPED);
	EXPECT_EQ(0, detpmu_session_settle(context->session));

	ASSERT_EQ(0, kill(puppet.pid, SIGCONT));
	EXPECT_EQ(0, detpmu_session_settle(context->session));
	ASSERT_TRUE(has_stop(&puppet));
	expect_woken(_metadata, &puppet, position, DETPMU_STATE_OUTSIDE, 0);
	finish_puppet(_metadata, context, &puppet, 0);
}

STEPPED_TEST(settle, detours_block_or_not)
{
	struct subject puppet;
	int input = start_starved(_metadata, context, &puppet, ALL_EXITS);
	struct detpmu_regs regs = puppet.state->regs;
	uint64_t position = here(&puppet);

	begin_detour(&puppet, read_byte(STDIN_FILENO), DETPMU_CALL_NOBLOCK);
	expect_event(_metadata, &puppet, DETPMU_EXIT_RETURNED, position, PARKED);
	EXPECT_EQ(-DETPMU_RESTART_SYS, puppet.state->u.call.result);

	ASSERT_EQ(DETPMU_EXIT_BLOCKED, begin_detour(&puppet, read_byte(STDIN_FILENO), 0));
	ASSERT_EQ(0, detpmu_thread_cancel(puppet.thread));
	expect_woken(_metadata, &puppet, position, DETPMU_STATE_OUTSIDE, -DETPMU_RESTART_SYS);

	ASSERT_EQ(DETPMU_EXIT_BLOCKED, begin_detour(&puppet, read_byte(STDIN_FILENO), 0));
	ASSERT_EQ(2, write(input, "xy", 2));
	expect_woken(_metadata, &puppet, position, DETPMU_STATE_OUTSIDE, 1);

	ASSERT_EQ(DETPMU_EXIT_RETURNED,
		  begin_detour(&puppet, read_byte(STDIN_FILENO), DETPMU_CALL_NOBLOCK));
	EXPECT_EQ(1, puppet.state->u.call.result);
	EXPECT_EQ(0, memcmp(&regs, &puppet.state->regs, sizeof(regs)));

	/* Neither that flag nor a cancel with nothing to end outlasts its moment. */
	ASSERT_EQ(0, detpmu_thread_cancel(puppet.thread));
	block_in(_metadata, &puppet, read_byte(STDIN_FILENO));
	abandon(_metadata, &puppet);
}

STEPPED_TEST(settle, run_times_out)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.target.count = DETPMU_FOREVER,
		.timeout_ns = 1000000,
	};
	struct subject subject = { 0 };
	int ends[2];

	ASSERT_EQ(0, pipe2(ends, O_CLOEXEC));
	subject.input = ends[0];
	start(_metadata, context, &subject, "reader", 1);
	ASSERT_EQ(-ETIME, detpmu_thread_run(subject.thread, &run));
	ASSERT_EQ(1, write(ends[1], "x", 1));
	detpmu_thread_wait(subject.thread);
	expect_exit(_metadata, &subject, workload_count("reader", "main", 1));
}

/* Leaves both just after the call. */
static void spawn(TEST_ARGS, const struct subject *parent, struct subject *child, uint64_t flags)
{
	ASSERT_EQ(DETPMU_EXIT_CLONED, own_call(_metadata, parent, SYS(clone, flags)));
	adopt(_metadata, parent, child);
	reach(_metadata, parent, here(parent) + 1);
}

/* With no further wait, the thread has stopped in its return from the call at @position. */
static void expect_settled(TEST_ARGS, const struct context *context, const struct subject *puppet,
			   uint64_t position, int64_t result)
{
	ASSERT_EQ(0, detpmu_session_settle(context->session));
	ASSERT_TRUE(has_stop(puppet));
	expect_woken(_metadata, puppet, position + 1, 0, result);
}

static void expect_waker(TEST_ARGS, const struct subject *puppet, struct detpmu_call call,
			 int64_t result)
{
	ASSERT_EQ(DETPMU_EXIT_RETURNED, own_call(_metadata, puppet, call));
	ASSERT_EQ(PARKED | DETPMU_STATE_WOKE, puppet->state->flags);
	ASSERT_EQ(PUPPET(returned), puppet->state->regs.pc);
	ASSERT_EQ(result, result_in(&puppet->state->regs));
}

STEPPED_TEST(settle, futex_wake)
{
	struct subject puppet = { 0 }, waiters[2];
	uint64_t positions[ARRAY_SIZE(waiters)];

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	for (size_t index = 0; index < ARRAY_SIZE(waiters); index++)
		spawn(_metadata, &puppet, &waiters[index], NEW_THREAD);
	for (int round = 0; round < (soaking() ? 90 : 5); round++) {
		for (size_t index = 0; index < ARRAY_SIZE(waiters); index++)
			positions[index] = block_in(_metadata, &waiters[index],
						    SYS(futex, PUPPET(scratch), FUTEX_WAIT));
		expect_waker(_metadata, &puppet, SYS(futex, PUPPET(scratch), FUTEX_WAKE, 9), 2);
		EXPECT_EQ(2, puppet.state->u.call.result);
		for (size_t index = 0; index < ARRAY_SIZE(waiters); index++)
			expect_settled(_metadata, context, &waiters[index], positions[index], 0);
	}

	/* To wake nobody is no reason to stop. */
	EXPECT_EQ(DETPMU_EXIT_REACHED,
		  own_call(_metadata, &puppet, SYS(futex, PUPPET(scratch), FUTEX_WAKE, 9)));
	for (size_t index = 0; index < ARRAY_SIZE(waiters); index++)
		detpmu_thread_close(waiters[index].thread);
	abandon(_metadata, &puppet);
}

/* The last close of a file comes after the end of the call that closed it. */
STEPPED_TEST(settle, pipe_closed)
{
	struct subject puppet = { 0 }, writer;
	int first[2], second[2];
	uint64_t position;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	make_pipe(_metadata, &puppet, first);
	make_pipe(_metadata, &puppet, second);
	spawn(_metadata, &puppet, &writer, SIGCHLD);
	ASSERT_EQ(0, detour(_metadata, &puppet, SYS(close, first[1])));
	ASSERT_EQ(0, detour(_metadata, &puppet, SYS(close, second[1])));

	position = block_in(_metadata, &puppet, read_byte(first[0]));
	expect_waker(_metadata, &writer, SYS(close, first[1]), 0);
	expect_settled(_metadata, context, &puppet, position, 0);

	position = block_in(_metadata, &puppet, read_byte(second[0]));
	ASSERT_EQ(DETPMU_EXIT_EXITED, own_call(_metadata, &writer, SYS(exit)));
	EXPECT_EQ(DETPMU_STATE_WOKE, writer.state->flags);
	expect_settled(_metadata, context, &puppet, position, 0);
	detpmu_thread_close(writer.thread);
	finish_puppet(_metadata, context, &puppet, 0);
}

/*
 * The poll holds the last reference to an inotify file, whose release waits for a kernel worker.
 * So the thread sleeps again on its way out, and is last woken by no member.
 */
STEPPED_TEST(settle, later_waits_do_not_hide_the_waker)
{
	struct pollfd polled[2] = { { .events = POLLIN }, { .events = POLLIN } };
	struct subject puppet = { 0 }, waiter;
	uint64_t root, position;
	int ends[2];

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	make_pipe(_metadata, &puppet, ends);
	polled[0].fd = ends[0];
	polled[1].fd = (int)detour(_metadata, &puppet, SYS(inotify_init1));
	root = put(_metadata, &puppet, 0, "/", 2);
	ASSERT_LT(0, detour(_metadata, &puppet,
			    SYS(inotify_add_watch, polled[1].fd, root, IN_DELETE_SELF)));
	spawn(_metadata, &puppet, &waiter, NEW_THREAD);

	position = block_in(_metadata, &waiter,
			    SYS(ppoll, put(_metadata, &waiter, 0, polled, sizeof(polled)), 2));
	ASSERT_EQ(0, detour(_metadata, &puppet, SYS(close, polled[1].fd)));
	expect_waker(_metadata, &puppet, SYS(write, ends[1], PUPPET(scratch), 1), 1);
	expect_settled(_metadata, context, &waiter, position, 2);
	detpmu_thread_close(waiter.thread);
	abandon(_metadata, &puppet);
}

STEPPED_TEST(settle, vfork)
{
	struct subject puppet = { 0 }, child;
	uint64_t position, sleeps;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	position = here(&puppet);
	ASSERT_EQ(DETPMU_EXIT_CLONED,
		  own_call(_metadata, &puppet, SYS(clone, CLONE_VM | CLONE_VFORK | SIGCHLD)));
	adopt(_metadata, &puppet, &child);
	ASSERT_EQ(0, detpmu_session_settle(context->session));
	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_BLOCKED, position, 0);

	/* Only a fatal signal ends this sleep, so a cancel does not wake it. */
	ASSERT_EQ(0, detpmu_session_settle(context->session));
	sleeps = proc_status(puppet.pid, "voluntary_ctxt_switches");
	ASSERT_EQ(0, detpmu_thread_cancel(puppet.thread));
	ASSERT_EQ(0, detpmu_session_settle(context->session));
	EXPECT_EQ(sleeps, proc_status(puppet.pid, "voluntary_ctxt_switches"));

	ASSERT_EQ(DETPMU_EXIT_EXITED, own_call(_metadata, &child, SYS(exit)));
	expect_settled(_metadata, context, &puppet, position, child.state->own_pid);
	detpmu_thread_close(child.thread);
	finish_puppet(_metadata, context, &puppet, 0);
}

/* It cannot stop, so it owes nobody a report of whom it has woken. */
STEPPED_TEST(settle, self_armed_waker)
{
	struct subject puppet = { 0 };
	struct detpmu_thread *own;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	ASSERT_EQ(0, detpmu_session_settle(context->session));
	ASSERT_EQ(0, detpmu_thread_create(context->session, DETPMU_THREAD_SELF, &own));
	ASSERT_EQ(0, detpmu_thread_attach(own));
	EXPECT_EQ(DETPMU_EXIT_SYSCALL, go_on(&puppet));
	EXPECT_EQ(DETPMU_EXIT_NONE, detpmu_thread_state(own)->reason);
	detpmu_thread_close(own);
	finish_puppet(_metadata, context, &puppet, 0);
}

/* The exec ends a leader that is parked and a thread that is blocked. */
STEPPED_TEST(settle, exec_from_a_second_thread)
{
	struct subject puppet = { 0 }, second, blocked;
	unsigned long argv[3] = { 0 };
	struct command next;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	spawn(_metadata, &puppet, &second, NEW_THREAD);
	spawn(_metadata, &puppet, &blocked, NEW_THREAD);
	block_in(_metadata, &blocked, SYS(pause));

	workload_command(&next, "loop", 1);
	argv[0] = put(_metadata, &second, PATH_MAX, next.path, sizeof(next.path));
	argv[1] = put(_metadata, &second, sizeof(argv), next.rounds, sizeof(next.rounds));
	put(_metadata, &second, 0, argv, sizeof(argv));
	ASSERT_EQ(DETPMU_EXIT_EXEC,
		  own_call(_metadata, &second, SYS(execve, argv[0], PUPPET(scratch))));
	EXPECT_EQ(puppet.pid, second.state->tid);

	ASSERT_EQ(0, detpmu_session_settle(context->session));
	ASSERT_TRUE(has_stop(&blocked));
	EXPECT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_wait(blocked.thread));
	EXPECT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_wait(puppet.thread));
	detpmu_thread_close(blocked.thread);
	detpmu_thread_close(puppet.thread);
	second.pid = puppet.pid;
	finish(_metadata, &second, workload_count("loop", "main", 1));
}

TEST_HARNESS_MAIN
