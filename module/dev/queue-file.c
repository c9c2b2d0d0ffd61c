// SPDX-License-Identifier: GPL-2.0
/* The descriptor of a queue: beginning a plan, and waiting for its end. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "dev.h"

static int queue_run(struct detpmu_queue *queue, const struct detpmu_run_queue *run)
{
	ktime_t timeout = run->timeout_ns ? min_t(u64, run->timeout_ns, KTIME_MAX) : KTIME_MAX;
	bool waits = !(run->flags & DETPMU_RUN_NOWAIT);
	int err;

	if ((run->flags & ~DETPMU_RUN_NOWAIT) || (run->timeout_ns && !waits))
		return -EINVAL;
	err = detpmu_queue_begin(queue, waits);
	if (err || !waits)
		return err;

	err = wait_event_interruptible_hrtimeout(queue->ended, !READ_ONCE(queue->running), timeout);
	detpmu_queue_end(queue);
	/* Never restarted: that would begin another plan. */
	return err == -ERESTARTSYS ? -EINTR : err;
}

static long queue_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct detpmu_queue *queue = file->private_data;
	struct detpmu_run_queue run;

	switch (cmd) {
	case DETPMU_RUN_QUEUE:
		return COPY_IN(&run, (const void __user *)arg) ?: queue_run(queue, &run);
	case DETPMU_END_PLAN:
		if (arg)
			return -EINVAL;
		detpmu_queue_end(queue);
		return 0;
	default:
		return -ENOTTY;
	}
}

static __poll_t queue_poll(struct file *file, poll_table *table)
{
	struct detpmu_queue *queue = file->private_data;

	poll_wait(file, &queue->ended, table);
	return READ_ONCE(queue->running) ? 0 : DETPMU_POLL_STOP;
}

static int queue_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct detpmu_queue *queue = file->private_data;

	return detpmu_buffer_map(queue->buffer, vma);
}

static int queue_release(struct inode *inode, struct file *file)
{
	detpmu_queue_end(file->private_data);
	detpmu_queue_put(file->private_data);
	return 0;
}

static const struct file_operations queue_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = queue_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = queue_poll,
	.mmap = queue_mmap,
	.release = queue_release,
};

/* Returns the descriptor. */
int detpmu_queue_create(void __user *argp)
{
	struct detpmu_queue_config config;
	struct detpmu_queue *queue;
	int ret = COPY_IN(&config, argp);

	if (ret)
		return ret;
	queue = detpmu_queue_alloc(&config);
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	ret = COPY_OUT(argp, &config) ?:
	      anon_inode_getfd("[detpmu-queue]", &queue_fops, queue, O_RDWR | O_CLOEXEC);
	if (ret < 0)
		detpmu_queue_put(queue);
	return ret;
}

/* Returns the thread's number in the queue. */
int detpmu_register_in(struct detpmu_thread *t, int fd)
{
	struct file *file = fget(fd);
	int ret;

	if (!file)
		return -EBADF;
	if (file->f_op != &queue_fops) {
		ret = -EBADF;
	} else if (mutex_lock_killable(&t->ctl.mutex)) {
		ret = -EINTR;
	} else {
		ret = detpmu_queue_register(file->private_data, t);
		mutex_unlock(&t->ctl.mutex);
	}
	fput(file);
	return ret;
}
