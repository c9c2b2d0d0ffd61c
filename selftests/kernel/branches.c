// SPDX-License-Identifier: GPL-2.0
/* The branch clock names the same moments as the instruction clock, even where that one fails. */
#include "../lib/counting.h"
#include "../lib/noise.h"

COUNTING_FIXTURE(branch_clock);
PLAIN_FIXTURE(clock_choice);

static const char *const workloads[] = {
	"mixed", "syscalls", "faults", "atomic",
#ifdef __x86_64__
	"strings", "x87",
#else
	"branches",
#endif
};

/* A traced run, with each position's name on the branch clock. */
struct timeline {
	struct trace trace;
	struct detpmu_position *name;
};

/* The caller frees it. */
static void make_timeline(TEST_ARGS, const struct context *context, struct timeline *timeline,
			  const char *workload, uint64_t rounds)
{
	struct detpmu_position now = { .clock = DETPMU_CLOCK_BRANCHES };
	struct command command;
	struct subject subject;

	workload_command(&command, workload, rounds);
	oracle_trace(&timeline->trace, command.argv);
	timeline->name = calloc(timeline->trace.count, sizeof(*timeline->name));
	ASSERT_NE(NULL, timeline->name);
	launch(_metadata, context, &subject, workload, rounds);
	for (uint64_t position = 0; position < timeline->trace.count; position++) {
		bool tick = events_at(_metadata, &subject, &timeline->trace, position) &
			    1U << TICK_EVENT;

		timeline->name[position] = now;
		now.count += tick;
		now.since = tick ? 0 : now.since + 1;
	}
	abandon(_metadata, &subject);
}

static void free_timeline(struct timeline *timeline)
{
	oracle_free(&timeline->trace);
	free(timeline->name);
}

static int run_until(const struct subject *subject, uint64_t count, uint64_t since, uint32_t flags)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = flags,
		.target = { .clock = DETPMU_CLOCK_BRANCHES, .count = count, .since = since },
	};

	return detpmu_thread_run(subject->thread, &run);
}

static void expect_at(TEST_ARGS, const struct subject *subject, uint64_t count, uint64_t since)
{
	end_if_excused(_metadata, subject);
	ASSERT_EQ(0, subject->state->doubts);
	ASSERT_EQ(DETPMU_CLOCK_BRANCHES, subject->state->position.clock);
	ASSERT_EQ(count, subject->state->position.count);
	ASSERT_EQ(since, subject->state->position.since);
}

/* Returns the ticks of the whole run. */
static uint64_t run_to_exit(TEST_ARGS, struct subject *subject)
{
	uint64_t count;

	ASSERT_EQ(DETPMU_EXIT_EXITED, run_until(subject, DETPMU_FOREVER, 0, 0));
	EXPECT_EQ(0, subject->state->doubts);
	count = subject->state->position.count;
	detpmu_thread_close(subject->thread);
	ASSERT_EQ(0, reap(_metadata, subject->pid));
	return count;
}

static void visit_every_position(TEST_ARGS, const struct context *context, const char *workload,
				 uint64_t rounds)
{
	struct timeline timeline;
	const struct trace *trace = &timeline.trace;
	struct subject subject;

	make_timeline(_metadata, context, &timeline, workload, rounds);
	launch(_metadata, context, &subject, workload, rounds);
	for (uint64_t position = 1; position < trace->count; position++) {
		const struct detpmu_position *target = &timeline.name[position];

		ASSERT_EQ(DETPMU_EXIT_REACHED, run_until(&subject, target->count, target->since, 0))
			TH_LOG("%s, at %" PRIu64, workload, position);
		position = trace->at[position].moved_to ?: position;
		expect_at(_metadata, &subject, timeline.name[position].count,
			  timeline.name[position].since);
		ASSERT_EQ(-1, oracle_mismatch(trace, position, &subject.state->regs, subject.pid))
			TH_LOG("%s, at %" PRIu64, workload, position);
	}
	EXPECT_EQ(timeline.name[trace->count - 1].count, run_to_exit(_metadata, &subject));
	free_timeline(&timeline);
}

