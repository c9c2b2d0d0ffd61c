// SPDX-License-Identifier: GPL-2.0
/* Every error of Documentation/ioctls.md, each from a valid request with one thing spoilt. */
#include <grp.h>
#include <poll.h>
#include <sys/resource.h>

#include "../lib/fixture.h"

#define UNKNOWN_FLAG	(1U << 31)
#define NOBODY		1000

PLAIN_FIXTURE(session_error);
BACKEND_FIXTURE(thread_error);

static int call(int fd, unsigned long request, const void *argument)
{
	int result = ioctl(fd, request, argument);

	return result < 0 ? -errno : result;
}

/* Change one field of a copy of @valid, and expect @error. */
#define EXPECT_REFUSED(error, fd, request, valid, field, value)	\
	do {							\
		__typeof__(valid) spoilt = (valid);		\
								\
		spoilt.field = (value);				\
		EXPECT_EQ(-(error), call(fd, request, &spoilt));\
	} while (0)

/* The size at which a structure was first published: the kernel takes any from there up. */
static uint32_t first_size(unsigned long request, uint32_t size)
{
	if (request == DETPMU_GET_PROFILE || request == DETPMU_SET_PROFILE)
		return DETPMU_PROFILE_FIRST_SIZE;
	if (request == DETPMU_SET_REGS)
		return DETPMU_SET_REGS_FIRST_SIZE;
	return request == DETPMU_RUN ? DETPMU_RUN_FIRST_SIZE : size;
}

/* The errors that every structure shares. The last call is valid, and its result is returned. */
static int check_structure(TEST_ARGS, int fd, unsigned long request, const void *valid)
{
	size_t page = sysconf(_SC_PAGESIZE);
	uint32_t size = *(const uint32_t *)valid;
	char *area = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	uint32_t *size_field = (uint32_t *)area;
	char *cut_short = area + 2 * page - sizeof(size);
	int result;

	ASSERT_NE(MAP_FAILED, (void *)area);
	ASSERT_EQ(0, mprotect(area + 2 * page, page, PROT_NONE));
	EXPECT_EQ(-EFAULT, call(fd, request, NULL));
	memcpy(cut_short, &size, sizeof(size));
	EXPECT_EQ(-EFAULT, call(fd, request, cut_short));

	memcpy(area, valid, size);
	*size_field = 0;
	EXPECT_EQ(-EINVAL, call(fd, request, area));
	*size_field = first_size(request, size) - 1;
	EXPECT_EQ(-EINVAL, call(fd, request, area));
	*size_field = page + 1;
	EXPECT_EQ(-E2BIG, call(fd, request, area));
	*size_field = size + 8;
	area[size + 7] = 1;
	EXPECT_EQ(-E2BIG, call(fd, request, area));

	/* A newer program's structure, with its new fields zero. */
	area[size + 7] = 0;
	area[size + 8] = 1;
	result = call(fd, request, area);
	/* The size stays the caller's, and nothing past it is written. */
	EXPECT_EQ(size + 8, *size_field);
	EXPECT_EQ(1, area[size + 8]);
	munmap(area, 3 * page);
	return result;
}

static const struct detpmu_setup valid_setup = {
	.size = sizeof(valid_setup),
	.backend = DETPMU_BACKEND_STEP,
};

static int open_device(TEST_ARGS, bool set_up)
{
	int fd = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);

	ASSERT_LE(0, fd);
	if (set_up)
		ASSERT_EQ(0, call(fd, DETPMU_SETUP, &valid_setup));
	return fd;
}

PLAIN_TEST(session_error, unprivileged_open)
{
	if (!lab_machine())
		SKIP(return, "this machine may give the device to anyone");
	ASSERT_EQ(0, setresgid(NOBODY, NOBODY, NOBODY));
	ASSERT_EQ(0, setgroups(0, NULL));
	ASSERT_EQ(0, setresuid(NOBODY, NOBODY, NOBODY));
	EXPECT_EQ(-EACCES, detpmu_session_open(DETPMU_BACKEND_AUTO, &context->session));
}

PLAIN_TEST(session_error, unknown_request)
{
	struct detpmu_run run = { .size = sizeof(run) };
	int fd = open_device(_metadata, true);

	EXPECT_EQ(-ENOTTY, call(fd, _IO(DETPMU_IOCTL_TYPE, 0x1f), NULL));
	EXPECT_EQ(-ENOTTY, call(fd, _IO(DETPMU_IOCTL_TYPE + 1, 0), NULL));
	EXPECT_EQ(-ENOTTY, call(fd, DETPMU_RUN, &run));
	EXPECT_EQ(-ENOTTY, call(fd, DETPMU_WAIT, NULL));
}

