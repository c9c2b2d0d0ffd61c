/* SPDX-License-Identifier: MIT */
/* What each architecture does for the vDSO and the CPU. */
#ifndef SCHED_ARCH_H
#define SCHED_ARCH_H

#include "virt.h"

/* vdso.c, and each architecture's vdso-*.c */
#define VDSO_STUB_SIZE	12

/* Whether one kernel's can stand in for another's. PowerPC returns from signals through its own. */
#ifdef __x86_64__
#define VDSO_IS_MOVABLE	true
#else
#define VDSO_IS_MOVABLE	false
#endif

struct vdso_entry {
	const char *name;
	long nr;	/* of the call that replaces it, or -1 to fail with ENOSYS */
};

extern const struct vdso_entry sched_vdso_entries[];
/* Returns the length of the code, and where in it the system call instruction is. */
size_t sched_vdso_stub(long nr, uint8_t code[VDSO_STUB_SIZE], size_t *call_offset);
void sched_pin_vdso(struct thread *thread, unsigned long base);

/* recorded-machine.c */
/* At the first exec: store what the kernel tells of the machine, or draw it. */
void sched_settle_machine(struct thread *thread, const struct auxv *auxv);
/* At each exec, first of all. Returns zero or a negative errno value, and updates @auxv. */
int sched_restore_stack(struct thread *thread, struct auxv *auxv);
void sched_refuse_cpu(struct pinned *pinned, const char *missing);

/* This machine's processor: the same text for all that run code alike. */
void sched_describe_cpu(char *buffer, size_t size);
/* Name those of these bits of AT_HWCAP and AT_HWCAP2 that a program cannot do without. */
void sched_name_missing_hwcaps(uint64_t first, uint64_t second, char *buffer, size_t size);

/* Each architecture's cpu-*.c: at an exec, once the thread can make calls. */
void sched_pin_cpu(struct thread *thread, const struct auxv *auxv);

#endif /* SCHED_ARCH_H */
