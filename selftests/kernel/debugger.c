// SPDX-License-Identifier: GPL-2.0
/* What a debugger asks for: single steps, runs in user mode, watchpoints and vector registers. */
#include "../lib/proc.h"
#include "../lib/puppet.h"

BACKEND_FIXTURE(debugger);

static int debug_run(const struct subject *subject, uint32_t flags, uint64_t watched)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = flags,
		.target.clock = subject->state->position.clock,
		.target.count = flags & DETPMU_RUN_STEP ? 0 : DETPMU_FOREVER,
		.watches[1] = { watched, watched ? sizeof(long) : 0, 0 },
	};

	return detpmu_thread_run(subject->thread, &run);
}

/* Leaves it just after its first call. */
static void start_debugging(TEST_ARGS, const struct context *context, struct subject *puppet)
{
	start_puppet(_metadata, context, puppet, DETPMU_EXITS_SIGNALS);
	choose_exits(_metadata, context, DETPMU_EXITS_SIGNALS, NO_CALL);
	ASSERT_EQ(DETPMU_EXIT_REACHED, debug_run(puppet, DETPMU_RUN_STEP, 0));
	expect_stop(_metadata, puppet, DETPMU_EXIT_REACHED, PUPPET(returned_at));
}

/* The second round starts where the first did, but for a billion ticks. */
BACKEND_TEST(debugger, counts_on_from_a_given_position)
{
	const uint64_t shift = 1000000000;
	uint64_t end = PUPPET(returned_at) + PUPPET(main_per_round), digest;
	struct subject puppet = { 0 };
	struct detpmu_state start;

	start_debugging(_metadata, context, &puppet);
	start = *puppet.state;
	detpmu_thread_run_to(puppet.thread, end);
	expect_stop(_metadata, &puppet, DETPMU_EXIT_REACHED, end);
	digest = puppet.state->digest;
	EXPECT_NE(start.digest, digest);

	start.position.count += shift;
	ASSERT_EQ(0, detpmu_thread_set_state(puppet.thread, &start));
	EXPECT_EQ(start.position.count, puppet.state->position.count);
	EXPECT_EQ(-ERANGE, detpmu_thread_run_to(puppet.thread, end));
	detpmu_thread_run_to(puppet.thread, end + shift);
	expect_stop(_metadata, &puppet, DETPMU_EXIT_REACHED, end + shift);
	EXPECT_EQ(PUPPET(returned), puppet.state->regs.pc);
	EXPECT_EQ(digest, puppet.state->digest);
	abandon(_metadata, &puppet);
}

#ifdef __powerpc__
/* A stop before the marker has the same registers, whether its store has faulted yet or not. */
BACKEND_TEST(debugger, a_marked_sequence_is_taken_back_whole)
{
	/* lwarx 14,0,3; addic. 4,14,1; stwcx. 4,0,3 */
	const uint32_t code[] = { detpmu_ppc_mark(0x7dc01828), 0x348e0001, 0x7c80192d };
	const uint32_t exits = DETPMU_EXITS_SIGNALS | DETPMU_EXITS_MARKERS;
	struct subject puppet = { 0 };
	struct detpmu_regs regs;

	start_puppet(_metadata, context, &puppet, exits);
	ASSERT_EQ(DETPMU_EXIT_REACHED, debug_run(&puppet, DETPMU_RUN_STEP, 0));
	regs = puppet.state->regs;
	regs.r[3] = regs.pc;
	regs.r[4] = 4;
	regs.r[14] = 14;
	regs.r[DETPMU_PPC_CR] = 0;
	ASSERT_EQ(sizeof(code), detpmu_thread_patch(puppet.thread, regs.pc, code, sizeof(code)));
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet.thread, &regs));

	ASSERT_EQ(DETPMU_EXIT_FAULT, go_on(&puppet));
	EXPECT_EQ(PUPPET(returned_at), here(&puppet));
	EXPECT_EQ(0, memcmp(&regs, &puppet.state->regs, sizeof(regs)));
	abandon(_metadata, &puppet);
}
#endif

BACKEND_TEST(debugger, calls_and_faults_are_taken_back)
{
	uint64_t round = PUPPET(main_per_round), position = PUPPET(returned_at) + round - 1;
	struct subject puppet = { 0 };
	uint64_t digest;

	start_debugging(_metadata, context, &puppet);
	digest = puppet.state->digest;
	for (int again = 0; again < 2; again++) {
		debug_run(&puppet, DETPMU_RUN_USER, 0);
		expect_event(_metadata, &puppet, DETPMU_EXIT_KERNEL, position, DETPMU_STATE_PARKED);
		EXPECT_EQ(PUPPET(returned) - SYSCALL_SIZE, puppet.state->regs.pc);
		EXPECT_EQ(digest, puppet.state->digest);
	}
	debug_run(&puppet, DETPMU_RUN_STEP, 0);
	expect_stop(_metadata, &puppet, DETPMU_EXIT_REACHED, ++position);
	EXPECT_EQ(getpid(), result_in(&puppet.state->regs));

	send_to(_metadata, &puppet, PUPPET(faulty));
	debug_run(&puppet, DETPMU_RUN_USER, 0);
	expect_event(_metadata, &puppet, DETPMU_EXIT_KERNEL,
		     position + PUPPET(past_fault_at) - PUPPET(faulty_at) - 1, DETPMU_STATE_PARKED);
	EXPECT_EQ(0, proc_status(puppet.pid, "SigPnd"));

	send_to(_metadata, &puppet, PUPPET(returned));
	finish_puppet(_metadata, context, &puppet, here(&puppet) - position);
}

