// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <asm/msr.h>

static inline void probe(void)
{
	wrmsrq(0, 0);
}
