// SPDX-License-Identifier: GPL-2.0
/* What an ordinary user with the device open can and cannot do. See Documentation/security.md. */
#include <grp.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "../lib/fixture.h"
#include "../lib/noise.h"
#include "../lib/proc.h"

#define USER		1000
#define OTHER_USER	1001

#define CGROUPS		"/tmp/detpmu-cgroups"
#define PAYER		CGROUPS "/payer"

BACKEND_FIXTURE(user);

/* Whoever is not root is an ordinary user already. */
static void become(TEST_ARGS, uid_t user)
{
	if (geteuid())
		return;
	workload_enter_directory();
	ASSERT_EQ(0, setgroups(0, NULL));
	/* Root stays saved, for the fixture to clean up with. */
	ASSERT_EQ(0, setresgid(user, user, user));
	ASSERT_EQ(0, setresuid(user, user, 0));
}

static void come_back(void)
{
	if (setresuid(0, 0, 0))
		errno = 0;
}

BACKEND_TEST(user, stops_a_program_of_its_own)
{
	struct subject subject = { 0 };
	struct loop loop;

	become(_metadata, USER);
	loop_init(&loop, 1000);
	start(_metadata, context, &subject, "loop", loop.rounds);
	reach(_metadata, &subject, 1000);
	expect_loop(_metadata, &subject, &loop);
	abandon(_metadata, &subject);
	come_back();
}

/* No ioctl names a task: the one way in is an id, which means nothing to another session. */
BACKEND_TEST(user, cannot_take_the_thread_of_another_session)
{
	struct detpmu_create create = { .size = sizeof(create) };
	struct detpmu_attach attach = { .size = sizeof(attach) };
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = context->backend };
	int own = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);
	int vacant = ioctl(detpmu_session_fd(context->session), DETPMU_CREATE_THREAD, &create);

	ASSERT_LE(0, vacant);
	become(_metadata, USER);
	ASSERT_EQ(0, ioctl(own, DETPMU_SETUP, &setup));
	attach.id = create.id;
	EXPECT_EQ(-1, ioctl(own, DETPMU_ATTACH, &attach));
	EXPECT_EQ(ENOENT, errno);
	close(vacant);
	close(own);
	come_back();
}

BACKEND_TEST(user, cannot_borrow_the_descriptor_of_another_user)
{
	char path[64];
	pid_t pid;
	int ends[2];

	if (geteuid())
		SKIP(return, "cannot become another user");
	ASSERT_EQ(0, pipe(ends));
	pid = fork();
	if (!pid) {
		struct subject subject = { 0 };
		int fd;

		become(_metadata, OTHER_USER);
		start(_metadata, context, &subject, "loop", 10);
		fd = detpmu_thread_fd(subject.thread);
		ASSERT_EQ(sizeof(fd), write(ends[1], &fd, sizeof(fd)));
		pause();
	}
	close(ends[1]);
	ASSERT_EQ(sizeof(int), read(ends[0], &ends[1], sizeof(int)));
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, ends[1]);

	/* Not even root can open it anew. */
	EXPECT_EQ(-1, open(path, O_RDWR));
	become(_metadata, USER);
	EXPECT_EQ(-1, open(path, O_RDWR));
	EXPECT_EQ(EACCES, errno);
	come_back();
	kill(pid, SIGKILL);
	reap(_metadata, pid);
}

BACKEND_TEST(user, cannot_write_the_state_page)
{
	struct subject subject = { 0 };
	int memory = open("/proc/self/mem", O_RDWR | O_CLOEXEC), fd;
	size_t size = getpagesize();
	void *page;

	ASSERT_LE(0, memory);
	become(_metadata, USER);
	start(_metadata, context, &subject, "loop", 10);
	fd = detpmu_thread_fd(subject.thread);
	page = (void *)subject.state;

	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0));
	EXPECT_EQ(-1, mprotect(page, size, PROT_READ | PROT_WRITE));
	EXPECT_EQ(MAP_FAILED, mremap(page, size, 2 * size, MREMAP_MAYMOVE));
	EXPECT_EQ(-1, pwrite(memory, "x", 1, (off_t)(uintptr_t)page));
	EXPECT_EQ(DETPMU_EXIT_EXEC, subject.state->reason);
	abandon(_metadata, &subject);
	come_back();
}

