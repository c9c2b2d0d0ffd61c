// SPDX-License-Identifier: GPL-2.0
/* Planned turns stop where arithmetic says, and whatever was not planned ends the plan. */
#include <sys/mman.h>
#include <time.h>

#include "../lib/puppet.h"

#define CAPACITY	8
#define PLAYERS		3

BACKEND_FIXTURE(plan);
PLAIN_FIXTURE(unplanned);

static struct detpmu_queue *open_queue(TEST_ARGS, const struct context *context)
{
	struct detpmu_queue *queue = NULL;

	ASSERT_EQ(0, detpmu_queue_open(context->session, CAPACITY, &queue));
	return queue;
}

static int add(struct detpmu_queue *queue, const struct subject *subject, uint64_t count,
	       uint64_t pc)
{
	struct detpmu_run run = { .size = sizeof(run), .target.count = count, .pc = pc };

	return detpmu_queue_add(queue, subject->thread, &run);
}

/* The plan has ended in a turn of @subject. Returns the reason of its stop. */
static int last_stop(TEST_ARGS, struct detpmu_queue *queue, const struct subject *subject,
		     int error)
{
	int actual;

	ASSERT_EQ(NULL, detpmu_queue_next(queue, NULL));
	ASSERT_EQ(subject->thread, detpmu_queue_last(queue, &actual));
	ASSERT_EQ(error, actual);
	return detpmu_thread_wait(subject->thread);
}

static void expect_planned(TEST_ARGS, struct detpmu_queue *queue, const struct subject *subject,
			   const struct loop *loop, uint64_t count)
{
	struct subject then = *subject;
	struct detpmu_thread *thread;

	then.state = detpmu_queue_next(queue, &thread);
	ASSERT_NE(NULL, then.state);
	ASSERT_EQ(subject->thread, thread);
	ASSERT_EQ(subject->pid, then.state->pid);
	expect_stop(_metadata, &then, DETPMU_EXIT_REACHED, count);
	expect_loop(_metadata, &then, loop);
}

static void start_loop(TEST_ARGS, const struct context *context, struct subject *subject,
		       struct loop *loop)
{
	loop_init(loop, INT32_MAX);
	start(_metadata, context, subject, "loop", loop->rounds);
	reach(_metadata, subject, loop->first);
}

/* Enough plans that the ring wraps. */
BACKEND_TEST(plan, random_turns)
{
	struct detpmu_queue *queue = open_queue(_metadata, context);
	struct subject players[PLAYERS] = { 0 };
	uint64_t counts[PLAYERS];
	struct loop loop;

	silence_perf(_metadata, context);
	choose_exits(_metadata, context, ALL_EXITS, NO_CALL);
	for (int i = 0; i < PLAYERS; i++) {
		start_loop(_metadata, context, &players[i], &loop);
		counts[i] = loop.first;
	}
	for (int plans = soaking() ? 500 : 6; plans; plans--) {
		int length = (int)random_between(1, CAPACITY), who[CAPACITY] = { 0 };
		uint64_t targets[CAPACITY] = { 0 };

		for (int i = 0; i < length; i++) {
			who[i] = (int)random_between(0, PLAYERS - 1);
			counts[who[i]] += random_magnitude(sized(context, 50000, 200));
			targets[i] = counts[who[i]];
			ASSERT_EQ(0, add(queue, &players[who[i]], targets[i], 0));
		}
		ASSERT_EQ(length, detpmu_queue_run(queue, 0, 0));
		for (int i = 0; i < length - 1; i++)
			expect_planned(_metadata, queue, &players[who[i]], &loop, targets[i]);
		ASSERT_LE(0, last_stop(_metadata, queue, &players[who[length - 1]], 0));
		ASSERT_EQ(0, detpmu_session_settle(context->session));
		for (int i = 0; i < PLAYERS; i++) {
			expect_stop(_metadata, &players[i], DETPMU_EXIT_REACHED, counts[i]);
			expect_loop(_metadata, &players[i], &loop);
		}
	}
	for (int i = 0; i < PLAYERS; i++)
		abandon(_metadata, &players[i]);
	detpmu_queue_close(queue);
}

