// SPDX-License-Identifier: GPL-2.0
/*
 * What gdb writes is only laid over what it reads, until it sends a thread elsewhere. That thread
 * then runs by itself, unscheduled, and the replica has become a copy that the server drops.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>

#include "debuginfo.h"
#include "internal.h"

#define MAX_WRITTEN	(16 << 20)
/* Below the stack pointer, beyond any red zone. */
#define SCRATCH_GAP	1024
#define RUN_TICKS	(1 << 24)
#define PATIENCE_MS	2000

struct write {
	struct range range;
	uint8_t *bytes;
};

struct change {
	uint32_t thread;
	struct registers registers;
};

static DECLARE_LIST(struct write, writes);
static DECLARE_LIST(struct change, changes);
static size_t written;
static bool has_run;

size_t copy_read(size_t index, uint64_t address, void *buffer, size_t length)
{
	length = history_read(index, address, buffer, length);
	list_for_each(write, &writes)
		range_overlay((struct range){ address, length }, buffer, write->range,
			      write->bytes);
	return length;
}

bool copy_write(size_t index, uint64_t address, const void *bytes, size_t length)
{
	uint8_t *kept = allocated(malloc(length + 1));

	if (written + length > MAX_WRITTEN ||
	    history_read(index, address, kept, length) != length) {
		free(kept);
		return false;
	}
	written += length + sizeof(struct write);
	list_add(&writes, { { address, length }, memcpy(kept, bytes, length) });
	return true;
}

static struct change *change_of(uint32_t thread)
{
	list_for_each(change, &changes) {
		if (change->thread == thread)
			return change;
	}
	return NULL;
}

bool copy_get_registers(size_t index, uint32_t thread, struct registers *registers)
{
	struct thread_view view;

	if (change_of(thread))
		*registers = change_of(thread)->registers;
	else if (history_find_thread(index, thread, &view))
		*registers = (struct registers){ .regs = view.regs, .vectors = *view.vectors };
	else
		return false;
	target_derive(registers);
	return true;
}

void copy_set_registers(uint32_t thread, const struct registers *registers)
{
	if (change_of(thread))
		change_of(thread)->registers = *registers;
	else
		list_add(&changes, { thread, *registers });
}

uint32_t copy_diverted_thread(size_t index)
{
	list_for_each(change, &changes) {
		const struct detpmu_regs *regs = &change->registers.regs;
		struct thread_view view;

		if (history_find_thread(index, change->thread, &view) &&
		    (regs->pc != view.regs.pc ||
		     regs->r[register_stack_pointer] != view.regs.r[register_stack_pointer]))
			return change->thread;
	}
	return 0;
}

bool copy_has_run(void)
{
	return has_run;
}

static void drop_writes(void)
{
	list_for_each(write, &writes)
		free(write->bytes);
	list_free(&writes);
	written = 0;
}

void copy_drop(void)
{
	drop_writes();
	list_free(&changes);
}

static int run(uint32_t thread, uint32_t flags)
{
	struct detpmu_thread *handle = thread_handle(thread);
	struct detpmu_run request = {
		.size = sizeof(request),
		.flags = flags,
		.target = { common->clock, .count = flags & DETPMU_RUN_STEP ? 0 : RUN_TICKS },
	};
	int reason = detpmu_thread_run(handle, &request);

	while (reason == -EINTR && !signals_told_to_end())
		reason = detpmu_thread_wait(handle);
	return reason;
}

static int end_wait(uint32_t thread)
{
	int reason;

	detpmu_thread_cancel(thread_handle(thread));
	do
		reason = detpmu_thread_wait(thread_handle(thread));
	while (reason == DETPMU_EXIT_BLOCKED);
	return reason;
}

static uint64_t scratch_of(const struct detpmu_regs *regs)
{
	return (regs->r[register_stack_pointer] - SCRATCH_GAP) & -64;
}

/* Get the thread out of any call or fault, and keep pending signals from it. */
static bool take_over(uint32_t thread, const struct detpmu_regs *regs)
{
	struct detpmu_thread *handle = thread_handle(thread);
	const unsigned long args[6] = { SIG_BLOCK, scratch_of(regs), 0, NSIG / 8 };
	sigset_t mask;

	if (!(thread_state(thread)->flags & DETPMU_STATE_PARKED))
		end_wait(thread);
	sigfillset(&mask);
	sigdelset(&mask, SIGSEGV);
	if (thread_fatal_signal(thread) &&
	    detpmu_thread_write(handle, args[1], &mask, args[3]) == (ssize_t)args[3])
		sched_debug_call(replica_sched, thread, SYS_rt_sigprocmask, args);
	run(thread, DETPMU_RUN_STEP | DETPMU_RUN_SKIP);
	return thread_state(thread)->flags & DETPMU_STATE_PARKED;
}