PLAIN_TEST(session_error, get_info)
{
	static const struct detpmu_info read_only = { .size = sizeof(read_only) };
	int fd = open_device(_metadata, false);

	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_GET_INFO, &read_only));
	EXPECT_EQ(-EFAULT, call(fd, DETPMU_GET_INFO, &read_only));
}

PLAIN_TEST(session_error, get_cpu)
{
	struct detpmu_cpu cpu = { .size = sizeof(cpu) };
	int fd = open_device(_metadata, false);

	EXPECT_REFUSED(EINVAL, fd, DETPMU_GET_CPU, cpu, reserved, 1);
	EXPECT_REFUSED(ENODEV, fd, DETPMU_GET_CPU, cpu, cpu, 100000);
	EXPECT_REFUSED(ENODEV, fd, DETPMU_GET_CPU, cpu, cpu, UINT32_MAX);
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_GET_CPU, &cpu));
}

PLAIN_TEST(session_error, set_up)
{
	struct detpmu_setup setup = valid_setup;
	int fd = open_device(_metadata, false);

	EXPECT_REFUSED(EINVAL, fd, DETPMU_SETUP, setup, flags, UNKNOWN_FLAG);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SETUP, setup, backend, DETPMU_BACKEND_AUTO);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SETUP, setup, backend, DETPMU_BACKEND_STEP + 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SETUP, setup, backend, UINT32_MAX);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SETUP, setup, clock, DETPMU_CLOCK_BRANCHES + 1);
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_SETUP, &setup));
	EXPECT_EQ(-EALREADY, call(fd, DETPMU_SETUP, &setup));
}

PLAIN_TEST(session_error, not_set_up)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	struct detpmu_create create = { .size = sizeof(create) };
	int fd = open_device(_metadata, false);

	EXPECT_EQ(-ENXIO, call(fd, DETPMU_GET_PROFILE, &profile));
	EXPECT_EQ(-ENXIO, call(fd, DETPMU_SET_PROFILE, &profile));
	EXPECT_EQ(-ENXIO, call(fd, DETPMU_CREATE_THREAD, &create));
}

PLAIN_TEST(session_error, profile)
{
	const int heavy = DETPMU_MAX_WEIGHT + 1;
	struct detpmu_profile stored = { .size = sizeof(stored) };
	struct detpmu_profile valid = {
		.size = sizeof(valid),
		.trap_weight = DETPMU_MAX_WEIGHT,
		.syscall_weight = -DETPMU_MAX_WEIGHT,
		.margin = DETPMU_MAX_LEARNED_MARGIN,
	};
	int other = open_device(_metadata, true);
	int fd = open_device(_metadata, true);

	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_PROFILE, valid, flags, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_PROFILE, valid, reserved, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_PROFILE, valid, checks, DETPMU_DOUBT_LOST);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, scv_weight, heavy);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, trap_weight, heavy);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, trap_weight, INT32_MIN);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, syscall_weight, -heavy);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, breakpoint_weight, heavy);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_PROFILE, valid, margin, valid.margin + 1);
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_SET_PROFILE, &valid));
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_GET_PROFILE, &stored));

	ASSERT_EQ(0, call(other, DETPMU_GET_PROFILE, &stored));
	EXPECT_EQ(0, stored.syscall_weight);
	ASSERT_EQ(0, call(fd, DETPMU_GET_PROFILE, &stored));
	EXPECT_EQ(0, memcmp(&valid, &stored, sizeof(valid)));
}

PLAIN_TEST(session_error, create_thread)
{
	static const struct detpmu_create read_only = { .size = sizeof(read_only) };
	struct detpmu_create create = { .size = sizeof(create) };
	int fd = open_device(_metadata, true);
	int next_fd = dup(fd);

	close(next_fd);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_CREATE_THREAD, create, flags, UNKNOWN_FLAG);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_CREATE_THREAD, create, reserved, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_CREATE_THREAD, create, flags, DETPMU_THREAD_PROBE);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_CREATE_THREAD, create, flags,
		       DETPMU_THREAD_SELF | DETPMU_THREAD_AT_EXEC);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_CREATE_THREAD, create, flags,
		       DETPMU_THREAD_SELF | DETPMU_THREAD_KILL_ON_CLOSE);
	EXPECT_EQ(-EFAULT, call(fd, DETPMU_CREATE_THREAD, &read_only));
	/* No refusal has leaked a descriptor. */
	EXPECT_EQ(next_fd, check_structure(_metadata, fd, DETPMU_CREATE_THREAD, &create));
}

