// SPDX-License-Identifier: GPL-2.0
/* System calls that are caught, repeated, skipped, rewritten, or made for the controller. */
#include <linux/filter.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "../lib/proc.h"
#include "../lib/puppet.h"

#define FEW_ROUNDS	2

BACKEND_FIXTURE(caught);
COUNTING_FIXTURE(caught_branches);
PLAIN_FIXTURE(call);

static bool must_be_own(uint64_t nr)
{
	return nr == __NR_rt_sigreturn || nr == __NR_exit;
}

/* Make the call of a SYSCALL stop as a detour, and hand the program the result. */
static int do_for(TEST_ARGS, const struct subject *subject)
{
	struct detpmu_call call = { .size = sizeof(call), .nr = subject->state->u.call.nr };
	struct detpmu_state before = *subject->state;
	int reason;

	memcpy(call.args, before.u.call.args, sizeof(call.args));
	reason = detpmu_thread_call(subject->thread, &call);
	if (reason == DETPMU_EXIT_BLOCKED)
		reason = detpmu_thread_wait(subject->thread);
	ASSERT_TRUE(reason == DETPMU_EXIT_RETURNED || reason == DETPMU_EXIT_WOKEN);
	ASSERT_EQ(before.position.count, here(subject));
	ASSERT_EQ(0, memcmp(&before.regs, &subject->state->regs, sizeof(before.regs)));
	return skip_to(subject, DETPMU_FOREVER, subject->state->u.call.result);
}

/* Each workload checks its calls' results itself. */
static void run_through(TEST_ARGS, const struct context *context, const char *name,
			unsigned int handlers, bool by_detours)
{
	struct subject subject = { 0 };
	unsigned int signals = 0;
	int reason = DETPMU_EXIT_EXEC;

	start(_metadata, context, &subject, name, FEW_ROUNDS);
	while (reason != DETPMU_EXIT_EXITED) {
		signals += reason == DETPMU_EXIT_SIGNAL;
		if (reason == DETPMU_EXIT_BLOCKED)
			reason = detpmu_thread_wait(subject.thread);
		else if (reason == DETPMU_EXIT_SYSCALL && by_detours &&
			 !must_be_own(subject.state->u.call.nr))
			reason = do_for(_metadata, &subject);
		else
			reason = go_on(&subject);
		ASSERT_LT(0, reason)
			TH_LOG("in %s", name);
	}
	EXPECT_EQ(FEW_ROUNDS * handlers, signals)
		TH_LOG("in %s", name);
	expect_exit(_metadata, &subject, workload_count(name, "main", FEW_ROUNDS));
}

BACKEND_TEST(caught, counts_stay_exact)
{
	choose_exits(_metadata, context, ALL_EXITS, EVERY_CALL);
	for (int by_detours = 0; by_detours < 2; by_detours++) {
		run_through(_metadata, context, "syscalls", 0, by_detours);
		run_through(_metadata, context, "signals", 2, by_detours);
		run_through(_metadata, context, "restart", 1, by_detours);
		run_through(_metadata, context, "eintr", 1, by_detours);
#ifdef __powerpc64__
		if (!workload_unsupported("scv"))
			run_through(_metadata, context, "scv", 0, by_detours);
#endif
	}
}

/* From a SYSCALL stop, run to just after the call. */
static long result_of(TEST_ARGS, const struct subject *puppet, bool skip, int64_t result)
{
	uint64_t after = here(puppet) + 1;

	ASSERT_LE(0, skip ? skip_to(puppet, after, result) :
			    detpmu_thread_run_to(puppet->thread, after));
	expect_event(_metadata, puppet, DETPMU_EXIT_REACHED, after, DETPMU_STATE_PARKED);
	ASSERT_EQ(PUPPET(returned), puppet->state->regs.pc);
	return result_in(&puppet->state->regs);
}

static void expect_caught(TEST_ARGS, const struct subject *puppet, unsigned int round)
{
	expect_event(_metadata, puppet, DETPMU_EXIT_SYSCALL,
		     PUPPET(returned_at) - 1 + round * PUPPET(main_per_round), DETPMU_STATE_PARKED);
	ASSERT_EQ(__NR_getppid, puppet->state->u.call.nr);
	ASSERT_EQ(__NR_getppid, puppet->state->regs.r[REG_NUMBER]);
	ASSERT_EQ(PUPPET(returned) - SYSCALL_SIZE, puppet->state->regs.pc);
}

