// SPDX-License-Identifier: GPL-2.0
/* Stops at system calls, signals, faults and awkward instructions agree with ptrace stepping. */
#include "../lib/fixture.h"
#include "../lib/noise.h"

#define FEW_ROUNDS	3

BACKEND_FIXTURE(trace);
PLAIN_FIXTURE(oracle);

/* Run to @target, or to the end of the sequence that it is in, and compare the registers. */
static void visit(TEST_ARGS, const struct subject *subject, const struct trace *trace,
		  uint64_t target, bool pc_only)
{
	const struct detpmu_state *state = subject->state;
	uint64_t position = trace->at[target].moved_to ?: target;
	const struct moment *moment = &trace->at[position];
	int index;

	ASSERT_LE(0, detpmu_thread_run_to(subject->thread, target));
	expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, position);
	ASSERT_EQ(DETPMU_STATE_PARKED | (position == target ? 0 : DETPMU_STATE_MOVED), state->flags)
		TH_LOG("at position %" PRIu64, position);
	if (moment->other_pc == state->regs.pc)
		return;
	ASSERT_EQ(moment->regs.pc, state->regs.pc)
		TH_LOG("at position %" PRIu64, position);
	ASSERT_EQ(moment->regs.r[REG_STACK], state->regs.r[REG_STACK]);

	index = pc_only ? -1 : oracle_mismatch(trace, position, &state->regs, subject->pid);
	ASSERT_EQ(-1, index)
		TH_LOG("register %d at position %" PRIu64 " is %#" PRIx64 ", not %#" PRIx64, index,
		       position, (uint64_t)state->regs.r[index], (uint64_t)moment->regs.r[index]);
}

/* Stop at @first, then at distances from 1 to @longest until the end. */
static void walk(TEST_ARGS, const struct context *context, const struct command *command,
		 const struct trace *trace, uint64_t first, uint64_t longest, bool pc_only)
{
	struct subject subject = { 0 };
	cpu_set_t allowed = stay_here();

	start_argv(_metadata, context, &subject, command->argv);
	for (uint64_t target = first; target < trace->count;
	     target = subject.state->position.count + random_between(1, longest))
		visit(_metadata, &subject, trace, target, pc_only);
	finish(_metadata, &subject, trace->count);
	move_freely(&allowed);
}

/* Repeat a trace's rounds, whose pcs are periodic, far enough for the PMU to do the approach. */
static void leap(TEST_ARGS, const struct context *context, const char *name,
		 const struct trace *trace)
{
	uint64_t period = workload_symbol(name, "main_per_round");
	uint64_t first = workload_symbol(name, "round_at");
	uint64_t distance = 2 * (uint64_t)session_margin(_metadata, context) + period;
	unsigned int stops = soaking() ? 30 : 3;
	uint64_t rounds = stops * (distance / period + 3);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, name, rounds);
	for (unsigned int stop = 0; stop < stops; stop++) {
		uint64_t target = MAX(subject.state->position.count, first) + distance +
				  random_between(0, period - 1);
		uint64_t done = (target - first) / period;
		uint64_t like = first + (target - first) % period;
		uint64_t moved = trace->at[like].moved_to ? trace->at[like].moved_to - like : 0;
		const struct moment *moment = &trace->at[like + moved];

		ASSERT_LE(0, detpmu_thread_run_to(subject.thread, target));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target + moved);
		if (moment->other_pc != subject.state->regs.pc)
			ASSERT_EQ(moment->regs.pc, subject.state->regs.pc);
		ASSERT_EQ(moment->regs.r[REG_LEFT] - FEW_ROUNDS + rounds - done,
			  subject.state->regs.r[REG_LEFT]);
	}
	finish(_metadata, &subject, workload_count(name, "main", rounds));
}

static void compare(TEST_ARGS, const struct context *context, const char *name)
{
	struct command command;
	struct trace trace;

	if (workload_unsupported(name))
		SKIP(return, "%s", workload_unsupported(name));
	workload_command(&command, name, FEW_ROUNDS);
	oracle_trace(&trace, command.argv);
	ASSERT_EQ(0, trace.status);
	ASSERT_EQ(workload_count(name, "main", FEW_ROUNDS), trace.count);

	walk(_metadata, context, &command, &trace, 0, 1, false);
	for (int run = 0; run < (soaking() ? 20 : 2); run++)
		walk(_metadata, context, &command, &trace, 1, 12, false);
	if (context->backend != DETPMU_BACKEND_STEP)
		leap(_metadata, context, name, &trace);
	oracle_free(&trace);
}