PLAIN_TEST(session_error, attach)
{
	struct detpmu_create first = { .size = sizeof(first), .flags = DETPMU_THREAD_SELF };
	struct detpmu_attach attach = { .size = sizeof(attach) };
	struct detpmu_create second = first, closed = first;
	int other = open_device(_metadata, true);
	int fd = open_device(_metadata, true);
	int thread = call(fd, DETPMU_CREATE_THREAD, &first);
	pid_t child;

	ASSERT_LE(0, call(fd, DETPMU_CREATE_THREAD, &second));
	ASSERT_EQ(0, close(call(fd, DETPMU_CREATE_THREAD, &closed)));
	attach.id = first.id;
	EXPECT_REFUSED(ENOENT, fd, DETPMU_ATTACH, attach, id, UINT32_MAX);
	EXPECT_REFUSED(ENOENT, fd, DETPMU_ATTACH, attach, id, closed.id);
	EXPECT_EQ(-ENOENT, call(other, DETPMU_ATTACH, &attach));
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_ATTACH, &attach));
	EXPECT_REFUSED(EEXIST, fd, DETPMU_ATTACH, attach, id, second.id);

	child = fork();
	if (!child)
		_exit(-call(fd, DETPMU_ATTACH, &attach));
	EXPECT_EQ(W_EXITCODE(ENOENT, 0), reap(_metadata, child));
	close(thread);
}

static int start_parked(TEST_ARGS, const struct context *context, struct subject *subject)
{
	start(_metadata, context, subject, "atomic", 100);
	reach(_metadata, subject, 50);
	return detpmu_thread_fd(subject->thread);
}

/* The refusals have not disturbed the thread. */
static void finish_parked(TEST_ARGS, struct subject *subject)
{
	finish(_metadata, subject, workload_count("atomic", "main", 100));
}

BACKEND_TEST(thread_error, wrong_request)
{
	struct detpmu_counts counts = { .size = sizeof(counts) };
	struct detpmu_info info = { .size = sizeof(info) };
	struct detpmu_arm arm = { .size = sizeof(arm), .target.count = DETPMU_FOREVER };
	struct subject subject = { 0 };
	int fd = start_parked(_metadata, context, &subject);

	EXPECT_EQ(-ENOTTY, call(fd, _IO(DETPMU_IOCTL_TYPE, 0xff), NULL));
	EXPECT_EQ(-ENOTTY, call(fd, DETPMU_GET_INFO, &info));
	EXPECT_EQ(-EOPNOTSUPP, call(fd, DETPMU_ARM, &arm));
	EXPECT_EQ(-EOPNOTSUPP, call(fd, DETPMU_GET_COUNTS, &counts));
	EXPECT_EQ(-EOPNOTSUPP, call(fd, DETPMU_PAUSE, NULL));
	EXPECT_EQ(-EINVAL, call(fd, DETPMU_WAIT, &info));
	EXPECT_EQ(-EINVAL, call(fd, DETPMU_INTERRUPT, &info));
	finish_parked(_metadata, &subject);
}

BACKEND_TEST(thread_error, run)
{
	struct detpmu_run run = { .size = sizeof(run), .target.count = 55 };
	struct detpmu_run relative = { .size = sizeof(run), .flags = DETPMU_RUN_RELATIVE };
	struct subject subject = { 0 };
	int fd = start_parked(_metadata, context, &subject);

	EXPECT_REFUSED(EINVAL, fd, DETPMU_RUN, run, flags, UNKNOWN_FLAG);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_RUN, run, target.clock, DETPMU_CLOCK_BRANCHES);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_RUN, run, target.reserved, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_RUN, run, target.since, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_RUN, run, margin, 1);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_RUN, run, target.count, 49);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_RUN, run, target.count, DETPMU_MAX_COUNT + 1);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_RUN, relative, target.count, DETPMU_MAX_COUNT);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_RUN, relative, target.count, DETPMU_FOREVER - 1);
	EXPECT_EQ(DETPMU_EXIT_REACHED, check_structure(_metadata, fd, DETPMU_RUN, &run));
	expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, 55);

	/* No margin is too large. */
	ASSERT_LE(0, run_with(&subject, 60, DETPMU_RUN_MARGIN, UINT64_MAX));
	expect_stop(_metadata, &subject, DETPMU_EXIT_REACHED, 60);
	finish_parked(_metadata, &subject);
}

