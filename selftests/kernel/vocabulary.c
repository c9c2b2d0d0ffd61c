// SPDX-License-Identifier: GPL-2.0
/* Each event's name has one meaning on every machine, or is refused. */
#include "../lib/counting.h"

PLAIN_FIXTURE(name);
COUNTING_FIXTURE(meaning);

static const char *const names[DETPMU_NR_EVENTS] = {
	"instructions", "cycles", "branches", "branches-taken", "branches-conditional",
	"branch-misses", "loads", "stores", "cache-misses",
};

static int parse(const char *name, struct detpmu_event *event)
{
	return detpmu_event_parse(name, strlen(name), event);
}

PLAIN_TEST(name, parses)
{
	static const char *const unknown[] = {
		"", "branch", "branchesx", "Cycles", "r", "r0x", "r-1", "r 1", "r10000000000000000",
	};
	struct detpmu_event event;

	for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++) {
		EXPECT_STREQ(names[type], detpmu_event_name(type));
		ASSERT_EQ(0, parse(names[type], &event));
		EXPECT_EQ(type, event.type);
		EXPECT_EQ(0, event.code);
	}
	EXPECT_EQ(NULL, detpmu_event_name(DETPMU_NR_EVENTS));

	ASSERT_EQ(0, detpmu_event_parse("r01c4ff", strlen("r01c4"), &event));
	EXPECT_EQ(DETPMU_EVENT_RAW, event.type);
	EXPECT_EQ(0x01c4, event.code);
	ASSERT_EQ(0, detpmu_event_parse("branches-taken", strlen("branches"), &event));
	EXPECT_EQ(DETPMU_EVENT_BRANCHES, event.type);

	for (size_t index = 0; index < ARRAY_SIZE(unknown); index++) {
		EXPECT_EQ(-ENOENT, parse(unknown[index], &event))
			TH_LOG("\"%s\"", unknown[index]);
	}
}

/* The other tests follow what the module says it offers, so that must not shrink unseen. */
PLAIN_TEST(name, offered_by_each_machine)
{
	const uint32_t base = EVENT_BIT(INSTRUCTIONS) | EVENT_BIT(BRANCHES);
	const uint32_t memory = EVENT_BIT(LOADS) | EVENT_BIT(STORES);
	const bool power8 = lab_machine() && !strcmp(lab_machine()->name, "power8");
	const uint32_t queued = power8 ? 0 : EVENT_BIT(STORES);
	const struct {
		const char *pmu;
		uint32_t exact, inexact;
		bool shares;
	} offers[] = {
		{ "intel", base | BRANCH_EVENTS,
		  memory | EVENT_BIT(BRANCH_MISSES) | EVENT_BIT(CACHE_MISSES), true },
		{ "amd", base | BRANCH_EVENTS, EVENT_BIT(BRANCH_MISSES), true },
		{ "power", (base | memory | EVENT_BIT(BRANCHES_TAKEN)) & ~queued, queued, true },
		{ "g4", base | memory, 0, false },
	};
	struct detpmu_info info = machine_info(_metadata);
	size_t row = 0;

	if (!lab_machine() || !lab_machine()->pmu)
		SKIP(return, "only the lab's PMUs are known");
	while (row < ARRAY_SIZE(offers) && strcmp(offers[row].pmu, lab_machine()->pmu) != 0)
		row++;
	ASSERT_GT(ARRAY_SIZE(offers), row);
	EXPECT_EQ(offers[row].exact, info.exact_events);
	EXPECT_EQ(offers[row].exact | offers[row].inexact | EVENT_BIT(CYCLES), info.events);
	EXPECT_EQ(offers[row].shares, info.shared_obstacle == DETPMU_OBSTACLE_NONE);
	EXPECT_TRUE(info.clocks & 1U << DETPMU_CLOCK_BRANCHES);
}

/* Decode each instruction that ptrace saw the compiled pattern execute. */
static void predict_pattern(TEST_ARGS, const struct context *context,
			    uint64_t counts[DETPMU_NR_EVENTS])
{
	struct command command;
	struct subject subject;
	struct trace trace;

	workload_command(&command, "pattern", 1);
	oracle_trace(&trace, command.argv);
	launch(_metadata, context, &subject, "pattern", 1);
	for (uint64_t position = 0; position < trace.count; position++) {
		uint32_t events = events_at(_metadata, &subject, &trace, position);

		for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++)
			counts[type] += events >> type & 1;
	}
	abandon(_metadata, &subject);
	oracle_free(&trace);

	/* Or one name could pass for another. */
	for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++)
		for (uint32_t other = 0; other < type && DECODED_EVENTS & 1U << type; other++)
			ASSERT_NE(counts[other], counts[type]);
}

