// SPDX-License-Identifier: GPL-2.0
/* A group is counted whole and rightly, or refused with a reason. */
#include "../lib/counting.h"
#include "../lib/noise.h"

/* Raw codes for any counter. What they count does not matter. */
#ifdef __x86_64__
#define FILLER(n)	(0x0100 * (n) + 0x24)
#define FORBIDDEN_CODE	0x200c0		/* counts in the kernel */
#else
#define FILLER(n)	(0x04 + 2 * (n))
#define FORBIDDEN_CODE	(1ULL << 40)
#endif

COUNTING_FIXTURE(group);
PLAIN_FIXTURE(held);
PLAIN_FIXTURE(group_error);

/* All different: the events that the PMU offers, beginning with the @first'th, and then fillers. */
static struct detpmu_group longest_group(const struct detpmu_info *info, uint32_t first)
{
	struct detpmu_group offered = group_of(info->events | EVENT_BIT(INSTRUCTIONS));
	struct detpmu_group group = { .size = sizeof(group), .count = DETPMU_MAX_EVENTS };

	for (uint32_t index = 0; index < group.count; index++)
		if (index < offered.count)
			group.events[index] = offered.events[(first + index) % offered.count];
		else
			group.events[index] = (struct detpmu_event){
				.type = DETPMU_EVENT_RAW,
				.code = FILLER(index - offered.count),
			};
	return group;
}

static struct detpmu_group first_of(const struct detpmu_group *whole, uint32_t count)
{
	struct detpmu_group group = { .size = sizeof(group), .count = count };

	memcpy(group.events, whole->events, count * sizeof(*group.events));
	return group;
}

static void expect_value(TEST_ARGS, uint32_t type, uint64_t value, uint64_t rounds)
{
	bool true_count = lab_machine() || (type < DETPMU_NR_EVENTS &&
					    machine_info(_metadata).exact_events & 1U << type);

	EXPECT_NE(DETPMU_VALUE_LOST, value);
	if (type == DETPMU_EVENT_CYCLES)
		EXPECT_LT(rounds, value);
	if (true_count && mixed_count(type, rounds) != UNPREDICTED)
		EXPECT_EQ(mixed_count(type, rounds), value)
			TH_LOG("%s", detpmu_event_name(type));
}

/* The session's threads count @group. */
static void expect_counts(TEST_ARGS, const struct context *context,
			  const struct detpmu_group *group, bool loaded)
{
	uint64_t rounds = sized(context, loaded || soaking() ? 2000000 : 20000, 20);
	struct detpmu_state last;
	struct subject subject;
	pid_t noise = 0;

	launch(_metadata, context, &subject, "mixed", rounds);
	if (loaded)
		noise = noise_load(subject.pid);
	last = run_out(_metadata, &subject);
	if (loaded)
		noise_end(noise);
	EXPECT_EQ(0, last.doubts);
	ASSERT_EQ(group->count, last.values.count);
	for (uint32_t index = 0; index < group->count; index++)
		expect_value(_metadata, group->events[index].type, last.values.value[index],
			     rounds);
}

/* Try every size, and return the set of statuses that were given. */
static uint32_t grow(TEST_ARGS, const struct context *context, uint32_t first)
{
	struct detpmu_info info = machine_info(_metadata);
	struct detpmu_group whole = longest_group(&info, first);
	struct detpmu_group standing = first_of(&whole, 0);
	uint32_t statuses = 0;

	ASSERT_EQ(0, set_group(context, &standing));
	for (uint32_t count = 1; count <= whole.count; count++) {
		struct detpmu_group group = first_of(&whole, count);
		int error = set_group(context, &group);
		uint32_t refused = 0;

		for (uint32_t index = 0; index < count; index++) {
			statuses |= 1U << group.events[index].status;
			refused += group.events[index].status != DETPMU_FITS;
		}
		ASSERT_EQ(refused ? -ENOSPC : 0, error);
		ASSERT_GE(sized(context, info.counters + info.fixed_counters, 1), count - refused);
		if (!error) {
			standing = group;
			expect_counts(_metadata, context, &standing, false);
		}
	}
	/* The refusals have left the last group that fitted as it was. */
	expect_counts(_metadata, context, &standing, true);
	return statuses;
}

COUNTING_TEST(group, every_size_counts_rightly_or_is_refused, INSTRUCTIONS)
{
	uint32_t reason = sized(context, DETPMU_REFUSED_FULL, DETPMU_REFUSED_MEANING);
	uint32_t statuses = 0;

	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, NULL);
	for (uint32_t first = 0; first < (soaking() ? DETPMU_NR_EVENTS : 3); first += 2 - soaking())
		statuses |= grow(_metadata, context, first);
	/* The NMI watchdog may be on, and hold the counter that would have been the last. */
	if (statuses & 1U << DETPMU_REFUSED_HELD &&
	    (context->backend == DETPMU_BACKEND_SHARED || lab_quirk("firmware-counter")))
		statuses = (statuses & ~(1U << DETPMU_REFUSED_HELD)) | 1U << reason;
	EXPECT_EQ(1U << DETPMU_FITS | 1U << reason, statuses);
}

COUNTING_TEST(group, equal_events_share_a_counter, INSTRUCTIONS)
{
	struct detpmu_group group = { .size = sizeof(group), .count = DETPMU_MAX_EVENTS };

	for (uint32_t index = 1; index < group.count; index += 2)
		group.events[index].type = sized(context, DETPMU_EVENT_BRANCHES,
						 DETPMU_EVENT_INSTRUCTIONS);
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	EXPECT_EQ((1U << DETPMU_MAX_EVENTS) - 1, group.exact);
	expect_counts(_metadata, context, &group, false);
}