BACKEND_TEST(caught, repeated_skipped_and_rewritten)
{
	static const long results[] = { 0, 12345, -ENOENT };
	struct subject puppet = { 0 };
	unsigned int round = 0;

	start_puppet(_metadata, context, &puppet, 0);
	EXPECT_EQ(getpid(), result_of(_metadata, &puppet, false, 0));
	for (size_t index = 0; index < ARRAY_SIZE(results); index++) {
		go_on(&puppet);
		expect_caught(_metadata, &puppet, ++round);
		EXPECT_EQ(results[index], result_of(_metadata, &puppet, true, results[index]));
	}

	/* With no handler to run, a call that is told to restart comes again. */
	go_on(&puppet);
	skip_to(&puppet, DETPMU_FOREVER, -DETPMU_RESTART_NO_HANDLER);
	expect_caught(_metadata, &puppet, ++round);

	ASSERT_EQ(DETPMU_EXIT_REACHED, own_call(_metadata, &puppet, SYS(getpid)));
	EXPECT_EQ(puppet.pid, result_in(&puppet.state->regs));

	/* A target at the call's own position comes before it is caught. */
	reach(_metadata, &puppet, here(&puppet) + PUPPET(main_per_round) - 1);
	go_on(&puppet);
	expect_caught(_metadata, &puppet, ++round);
	finish_puppet(_metadata, context, &puppet, 0);
}

/* Each register that the puppet does not need gets a value of its own. */
static void scramble(TEST_ARGS, const struct subject *puppet)
{
	struct detpmu_regs regs = puppet->state->regs;

	for (int index = 0; index < NR_REGS; index++) {
		if (index != REG_STACK && index != REG_LEFT && index != REG_NUMBER)
			regs.r[index] = 0x01010101U * (index + 1);
	}
#ifdef __x86_64__
	regs.r[DETPMU_X86_RFLAGS] = puppet->state->regs.r[DETPMU_X86_RFLAGS] ^ 1;
#else
	regs.r[DETPMU_PPC_XER] = 0x20000000;
#endif
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet->thread, &regs));
}

static void expect_round_trip(TEST_ARGS, const struct subject *puppet)
{
	struct detpmu_state before = *puppet->state;

	EXPECT_EQ(puppet->pid, detour(_metadata, puppet, SYS(getpid)));
	EXPECT_EQ(-EBADF, detour(_metadata, puppet, SYS(close, 1000, 2, 3, 4, 5, 6)));
	expect_event(_metadata, puppet, DETPMU_EXIT_RETURNED, before.position.count,
		     DETPMU_STATE_PARKED);
	EXPECT_EQ(0, memcmp(&before.regs, &puppet->state->regs, sizeof(before.regs)));
	EXPECT_EQ(before.digest, puppet->state->digest);
}

BACKEND_TEST(caught, detours_leave_no_trace)
{
	struct subject puppet = { 0 };
	struct detpmu_regs regs;

	choose_exits(_metadata, context, 0, __NR_getppid);
	start(_metadata, context, &puppet, "puppet", PUPPET_ROUNDS);
	expect_round_trip(_metadata, &puppet);

	/* The next instruction sets the call's number, and shows what the hardware was given. */
	reach(_metadata, &puppet, PUPPET(round_at));
	scramble(_metadata, &puppet);
	regs = puppet.state->regs;
	expect_round_trip(_metadata, &puppet);
	reach(_metadata, &puppet, PUPPET(round_at) + 1);
	regs.r[REG_NUMBER] = __NR_getppid;
	for (int index = 0; index < NR_REGS; index++)
		EXPECT_EQ(regs.r[index], puppet.state->regs.r[index])
			TH_LOG("register %d", index);

	go_on(&puppet);
	expect_caught(_metadata, &puppet, 0);
	expect_round_trip(_metadata, &puppet);
	EXPECT_EQ(getpid(), result_of(_metadata, &puppet, false, 0));
	expect_round_trip(_metadata, &puppet);
	finish_puppet(_metadata, context, &puppet, 0);
}

/* One branch comes before the puppet's loop, and one ends each round. */
COUNTING_TEST(caught_branches, ticks_stay_exact, BRANCHES)
{
	struct subject puppet;

	open_counting(_metadata, context, DETPMU_CLOCK_BRANCHES, NULL);
	choose_exits(_metadata, context, ALL_EXITS, __NR_getppid);
	launch(_metadata, context, &puppet, "puppet", 4);
	go_on(&puppet);
	for (uint64_t round = 0; round < 4; round++) {
		ASSERT_EQ(DETPMU_EXIT_SYSCALL, puppet.state->reason);
		ASSERT_EQ(1 + round, here(&puppet));
		ASSERT_LE(0, round % 2 ? go_on(&puppet) : do_for(_metadata, &puppet));
	}
	EXPECT_EQ(DETPMU_EXIT_EXITED, puppet.state->reason);
	EXPECT_EQ(1 + 4, here(&puppet));
	EXPECT_EQ(0, puppet.state->doubts);
	detpmu_thread_close(puppet.thread);
	EXPECT_EQ(0, reap(_metadata, puppet.pid));
}

