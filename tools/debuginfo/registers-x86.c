// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>

#include "debuginfo.h"

const char *const register_names[DETPMU_X86_NR_REGS + 1] = {
	"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	[DETPMU_X86_RFLAGS] = "rflags",
	[DETPMU_X86_FS_BASE] = "fs_base",
	[DETPMU_X86_GS_BASE] = "gs_base",
};

const unsigned int register_stack_pointer = DETPMU_X86_RSP;

size_t registers_for_dwarf(const struct detpmu_regs *regs, struct dwarf_register *list)
{
	static const int first_eight[] = {
		DETPMU_X86_RAX, DETPMU_X86_RDX, DETPMU_X86_RCX, DETPMU_X86_RBX,
		DETPMU_X86_RSI, DETPMU_X86_RDI, DETPMU_X86_RBP, DETPMU_X86_RSP,
	};
	int i;

	for (i = 0; i < 16; i++)
		list[i] = (struct dwarf_register){ i, regs->r[i < 8 ? first_eight[i] : i] };
	list[i] = (struct dwarf_register){ i, regs->pc };
	return i + 1;
}
