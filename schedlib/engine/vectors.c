// SPDX-License-Identifier: MIT
/* Reading and loading a thread's floating-point and vector registers. */
#include <string.h>

#include "vectors.h"

#define READ_TRIES	1000

/* A thread that has stopped may not have left its CPU yet. */
bool sched_read_vectors(struct thread *thread, struct detpmu_vectors *vectors)
{
	int err = -EAGAIN;

	*vectors = (struct detpmu_vectors){ .size = sizeof(*vectors) };
	for (int tries = 0; err == -EAGAIN && tries < READ_TRIES; tries++) {
		if (tries)
			usleep(1);
		err = detpmu_thread_vectors(thread->info.handle, vectors);
	}
	return !err;
}

static bool patch(struct thread *thread, unsigned long address, const void *bytes, ssize_t length)
{
	return detpmu_thread_patch(thread->info.handle, address, bytes, length) == length;
}

/* The code borrows the page of the call site, and its data that of @stack. */
bool sched_load_vectors(struct thread *thread, const struct detpmu_vectors *wanted,
			unsigned long stack)
{
	unsigned long code = thread->process->space->call_site & -VECTOR_PAGE;
	unsigned long data = stack & -VECTOR_PAGE;
	char old_code[VECTOR_PAGE], old_data[VECTOR_PAGE], page[VECTOR_PAGE] = "";
	ssize_t length = vector_code_end - vector_code;
	struct detpmu_regs regs = thread->state->regs;
	struct detpmu_vectors now;
	bool loaded;

	if (!sched_read_vectors(thread, &now))
		return false;
	if (!memcmp(&now.u.x86, &wanted->u.x86, sizeof(now.u.x86)))
		return true;
	if (sched_read(thread, code, old_code, length) ||
	    sched_read(thread, data, old_data, sizeof(old_data)))
		return false;

	vectors_lay_out(wanted, &now, page, data, &regs);
	regs.pc = code;
	loaded = !sched_write(thread, data, page, sizeof(page)) &&
		 patch(thread, code, vector_code, length) &&
		 !detpmu_thread_set_regs(thread->info.handle, &regs) &&
		 sched_run_on(thread) == DETPMU_EXIT_SYSCALL;
	return patch(thread, code, old_code, length) &&
	       !sched_write(thread, data, old_data, sizeof(old_data)) && loaded;
}
