/* SPDX-License-Identifier: MIT */
/* What each architecture does for the vDSO and the CPU. */
#ifndef SCHED_ARCH_H
#define SCHED_ARCH_H

#include "virt.h"

/* vdso.c, and each architecture's vdso-*.c */
#define VDSO_STUB_SIZE	12

struct vdso_entry {
	const char *name;
	long nr;	/* of the call that replaces it, or -1 to fail with ENOSYS */
};

extern const struct vdso_entry sched_vdso_entries[];
/* Returns the length of the code, and where in it the system call instruction is. */
size_t sched_vdso_stub(long nr, uint8_t code[VDSO_STUB_SIZE], size_t *call_offset);
void sched_pin_vdso(struct thread *thread, unsigned long base);

/* Each architecture's cpu-*.c: at an exec, once the thread can make calls. */
void sched_pin_cpu(struct thread *thread, const struct auxv *auxv);

#endif /* SCHED_ARCH_H */
