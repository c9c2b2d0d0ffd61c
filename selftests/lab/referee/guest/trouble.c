// SPDX-License-Identifier: GPL-2.0
/* Break the kernel on loading, in the way that "kind" names, for the lab to notice. */
#include <linux/irqflags.h>
#include <linux/module.h>
#include <linux/string.h>

static char *kind = "none";
module_param(kind, charp, 0);

static int *nowhere;

static int __init trouble_init(void)
{
	WARN_ON(!strcmp(kind, "warning"));
	if (!strcmp(kind, "oops"))
		return READ_ONCE(*READ_ONCE(nowhere));
	if (!strcmp(kind, "lockup")) {
		local_irq_disable();
		for (;;)
			asm volatile(".rept 250; nop; .endr");
	}
	return 0;
}
module_init(trouble_init);

static void __exit trouble_exit(void)
{
}
module_exit(trouble_exit);

MODULE_DESCRIPTION("Kernel failures for testing the detpmu lab");
MODULE_LICENSE("GPL");
