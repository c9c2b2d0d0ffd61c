// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "debuginfo.h"
#include "spin.h"

#define FRAME_REACH	512

void spin_step(struct spin *spin, const struct detpmu_regs *regs, const struct operand *operand)
{
	/* Only accesses are sure to be logged each time round. */
	if (operand->touch == TOUCH_NONE)
		return;
	if (operand->touch == TOUCH_UPDATE)
		spin->updated = true;
	if (operand->touch == TOUCH_WRITE) {
		uint64_t offset = operand_address(operand, regs) - regs->r[register_stack_pointer];

		spin->wrote |= offset + FRAME_REACH > 2 * FRAME_REACH;
	}
	if (!spin->first.pc)
		spin->first = *regs;
	else if (!memcmp(&spin->first, regs, sizeof(*regs)))
		spin->recurred = true;
}
