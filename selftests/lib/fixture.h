/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture with a variant for each back end, and the assertions that tests share. */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <detpmu.h>
#include <fcntl.h>
#include <inttypes.h>
#include <kselftest_harness.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/personality.h>

#include "arch.h"
#include "machine.h"
#include "neighbour.h"
#include "oracle.h"
#include "workload.h"

/* Only a hang should take this long, however slow the host. */
#define SOAK_PATIENCE	3600
#define PATIENCE	(soaking() || lab_debug_kernel() ? SOAK_PATIENCE : 180)

/* In microseconds. The last test's threads may hold the PMU for a moment longer. */
#define LINGER		10000

/* Helpers that assert take this, under the name that the harness's macros use. */
#define TEST_ARGS	struct __test_metadata *_metadata

struct context {
	struct detpmu_session *session;
	uint32_t backend;
	int perf;		/* what counts beside the shared back end, if not zero */
};

static pid_t harness;
static bool watchdog_was_on;

static void __attribute__((constructor)) note_watchdog(void)
{
	harness = getpid();
	watchdog_was_on = neighbour_watchdog_is_on();
}

/* Each test switches the watchdog as it needs, and the program leaves it as it was found. */
static void __attribute__((destructor)) restore_watchdog(void)
{
	if (getpid() == harness)
		neighbour_want_watchdog(watchdog_was_on);
}

/* In the lab, the watchdog is off for the tests that may open the direct back end. */
static inline void set_watchdog(TEST_ARGS, const char *variant)
{
	bool direct = !strcmp(variant, "direct") || !strcmp(variant, "any") ||
		      !strcmp(variant, "late");

	ASSERT_TRUE(neighbour_want_watchdog(!direct));
}

/*
 * NULL, or why the test cannot run here. In the lab, a usable back end has to open, and the shared
 * one does so with the watchdog on and with perf counting the same threads.
 */
static inline const char *open_context(TEST_ARGS, struct context *context, uint32_t backend)
{
	bool needs_pmu = backend != DETPMU_BACKEND_STEP;
	int error;

	context->backend = backend;
	if (needs_pmu && lab_machine() && lab_direct_error())
		return "this machine has no exact PMU";
	if (backend == DETPMU_BACKEND_SHARED && lab_machine()) {
		if (!lab_can_share())
			return "this machine cannot share its PMU";
		while ((context->perf = neighbour_perf_stat()) < 0 && errno == EBUSY)
			usleep(LINGER);
		ASSERT_LT(0, context->perf)
			TH_LOG("cannot count with perf: %s", strerror(errno));
	}
	while ((error = detpmu_session_open(backend, &context->session)) == -EBUSY && lab_machine())
		usleep(LINGER);
	if (needs_pmu && !lab_machine() && (error == -ENODEV || error == -EBUSY || error == -EDOM))
		return "this machine has no free and exact PMU";
	ASSERT_EQ(0, error)
		TH_LOG("cannot open a session: %s", strerror(-error));
	return NULL;
}

/* Leave only the watchdog beside the shared back end, which then does steps in software. */
static inline void silence_perf(TEST_ARGS, const struct context *context)
{
	if (context->perf)
		ASSERT_EQ(0, ioctl(context->perf, PERF_EVENT_IOC_DISABLE, 0));
}

static inline void close_context(struct context *context)
{
	detpmu_session_close(context->session);
	context->session = NULL;
	if (context->perf) {
		close(context->perf);
		context->perf = 0;
	}
}

/*
 * The session opens in the test and not in the setup, because the harness of Linux 6.1 runs a test
 * whose setup has skipped.
 */
#define PMU_FIXTURE(fixture)								\
	FIXTURE(fixture) { struct context context; };					\
	FIXTURE_VARIANT(fixture) { uint32_t backend; const char *name; };		\
	FIXTURE_SETUP(fixture) {}							\
	FIXTURE_TEARDOWN(fixture) { close_context(&self->context); }			\
	FIXTURE_VARIANT_ADD(fixture, direct) { DETPMU_BACKEND_DIRECT, "direct" };	\
	FIXTURE_VARIANT_ADD(fixture, shared) { DETPMU_BACKEND_SHARED, "shared" }

#define BACKEND_FIXTURE(fixture)							\
	PMU_FIXTURE(fixture);								\
	FIXTURE_VARIANT_ADD(fixture, step) { DETPMU_BACKEND_STEP, "step" }

/* The harness cannot select tests either. selftests/run does not count these skips. */
#define NOT_SELECTED	"not selected"