static uint64_t digest_after(TEST_ARGS, const struct context *context, bool skip, int64_t result)
{
	struct subject puppet = { 0 };
	uint64_t digest;

	start_puppet(_metadata, context, &puppet, 0);
	result_of(_metadata, &puppet, skip, result);
	digest = puppet.state->digest;
	abandon(_metadata, &puppet);
	return digest;
}

STEPPED_TEST(call, digest_covers_results)
{
	uint64_t real = digest_after(_metadata, context, false, 0);

	EXPECT_EQ(real, digest_after(_metadata, context, true, getpid()));
	EXPECT_NE(real, digest_after(_metadata, context, true, getpid() + 1));
}

/* The puppet's call has begun, so the handler runs after it and after any detour. */
STEPPED_TEST(call, signals_wait)
{
	struct subject puppet = { 0 };
	uint64_t position;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	position = here(&puppet);
	install(_metadata, &puppet, SIGUSR1, PUPPET(count_action));
	ASSERT_EQ(0, detpmu_thread_signal(puppet.thread, SIGUSR1));
	for (int time = 0; time < 2; time++) {
		EXPECT_EQ(puppet.pid, detour(_metadata, &puppet, SYS(getpid)));
		expect_event(_metadata, &puppet, DETPMU_EXIT_RETURNED, position,
			     DETPMU_STATE_PARKED | DETPMU_STATE_SIGNALLED);
		EXPECT_EQ(0, proc_status(puppet.pid, "SigBlk"));
	}
	EXPECT_EQ(-DETPMU_RESTART_NO_HANDLER, detour(_metadata, &puppet, SYS(pause)));
	EXPECT_EQ(0, word_at(_metadata, &puppet, PUPPET(delivered)));

	go_on(&puppet);
	expect_event(_metadata, &puppet, DETPMU_EXIT_SIGNAL, position + 1, DETPMU_STATE_PARKED);
	EXPECT_EQ(SIGUSR1, puppet.state->u.signal.number);
	EXPECT_EQ(SI_TKILL, puppet.state->u.signal.code);
	EXPECT_EQ(getpid(), puppet.state->u.signal.sender);
	ASSERT_EQ(DETPMU_EXIT_SYSCALL, go_on(&puppet));
	EXPECT_EQ(1, word_at(_metadata, &puppet, PUPPET(delivered)));
	finish_puppet(_metadata, context, &puppet, PUPPET(count_cost));
}

/* An instruction that is done in software must wait for the handler, as any other does. */
STEPPED_TEST(call, signal_precedes_an_untraced_instruction)
{
	struct subject puppet = { 0 };
	struct detpmu_regs regs;
	uint64_t position;

	start_puppet(_metadata, context, &puppet, ALL_EXITS);
	position = here(&puppet) + 2;
	install(_metadata, &puppet, SIGUSR1, PUPPET(count_action));
	ASSERT_EQ(DETPMU_EXIT_REACHED, skip_to(&puppet, position - 1, 0));
	regs = puppet.state->regs;
	regs.pc = PUPPET(before_untraced);
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet.thread, &regs));
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_run_to(puppet.thread, position));

	ASSERT_EQ(0, detpmu_thread_signal(puppet.thread, SIGUSR1));
	ASSERT_LE(0, detpmu_thread_run_to(puppet.thread, position + 1));
	expect_event(_metadata, &puppet, DETPMU_EXIT_SIGNAL, position, DETPMU_STATE_PARKED);
	finish_puppet(_metadata, context, &puppet, PUPPET(count_cost) + 3);
}