static uint64_t count_alone(TEST_ARGS, const struct context *context, const char *name,
			    uint64_t rounds)
{
	struct detpmu_state last;
	struct subject subject;

	launch(_metadata, context, &subject, name, rounds);
	last = run_out(_metadata, &subject);
	ASSERT_EQ(1, last.values.count);
	ASSERT_NE(DETPMU_VALUE_LOST, last.values.value[0]);
	return last.values.value[0];
}

COUNTING_TEST(meaning, each_name_counts_what_the_assembly_says, INSTRUCTIONS)
{
	struct detpmu_info info = machine_info(_metadata);
	uint32_t offered = sized(context, info.events, EVENT_BIT(INSTRUCTIONS));
	uint32_t true_counts = lab_machine() ? offered : offered & info.exact_events;
	uint64_t rounds = sized(context, soaking() ? 10000000 : 300000, 20);
	uint64_t predicted[DETPMU_NR_EVENTS] = { 0 };

	/* These count stores on wrong paths too, and must not call them exact. */
	if (!strcmp(info.model, "POWER9") || !strcmp(info.model, "POWER10")) {
		EXPECT_EQ(0, info.exact_events & EVENT_BIT(STORES));
		true_counts &= ~EVENT_BIT(STORES);
	}
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, NULL);
	predict_pattern(_metadata, context, predicted);
	for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++) {
		struct detpmu_group group = group_of(1U << type);
		int error = set_group(context, &group);
		uint64_t mixed;

		if (!(offered & 1U << type)) {
			EXPECT_EQ(-ENOSPC, error);
			EXPECT_EQ(DETPMU_REFUSED_MEANING, group.events[0].status);
			continue;
		}
		/* POWER8 has loads only on the counter that the clock needs for its retries. */
		if (!strcmp(info.model, "POWER8") && type == DETPMU_EVENT_LOADS && error) {
			EXPECT_EQ(DETPMU_REFUSED_FULL, group.events[0].status);
			continue;
		}
		ASSERT_EQ(0, error)
			TH_LOG("%s has status %u", names[type], group.events[0].status);
		mixed = count_alone(_metadata, context, "mixed", rounds);
		if (type == DETPMU_EVENT_CYCLES)
			EXPECT_LT(rounds, mixed);
		if (true_counts & 1U << type && mixed_count(type, rounds) != UNPREDICTED)
			EXPECT_EQ(mixed_count(type, rounds), mixed)
				TH_LOG("%s of the assembly", names[type]);
		if (true_counts & DECODED_EVENTS & 1U << type)
			EXPECT_EQ(predicted[type], count_alone(_metadata, context, "pattern", 1))
				TH_LOG("%s of the C pattern", names[type]);
	}
}

/* A system call and a fault are not branches, whatever the hardware adds for them. */
COUNTING_TEST(meaning, traps_add_nothing, INSTRUCTIONS)
{
	static const char *const workloads[] = { "syscalls", "faults" };
	struct detpmu_group group = group_of(sized(context, EVENT_BIT(BRANCHES),
						   EVENT_BIT(INSTRUCTIONS)));

	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	for (size_t index = 0; index < ARRAY_SIZE(workloads); index++) {
		struct command command;
		struct subject subject;
		struct trace trace;
		uint64_t count = 0;

		workload_command(&command, workloads[index], 5);
		oracle_trace(&trace, command.argv);
		launch(_metadata, context, &subject, workloads[index], 5);
		for (uint64_t position = 0; position < trace.count; position++)
			count += events_at(_metadata, &subject, &trace, position) >>
				 group.events[0].type & 1;
		EXPECT_EQ(count, run_out(_metadata, &subject).values.value[0])
			TH_LOG("in %s", workloads[index]);
		oracle_free(&trace);
	}
}

COUNTING_TEST(meaning, results_say_whether_they_are_exact, INSTRUCTIONS)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS) |
					     sized(context, EVENT_BIT(CYCLES), 0));
	struct subject subject;

	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	EXPECT_EQ(1, group.exact);
	launch(_metadata, context, &subject, "mixed", 10);
	EXPECT_EQ(1, run_out(_metadata, &subject).values.exact);
}

/* On PowerPC the module makes the store of a stepped atomic sequence itself. */
ON_DIRECT(name, emulated_stores_are_right_or_flagged)
{
	struct detpmu_group group = group_of(EVENT_BIT(STORES));
	uint64_t rounds = 1000000;
	struct detpmu_state last;
	struct subject subject;

	if (!(machine_info(_metadata).exact_events & EVENT_BIT(STORES)))
		SKIP(return, "this PMU has no exact count of stores");
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	launch(_metadata, context, &subject, "mixed", rounds);
	last = run_out(_metadata, &subject);
	EXPECT_EQ(1, last.values.exact);
	EXPECT_EQ(rounds, last.values.value[0]);

	launch(_metadata, context, &subject, "atomic", rounds);
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_run_to(subject.thread, rounds));
	last = run_out(_metadata, &subject);
	EXPECT_TRUE(!last.values.exact || last.values.value[0] == rounds);
}

TEST_HARNESS_MAIN
