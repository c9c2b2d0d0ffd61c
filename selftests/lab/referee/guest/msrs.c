// SPDX-License-Identifier: GPL-2.0
/* Write each of "msrs" with its one of "values", and log what then reads back. */
#include <linux/module.h>
#include <asm/msr.h>

#define MAX_WRITES 16

static unsigned int msrs[MAX_WRITES], count;
static unsigned long values[MAX_WRITES];
module_param_array(msrs, uint, &count, 0);
module_param_array(values, ulong, NULL, 0);

static int __init msrs_init(void)
{
	unsigned int i;
	u64 value;

	for (i = 0; i < count; i++) {
		if (wrmsrl_safe(msrs[i], values[i]) || rdmsrl_safe(msrs[i], &value))
			pr_info("msr reads fault\n");
		else
			pr_info("msr reads %#llx\n", value);
	}
	return 0;
}
module_init(msrs_init);

MODULE_DESCRIPTION("Register accesses for testing the detpmu lab");
MODULE_LICENSE("GPL");
