/* SPDX-License-Identifier: GPL-2.0 */
/* For tests that choose their session's clock, group or sampling, and so open it themselves. */
#ifndef SELFTESTS_COUNTING_H
#define SELFTESTS_COUNTING_H

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "decode.h"
#include "fixture.h"

#define NO_SUCH_FLAG	(1U << 31)
/* From mixed_count(): the assembly does not say. */
#define UNPREDICTED	UINT64_MAX
#define NO_RDPMC	"this kernel does not let a module allow rdpmc"

static inline struct detpmu_info machine_info(TEST_ARGS)
{
	struct detpmu_info info = { .size = sizeof(info) };

	ASSERT_EQ(0, detpmu_get_info(&info));
	return info;
}

/* NULL, or why @backend cannot keep @clock. vocabulary.c checks the obstacles themselves. */
static inline const char *choose(TEST_ARGS, struct context *context, uint32_t backend,
				 uint32_t clock)
{
	struct detpmu_info info = machine_info(_metadata);
	bool shared = backend == DETPMU_BACKEND_SHARED;

	context->backend = backend;
	if (backend == DETPMU_BACKEND_STEP)
		return NULL;
	if (shared ? info.shared_obstacle : info.obstacle)
		return "this machine cannot have that back end";
	if (lab_quirk("noisy") ||
	    (clock == DETPMU_CLOCK_INSTRUCTIONS && lab_machine() && lab_direct_error()))
		return "this machine has no exact PMU";
	if (shared && clock == DETPMU_CLOCK_BRANCHES && !strcmp(info.pmu, "power"))
		return "shared keeps no branch clock on POWER";
	return NULL;
}

#define COUNTING_FIXTURE(fixture)							\
	FIXTURE(fixture) { struct context context; };					\
	FIXTURE_VARIANT(fixture) { uint32_t backend; const char *name; };		\
	FIXTURE_VARIANT_ADD(fixture, direct) { DETPMU_BACKEND_DIRECT, "direct" };	\
	FIXTURE_VARIANT_ADD(fixture, shared) { DETPMU_BACKEND_SHARED, "shared" };	\
	FIXTURE_VARIANT_ADD(fixture, step) { DETPMU_BACKEND_STEP, "step" };		\
	FIXTURE_SETUP(fixture) {}							\
	FIXTURE_TEARDOWN(fixture) { detpmu_session_close(self->context.session); }	\
	struct context

/* Runs once for each back end that can keep the clock, with context->backend set. */
#define COUNTING_TEST(fixture, test, clock)						\
	DEFINE_TEST(fixture, test, variant->name,					\
		    choose(_metadata, &self->context, variant->backend, DETPMU_CLOCK_##clock))

/* In a PLAIN_FIXTURE: the same for one back end, on the instruction clock. */
#define ONE_BACKEND_TEST(fixture, test, name, backend)					\
	DEFINE_TEST(fixture, test, name,						\
		    choose(_metadata, &self->context, backend, DETPMU_CLOCK_INSTRUCTIONS))
#define ON_DIRECT(fixture, test) ONE_BACKEND_TEST(fixture, test, "direct", DETPMU_BACKEND_DIRECT)
#define ON_SHARED(fixture, test) ONE_BACKEND_TEST(fixture, test, "shared", DETPMU_BACKEND_SHARED)

static inline void open_counting(TEST_ARGS, struct context *context, uint32_t clock,
				 struct detpmu_group *group)
{
	struct detpmu_config config = {
		.size = sizeof(config),
		.backend = context->backend,
		.clock = clock,
		.group = group,
	};

	ASSERT_EQ(0, detpmu_session_open_config(&config, &context->session));
	context->backend = detpmu_session_backend(context->session);
}

static inline int request(int fd, unsigned long number, const void *argument)
{
	int result = ioctl(fd, number, argument);

	return result < 0 ? -errno : result;
}

/* Change one field of a copy of @valid, and expect @error. */
#define EXPECT_SPOILT(error, fd, number, valid, field, value)		\
	do {								\
		__typeof__(valid) spoilt = (valid);			\
									\
		spoilt.field = (value);					\
		EXPECT_EQ(-(error), request(fd, number, &spoilt));	\
	} while (0)

/* A session that is not calibrated; with DETPMU_BACKEND_AUTO, one that is not even set up. */
static inline int bare_session(TEST_ARGS, uint32_t backend, uint32_t clock)
{
	struct detpmu_setup setup = { .size = sizeof(setup), .backend = backend, .clock = clock };
	int fd = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);

	ASSERT_LE(0, fd);
	if (backend != DETPMU_BACKEND_AUTO)
		ASSERT_EQ(0, request(fd, DETPMU_SETUP, &setup));
	return fd;
}

/* The events of the set @types, in the order of their numbers. */
static inline struct detpmu_group group_of(uint32_t types)
{
	struct detpmu_group group = { .size = sizeof(group) };

	for (uint32_t type = 0; type < DETPMU_NR_EVENTS; type++)
		if (types & 1U << type)
			group.events[group.count++].type = type;
	return group;
}

/* For threads made from now on. Unlike a new session, this costs no calibration. */
static inline int set_group(const struct context *context, struct detpmu_group *group)
{
	return request(detpmu_session_fd(context->session), DETPMU_SET_GROUP, group);
}

/* As start(), on either clock. */
static inline void launch(TEST_ARGS, const struct context *context, struct subject *subject,
			  const char *name, uint64_t rounds)
{
	char *const no_environment[] = { NULL };
	struct command command;
	struct detpmu_launch how = {
		.size = sizeof(how),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = command.argv,
		.envp = no_environment,
		.prepare = prepare_subject,
		.data = subject,
	};

	*subject = (struct subject){ .excused = excused_doubts(name) };
	workload_command(&command, name, rounds);
	ASSERT_EQ(0, detpmu_launch(context->session, &how, &subject->thread));
	subject->state = detpmu_thread_state(subject->thread);
	subject->pid = how.pid;
	ASSERT_EQ(DETPMU_EXIT_EXEC, subject->state->reason);
}

/* Run to a successful exit, and return the last state. */
static inline struct detpmu_state run_out(TEST_ARGS, struct subject *subject)
{
	struct detpmu_state last;

	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject->thread, DETPMU_FOREVER));
	end_if_excused(_metadata, subject);
	last = *subject->state;
	detpmu_thread_close(subject->thread);
	ASSERT_EQ(0, reap(_metadata, subject->pid));
	return last;
}