BACKEND_TEST(user, cannot_reach_the_kernel_through_a_thread)
{
	const uint64_t kernel = sizeof(long) == 8 ? 0xffffffff81000000ULL : 0xc0000000ULL;
	struct subject subject = { 0 };
	struct detpmu_regs regs;
	struct detpmu_call call = { .size = sizeof(call), .address = kernel };
	char byte = 0;

	become(_metadata, USER);
	start(_metadata, context, &subject, "loop", 10);
	regs = subject.state->regs;
	regs.pc = kernel;
	EXPECT_EQ(-EINVAL, detpmu_thread_set_regs(subject.thread, &regs));
	EXPECT_EQ(-EINVAL, detpmu_thread_call(subject.thread, &call));
	EXPECT_EQ(-EIO, detpmu_thread_read(subject.thread, kernel, &byte, 1));
	EXPECT_EQ(-EIO, detpmu_thread_patch(subject.thread, kernel, &byte, 1));
	abandon(_metadata, &subject);
	come_back();
}

static bool is_kernel_address(uint64_t word)
{
#if defined(__x86_64__)
	return word >= 0xffff800000000000ULL && word < 0xffffffffff000000ULL;
#elif defined(__powerpc64__)
	return word >> 52 == 0xc00;
#else
	return word >= 0xc0000000ULL && word < 0xf0000000ULL;
#endif
}

BACKEND_TEST(user, sees_no_kernel_address)
{
	struct subject subject = { 0 };
	unsigned int stops = 0;

	become(_metadata, USER);
	start(_metadata, context, &subject, "syscalls", 3);
	do {
		const uint64_t *word = (const uint64_t *)subject.state;

		for (size_t i = 0; i < getpagesize() / sizeof(*word); i++) {
			if (&word[i] != (const uint64_t *)&subject.state->digest)
				ASSERT_FALSE(is_kernel_address(word[i]))
					TH_LOG("word %zu at stop %u", i, stops);
		}
	} while (detpmu_thread_run_to(subject.thread, ++stops) == DETPMU_EXIT_REACHED);
	expect_exit(_metadata, &subject, workload_count("syscalls", "main", 3));
	come_back();
}

static int make_largest_ring(int fd)
{
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = DETPMU_BACKEND_STEP };
	struct detpmu_sampling sampling = {
		.size = sizeof(sampling),
		.flags = DETPMU_SAMPLING_STEPS,
		.capacity = DETPMU_MAX_RING_CAPACITY,
	};

	return ioctl(fd, DETPMU_SETUP, &setup) || ioctl(fd, DETPMU_SET_SAMPLING, &sampling) ?
	       -errno : 0;
}

PMU_FIXTURE(pmu_user);

/* With this weight each system call takes more off the clock than its instructions have added. */
BACKEND_TEST(pmu_user, cannot_wrap_its_clock)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	struct subject subject = { 0 };

	become(_metadata, USER);
	ASSERT_EQ(0, detpmu_session_profile(context->session, &profile));
	profile.syscall_weight = DETPMU_MAX_WEIGHT;
	ASSERT_EQ(0, ioctl(detpmu_session_fd(context->session), DETPMU_SET_PROFILE, &profile));
	start(_metadata, context, &subject, "syscalls", 100);
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	EXPECT_GT(workload_count("syscalls", "main", 100), subject.state->position.count);
	EXPECT_EQ(DETPMU_DOUBT_MISMATCH, subject.state->doubts);
	EXPECT_EQ(0, reap(_metadata, subject.pid));
	come_back();
}

PLAIN_FIXTURE(limit);

PLAIN_TEST(limit, rings_are_charged_to_their_user)
{
	enum { FIT = DETPMU_RING_BYTES_PER_USER /
		     (DETPMU_MAX_RING_CAPACITY * sizeof(struct detpmu_step) + 65536) };
	struct rlimit none = { 0, 0 };
	int fds[FIT + 2];

	for (int i = 0; i < FIT + 2; i++)
		fds[i] = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &none));
	become(_metadata, USER);
	for (int i = 0; i < FIT; i++)
		ASSERT_EQ(0, make_largest_ring(fds[i]));
	EXPECT_EQ(-EDQUOT, make_largest_ring(fds[FIT]));
	close(fds[0]);
	EXPECT_EQ(0, make_largest_ring(fds[FIT + 1]));
}

static int make_thread(int session)
{
	struct detpmu_create create = { .size = sizeof(create) };
	int fd = ioctl(session, DETPMU_CREATE_THREAD, &create);

	return fd < 0 ? -errno : fd;
}

