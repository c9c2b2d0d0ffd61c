// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>

#include "registers.h"

const char *const register_names[DETPMU_X86_NR_REGS + 1] = {
	"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	[DETPMU_X86_RFLAGS] = "rflags",
	[DETPMU_X86_FS_BASE] = "fs_base",
	[DETPMU_X86_GS_BASE] = "gs_base",
};

const unsigned int register_stack_pointer = DETPMU_X86_RSP;
