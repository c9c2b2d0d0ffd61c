// SPDX-License-Identifier: GPL-2.0
/*
 * Each allocation fails in its turn, on a kernel with fault injection. A call that fails says so
 * and can be made again; a thread that cannot park is let go unharmed; counts stay exact.
 */
#include <sys/mman.h>

#include "../lib/counting.h"
#include "../lib/proc.h"

#define DEBUGFS		"/sys/kernel/debug/"

/* On x86, stepping a long REP takes a breakpoint. */
#ifdef __x86_64__
#define PARKER		"strings"
#else
#define PARKER		"syscalls"
#endif

BACKEND_FIXTURE(starved);

/* One go, with the @nth allocation failing. Returns false if there were not that many. */
typedef bool trial_t(TEST_ARGS, struct context *context, unsigned int nth);

/* How often a failure came to light. */
static unsigned int refusals;
static bool may_hide;

static int open_injector(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fail-nth", pid);
	return open(path, O_RDWR | O_CLOEXEC);
}

/* Returns the descriptor for has_failed(). Opening one later would be an allocation too. */
static int fail_nth(TEST_ARGS, pid_t pid, unsigned int nth)
{
	int fd = open_injector(pid);
	char text[16];

	ASSERT_LT(0, write(fd, text, snprintf(text, sizeof(text), "%u", nth)));
	return fd;
}

/* Copies to and from user space can fail in their turn too, and these two are such. */
static bool has_failed(int fd)
{
	char left[16] = "";
	bool failed = pread(fd, left, sizeof(left) - 1, 0) > 0 && left[0] == '0';

	if (write(fd, "0", 1) != 1)
		failed = false;
	close(fd);
	return failed;
}

static bool is_refusal(long error)
{
	bool refused = error == -ENOMEM || error == -EFAULT;

	refusals += refused;
	return refused;
}

static long or_errno(long result)
{
	return result == -1 ? -errno : result;
}

/* The result of @call, made a second time if the first was refused. */
#define INSIST(call)						\
	({							\
		long first = (call);				\
								\
		is_refusal(first) ? (long)(call) : first;	\
	})

static void each_in_turn(TEST_ARGS, struct context *context, trial_t *trial)
{
	static const char *const settings[][2] = {
		{ DEBUGFS "failslab/verbose", "0" },
		{ DEBUGFS "failslab/ignore-gfp-wait", "N" },
		{ DEBUGFS "fail_page_alloc/verbose", "0" },
		{ DEBUGFS "fail_page_alloc/ignore-gfp-wait", "N" },
		{ DEBUGFS "fail_page_alloc/min-order", "0" },
	};
	struct subject subject = { 0 };
	unsigned int nth = 0;

	if (!lab_machine() || access("/proc/self/fail-nth", W_OK))
		SKIP(return, "needs the lab's debug kernel");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		ASSERT_TRUE(proc_put(settings[i][0], settings[i][1]))
			TH_LOG("%s: %s", settings[i][0], strerror(errno));
	}
	proc_put(DEBUGFS "fail_usercopy/verbose", "0");
	do
		alarm(PATIENCE);
	while (trial(_metadata, context, ++nth));
	TH_LOG("%u failures, of which %u came to light", nth - 1, refusals);
	EXPECT_LT(1, nth);
	EXPECT_TRUE(refusals || may_hide);

	close_context(context);
	proc_wait_until_module_idle();
	ASSERT_EQ(NULL, open_context(_metadata, context, context->backend));
	start(_metadata, context, &subject, "syscalls", 20);
	finish(_metadata, &subject, workload_count("syscalls", "main", 20));
}

static int set_up(TEST_ARGS, uint32_t backend)
{
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = backend };
	int fd = (int)INSIST(or_errno(open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC)));

	ASSERT_EQ(0, INSIST(or_errno(ioctl(fd, DETPMU_SETUP, &setup))));
	return fd;
}

/* The first session takes the PMU and the kernel's hooks. */
static bool be_first(TEST_ARGS, struct context *context, unsigned int nth)
{
	int injector, fd;
	bool failed;

	close_context(context);
	proc_wait_until_module_idle();
	/* The hooks begin to go a tenth of a second later, and this call waits for that to end. */
	usleep(200000);
	machine_info(_metadata);
	injector = fail_nth(_metadata, getpid(), nth);
	fd = set_up(_metadata, context->backend);
	failed = has_failed(injector);
	close(fd);
	return failed;
}

BACKEND_TEST(starved, the_first_session)
{
	each_in_turn(_metadata, context, be_first);
}

static void map_and_unmap(TEST_ARGS, int fd, size_t size)
{
	void *area = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (area == MAP_FAILED && is_refusal(-errno))
		area = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	ASSERT_NE(MAP_FAILED, area);
	munmap(area, size);
}

