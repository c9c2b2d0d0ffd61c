// SPDX-License-Identifier: GPL-2.0
/* What no stop may split: REP string instructions, and PowerPC's atomic sequences. */
#include "../lib/fixture.h"
#include "../lib/noise.h"

BACKEND_FIXTURE(sequence);

#ifdef __x86_64__
#define SIXTEEN_MIB	(16U << 20)

static void expect_filled(TEST_ARGS, const struct subject *subject, uint64_t length, bool done)
{
	const struct detpmu_regs *regs = &subject->state->regs;
	uint64_t buffer = workload_symbol("fill", "untouched");
	unsigned char last;

	EXPECT_EQ(done ? 0 : length, regs->r[DETPMU_X86_RCX]);
	EXPECT_EQ(buffer + (done ? length : 0), regs->r[DETPMU_X86_RDI]);
	if (!length)
		return;
	ASSERT_EQ(1, detpmu_thread_read(subject->thread, buffer + length - 1, &last, 1));
	EXPECT_EQ(done ? 0x5a : 0, last);
}

/* Stop at each label in one run, and then at each in a run of its own. */
static void stop_around_fill(TEST_ARGS, const struct context *context, uint64_t length)
{
	static const char *const labels[][2] = {
		{ "before", "before_at" }, { "after", "after_at" }, { "later", "later_at" },
	};
	static const unsigned int runs[] = { 07, 02, 04 };

	for (size_t run = 0; run < ARRAY_SIZE(runs); run++) {
		struct subject subject = { 0 };

		start(_metadata, context, &subject, "fill", length);
		for (size_t label = 0; label < ARRAY_SIZE(labels); label++) {
			uint64_t target = workload_symbol("fill", labels[label][1]);

			if (!(runs[run] & 1U << label))
				continue;
			reach(_metadata, &subject, target);
			EXPECT_EQ(workload_symbol("fill", labels[label][0]),
				  subject.state->regs.pc);
			expect_filled(_metadata, &subject, length, label > 0);
			/* Not a trap for each byte, nor for each page. */
			EXPECT_GE(target + 8, subject.state->cost.traps);
		}
		finish(_metadata, &subject, workload_count("fill", "main", length));
	}
}

BACKEND_TEST(sequence, rep_of_16_mib)
{
	struct subject subject = { 0 };
	pid_t noise;

	stop_around_fill(_metadata, context, SIXTEEN_MIB);

	start(_metadata, context, &subject, "fill", SIXTEEN_MIB);
	noise = noise_load(subject.pid);
	finish(_metadata, &subject, workload_count("fill", "main", SIXTEEN_MIB));
	noise_end(noise);
}

BACKEND_TEST(sequence, rep_of_one)
{
	stop_around_fill(_metadata, context, 1);
}

BACKEND_TEST(sequence, rep_of_nothing)
{
	stop_around_fill(_metadata, context, 0);
}

BACKEND_TEST(sequence, interrupt_waits_for_rep)
{
	uint64_t before = workload_symbol("fill", "before_at");
	struct subject subject = { 0 };
	unsigned char first = 0;
	char path[32];
	int memory;

	start(_metadata, context, &subject, "fill", SIXTEEN_MIB);
	snprintf(path, sizeof(path), "/proc/%d/mem", subject.pid);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	ASSERT_LE(0, memory);
	reach(_metadata, &subject, before);
	ASSERT_EQ(0, run_with(&subject, before + 2, DETPMU_RUN_NOWAIT, 0));
	while (!first)
		ASSERT_EQ(1, pread(memory, &first, 1, workload_symbol("fill", "untouched")));
	close(memory);

	ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	EXPECT_LT(before, subject.state->position.count);
	expect_filled(_metadata, &subject, SIXTEEN_MIB, true);
	abandon(_metadata, &subject);
}
#endif

/* The most that a stop moves in these workloads: from just after lwarx to just after stwcx. */
#define LONGEST_MOVE	3
/* What a failed stwcx. adds to an increment. */
#define RETRY_LENGTH	4

static void reach_or_move(TEST_ARGS, const struct subject *subject, uint64_t target)
{
	const struct detpmu_state *state = subject->state;

	ASSERT_LE(0, detpmu_thread_run_to(subject->thread, target));
	if (!(state->flags & DETPMU_STATE_MOVED)) {
		expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, target);
		return;
	}
	expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, state->position.count);
	ASSERT_LT(target, state->position.count);
	ASSERT_GE(target + LONGEST_MOVE, state->position.count);
}

