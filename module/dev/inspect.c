// SPDX-License-Identifier: GPL-2.0
/* A parked thread's registers, memory and files. */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/kdev_t.h>
#include <linux/mm.h>
#include <linux/nospec.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "dev.h"

static int check_parked(const struct detpmu_control *ctl)
{
	lockdep_assert_held(&ctl->mutex);
	lockdep_assert_held(&ctl->lock);

	if (ctl->end.reason || ctl->detached)
		return -ESRCH;
	if (ctl->phase != DETPMU_COLLECTED || !(ctl->report.flags & DETPMU_STATE_PARKED))
		return -EBUSY;
	return 0;
}

static int check_position(const struct detpmu_thread *t, const struct detpmu_set_regs *request)
{
	const struct detpmu_position *position = &request->position;

	if (request->flags != DETPMU_SET_POSITION)
		return request->flags || request->digest ||
		       memchr_inv(position, 0, sizeof(*position)) ? -EINVAL : 0;
	if (position->clock != t->config.plan.clock || position->reserved ||
	    (position->since && !t->clock.on_branches))
		return -EINVAL;
	if (position->count > DETPMU_MAX_COUNT)
		return -ERANGE;
	/* Values and samples are tied to what the thread has really run. */
	return t->config.plan.count || t->config.sampling.every ? -EOPNOTSUPP : 0;
}

int detpmu_inspect_set_regs(struct detpmu_thread *t, const struct detpmu_set_regs *request)
{
	struct detpmu_control *ctl = &t->ctl;
	int err = check_position(t, request);

	if (err)
		return err;
	if (mutex_lock_killable(&ctl->mutex))
		return -EINTR;
	spin_lock(&ctl->lock);
	err = check_parked(ctl) ?: detpmu_arch_merge_regs(&ctl->report.regs, &request->regs);
	if (!err) {
		/* A thread that is sent elsewhere no longer stands before its call. */
		ctl->at_call &= ctl->report.regs.pc == t->page->regs.pc;
		t->page->regs = ctl->report.regs;
		ctl->regs_changed = true;
	}
	if (!err && request->flags) {
		ctl->report.position = request->position;
		ctl->report.digest = request->digest;
		t->page->position = request->position;
		t->page->digest = request->digest;
		ctl->position_changed = true;
	}
	spin_unlock(&ctl->lock);
	mutex_unlock(&ctl->mutex);
	return err;
}

/* Until unlock_parked() the thread cannot run, so it cannot exec its way to privilege. */
static struct task_struct *lock_parked(struct detpmu_thread *t)
{
	struct task_struct *task;
	int err;

	if (mutex_lock_killable(&t->ctl.mutex))
		return ERR_PTR(-EINTR);
	spin_lock(&t->ctl.lock);
	err = check_parked(&t->ctl);
	task = err ? ERR_PTR(err) : get_task_struct(t->ctl.task);
	spin_unlock(&t->ctl.lock);
	if (err)
		mutex_unlock(&t->ctl.mutex);
	return task;
}

static void unlock_parked(struct detpmu_thread *t, struct task_struct *task)
{
	put_task_struct(task);
	mutex_unlock(&t->ctl.mutex);
}

static int transfer(struct task_struct *task, const struct detpmu_memory *request, bool write,
		    void *bounce)
{
	u32 length = min_t(u64, request->length, DETPMU_MAX_TRANSFER);
	char __user *buffer = u64_to_user_ptr(request->buffer);
	unsigned long address = request->address;
	unsigned int access = write ? FOLL_WRITE : 0;
	u32 done = 0;

	if (request->buffer != (unsigned long)request->buffer)
		return -EFAULT;
	if (request->address != address)
		return -EIO;
	if (request->flags & DETPMU_MEMORY_FORCE)
		access |= FOLL_FORCE;

	while (done < length && !fatal_signal_pending(current)) {
		u32 chunk = min_t(u32, length - done, PAGE_SIZE);
		u32 moved;

		if (write && copy_from_user(bounce, buffer + done, chunk))
			return done ? (int)done : -EFAULT;
		moved = access_process_vm(task, address + done, bounce, chunk, access);
		if (!write && copy_to_user(buffer + done, bounce, moved))
			return done ? (int)done : -EFAULT;
		done += moved;
		if (moved < chunk)
			return done ? (int)done : -EIO;
		cond_resched();
	}
	return done;
}

int detpmu_inspect_memory(struct detpmu_thread *t, const struct detpmu_memory *request, bool write)
{
	struct task_struct *task;
	void *bounce;
	int ret;

	if (request->flags & ~DETPMU_MEMORY_FORCE)
		return -EINVAL;

	task = lock_parked(t);
	if (IS_ERR(task))
		return PTR_ERR(task);
	bounce = kmalloc(min_t(u64, request->length, PAGE_SIZE), GFP_KERNEL);
	ret = bounce ? transfer(task, request, write, bounce) : -ENOMEM;
	kfree(bounce);
	unlock_parked(t, task);
	return ret;
}

