// SPDX-License-Identifier: GPL-2.0
/* Passes on every supported kernel, and on no older one. */
#include <linux/sched.h>
#include <linux/task_work.h>

static inline bool probe(void)
{
	return task_work_pending(current) && TASK_FREEZABLE;
}
