// SPDX-License-Identifier: GPL-2.0
/* A thread reads its own counters truly, and nobody else reads them by accident. */
#include <linux/capability.h>
#include <pthread.h>

#include "../lib/counting.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define EVENTS		"instructions,branches"
#define NR_EVENTS	2
/* Far more than this file runs between two reads, and far less than any counter's range. */
#define LONGEST_GAP	100000

PLAIN_FIXTURE(self_read);
COUNTING_FIXTURE(monitor);

static struct detpmu_counters *open_counters(TEST_ARGS, const char *events)
{
	struct detpmu_counters *counters = detpmu_counters_open(events);

	ASSERT_NE(NULL, counters)
		TH_LOG("%s", strerror(errno));
	return counters;
}

/* What event @index gains over @turns of two instructions, one a branch, and a constant. */
static __attribute__((noipa)) uint64_t measure(struct detpmu_counters *counters,
					       unsigned int index, unsigned long turns)
{
	uint64_t before = detpmu_read(counters, index);

#ifdef __x86_64__
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc", "memory");
#else
	asm volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer", "memory");
#endif
	return detpmu_read(counters, index) - before;
}

static uint64_t measure_without_retry(TEST_ARGS, struct detpmu_counters *counters,
				      unsigned int index, unsigned long turns)
{
	for (int attempt = 0; attempt < 100; attempt++) {
		uint64_t retries = counters->retries;
		uint64_t gain = measure(counters, index, turns);

		if (counters->retries == retries)
			return gain;
	}
	ASSERT_TRUE(false)
		TH_LOG("every read took the slow way");
	return 0;
}

ON_DIRECT(self_read, a_fixed_region_measures_the_same)
{
	struct detpmu_counters *counters;
	pid_t noise;

	if (kernel_withholds_rdpmc(_metadata))
		SKIP(return, NO_RDPMC);
	counters = open_counters(_metadata, EVENTS);
	noise = noise_load(getpid());
	for (unsigned int index = 0; index < NR_EVENTS; index++) {
		uint64_t base = measure_without_retry(_metadata, counters, index, 1);

		for (int run = 0; run < (soaking() ? 100000 : 2000); run++) {
			uint64_t turns = random_magnitude(1 << 16);

			ASSERT_EQ(base + turns * (index ? 1 : 2),
				  measure_without_retry(_metadata, counters, index, 1 + turns));
		}
		EXPECT_EQ(1, detpmu_counters_exact(counters, index));
	}
	noise_end(noise);
	detpmu_counters_close(counters);
}

/* Fast reads rise, in small steps, from one system call's value to the next one's. */
static void expect_steady(TEST_ARGS, struct detpmu_counters *counters, unsigned int reads)
{
	for (unsigned int index = 0; index < NR_EVENTS; index++) {
		uint64_t last = detpmu_counters_get(counters, index);

		ASSERT_NE(UINT64_MAX, last);
		for (unsigned int read = 0; read <= reads; read++) {
			uint64_t value = read < reads ? detpmu_read(counters, index) :
							detpmu_counters_get(counters, index);

			ASSERT_GT(LONGEST_GAP, value - last)
				TH_LOG("event %u went from %#" PRIx64 " to %#" PRIx64, index, last,
				       value);
			last = value;
		}
	}
}

static void expect_pause(TEST_ARGS, struct detpmu_counters *counters)
{
	uint64_t before = detpmu_read(counters, 0), held;

	ASSERT_EQ(0, detpmu_counters_pause(counters, 1));
	held = detpmu_read(counters, 0);
	ASSERT_GT(LONGEST_GAP, held - before);
	ASSERT_EQ(0, measure(counters, 0, 2UL * LONGEST_GAP));
	ASSERT_EQ(held, detpmu_counters_get(counters, 0));
	ASSERT_EQ(0, detpmu_counters_pause(counters, 0));
	ASSERT_GT(LONGEST_GAP, detpmu_read(counters, 0) - held - 1);
}