STEPPED_TEST(call, seccomp_still_applies)
{
	static const struct sock_filter no_getpid[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_getpid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct subject puppet = { 0 };
	unsigned long program[2] = { 0 };
	unsigned short length = ARRAY_SIZE(no_getpid);

	/* A struct sock_fprog, with an address of the puppet's. */
	start_puppet(_metadata, context, &puppet, 0);
	memcpy(program, &length, sizeof(length));
	program[1] = put(_metadata, &puppet, sizeof(program), no_getpid, sizeof(no_getpid));
	put(_metadata, &puppet, 0, program, sizeof(program));
	ASSERT_EQ(0, detour(_metadata, &puppet, SYS(prctl, PR_SET_NO_NEW_PRIVS, 1)));
	ASSERT_EQ(0, detour(_metadata, &puppet,
			    SYS(seccomp, SECCOMP_SET_MODE_FILTER, 0, PUPPET(scratch))));

	EXPECT_EQ(-EDOM, detour(_metadata, &puppet, SYS(getpid)));
	ASSERT_EQ(DETPMU_EXIT_REACHED, own_call(_metadata, &puppet, SYS(getpid)));
	EXPECT_EQ(-EDOM, result_in(&puppet.state->regs));
	EXPECT_EQ(0, proc_status(puppet.pid, "SigBlk"));
	finish_puppet(_metadata, context, &puppet, 0);
}

static struct detpmu_file file_of(TEST_ARGS, const struct subject *puppet, int fd)
{
	struct detpmu_file file = { .size = sizeof(file), .fd = fd };

	ASSERT_EQ(0, detpmu_thread_file(puppet->thread, &file));
	return file;
}

STEPPED_TEST(call, files_are_described)
{
	struct subject puppet = { .input = open("/dev/zero", O_RDONLY | O_CLOEXEC) };
	struct detpmu_file file, other;
	struct stat status;
	int ends[2];

	ASSERT_EQ(0, fstat(puppet.input, &status));
	start_puppet(_metadata, context, &puppet, 0);
	file = file_of(_metadata, &puppet, STDIN_FILENO);
	EXPECT_EQ(status.st_ino, file.inode);
	EXPECT_EQ(status.st_dev, file.device);
	EXPECT_EQ(status.st_rdev, file.rdev);
	EXPECT_EQ(status.st_mode, file.mode);
	EXPECT_EQ(fcntl(puppet.input, F_GETFL), (int)file.flags);

	make_pipe(_metadata, &puppet, ends);
	file = file_of(_metadata, &puppet, ends[0]);
	other = file_of(_metadata, &puppet, ends[1]);
	EXPECT_EQ(PIPEFS_MAGIC, file.magic);
	EXPECT_EQ(file.inode, other.inode);
	EXPECT_NE(file.id, other.id);
	ASSERT_EQ(50, detour(_metadata, &puppet, SYS(dup3, ends[0], 50)));
	EXPECT_EQ(file.id, file_of(_metadata, &puppet, 50).id);

	other = (struct detpmu_file){ .size = sizeof(other), .fd = 50 };
	ends[0] = detpmu_thread_copy_file(puppet.thread, &other);
	ASSERT_EQ(0, fstat(ends[0], &status));
	EXPECT_EQ(file.id, other.id);
	EXPECT_EQ(file.inode, status.st_ino);
	EXPECT_EQ(FD_CLOEXEC, fcntl(ends[0], F_GETFD));
	close(ends[0]);

	file.fd = 49;
	EXPECT_EQ(-EBADF, detpmu_thread_copy_file(puppet.thread, &file));
	EXPECT_EQ(-EBADF, detpmu_thread_file(puppet.thread, &file));
	file.fd = INT_MAX;
	EXPECT_EQ(-EBADF, detpmu_thread_file(puppet.thread, &file));
	abandon(_metadata, &puppet);
}

STEPPED_TEST(call, code_can_be_patched)
{
	struct subject puppet = { 0 };
	unsigned long word;

	start_puppet(_metadata, context, &puppet, 0);
	word = ~word_at(_metadata, &puppet, PUPPET(faulty));
	EXPECT_EQ(-EIO, detpmu_thread_write(puppet.thread, PUPPET(faulty), &word, sizeof(word)));
	EXPECT_EQ((ssize_t)sizeof(word),
		  detpmu_thread_patch(puppet.thread, PUPPET(faulty), &word, sizeof(word)));
	EXPECT_EQ(word, word_at(_metadata, &puppet, PUPPET(faulty)));
	finish_puppet(_metadata, context, &puppet, 0);
}

#ifdef __x86_64__
STEPPED_TEST(call, foreign_calls_are_caught)
{
	static const uint8_t int_0x80[SYSCALL_SIZE] = { 0xcd, 0x80 };
	struct subject puppet = { 0 };

	choose_exits(_metadata, context, DETPMU_EXITS_SIGNALS, __NR_reboot);
	start(_metadata, context, &puppet, "puppet", 1);
	ASSERT_EQ(SYSCALL_SIZE, detpmu_thread_patch(puppet.thread, PUPPET(returned) - SYSCALL_SIZE,
						    int_0x80, SYSCALL_SIZE));
	if (go_on(&puppet) == DETPMU_EXIT_FAULT) {
		abandon(_metadata, &puppet);
		SKIP(return, "this kernel has no 32-bit system calls");
	}
	expect_event(_metadata, &puppet, DETPMU_EXIT_SYSCALL, PUPPET(returned_at) - 1,
		     DETPMU_STATE_PARKED | DETPMU_STATE_FOREIGN);
	EXPECT_EQ(-EOPNOTSUPP, begin_detour(&puppet, SYS(getpid), 0));
	skip_to(&puppet, DETPMU_FOREVER, -ENOSYS);
	expect_exit(_metadata, &puppet, workload_count("puppet", "main", 1));
}
#endif

static void check_bad_structures(TEST_ARGS, const struct context *context, int fd)
{
	struct detpmu_exits exits = { .size = sizeof(exits) };
	struct detpmu_file file = { .size = sizeof(file) };
	struct detpmu_call call = SYS(getpid);
	int session = detpmu_session_fd(context->session);

	EXPECT_SPOILT(EINVAL, session, DETPMU_SET_EXITS, exits, flags, NO_SUCH_FLAG);
	EXPECT_SPOILT(EINVAL, session, DETPMU_SET_EXITS, exits, size, sizeof(exits) - 8);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_GET_FILE, file, reserved, 1);
	EXPECT_SPOILT(EBADF, fd, DETPMU_GET_FILE, file, fd, -1);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_COPY_FILE, file, reserved, 1);
	EXPECT_SPOILT(EBADF, fd, DETPMU_COPY_FILE, file, fd, -1);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, flags, NO_SUCH_FLAG);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, nr, DETPMU_MAX_CALLS);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, address, PUPPET(round));
	EXPECT_EQ(-EFAULT, request(fd, DETPMU_CALL, NULL));
	EXPECT_EQ(-EINVAL, request(session, DETPMU_SETTLE, &call));
	EXPECT_EQ(-EINVAL, request(fd, DETPMU_CANCEL, &call));
	EXPECT_EQ(-EINVAL, request(fd, DETPMU_DETACH, &call));
}

