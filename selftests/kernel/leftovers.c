// SPDX-License-Identifier: GPL-2.0
/* What the module leaves in the PMU, seen by reading the counters from user mode. */
#include <sys/mman.h>

#include "../lib/counting.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define MAX_COUNTERS	8

PLAIN_FIXTURE(leftover);

#ifdef __x86_64__
#define RDPMC		"/sys/bus/event_source/devices/cpu/rdpmc"
#define FIXED		(1U << 30)

/* The general counters, and the two fixed ones that the module uses. Returns how many. */
static unsigned int read_counters(const struct detpmu_info *info, uint64_t *values)
{
	unsigned int count = info->counters + MIN(info->fixed_counters, 2);

	for (unsigned int n = 0; n < count; n++) {
		uint32_t index = n < info->counters ? n : FIXED | (n - info->counters);

		values[n] = __builtin_ia32_rdpmc((int)index);
	}
	return count;
}
#else
#define MFSPR(number, value)	asm volatile("mfspr %0," #number : "=r" (value))

static unsigned int read_counters(const struct detpmu_info *info, uint64_t *values)
{
	unsigned long pmc[4];

#ifdef __powerpc64__
	MFSPR(771, pmc[0]);
	MFSPR(772, pmc[1]);
	MFSPR(773, pmc[2]);
	MFSPR(774, pmc[3]);
#else
	MFSPR(937, pmc[0]);
	MFSPR(938, pmc[1]);
	MFSPR(941, pmc[2]);
	MFSPR(942, pmc[3]);
#endif
	for (unsigned int n = 0; n < ARRAY_SIZE(pmc); n++)
		values[n] = pmc[n];
	return ARRAY_SIZE(pmc);
}
#endif

/* Returns the set of counters that are running, and in @holding that of the others but zeros. */
static uint32_t survey(const struct detpmu_info *info, uint32_t *holding)
{
	uint64_t before[MAX_COUNTERS], after[MAX_COUNTERS];
	volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned int count = read_counters(info, before);
	uint32_t running = 0;

	/* The fault moves a counter of traps too. */
	*page = 1;
	read_counters(info, after);
	*holding = 0;
	for (unsigned int n = 0; n < count; n++) {
		if (before[n] != after[n])
			running |= 1U << n;
		else if (after[n])
			*holding |= 1U << n;
	}
	return running;
}

/* The same for any process, where the lab's root can allow that. */
static uint32_t survey_freely(TEST_ARGS, const struct detpmu_info *info)
{
	uint32_t running, holding;

#ifdef __x86_64__
	ASSERT_TRUE(proc_put(RDPMC, "2"));
	running = survey(info, &holding);
	ASSERT_TRUE(proc_put(RDPMC, "1"));
#else
	running = survey(info, &holding);
#endif
	return running;
}

/* Leave it parked, with counts in more counters than the clock's. */
static void count_much(TEST_ARGS, struct context *context, struct subject *subject)
{
	struct detpmu_group group = {
		.size = sizeof(group),
		.count = 1,
		.events = { { .type = DETPMU_EVENT_CYCLES } },
	};

	ASSERT_EQ(0, ioctl(detpmu_session_fd(context->session), DETPMU_SET_GROUP, &group));
	start(_metadata, context, subject, "loop", 100000);
	reach(_metadata, subject, 100000);
}

DIRECT_TEST(leftover, counters_run_as_they_did)
{
	struct detpmu_info info = machine_info(_metadata);
	struct subject subject = { 0 };

	if (!lab_machine())
		SKIP(return, "only the lab's machines are known");
	stay_here();
	count_much(_metadata, context, &subject);
#ifdef __powerpc__
	/* Anyone can read them here. On x86 they run on between threads. */
	EXPECT_EQ(0, survey_freely(_metadata, &info));
#endif
	abandon(_metadata, &subject);
	close_context(context);
	proc_wait_until_module_idle();
	EXPECT_EQ(lab_quirk("firmware-counter"), survey_freely(_metadata, &info));
}

DIRECT_TEST(leftover, no_counts_of_another_thread)
{
	struct detpmu_info info = machine_info(_metadata);
	struct subject subject = { 0 };
	uint32_t holding;

	if (!lab_machine())
		SKIP(return, "only the lab's machines are known");
	if (kernel_withholds_rdpmc(_metadata))
		SKIP(return, NO_RDPMC);
	stay_here();
#ifdef __x86_64__
	/* Only this lets a thread use RDPMC. */
	ASSERT_NE(NULL, detpmu_counters_open("instructions"));
#endif
	count_much(_metadata, context, &subject);
	survey(&info, &holding);
	EXPECT_EQ(0, holding);
	abandon(_metadata, &subject);
}

#ifdef __x86_64__
/* Whether this CPU speculates past locked instructions, which then count too much. */
static bool speculates(TEST_ARGS)
{
	struct detpmu_config config = {
		.size = sizeof(config),
		.flags = DETPMU_CONFIG_NO_WORKAROUNDS,
		.backend = DETPMU_BACKEND_DIRECT,
	};
	struct detpmu_session *session = NULL;
	int error;

	proc_wait_until_module_idle();
	error = detpmu_session_open_config(&config, &session);
	detpmu_session_close(session);
	ASSERT_TRUE(!error || error == -EDOM);
	return error;
}

PLAIN_FIXTURE(speculation);

DEFINE_TEST(speculation, comes_back_on_a_cpu_that_was_offline, "direct",
	    open_context(_metadata, &self->context, DETPMU_BACKEND_DIRECT))
{
	struct subject subject = { 0 };

	if (!lab_quirk("speclockmap") || !noise_pin(0, 1))
		SKIP(return, "needs the quirk speclockmap, and two CPUs");
	start(_metadata, context, &subject, "atomic", 1000);
	finish(_metadata, &subject, workload_count("atomic", "main", 1000));
	ASSERT_TRUE(proc_put("/sys/devices/system/cpu/cpu1/online", "0"));
	close_context(context);
	proc_wait_until_module_idle();
	ASSERT_TRUE(proc_put("/sys/devices/system/cpu/cpu1/online", "1"));
	for (int cpu = 0; cpu < 2; cpu++) {
		ASSERT_TRUE(noise_pin(0, cpu));
		EXPECT_TRUE(speculates(_metadata));
	}
}
#endif

TEST_HARNESS_MAIN