#define DEFINE_TEST(fixture, test, variant_name, prepare)				\
	static void test##_body(TEST_ARGS, struct context *context);			\
	TEST_F_TIMEOUT(fixture, test, SOAK_PATIENCE)					\
	{										\
		const char *skip = NOT_SELECTED;					\
											\
		if (selected(#fixture, variant_name, #test)) {				\
			alarm(PATIENCE);						\
			set_watchdog(_metadata, variant_name);				\
			skip = prepare;							\
		}									\
		if (skip)								\
			SKIP(return, "%s", skip);					\
		test##_body(_metadata, &self->context);					\
	}										\
	static void test##_body(TEST_ARGS, struct context *context)

/* Runs once for each back end of its fixture, with context->session open. */
#define BACKEND_TEST(fixture, test)							\
	DEFINE_TEST(fixture, test, variant->name,					\
		    open_context(_metadata, &self->context, variant->backend))

#define PLAIN_FIXTURE(fixture)								\
	FIXTURE(fixture) { struct context context; };					\
	FIXTURE_SETUP(fixture) {}							\
	FIXTURE_TEARDOWN(fixture) { close_context(&self->context); }			\
	struct context

/* In a PLAIN_FIXTURE: runs once, with that back end open, or with nothing open. */
#define DIRECT_TEST(fixture, test)							\
	DEFINE_TEST(fixture, test, "direct",						\
		    open_context(_metadata, &self->context, DETPMU_BACKEND_DIRECT))
#define SHARED_TEST(fixture, test)							\
	DEFINE_TEST(fixture, test, "shared",						\
		    open_context(_metadata, &self->context, DETPMU_BACKEND_SHARED))
#define PLAIN_TEST(fixture, test)	DEFINE_TEST(fixture, test, "any", NULL)
/* The same with nothing open, on the machine as a user finds it. */
#define AUTO_TEST(fixture, test)	DEFINE_TEST(fixture, test, "auto", NULL)

/* A size for the back end: stepping is thousands of times slower. */
static inline uint64_t sized(const struct context *context, uint64_t direct, uint64_t step)
{
	return context->backend == DETPMU_BACKEND_STEP ? step : direct;
}

/* A controlled thread. Set the descriptors and the flags before starting one. */
struct subject {
	int input;		/* its standard input, if not zero */
	int output;		/* its standard output, likewise */
	bool survives;		/* launch without DETPMU_THREAD_KILL_ON_CLOSE */

	uint32_t excused;	/* the doubts that its code may rightly raise */
	struct detpmu_thread *thread;
	const struct detpmu_state *state;
	pid_t pid;		/* to be reaped, or zero */
};

/* The same address space as under the oracle. */
static inline int prepare_subject(void *data)
{
	const struct subject *subject = data;

	if (personality(ADDR_NO_RANDOMIZE) < 0 ||
	    (subject->input && dup2(subject->input, STDIN_FILENO) < 0) ||
	    (subject->output && dup2(subject->output, STDOUT_FILENO) < 0))
		return -errno;
	return 0;
}

/* Any real machine may have these quirks. */
static inline uint32_t excused_doubts(const char *workload)
{
	static const char *const atomics[] = { "accesses", "atomic", "cas", "contend", "mutex" };

	if (!strcmp(workload, "x87") && (!lab_machine() || lab_quirk("x87")))
		return DETPMU_DOUBT_ERRATUM;
	if (lab_machine() && !lab_quirk("lost-reservations"))
		return 0;
	for (size_t index = 0; index < ARRAY_SIZE(atomics); index++)
		if (!strcmp(workload, atomics[index]))
			return DETPMU_DOUBT_RETRY;
	return 0;
}

/*
 * A position must be right or in doubt. After a doubt that is excused no more can be checked, so
 * the test ends. A boot without the quirk takes it to its end.
 */
static inline void end_if_excused(TEST_ARGS, const struct subject *subject)
{
	const struct detpmu_state *state = subject->state;

	if (!state->doubts || state->doubts & ~subject->excused)
		return;
	TH_LOG("ends with doubts %#x at %" PRIu64 ", as this machine may", state->doubts,
	       (uint64_t)state->position.count);
	detpmu_thread_close(subject->thread);
	longjmp(_metadata->env, 1);
}

static inline void expect_stop(TEST_ARGS, const struct subject *subject, uint32_t reason,
			       uint64_t position)
{
	const struct detpmu_state *state = subject->state;
	bool right = state->reason == reason && state->position.count == position && !state->doubts;

	end_if_excused(_metadata, subject);
	ASSERT_TRUE(right)
		TH_LOG("wanted reason %u at %" PRIu64 ", got %u at %" PRIu64
		       " with doubts %#x, pc %#" PRIx64 " and status %#x",
		       reason, position, state->reason, (uint64_t)state->position.count,
		       state->doubts, (uint64_t)state->regs.pc, state->u.exited.status);
	ASSERT_EQ(DETPMU_CLOCK_INSTRUCTIONS, state->position.clock);
	ASSERT_EQ(0, state->position.since);
}

static inline void start_argv(TEST_ARGS, const struct context *context, struct subject *subject,
			      char *const argv[])
{
	char *const no_environment[] = { NULL };
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = subject->survives ? 0 : DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = argv,
		.envp = no_environment,
		.prepare = prepare_subject,
		.data = subject,
	};

	ASSERT_EQ(0, detpmu_launch(context->session, &launch, &subject->thread));
	subject->state = detpmu_thread_state(subject->thread);
	subject->pid = launch.pid;
	expect_stop(_metadata, subject, DETPMU_EXIT_EXEC, 0);
	ASSERT_EQ(context->backend, subject->state->backend);
}

