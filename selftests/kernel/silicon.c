// SPDX-License-Identifier: GPL-2.0
/* Where a processor or a hypervisor miscounts, a count is right or in doubt, or it is refused. */
#include <sys/mman.h>

#include "../lib/counting.h"

/* The lab's hypervisor strikes well within so many instructions. */
#define LONG_RUN	600000000ULL

PMU_FIXTURE(silicon);
PLAIN_FIXTURE(calibration);

static struct detpmu_state count(TEST_ARGS, const struct context *context, const char *name,
				 uint64_t rounds)
{
	struct subject subject;

	launch(_metadata, context, &subject, name, rounds);
	return run_out(_metadata, &subject);
}

static void expect_count(TEST_ARGS, const struct context *context, const char *name,
			 uint64_t rounds, uint32_t doubts)
{
	struct detpmu_state last = count(_metadata, context, name, rounds);

	EXPECT_EQ(doubts, last.doubts)
		TH_LOG("in %s", name);
	if (!doubts)
		EXPECT_EQ(workload_count(name, "main", rounds), last.position.count);
}

/* One interrupt in 64 is in the lab's tail, and in this code the same time is the most ticks. */
BACKEND_TEST(silicon, first_margin_covers_the_tail)
{
	uint32_t margin = session_margin(_metadata, context);
	struct subject subject = { 0 };
	uint64_t most = 0;

	start(_metadata, context, &subject, "straight", INT32_MAX);
	for (int stop = 0; stop < (soaking() ? 20000 : 400); stop++) {
		ASSERT_EQ(DETPMU_EXIT_REACHED,
			  run_with(&subject, 1000, DETPMU_RUN_INEXACT | DETPMU_RUN_RELATIVE, 0));
		most = MAX(most, subject.state->cost.skid);
	}
	EXPECT_LT(0, most);
	EXPECT_GE(margin, most);
	TH_LOG("a margin of %u, and skids of up to %" PRIu64, margin, most);
	abandon(_metadata, &subject);
}

/* The thread that loses a counter is told, and the next one is none the worse. */
BACKEND_TEST(silicon, a_counter_that_stops_or_jumps_is_caught)
{
	struct detpmu_state last;
	struct loop loop;

	if (!lab_quirk("stolen-counter") && !lab_quirk("stolen-pmu") && !lab_quirk("counter-jump"))
		SKIP(return, NOT_SELECTED);
	pin_to(_metadata, 0, sched_getcpu());
	loop_init(&loop, LONG_RUN);
	last = count(_metadata, context, "loop", loop.rounds);
	EXPECT_TRUE(last.doubts & DETPMU_DOUBT_DRIFT)
		TH_LOG("%" PRIu64 " for %" PRIu64 ", with doubts %#x",
		       (uint64_t)last.position.count, loop.count, last.doubts);
	expect_count(_metadata, context, "loop", 100000, 0);
}

/* Each quirk that no weight can take out fails the check that is there for it. */
PLAIN_TEST(calibration, names_what_miscounts)
{
	struct detpmu_config config = { .size = sizeof(config), .flags = DETPMU_CONFIG_UNCHECKED };
	const struct detpmu_calibration *found;

	if (!lab_machine() || !lab_machine()->pmu)
		SKIP(return, "only the lab's usable PMUs are known");
	ASSERT_EQ(0, detpmu_session_open_config(&config, &context->session));
	found = detpmu_session_calibration(context->session, 0);
	ASSERT_NE(NULL, found);
	ASSERT_EQ(!!lab_miscount(), !!found->failed)
		TH_LOG("%s", found->failed ?: "all passed");
	if (found->failed)
		EXPECT_NE(NULL, strstr(found->failed, lab_miscount()))
			TH_LOG("%s", found->failed);
}

/* The lab has no FRED, and so no bit with which the module could hold that trap back. */
PLAIN_TEST(calibration, steps_are_checked_too)
{
	EXPECT_EQ(lab_quirk("early-step") ? -EDOM : 0,
		  detpmu_session_open(DETPMU_BACKEND_STEP, &context->session));
}

#ifdef __x86_64__
/* Of the lab's kernels, only 7.3 has no notifier of returns to user mode. */
BACKEND_TEST(silicon, one_far_transfer_is_noticed)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	if (!lab_machine() || !strcmp(getenv("DETPMU_KERNEL"), "7.3"))
		SKIP(return, "this kernel may not tell of returns to user mode");
	ASSERT_EQ(0, detpmu_session_profile(context->session, &profile));
	ASSERT_EQ(!lab_quirk("exits-counted"), !!(profile.checks & DETPMU_DOUBT_FAR));
	expect_count(_metadata, context, "loop", 5000000, 0);
	expect_count(_metadata, context, "signals", 200, 0);
	if (profile.checks & DETPMU_DOUBT_FAR) {
		expect_count(_metadata, context, "far", 1, DETPMU_DOUBT_FAR);
		expect_count(_metadata, context, "far", 20000000, DETPMU_DOUBT_FAR);
	}
}

BACKEND_TEST(silicon, an_erratum_costs_only_who_meets_it)
{
	uint32_t erratum = lab_quirk("x87") ? DETPMU_DOUBT_ERRATUM : 0;

	if (!lab_machine())
		SKIP(return, "only the lab's machines are known");
	expect_count(_metadata, context, "x87", 1, erratum);
	expect_count(_metadata, context, "x87", 100000, erratum);
	expect_count(_metadata, context, "sse", 100000, 0);
	expect_count(_metadata, context, "loop", 100000, 0);
}
#endif

#ifdef __powerpc64__
/* Why the module sets the trigger's period by hand here. Once this fails, it need not. */
PLAIN_TEST(calibration, perf_overflows_at_once_on_a_new_period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = 1U << 30,
		.exclude_kernel = 1,
	};
	volatile struct perf_event_mmap_page *page;
	uint64_t period = 1U << 29;
	int fd;

	if (!lab_machine())
		SKIP(return, "only the lab's kernels are known");
	while ((fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)) < 0 && errno == EBUSY)
		usleep(LINGER);
	page = mmap(NULL, 2 * sysconf(_SC_PAGESIZE), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, (void *)page);
	ASSERT_EQ(0, page->data_head);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_PERIOD, &period));
	for (int wait = 0; wait < 100000 && !page->data_head; wait++)
		;
	EXPECT_NE(0, page->data_head);
}
#endif

TEST_HARNESS_MAIN
