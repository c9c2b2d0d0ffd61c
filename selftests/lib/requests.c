// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "arch.h"
#include "requests.h"

/* Calls that block, wake, clone, end, or change what the module relies on. */
static const int calls[] = {
	__NR_getppid, __NR_sched_yield, __NR_pause, __NR_nanosleep, __NR_read, __NR_futex,
	__NR_close, __NR_fork, __NR_vfork, __NR_clone, __NR_execve, __NR_exit, __NR_rt_sigreturn,
	__NR_rt_sigprocmask, __NR_rt_sigsuspend, __NR_munmap, __NR_restart_syscall, __NR_ioctl,
};

static uint32_t sometimes(unsigned int chances, uint32_t flag)
{
	return one_in(chances) ? flag : 0;
}

static uint64_t awkward_number(void)
{
	static const uint64_t edges[] = {
		0, 1, 2, 0xfff, INT32_MAX, UINT32_MAX, 0x7ffffffff000, 0x800000000000, INT64_MAX,
		0xffffffff81000000, UINT64_MAX - 1, UINT64_MAX,
	};

	return one_in(3) ? 1ULL << random_between(0, 63) : ANY_OF(edges);
}

/* Somewhere in the thread that is likely to be mapped. */
static uint64_t address_in(const struct detpmu_state *state)
{
	return (one_in(3) ? state->regs.pc : state->regs.r[REG_STACK]) + random_between(0, 64) - 32;
}

static void make_group(struct detpmu_group *group)
{
	group->count = random_magnitude(one_in(4) ? DETPMU_MAX_EVENTS : 3);
	for (uint32_t i = 0; i < group->count; i++) {
		bool raw = one_in(8);

		group->events[i].type = raw ? DETPMU_EVENT_RAW :
					      random_between(0, DETPMU_EVENT_BRANCHES_TAKEN);
		group->events[i].code = raw ? random_magnitude(0xfffff) : 0;
	}
}

static void make_sampling(struct detpmu_sampling *sampling)
{
	if (one_in(2))
		sampling->flags = DETPMU_SAMPLING_STEPS;
	else if (one_in(2))
		sampling->every = DETPMU_MIN_SAMPLE_EVERY * random_magnitude(10000);
	else
		sampling->interval_ns = DETPMU_MIN_SAMPLE_INTERVAL_NS * random_magnitude(1000);
	sampling->capacity = 1U << random_between(0, 3);
	sampling->watermark = random_between(0, sampling->capacity);
}

static void make_exits(struct detpmu_exits *exits)
{
	exits->flags = random_between(0, DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS);
	if (one_in(2))
		memset(exits->calls, one_in(2) ? 0xff : (int)random_between(0, 0xff),
		       sizeof(exits->calls));
}

static uint32_t make_target(struct detpmu_position *target, __u64 *margin,
			    const struct detpmu_state *state)
{
	uint32_t flags = sometimes(4, DETPMU_RUN_MARGIN) | sometimes(8, DETPMU_RUN_INEXACT);

	target->clock = state->position.clock;
	target->count = random_magnitude(100000) - 1;
	if (target->clock == DETPMU_CLOCK_BRANCHES)
		target->since = random_between(0, 5);
	if (flags & DETPMU_RUN_MARGIN)
		*margin = random_magnitude(2000) - 1;
	if (one_in(8))
		target->count = DETPMU_FOREVER;
	else if (one_in(4))
		target->count += state->position.count;
	else
		flags |= DETPMU_RUN_RELATIVE;
	return flags;
}

static void make_debugging(struct detpmu_run *run, const struct detpmu_state *state)
{
	if (one_in(2))
		*run = (struct detpmu_run){
			.flags = DETPMU_RUN_STEP | (run->flags & DETPMU_RUN_NOWAIT),
			.target.clock = run->target.clock,
		};
	run->flags |= sometimes(2, DETPMU_RUN_USER);
	for (int i = 0; i < DETPMU_MAX_WATCHES && one_in(2); i++)
		run->watches[i] = (struct detpmu_watch){
			.address = address_in(state) & -8,
			.length = 1U << random_between(0, 3),
			.flags = sometimes(2, DETPMU_WATCH_READS),
		};
}

