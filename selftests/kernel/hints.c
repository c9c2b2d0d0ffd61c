// SPDX-License-Identifier: GPL-2.0
/* A right hint changes only a stop's cost, and a wrong one ends in a true position. */
#include <linux/hw_breakpoint.h>

#include "../lib/counting.h"

#define BREAKPOINTS	4
/* Far enough that a breakpoint is worth setting. */
#define DISTANCE	300ULL

PLAIN_FIXTURE(poor_hint);

/* The whole way lies inside the margin. */
static int run_hinted(const struct subject *subject, uint64_t target, uint64_t pc)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_MARGIN,
		.target.count = target,
		.margin = target,
		.pc = pc,
	};

	return detpmu_thread_run(subject->thread, &run);
}

static void expect_moment(TEST_ARGS, const struct subject *subject, const struct trace *trace)
{
	uint64_t position = subject->state->position.count;

	end_if_excused(_metadata, subject);
	ASSERT_EQ(0, subject->state->doubts);
	ASSERT_GT(trace->count, position);
	ASSERT_EQ(trace->at[position].regs.pc, subject->state->regs.pc)
		TH_LOG("at position %" PRIu64, position);
	ASSERT_EQ(-1, oracle_mismatch(trace, position, &subject->state->regs, subject->pid))
		TH_LOG("at position %" PRIu64, position);
}

/* Returns how many of the stops took steps for less than half of the way. */
static unsigned int walk(TEST_ARGS, struct subject *subject, const struct trace *trace)
{
	unsigned int cheap = 0;

	for (uint64_t target = DISTANCE; target < trace->count; target += DISTANCE + 1) {
		target = trace->at[target].moved_to ?: target;
		ASSERT_LE(0, run_hinted(subject, target, trace->at[target].regs.pc));
		expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, target);
		expect_moment(_metadata, subject, trace);
		cheap += subject->state->cost.steps < DISTANCE / 2;
	}
	finish(_metadata, subject, trace->count);
	return cheap;
}

static void trace_workload(struct trace *trace, const char *name, uint64_t rounds)
{
	struct command command;

	workload_command(&command, name, rounds);
	oracle_trace(trace, command.argv);
}

#ifdef __x86_64__
PMU_FIXTURE(hint);

static void take_breakpoints(TEST_ARGS, pid_t pid, int fds[BREAKPOINTS])
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = 1,
		.bp_len = sizeof(long),
		.disabled = 1,
		.exclude_kernel = 1,
	};

	for (int index = 0; index < BREAKPOINTS; index++) {
		fds[index] = (int)syscall(SYS_perf_event_open, &attr, pid, -1, -1,
					  PERF_FLAG_FD_CLOEXEC);
		ASSERT_LE(0, fds[index]);
	}
}

BACKEND_TEST(hint, in_compiled_c)
{
	struct subject subject = { 0 };
	int fds[BREAKPOINTS];
	struct trace trace;

	if (neighbour_perf_denied())
		SKIP(return, NO_PERF);
	trace_workload(&trace, "compiled", 1);
	start(_metadata, context, &subject, "compiled", 1);
	EXPECT_LT(0, walk(_metadata, &subject, &trace));

	start(_metadata, context, &subject, "compiled", 1);
	take_breakpoints(_metadata, subject.pid, fds);
	EXPECT_EQ(0, walk(_metadata, &subject, &trace));
	for (int index = 0; index < BREAKPOINTS; index++)
		close(fds[index]);
	oracle_free(&trace);
}

/* Each round is stopped one instruction later than the last. */
BACKEND_TEST(hint, at_awkward_instructions)
{
	uint64_t first = workload_symbol("awkward", "round_at");
	uint64_t period = workload_symbol("awkward", "main_per_round");
	uint64_t awkward = workload_symbol("awkward", "awkward_at");
	uint64_t cases = first + period - awkward;
	struct subject subject = { 0 };
	struct trace trace;

	trace_workload(&trace, "awkward", 1);
	start(_metadata, context, &subject, "awkward", cases);
	for (uint64_t index = 0; index < cases; index++) {
		uint64_t pc = trace.at[awkward + index].regs.pc;
		uint64_t target = awkward + index + index * period;

		ASSERT_LE(0, run_hinted(&subject, target, pc));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		ASSERT_EQ(pc, subject.state->regs.pc);
		ASSERT_EQ(cases - index - (pc == workload_symbol("awkward", "round_branch")),
			  subject.state->regs.r[REG_LEFT]);
	}
	finish(_metadata, &subject, workload_count("awkward", "main", cases));
	oracle_free(&trace);
}

/* One address is never reached, and the other is, but not at the target. */
BACKEND_TEST(hint, wrong_ones_overshoot)
{
	const uint64_t wrong[] = {
		workload_symbol("awkward", "never"), workload_symbol("awkward", "round"),
	};
	uint64_t first = workload_symbol("awkward", "round_at");
	uint64_t period = workload_symbol("awkward", "main_per_round");
	uint64_t ahead = DISTANCE / period + 2;
	uint64_t rounds = 4 * (session_margin(_metadata, context) / period + 2 * ahead);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "awkward", rounds);
	for (size_t index = 0; index < ARRAY_SIZE(wrong); index++) {
		uint64_t done = (MAX(subject.state->position.count, first) - first) / period;
		uint64_t target = first + (done + ahead) * period + 1;

		ASSERT_EQ(DETPMU_EXIT_OVERSHOOT, run_hinted(&subject, target, wrong[index]));
		EXPECT_LT(target, subject.state->position.count);
		EXPECT_EQ(0, subject.state->doubts);
	}
	finish(_metadata, &subject, workload_count("awkward", "main", rounds));
}
#endif

/* Every few instructions would be a hit, so it is stepped. */
DIRECT_TEST(poor_hint, in_a_tight_loop)
{
	struct subject subject = { 0 };
	struct trace trace;

	trace_workload(&trace, "atomic", DISTANCE / 2);
	start(_metadata, context, &subject, "atomic", DISTANCE / 2);
	EXPECT_EQ(0, walk(_metadata, &subject, &trace));
	oracle_free(&trace);
}

DIRECT_TEST(poor_hint, at_no_code)
{
	static const uint64_t useless[] = { 1, UINT64_MAX, 1ULL << 63 };
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "atomic", 2 * DISTANCE);
	for (size_t index = 0; index < ARRAY_SIZE(useless); index++) {
		ASSERT_LE(0, run_hinted(&subject, (index + 1) * DISTANCE, useless[index]));
		ASSERT_EQ(DETPMU_EXIT_REACHED, subject.state->reason);
	}
	finish(_metadata, &subject, workload_count("atomic", "main", 2 * DISTANCE));
}

TEST_HARNESS_MAIN