static int await_call(uint32_t thread)
{
	struct pollfd stop = { .fd = detpmu_thread_fd(thread_handle(thread)), .events = POLLPRI };

	if (poll(&stop, 1, PATIENCE_MS) > 0)
		return detpmu_thread_wait(thread_handle(thread));
	message("the call waits for something, but no other thread runs on the copy");
	end_wait(thread);
	return DETPMU_EXIT_INTERRUPTED;
}

static bool ends_program(long nr)
{
	return nr == SYS_exit || nr == SYS_exit_group || nr == SYS_execve || nr == SYS_execveat;
}

/* Returns the signal to stop with, or zero. */
static int step(uint32_t thread)
{
	const struct detpmu_state *state = thread_state(thread);
	int reason = run(thread, DETPMU_RUN_STEP);

	for (;;) {
		if (reason == DETPMU_EXIT_SYSCALL && ends_program((long)state->u.call.nr)) {
			message("the copy is about to exit or exec, and goes no further");
			return SIGSYS;
		}
		if (reason == DETPMU_EXIT_SYSCALL)
			sched_debug_note_call(replica_sched, thread);
		if (reason == DETPMU_EXIT_CLONED)
			checkpoints_drop_all();
		if (reason == DETPMU_EXIT_SYSCALL || reason == DETPMU_EXIT_CLONED)
			reason = run(thread, DETPMU_RUN_STEP);
		else if (reason == DETPMU_EXIT_BLOCKED)
			reason = await_call(thread);
		else if (reason == DETPMU_EXIT_FAULT && sched_debug_emulate(replica_sched, thread))
			reason = run(thread, DETPMU_RUN_STEP | DETPMU_RUN_SKIP);
		else
			break;
	}
	if (reason == DETPMU_EXIT_FAULT)
		return state->u.signal.number;
	if (reason == DETPMU_EXIT_INTERRUPTED)
		return SIGINT;
	return state->flags & DETPMU_STATE_PARKED ? thread_fatal_signal(thread) : SIGKILL;
}

static int run_to_breakpoint(uint32_t thread)
{
	const uint32_t flags = DETPMU_RUN_USER | DETPMU_RUN_RELATIVE | DETPMU_RUN_INEXACT;
	const struct detpmu_regs *regs = &thread_state(thread)->regs;
	int signal = 0;

	while (!signal && !traps_has_breakpoint(regs->pc)) {
		int reason = traps_set_breakpoints(thread, false) ? run(thread, flags) : 0;

		traps_lift();
		if (mailbox->interrupt || signals_told_to_end())
			return SIGINT;
		if (reason != DETPMU_EXIT_REACHED && !traps_has_breakpoint(regs->pc))
			signal = step(thread);
	}
	return signal;
}

enum event_kind copy_run(size_t index, uint32_t thread, bool steps, struct report *report)
{
	struct registers *registers = &change_of(thread)->registers;
	struct detpmu_thread *handle = thread_handle(thread);

	has_run = true;
	if (!handle || !take_over(thread, &registers->regs))
		return EVENT_COPY_LOST;
	history_restore(index, thread);
	list_for_each(write, &writes)
		detpmu_thread_patch(handle, write->range.address, write->bytes,
				    write->range.length);
	drop_writes();
	if (!sched_debug_load_vectors(replica_sched, thread, &registers->vectors,
				      registers->regs.r[register_stack_pointer]) ||
	    detpmu_thread_set_regs(handle, &registers->regs))
		return EVENT_COPY_LOST;

	report->number = steps ? step(thread) : run_to_breakpoint(thread);
	if (report->number == SIGKILL)
		return EVENT_COPY_LOST;
	registers->regs = thread_state(thread)->regs;
	sched_debug_read_vectors(replica_sched, thread, &registers->vectors);
	if (report->number)
		return EVENT_SIGNAL;
	return steps ? EVENT_DONE : EVENT_BREAKPOINT;
}
