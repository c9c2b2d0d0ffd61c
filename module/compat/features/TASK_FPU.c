// SPDX-License-Identifier: GPL-2.0
#include <linux/sched.h>

static inline struct fpu *probe(struct task_struct *task)
{
	return x86_task_fpu(task);
}