ON_DIRECT(self_read, never_backwards_under_migration_and_pauses)
{
	struct detpmu_counters *counters = open_counters(_metadata, EVENTS);
	int batches = soaking() ? 5000 : 200, migrations = online_cpus() > 1 ? 10 : 0;
	pid_t noise = noise_load(getpid());
	int cpu = sched_getcpu();

	for (; batches > 0 || migrations > 0; batches--) {
		int now = sched_getcpu();

		migrations -= now != cpu;
		cpu = now;
		expect_steady(_metadata, counters, 1000);
		if (batches % 8 == 0)
			expect_pause(_metadata, counters);
	}
	noise_end(noise);
	detpmu_counters_close(counters);
}

/*
 * Arming starts the hardware just below its wrap on x86, and just below its top bit on PowerPC.
 * An exact target also has some of the reads stepped.
 */
ON_DIRECT(self_read, across_overflows)
{
	struct detpmu_counters *counters = open_counters(_metadata, EVENTS);
	struct detpmu_thread *thread = detpmu_counters_thread(counters);
	struct detpmu_counts counts = { .size = sizeof(counts) };
	int arms = soaking() ? 2000 : 40;

	for (int run = 0; run < arms; run++) {
		struct detpmu_arm arm = {
			.size = sizeof(arm),
			.flags = DETPMU_RUN_RELATIVE | (run % 8 ? DETPMU_RUN_INEXACT : 0),
			.target.count = random_between(3000, 9000),
		};

		ASSERT_EQ(0, detpmu_thread_arm(thread, &arm));
		expect_steady(_metadata, counters, 1000);
	}
	ASSERT_EQ(0, detpmu_thread_counts(thread, &counts));
	EXPECT_LE(arms / 2, counts.interrupts);
	EXPECT_EQ(0, counts.doubts);
	detpmu_counters_close(counters);
}

/* Both events pass 2^32. That takes too long for anything but a soak. */
ON_DIRECT(self_read, beyond_32_bits)
{
	unsigned long turns = UINT32_MAX - 1;
	struct detpmu_counters *counters;

	if (!soaking())
		SKIP(return, NOT_SELECTED);
	if (kernel_withholds_rdpmc(_metadata))
		SKIP(return, NO_RDPMC);
	counters = open_counters(_metadata, EVENTS);
	for (unsigned int index = 0; index < NR_EVENTS; index++) {
		uint64_t base = measure_without_retry(_metadata, counters, index, 1);

		EXPECT_EQ(base + (uint64_t)turns * (index ? 1 : 2),
			  measure_without_retry(_metadata, counters, index, 1 + turns));
		expect_steady(_metadata, counters, 1000);
	}
	detpmu_counters_close(counters);
}

/* Another user's events come and go, and perf moves ours between counters to make room. */
ON_SHARED(self_read, beside_perf_with_no_call)
{
	int holder = hold_counter(-1);
	struct detpmu_counters *counters;
	uint64_t base;
	pid_t noise;

	if (!lab_machine() || !strcmp(getenv("DETPMU_KERNEL"), "7.3"))
		SKIP(return, NO_RDPMC);
	counters = open_counters(_metadata, "instructions");
	base = measure_without_retry(_metadata, counters, 0, 1);
	noise = noise_load(getpid());
	for (int run = 0; run < (soaking() ? 20000 : 500); run++) {
		uint64_t turns = random_magnitude(1 << 16);

		if (run % 16 == 0) {
			close(holder);
			holder = hold_counter(run % 32 ? -1 : sched_getcpu());
		}
		ASSERT_EQ(base + 2 * turns,
			  measure_without_retry(_metadata, counters, 0, 1 + turns));
	}
	EXPECT_EQ(1, detpmu_counters_exact(counters, 0));
	noise_end(noise);
	detpmu_counters_close(counters);
	close(holder);
}

