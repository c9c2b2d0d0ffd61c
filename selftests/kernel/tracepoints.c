// SPDX-License-Identifier: GPL-2.0
/* The module's tracepoints tell the way to a stop, in order and at the right places. */
#include <sys/mount.h>
#include <sys/stat.h>

#include "../lib/fixture.h"
#include "../lib/proc.h"

#define TRACEFS		"/tmp/detpmu-tracefs"
#define DISTANCE	100003
#define STOPS		3

PMU_FIXTURE(tracepoint);

/* How many of each were seen on the way to one stop. */
struct events {
	unsigned int arms, overflows, steps, stops;
	uint64_t stepped_to, parked_at;
};

static uint64_t field(TEST_ARGS, const char *line, const char *name)
{
	const char *at = strstr(line, name);

	ASSERT_NE(NULL, at)
		TH_LOG("no %s in %s", name, line);
	return strtoull(at + strlen(name), NULL, 0);
}

/* Returns the event's position, with which its address must agree. */
static uint64_t place_of(TEST_ARGS, const char *line, const struct loop *loop)
{
	uint64_t count = field(_metadata, line, " count=");
	struct detpmu_regs regs;

	loop_registers(loop, count, &regs);
	EXPECT_EQ(regs.pc, field(_metadata, line, " pc="));
	return count;
}

static void check_event(TEST_ARGS, const char *line, const struct loop *loop, pid_t tid,
			uint64_t target, uint64_t margin, struct events *seen)
{
	ASSERT_EQ(0, seen->stops)
		TH_LOG("after the stop: %s", line);
	if (strstr(line, "detpmu_arm:") && !seen->arms++) {
		EXPECT_EQ(tid, (pid_t)field(_metadata, line, " tid="));
		EXPECT_EQ(target - DISTANCE, field(_metadata, line, " count="));
		EXPECT_EQ(target, field(_metadata, line, " target="));
		EXPECT_EQ(DISTANCE - margin - 1, field(_metadata, line, " period="));
	} else if (strstr(line, "detpmu_overflow:")) {
		uint64_t pc = field(_metadata, line, " pc=");

		seen->overflows++;
		EXPECT_LT(0, seen->arms);
		EXPECT_TRUE(!pc || (pc >= loop->pc[0] && pc <= loop->pc[LOOP_PERIOD - 1]));
	} else if (strstr(line, "detpmu_step:")) {
		uint64_t count = place_of(_metadata, line, loop);

		seen->steps++;
		EXPECT_LT(seen->stepped_to, count);
		seen->stepped_to = count;
	} else if (strstr(line, "detpmu_park:")) {
		seen->parked_at = place_of(_metadata, line, loop);
	} else if (strstr(line, "detpmu_stop:")) {
		seen->stops++;
		EXPECT_EQ(tid, (pid_t)field(_metadata, line, " tid="));
		EXPECT_EQ(target, field(_metadata, line, " count="));
		EXPECT_EQ(DETPMU_EXIT_REACHED, field(_metadata, line, " reason="));
		EXPECT_EQ(0, field(_metadata, line, " doubts="));
		EXPECT_EQ(margin, field(_metadata, line, " margin="));
		EXPECT_GE(margin, field(_metadata, line, " skid="));
	}
}

/* Returns the number of overflows. */
static unsigned int follow_run(TEST_ARGS, const struct subject *subject, const struct loop *loop,
			       uint64_t margin)
{
	uint64_t target = subject->state->position.count + DISTANCE;
	struct events seen = { 0 };
	char line[256];
	FILE *trace;

	/* Opening it to write empties it. */
	ASSERT_EQ(0, close(open(TRACEFS "/trace", O_WRONLY | O_TRUNC | O_CLOEXEC)));
	ASSERT_EQ(DETPMU_EXIT_REACHED, run_with(subject, target, DETPMU_RUN_MARGIN, margin));
	trace = fopen(TRACEFS "/trace", "re");
	ASSERT_NE(NULL, trace);
	while (fgets(line, sizeof(line), trace))
		check_event(_metadata, line, loop, subject->pid, target, margin, &seen);
	fclose(trace);

	EXPECT_EQ(target, seen.stepped_to);
	EXPECT_EQ(target, seen.parked_at);
	EXPECT_EQ(1, seen.stops);
	EXPECT_EQ(subject->state->cost.traps, seen.steps);
	EXPECT_EQ(subject->state->cost.interrupts, seen.overflows);
	return seen.overflows;
}

BACKEND_TEST(tracepoint, tell_the_way_to_a_stop)
{
	struct subject subject = { 0 };
	unsigned int overflows = 0;
	struct loop loop;

	if (!lab_machine())
		SKIP(return, "would change this machine's tracing");
	mkdir(TRACEFS, 0700);
	ASSERT_EQ(0, mount("none", TRACEFS, "tracefs", 0, NULL));
	loop_init(&loop, (STOPS + 1) * DISTANCE);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, loop.first);

	/* One order for all CPUs, since the thread may move. */
	ASSERT_TRUE(proc_put(TRACEFS "/trace_clock", "counter"));
	ASSERT_TRUE(proc_put(TRACEFS "/events/detpmu/enable", "1"));
	for (int stop = 0; stop < STOPS; stop++)
		overflows += follow_run(_metadata, &subject, &loop,
					session_margin(_metadata, context));
	EXPECT_LT(0, overflows);

	EXPECT_TRUE(proc_put(TRACEFS "/events/detpmu/enable", "0"));
	EXPECT_TRUE(proc_put(TRACEFS "/trace_clock", "local"));
	EXPECT_EQ(0, umount(TRACEFS));
	abandon(_metadata, &subject);
}

TEST_HARNESS_MAIN