/* A thread that runs "loop", and one whose turn is to end the plan. */
struct pair {
	struct detpmu_queue *queue;
	struct subject looper, other;
	struct loop loop;
};

static void start_pair(TEST_ARGS, const struct context *context, struct pair *pair,
		       const char *name, uint64_t rounds)
{
	pair->queue = open_queue(_metadata, context);
	start_loop(_metadata, context, &pair->looper, &pair->loop);
	start(_metadata, context, &pair->other, name, rounds);
}

/* Plan the other's turn between two of the looper's. */
static void plan_around(TEST_ARGS, struct pair *pair, uint64_t count, uint64_t pc)
{
	ASSERT_EQ(0, add(pair->queue, &pair->looper, here(&pair->looper) + 10, 0));
	ASSERT_EQ(0, add(pair->queue, &pair->other, count, pc));
	ASSERT_EQ(0, add(pair->queue, &pair->looper, here(&pair->looper) + 20, 0));
}

/* Only the first two turns begin. Returns the reason of the other's stop. */
static int ends_with_other(TEST_ARGS, struct pair *pair, uint64_t count, uint64_t pc)
{
	uint64_t first = here(&pair->looper) + 10;

	plan_around(_metadata, pair, count, pc);
	ASSERT_EQ(2, detpmu_queue_run(pair->queue, 0, 0));
	expect_planned(_metadata, pair->queue, &pair->looper, &pair->loop, first);
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_wait(pair->looper.thread));
	ASSERT_EQ(first, here(&pair->looper));
	return last_stop(_metadata, pair->queue, &pair->other, 0);
}

/* The other's turn is refused, so the looper's is the last. */
static void expect_refusal(TEST_ARGS, struct pair *pair, uint64_t count, int error)
{
	uint64_t first = here(&pair->looper) + 10;

	plan_around(_metadata, pair, count, 0);
	ASSERT_EQ(1, detpmu_queue_run(pair->queue, 0, 0));
	ASSERT_EQ(DETPMU_EXIT_REACHED, last_stop(_metadata, pair->queue, &pair->looper, error));
	ASSERT_EQ(first, here(&pair->looper));
}

STEPPED_TEST(unplanned, a_call_an_interrupt_another_address_an_exit)
{
	uint64_t count = workload_count("puppet", "main", PUPPET_ROUNDS);
	struct pair pair = { 0 };

	choose_exits(_metadata, context, 0, __NR_getppid);
	start_pair(_metadata, context, &pair, "puppet", PUPPET_ROUNDS);
	EXPECT_EQ(DETPMU_EXIT_SYSCALL, ends_with_other(_metadata, &pair, count - 1, 0));
	EXPECT_EQ(PUPPET(returned_at) - 1, here(&pair.other));
	choose_exits(_metadata, context, 0, NO_CALL);

	EXPECT_EQ(DETPMU_EXIT_REACHED,
		  ends_with_other(_metadata, &pair, PUPPET(returned_at), PUPPET(returned) + 4));
	EXPECT_EQ(PUPPET(returned), pair.other.state->regs.pc);
	ASSERT_EQ(0, detpmu_thread_interrupt(pair.other.thread));
	EXPECT_EQ(DETPMU_EXIT_INTERRUPTED, ends_with_other(_metadata, &pair, count - 1, 0));

	expect_refusal(_metadata, &pair, here(&pair.other), -ERANGE);
	EXPECT_EQ(DETPMU_EXIT_EXITED, ends_with_other(_metadata, &pair, count + 1, 0));
	expect_refusal(_metadata, &pair, count + 1, -ESRCH);
	expect_exit(_metadata, &pair.other, count);
	abandon(_metadata, &pair.looper);
	detpmu_queue_close(pair.queue);
}

