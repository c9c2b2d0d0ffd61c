// SPDX-License-Identifier: GPL-2.0
/* A traced run logs each access to memory once, with the registers that ptrace sees there. */
#include "../lib/counting.h"

#define FEW_ROUNDS	2
#define CAPACITY	1024

COUNTING_FIXTURE(step_log);

static void open_tracing(TEST_ARGS, struct context *context, uint32_t clock, uint32_t capacity)
{
	struct detpmu_sampling sampling = {
		.size = sizeof(sampling),
		.flags = DETPMU_SAMPLING_STEPS,
		.capacity = capacity,
	};

	open_counting(_metadata, context, clock, NULL);
	ASSERT_EQ(0, detpmu_session_sample(context->session, &sampling));
}

static int trace_to(const struct subject *subject, uint64_t count)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_TRACE,
		.target = { .clock = subject->state->position.clock, .count = count },
	};

	return detpmu_thread_run(subject->thread, &run);
}

/* What the log should say of one position of the oracle's. */
struct expected {
	struct detpmu_position position;
	bool may_access;
};

/* The caller frees it. */
static struct expected *expectations(TEST_ARGS, const struct subject *subject,
				     const struct trace *trace)
{
	struct detpmu_position now = { .clock = subject->state->position.clock };
	struct expected *expected = calloc(trace->count, sizeof(*expected));

	ASSERT_NE(NULL, expected);
	for (uint64_t index = 0; index < trace->count; index++) {
		bool tick = now.clock == DETPMU_CLOCK_INSTRUCTIONS ||
			    (events_at(_metadata, subject, trace, index) & 1U << TICK_EVENT);
		uint8_t code[DECODE_BYTES] = { 0 };

		ASSERT_LT(0, detpmu_thread_read(subject->thread, trace->at[index].regs.pc, code,
						sizeof(code)));
		expected[index] = (struct expected){ now, decode_may_access(code) };
		now.count += tick;
		now.since = tick ? 0 : now.since + 1;
	}
	return expected;
}

