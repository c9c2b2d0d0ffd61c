// SPDX-License-Identifier: GPL-2.0
/* Samples lie where they should, and every one is either delivered or counted as lost. */
#include <poll.h>

#include "../lib/counting.h"
#include "../lib/noise.h"

#define CAPACITY	1024

COUNTING_FIXTURE(sample);
PLAIN_FIXTURE(ring);

static void open_sampling(TEST_ARGS, struct context *context, struct detpmu_sampling *sampling)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS) |
					     sized(context, EVENT_BIT(BRANCHES), 0));

	sampling->size = sizeof(*sampling);
	sampling->capacity = sampling->capacity ?: CAPACITY;
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	ASSERT_EQ(0, detpmu_session_sample(context->session, sampling));
}

/* The sample is of the "loop" workload, and all of it agrees with its position. */
static void expect_in_loop(TEST_ARGS, const struct detpmu_sample *sample, const struct loop *loop)
{
	uint64_t position = sample->position.count, into = position - loop->first;
	struct detpmu_regs regs;

	ASSERT_EQ(0, sample->doubts);
	ASSERT_EQ(position, sample->values.value[0]);
	if (position < loop->first || position > loop->last)
		return;
	loop_registers(loop, position, &regs);
	ASSERT_EQ(regs.pc, sample->pc)
		TH_LOG("at position %" PRIu64, position);
	/* One branch comes before the loop, and then every third instruction is one. */
	if (sample->values.count > 1)
		ASSERT_EQ(1 + into / 3, sample->values.value[1]);
}

/* Run the loop to its end, and return its process's id. */
static pid_t run_loop(TEST_ARGS, const struct context *context, const struct loop *loop,
		      bool loaded)
{
	struct subject subject;
	pid_t noise = 0;

	launch(_metadata, context, &subject, "loop", loop->rounds);
	if (loaded)
		noise = noise_load(subject.pid);
	finish(_metadata, &subject, loop->count);
	if (loaded)
		noise_end(noise);
	return subject.pid;
}

/* The period visits every instruction of the round. The second run is under load. */
COUNTING_TEST(sample, every_multiple_in_every_run, INSTRUCTIONS)
{
	struct detpmu_sampling sampling = { .every = sized(context, 100003, 103) };
	uint64_t samples = soaking() ? CAPACITY - 1 : 12;
	struct detpmu_sample sample;
	struct loop loop;

	loop_init(&loop, samples * sampling.every - workload_symbol("loop", "round_at"));
	open_sampling(_metadata, context, &sampling);
	for (int run = 0; run < 2; run++) {
		pid_t pid = run_loop(_metadata, context, &loop, run);
		uint64_t time = 0;

		for (uint64_t multiple = 1; multiple <= samples; multiple++) {
			ASSERT_EQ(1, detpmu_session_next_sample(context->session, &sample));
			ASSERT_EQ(multiple * sampling.every, sample.position.count);
			expect_in_loop(_metadata, &sample, &loop);
			EXPECT_EQ(0, sample.flags);
			EXPECT_EQ(pid, sample.own_tid);
			EXPECT_EQ(pid, sample.own_pid);
			EXPECT_LT(time, sample.time_ns);
			time = sample.time_ns;
		}
		EXPECT_EQ(0, detpmu_session_next_sample(context->session, &sample));
	}
	EXPECT_EQ(0, detpmu_session_lost_samples(context->session));
}

/* The oracle knows where each atomic sequence ends. Stops between the samples move none. */
COUNTING_TEST(sample, inside_atomics_and_beside_stops, INSTRUCTIONS)
{
	struct detpmu_sampling sampling = { .every = 101 };
	struct detpmu_sample sample;
	struct command command;
	struct subject subject;
	struct trace trace;

	workload_command(&command, "atomic", 150);
	oracle_trace(&trace, command.argv);
	open_sampling(_metadata, context, &sampling);
	launch(_metadata, context, &subject, "atomic", 150);
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_run_to(subject.thread, 2 * sampling.every));
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_run_to(subject.thread, 350));
	finish(_metadata, &subject, trace.count);

	for (uint64_t target = sampling.every; target < trace.count; target += sampling.every) {
		uint64_t moved_to = trace.at[target].moved_to;

		ASSERT_EQ(1, detpmu_session_next_sample(context->session, &sample));
		ASSERT_EQ(moved_to ?: target, sample.position.count);
		EXPECT_EQ(moved_to ? DETPMU_SAMPLE_MOVED : 0, sample.flags);
		EXPECT_EQ(trace.at[sample.position.count].regs.pc, sample.pc);
	}
	EXPECT_EQ(0, detpmu_session_next_sample(context->session, &sample));
	oracle_free(&trace);
}

/* How many there are depends on the machine's speed; bench/sample-rate.c measures that. */
COUNTING_TEST(sample, timer_samples_are_true_positions, INSTRUCTIONS)
{
	struct detpmu_sampling sampling = { .interval_ns = 500000 };
	struct detpmu_sample sample;
	struct loop loop;

	loop_init(&loop, sized(context, 20000000, 2000));
	open_sampling(_metadata, context, &sampling);
	for (int seen = 0; seen < (soaking() ? 1000 : 5);) {
		uint64_t position = 0;

		run_loop(_metadata, context, &loop, true);
		for (; detpmu_session_next_sample(context->session, &sample); seen++) {
			ASSERT_LE(position, sample.position.count);
			position = sample.position.count;
			expect_in_loop(_metadata, &sample, &loop);
		}
	}
}