static void expect_calls(TEST_ARGS, struct detpmu_counters *counters)
{
	uint64_t base;

	measure(counters, 0, 1);
	base = measure(counters, 0, 1);
	EXPECT_EQ(base + 200, measure(counters, 0, 101));
	EXPECT_LT(0, counters->retries);
	EXPECT_EQ(1, detpmu_counters_exact(counters, 0));
}

PLAIN_TEST(self_read, by_system_call_with_no_pmu)
{
	struct detpmu_info info = machine_info(_metadata);

	if (!info.obstacle || !info.shared_obstacle)
		SKIP(return, NOT_SELECTED);
	expect_calls(_metadata, open_counters(_metadata, "instructions"));
}

#ifdef __x86_64__
static void exit_well(int number)
{
	_exit(0);
}

/* Debian denies perf to a user with no capabilities, who thus must not see perf's counters. */
ON_SHARED(self_read, by_system_call_for_who_may_not_use_perf)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = { 0 };
	pid_t child;

	if (!lab_machine() || proc_get("/proc/sys/kernel/perf_event_paranoid") < 3)
		SKIP(return, "needs the lab, and a kernel that denies perf to users");
	ASSERT_LE(0, hold_counter(0));
	child = fork();
	if (!child) {
		ASSERT_EQ(0, syscall(SYS_capset, &header, none));
		expect_calls(_metadata, open_counters(_metadata, "instructions"));
		ASSERT_TRUE(_metadata->passed);
		signal(SIGSEGV, exit_well);
		asm volatile("rdpmc" : : "c"(0) : "eax", "edx");
		_exit(1);
	}
	EXPECT_EQ(0, reap(_metadata, child));
}
#endif

static void *read_as_stranger(void *counters)
{
	bool refused = detpmu_read(counters, 0) == UINT64_MAX &&
		       detpmu_counters_get(counters, 0) == UINT64_MAX &&
		       detpmu_counters_pause(counters, 1) < 0;

	return refused ? counters : NULL;
}

ON_DIRECT(self_read, strangers_get_no_number)
{
	struct detpmu_counters *counters = open_counters(_metadata, EVENTS);
	pthread_t thread;
	void *refused;
	pid_t child;

	ASSERT_EQ(0, pthread_create(&thread, NULL, read_as_stranger, counters));
	ASSERT_EQ(0, pthread_join(thread, &refused));
	EXPECT_NE(NULL, refused);

	child = fork();
	if (!child) {
		refused = read_as_stranger(counters);
		detpmu_counters_close(counters);
		_exit(!refused);
	}
	EXPECT_EQ(0, reap(_metadata, child));

	expect_steady(_metadata, counters, 10);
	EXPECT_EQ(UINT64_MAX, detpmu_read(counters, NR_EVENTS));
	EXPECT_EQ(UINT64_MAX, detpmu_read(counters, DETPMU_MAX_EVENTS));
	EXPECT_EQ(UINT64_MAX, detpmu_counters_get(counters, UINT_MAX));
	detpmu_counters_close(counters);
}

#ifdef __x86_64__
static void expect_rdpmc_to_fault(TEST_ARGS, bool after_own_counters)
{
	pid_t child = fork();

	if (!child) {
		if (after_own_counters)
			detpmu_counters_close(open_counters(_metadata, EVENTS));
		asm volatile("rdpmc" : : "c"(0) : "eax", "edx");
		_exit(0);
	}
	EXPECT_EQ(SIGSEGV, WTERMSIG(reap(_metadata, child)));
}

ON_DIRECT(self_read, rdpmc_is_only_for_who_asked)
{
	struct detpmu_counters *counters = open_counters(_metadata, EVENTS);

	if (!lab_machine())
		SKIP(return, "this machine may let anyone use rdpmc");
	pin_to(_metadata, 0, sched_getcpu());
	expect_steady(_metadata, counters, 10);
	expect_rdpmc_to_fault(_metadata, false);
	detpmu_counters_close(counters);
	expect_rdpmc_to_fault(_metadata, true);
}
#endif

static int open_error(const char *events)
{
	return detpmu_counters_open(events) ? 0 : errno;
}