/* After them all, the puppet still runs as it would have. */
STEPPED_TEST(call, bad_requests_change_nothing)
{
	struct detpmu_run run = { .size = sizeof(run), .target.count = DETPMU_FOREVER };
	struct detpmu_call call = SYS(getpid);
	struct subject puppet = { 0 };
	int fd;

	start_puppet(_metadata, context, &puppet, 0);
	fd = detpmu_thread_fd(puppet.thread);
	check_bad_structures(_metadata, context, fd);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_RUN, run, result, 1);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_RUN, run, flags, DETPMU_RUN_RETRY);
	EXPECT_SPOILT(ERANGE, fd, DETPMU_RUN, run, target.count, here(&puppet));
	run.timeout_ns = 1;
	EXPECT_SPOILT(EINVAL, fd, DETPMU_RUN, run, flags, DETPMU_RUN_NOWAIT);

	result_of(_metadata, &puppet, false, 0);
	EXPECT_EQ(-EINVAL, skip_to(&puppet, DETPMU_FOREVER, 0));
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, address, 0);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, address, UINT64_MAX - 3);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, address, PUPPET(round));
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CALL, call, address, 8);

	choose_exits(_metadata, context, 0, NO_CALL);
	ASSERT_EQ(DETPMU_EXIT_EXITED, go_on(&puppet));
	EXPECT_EQ(-ESRCH, detpmu_thread_call(puppet.thread, &call));
	EXPECT_EQ(-ESRCH, detpmu_thread_cancel(puppet.thread));
	EXPECT_EQ(-ESRCH, detpmu_thread_detach(puppet.thread));
	EXPECT_EQ(-ESRCH, detpmu_thread_signal(puppet.thread, SIGUSR1));
	expect_exit(_metadata, &puppet, workload_count("puppet", "main", PUPPET_ROUNDS));
}

/* What follows the first size is not read. */
STEPPED_TEST(call, run_at_its_first_size)
{
	struct detpmu_run run = {
		.size = DETPMU_RUN_FIRST_SIZE,
		.target.count = 10,
		.pc = 1,
		.timeout_ns = 1,
		.result = 1,
	};
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "loop", 1);
	EXPECT_SPOILT(EINVAL, detpmu_thread_fd(subject.thread), DETPMU_RUN, run, size,
		      DETPMU_RUN_FIRST_SIZE - 8);
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_run(subject.thread, &run));
	expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, 10);
	finish(_metadata, &subject, workload_count("loop", "main", 1));
}

TEST_HARNESS_MAIN
