/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions of a running program: what each does to memory, and whose it is. */
#ifndef EXPLORE_CODE_H
#define EXPLORE_CODE_H

#include <detpmu-sched.h>

#include "decode.h"

enum owner {
	OWNER_PROGRAM,		/* and its own libraries */
	OWNER_RUNTIME,		/* the C and C++ libraries, and Go's */
	OWNER_SANITIZER,
	OWNER_LOADER,
};

/* What has been read in one run. */
struct code;

struct code *code_open(void);
void code_close(struct code *code);

/* Before @thread is traced, since it may be gone by the time that its steps are seen. */
void code_enter(struct code *code, const struct detpmu_thread_info *thread);

/* The instruction at @pc, for the thread that was entered last. */
enum owner code_at(struct code *code, uint64_t pc, struct operand *operand);

/* If @address is in memory that processes can share, make it the one that all know it by. */
bool code_is_shared(struct code *code, uint64_t *address);

/* Read a stopped thread's memory. Returns how much could be read. */
size_t code_read(const struct detpmu_thread_info *thread, uint64_t address, void *buffer,
		 size_t length);

#endif /* EXPLORE_CODE_H */