static void make_run(struct detpmu_run *run, const struct detpmu_state *state)
{
	static const int results[] = {
		0, 1, -4, -DETPMU_RESTART_SYS, -DETPMU_RESTART_ALWAYS, -DETPMU_RESTART_NO_HANDLER,
		-DETPMU_RESTART_BLOCK,
	};
	bool skips = state->reason == DETPMU_EXIT_SYSCALL || state->reason == DETPMU_EXIT_FAULT;

	run->flags = make_target(&run->target, &run->margin, state) |
		     sometimes(4, DETPMU_RUN_NOWAIT) | sometimes(8, DETPMU_RUN_TRACE) |
		     sometimes(skips ? 3 : 30, DETPMU_RUN_SKIP) |
		     sometimes(state->reason == DETPMU_EXIT_FAULT ? 3 : 30, DETPMU_RUN_RETRY);
	if (run->flags & DETPMU_RUN_SKIP)
		run->result = ANY_OF(results);
	if (!(run->flags & DETPMU_RUN_NOWAIT) && one_in(4))
		run->timeout_ns = random_magnitude(5000000);
	if (one_in(3))
		run->pc = state->regs.pc + (one_in(2) ? random_between(0, 16) : 0);
	if (one_in(5))
		make_debugging(run, state);
}

static void make_regs(struct detpmu_regs *regs, const struct detpmu_state *state)
{
	*regs = state->regs;
	if (one_in(4))
		regs->pc = one_in(4) ? awkward_number() : address_in(state);
	else if (one_in(4))
		regs->r[REG_NUMBER] = ANY_OF(calls);
#ifdef __x86_64__
	else if (one_in(3))
		regs->r[DETPMU_X86_RFLAGS] ^= 1ULL << random_between(0, 21);
#endif
	else
		regs->r[random_between(0, NR_REGS - 1)] = awkward_number();
}

static void make_call(struct detpmu_call *call, const struct surroundings *known)
{
	call->flags = sometimes(2, DETPMU_CALL_NOBLOCK);
	call->nr = ANY_OF(calls);
	for (int i = 0; i < 3; i++)
		call->args[i] = one_in(2) ? random_between(0, 8) : address_in(&known->state);
	if (known->state.reason != DETPMU_EXIT_SYSCALL)
		call->address = known->call_site;
}

