// SPDX-License-Identifier: GPL-2.0
/* A controller that is killed leaves no thread parked: each runs on or dies, as was chosen. */
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../lib/proc.h"
#include "../lib/puppet.h"

BACKEND_FIXTURE(orphan);

/* Bring a subject into some state. Its standard input stays empty until the controller is dead. */
typedef void scene_t(TEST_ARGS, const struct context *context, struct subject *subject);

static void at_exec(TEST_ARGS, const struct context *context, struct subject *subject)
{
	start(_metadata, context, subject, "reader", 1);
}

static void parked(TEST_ARGS, const struct context *context, struct subject *subject)
{
	start(_metadata, context, subject, "reader", 1);
	reach(_metadata, subject, 10);
}

static void blocked(TEST_ARGS, const struct context *context, struct subject *subject)
{
	parked(_metadata, context, subject);
	ASSERT_EQ(0, run_with(subject, workload_symbol("reader", "returned_at") + 1,
			      DETPMU_RUN_NOWAIT, 0));
	proc_wait_until_blocked(subject->pid);
}

static void at_syscall(TEST_ARGS, const struct context *context, struct subject *subject)
{
	choose_exits(_metadata, context, ALL_EXITS, __NR_read);
	start(_metadata, context, subject, "reader", 1);
	ASSERT_EQ(DETPMU_EXIT_SYSCALL, go_on(subject));
}

static void in_a_detour(TEST_ARGS, const struct context *context, struct subject *subject)
{
	struct detpmu_call call = SYS(pause);

	at_syscall(_metadata, context, subject);
	ASSERT_EQ(DETPMU_EXIT_BLOCKED, detpmu_thread_call(subject->thread, &call));
}

static void stop_not_collected(TEST_ARGS, const struct context *context, struct subject *subject)
{
	start(_metadata, context, subject, "reader", 1);
	ASSERT_EQ(0, run_with(subject, 10, DETPMU_RUN_NOWAIT, 0));
}

static void cloned(TEST_ARGS, const struct context *context, struct subject *subject)
{
	start(_metadata, context, subject, "fork", 10);
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(subject->thread, DETPMU_FOREVER));
}

static void clone_not_collected(TEST_ARGS, const struct context *context, struct subject *subject)
{
	struct pollfd stop = { .events = POLLIN };

	start(_metadata, context, subject, "fork", 10);
	stop.fd = detpmu_thread_fd(subject->thread);
	ASSERT_EQ(0, run_with(subject, DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
	ASSERT_EQ(1, poll(&stop, 1, -1));
}

static void two_threads(TEST_ARGS, const struct context *context, struct subject *subject)
{
	struct subject child;

	start(_metadata, context, subject, "thread", 10);
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(subject->thread, DETPMU_FOREVER));
	adopt(_metadata, subject, &child);
	reach(_metadata, &child, 10);
}

/* A loop, and after it a read that keeps the program from ending before its controller does. */
static void running(TEST_ARGS, const struct context *context, struct subject *subject)
{
	struct command first, second;

	workload_command(&first, "exec", 1000000);
	workload_command(&second, "reader", 1);
	first.argv[2] = second.argv[0];
	first.argv[3] = second.argv[1];
	start_argv(_metadata, context, subject, first.argv);
}

static void be_controller(TEST_ARGS, const struct context *context, scene_t *scene,
			  struct subject *subject, int ready)
{
	scene(_metadata, context, subject);
	ASSERT_EQ(1, write(ready, "x", 1));
	if (scene == running)
		while (run_with(subject, random_magnitude(20000), DETPMU_RUN_RELATIVE, 0) > 0)
			;
	pause();
}

static void kill_controller(TEST_ARGS, const struct context *context, scene_t *scene,
			    bool survives)
{
	struct subject subject = { .survives = survives };
	int input[2], ready[2];
	int orphans = 0;
	pid_t controller;
	int status;
	char byte;

	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	ASSERT_EQ(0, pipe2(ready, O_CLOEXEC));
	subject.input = input[0];
	controller = fork();
	ASSERT_LE(0, controller);
	if (!controller) {
		be_controller(_metadata, context, scene, &subject, ready[1]);
		_exit(1);
	}
	close(ready[1]);
	ASSERT_EQ(1, read(ready[0], &byte, 1));
	usleep(random_between(0, 5000));
	ASSERT_EQ(0, kill(controller, SIGKILL));
	ASSERT_EQ(SIGKILL, reap(_metadata, controller));

	if (survives)
		ASSERT_EQ(1, write(input[1], "x", 1));
	for (; wait(&status) > 0; orphans++)
		EXPECT_EQ(survives ? 0 : SIGKILL, status);
	EXPECT_LE(1, orphans);
	close(input[0]);
	close(input[1]);
	close(ready[0]);
}

#define ORPHAN_TEST(scene, runs)							\
	BACKEND_TEST(orphan, scene)							\
	{										\
		for (int run = 0; run < 2 * (runs) * (soaking() ? 10 : 1); run++)	\
			kill_controller(_metadata, context, scene, run % 2);		\
	}

ORPHAN_TEST(at_exec, 1)
ORPHAN_TEST(parked, 1)
ORPHAN_TEST(blocked, 1)
ORPHAN_TEST(at_syscall, 1)
ORPHAN_TEST(in_a_detour, 1)
ORPHAN_TEST(stop_not_collected, 1)
ORPHAN_TEST(cloned, 1)
ORPHAN_TEST(clone_not_collected, 1)
ORPHAN_TEST(two_threads, 1)
ORPHAN_TEST(running, 5)

BACKEND_TEST(orphan, thread_outlives_its_session)
{
	uint64_t rounds = sized(context, 100000, 100);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", rounds);
	detpmu_session_close(context->session);
	context->session = NULL;
	reach(_metadata, &subject, rounds);
	finish(_metadata, &subject, workload_count("loop", "main", rounds));
}

BACKEND_TEST(orphan, module_stays_while_a_thread_is_parked)
{
	struct subject subject = { 0 };

	if (!lab_machine())
		SKIP(return, "would try to unload this machine's module");
	start(_metadata, context, &subject, "loop", 10);
	detpmu_session_close(context->session);
	context->session = NULL;
	ASSERT_EQ(-1, syscall(SYS_delete_module, "detpmu", O_NONBLOCK));
	EXPECT_EQ(EWOULDBLOCK, errno);
	finish(_metadata, &subject, workload_count("loop", "main", 10));
}

TEST_HARNESS_MAIN