/* Each stop is reached by stepping, which must add nothing. */
COUNTING_TEST(group, values_at_stops_and_in_children, INSTRUCTIONS)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS) |
					     sized(context, EVENT_BIT(BRANCHES), 0));
	uint64_t period = workload_symbol("mixed", "main_per_round");
	uint64_t rounds = sized(context, 100000, 50);
	struct subject subject, child;

	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	launch(_metadata, context, &subject, "mixed", rounds);
	for (uint64_t done = 0; done < rounds; done += 1 + done * 4) {
		uint64_t position = workload_symbol("mixed", "round_at") + done * period;

		reach(_metadata, &subject, position);
		EXPECT_EQ((1U << group.count) - 1, subject.state->values.exact);
		EXPECT_EQ(position, subject.state->values.value[0]);
		if (group.count > 1)
			EXPECT_EQ(mixed_count(DETPMU_EVENT_BRANCHES, done),
				  subject.state->values.value[1]);
	}
	abandon(_metadata, &subject);

	launch(_metadata, context, &subject, "fork", rounds);
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	adopt(_metadata, &subject, &child);
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(child.thread, DETPMU_FOREVER));
	EXPECT_EQ(group.count, child.state->values.count);
	EXPECT_EQ(workload_count("fork", "child", rounds), child.state->values.value[0]);
	detpmu_thread_close(child.thread);
	EXPECT_EQ(workload_count("fork", "main", rounds),
		  run_out(_metadata, &subject).values.value[0]);
}

static void hold_on_every_cpu(TEST_ARGS)
{
	for (int cpu = 0; cpu < online_cpus(); cpu++)
		ASSERT_LE(0, hold_counter(cpu));
}

ON_SHARED(held, refusals_name_the_other_user)
{
	struct detpmu_info before = machine_info(_metadata), after;
	uint32_t statuses;

	if (neighbour_perf_denied())
		SKIP(return, NO_PERF);
	hold_on_every_cpu(_metadata);
	after = machine_info(_metadata);
	EXPECT_EQ(DETPMU_OBSTACLE_BUSY, after.obstacle);
	EXPECT_EQ(DETPMU_HOLDER_PERF, after.holder);
	EXPECT_EQ(before.free_counters - 1, after.free_counters);

	context->backend = DETPMU_BACKEND_AUTO;
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, NULL);
	ASSERT_EQ(DETPMU_BACKEND_SHARED, context->backend);
	statuses = grow(_metadata, context, 0) | grow(_metadata, context, DETPMU_EVENT_BRANCHES);
	EXPECT_TRUE(statuses & 1U << DETPMU_REFUSED_HELD);
}

/* perf's events on a CPU outrank a thread's, so these push the group off the PMU. */
ON_SHARED(held, an_evicted_group_is_no_row_of_zeros)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS) | EVENT_BIT(BRANCHES));
	uint64_t rounds = 20000;
	struct detpmu_state last;
	struct subject subject;

	if (neighbour_perf_denied())
		SKIP(return, NO_PERF);
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	launch(_metadata, context, &subject, "mixed", rounds);
	for (uint32_t held = machine_info(_metadata).counters; held; held--)
		hold_on_every_cpu(_metadata);
	last = run_out(_metadata, &subject);

	EXPECT_EQ(DETPMU_VALUE_LOST, last.values.value[1]);
	EXPECT_FALSE(last.values.exact & 2);
	if (last.values.value[0] != DETPMU_VALUE_LOST)
		expect_value(_metadata, DETPMU_EVENT_INSTRUCTIONS, last.values.value[0], rounds);
	if (!last.doubts)
		EXPECT_EQ(mixed_count(DETPMU_EVENT_INSTRUCTIONS, rounds), last.position.count);
}

PLAIN_TEST(group_error, bad_requests)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS));
	int fd = bare_session(_metadata, DETPMU_BACKEND_AUTO, DETPMU_CLOCK_INSTRUCTIONS);

	EXPECT_EQ(-ENXIO, request(fd, DETPMU_SET_GROUP, &group));
	fd = bare_session(_metadata, DETPMU_BACKEND_STEP, DETPMU_CLOCK_INSTRUCTIONS);
	EXPECT_EQ(-EFAULT, request(fd, DETPMU_SET_GROUP, NULL));
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_GROUP, group, size, 0);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_GROUP, group, flags, NO_SUCH_FLAG);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_GROUP, group, count, DETPMU_MAX_EVENTS + 1);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_GROUP, group, events[0].type, DETPMU_NR_EVENTS);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_SET_GROUP, group, events[0].code, 1);
	EXPECT_SPOILT(ENOSPC, fd, DETPMU_SET_GROUP, group, events[0].type, DETPMU_EVENT_RAW);
	EXPECT_EQ(0, request(fd, DETPMU_SET_GROUP, &group));
}

ON_DIRECT(group_error, raw_codes_cannot_change_what_is_filtered)
{
	int fd = bare_session(_metadata, context->backend, DETPMU_CLOCK_INSTRUCTIONS);
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS));

	group.events[group.count++] =
		(struct detpmu_event){ .type = DETPMU_EVENT_RAW, .code = FORBIDDEN_CODE };
	EXPECT_EQ(-ENOSPC, request(fd, DETPMU_SET_GROUP, &group));
	EXPECT_EQ(DETPMU_FITS, group.events[0].status);
	EXPECT_EQ(DETPMU_REFUSED_CODE, group.events[1].status);
}

TEST_HARNESS_MAIN
