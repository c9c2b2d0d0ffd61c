// SPDX-License-Identifier: GPL-2.0
/* The process that is being debugged: its threads and its memory, as they are now. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "internal.h"

#define SIGNAL_BIT(number)	(1ULL << ((number) - 1))
#define HARMLESS_SIGNALS	(SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | \
				 SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | \
				 SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU))

/* For each thread, less DETPMU_FIRST_THREAD: the first of its process. */
static DECLARE_LIST(uint32_t, processes);
static uint32_t process, member;
static bool is_gone;
static int memory = -1;
static uint32_t memory_space;

static uint32_t process_of(uint32_t thread)
{
	size_t index = thread - DETPMU_FIRST_THREAD;

	return index < processes.count ? processes.at[index] : 0;
}

/* A thread is new only after a call of another in its process, or of its parent. */
static void meet_new_threads(uint32_t maker)
{
	while (processes.count < detpmu_sched_summary(replica_sched)->threads) {
		uint32_t thread = DETPMU_FIRST_THREAD + processes.count;
		bool is_sibling = thread != maker && thread_handle(thread) &&
				  thread_state(thread)->pid != thread_state(thread)->tid;

		list_add(&processes, is_sibling ? process_of(maker) : thread);
	}
}

static void open_memory(void)
{
	char path[32];

	if (memory_space == thread_info(member)->space)
		return;
	memory_space = thread_info(member)->space;
	close(memory);
	snprintf(path, sizeof(path), "/proc/%d/mem", inferior_tid());
	memory = open(path, O_RDONLY | O_CLOEXEC);
	history_forget();
}

/* The first live thread of the process, or zero. */
static uint32_t find_member(void)
{
	for (uint32_t id = process; process_of(id); id++) {
		if (process_of(id) == process && thread_handle(id))
			return id;
	}
	return 0;
}

void inferior_update(uint32_t maker, uint32_t thread)
{
	uint32_t before = process;

	meet_new_threads(maker);
	process = common->focus.process ?: process_of(thread);
	if (process != before || (!is_gone && !thread_handle(member))) {
		member = find_member();
		is_gone = !member && process_of(process);
	}
	if (inferior_any_thread())
		open_memory();
}

void inferior_forget_memory(void)
{
	memory_space = 0;
}

struct focus inferior_focus(void)
{
	return (struct focus){ process, member ? thread_info(member)->space : 0 };
}

uint32_t inferior_any_thread(void)
{
	uint32_t space = common->focus.space;

	return member && (!space || space == thread_info(member)->space) ? member : 0;
}

bool inferior_owns(uint32_t thread)
{
	return process && process_of(thread) == process;
}

bool inferior_has(uint32_t thread)
{
	return inferior_any_thread() && inferior_owns(thread) && thread_handle(thread);
}

bool inferior_is_gone(void)
{
	return is_gone;
}

pid_t inferior_tid(void)
{
	return member ? thread_state(member)->tid : 0;
}

size_t inferior_read(uint64_t address, void *buffer, size_t length)
{
	ssize_t got = pread(memory, buffer, length, (off_t)address);

	return MAX(got, 0);
}

struct operand inferior_decode(uint64_t pc)
{
	uint8_t code[CODE_BYTES] = { 0 };

	inferior_read(pc, code, sizeof(code));
	return decode(code, pc);
}

/* The number after @key in the thread's status, or zero. */
static uint64_t status_of(uint32_t thread, const char *key, int base)
{
	uint64_t value = 0;

	sched_task_status(thread_state(thread)->tid, key, base, &value);
	return value;
}

uint64_t inferior_resident(void)
{
	uint64_t kib = 0;
	uint32_t counted = 0;

	for (uint32_t id = DETPMU_FIRST_THREAD; process_of(id); id++) {
		if (!thread_handle(id) || process_of(id) == counted ||
		    (process_of(id) != id && thread_handle(process_of(id))))
			continue;
		counted = process_of(id);
		kib += status_of(id, "VmRSS:", 10);
	}
	return kib << 10;
}

int thread_fatal_signal(uint32_t thread)
{
	uint64_t due = status_of(thread, "SigPnd:", 16) | status_of(thread, "ShdPnd:", 16);

	if (due & ~HARMLESS_SIGNALS)
		due &= ~(status_of(thread, "SigBlk:", 16) | status_of(thread, "SigCgt:", 16) |
			 status_of(thread, "SigIgn:", 16));
	return __builtin_ffsll((long long)(due & ~HARMLESS_SIGNALS));
}