PLAIN_TEST(limit, each_thread_takes_a_descriptor)
{
	struct rlimit few = { 50, 50 };
	int session, fd, last = 0;

	ASSERT_EQ(NULL, open_context(_metadata, context, DETPMU_BACKEND_STEP));
	session = detpmu_session_fd(context->session);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &few));
	become(_metadata, USER);
	while ((fd = make_thread(session)) >= 0)
		last = fd;
	EXPECT_EQ(-EMFILE, fd);
	EXPECT_EQ(few.rlim_cur - 1, last);
	close(last);
	EXPECT_EQ(last, make_thread(session));
}

PLAIN_TEST(limit, memory_is_charged_to_the_cgroup)
{
	const uint64_t ring = DETPMU_MAX_RING_CAPACITY * sizeof(struct detpmu_step), threads = 300;
	int session = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);
	uint64_t before, with_ring, with_threads;

	if (!lab_machine())
		SKIP(return, "would mount cgroups on this machine");
	mkdir(CGROUPS, 0700);
	if (mount("none", CGROUPS, "cgroup2", 0, NULL))
		SKIP(return, "this kernel has no cgroups");
	if (!proc_put(CGROUPS "/cgroup.subtree_control", "+memory"))
		SKIP(umount(CGROUPS); return, "this kernel has no memory cgroups");
	ASSERT_EQ(0, mkdir(PAYER, 0700));
	ASSERT_TRUE(proc_put(PAYER "/cgroup.procs", "0"));

	before = proc_get(PAYER "/memory.current");
	ASSERT_EQ(0, make_largest_ring(session));
	with_ring = proc_get(PAYER "/memory.current");
	for (uint64_t i = 0; i < threads; i++)
		ASSERT_LE(0, make_thread(session));
	with_threads = proc_get(PAYER "/memory.current");
	/* The kernel charges in batches of 64 pages for each CPU. */
	EXPECT_LT(before + ring / 2, with_ring);
	EXPECT_LT(with_ring + threads / 2 * getpagesize(), with_threads);

	EXPECT_TRUE(proc_put(CGROUPS "/cgroup.procs", "0"));
	EXPECT_EQ(0, rmdir(PAYER));
	EXPECT_TRUE(proc_put(CGROUPS "/cgroup.subtree_control", "-memory"));
	EXPECT_EQ(0, umount(CGROUPS));
}

#ifdef __x86_64__
/* The status of a new process that executes RDPMC. */
static int try_rdpmc(TEST_ARGS)
{
	pid_t pid = fork();

	if (!pid) {
		__asm__ __volatile__("rdpmc" : : "c"(0) : "rax", "rdx");
		_exit(0);
	}
	return reap(_metadata, pid) & ~WCOREFLAG;
}

DIRECT_TEST(limit, rdpmc_stays_off_for_other_processes)
{
	struct detpmu_counters *counters;

	close_context(context);
	if (try_rdpmc(_metadata) != SIGSEGV)
		SKIP(return, "this machine lets anyone use RDPMC");
	counters = detpmu_counters_open("instructions");
	ASSERT_NE(NULL, counters);
	stay_here();
	become(_metadata, USER);
	for (int i = 0; i < 10; i++) {
		EXPECT_NE(UINT64_MAX, detpmu_read(counters, 0));
		EXPECT_EQ(SIGSEGV, try_rdpmc(_metadata));
	}
	detpmu_counters_close(counters);
}

BACKEND_TEST(pmu_user, raw_codes_set_no_control_bits)
{
	/* USR, OS, pin control, INT, any-thread and EN. */
	static const unsigned int bits[] = { 16, 17, 19, 20, 21, 22 };

	become(_metadata, USER);
	for (size_t i = 0; i < sizeof(bits) / sizeof(*bits); i++) {
		struct detpmu_group group = {
			.size = sizeof(group),
			.count = 1,
			.events = { { .type = DETPMU_EVENT_RAW, .code = 0xc0 | 1U << bits[i] } },
		};

		EXPECT_EQ(-1, ioctl(detpmu_session_fd(context->session), DETPMU_SET_GROUP, &group));
		EXPECT_EQ(DETPMU_REFUSED_CODE, group.events[0].status)
			TH_LOG("bit %u", bits[i]);
	}
	come_back();
}
#endif

TEST_HARNESS_MAIN
