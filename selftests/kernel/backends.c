// SPDX-License-Identifier: GPL-2.0
/* Each machine gets an exact back end, or a refusal with the right reason. */
#include <sched.h>

#include "../lib/fixture.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

PLAIN_FIXTURE(backend);
PLAIN_FIXTURE(sharing);

static struct detpmu_info get_info(TEST_ARGS)
{
	struct detpmu_info info = { .size = sizeof(info) };

	ASSERT_EQ(0, detpmu_get_info(&info));
	return info;
}

static void open_auto(TEST_ARGS, struct context *context)
{
	ASSERT_EQ(0, detpmu_session_open(DETPMU_BACKEND_AUTO, &context->session));
	context->backend = detpmu_session_backend(context->session);
}

static void count_exactly(TEST_ARGS, const struct context *context, const char *name)
{
	uint64_t rounds = sized(context, 5000, 20);
	struct subject subject = { 0 };

	start(_metadata, context, &subject, name, rounds);
	finish(_metadata, &subject, workload_count(name, "main", rounds));
}

PLAIN_TEST(backend, info_names_the_obstacle)
{
	struct detpmu_info info = get_info(_metadata);

	EXPECT_TRUE(info.backends & 1U << DETPMU_BACKEND_DIRECT);
	EXPECT_TRUE(info.backends & 1U << DETPMU_BACKEND_SHARED);
	EXPECT_TRUE(info.backends & 1U << DETPMU_BACKEND_STEP);
	EXPECT_LE(sizeof(struct detpmu_state), info.state_size);
	if (!lab_machine())
		return;
	EXPECT_EQ(lab_machine()->obstacle, info.obstacle);
	if (lab_machine()->pmu) {
		EXPECT_TRUE(info.clocks & 1U << DETPMU_CLOCK_INSTRUCTIONS);
		EXPECT_EQ(lab_can_share(), info.shared_obstacle == DETPMU_OBSTACLE_NONE);
		EXPECT_STREQ(lab_machine()->pmu, info.pmu);
		EXPECT_EQ(lab_quirk("hybrid") ? 2 : 1, __builtin_popcount(info.core_types));
	}
}

/* Calibration must never be lucky, either way. */
PLAIN_TEST(backend, direct_opens_or_refuses_every_time)
{
	if (!lab_machine())
		SKIP(return, "only the lab's machines are known");
	for (int attempt = 0; attempt < (soaking() ? 50 : 2); attempt++) {
		struct detpmu_session *session = NULL;

		ASSERT_EQ(lab_direct_error(), detpmu_session_open(DETPMU_BACKEND_DIRECT, &session));
		detpmu_session_close(session);
	}
}

PLAIN_TEST(backend, auto_says_why_it_fell_back)
{
	const struct detpmu_calibration *calibration;

	if (!lab_machine())
		SKIP(return, "only the lab's machines are known");
	open_auto(_metadata, context);
	EXPECT_EQ(lab_direct_error(), detpmu_session_fallback(context->session));
	EXPECT_EQ(lab_direct_error() ? DETPMU_BACKEND_STEP : DETPMU_BACKEND_DIRECT,
		  (int)context->backend);
	if (lab_direct_error() != -EDOM)
		return;
	calibration = detpmu_session_calibration(context->session, 0);
	ASSERT_NE(NULL, calibration);
	ASSERT_NE(NULL, calibration->failed);
	TH_LOG("%s is off by %" PRId64, calibration->failed, calibration->error);
}

/* On every CPU that a thread is allowed, with the workloads that the quirks upset. */
PLAIN_TEST(backend, auto_is_exact)
{
	cpu_set_t allowed, one;

	open_auto(_metadata, context);
	count_exactly(_metadata, context, "syscalls");
	count_exactly(_metadata, context, "atomic");
#ifdef __x86_64__
	count_exactly(_metadata, context, "strings");
	count_exactly(_metadata, context, lab_quirk("x87") ? "sse" : "x87");
#endif
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		uint64_t rounds = sized(context, 1000000, 100);
		struct subject subject = { 0 };

		start(_metadata, context, &subject, "loop", rounds);
		ASSERT_EQ(0, sched_getaffinity(subject.pid, sizeof(allowed), &allowed));
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (CPU_ISSET(cpu, &allowed))
			ASSERT_EQ(0, sched_setaffinity(subject.pid, sizeof(one), &one));
		finish(_metadata, &subject, workload_count("loop", "main", rounds));
	}
}

static bool direct_is_free(void)
{
	struct detpmu_session *session = NULL;
	int error = detpmu_session_open(DETPMU_BACKEND_DIRECT, &session);

	detpmu_session_close(session);
	return !error;
}