/* However slow the machine, the thread gets to its end. */
COUNTING_TEST(sample, the_shortest_interval_is_no_storm, INSTRUCTIONS)
{
	struct detpmu_sampling sampling = { .interval_ns = DETPMU_MIN_SAMPLE_INTERVAL_NS };
	struct detpmu_sample sample;
	struct loop loop;

	loop_init(&loop, sized(context, 20000000, 1000));
	open_sampling(_metadata, context, &sampling);
	/* An emulator's timer can be later than a whole run is long. */
	for (int runs = 0; detpmu_session_next_sample(context->session, &sample) != 1; runs++) {
		ASSERT_GT(100, runs);
		run_loop(_metadata, context, &loop, false);
	}
}

static bool readable(const struct context *context)
{
	struct pollfd session = { .fd = detpmu_session_fd(context->session), .events = POLLIN };

	return poll(&session, 1, 0) == 1 && session.revents == POLLIN;
}

PLAIN_TEST(ring, polls_at_its_watermark_and_counts_what_it_drops)
{
	struct detpmu_sampling sampling = { .every = 100, .capacity = 4, .watermark = 3 };
	struct detpmu_sample sample;
	struct subject subject;

	context->backend = DETPMU_BACKEND_STEP;
	open_sampling(_metadata, context, &sampling);
	launch(_metadata, context, &subject, "loop", 1000);
	reach(_metadata, &subject, 250);
	EXPECT_FALSE(readable(context));
	reach(_metadata, &subject, 350);
	EXPECT_TRUE(readable(context));

	reach(_metadata, &subject, 750);
	EXPECT_EQ(3, detpmu_session_lost_samples(context->session));
	for (uint64_t position = 100; position <= 400; position += 100) {
		ASSERT_EQ(1, detpmu_session_next_sample(context->session, &sample));
		EXPECT_EQ(position, sample.position.count);
	}
	EXPECT_FALSE(readable(context));

	reach(_metadata, &subject, 850);
	ASSERT_EQ(1, detpmu_session_next_sample(context->session, &sample));
	EXPECT_EQ(800, sample.position.count);
	abandon(_metadata, &subject);
}

static struct detpmu_ring *map_ring(int fd, size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

/* The kernel must not steer its writes by anything that the reader can change. */
PLAIN_TEST(ring, survives_a_scribbling_reader)
{
	struct detpmu_sampling sampling = { .every = 100, .capacity = 4 };
	struct detpmu_ring *ring;
	struct subject subject;

	context->backend = DETPMU_BACKEND_STEP;
	open_sampling(_metadata, context, &sampling);
	ring = map_ring(detpmu_session_fd(context->session), sampling.ring_size);
	ASSERT_NE(MAP_FAILED, (void *)ring);
	launch(_metadata, context, &subject, "loop", 200);
	for (uint64_t stop = 150; stop < 1000; stop += 100) {
		memset(ring, (int)random_between(0x40, 0xff), sizeof(*ring));
		reach(_metadata, &subject, stop);
	}
	finish(_metadata, &subject, workload_count("loop", "main", 200));
}

PLAIN_TEST(ring, bad_requests)
{
	struct detpmu_sampling every = { .size = sizeof(every), .every = 1000, .capacity = 8 };
	struct detpmu_sampling timed = { .size = sizeof(timed), .interval_ns = 1000000,
					 .capacity = 8 };
	int fd = bare_session(_metadata, DETPMU_BACKEND_AUTO, DETPMU_CLOCK_INSTRUCTIONS);
	const unsigned long set = DETPMU_SET_SAMPLING;

	EXPECT_SPOILT(ENXIO, fd, set, every, flags, 0);
	fd = bare_session(_metadata, DETPMU_BACKEND_STEP, DETPMU_CLOCK_INSTRUCTIONS);
	EXPECT_EQ(MAP_FAILED, (void *)map_ring(fd, getpagesize()));
	EXPECT_EQ(ENXIO, errno);

	EXPECT_EQ(-EFAULT, request(fd, set, NULL));
	EXPECT_SPOILT(EINVAL, fd, set, every, size, 0);
	EXPECT_SPOILT(EINVAL, fd, set, every, flags, NO_SUCH_FLAG);
	EXPECT_SPOILT(EINVAL, fd, set, every, reserved, 1);
	EXPECT_SPOILT(EINVAL, fd, set, every, every, 0);
	EXPECT_SPOILT(EINVAL, fd, set, every, interval_ns, timed.interval_ns);
	EXPECT_SPOILT(EINVAL, fd, set, every, capacity, 0);
	EXPECT_SPOILT(EINVAL, fd, set, every, capacity, 6);
	EXPECT_SPOILT(EINVAL, fd, set, every, watermark, 9);
	EXPECT_SPOILT(ERANGE, fd, set, every, capacity, 2 * DETPMU_MAX_RING_CAPACITY);
	EXPECT_SPOILT(ERANGE, fd, set, every, every, DETPMU_MIN_SAMPLE_EVERY - 1);
	EXPECT_SPOILT(ERANGE, fd, set, every, every, DETPMU_MAX_COUNT + 1);
	EXPECT_SPOILT(ERANGE, fd, set, timed, interval_ns, DETPMU_MIN_SAMPLE_INTERVAL_NS - 1);
	EXPECT_SPOILT(ERANGE, fd, set, timed, interval_ns, DETPMU_MAX_SAMPLE_INTERVAL_NS + 1);

	ASSERT_EQ(0, request(fd, set, &every));
	EXPECT_EQ(-EALREADY, request(fd, set, &timed));
	EXPECT_EQ(MAP_FAILED, (void *)map_ring(fd, every.ring_size + getpagesize()));
	EXPECT_NE(MAP_FAILED, (void *)map_ring(fd, every.ring_size));
}

TEST_HARNESS_MAIN