STEPPED_TEST(unplanned, a_block)
{
	struct pair pair = { 0 };
	int reason;

	choose_exits(_metadata, context, DETPMU_EXITS_BLOCKING, NO_CALL);
	start_pair(_metadata, context, &pair, "naps", 100);
	reason = ends_with_other(_metadata, &pair, workload_count("naps", "main", 100) - 1, 0);
	EXPECT_TRUE(reason == DETPMU_EXIT_BLOCKED || reason == DETPMU_EXIT_WOKEN);
	EXPECT_EQ(__NR_nanosleep, pair.other.state->u.call.nr);
	abandon(_metadata, &pair.other);
	abandon(_metadata, &pair.looper);
	detpmu_queue_close(pair.queue);
}

static void on_signal(int number)
{
}

static void expect_running(TEST_ARGS, struct pair *pair, int error)
{
	int actual;

	ASSERT_EQ(pair->other.thread, detpmu_queue_last(pair->queue, &actual));
	EXPECT_EQ(error, actual);
	expect_refusal(_metadata, pair, INT32_MAX, -EBUSY);
	ASSERT_EQ(0, detpmu_thread_interrupt(pair->other.thread));
	EXPECT_EQ(DETPMU_EXIT_INTERRUPTED, detpmu_thread_wait(pair->other.thread));
}

STEPPED_TEST(unplanned, a_timeout_a_signal_an_end_a_close)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	struct itimerspec often = { { 0, 20000000 }, { 0, 20000000 } };
	struct pair pair = { 0 };
	struct pollfd ended;
	timer_t timer;

	start_pair(_metadata, context, &pair, "loop", INT32_MAX);
	ended = (struct pollfd){ .fd = detpmu_queue_fd(pair.queue), .events = POLLIN };
	ASSERT_EQ(0, add(pair.queue, &pair.other, INT32_MAX, 0));
	ASSERT_EQ(1, detpmu_queue_run(pair.queue, 0, 1000000));
	expect_running(_metadata, &pair, -ETIME);

	signal(SIGUSR1, on_signal);
	ASSERT_EQ(0, timer_create(CLOCK_MONOTONIC, &event, &timer));
	ASSERT_EQ(0, timer_settime(timer, 0, &often, NULL));
	ASSERT_EQ(0, add(pair.queue, &pair.other, INT32_MAX, 0));
	ASSERT_EQ(1, detpmu_queue_run(pair.queue, 0, 0));
	timer_delete(timer);
	expect_running(_metadata, &pair, -EINTR);

	ASSERT_EQ(0, add(pair.queue, &pair.other, INT32_MAX, 0));
	ASSERT_EQ(0, detpmu_queue_run(pair.queue, DETPMU_RUN_NOWAIT, 0));
	EXPECT_EQ(0, poll(&ended, 1, 0));
	ASSERT_EQ(1, detpmu_queue_end(pair.queue));
	EXPECT_EQ(1, poll(&ended, 1, 0));
	expect_running(_metadata, &pair, 0);

	ASSERT_EQ(0, add(pair.queue, &pair.other, INT32_MAX, 0));
	ASSERT_EQ(0, detpmu_queue_run(pair.queue, DETPMU_RUN_NOWAIT, 0));
	abandon(_metadata, &pair.other);
	EXPECT_EQ(1, poll(&ended, 1, 0));
	abandon(_metadata, &pair.looper);
	detpmu_queue_close(pair.queue);
}