/* The ticks before the workload's loop, and in each of its rounds. */
static void find_rhythm(TEST_ARGS, const struct context *context, const char *workload,
			uint64_t *before, uint64_t *per_round)
{
	uint64_t first = workload_symbol(workload, "round_at");
	struct timeline timeline;

	make_timeline(_metadata, context, &timeline, workload, 2);
	*before = timeline.name[first].count;
	*per_round = timeline.name[first + workload_symbol(workload, "main_per_round")].count -
		     *before;
	free_timeline(&timeline);
}

COUNTING_TEST(branch_clock, every_position_is_as_under_ptrace, BRANCHES)
{
	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	for (size_t index = 0; index < ARRAY_SIZE(workloads); index++)
		visit_every_position(_metadata, context, workloads[index], soaking() ? 20 : 1);
	if (soaking())
		visit_every_position(_metadata, context, "pattern", 1);
}

/* Far enough that the counter does the work, under load. The loop's own counter is the witness. */
static void stop_after_rounds(TEST_ARGS, const struct context *context, const char *workload,
			      uint64_t stride)
{
	uint64_t stops = soaking() ? 100 : 2, before, per_round, done = 0;
	uint64_t rounds = stops * stride + 1;
	struct subject subject;
	pid_t noise;

	find_rhythm(_metadata, context, workload, &before, &per_round);
	launch(_metadata, context, &subject, workload, rounds);
	noise = noise_load(subject.pid);
	while (stops--) {
		done += random_between(stride / 2, stride);
		ASSERT_EQ(DETPMU_EXIT_REACHED,
			  run_until(&subject, before + done * per_round, 0, 0));
		expect_at(_metadata, &subject, before + done * per_round, 0);
		ASSERT_EQ(workload_symbol(workload, "round"), subject.state->regs.pc);
		ASSERT_EQ(rounds - done, subject.state->regs.r[REG_LEFT])
			TH_LOG("in %s", workload);
		if (context->backend != DETPMU_BACKEND_STEP) {
			ASSERT_GT(stride / 2 * per_round, subject.state->cost.steps / 16)
				TH_LOG("%s was stepped, with a margin of %" PRIu64, workload,
				       (uint64_t)subject.state->cost.margin);
		}
	}
	noise_end(noise);
	abandon(_metadata, &subject);
}

COUNTING_TEST(branch_clock, distant_stops_under_load, BRANCHES)
{
	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	stop_after_rounds(_metadata, context, "mixed", sized(context, 500000, 20));
	stop_after_rounds(_metadata, context, "atomic", sized(context, 500000, 20));
#ifdef __x86_64__
	stop_after_rounds(_metadata, context, "x87", sized(context, 50000, 20));
	/* A margin of these is very many traps. */
	if (soaking() || lab_quirk("rep-lost"))
		stop_after_rounds(_metadata, context, "strings", sized(context, 20000, 2));
#endif
}

/* The first stop has only calibration to go by, whatever code it falls in. */
COUNTING_TEST(branch_clock, first_margin_covers_the_densest_code, BRANCHES)
{
	struct subject subject;
	uint64_t margin;

	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	margin = session_margin(_metadata, context);
	launch(_metadata, context, &subject, "dense", 1000000000);
	for (int stops = soaking() ? 500 : 50; stops; stops--) {
		ASSERT_EQ(DETPMU_EXIT_REACHED,
			  run_until(&subject, 2 * margin + 10, 0,
				    DETPMU_RUN_RELATIVE | DETPMU_RUN_INEXACT));
		ASSERT_GE(margin, subject.state->cost.skid);
	}
	abandon(_metadata, &subject);
}