BACKEND_TEST(thread_error, set_regs)
{
	struct detpmu_set_regs set = { .size = sizeof(set) };
	struct subject subject = { 0 };
	int fd = start_parked(_metadata, context, &subject);

	set.regs = subject.state->regs;
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, flags, 2);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, position.count, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, digest, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, regs.pc, ULONG_MAX - 0xfff);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, regs.pc, set.regs.pc | 1ULL << 63);
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_SET_REGS, &set));
	set.flags = DETPMU_SET_POSITION;
	set.position = subject.state->position;
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, position.clock, !set.position.clock);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_SET_REGS, set, position.reserved, 1);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_SET_REGS, set, position.count, DETPMU_FOREVER);
	finish_parked(_metadata, &subject);
}

BACKEND_TEST(thread_error, memory)
{
	static const unsigned long requests[] = { DETPMU_READ_MEMORY, DETPMU_WRITE_MEMORY };
	uint32_t word = 0;
	struct detpmu_memory memory = {
		.size = sizeof(memory),
		.address = workload_symbol("atomic", "sum"),
		.buffer = (uintptr_t)&word,
		.length = sizeof(word),
	};
	struct subject subject = { 0 };
	int fd = start_parked(_metadata, context, &subject);

	for (size_t index = 0; index < ARRAY_SIZE(requests); index++) {
		unsigned long request = requests[index];

		EXPECT_REFUSED(EINVAL, fd, request, memory, flags, UNKNOWN_FLAG);
		EXPECT_REFUSED(EIO, fd, request, memory, address, 0);
		EXPECT_REFUSED(EIO, fd, request, memory, address, ULONG_MAX - 0xfff);
		/* On 32 bits, the upper half must not be dropped. */
		EXPECT_REFUSED(EIO, fd, request, memory, address, memory.address | 1ULL << 63);
		EXPECT_REFUSED(EFAULT, fd, request, memory, buffer, 0);
		EXPECT_REFUSED(EFAULT, fd, request, memory, buffer, memory.buffer | 1ULL << 63);
		EXPECT_EQ((int)sizeof(word), check_structure(_metadata, fd, request, &memory));
	}
	EXPECT_REFUSED(EIO, fd, DETPMU_WRITE_MEMORY, memory, address, subject.state->regs.pc);
	finish_parked(_metadata, &subject);
}

static void expect_all_refused(TEST_ARGS, const struct subject *subject, int error)
{
	struct detpmu_regs regs = { .pc = workload_symbol("reader", "_start") };
	char byte = 0;

	EXPECT_EQ(-error, detpmu_thread_set_regs(subject->thread, &regs));
	EXPECT_EQ(-error, detpmu_thread_read(subject->thread, regs.pc, &byte, 1));
	EXPECT_EQ(-error, detpmu_thread_write(subject->thread, regs.pc, &byte, 1));
	EXPECT_EQ(-error, detpmu_thread_run_to(subject->thread, DETPMU_FOREVER));
}

BACKEND_TEST(thread_error, wrong_state)
{
	uint64_t returned = workload_symbol("reader", "returned_at");
	struct pollfd stop = { .events = POLLIN };
	struct subject subject = { 0 };
	int input[2];

	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	subject.input = input[0];
	start(_metadata, context, &subject, "reader", 1);
	stop.fd = detpmu_thread_fd(subject.thread);
	ASSERT_EQ(0, run_with(&subject, returned, DETPMU_RUN_NOWAIT, 0));
	expect_all_refused(_metadata, &subject, EBUSY);

	ASSERT_EQ(1, write(input[1], "x", 1));
	ASSERT_EQ(1, poll(&stop, 1, -1));
	EXPECT_EQ(-EBUSY, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	ASSERT_EQ(DETPMU_EXIT_REACHED, detpmu_thread_wait(subject.thread));

	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject.thread, DETPMU_FOREVER));
	expect_all_refused(_metadata, &subject, ESRCH);
	EXPECT_EQ(-ESRCH, detpmu_thread_interrupt(subject.thread));
	expect_exit(_metadata, &subject, workload_count("reader", "main", 1));
}