static bool same_position(const struct detpmu_position *a, const struct detpmu_position *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Returns how often a position came again, because a signal had taken the thread elsewhere. */
static unsigned int check_log(TEST_ARGS, const struct context *context,
			      const struct subject *subject, const struct trace *trace,
			      const struct expected *expected)
{
	struct detpmu_step step;
	bool more = detpmu_session_next_step(context->session, &step);
	unsigned int diversions = 0;

	for (uint64_t index = 0; index < trace->count; index++) {
		const struct moment *moment = &trace->at[index];

		if (!more || !same_position(&step.position, &expected[index].position)) {
			ASSERT_TRUE(index && !expected[index].may_access)
				TH_LOG("position %" PRIu64 " is not logged", index);
			continue;
		}
		ASSERT_EQ(subject->pid, step.own_tid);
		ASSERT_EQ(moment->moved_to ? DETPMU_SAMPLE_MOVED : 0, step.flags);
		ASSERT_EQ(moment->regs.pc, step.regs.pc)
			TH_LOG("at position %" PRIu64, index);
		ASSERT_EQ(-1, oracle_mismatch(trace, index, &step.regs, subject->pid))
			TH_LOG("at position %" PRIu64, index);

		while ((more = detpmu_session_next_step(context->session, &step)) &&
		       same_position(&step.position, &expected[index].position)) {
			ASSERT_NE(moment->regs.pc, step.regs.pc)
				TH_LOG("position %" PRIu64 " is logged twice", index);
			diversions++;
		}
	}
	ASSERT_FALSE(more);
	ASSERT_EQ(0, detpmu_session_lost_samples(context->session));
	return diversions;
}

/* Each round of the workload runs @handlers signal handlers. */
static void compare(TEST_ARGS, const struct context *context, const char *name,
		    unsigned int handlers)
{
	struct expected *expected;
	struct command command;
	struct subject subject;
	struct trace trace;

	workload_command(&command, name, FEW_ROUNDS);
	oracle_trace(&trace, command.argv);
	launch(_metadata, context, &subject, name, FEW_ROUNDS);
	expected = expectations(_metadata, &subject, &trace);

	ASSERT_EQ(DETPMU_EXIT_EXITED, trace_to(&subject, DETPMU_FOREVER));
	ASSERT_EQ(0, subject.state->doubts);
	EXPECT_EQ(FEW_ROUNDS * handlers, check_log(_metadata, context, &subject, &trace, expected))
		TH_LOG("in %s", name);
	detpmu_thread_close(subject.thread);
	ASSERT_EQ(0, reap(_metadata, subject.pid));
	free(expected);
	oracle_free(&trace);
}

COUNTING_TEST(step_log, agrees_with_ptrace, INSTRUCTIONS)
{
	open_tracing(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, CAPACITY);
	compare(_metadata, context, "accesses", 0);
	compare(_metadata, context, "signals", 2);
	compare(_metadata, context, "faults", 0);
	compare(_metadata, context, "restart", 1);
#ifdef __x86_64__
	compare(_metadata, context, "strings", 0);
#endif
}

COUNTING_TEST(step_log, on_the_branch_clock, BRANCHES)
{
	open_tracing(_metadata, context, DETPMU_CLOCK_BRANCHES, CAPACITY);
	compare(_metadata, context, "accesses", 0);
	compare(_metadata, context, "cas", 0);
}

static unsigned int drain(const struct context *context, struct detpmu_step *last)
{
	unsigned int count = 0;

	while (detpmu_session_next_step(context->session, last))
		count++;
	return count;
}

COUNTING_TEST(step_log, covers_only_traced_runs, INSTRUCTIONS)
{
	uint64_t period = workload_symbol("accesses", "main_per_round");
	uint64_t first = workload_symbol("accesses", "round_at");
	struct detpmu_sample sample;
	struct subject subject;
	struct detpmu_step step;
	unsigned int per_round;

	open_tracing(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, 32);
	launch(_metadata, context, &subject, "accesses", 40);
	reach(_metadata, &subject, first + period);
	EXPECT_EQ(0, drain(context, &step));

	ASSERT_EQ(DETPMU_EXIT_REACHED, trace_to(&subject, first + 2 * period));
	EXPECT_EQ(-ENXIO, detpmu_session_next_sample(context->session, &sample));
	ASSERT_EQ(1, detpmu_session_next_step(context->session, &step));
	EXPECT_EQ(first + period, step.position.count);
	EXPECT_EQ(workload_symbol("accesses", "round"), step.regs.pc);
	per_round = 1 + drain(context, &step);
	EXPECT_GT(first + 2 * period, step.position.count);

	/* What does not fit is counted. */
	for (uint64_t round = 3; round <= 22; round++)
		ASSERT_EQ(DETPMU_EXIT_REACHED, trace_to(&subject, first + round * period));
	EXPECT_EQ(32, drain(context, &step));
	EXPECT_EQ(20 * per_round - 32, detpmu_session_lost_samples(context->session));

	finish(_metadata, &subject, workload_count("accesses", "main", 40));
	EXPECT_EQ(0, drain(context, &step));
}

COUNTING_TEST(step_log, needs_its_ring, INSTRUCTIONS)
{
	struct detpmu_sampling steps = {
		.size = sizeof(steps),
		.flags = DETPMU_SAMPLING_STEPS,
		.capacity = CAPACITY,
	};
	struct detpmu_sampling samples = { .size = sizeof(samples), .every = 1000, .capacity = 1 };
	struct subject subject;
	int fd;

	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, NULL);
	fd = detpmu_session_fd(context->session);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_SAMPLING, steps, every, 1000);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_SAMPLING, steps, interval_ns, 1000000);
	EXPECT_SPOILT(ERANGE, fd, DETPMU_SET_SAMPLING, steps, capacity,
		      2 * DETPMU_MAX_RING_CAPACITY);

	for (int with_samples = 0; with_samples < 2; with_samples++) {
		if (with_samples)
			ASSERT_EQ(0, detpmu_session_sample(context->session, &samples));
		launch(_metadata, context, &subject, "accesses", 1);
		EXPECT_EQ(-ENXIO, trace_to(&subject, 1));
		finish(_metadata, &subject, workload_count("accesses", "main", 1));
	}
}

TEST_HARNESS_MAIN