#define TRACE_TEST(workload)				\
	BACKEND_TEST(trace, workload)			\
	{						\
		compare(_metadata, context, #workload);	\
	}

TRACE_TEST(loop)
TRACE_TEST(faults)
TRACE_TEST(syscalls)
TRACE_TEST(signals)
TRACE_TEST(traps)
TRACE_TEST(restart)
TRACE_TEST(eintr)
TRACE_TEST(atomic)
TRACE_TEST(cas)

#ifdef __x86_64__
TRACE_TEST(strings)
TRACE_TEST(movss)
#endif
#ifdef __powerpc__
TRACE_TEST(branches)
TRACE_TEST(emulated)
#endif
#ifdef __powerpc64__
TRACE_TEST(scv)
TRACE_TEST(prefixed)
#endif

/*
 * Between traps the module does simple instructions in software, but never at a distance of one.
 * Every register and flag must come out as the processor leaves it.
 */
static void compare_shortcuts(TEST_ARGS, const struct context *context, const char *name,
			      uint64_t rounds, uint64_t shortest)
{
	struct command command;
	struct trace trace;

	silence_perf(_metadata, context);
	workload_command(&command, name, rounds);
	oracle_trace(&trace, command.argv);
	ASSERT_EQ(0, trace.status);
	/* Short walks see a wrong result before the next instruction overwrites it. */
	for (int run = 0; run < (soaking() ? 10 : 1); run++) {
		walk(_metadata, context, &command, &trace, 2, shortest, false);
		walk(_metadata, context, &command, &trace, 2, 40, false);
		walk(_metadata, context, &command, &trace, 2, trace.count / 4, false);
	}
	oracle_free(&trace);
}

BACKEND_TEST(trace, arithmetic)
{
	compare_shortcuts(_metadata, context, "arithmetic", soaking() ? 12 : 2, 5);
}

BACKEND_TEST(trace, compiled_c)
{
	compare_shortcuts(_metadata, context, "compiled", 1, soaking() ? 5 : 100);
}

/* The last position before @end at which the pc is @pc. */
static uint64_t last_visit(const struct trace *trace, uint64_t end, uint64_t pc)
{
	while (end && trace->at[--end].regs.pc != pc)
		;
	return end;
}

/* One test, because stepping through the C library's start with ptrace is slow. */
BACKEND_TEST(trace, pthread_mutex)
{
	uint64_t rounds = sized(context, 1000000, 100);
	uint64_t label = workload_symbol("mutex", "round");
	uint64_t last, period;
	struct command command;
	struct trace trace;

	workload_command(&command, "mutex", FEW_ROUNDS);
	oracle_trace(&trace, command.argv);
	ASSERT_EQ(0, trace.status);
	last = last_visit(&trace, trace.count, label);
	period = last - last_visit(&trace, last, label);

	/* The library keeps random bytes in registers: compare only the pc and the stack. */
	walk(_metadata, context, &command, &trace, 1, 500, true);
	walk(_metadata, context, &command, &trace, last - 2 * period, 1, true);

	for (int run = 0; run < (soaking() ? 5 : 1); run++) {
		struct subject subject = { 0 };
		pid_t noise;

		start(_metadata, context, &subject, "mutex", rounds);
		noise = noise_load(subject.pid);
		finish(_metadata, &subject, trace.count + (rounds - FEW_ROUNDS) * period);
		noise_end(noise);
	}
	oracle_free(&trace);
}

/* The two sources of expected values agree where no other test compares them. */
PLAIN_TEST(oracle, agrees_with_arithmetic)
{
	static const char *const names[] = { "thread", "fork", "vfork", "contend", "naps" };
	struct command command;
	struct trace trace;
	struct loop loop;

	for (size_t index = 0; index < ARRAY_SIZE(names); index++) {
		workload_command(&command, names[index], FEW_ROUNDS);
		oracle_trace(&trace, command.argv);
		EXPECT_EQ(workload_count(names[index], "main", FEW_ROUNDS), trace.count)
			TH_LOG("in %s", names[index]);
		oracle_free(&trace);
	}

	loop_init(&loop, 100);
	workload_command(&command, "loop", loop.rounds);
	oracle_trace(&trace, command.argv);
	ASSERT_EQ(loop.count, trace.count);
	for (uint64_t position = loop.first; position <= loop.last; position++) {
		struct detpmu_regs regs = trace.at[position].regs;

		loop_registers(&loop, position, &regs);
		ASSERT_EQ(0, memcmp(&regs, &trace.at[position].regs, sizeof(regs)));
	}
	oracle_free(&trace);
}

TEST_HARNESS_MAIN