static void expect_busy(TEST_ARGS, struct context *context)
{
	struct detpmu_info info = get_info(_metadata);
	bool shares = info.shared_obstacle == DETPMU_OBSTACLE_NONE;
	struct detpmu_session *refused;

	EXPECT_EQ(DETPMU_OBSTACLE_BUSY, info.obstacle);
	EXPECT_EQ(DETPMU_HOLDER_PERF, info.holder);
	ASSERT_EQ(-EBUSY, detpmu_session_open(DETPMU_BACKEND_DIRECT, &refused));
	open_auto(_metadata, context);
	EXPECT_EQ(shares ? DETPMU_BACKEND_SHARED : DETPMU_BACKEND_STEP, (int)context->backend);
	EXPECT_EQ(shares, !detpmu_session_fallback(context->session));
	count_exactly(_metadata, context, "syscalls");
	close_context(context);
}

/* Threads that were counted hold the PMU until their last switch, and perf frees events late. */
static void wait_until_free(void)
{
	while (!direct_is_free())
		usleep(LINGER);
}

DIRECT_TEST(sharing, perf_comes_second_then_first)
{
	int perf;

	ASSERT_EQ(-1, neighbour_perf_stat());
	EXPECT_EQ(EBUSY, errno);
	count_exactly(_metadata, context, "syscalls");
	close_context(context);

	/* The threads that were counted hold the PMU until their last switch. */
	while ((perf = neighbour_perf_stat()) < 0) {
		ASSERT_EQ(EBUSY, errno);
		usleep(LINGER);
	}
	expect_busy(_metadata, context);
	EXPECT_LT(1000, neighbour_read(perf));
	EXPECT_NE(UINT64_MAX, neighbour_read(perf));
	close(perf);
	wait_until_free();
}

