// SPDX-License-Identifier: GPL-2.0
/* Break the kernel on loading, in the way that "kind" names, for the lab to notice. */
#include <linux/irqflags.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *kind = "none";
module_param(kind, charp, 0);

static int *nowhere;

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

/* Only the debug kernel notices these. */
static void quiet_trouble(void)
{
	int i;

	if (!strcmp(kind, "use-after-free")) {
		WRITE_ONCE(nowhere, kzalloc(sizeof(*nowhere), GFP_KERNEL));
		kfree(nowhere);
		pr_info("read %d\n", READ_ONCE(*READ_ONCE(nowhere)));
	} else if (!strcmp(kind, "lock-order")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	} else if (!strcmp(kind, "atomic-sleep")) {
		local_irq_disable();
		lock_both(&first, &second);
		local_irq_enable();
	} else if (!strcmp(kind, "leak")) {
		/* Several, since a stale pointer on some stack can hide one. */
		for (i = 0; i < 8; i++)
			WRITE_ONCE(nowhere, kzalloc(sizeof(*nowhere), GFP_KERNEL));
	}
}

static int __init trouble_init(void)
{
	quiet_trouble();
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