BACKEND_TEST(thread_error, cloned)
{
	uint64_t inside = workload_symbol("fork", "cloned_at") - 1;
	uint64_t child_count = workload_count("fork", "child", 1);
	uint64_t count = workload_count("fork", "main", 1);
	struct detpmu_run behind = { .size = sizeof(behind), .target.count = inside };
	struct subject parent = { 0 };
	struct rlimit limit, none;
	struct subject child;
	char byte;

	start(_metadata, context, &parent, "fork", 1);
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &limit));
	none = (struct rlimit){ 0, limit.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &none));
	EXPECT_EQ(-EMFILE, detpmu_thread_run_to(parent.thread, DETPMU_FOREVER));
	EXPECT_EQ(-EMFILE, detpmu_thread_wait(parent.thread));
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
	ASSERT_EQ(DETPMU_EXIT_CLONED, detpmu_thread_wait(parent.thread));

	EXPECT_EQ(-EBUSY, detpmu_thread_set_regs(parent.thread, &parent.state->regs));
	EXPECT_EQ(-EBUSY, detpmu_thread_read(parent.thread, 0, &byte, 1));
	EXPECT_EQ(-ERANGE, call(detpmu_thread_fd(parent.thread), DETPMU_RUN, &behind));
	adopt(_metadata, &parent, &child);
	EXPECT_EQ(FD_CLOEXEC, fcntl(detpmu_thread_fd(child.thread), F_GETFD));
	finish(_metadata, &child, child_count);
	finish(_metadata, &parent, count);
}

static int map_error(int fd, size_t length, int protection, off_t offset)
{
	void *map = mmap(NULL, length, protection, MAP_SHARED, fd, offset);

	return map == MAP_FAILED ? errno : munmap(map, length);
}

BACKEND_TEST(thread_error, state_page)
{
	struct detpmu_info info = { .size = sizeof(info) };
	struct subject subject = { 0 };
	int fd = start_parked(_metadata, context, &subject);
	pid_t child;

	ASSERT_EQ(0, detpmu_get_info(&info));
	EXPECT_EQ(0, map_error(fd, info.state_size, PROT_READ, 0));
	EXPECT_EQ(EPERM, map_error(fd, info.state_size, PROT_READ | PROT_WRITE, 0));
	EXPECT_EQ(EINVAL, map_error(fd, info.state_size, PROT_READ, info.state_size));
	EXPECT_EQ(EINVAL, map_error(fd, 2 * (size_t)info.state_size, PROT_READ, 0));
	EXPECT_EQ(-1, mprotect((void *)subject.state, info.state_size, PROT_READ | PROT_WRITE));

	child = fork();
	if (!child)
		_exit(msync((void *)subject.state, info.state_size, MS_ASYNC) ? errno : 0);
	EXPECT_EQ(W_EXITCODE(ENOMEM, 0), reap(_metadata, child));
	finish_parked(_metadata, &subject);
}

BACKEND_TEST(thread_error, self_armed)
{
	static const unsigned long controller_calls[] = {
		DETPMU_RUN, DETPMU_WAIT, DETPMU_INTERRUPT, DETPMU_SET_REGS, DETPMU_READ_MEMORY,
		DETPMU_WRITE_MEMORY,
	};
	struct detpmu_arm arm = { .size = sizeof(arm), .target.count = 1ULL << 40 };
	struct detpmu_counts counts = { .size = sizeof(counts) };
	struct detpmu_thread *thread;
	int fd;

	ASSERT_EQ(0, detpmu_thread_create(context->session, DETPMU_THREAD_SELF, &thread));
	fd = detpmu_thread_fd(thread);
	EXPECT_EQ(-EPERM, call(fd, DETPMU_ARM, &arm));
	EXPECT_EQ(-EPERM, call(fd, DETPMU_GET_COUNTS, &counts));
	for (size_t index = 0; index < ARRAY_SIZE(controller_calls); index++)
		EXPECT_EQ(-EOPNOTSUPP, call(fd, controller_calls[index], NULL));

	ASSERT_EQ(0, detpmu_thread_attach(thread));
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, flags, UNKNOWN_FLAG);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, flags, DETPMU_RUN_NOWAIT);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, target.clock, DETPMU_CLOCK_BRANCHES);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, target.reserved, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, target.since, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, margin, 1);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, signal, NSIG);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, signal, UINT32_MAX);
	EXPECT_REFUSED(EINVAL, fd, DETPMU_ARM, arm, reserved, 1);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_ARM, arm, target.count, 1);
	EXPECT_REFUSED(ERANGE, fd, DETPMU_ARM, arm, target.count, DETPMU_MAX_COUNT + 1);
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_ARM, &arm));
	EXPECT_EQ(0, check_structure(_metadata, fd, DETPMU_GET_COUNTS, &counts));
	detpmu_thread_close(thread);
}

BACKEND_TEST(thread_error, launch_of_a_missing_program)
{
	char *const argv[] = { "/no/such/program", NULL };
	struct detpmu_launch launch = { .size = sizeof(launch), .argv = argv };
	struct detpmu_thread *thread;

	EXPECT_EQ(-ENOENT, detpmu_launch(context->session, &launch, &thread));
	EXPECT_EQ(ENOENT, launch.exec_error);
	EXPECT_EQ(-1, wait(NULL));
}

TEST_HARNESS_MAIN
