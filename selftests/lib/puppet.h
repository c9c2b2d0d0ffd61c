/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For tests of the stops that a scheduler needs. The "puppet" workload stops before the one call
 * of each round, and a test turns that into any call that it likes.
 */
#ifndef SELFTESTS_PUPPET_H
#define SELFTESTS_PUPPET_H

#include <poll.h>
#include <sys/syscall.h>

#include "counting.h"

#define ALL_EXITS	(DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS)
#define EVERY_CALL	(-1)
#define NO_CALL		(-2)
#define PUPPET_ROUNDS	100
#define SIGSET_SIZE	8

#define PUPPET(symbol)	workload_symbol("puppet", #symbol)

/* A system call and its arguments. */
#define SYS(name, ...)						\
	((struct detpmu_call){					\
		.size = sizeof(struct detpmu_call),		\
		.nr = __NR_##name,				\
		.args = { __VA_ARGS__ },			\
	})

/* In a PLAIN_FIXTURE: for what no counter has a part in, since calibration takes time. */
#define STEPPED_TEST(fixture, test)							\
	DEFINE_TEST(fixture, test, "any",						\
		    open_context(_metadata, &self->context, DETPMU_BACKEND_STEP))

static inline void choose_exits(TEST_ARGS, const struct context *context, uint32_t flags, int nr)
{
	struct detpmu_exits exits = { .size = sizeof(exits), .flags = flags };

	if (nr == EVERY_CALL)
		memset(exits.calls, 0xff, sizeof(exits.calls));
	else if (nr != NO_CALL)
		exits.calls[nr / 32] = 1U << nr % 32;
	ASSERT_EQ(0, detpmu_session_set_exits(context->session, &exits));
}

static inline int go_on(const struct subject *subject)
{
	return detpmu_thread_run_to(subject->thread, DETPMU_FOREVER);
}

static inline int skip_to(const struct subject *subject, uint64_t target, int64_t result)
{
	struct detpmu_run run = {
		.size = sizeof(run),
		.flags = DETPMU_RUN_SKIP,
		.target = { .clock = subject->state->position.clock, .count = target },
		.result = result,
	};

	return detpmu_thread_run(subject->thread, &run);
}

static inline uint64_t here(const struct subject *subject)
{
	return subject->state->position.count;
}

/* What a call has left in the registers: a value or a negative errno value. */
static inline long result_in(const struct detpmu_regs *regs)
{
#ifdef __powerpc__
	if (regs->r[DETPMU_PPC_CR] & CR0_SO)
		return -(long)regs->r[REG_RESULT];
#endif
	return (long)regs->r[REG_RESULT];
}

static inline void expect_event(TEST_ARGS, const struct subject *subject, uint32_t reason,
				uint64_t position, uint32_t flags)
{
	expect_stop(_metadata, subject, reason, position);
	ASSERT_EQ(flags, subject->state->flags)
		TH_LOG("with reason %u at %" PRIu64, reason, position);
}

/* Leaves it at its first SYSCALL stop. */
static inline void start_puppet(TEST_ARGS, const struct context *context, struct subject *puppet,
				uint32_t flags)
{
	choose_exits(_metadata, context, flags, __NR_getppid);
	start(_metadata, context, puppet, "puppet", PUPPET_ROUNDS);
	ASSERT_LE(0, go_on(puppet));
	expect_event(_metadata, puppet, DETPMU_EXIT_SYSCALL, PUPPET(returned_at) - 1,
		     DETPMU_STATE_PARKED);
}

static inline void finish_puppet(TEST_ARGS, const struct context *context, struct subject *puppet,
				 uint64_t extra)
{
	choose_exits(_metadata, context, 0, NO_CALL);
	finish(_metadata, puppet, workload_count("puppet", "main", PUPPET_ROUNDS) + extra);
}

static inline void send_to(TEST_ARGS, const struct subject *puppet, uint64_t pc)
{
	struct detpmu_regs regs = puppet->state->regs;

	regs.pc = pc;
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet->thread, &regs));
}

/* Have the puppet make @call in place of its next, and run it to just after that. */
static inline int own_call(TEST_ARGS, const struct subject *puppet, struct detpmu_call call)
{
	static const int args[] = { REG_ARGS };
	struct detpmu_regs regs;

	if (puppet->state->regs.pc != PUPPET(returned) - SYSCALL_SIZE)
		ASSERT_EQ(DETPMU_EXIT_SYSCALL, go_on(puppet));
	regs = puppet->state->regs;
	regs.r[REG_NUMBER] = call.nr;
	for (size_t index = 0; index < ARRAY_SIZE(args); index++)
		regs.r[args[index]] = call.args[index];
	ASSERT_EQ(0, detpmu_thread_set_regs(puppet->thread, &regs));
	return detpmu_thread_run_to(puppet->thread, here(puppet) + 1);
}

/* DETPMU_CALL, wherever the puppet is parked. Returns the exit reason. */
static inline int begin_detour(const struct subject *puppet, struct detpmu_call call,
			       uint32_t flags)
{
	uint64_t address = PUPPET(returned) - SYSCALL_SIZE;

	call.flags = flags;
	call.address = puppet->state->regs.pc == address ? 0 : address;
	return detpmu_thread_call(puppet->thread, &call);
}

/* The same for a call that does not block. Returns its result. */
static inline long detour(TEST_ARGS, const struct subject *puppet, struct detpmu_call call)
{
	ASSERT_EQ(DETPMU_EXIT_RETURNED, begin_detour(puppet, call, 0));
	return (long)puppet->state->u.call.result;
}

/* Copy @data into the puppet, at @offset of its scratch space. Returns the address. */
static inline uint64_t put(TEST_ARGS, const struct subject *puppet, size_t offset,
			   const void *data, size_t size)
{
	uint64_t address = PUPPET(scratch) + offset;

	ASSERT_EQ((ssize_t)size, detpmu_thread_write(puppet->thread, address, data, size));
	return address;
}

static inline unsigned long word_at(TEST_ARGS, const struct subject *puppet, uint64_t address)
{
	unsigned long word = 0;

	ASSERT_EQ((ssize_t)sizeof(word),
		  detpmu_thread_read(puppet->thread, address, &word, sizeof(word)));
	return word;
}

static inline void install(TEST_ARGS, const struct subject *puppet, int signal, uint64_t action)
{
	ASSERT_EQ(0, detour(_metadata, puppet, SYS(rt_sigaction, signal, action, 0, SIGSET_SIZE)));
}

static inline void make_pipe(TEST_ARGS, const struct subject *puppet, int ends[2])
{
	ASSERT_EQ(0, detour(_metadata, puppet, SYS(pipe2, PUPPET(scratch))));
	ASSERT_EQ((ssize_t)sizeof(int[2]),
		  detpmu_thread_read(puppet->thread, PUPPET(scratch), ends, sizeof(int[2])));
}

/* Whether detpmu_thread_wait() would return at once. */
static inline bool has_stop(const struct subject *subject)
{
	struct pollfd stop = { .fd = detpmu_thread_fd(subject->thread), .events = POLLIN };

	return poll(&stop, 1, 0) == 1;
}

#endif /* SELFTESTS_PUPPET_H */
