// SPDX-License-Identifier: GPL-2.0
/* Each machine gets an exact back end, or a refusal with the right reason. */
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "../lib/fixture.h"

#define NMI_WATCHDOG	"/proc/sys/kernel/nmi_watchdog"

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
	EXPECT_TRUE(info.backends & 1U << DETPMU_BACKEND_STEP);
	EXPECT_TRUE(info.clocks & 1U << DETPMU_CLOCK_INSTRUCTIONS);
	EXPECT_LE(sizeof(struct detpmu_state), info.state_size);
	if (!lab_machine())
		return;
	EXPECT_EQ(lab_machine()->obstacle, info.obstacle);
	if (lab_machine()->pmu) {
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
	count_exactly(_metadata, context, "x87");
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
	struct detpmu_session *refused;

	EXPECT_EQ(DETPMU_OBSTACLE_BUSY, get_info(_metadata).obstacle);
	ASSERT_EQ(-EBUSY, detpmu_session_open(DETPMU_BACKEND_DIRECT, &refused));
	open_auto(_metadata, context);
	EXPECT_NE(DETPMU_BACKEND_DIRECT, context->backend);
	EXPECT_EQ(-EBUSY, detpmu_session_fallback(context->session));
	count_exactly(_metadata, context, "syscalls");
}

static void close_context(struct context *context)
{
	detpmu_session_close(context->session);
	context->session = NULL;
}

static int perf_open(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

DIRECT_TEST(sharing, perf_comes_second_then_first)
{
	uint64_t counted = 0;
	int perf;

	ASSERT_EQ(-1, perf_open());
	EXPECT_EQ(EBUSY, errno);
	count_exactly(_metadata, context, "syscalls");
	close_context(context);

	/* The threads that were counted hold the PMU until their last switch. */
	while ((perf = perf_open()) < 0) {
		ASSERT_EQ(EBUSY, errno);
		usleep(10000);
	}
	expect_busy(_metadata, context);
	ASSERT_EQ((ssize_t)sizeof(counted), read(perf, &counted, sizeof(counted)));
	EXPECT_LT(1000, counted);
	close(perf);
	EXPECT_TRUE(direct_is_free());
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
static bool set_watchdog(const char *value)
{
	int fd = open(NMI_WATCHDOG, O_WRONLY | O_CLOEXEC);
	bool done = write(fd, value, 1) == 1;

	close(fd);
	return done;
}

FIXTURE(watchdog) { struct context context; };
FIXTURE_SETUP(watchdog) {}
FIXTURE_TEARDOWN(watchdog)
{
	if (lab_machine())
		set_watchdog("0");
	detpmu_session_close(self->context.session);
}

DIRECT_TEST(watchdog, comes_first)
{
	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	close_context(context);
	ASSERT_TRUE(set_watchdog("1"));
	expect_busy(_metadata, context);
	ASSERT_TRUE(set_watchdog("0"));
	EXPECT_TRUE(direct_is_free());
}

DIRECT_TEST(watchdog, comes_second)
{
	struct subject subject = { 0 };
	struct loop loop;

	if (!lab_machine())
		SKIP(return, "would change this machine's settings");
	loop_init(&loop, 10000000);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, 1000000);
	set_watchdog("1");
	reach(_metadata, &subject, 9000000);
	expect_loop(_metadata, &subject, &loop);
	finish(_metadata, &subject, loop.count);
}
#endif

TEST_HARNESS_MAIN