/* Anywhere else, a thread that was sent on a detour would run wild with its signals held. */
int detpmu_inspect_call_site(struct detpmu_thread *t, u64 address)
{
	u8 code[DETPMU_ARCH_SYSCALL_SIZE];
	struct task_struct *task;
	int moved;

	if (!detpmu_arch_is_user_pc(address))
		return -EINVAL;
	task = lock_parked(t);
	if (IS_ERR(task))
		return PTR_ERR(task);
	moved = access_process_vm(task, address, code, sizeof(code), FOLL_FORCE);
	unlock_parked(t, task);
	return moved == sizeof(code) && detpmu_arch_is_syscall(code) ? 0 : -EINVAL;
}

struct file_search {
	struct detpmu_file *out;
	const siphash_key_t *key;
	struct file **held;	/* if not NULL, takes a reference */
};

/* Called for the first open descriptor that is no lower than the one sought. */
static int describe_file(const void *data, struct file *file, unsigned int fd)
{
	const struct file_search *search = data;
	const struct inode *inode = file_inode(file);
	struct detpmu_file *out = search->out;

	if (fd != out->fd)
		return -EBADF;
	out->id = siphash_1u64((unsigned long)file, search->key);
	out->inode = inode->i_ino;
	out->device = new_encode_dev(inode->i_sb->s_dev);
	out->rdev = new_encode_dev(inode->i_rdev);
	out->mode = inode->i_mode;
	out->flags = file->f_flags;
	out->magic = inode->i_sb->s_magic;
	if (search->held)
		*search->held = get_file(file);
	return 1;
}

static int find_file(struct task_struct *task, const struct file_search *search)
{
	unsigned int first;
	int ret = 0;

	task_lock(task);
	if (task->files) {
		/* iterate_fd() does not guard its index against speculation. */
		rcu_read_lock();
		first = array_index_nospec(search->out->fd, files_fdtable(task->files)->max_fds);
		rcu_read_unlock();
		ret = iterate_fd(task->files, first, describe_file, search);
	}
	task_unlock(task);
	return ret;
}

int detpmu_inspect_file(struct detpmu_thread *t, struct detpmu_file *request)
{
	struct file_search search = { request, &t->session->file_key };
	struct task_struct *task;
	int ret;

	if (request->reserved)
		return -EINVAL;
	if (request->fd < 0)
		return -EBADF;

	task = lock_parked(t);
	if (IS_ERR(task))
		return PTR_ERR(task);
	ret = find_file(task, &search);
	unlock_parked(t, task);
	return ret > 0 ? 0 : -EBADF;
}

/* The thread need not be parked, so it may be on its way to privilege. NULL if it has gone. */
static struct task_struct *hold_unparked(struct detpmu_thread *t)
{
	struct task_struct *task = NULL;

	spin_lock(&t->ctl.lock);
	if (t->ctl.task && !t->ctl.detached)
		task = get_task_struct(t->ctl.task);
	spin_unlock(&t->ctl.lock);
	return task;
}

/* Returns -EBUSY if what was read of @task since then must not be shown. */
static int release_unparked(struct detpmu_thread *t, struct task_struct *task)
{
	bool execs;

	/* An exec sets park.error, if at all, before it is over. */
	smp_rmb();
	execs = task->in_execve;
	/* Likewise. */
	smp_rmb();
	execs |= READ_ONCE(t->park.error) || !READ_ONCE(t->ctl.task);
	put_task_struct(task);
	return execs ? -EBUSY : 0;
}

struct file *detpmu_inspect_get_file(struct detpmu_thread *t, struct detpmu_file *request)
{
	struct file *file = ERR_PTR(-EBADF);
	struct file_search search = { request, &t->session->file_key, &file };
	struct task_struct *task;

	if (request->reserved)
		return ERR_PTR(-EINVAL);
	task = hold_unparked(t);
	if (!task)
		return ERR_PTR(-ESRCH);
	if (request->fd >= 0)
		find_file(task, &search);
	if (!release_unparked(t, task) || IS_ERR(file))
		return file;
	fput(file);
	return ERR_PTR(-EBUSY);
}

/* A switch saves them. */
static int get_vectors(struct task_struct *task, bool parked, struct detpmu_vectors *out)
{
#ifdef CONFIG_SMP
	/* Pairs with the release in finish_task(). */
	if (smp_load_acquire(&task->on_cpu))
		return -EAGAIN;
#endif
	return detpmu_arch_get_vectors(task, parked, out);
}

int detpmu_inspect_vectors(struct detpmu_thread *t, struct detpmu_vectors *request)
{
	struct task_struct *task;
	int err;

	if (request->flags)
		return -EINVAL;
	memset(&request->u, 0, sizeof(request->u));

	task = lock_parked(t);
	if (!IS_ERR(task)) {
		err = get_vectors(task, true, request);
		unlock_parked(t, task);
		return err;
	}
	if (PTR_ERR(task) != -EBUSY)
		return PTR_ERR(task);
	task = hold_unparked(t);
	if (!task)
		return -ESRCH;
	err = get_vectors(task, false, request);
	return release_unparked(t, task) ?: err;
}