ON_DIRECT(self_read, bad_requests)
{
	char many[sizeof("cycles,") * (DETPMU_MAX_EVENTS + 1)] = "cycles";
	struct detpmu_counters *counters;
	int fd;

	for (int count = 1; count <= DETPMU_MAX_EVENTS; count++)
		memcpy(many + strlen(many), ",cycles", sizeof(",cycles"));
	EXPECT_EQ(E2BIG, open_error(many));
	EXPECT_EQ(ENOENT, open_error("instructions,nonsense"));
	EXPECT_EQ(ENOENT, open_error("instructions,"));
	EXPECT_EQ(ENOSPC, open_error("r4,r6,r8,ra,rc,re,r10,r12,r14,r16"));

	counters = open_counters(_metadata, EVENTS);
	EXPECT_EQ(EEXIST, open_error(EVENTS));
	fd = detpmu_thread_fd(detpmu_counters_thread(counters));
	EXPECT_EQ(-EINVAL, request(fd, DETPMU_PAUSE, (void *)2));
	expect_steady(_metadata, counters, 10);
	detpmu_counters_close(counters);
	detpmu_counters_close(NULL);
}

PLAIN_TEST(self_read, readable_needs_self_and_the_instruction_clock)
{
	struct detpmu_create create = {
		.size = sizeof(create),
		.flags = DETPMU_THREAD_SELF | DETPMU_THREAD_READABLE,
	};
	int fd = bare_session(_metadata, DETPMU_BACKEND_STEP, DETPMU_CLOCK_BRANCHES);

	EXPECT_EQ(-EINVAL, request(fd, DETPMU_CREATE_THREAD, &create));
	fd = bare_session(_metadata, DETPMU_BACKEND_STEP, DETPMU_CLOCK_INSTRUCTIONS);
	EXPECT_SPOILT(EINVAL, fd, DETPMU_CREATE_THREAD, create, flags, DETPMU_THREAD_READABLE);
	fd = request(fd, DETPMU_CREATE_THREAD, &create);
	ASSERT_LE(0, fd);
	EXPECT_EQ(-EPERM, request(fd, DETPMU_PAUSE, (void *)1));
}

/* The child's registers show its true count, whichever CPU the monitor is on. */
COUNTING_TEST(monitor, reads_a_busy_child_through_the_kernel, INSTRUCTIONS)
{
	struct detpmu_group group = group_of(EVENT_BIT(INSTRUCTIONS));
	struct detpmu_counts counts = { .size = sizeof(counts) };
	struct subject subject;
	struct loop loop;
	int fd;

	loop_init(&loop, 1ULL << 34);
	open_counting(_metadata, context, DETPMU_CLOCK_INSTRUCTIONS, &group);
	launch(_metadata, context, &subject, "loop", loop.rounds);
	fd = detpmu_thread_fd(subject.thread);
	reach(_metadata, &subject, loop.first);
	pin_to(_metadata, subject.pid, 0);
	for (int read = 0; read < (soaking() ? 500 : 10); read++) {
		pin_to(_metadata, 0, read % online_cpus());
		ASSERT_EQ(0, run_with(&subject, DETPMU_FOREVER, DETPMU_RUN_NOWAIT, 0));
		usleep(random_between(1, 1000));
		EXPECT_EQ(-EOPNOTSUPP, request(fd, DETPMU_GET_COUNTS, &counts));
		EXPECT_EQ(-EOPNOTSUPP, request(fd, DETPMU_PAUSE, (void *)1));
		ASSERT_EQ(0, detpmu_thread_interrupt(subject.thread));
		ASSERT_EQ(DETPMU_EXIT_INTERRUPTED, detpmu_thread_wait(subject.thread));
		expect_loop(_metadata, &subject, &loop);
		ASSERT_EQ(subject.state->position.count, subject.state->values.value[0]);
	}
	abandon(_metadata, &subject);
}

TEST_HARNESS_MAIN