static bool furnish_session(TEST_ARGS, struct context *context, unsigned int nth)
{
	struct detpmu_sampling sampling = {
		.size = sizeof(sampling),
		.every = 1000,
		.capacity = 32,
	};
	struct detpmu_group group = { .size = sizeof(group), .count = 1 };
	struct detpmu_create create = { .size = sizeof(create) };
	int injector = fail_nth(_metadata, getpid(), nth);
	int session = set_up(_metadata, context->backend), thread;
	bool failed;

	ASSERT_EQ(0, INSIST(or_errno(ioctl(session, DETPMU_SET_GROUP, &group))));
	ASSERT_EQ(0, INSIST(or_errno(ioctl(session, DETPMU_SET_SAMPLING, &sampling))));
	map_and_unmap(_metadata, session, sampling.ring_size);
	thread = (int)INSIST(or_errno(ioctl(session, DETPMU_CREATE_THREAD, &create)));
	map_and_unmap(_metadata, thread, getpagesize());
	failed = has_failed(injector);
	close(thread);
	close(session);
	return failed;
}

BACKEND_TEST(starved, a_session_and_its_thread)
{
	each_in_turn(_metadata, context, furnish_session);
}

/* access_process_vm() does not say why it could not bring a page in. */
static long read_code(const struct subject *subject, char *bytes, size_t size)
{
	long got = detpmu_thread_read(subject->thread, subject->state->regs.pc, bytes, size);

	return got == -EIO ? -ENOMEM : got;
}

static bool follow_a_fork(TEST_ARGS, struct context *context, unsigned int nth)
{
	struct subject parent = { 0 }, child;
	int injector, reason;
	char bytes[16];
	bool failed;

	start(_metadata, context, &parent, "fork", 10);
	injector = fail_nth(_metadata, getpid(), nth);
	ASSERT_EQ(sizeof(bytes), INSIST(read_code(&parent, bytes, sizeof(bytes))));
	reason = detpmu_thread_run_to(parent.thread, DETPMU_FOREVER);
	if (is_refusal(reason))
		reason = reason == -ENOMEM ? detpmu_thread_wait(parent.thread) :
					     detpmu_thread_run_to(parent.thread, DETPMU_FOREVER);
	failed = has_failed(injector);
	ASSERT_EQ(DETPMU_EXIT_CLONED, reason);
	adopt(_metadata, &parent, &child);
	finish(_metadata, &child, workload_count("fork", "child", 10));
	finish(_metadata, &parent, workload_count("fork", "main", 10));
	return failed;
}

BACKEND_TEST(starved, the_controller_of_a_fork)
{
	each_in_turn(_metadata, context, follow_a_fork);
}

/* If it was let go, that was for want of memory, and it runs on to a good end. */
static bool was_let_go(TEST_ARGS, struct subject *subject)
{
	if (subject->state->reason != DETPMU_EXIT_DETACHED)
		return false;
	EXPECT_EQ(ENOMEM, subject->state->u.detached.error);
	refusals++;
	EXPECT_EQ(0, reap(_metadata, subject->pid));
	detpmu_thread_close(subject->thread);
	return true;
}

/* The first park makes all that a thread needs. */
static bool park_for_the_first_time(TEST_ARGS, struct context *context, unsigned int nth)
{
	struct subject subject = { 0 };
	struct command command;
	bool failed;

	workload_command(&command, "loop", 100);
	ASSERT_EQ(0, detpmu_thread_create(context->session, 0, &subject.thread));
	subject.state = detpmu_thread_state(subject.thread);
	subject.pid = fork();
	if (!subject.pid) {
		fail_nth(_metadata, getpid(), nth);
		if (!INSIST(detpmu_thread_attach(subject.thread)))
			execv(command.argv[0], command.argv);
		_exit(1);
	}
	ASSERT_LE(0, detpmu_thread_wait(subject.thread));
	if (was_let_go(_metadata, &subject))
		return true;
	failed = has_failed(open_injector(subject.pid));
	ASSERT_EQ(DETPMU_EXIT_EXEC, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	reach(_metadata, &subject, 300);
	finish(_metadata, &subject, workload_count("loop", "main", 100));
	return failed;
}

BACKEND_TEST(starved, a_first_park)
{
	each_in_turn(_metadata, context, park_for_the_first_time);
}

static bool park_again(TEST_ARGS, struct context *context, unsigned int nth)
{
	uint64_t count = workload_count(PARKER, "main", 1);
	struct subject subject = { 0 };
	int injector;
	bool failed;

	start(_metadata, context, &subject, PARKER, 1);
	injector = fail_nth(_metadata, subject.pid, nth);
	for (uint64_t part = 1; part < 4; part++) {
		ASSERT_LE(0, detpmu_thread_run_to(subject.thread, count * part / 4));
		if (was_let_go(_metadata, &subject))
			return !close(injector);
		expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, count * part / 4);
	}
	failed = has_failed(injector);
	finish(_metadata, &subject, count);
	return failed;
}

/* The session may have enough in store to hide every one of these. */
BACKEND_TEST(starved, later_parks)
{
	may_hide = true;
	each_in_turn(_metadata, context, park_again);
}

TEST_HARNESS_MAIN
