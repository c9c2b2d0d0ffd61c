// SPDX-License-Identifier: GPL-2.0
/* A program cannot tell that it is being stepped and stopped. */
#include "../lib/fixture.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define ROUNDS		5
#define HUGE_MARGIN	(1ULL << 40)

BACKEND_FIXTURE(invisible);
PLAIN_FIXTURE(spy);

/* Step all the way to a stop that is not REACHED, parking after each @stride instructions. */
static int step_on(const struct subject *subject, uint64_t stride)
{
	int reason;

	do {
		reason = run_with(subject, stride, DETPMU_RUN_RELATIVE | DETPMU_RUN_MARGIN,
				  HUGE_MARGIN);
	} while (reason == DETPMU_EXIT_REACHED);
	return reason;
}

static void step_spy(TEST_ARGS, const struct context *context, uint64_t stride)
{
	struct subject parent = { 0 };
	struct subject child;

	start(_metadata, context, &parent, "spy", ROUNDS);
	ASSERT_EQ(DETPMU_EXIT_CLONED, step_on(&parent, stride));
	adopt(_metadata, &parent, &child);
	ASSERT_LE(0, step_on(&child, stride));
	expect_exit(_metadata, &child, workload_count("spy", "child", ROUNDS));
	ASSERT_LE(0, step_on(&parent, stride));
	expect_exit(_metadata, &parent, workload_count("spy", "main", ROUNDS));
}

/* The spy is worth something only if it does notice ordinary stepping. */
PLAIN_TEST(spy, notices_ptrace)
{
	struct command command;
	struct trace trace;

	workload_command(&command, "spy", ROUNDS);
	oracle_trace(&trace, command.argv);
	EXPECT_EQ(W_EXITCODE(1, 0), trace.status);
	oracle_free(&trace);
}

BACKEND_TEST(invisible, no_trace_flag_while_stepped)
{
	step_spy(_metadata, context, 1000000);
}

BACKEND_TEST(invisible, no_trace_flag_while_stopped_everywhere)
{
	step_spy(_metadata, context, 1);
}

BACKEND_TEST(invisible, no_trace_flag_in_a_child_that_runs_free)
{
	struct subject parent = { .survives = true };

	start(_metadata, context, &parent, "spy", ROUNDS);
	ASSERT_EQ(DETPMU_EXIT_CLONED, step_on(&parent, 1000000));
	ASSERT_LE(0, step_on(&parent, 1000000));
	expect_exit(_metadata, &parent, workload_count("spy", "main", ROUNDS));
}

/* Timer signals land between steps, and each handler looks at its frame. */
BACKEND_TEST(invisible, no_trace_flag_in_asynchronous_frames)
{
	struct subject subject = { .output = open("/dev/null", O_WRONLY | O_CLOEXEC) };

	start(_metadata, context, &subject, "ticks", 5000);
	ASSERT_EQ(DETPMU_EXIT_EXITED, step_on(&subject, 1000));
	EXPECT_LT(workload_count("ticks", "main", 5000), subject.state->position.count);
	expect_exit(_metadata, &subject, subject.state->position.count);
}

/* A trace flag that was left behind would kill the program with SIGTRAP. */
BACKEND_TEST(invisible, no_trace_flag_after_release_in_mid_step)
{
	for (int run = 0; run < (soaking() ? 100 : 10); run++) {
		struct subject subject = { .survives = true };

		start(_metadata, context, &subject, "spy", 200);
		reach(_metadata, &subject, random_between(100, 300));
		ASSERT_EQ(0, run_with(&subject, HUGE_MARGIN, DETPMU_RUN_NOWAIT | DETPMU_RUN_MARGIN,
				      HUGE_MARGIN));
		usleep(random_between(0, 3000));
		detpmu_thread_close(subject.thread);
		ASSERT_EQ(0, reap(_metadata, subject.pid));
	}
}

/* A forced SIGTRAP would unblock the signal and reset its action. */
BACKEND_TEST(invisible, signal_state_is_untouched)
{
	const uint64_t only_sigtrap = 1U << (SIGTRAP - 1);
	struct subject subject = { 0 };
	sigset_t blocked;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTRAP);
	ASSERT_EQ(0, sigprocmask(SIG_SETMASK, &blocked, NULL));
	ASSERT_NE(SIG_ERR, signal(SIGTRAP, SIG_IGN));

	start(_metadata, context, &subject, "syscalls", 100);
	reach(_metadata, &subject, workload_count("syscalls", "main", 100) - 1);
	EXPECT_EQ(only_sigtrap, proc_status(subject.pid, "SigBlk"));
	EXPECT_EQ(only_sigtrap, proc_status(subject.pid, "SigIgn") & only_sigtrap);
	EXPECT_EQ(0, proc_status(subject.pid, "SigPnd"));
	EXPECT_EQ(0, proc_status(subject.pid, "ShdPnd"));
	EXPECT_EQ(0, proc_status(subject.pid, "TracerPid"));
	finish(_metadata, &subject, workload_count("syscalls", "main", 100));
}

BACKEND_TEST(invisible, real_program_prints_the_same)
{
	char *const argv[] = { "seq", "1", "12", NULL };
	struct subject subject = { 0 };
	char printed[64] = "";
	unsigned int stops = 0;
	int output[2];
	pid_t noise;

	ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
	subject.output = output[1];
	start_argv(_metadata, context, &subject, argv);
	close(output[1]);
	noise = noise_load(subject.pid);
	while (run_with(&subject, random_magnitude(30000), DETPMU_RUN_RELATIVE, 0) ==
	       DETPMU_EXIT_REACHED)
		stops++;
	noise_end(noise);
	expect_exit(_metadata, &subject, subject.state->position.count);
	EXPECT_LT(5, stops);
	ASSERT_LT(0, read(output[0], printed, sizeof(printed) - 1));
	EXPECT_STREQ("1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n", printed);
}

TEST_HARNESS_MAIN