/* Returns the structure's size, or zero if the request takes none. */
static uint32_t fill(union request *request, unsigned long number, const struct surroundings *known)
{
	static const int signals[] = { 0, SIGUSR1, SIGUSR1, SIGSEGV, SIGSTOP, SIGURG };
	const struct detpmu_state *state = &known->state;

	switch (number) {
	case DETPMU_GET_INFO:
		return sizeof(struct detpmu_info);
	case DETPMU_GET_CPU:
		request->cpu.cpu = random_between(0, 2);
		return sizeof(request->cpu);
	case DETPMU_SETUP:
		request->setup.flags = sometimes(8, DETPMU_SETUP_NO_WORKAROUNDS);
		request->setup.backend = one_in(6) ? random_between(1, 3) : known->backend;
		request->setup.clock = sometimes(4, DETPMU_CLOCK_BRANCHES);
		return sizeof(request->setup);
	case DETPMU_SET_PROFILE:
		request->profile = known->profile;
		if (one_in(6))
			request->profile.trap_weight = (int)random_between(0, 16) - 8;
		if (one_in(6))
			request->profile.syscall_weight = (int)random_between(0, 16) - 8;
		return sizeof(request->profile);
	case DETPMU_GET_PROFILE:
		return sizeof(request->profile);
	case DETPMU_CREATE_THREAD:
		if (one_in(4))
			request->create.flags = DETPMU_THREAD_SELF |
						sometimes(4, DETPMU_THREAD_PROBE) |
						sometimes(2, DETPMU_THREAD_READABLE);
		else
			request->create.flags = sometimes(2, DETPMU_THREAD_KILL_ON_CLOSE) |
						sometimes(2, DETPMU_THREAD_AT_EXEC);
		return sizeof(request->create);
	case DETPMU_ATTACH:
		request->attach.id = known->id;
		return sizeof(request->attach);
	case DETPMU_SET_GROUP:
		make_group(&request->group);
		return sizeof(request->group);
	case DETPMU_SET_SAMPLING:
		make_sampling(&request->sampling);
		return sizeof(request->sampling);
	case DETPMU_SET_EXITS:
		make_exits(&request->exits);
		return sizeof(request->exits);
	case DETPMU_RUN:
		make_run(&request->run, state);
		return sizeof(request->run);
	case DETPMU_SET_REGS:
		make_regs(&request->set_regs.regs, state);
		return sizeof(request->set_regs);
	case DETPMU_READ_MEMORY:
	case DETPMU_WRITE_MEMORY:
		request->memory.flags = sometimes(2, DETPMU_MEMORY_FORCE);
		request->memory.address = address_in(state);
		request->memory.buffer = (uintptr_t)known->buffer;
		request->memory.length =
			random_magnitude(number == DETPMU_READ_MEMORY ? 2 * REQUEST_BUFFER : 16);
		return sizeof(request->memory);
	case DETPMU_ARM:
		request->arm.flags = make_target(&request->arm.target, &request->arm.margin, state);
		request->arm.interval = one_in(2) ? random_magnitude(100000) : 0;
		request->arm.signal = ANY_OF(signals);
		return sizeof(request->arm);
	case DETPMU_GET_COUNTS:
		return sizeof(struct detpmu_counts);
	case DETPMU_CALL:
		make_call(&request->call, known);
		return sizeof(request->call);
	case DETPMU_GET_FILE:
		request->file.fd = (int)random_magnitude(200) - 1;
		return sizeof(request->file);
	case DETPMU_GET_VECTORS:
		return sizeof(request->vectors);
	case DETPMU_CREATE_QUEUE:
		request->queue.capacity = one_in(4) ? random_between(1, 2) : 4;
		return sizeof(request->queue);
	case DETPMU_REGISTER:
		request->registration.queue = known->queue;
		return sizeof(request->registration);
	case DETPMU_RUN_QUEUE:
		if (one_in(3))
			request->run_queue.flags = DETPMU_RUN_NOWAIT;
		else if (one_in(3))
			request->run_queue.timeout_ns = random_magnitude(5000000);
		return sizeof(request->run_queue);
	default:
		return 0;
	}
}

unsigned long request_make(union request *request, unsigned long number,
			   const struct surroundings *known)
{
	uint32_t size;

	memset(request, 0, sizeof(*request));
	size = fill(request, number, known);
	request->words[0] = size;
	if (size)
		return (uintptr_t)request;
	return number == DETPMU_PAUSE && one_in(2);
}

void request_make_turn(struct detpmu_planned_turn *turn, uint32_t thread,
		       const struct surroundings *known)
{
	uint32_t wrong = awkward_number();

	*turn = (struct detpmu_planned_turn){ .thread = thread };
	turn->flags = make_target(&turn->target, &turn->margin, &known->state);
	/* Most workloads do not get far without a stop of another kind. */
	if (!one_in(3)) {
		turn->flags |= DETPMU_RUN_RELATIVE;
		turn->target.count = random_magnitude(10);
	}
	if (one_in(6))
		turn->pc = known->state.regs.pc;
	if (one_in(10))
		memcpy((char *)turn + (random_between(0, sizeof(*turn) - 1) & -sizeof(wrong)),
		       &wrong, sizeof(wrong));
}

unsigned long request_spoil(union request *request, unsigned long number, unsigned long argument)
{
	uint64_t buffer = request->memory.buffer, wrong = awkward_number();
	uint32_t words = request->words[0] / sizeof(uint32_t), word;

	if (!words || one_in(10))
		return one_in(2) ? ULONG_MAX : random_between(0, 8);
	word = random_between(0, words - 1);
	if (one_in(2))
		request->words[word] = wrong;
	else
		memcpy(&request->words[word & ~1U], &wrong, sizeof(wrong));
	/* Any other buffer might be the caller's own stack. */
	if (number == DETPMU_READ_MEMORY && request->memory.buffer != buffer)
		request->memory.buffer = one_in(2) ? 0 : UINT64_MAX;
	return argument;
}