/* The workload checks its own sum; traces.c checks where each of these stops lands. */
static void sweep(TEST_ARGS, const struct context *context, const char *name)
{
	uint64_t rounds = sized(context, 1000000, 500);
	uint64_t count = workload_count(name, "main", rounds);
	struct subject subject = { 0 };
	pid_t noise;

	start(_metadata, context, &subject, name, rounds);
	noise = noise_load(subject.pid);
	reach_or_move(_metadata, &subject, count / 2);
	while (subject.state->position.count < count / 2 + 200)
		reach_or_move(_metadata, &subject, subject.state->position.count + 1);
	finish(_metadata, &subject, count);
	noise_end(noise);
}

BACKEND_TEST(sequence, stop_everywhere_in_atomic_increments)
{
	sweep(_metadata, context, "atomic");
}

BACKEND_TEST(sequence, stop_everywhere_in_weak_compare_and_swaps)
{
	sweep(_metadata, context, "cas");
}

/* Wherever an interrupt lands, the thread parks outside the sequence and loses nothing. */
BACKEND_TEST(sequence, inexact_stops_in_weak_compare_and_swaps)
{
	uint64_t rounds = sized(context, 1000000, 500);
	uint64_t count = workload_count("cas", "main", rounds);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "cas", rounds);
	while (subject.state->position.count < count / 2) {
		ASSERT_EQ(DETPMU_EXIT_REACHED,
			  run_with(&subject, random_between(1, count / 50),
				   DETPMU_RUN_INEXACT | DETPMU_RUN_RELATIVE, 0));
		end_if_excused(_metadata, &subject);
		ASSERT_EQ(0, subject.state->doubts);
	}
	finish(_metadata, &subject, count);
}

/* Run two threads in turn, and return a digest of every switch and of the sum there. */
static uint64_t take_turns(TEST_ARGS, const struct context *context, uint64_t longest, bool loaded)
{
	uint64_t rounds = 5 * longest;
	uint64_t end = rounds * workload_symbol("contend", "main_per_round");
	uint64_t address = workload_symbol("contend", "sum");
	struct subject threads[2] = { 0 };
	unsigned short seed[3] = { 1, 2, 3 };
	uint64_t digest = 0;
	pid_t noise = 0;

	start(_metadata, context, &threads[0], "contend", rounds);
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(threads[0].thread, DETPMU_FOREVER));
	adopt(_metadata, &threads[0], &threads[1]);
	if (loaded)
		noise = noise_load(threads[0].pid);

	for (int turn = 0; threads[turn].state->position.count + longest < end; turn = !turn) {
		const struct subject *thread = &threads[turn];
		unsigned long sum;

		reach_or_move(_metadata, thread,
			      thread->state->position.count + 1 + nrand48(seed) % longest);
		ASSERT_EQ((ssize_t)sizeof(sum),
			  detpmu_thread_read(thread->thread, address, &sum, sizeof(sum)));
		digest = (digest * 31 + thread->state->position.count) * 31 + sum;
	}
	finish(_metadata, &threads[1], workload_count("contend", "child", rounds));
	finish(_metadata, &threads[0], workload_count("contend", "main", rounds));
	if (loaded)
		noise_end(noise);
	return digest;
}

BACKEND_TEST(sequence, two_threads_in_short_slices)
{
	uint64_t idle = take_turns(_metadata, context, 20, false);

	EXPECT_EQ(idle, take_turns(_metadata, context, 20, true));
}

BACKEND_TEST(sequence, two_threads_in_longer_slices)
{
	uint64_t longest = sized(context, 50000, 100);
	uint64_t idle = take_turns(_metadata, context, longest, false);

	EXPECT_EQ(idle, take_turns(_metadata, context, longest, true));
}

/* Running together, the threads may make each other retry. The count is then right or in doubt. */
BACKEND_TEST(sequence, contention_is_never_hidden)
{
	uint64_t rounds = sized(context, 300000, 1000);
	struct subject threads[2] = { 0 };

	start(_metadata, context, &threads[0], "contend", rounds);
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(threads[0].thread, DETPMU_FOREVER));
	adopt(_metadata, &threads[0], &threads[1]);
	for (int index = 0; index < 2; index++)
		ASSERT_EQ(0, run_with(&threads[index], DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
	for (int index = 0; index < 2; index++) {
		const struct detpmu_state *state = threads[index].state;
		uint64_t count = workload_count("contend", index ? "child" : "main", rounds);

		ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_wait(threads[index].thread));
		/* Stepping sees each retry, and counts it like any other instructions. */
		if (context->backend == DETPMU_BACKEND_STEP && state->position.count > count)
			count += (state->position.count - count) / RETRY_LENGTH * RETRY_LENGTH;
		if (state->doubts != DETPMU_DOUBT_RETRY)
			expect_stop(_metadata, &threads[index], DETPMU_EXIT_EXITED, count);
		detpmu_thread_close(threads[index].thread);
	}
	EXPECT_EQ(0, reap(_metadata, threads[0].pid));
}

TEST_HARNESS_MAIN
