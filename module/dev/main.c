// SPDX-License-Identifier: GPL-2.0
/* The module and its device. Loading it reserves nothing and hooks nothing. */
#include <linux/build_bug.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "hooks.h"

/* One layout for every word size and byte order. */
static_assert(sizeof(struct detpmu_position) == 24);
static_assert(sizeof(struct detpmu_info) == 120);
static_assert(offsetof(struct detpmu_profile, checks) == DETPMU_PROFILE_FIRST_SIZE);
static_assert(sizeof(struct detpmu_run) == 112);
static_assert(offsetof(struct detpmu_run, pc) == DETPMU_RUN_FIRST_SIZE);
static_assert(sizeof(struct detpmu_exits) == 136);
static_assert(sizeof(struct detpmu_call) == 72);
static_assert(sizeof(struct detpmu_file) == 48);
static_assert(sizeof(struct detpmu_step) == 416);
static_assert(sizeof(struct detpmu_arm) == 56);
static_assert(sizeof(struct detpmu_counts) == 200);
static_assert(offsetof(struct detpmu_state, regs) == 256);
static_assert(sizeof(struct detpmu_state) == 784);
static_assert(sizeof(struct detpmu_group) == 272);
static_assert(sizeof(struct detpmu_readers) == 648);
static_assert(sizeof(struct detpmu_sample) == 192);
static_assert(offsetof(struct detpmu_ring, tail) == 128);
static_assert(sizeof(struct detpmu_planned_turn) == 48);
static_assert(offsetof(struct detpmu_queue_ring, planned) == 128);

/* Read a structure that starts with its size, and has grown from @first_size to @size. */
int detpmu_copy_in(void *to, size_t first_size, size_t size, const void __user *from)
{
	u32 user_size;
	int err;

	if (get_user(user_size, (const u32 __user *)from))
		return -EFAULT;
	if (user_size < first_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(to, size, from, user_size);
	/* Another thread may have changed it since. */
	*(u32 *)to = user_size;
	return err;
}

/*
 * Write back a structure that detpmu_copy_in() read, and that still starts with the caller's size.
 * An older caller gets only the fields that it knows. A newer one's tail was found to be zero.
 */
int detpmu_copy_out(void __user *to, const void *from, size_t size)
{
	return copy_to_user(to, from, min_t(size_t, size, *(const u32 *)from)) ? -EFAULT : 0;
}

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "detpmu",
	.fops = &detpmu_session_fops,
	.mode = 0660,
};

static int __init detpmu_init(void)
{
	int err = detpmu_threads_init();

	if (err)
		return err;
	err = misc_register(&device);
	if (err)
		destroy_workqueue(detpmu_workqueue);
	return err;
}

static void __exit detpmu_exit(void)
{
	misc_deregister(&device);
	detpmu_hooks_exit();
	destroy_workqueue(detpmu_workqueue);
}

module_init(detpmu_init);
module_exit(detpmu_exit);

MODULE_DESCRIPTION("Stop a thread after exactly N user instructions");
MODULE_LICENSE("GPL");
