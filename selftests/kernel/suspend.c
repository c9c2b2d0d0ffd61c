// SPDX-License-Identifier: GPL-2.0
/* The machine sleeps, in part or in whole. A real sleep resets the PMU. */
#include "../lib/endure.h"
#include "../lib/proc.h"
#include "../lib/puppet.h"

#define STATE		"/sys/power/state"
#define PM_TEST		"/sys/power/pm_test"
#define WAKEALARM	"/sys/class/rtc/rtc0/wakealarm"
#define SUCCESSES	"/sys/power/suspend_stats/success"

/* The lab's other x86 kernels boot as ELF files, and do not survive QEMU's wake-up. */
#define BOOT_PROTOCOL	"/sys/kernel/boot_params/version"
#define ELF_PROTOCOL	0x020c

/* The guest must be asleep by then, however slow the host, or nothing would wake it. */
#define ALARM		"+15"

/* pm_test's deepest level stops the other CPUs and all interrupts. PowerPC can only idle. */
#ifdef __x86_64__
#define DEEPEST_STATE	"mem"
#define DEEPEST_TEST	"core"
#else
#define DEEPEST_STATE	"freeze"
#define DEEPEST_TEST	"platform"
#endif

BACKEND_FIXTURE(suspend);
PMU_FIXTURE(suspend_to_ram);

static const char *choose_level(const char *level)
{
	if (!lab_machine())
		return "would suspend this machine";
	if (!proc_put("/sys/module/suspend/parameters/pm_test_delay", "0") ||
	    !proc_put(PM_TEST, level))
		return "this kernel has no pm_test";
	return NULL;
}

static void suspend(TEST_ARGS, struct subject *subject, enum activity activity)
{
	uint64_t before = proc_get(SUCCESSES);

	ASSERT_TRUE(proc_put(STATE, DEEPEST_STATE))
		TH_LOG("%s: %s", STATE, strerror(errno));
	ASSERT_EQ(before + 1, proc_get(SUCCESSES));
}

BACKEND_TEST(suspend, all_but_the_sleep_itself)
{
	const char *obstacle = choose_level(DEEPEST_TEST);

	if (obstacle)
		SKIP(return, "%s", obstacle);
	endure(_metadata, context, suspend);
	choose_level("none");
}

#ifdef __x86_64__
static const char *no_real_sleep(void)
{
	const char *obstacle = choose_level("none");

	if (!obstacle && proc_get(BOOT_PROTOCOL) <= ELF_PROTOCOL)
		return "needs the kernel 6.1-packed";
	return obstacle;
}

static void set_alarm(TEST_ARGS)
{
	ASSERT_TRUE(proc_put(WAKEALARM, "0"));
	ASSERT_TRUE(proc_put(WAKEALARM, ALARM));
}

static void sleep_until_alarm(TEST_ARGS, struct subject *subject, enum activity activity)
{
	set_alarm(_metadata);
	suspend(_metadata, subject, activity);
}

static void count_anew(TEST_ARGS, const struct context *context)
{
	struct subject subject = { 0 };

	start(_metadata, context, &subject, "syscalls", 1000);
	reach(_metadata, &subject, 2000);
	finish(_metadata, &subject, workload_count("syscalls", "main", 1000));
}

BACKEND_TEST(suspend_to_ram, with_the_module_idle)
{
	if (no_real_sleep())
		SKIP(return, "%s", no_real_sleep());
	close_context(context);
	proc_wait_until_module_idle();
	sleep_until_alarm(_metadata, NULL, PARKED);
	ASSERT_EQ(NULL, open_context(_metadata, context, context->backend));
	count_anew(_metadata, context);
}

BACKEND_TEST(suspend_to_ram, with_a_stop_pending)
{
	if (no_real_sleep())
		SKIP(return, "%s", no_real_sleep());
	endure_times(_metadata, context, sleep_until_alarm, 1);
	count_anew(_metadata, context);
}

/* The one thread that is on the PMU when the power goes. */
BACKEND_TEST(suspend_to_ram, by_a_counted_thread)
{
	struct subject puppet = { 0 };
	uint64_t path, word;
	long fd;

	if (no_real_sleep())
		SKIP(return, "%s", no_real_sleep());
	start_puppet(_metadata, context, &puppet, 0);
	path = put(_metadata, &puppet, 0, STATE, sizeof(STATE));
	word = put(_metadata, &puppet, sizeof(STATE), "mem", 3);
	fd = detour(_metadata, &puppet, SYS(open, path, O_WRONLY));
	set_alarm(_metadata);
	/* Being frozen interrupts the controller's wait. */
	ASSERT_EQ(-EINTR, own_call(_metadata, &puppet, SYS(write, fd, word, 3)));
	ASSERT_LE(0, detpmu_thread_wait(puppet.thread));
	ASSERT_EQ(3, result_in(&puppet.state->regs));
	choose_exits(_metadata, context, 0, NO_CALL);
	ASSERT_EQ(DETPMU_EXIT_EXITED, go_on(&puppet));
	TH_LOG("doubts %#x", puppet.state->doubts);
	if (!(puppet.state->doubts & DETPMU_DOUBT_LOST))
		expect_exit(_metadata, &puppet, workload_count("puppet", "main", PUPPET_ROUNDS));
	count_anew(_metadata, context);
}
#endif

TEST_HARNESS_MAIN