BACKEND_TEST(debugger, a_pending_signal_waits)
{
	struct subject puppet = { 0 };
	uint64_t position;

	start_debugging(_metadata, context, &puppet);
	position = here(&puppet);
	install(_metadata, &puppet, SIGUSR1, PUPPET(count_action));
	ASSERT_EQ(0, detpmu_thread_signal(puppet.thread, SIGUSR1));
	debug_run(&puppet, DETPMU_RUN_USER, 0);
	expect_event(_metadata, &puppet, DETPMU_EXIT_KERNEL, position, DETPMU_STATE_PARKED);
	EXPECT_EQ(PUPPET(returned), puppet.state->regs.pc);
	debug_run(&puppet, DETPMU_RUN_STEP, 0);
	expect_event(_metadata, &puppet, DETPMU_EXIT_SIGNAL, position, DETPMU_STATE_PARKED);

#ifdef __x86_64__
	/* The handler loads, adds and stores. */
	debug_run(&puppet, DETPMU_RUN_USER, PUPPET(delivered));
	expect_event(_metadata, &puppet, DETPMU_EXIT_WATCH, position + 3,
		     DETPMU_STATE_PARKED | DETPMU_STATE_WATCH(1));
	EXPECT_EQ(1, word_at(_metadata, &puppet, PUPPET(delivered)));
#else
	EXPECT_EQ(-EOPNOTSUPP, debug_run(&puppet, DETPMU_RUN_USER, PUPPET(delivered)));
#endif
	finish_puppet(_metadata, context, &puppet, PUPPET(count_cost));
}

BACKEND_TEST(debugger, bad_requests)
{
	struct detpmu_vectors vectors = { .size = sizeof(vectors), .flags = 1 };
	struct detpmu_run run = { .size = sizeof(run), .flags = DETPMU_RUN_STEP };
	struct subject loop = { 0 };

	start(_metadata, context, &loop, "loop", 10);
	EXPECT_EQ(-EINVAL, detpmu_thread_vectors(loop.thread, &vectors));
	EXPECT_EQ(-EINVAL, debug_run(&loop, DETPMU_RUN_USER, 0));
	EXPECT_EQ(-EINVAL, debug_run(&loop, DETPMU_RUN_STEP | DETPMU_RUN_INEXACT, 0));
	EXPECT_EQ(-EINVAL, debug_run(&loop, 0, 4096));
	EXPECT_EQ(-EINVAL, debug_run(&loop, DETPMU_RUN_STEP, 4097));
	EXPECT_EQ(-EINVAL, debug_run(&loop, DETPMU_RUN_STEP, -4096ULL));
	run.target.count = 1;
	EXPECT_EQ(-EINVAL, detpmu_thread_run(loop.thread, &run));
	run.target.count = 0;
	run.watches[0] = (struct detpmu_watch){ 4098, 3, 0 };
	EXPECT_EQ(-EINVAL, detpmu_thread_run(loop.thread, &run));
	finish(_metadata, &loop, workload_count("loop", "main", 10));
}

/* The puppet is made to copy eight bytes from its scratch space into its first such register. */
BACKEND_TEST(debugger, vectors_are_the_threads)
{
	static const uint64_t pattern = 0x0123456789abcdef;
	struct detpmu_vectors vectors = { .size = sizeof(vectors) };
	struct subject puppet = { 0 };
	struct detpmu_regs regs;
	int err;
#ifdef __x86_64__
	static const uint8_t load[] = { 0xf3, 0x0f, 0x7e, 0x00 };	/* movq (%rax), %xmm0 */
	const void *first = vectors.u.x86.fxsave + 160;
#else
	static const uint32_t load[] = { 0xc8030000 };			/* lfd f0, 0(r3) */
	const void *first = vectors.u.ppc.fpr;
#endif

	start_debugging(_metadata, context, &puppet);
	regs = puppet.state->regs;
	regs.pc = PUPPET(faulty);
	regs.r[REG_RESULT] = put(_metadata, &puppet, 0, &pattern, sizeof(pattern));
	ASSERT_LT(0, detpmu_thread_patch(puppet.thread, regs.pc, load, sizeof(load)));
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet.thread, &regs));
	ASSERT_EQ(DETPMU_EXIT_REACHED, debug_run(&puppet, DETPMU_RUN_STEP, 0));
	while ((err = detpmu_thread_vectors(puppet.thread, &vectors)) == -EAGAIN)
		sched_yield();
	ASSERT_EQ(0, err);
	EXPECT_EQ(0, memcmp(first, &pattern, sizeof(pattern)));
	abandon(_metadata, &puppet);
}

TEST_HARNESS_MAIN