COUNTING_TEST(branch_clock, targets_and_samples, BRANCHES)
{
	struct detpmu_sampling sampling = { .size = sizeof(sampling), .capacity = 8 };
	uint64_t round = workload_symbol("mixed", "round");
	uint64_t before, per_round, rounds, start;
	struct detpmu_sample sample;
	struct subject subject;

	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	find_rhythm(_metadata, context, "mixed", &before, &per_round);
	start = before + per_round;
	launch(_metadata, context, &subject, "mixed", 1000000000);
	EXPECT_EQ(-EINVAL, run_with(&subject, 100, 0, 0));

	ASSERT_EQ(DETPMU_EXIT_REACHED, run_until(&subject, start, 1, 0));
	EXPECT_EQ(-ERANGE, run_until(&subject, start, 0, 0));
	ASSERT_EQ(DETPMU_EXIT_REACHED, run_until(&subject, 0, 2, DETPMU_RUN_RELATIVE));
	expect_at(_metadata, &subject, start, 3);
	ASSERT_EQ(DETPMU_EXIT_REACHED, run_until(&subject, per_round, 2, DETPMU_RUN_RELATIVE));
	expect_at(_metadata, &subject, start + per_round, 2);

	ASSERT_EQ(DETPMU_EXIT_REACHED, run_until(&subject, start + per_round, 1000, 0));
	expect_at(_metadata, &subject, start + per_round + 1, 0);
	EXPECT_TRUE(subject.state->flags & DETPMU_STATE_MOVED);

	/* Wherever an inexact stop lands, it goes on to a tick. */
	rounds = sized(context, 20000, 30);
	ASSERT_EQ(DETPMU_EXIT_REACHED,
		  run_until(&subject, rounds * per_round, 0, DETPMU_RUN_INEXACT));
	EXPECT_LE(rounds * per_round, subject.state->position.count);
	expect_at(_metadata, &subject, subject.state->position.count, 0);
	abandon(_metadata, &subject);

	/* With one tick before the loop, only the first sample falls at the start of a round. */
	rounds = sized(context, 20000, 60);
	sampling.every = before + rounds * per_round;
	ASSERT_EQ(0, detpmu_session_sample(context->session, &sampling));
	launch(_metadata, context, &subject, "mixed", 2 * rounds + 10);
	run_to_exit(_metadata, &subject);
	for (uint64_t multiple = 1; multiple <= 2; multiple++) {
		ASSERT_EQ(1, detpmu_session_next_sample(context->session, &sample));
		EXPECT_EQ(DETPMU_CLOCK_BRANCHES, sample.position.clock);
		EXPECT_EQ(multiple * sampling.every, sample.position.count);
		EXPECT_EQ(0, sample.position.since);
		EXPECT_EQ(multiple == 1, sample.pc == round);
	}
	EXPECT_EQ(0, detpmu_session_next_sample(context->session, &sample));
}

COUNTING_TEST(branch_clock, two_clones_at_one_count_give_two_children, BRANCHES)
{
	struct detpmu_thread *child;
	struct subject subject;
	uint64_t counts[2];

	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	launch(_metadata, context, &subject, "twins", 1);
	for (int i = 0; i < 2; i++) {
		ASSERT_LE(0, run_until(&subject, DETPMU_FOREVER, 0, DETPMU_RUN_NOWAIT));
		ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_wait(subject.thread));
		counts[i] = subject.state->position.count;
		ASSERT_EQ(0, detpmu_thread_child(subject.thread, &child));
		detpmu_thread_close(child);

		ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_wait(subject.thread));
		EXPECT_EQ(-ECHILD, detpmu_thread_child(subject.thread, &child));
	}
	EXPECT_EQ(counts[0], counts[1]);
	abandon(_metadata, &subject);
}

/* It takes the instruction clock, and where a quirk spoils that, branches rather than stepping. */
AUTO_TEST(clock_choice, auto_takes_the_clock_that_passes)
{
	bool spoilt = lab_quirk("x87") || lab_quirk("rep-lost") || lab_quirk("irq-counts");

	if (!lab_machine() || !lab_machine()->pmu || lab_quirk("noisy"))
		SKIP(return, "only the lab's usable PMUs are known");
	context->backend = DETPMU_BACKEND_AUTO;
	open_counting(_metadata, context, DETPMU_CLOCK_AUTO, NULL);
	EXPECT_NE(DETPMU_BACKEND_STEP, context->backend);
	EXPECT_EQ(spoilt ? DETPMU_CLOCK_BRANCHES : DETPMU_CLOCK_INSTRUCTIONS,
		  detpmu_session_clock(context->session));
}

TEST_HARNESS_MAIN
