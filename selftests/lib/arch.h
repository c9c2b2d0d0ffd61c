/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests' C code knows about the architecture. It mirrors programs/ARCH/macros.inc. */
#ifndef SELFTESTS_ARCH_H
#define SELFTESTS_ARCH_H

#include <linux/detpmu.h>

#if defined(__x86_64__)
#define REG_VAR_A	DETPMU_X86_RBX
#define REG_VAR_B	DETPMU_X86_RBP
#define REG_VAR_C	(DETPMU_X86_R8 + 4)
#define REG_LEFT	(DETPMU_X86_R8 + 6)
#define REG_RESULT	DETPMU_X86_RAX
#define REG_STACK	DETPMU_X86_RSP
#define REG_NUMBER	DETPMU_X86_RAX
#define REG_ARGS	7, 6, 2, 10, 8, 9
#define NR_REGS		DETPMU_X86_NR_REGS
#define SYSCALL_SIZE	2
#elif defined(__powerpc__)
#define REG_VAR_A	14
#define REG_VAR_B	15
#define REG_VAR_C	16
#define REG_LEFT	18
#define REG_RESULT	3
#define REG_STACK	1
#define REG_NUMBER	0
#define REG_ARGS	3, 4, 5, 6, 7, 8
#define NR_REGS		DETPMU_PPC_NR_REGS
#define SYSCALL_SIZE	4
#define CR0_SO		0x10000000	/* the call has failed */
#endif

#endif /* SELFTESTS_ARCH_H */