/* The events of the instruction at @position of @trace, as read from a stopped run of it. */
static inline uint32_t events_at(TEST_ARGS, const struct subject *subject,
				 const struct trace *trace, uint64_t position)
{
	uint64_t pc = trace->at[position].regs.pc;
	uint64_t next = position + 1 < trace->count ? trace->at[position + 1].regs.pc : pc;
	uint8_t code[DECODE_BYTES] = { 0 };

	ASSERT_LT(0, detpmu_thread_read(subject->thread, pc, code, sizeof(code)));
	return decode_events(code, (int64_t)(next - pc));
}

/*
 * What a whole run of the "mixed" workload counts. Before its loop come twelve loads and a
 * conditional branch that is not taken, and the loop's own branch is not taken the last time.
 */
static inline uint64_t mixed_count(uint32_t type, uint64_t rounds)
{
	switch (type) {
	case DETPMU_EVENT_INSTRUCTIONS:
		return workload_count("mixed", "main", rounds);
	case DETPMU_EVENT_BRANCHES:
		return 1 + 5 * rounds;
	case DETPMU_EVENT_BRANCHES_TAKEN:
		return 4 * rounds - 1;
	case DETPMU_EVENT_BRANCHES_CONDITIONAL:
		return 1 + 2 * rounds;
	case DETPMU_EVENT_LOADS:
		return 12 + 3 * rounds;
	case DETPMU_EVENT_STORES:
		return rounds;
	default:
		return UNPREDICTED;
	}
}

/* Some x86 kernels leave a module no way to allow rdpmc. Of the lab's, only 7.3 is one. */
static inline bool kernel_withholds_rdpmc(TEST_ARGS)
{
	struct detpmu_counters *counters;
	struct utsname kernel;
	bool slow;

	ASSERT_EQ(0, uname(&kernel));
	if (strcmp(kernel.machine, "x86_64") != 0 || (lab_machine() && kernel.release[0] == '6'))
		return false;
	counters = detpmu_counters_open("instructions");
	ASSERT_NE(NULL, counters);
	for (int read = 0; read < 100; read++)
		detpmu_read(counters, 0);
	slow = counters->retries >= 100;
	detpmu_counters_close(counters);
	return slow;
}

/* Have perf keep a general counter on @cpu, or with -1 on the caller. Returns the descriptor. */
static inline int hold_counter(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
#ifdef __powerpc64__
		/* On PMC4, where branches go. POWER8's generic event takes the clock's PMC1. */
		.type = PERF_TYPE_RAW,
		.config = 0x4003e,
#else
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
#endif
		.pinned = 1,
	};

	return (int)syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1,
			    PERF_FLAG_FD_CLOEXEC);
}

static inline void pin_to(TEST_ARGS, pid_t pid, int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	ASSERT_EQ(0, sched_setaffinity(pid, sizeof(one), &one));
}

static inline int online_cpus(void)
{
	return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

#endif /* SELFTESTS_COUNTING_H */
