// SPDX-License-Identifier: GPL-2.0
/* Faults that are taken back, and threads that are let go at any stop. */
#include <sys/prctl.h>

#include "../lib/proc.h"
#include "../lib/puppet.h"

#define NOT_MAPPED	8
#define SIGSEGV_BIT	(1UL << (SIGSEGV - 1))

BACKEND_FIXTURE(own_fault);
PLAIN_FIXTURE(let_go);

static void raise_fault(TEST_ARGS, const struct subject *puppet)
{
	uint64_t position = here(puppet) + PUPPET(past_fault_at) - PUPPET(faulty_at) - 1;

	send_to(_metadata, puppet, PUPPET(faulty));
	go_on(puppet);
	expect_event(_metadata, puppet, DETPMU_EXIT_FAULT, position, DETPMU_STATE_PARKED);
	EXPECT_EQ(SIGSEGV, puppet->state->u.signal.number);
	EXPECT_EQ(SEGV_MAPERR, puppet->state->u.signal.code);
	EXPECT_EQ(NOT_MAPPED, puppet->state->u.signal.address);
}

static void retry_fault(TEST_ARGS, const struct subject *puppet)
{
	uint64_t position = here(puppet), pc = puppet->state->regs.pc;
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_RETRY | DETPMU_RUN_SKIP,
		.target = { .clock = puppet->state->position.clock, .count = DETPMU_FOREVER },
	};

	EXPECT_EQ(-EINVAL, detpmu_thread_run(puppet->thread, &run));
	run.flags = DETPMU_RUN_RETRY;
	detpmu_thread_run(puppet->thread, &run);
	expect_event(_metadata, puppet, DETPMU_EXIT_FAULT, position, DETPMU_STATE_PARKED);
	EXPECT_EQ(pc, puppet->state->regs.pc);
}

/* The kernel unblocks a fault's signal and resets its action; a skip puts both back. */
static void skip_fault(TEST_ARGS, const struct subject *puppet, uint64_t blocked, uint64_t ignored,
		       uint64_t caught)
{
	uint64_t position;

	raise_fault(_metadata, puppet);
	retry_fault(_metadata, puppet);
	position = here(puppet);
	EXPECT_EQ(puppet->pid, detour(_metadata, puppet, SYS(getpid)));
	send_to(_metadata, puppet, PUPPET(past_fault));
	skip_to(puppet, DETPMU_FOREVER, 0);
	/* The load, the jump, and the round up to its call. */
	expect_stop(_metadata, puppet, DETPMU_EXIT_SYSCALL,
		    position + 2 + PUPPET(returned_at) - 1 - PUPPET(round_at));
	EXPECT_EQ(0, proc_status(puppet->pid, "SigPnd"));
	EXPECT_EQ(blocked, proc_status(puppet->pid, "SigBlk"));
	EXPECT_EQ(ignored, proc_status(puppet->pid, "SigIgn") & SIGSEGV_BIT);
	EXPECT_EQ(caught, proc_status(puppet->pid, "SigCgt"));
}

static void mask_sigsegv(TEST_ARGS, const struct subject *puppet, int how)
{
	static const unsigned long set[2] = { SIGSEGV_BIT };
	uint64_t address = put(_metadata, puppet, 0, set, sizeof(set));

	ASSERT_EQ(0, detour(_metadata, puppet, SYS(rt_sigprocmask, how, address, 0, SIGSET_SIZE)));
}

