// SPDX-License-Identifier: GPL-2.0
/* A thread that arms itself gets its signal at the exact position. */
#include "../lib/fixture.h"

BACKEND_FIXTURE(self_armed);

/* What programs/armed.S reads. */
struct script {
	int32_t session_fd;
	int32_t thread_fd;
	uint32_t attach_request;
	uint32_t arm_request;
	struct detpmu_attach attach;
	struct detpmu_arm arm;
};

/* Start the "armed" workload, and return the pipe that its handler writes to. */
static int spawn_armed(TEST_ARGS, const struct context *context, const struct detpmu_arm *arm,
		       uint64_t rounds)
{
	struct detpmu_create create = { .size = sizeof(create), .flags = DETPMU_THREAD_SELF };
	int session = detpmu_session_fd(context->session);
	int thread = ioctl(session, DETPMU_CREATE_THREAD, &create);
	struct script script = {
		.session_fd = dup(session),
		.thread_fd = dup(thread),
		.attach_request = DETPMU_ATTACH,
		.arm_request = DETPMU_ARM,
		.attach = { .size = sizeof(script.attach), .id = create.id },
		.arm = *arm,
	};
	struct command command;
	int input[2], output[2];

	ASSERT_LE(0, thread);
	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	ASSERT_EQ(0, pipe2(output, O_CLOEXEC));
	ASSERT_EQ((ssize_t)sizeof(script), write(input[1], &script, sizeof(script)));
	workload_command(&command, "armed", rounds);
	if (!fork()) {
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execv(command.path, command.argv);
		_exit(127);
	}
	close(output[1]);
	close(input[0]);
	close(input[1]);
	close(script.session_fd);
	close(script.thread_fd);
	close(thread);
	return output[0];
}

/* The first signal is to come @into instructions into the loop, and @signals in all. */
static void expect_signals(TEST_ARGS, const struct context *context, uint32_t flags, uint64_t into,
			   uint64_t interval, unsigned int signals)
{
	const char *origin = flags & DETPMU_RUN_RELATIVE ? "armed_at" : "attached_at";
	uint64_t period = workload_symbol("armed", "main_per_round");
	uint64_t progress = interval ? interval - workload_symbol("armed", "report_cost") : 0;
	uint64_t rounds = (into + (signals - 1) * progress) / period + 2;
	struct detpmu_arm arm = {
		.size = sizeof(arm),
		.flags = flags,
		.target.count = workload_symbol("armed", "round_at") + into -
				workload_symbol("armed", origin),
		.interval = interval,
		.signal = SIGUSR1,
	};
	int output = spawn_armed(_metadata, context, &arm, rounds);
	unsigned long seen[3];
	int status;

	/* A round is: A += 1, B += 1, LEFT -= 1, and the branch back. */
	for (unsigned int signal = 0; signal < signals; signal++, into += progress) {
		ASSERT_EQ((ssize_t)sizeof(seen), read(output, seen, sizeof(seen)));
		ASSERT_EQ(into / period + (into % period > 0), seen[0])
			TH_LOG("at signal %u", signal);
		ASSERT_EQ(into / period + (into % period > 1), seen[1]);
		ASSERT_EQ(rounds - into / period - (into % period > 2), seen[2]);
	}
	EXPECT_EQ(0, read(output, seen, sizeof(seen)));
	close(output);
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

BACKEND_TEST(self_armed, once)
{
	for (int run = 0; run < (soaking() ? 200 : 8); run++)
		expect_signals(_metadata, context, run % 2 ? DETPMU_RUN_RELATIVE : 0,
			       random_magnitude(sized(context, 1 << 22, 1 << 10)), 0, 1);
}

/* Odd intervals visit every instruction of the round. */
BACKEND_TEST(self_armed, at_intervals)
{
	uint64_t handler = workload_symbol("armed", "report_cost");

	expect_signals(_metadata, context, 0, 5, handler + 101, 20);
	expect_signals(_metadata, context, DETPMU_RUN_RELATIVE, 7,
		       handler + sized(context, 100003, 203), soaking() ? 1000 : 20);
}

static struct {
	const struct detpmu_state *state;
	volatile sig_atomic_t count;
	volatile int code;
	volatile int value;
	volatile uint64_t position;
} caught;

static void catch(int signal, siginfo_t *info, void *frame)
{
	caught.code = info->si_code;
	caught.value = info->si_int;
	caught.position = caught.state->position.count;
	caught.count++;
}

static struct detpmu_thread *attach_self(TEST_ARGS, const struct context *context)
{
	struct sigaction action = { .sa_sigaction = catch, .sa_flags = SA_SIGINFO };
	struct detpmu_thread *thread;

	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	ASSERT_EQ(0, detpmu_thread_create(context->session, DETPMU_THREAD_SELF, &thread));
	caught.state = detpmu_thread_state(thread);
	ASSERT_EQ(0, detpmu_thread_attach(thread));
	return thread;
}

static uint64_t now(TEST_ARGS, struct detpmu_thread *thread)
{
	struct detpmu_counts counts = { .size = sizeof(counts) };

	ASSERT_EQ(0, detpmu_thread_counts(thread, &counts));
	ASSERT_EQ(0, counts.doubts);
	return counts.position.count;
}

static void arm_at(TEST_ARGS, struct detpmu_thread *thread, uint64_t target, int signal)
{
	struct detpmu_arm arm = { .size = sizeof(arm), .target.count = target, .signal = signal };

	ASSERT_EQ(0, detpmu_thread_arm(thread, &arm));
}

static void pass(TEST_ARGS, struct detpmu_thread *thread, uint64_t target)
{
	while (now(_metadata, thread) <= target)
		for (volatile int spin = 0; spin < 200; spin++)
			;
}

/* Far enough that the call to arm it, with the loader's first look-up, comes before. */
static uint64_t soon(TEST_ARGS, const struct context *context, struct detpmu_thread *thread)
{
	return now(_metadata, thread) + sized(context, 100000, 5000);
}

BACKEND_TEST(self_armed, signal_and_state_page)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	uint64_t target = soon(_metadata, context, thread);

	arm_at(_metadata, thread, target, SIGUSR1);
	pass(_metadata, thread, target);
	detpmu_thread_close(thread);
	EXPECT_EQ(1, caught.count);
	EXPECT_EQ(SI_QUEUE, caught.code);
	EXPECT_EQ(DETPMU_EXIT_REACHED, caught.value);
	EXPECT_EQ(target, caught.position);
}