/* On POWER, newer kernels miscount the events that they refuse, and then reserve for none. */
DIRECT_TEST(sharing, perf_is_none_the_worse_for_being_refused)
{
	pid_t sleeper;
	int status;

	ASSERT_EQ(-1, neighbour_perf_stat());
	close_context(context);
	wait_until_free();

	/* No counter runs for a sleeping task, so only perf's reservation can keep direct out. */
	sleeper = fork();
	if (!sleeper) {
		if (neighbour_perf_stat() >= 0)
			raise(SIGSTOP);
		_exit(1);
	}
	ASSERT_EQ(sleeper, waitpid(sleeper, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	usleep(LINGER);
	EXPECT_FALSE(direct_is_free());
	kill(sleeper, SIGKILL);
	reap(_metadata, sleeper);
	wait_until_free();
}

#define SAMPLE_RATE	"/proc/sys/kernel/perf_event_max_sample_rate"

/* This event comes after detpmu has begun, and shares the PMU with it on the very same thread. */
SHARED_TEST(sharing, perf_counts_stay_right)
{
	bool throttles = lab_machine() && !strcmp(lab_machine()->name, "intel");
	struct subject subject = { 0 };
	uint64_t rounds = 0;
	uint64_t per_round;
	struct loop loop;
	char rate[32];
	pid_t noise;
	int perf;

	if (lab_quirk("hybrid"))
		SKIP(return, "one perf event counts on one core type only");
	if (neighbour_perf_denied())
		SKIP(return, NO_PERF);
	silence_perf(_metadata, context);
	loop_init(&loop, 1ULL << 30);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	perf = neighbour_perf_steady(subject.pid, &per_round);
	ASSERT_LE(0, perf);
	noise = noise_load(subject.pid);
	snprintf(rate, sizeof(rate), "%ld", (long)proc_get(SAMPLE_RATE));
	for (int stop = 0; stop < (soaking() ? 500 : 20); stop++) {
		/* As perf does by itself where its interrupts are slow. It throttles ours then. */
		if (throttles && stop == 5)
			ASSERT_TRUE(proc_put(SAMPLE_RATE, "1"));
		rounds += random_magnitude(200000);
		reach(_metadata, &subject, loop.first + rounds * LOOP_PERIOD);
		expect_loop(_metadata, &subject, &loop);
		EXPECT_EQ(rounds * per_round, neighbour_read(perf));
	}
	if (throttles)
		EXPECT_TRUE(proc_put(SAMPLE_RATE, rate));
	noise_end(noise);
	abandon(_metadata, &subject);
	if (context->perf)
		EXPECT_NE(UINT64_MAX, neighbour_read(context->perf));
}

/* The traps that it takes to go on by SHORT_WAY, which is too short for the counter. */
#define SHORT_WAY	50

static uint64_t traps_on_the_way(TEST_ARGS, const struct subject *subject, const struct loop *loop)
{
	reach(_metadata, subject, subject->state->position.count + SHORT_WAY);
	expect_loop(_metadata, subject, loop);
	return subject->state->cost.traps;
}

SHARED_TEST(sharing, steps_are_in_software_unless_perf_would_miss_them)
{
	struct subject subject = { 0 };
	int cpu = sched_getcpu(), perf;
	uint64_t per_round;
	struct loop loop;
	cpu_set_t one;

	if (!lab_machine() || lab_quirk("hybrid"))
		SKIP(return, "needs a lab machine with one core type");
	loop_init(&loop, 1ULL << 30);
	start(_metadata, context, &subject, "loop", loop.rounds);
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	ASSERT_EQ(0, sched_setaffinity(subject.pid, sizeof(one), &one));
	reach(_metadata, &subject, loop.first);
	EXPECT_LE(SHORT_WAY, traps_on_the_way(_metadata, &subject, &loop));

	silence_perf(_metadata, context);
	EXPECT_GT(SHORT_WAY / 4, traps_on_the_way(_metadata, &subject, &loop));

	perf = neighbour_perf_steady(subject.pid, &per_round);
	ASSERT_LE(0, perf);
	EXPECT_LE(SHORT_WAY, traps_on_the_way(_metadata, &subject, &loop));
	close(perf);

	perf = neighbour_perf_cpu(cpu);
	ASSERT_LE(0, perf);
	EXPECT_LE(SHORT_WAY, traps_on_the_way(_metadata, &subject, &loop));
	close(perf);

	EXPECT_GT(SHORT_WAY / 4, traps_on_the_way(_metadata, &subject, &loop));
	abandon(_metadata, &subject);
}

/* On POWER, perf's handler leaves the PMU set to freeze at the next overflow. */
SHARED_TEST(sharing, overflows_of_others_lose_nothing)
{
	const uint64_t period = 30011;
	struct subject subject = { 0 };
	struct loop loop;
	int perf;

	if (lab_quirk("hybrid"))
		SKIP(return, "one perf event counts on one core type only");
	if (neighbour_perf_denied())
		SKIP(return, NO_PERF);
	silence_perf(_metadata, context);
	loop_init(&loop, 1ULL << 30);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);
	perf = neighbour_perf_record(subject.pid, period);
	ASSERT_LE(0, perf);
	for (int stop = 0; stop < (soaking() ? 1000 : 20); stop++) {
		reach(_metadata, &subject,
		      subject.state->position.count + random_between(period, 4 * period));
		expect_loop(_metadata, &subject, &loop);
	}
	EXPECT_LT(period, neighbour_read(perf));
	abandon(_metadata, &subject);
}

DIRECT_TEST(sharing, two_sessions)
{
	struct context second = { 0 };

	ASSERT_EQ(NULL, open_context(_metadata, &second, DETPMU_BACKEND_DIRECT));
	count_exactly(_metadata, &second, "syscalls");
	close_context(&second);
	count_exactly(_metadata, context, "syscalls");
}

DIRECT_TEST(sharing, uncalibrated_counts_are_in_doubt)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	struct subject subject = { 0 };
	struct command command;
	struct detpmu_launch launch = { .size = sizeof(launch), .argv = command.argv };

	ASSERT_EQ(0, detpmu_session_profile(context->session, &profile));
	profile.core_types = 0;
	ASSERT_EQ(0, ioctl(detpmu_session_fd(context->session), DETPMU_SET_PROFILE, &profile));
	workload_command(&command, "loop", 100000);
	ASSERT_EQ(0, detpmu_launch(context->session, &launch, &subject.thread));
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	EXPECT_TRUE(detpmu_thread_state(subject.thread)->doubts & DETPMU_DOUBT_UNCALIBRATED);
	detpmu_thread_close(subject.thread);
	EXPECT_EQ(0, reap(_metadata, launch.pid));
}

/* Only x86's watchdog is a perf event. */
#ifdef __x86_64__
FIXTURE(watchdog) { struct context context; };
FIXTURE_SETUP(watchdog) {}
FIXTURE_TEARDOWN(watchdog)
{
	close_context(&self->context);
	neighbour_watchdog(false);
}

DIRECT_TEST(watchdog, comes_first)
{
	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	close_context(context);
	ASSERT_TRUE(neighbour_watchdog(true));
	expect_busy(_metadata, context);
	ASSERT_TRUE(neighbour_watchdog(false));
	wait_until_free();
}

static void start_watchdog_late(TEST_ARGS, const struct context *context)
{
	struct subject subject = { 0 };
	struct loop loop;

	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	ASSERT_TRUE(neighbour_watchdog(false));
	loop_init(&loop, 10000000);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, 1000000);
	neighbour_watchdog(true);
	reach(_metadata, &subject, 9000000);
	expect_loop(_metadata, &subject, &loop);
	finish(_metadata, &subject, loop.count);
}

DIRECT_TEST(watchdog, is_kept_out)
{
	start_watchdog_late(_metadata, context);
}

SHARED_TEST(watchdog, joins_in)
{
	start_watchdog_late(_metadata, context);
}
#endif

TEST_HARNESS_MAIN