BACKEND_TEST(own_fault, skipped_or_delivered)
{
	const unsigned long ignore[5] = { (unsigned long)SIG_IGN };
	struct subject puppet = { 0 };
	uint64_t position;

	start_puppet(_metadata, context, &puppet, DETPMU_EXITS_SIGNALS);
	skip_fault(_metadata, &puppet, 0, 0, 0);
	install(_metadata, &puppet, SIGSEGV, put(_metadata, &puppet, 0, ignore, sizeof(ignore)));
	skip_fault(_metadata, &puppet, 0, SIGSEGV_BIT, 0);
	install(_metadata, &puppet, SIGSEGV, PUPPET(leave_action));
	skip_fault(_metadata, &puppet, 0, 0, SIGSEGV_BIT);
	mask_sigsegv(_metadata, &puppet, SIG_BLOCK);
	skip_fault(_metadata, &puppet, SIGSEGV_BIT, 0, SIGSEGV_BIT);
	mask_sigsegv(_metadata, &puppet, SIG_UNBLOCK);

	raise_fault(_metadata, &puppet);
	position = here(&puppet);
	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_SIGNAL, position, DETPMU_STATE_PARKED);
	EXPECT_EQ(SIGSEGV, puppet.state->u.signal.number);
	finish(_metadata, &puppet, position + PUPPET(leave_cost));
}

#ifdef __x86_64__
#include <asm/prctl.h>

#define RATE_LIMIT	"/proc/sys/kernel/printk_ratelimit"

PLAIN_FIXTURE(kernel_log);

/* Have the puppet fault at @code again and again. Returns how often the kernel logged that. */
static int faults_logged(TEST_ARGS, const struct subject *puppet, const char *code, int times)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), found = 0;
	char record[8192], wanted[64];
	ssize_t length;

	ASSERT_LE(0, lseek(log, 0, SEEK_END));
	ASSERT_LT(0, detpmu_thread_patch(puppet->thread, PUPPET(faulty), code, strlen(code)));
	while (times--) {
		send_to(_metadata, puppet, PUPPET(faulty));
		ASSERT_EQ(DETPMU_EXIT_FAULT, go_on(puppet));
		send_to(_metadata, puppet, PUPPET(past_fault));
		ASSERT_EQ(DETPMU_EXIT_SYSCALL, skip_to(puppet, DETPMU_FOREVER, 0));
	}
	snprintf(wanted, sizeof(wanted), "[%d] general protection fault", puppet->pid);
	while ((length = read(log, record, sizeof(record))) > 0)
		found += !!memmem(record, length, wanted, strlen(wanted));
	close(log);
	return found;
}

STEPPED_TEST(kernel_log, has_crashes_but_no_trapped_instructions)
{
	struct subject puppet = { 0 };
	char interval[24];

	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	snprintf(interval, sizeof(interval), "%" PRIu64, proc_get(RATE_LIMIT));
	ASSERT_TRUE(proc_put(RATE_LIMIT, "0"));
	start_puppet(_metadata, context, &puppet, DETPMU_EXITS_SIGNALS);
	EXPECT_EQ(2, faults_logged(_metadata, &puppet, "\xf4", 2));		/* hlt */
	ASSERT_EQ(0, detour(_metadata, &puppet, SYS(prctl, PR_SET_TSC, PR_TSC_SIGSEGV)));

	EXPECT_EQ(0, faults_logged(_metadata, &puppet, "\x0f\x31", 50));	/* rdtsc */
	EXPECT_EQ(0, faults_logged(_metadata, &puppet, "\x0f\x01\xf9", 2));	/* rdtscp */
	if (!detour(_metadata, &puppet, SYS(arch_prctl, ARCH_SET_CPUID, 0)))
		EXPECT_EQ(0, faults_logged(_metadata, &puppet, "\x0f\xa2", 2));	/* cpuid */
	EXPECT_TRUE(proc_put(RATE_LIMIT, interval));

	/* No handler has come between the signal and its default action. */
	send_to(_metadata, &puppet, PUPPET(faulty));
	ASSERT_LT(0, detpmu_thread_patch(puppet.thread, PUPPET(faulty), "\xf4", 1));
	ASSERT_EQ(DETPMU_EXIT_FAULT, go_on(&puppet));
	ASSERT_EQ(DETPMU_EXIT_EXITED, go_on(&puppet));
	detpmu_thread_close(puppet.thread);
	EXPECT_EQ(SIGSEGV, WTERMSIG(reap(_metadata, puppet.pid)));
}
#endif