BACKEND_TEST(self_armed, state_page_only)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	uint64_t target = soon(_metadata, context, thread);

	arm_at(_metadata, thread, target, 0);
	pass(_metadata, thread, target);
	EXPECT_EQ(0, caught.count);
	EXPECT_EQ(DETPMU_EXIT_REACHED, caught.state->reason);
	EXPECT_EQ(target, caught.state->position.count);
	EXPECT_FALSE(caught.state->flags & DETPMU_STATE_PARKED);
	detpmu_thread_close(thread);
}

/* perf on POWER takes a counter that goes back by less than 256 for one that has not moved. */
BACKEND_TEST(self_armed, postponed_a_little)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	const uint64_t delay = 250;
	uint64_t least_skid = UINT64_MAX;

	for (int run = 0; run < 16; run++) {
		uint64_t target = soon(_metadata, context, thread);

		arm_at(_metadata, thread, target, 0);
		arm_at(_metadata, thread, target + delay, 0);
		pass(_metadata, thread, target + delay);
		EXPECT_EQ(DETPMU_EXIT_REACHED, caught.state->reason);
		EXPECT_EQ(target + delay, caught.state->position.count);
		if (caught.state->cost.skid < least_skid)
			least_skid = caught.state->cost.skid;
	}
#ifdef __powerpc64__
	/* The fault adds the delay to every skid. In the lab, only the tail is that long. */
	if (lab_machine() && !lab_quirk("late-pmi"))
		EXPECT_GT(delay, least_skid);
#endif
	detpmu_thread_close(thread);
}

BACKEND_TEST(self_armed, disarm)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	uint64_t target = soon(_metadata, context, thread);

	arm_at(_metadata, thread, target, SIGUSR1);
	arm_at(_metadata, thread, DETPMU_FOREVER, SIGUSR1);
	pass(_metadata, thread, target);
	detpmu_thread_close(thread);
	EXPECT_EQ(0, caught.count);
}

BACKEND_TEST(self_armed, blocked_signal_waits)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	uint64_t target;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &set, NULL));
	target = soon(_metadata, context, thread);
	arm_at(_metadata, thread, target, SIGUSR1);
	pass(_metadata, thread, target);
	EXPECT_EQ(0, caught.count);
	ASSERT_EQ(0, sigprocmask(SIG_UNBLOCK, &set, NULL));
	detpmu_thread_close(thread);
	EXPECT_EQ(1, caught.count);
	EXPECT_EQ(target, caught.position);
}

BACKEND_TEST(self_armed, children_are_not_attached)
{
	struct detpmu_thread *thread = attach_self(_metadata, context);
	struct detpmu_session *other;
	pid_t child;

	/* A second shared session may run out of counters before it comes to calibrate. */
	if (context->backend == DETPMU_BACKEND_DIRECT)
		EXPECT_EQ(-EEXIST, detpmu_session_open(DETPMU_BACKEND_DIRECT, &other));
	child = fork();
	if (!child) {
		struct detpmu_counts counts = { .size = sizeof(counts) };

		if (detpmu_thread_counts(thread, &counts) != -EPERM ||
		    detpmu_thread_create(context->session, DETPMU_THREAD_SELF, &thread))
			_exit(1);
		_exit(-detpmu_thread_attach(thread));
	}
	detpmu_thread_close(thread);
	EXPECT_EQ(0, reap(_metadata, child));
}

/* The descriptor stays open here. If the target outlived the exec, SIGUSR1 would be fatal. */
BACKEND_TEST(self_armed, exec_detaches)
{
	struct detpmu_thread *thread;
	struct command command;
	pid_t child;

	workload_command(&command, "loop", 1000000);
	ASSERT_EQ(0, detpmu_thread_create(context->session, DETPMU_THREAD_SELF, &thread));
	child = fork();
	if (!child) {
		ASSERT_EQ(0, detpmu_thread_attach(thread));
		arm_at(_metadata, thread, 100000, SIGUSR1);
		execv(command.path, command.argv);
		_exit(127);
	}
	EXPECT_EQ(0, reap(_metadata, child));
	detpmu_thread_close(thread);
}

TEST_HARNESS_MAIN