static inline void start(TEST_ARGS, const struct context *context, struct subject *subject,
			 const char *name, uint64_t rounds)
{
	struct command command;

	workload_command(&command, name, rounds);
	start_argv(_metadata, context, subject, command.argv);
	subject->excused = excused_doubts(name);
}

/* Take over the child of a CLONED stop. */
static inline void adopt(TEST_ARGS, const struct subject *parent, struct subject *child)
{
	*child = (struct subject){ .excused = parent->excused };
	ASSERT_EQ(0, detpmu_thread_child(parent->thread, &child->thread));
	child->state = detpmu_thread_state(child->thread);
	ASSERT_EQ(DETPMU_EXIT_STARTED, detpmu_thread_wait(child->thread));
	expect_stop(_metadata, child, DETPMU_EXIT_STARTED, 0);
}

static inline int run_with(const struct subject *subject, uint64_t target, uint32_t flags,
			   uint64_t margin)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = flags,
		.target.count = target,
		.margin = margin,
	};

	return detpmu_thread_run(subject->thread, &run);
}

static inline void reach(TEST_ARGS, const struct subject *subject, uint64_t target)
{
	ASSERT_LE(0, detpmu_thread_run_to(subject->thread, target));
	expect_stop(_metadata, subject, DETPMU_EXIT_REACHED, target);
	ASSERT_EQ(DETPMU_STATE_PARKED, subject->state->flags);
}

static inline int reap(TEST_ARGS, pid_t pid)
{
	int status;

	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	return status;
}

/* The last stop was a successful exit after @count instructions. */
static inline void expect_exit(TEST_ARGS, struct subject *subject, uint64_t count)
{
	ASSERT_EQ(DETPMU_EXIT_EXITED, subject->state->reason);
	ASSERT_EQ(0, subject->state->u.exited.status);
	expect_stop(_metadata, subject, DETPMU_EXIT_EXITED, count);
	detpmu_thread_close(subject->thread);
	if (subject->pid)
		ASSERT_EQ(0, reap(_metadata, subject->pid));
}

static inline void finish(TEST_ARGS, struct subject *subject, uint64_t count)
{
	ASSERT_EQ(DETPMU_EXIT_EXITED, detpmu_thread_run_to(subject->thread, DETPMU_FOREVER));
	expect_exit(_metadata, subject, count);
}

/* Closing kills it. */
static inline void abandon(TEST_ARGS, struct subject *subject)
{
	detpmu_thread_close(subject->thread);
	ASSERT_EQ(SIGKILL, reap(_metadata, subject->pid));
}

/* The registers are those that arithmetic gives for the position that was reported. */
static inline void expect_loop(TEST_ARGS, const struct subject *subject, const struct loop *loop)
{
	const struct detpmu_state *state = subject->state;
	uint64_t position = state->position.count;
	struct detpmu_regs regs = state->regs;

	ASSERT_EQ(0, state->doubts);
	ASSERT_EQ(DETPMU_STATE_PARKED, state->flags);
	ASSERT_LE(loop->first, position);
	ASSERT_GE(loop->last, position);
	loop_registers(loop, position, &regs);
	ASSERT_EQ(regs.pc, state->regs.pc)
		TH_LOG("at position %" PRIu64, position);
	for (int index = 0; index < NR_REGS; index++)
		ASSERT_EQ(regs.r[index], state->regs.r[index])
			TH_LOG("register %d at position %" PRIu64, index, position);
}

static inline uint32_t session_margin(TEST_ARGS, const struct context *context)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	ASSERT_EQ(0, detpmu_session_profile(context->session, &profile));
	return profile.margin;
}

#endif /* SELFTESTS_FIXTURE_H */
