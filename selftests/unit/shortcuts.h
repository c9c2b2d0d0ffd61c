/* SPDX-License-Identifier: GPL-2.0 */
/* What module/arch/x86/shortcut.c needs beyond kernel.h, and in place of x86.h and state.h. */
#ifndef UNIT_SHORTCUTS_H
#define UNIT_SHORTCUTS_H

#define DETPMU_ARCH_X86_H

#define DETPMU_ARCH_SYSCALL_SIZE	2

struct detpmu_arch {
	unsigned long ip, open_page;
};

#include "include/arch.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array)		(sizeof(array) / sizeof(*(array)))
#endif
#define ALIGN_DOWN(value, step)		((value) & ~((step) - 1UL))
#define BITS_PER_BYTE			8
#define BITS_PER_LONG			64
#define PAGE_SIZE			4096UL
#define TASK_SIZE_MAX			(BIT(47) - PAGE_SIZE)
#define noinline

#define DEFINE_PER_CPU(type, name)	type name
#define __this_cpu_read(name)		(name)
#define __this_cpu_write(name, value)	((name) = (value))
#define cpu_feature_enabled(feature)	true

/* By the ABI, a thread's first word of storage is its own address. */
static inline unsigned long x86_fsbase_read_cpu(void)
{
	unsigned long base;

	asm("mov %%fs:0, %0" : "=r" (base));
	return base;
}

#define X86_SIB_SCALE(sib)		((sib) >> 6)
#define X86_SIB_INDEX(sib)		((sib) >> 3 & 7)
#define X86_REX_W(rex)			((rex) & 8)
#define X86_REX_R(rex)			((rex) & 4)
#define X86_REX_X(rex)			((rex) & 2)

struct pt_regs {
	union {
		unsigned long gpr[16];
		struct {
			unsigned long ax, cx, dx, bx, sp, bp;
		};
	};
	unsigned long ip, flags;
};

#define detpmu_x86_register(regs, number)	(&(regs)->gpr[number])

/* The test's own: loads @regs, and comes back from the next signal. */
void enter_thread(const struct pt_regs *regs);

/* As the kernel's do, they return nonzero for a fault, and a read then gives zero. */
int user_read(unsigned long *value, const void *address, unsigned int size);
int user_write(unsigned long value, void *address, unsigned int size);

#undef get_user
#define get_user(value, address)	user_read(&(value), address, sizeof(*(address)))
#define put_user(value, address)	user_write(value, address, sizeof(*(address)))
#define pagefault_disable()		((void)0)
#define pagefault_enable()		((void)0)
#define user_read_access_begin(address, size)	true
#define user_read_access_end()		((void)0)

/* For fetching from the open page, which never faults here. */
#define unsafe_get_user(value, address, label)	get_user(value, address)

#endif /* UNIT_SHORTCUTS_H */