STEPPED_TEST(unplanned, misuse_of_the_library)
{
	struct detpmu_queue *another = open_queue(_metadata, context);
	struct detpmu_run traced = { .size = sizeof(traced), .flags = DETPMU_RUN_TRACE };
	struct pair pair = { 0 };

	start_pair(_metadata, context, &pair, "fork", 1);
	EXPECT_EQ(-ENODATA, detpmu_queue_run(pair.queue, 0, 0));
	EXPECT_EQ(-EINVAL, detpmu_queue_add(pair.queue, pair.looper.thread, &traced));
	for (int i = 1; i <= CAPACITY; i++)
		ASSERT_EQ(0, add(pair.queue, &pair.looper, pair.loop.first + i, 0));
	EXPECT_EQ(-ENOSPC, add(pair.queue, &pair.looper, INT32_MAX, 0));
	ASSERT_EQ(CAPACITY, detpmu_queue_run(pair.queue, 0, 0));
	EXPECT_EQ(-EBUSY, add(pair.queue, &pair.looper, INT32_MAX, 0));
	EXPECT_EQ(-EEXIST, add(another, &pair.looper, INT32_MAX, 0));
	ASSERT_EQ(DETPMU_EXIT_CLONED, go_on(&pair.other));
	EXPECT_EQ(-EBUSY, add(another, &pair.other, INT32_MAX, 0));
	abandon(_metadata, &pair.other);
	abandon(_metadata, &pair.looper);
	detpmu_queue_close(pair.queue);
	detpmu_queue_close(another);
}

#define EXPECT_REFUSED(error, field, value)						\
	do {										\
		*turn = valid;								\
		turn->field = (value);							\
		EXPECT_EQ(-(error), request(fd, DETPMU_RUN_QUEUE, &run));		\
	} while (0)

STEPPED_TEST(unplanned, the_ring_is_not_trusted)
{
	struct detpmu_queue_config config = { .size = sizeof(config), .capacity = 1 };
	struct detpmu_planned_turn valid = { .target.count = 5 }, *turn;
	int session = detpmu_session_fd(context->session), fd, thread;
	struct detpmu_register joining = { .size = sizeof(joining) };
	struct detpmu_run_queue run = { .size = sizeof(run) };
	struct subject subject = { 0 };
	struct detpmu_queue_ring *ring;

	EXPECT_SPOILT(EINVAL, session, DETPMU_CREATE_QUEUE, config, flags, 1);
	EXPECT_SPOILT(EINVAL, session, DETPMU_CREATE_QUEUE, config, capacity, 3);
	EXPECT_SPOILT(ERANGE, session, DETPMU_CREATE_QUEUE, config, capacity,
		      2 * DETPMU_MAX_QUEUE_CAPACITY);
	fd = request(session, DETPMU_CREATE_QUEUE, &config);
	ring = mmap(NULL, config.ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, (void *)ring);
	turn = (void *)((char *)ring + ring->turn_offset);
	start(_metadata, context, &subject, "loop", 100);
	thread = detpmu_thread_fd(subject.thread);

	ring->planned = 1;
	EXPECT_REFUSED(ENOENT, thread, 1);
	EXPECT_SPOILT(EBADF, thread, DETPMU_REGISTER, joining, queue, session);
	joining.queue = fd;
	valid.thread = request(thread, DETPMU_REGISTER, &joining);
	EXPECT_REFUSED(ENOENT, thread, valid.thread + 1);
	EXPECT_REFUSED(EINVAL, flags, DETPMU_RUN_SKIP);
	EXPECT_REFUSED(EINVAL, margin, 1);
	EXPECT_REFUSED(EINVAL, target.clock, DETPMU_CLOCK_BRANCHES);
	EXPECT_REFUSED(ERANGE, target.count, DETPMU_MAX_COUNT + 1);
	*turn = valid;
	EXPECT_SPOILT(EINVAL, fd, DETPMU_RUN_QUEUE, run, flags, DETPMU_RUN_MARGIN);
	ring->planned = 2;
	EXPECT_EQ(-EOVERFLOW, request(fd, DETPMU_RUN_QUEUE, &run));

	memset(ring, 0xff, offsetof(struct detpmu_queue_ring, planned));
	ring->planned = 1;
	ASSERT_EQ(0, request(fd, DETPMU_RUN_QUEUE, &run));
	EXPECT_EQ(1, ring->started);
	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, 5);

	abandon(_metadata, &subject);
	ring->planned = 2;
	EXPECT_REFUSED(ENOENT, target.count, 6);
	munmap(ring, config.ring_size);
	close(fd);
}

TEST_HARNESS_MAIN