/* By DETPMU_DETACH, which overrides DETPMU_THREAD_KILL_ON_CLOSE, or else by closing. */
static void let_go(TEST_ARGS, struct subject *subject)
{
	if (!subject->survives) {
		ASSERT_EQ(0, detpmu_thread_detach(subject->thread));
		/* A thread that was blocked may have stopped again already. */
		if (subject->state->reason == DETPMU_EXIT_BLOCKED)
			ASSERT_LT(0, detpmu_thread_wait(subject->thread));
		ASSERT_EQ(DETPMU_EXIT_DETACHED, detpmu_thread_wait(subject->thread));
	}
	detpmu_thread_close(subject->thread);
	ASSERT_EQ(0, reap(_metadata, subject->pid));
}

/* Returns false if the workload, which checks its own results, has fewer stops. */
static bool let_go_at(TEST_ARGS, const struct context *context, const char *name, int stop)
{
	struct subject subject = { .survives = stop % 2 };
	int reason = DETPMU_EXIT_EXEC;

	start(_metadata, context, &subject, name, 1);
	for (int passed = 0; passed < stop && reason != DETPMU_EXIT_EXITED; passed++)
		reason = reason == DETPMU_EXIT_BLOCKED ? detpmu_thread_wait(subject.thread) :
							 go_on(&subject);
	if (reason == DETPMU_EXIT_EXITED)
		expect_exit(_metadata, &subject, workload_count(name, "main", 1));
	else
		let_go(_metadata, &subject);
	return reason != DETPMU_EXIT_EXITED;
}

STEPPED_TEST(let_go, at_each_stop)
{
	static const char *const names[] = { "eintr", "restart", "naps" };

	choose_exits(_metadata, context, ALL_EXITS, EVERY_CALL);
	for (size_t index = 0; index < ARRAY_SIZE(names); index++) {
		int stop = 1;

		while (let_go_at(_metadata, context, names[index], stop))
			stop++;
		EXPECT_LT(2, stop);
	}
}

STEPPED_TEST(let_go, at_a_fault)
{
	struct subject puppet = { 0 };

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	install(_metadata, &puppet, SIGSEGV, PUPPET(leave_action));
	raise_fault(_metadata, &puppet);
	let_go(_metadata, &puppet);
}

/* The reader checks that its own call gives it a byte. */
STEPPED_TEST(let_go, in_a_detour)
{
	struct detpmu_call call = SYS(pause);
	int ends[2];

	ASSERT_EQ(0, pipe2(ends, O_CLOEXEC));
	choose_exits(_metadata, context, ALL_EXITS, __NR_read);
	for (int survives = 0; survives < 2; survives++) {
		struct subject reader = { .input = ends[0], .survives = survives };

		ASSERT_EQ(1, write(ends[1], "x", 1));
		start(_metadata, context, &reader, "reader", 1);
		ASSERT_EQ(DETPMU_EXIT_SYSCALL, go_on(&reader));
		ASSERT_EQ(DETPMU_EXIT_BLOCKED, detpmu_thread_call(reader.thread, &call));
		let_go(_metadata, &reader);
	}
}

/* It may be running another program by then, with privileges. */
STEPPED_TEST(let_go, ends_all_access)
{
	struct detpmu_call call = SYS(getpid);
	struct subject puppet = { 0 };
	char byte = 0;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	ASSERT_EQ(0, detpmu_thread_detach(puppet.thread));
	EXPECT_EQ(-ESRCH, detpmu_thread_patch(puppet.thread, PUPPET(scratch), &byte, 1));
	EXPECT_EQ(-ESRCH, detpmu_thread_call(puppet.thread, &call));
	EXPECT_EQ(-ESRCH, go_on(&puppet));
	EXPECT_EQ(DETPMU_EXIT_DETACHED, detpmu_thread_wait(puppet.thread));
	EXPECT_EQ(0, puppet.state->u.detached.error);
	EXPECT_EQ(0, detpmu_session_settle(context->session));
	detpmu_thread_close(puppet.thread);
	EXPECT_EQ(0, reap(_metadata, puppet.pid));
}

TEST_HARNESS_MAIN
