// SPDX-License-Identifier: GPL-2.0
/* Counts and stops stay exact while a CPU goes and comes. */
#include "../lib/endure.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define CPU	1
#define ONLINE	"/sys/devices/system/cpu/cpu1/online"

BACKEND_FIXTURE(hotplug);

static const char *no_hotplug(void)
{
	if (!lab_machine())
		return "would take one of this machine's CPUs offline";
	return access(ONLINE, W_OK) ? "no CPU can go offline" : NULL;
}

static void set_online(TEST_ARGS, bool online)
{
	ASSERT_TRUE(proc_put(ONLINE, online ? "1" : "0"));
}

static void move_to_cpu(TEST_ARGS, const struct subject *subject)
{
	ASSERT_TRUE(noise_pin(subject->pid, CPU));
}

BACKEND_TEST(hotplug, cpu_goes_under_a_pending_stop)
{
	uint64_t distance = sized(context, 50000000, 20000);
	int cycles = soaking() ? 10 : 1;
	struct subject subject = { 0 };
	struct loop loop;

	if (no_hotplug())
		SKIP(return, "%s", no_hotplug());
	loop_init(&loop, (2 * cycles + 1) * distance);
	start(_metadata, context, &subject, "loop", loop.rounds);
	for (int cycle = 0; cycle < cycles; cycle++) {
		uint64_t target = subject.state->position.count + distance;

		move_to_cpu(_metadata, &subject);
		ASSERT_EQ(0, run_with(&subject, target, DETPMU_RUN_NOWAIT, 0));
		set_online(_metadata, false);
		set_online(_metadata, true);
		move_to_cpu(_metadata, &subject);
		ASSERT_LE(0, detpmu_thread_wait(subject.thread));
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, target);
		expect_loop(_metadata, &subject, &loop);

		/* The CPU that came back counts and interrupts again. */
		reach(_metadata, &subject, target + distance / 50);
		expect_loop(_metadata, &subject, &loop);
	}
	abandon(_metadata, &subject);
}

static void take_its_cpu(TEST_ARGS, struct subject *subject, enum activity activity)
{
	move_to_cpu(_metadata, subject);
	set_online(_metadata, false);
	set_online(_metadata, true);
	move_to_cpu(_metadata, subject);
}

BACKEND_TEST(hotplug, cpu_goes_whatever_the_thread_is_doing)
{
	if (no_hotplug())
		SKIP(return, "%s", no_hotplug());
	endure(_metadata, context, take_its_cpu);
}

BACKEND_TEST(hotplug, cpu_comes_after_the_session_opened)
{
	struct detpmu_cpu cpu = { .size = sizeof(cpu), .cpu = CPU };
	uint64_t target = sized(context, 1000000, 1000);
	struct subject subject = { 0 };
	struct loop loop;
	int result;

	if (no_hotplug())
		SKIP(return, "%s", no_hotplug());
	detpmu_session_close(context->session);
	context->session = NULL;
	set_online(_metadata, false);
	result = detpmu_session_open(context->backend, &context->session);
	if (!result) {
		EXPECT_EQ(-1, ioctl(detpmu_session_fd(context->session), DETPMU_GET_CPU, &cpu));
		EXPECT_EQ(ENODEV, errno);
	}
	set_online(_metadata, true);
	ASSERT_EQ(0, result);

	loop_init(&loop, target);
	start(_metadata, context, &subject, "loop", loop.rounds);
	move_to_cpu(_metadata, &subject);
	reach(_metadata, &subject, target);
	expect_loop(_metadata, &subject, &loop);
	finish(_metadata, &subject, loop.count);
}

TEST_HARNESS_MAIN
