// SPDX-License-Identifier: GPL-2.0
/* A thread's count equals the arithmetic on its assembly, idle and under load. */
#include "../lib/fixture.h"
#include "../lib/noise.h"

/* Under load, a workload runs again until it has been switched in this often. */
#define ENOUGH_SWITCHES		20

BACKEND_FIXTURE(count);

static uint64_t rounds_for(const struct context *context, uint64_t direct, uint64_t step)
{
	return sized(context, direct, step) * (soaking() ? 5 : 1);
}

/* Follow the workload and its child, if it has one. Returns the times that it was switched in. */
static uint64_t count_once(TEST_ARGS, const struct context *context, const char *name,
			   uint64_t rounds, bool loaded)
{
	struct subject subject = { 0 };
	struct subject child;
	uint64_t switches;
	pid_t noise = 0;

	start(_metadata, context, &subject, name, rounds);
	if (loaded)
		noise = noise_load(subject.pid);
	ASSERT_LE(0, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	switches = subject.state->cost.switches;

	if (workload_has_child(name)) {
		expect_stop(_metadata, &subject, DETPMU_EXIT_CLONED,
			    workload_symbol(name, "cloned_at") - 1);
		adopt(_metadata, &subject, &child);
		ASSERT_EQ(0, run_with(&subject, DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
		finish(_metadata, &child, workload_count(name, "child", rounds));
		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		switches += subject.state->cost.switches;
	}
	if (loaded)
		noise_end(noise);
	expect_exit(_metadata, &subject, workload_count(name, "main", rounds));
	return switches;
}

static void count_idle_and_loaded(TEST_ARGS, const struct context *context, const char *name,
				  uint64_t rounds)
{
	if (workload_unsupported(name))
		SKIP(return, "%s", workload_unsupported(name));
	count_once(_metadata, context, name, rounds, false);
	for (uint64_t switches = 0; switches < ENOUGH_SWITCHES;)
		switches += count_once(_metadata, context, name, rounds, true);
}

#define COUNT_TEST(workload, direct_rounds, step_rounds)				\
	BACKEND_TEST(count, workload)							\
	{										\
		count_idle_and_loaded(_metadata, context, #workload,			\
				      rounds_for(context, direct_rounds, step_rounds));	\
	}

COUNT_TEST(loop, 3000000, 1000)
COUNT_TEST(faults, 150, 30)
COUNT_TEST(syscalls, 2000, 200)
COUNT_TEST(signals, 300, 60)
COUNT_TEST(traps, 300, 60)
COUNT_TEST(restart, 100, 30)
COUNT_TEST(eintr, 300, 60)
COUNT_TEST(thread, 2000000, 1000)
COUNT_TEST(fork, 2000000, 1000)
COUNT_TEST(vfork, 2000000, 1000)
COUNT_TEST(atomic, 1000000, 1000)
COUNT_TEST(cas, 1000000, 500)

#ifdef __x86_64__
COUNT_TEST(strings, 10000, 30)
COUNT_TEST(movss, 100000, 1000)
COUNT_TEST(sse, 100000, 500)
#endif
#ifdef __powerpc__
COUNT_TEST(branches, 500000, 300)
COUNT_TEST(emulated, 2000, 200)
#endif
#ifdef __powerpc64__
COUNT_TEST(scv, 500, 100)
COUNT_TEST(prefixed, 1000000, 500)
#endif

BACKEND_TEST(count, exec_starts_again_from_zero)
{
	uint64_t rounds = rounds_for(context, 1000000, 500);
	struct subject subject = { 0 };
	struct command first, second;

	workload_command(&first, "exec", rounds);
	workload_command(&second, "loop", rounds);
	first.argv[2] = second.argv[0];
	first.argv[3] = second.argv[1];
	start_argv(_metadata, context, &subject, first.argv);

	ASSERT_LE(0, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	expect_stop(_metadata, &subject, DETPMU_EXIT_EXEC, 0);
	EXPECT_EQ(workload_count("exec", "main", rounds), subject.state->u.exec.previous.count);
	EXPECT_EQ(0, subject.state->u.exec.doubts);
	EXPECT_EQ(workload_symbol("loop", "_start"), subject.state->regs.pc);
	finish(_metadata, &subject, workload_count("loop", "main", rounds));
}

BACKEND_TEST(count, sleeps_restarted_by_job_control)
{
	uint64_t rounds = rounds_for(context, 50, 50);
	struct subject subject = { 0 };
	pid_t noise;

	start(_metadata, context, &subject, "naps", rounds);
	noise = noise_job_control(subject.pid);
	ASSERT_LE(0, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	noise_end(noise);
	expect_exit(_metadata, &subject, workload_count("naps", "main", rounds));
}

BACKEND_TEST(count, timer_signals)
{
	uint64_t rounds = rounds_for(context, 10000000, 3000);

	for (unsigned long total = 0; total < 10;) {
		struct subject subject = { 0 };
		unsigned long ticks;
		int output[2];

		ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
		subject.output = output[1];
		start(_metadata, context, &subject, "ticks", rounds);
		close(output[1]);
		ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
		ASSERT_EQ((ssize_t)sizeof(ticks), read(output[0], &ticks, sizeof(ticks)));
		close(output[0]);
		expect_exit(_metadata, &subject, workload_count("ticks", "main", rounds) +
						 ticks * workload_symbol("ticks", "tick_cost"));
		total += ticks;
	}
}

BACKEND_TEST(count, concurrent_programs_do_not_mix)
{
	uint64_t rounds = rounds_for(context, 2000000, 1000);
	struct subject subjects[3] = { 0 };

	for (int index = 0; index < 3; index++)
		start(_metadata, context, &subjects[index], "loop", rounds + index);
	for (int index = 0; index < 3; index++)
		ASSERT_EQ(0, run_with(&subjects[index], DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
	for (int index = 0; index < 3; index++) {
		ASSERT_LE(0, detpmu_thread_wait(subjects[index].thread));
		expect_exit(_metadata, &subjects[index],
			    workload_count("loop", "main", rounds + index));
	}
}

TEST_HARNESS_MAIN
