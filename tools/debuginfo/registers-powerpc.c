// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>

#include "debuginfo.h"

const char *const register_names[DETPMU_PPC_NR_REGS + 1] = {
	"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	"r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23",
	"r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31",
	[DETPMU_PPC_CTR] = "ctr",
	[DETPMU_PPC_LR] = "lr",
	[DETPMU_PPC_XER] = "xer",
	[DETPMU_PPC_CR] = "cr",
};

const unsigned int register_stack_pointer = 1;

#define DWARF_LR	65

size_t registers_for_dwarf(const struct detpmu_regs *regs, struct dwarf_register *list)
{
	int i;

	for (i = 0; i < 32; i++)
		list[i] = (struct dwarf_register){ i, regs->r[i] };
	list[i] = (struct dwarf_register){ DWARF_LR, regs->r[DETPMU_PPC_LR] };
	return i + 1;
}
