// SPDX-License-Identifier: GPL-2.0
/* The thread descriptor: what a controller can do to a thread. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "dev.h"

#define COMMAND_FLAGS	(DETPMU_RUN_NOWAIT | DETPMU_RUN_SKIP | DETPMU_RUN_RETRY)
#define DEBUG_FLAGS	(DETPMU_RUN_STEP | DETPMU_RUN_USER)

/* A thread that was let go has left the stop that was collected. */
static bool is_under_way(const struct detpmu_thread *t)
{
	enum detpmu_phase phase = READ_ONCE(t->ctl.phase);

	return phase == DETPMU_RUNNING || (phase == DETPMU_COLLECTED && READ_ONCE(t->ctl.detached));
}

static bool has_stop(const struct detpmu_thread *t)
{
	return !is_under_way(t) || READ_ONCE(t->ctl.end.reason) ||
	       test_bit(DETPMU_BLOCK_UNCOLLECTED, &t->activity.state);
}

/* Give the child of a CLONED stop a descriptor, which then owns it. */
static int hand_over_child(struct detpmu_thread *t)
{
	struct file *file;
	int fd;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = detpmu_control_open(t->ctl.child);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	t->ctl.child = NULL;
	t->ctl.report.u.cloned.fd = fd;
	fd_install(fd, file);
	return 0;
}

/* Returns the reason. */
static int show(struct detpmu_thread *t, const struct detpmu_state *stop)
{
	detpmu_thread_show(t, stop);
	if (test_bit(DETPMU_HAS_WOKEN, &t->activity.state) &&
	    test_and_clear_bit(DETPMU_HAS_WOKEN, &t->activity.state))
		t->page->flags |= DETPMU_STATE_WOKE;
	return t->page->reason;
}

/* Returns the reason, or DETPMU_EXIT_NONE if another controller has resumed the thread. */
static int collect(struct detpmu_thread *t)
{
	int ret;

	lockdep_assert_held(&t->ctl.mutex);

	spin_lock(&t->ctl.lock);
	if (t->ctl.child) {
		/* The thread leaves its report alone until the next run. */
		spin_unlock(&t->ctl.lock);
		ret = hand_over_child(t);
		if (ret)
			return ret;
		spin_lock(&t->ctl.lock);
	}

	if (t->ctl.phase == DETPMU_STOPPED) {
		ret = show(t, &t->ctl.report);
		WRITE_ONCE(t->ctl.phase, DETPMU_COLLECTED);
	} else if (t->ctl.end.reason && t->ctl.phase != DETPMU_FINISHED) {
		ret = show(t, &t->ctl.end);
		WRITE_ONCE(t->ctl.phase, DETPMU_FINISHED);
	} else if (!is_under_way(t)) {
		ret = t->page->reason;
	} else if (test_and_clear_bit(DETPMU_BLOCK_UNCOLLECTED, &t->activity.state)) {
		ret = show(t, &t->activity.report);
	} else {
		ret = DETPMU_EXIT_NONE;
	}
	spin_unlock(&t->ctl.lock);
	return ret;
}

/* A @timeout of KTIME_MAX is none. */
static int control_wait(struct detpmu_thread *t, ktime_t timeout)
{
	int ret;

	do {
		if (timeout == KTIME_MAX)
			ret = wait_event_interruptible(t->ctl.stopped, has_stop(t));
		else
			ret = wait_event_interruptible_hrtimeout(t->ctl.stopped, has_stop(t),
								 timeout);
		if (ret == -ETIME)
			return ret;
		/* Never restarted: DETPMU_RUN would find the thread running. */
		if (ret || mutex_lock_killable(&t->ctl.mutex))
			return -EINTR;
		ret = collect(t);
		mutex_unlock(&t->ctl.mutex);
	} while (ret == DETPMU_EXIT_NONE);
	return ret;
}

static int resume(struct detpmu_thread *t, struct detpmu_command *command, bool waits)
{
	int err;

	if (mutex_lock_killable(&t->ctl.mutex))
		return -EINTR;
	spin_lock(&t->ctl.lock);
	err = detpmu_check_stopped(t) ?: detpmu_place_command(t, command);
	if (!err) {
		t->ctl.command = *command;
		WRITE_ONCE(t->ctl.phase, DETPMU_RUNNING);
	}
	spin_unlock(&t->ctl.lock);
	mutex_unlock(&t->ctl.mutex);

	if (!err)
		detpmu_wake_parked(t, waits);
	return err;
}

static bool is_valid_watch(const struct detpmu_watch *watch)
{
	if (!watch->length)
		return !watch->address && !watch->flags;
	return is_power_of_2(watch->length) && watch->length <= sizeof(u64) &&
	       IS_ALIGNED(watch->address, watch->length) && watch->address < TASK_SIZE_MAX &&
	       !(watch->flags & ~DETPMU_WATCH_READS);
}

/* Take what only a debugger asks for. */
static int parse_debugging(const struct detpmu_thread *t, struct detpmu_command *command,
			   const struct detpmu_run *run)
{
	bool watches = memchr_inv(run->watches, 0, sizeof(run->watches));
	unsigned int i;

	if (likely(!(run->flags & DEBUG_FLAGS)))
		return watches ? -EINVAL : 0;
	if ((run->flags & DETPMU_RUN_STEP) &&
	    (run->target.count || run->target.since || run->pc ||
	     (run->flags & DETPMU_TARGET_FLAGS)))
		return -EINVAL;
	if ((run->flags & DETPMU_RUN_USER) && !(t->config.exits & DETPMU_EXITS_SIGNALS))
		return -EINVAL;
	for (i = 0; i < DETPMU_MAX_WATCHES; i++) {
		if (!is_valid_watch(&run->watches[i]))
			return -EINVAL;
	}
	if (watches && !DETPMU_ARCH_WATCHES)
		return -EOPNOTSUPP;
	command->target.flags |= run->flags & DEBUG_FLAGS;
	memcpy(command->watches, run->watches, sizeof(run->watches));
	return 0;
}

static int control_run(struct detpmu_thread *t, const void __user *argp)
{
	struct detpmu_command command = {};
	struct detpmu_run run;
	bool waits;
	int err;

	err = detpmu_copy_in(&run, DETPMU_RUN_FIRST_SIZE, sizeof(run), argp) ?:
	      detpmu_parse_target(t, &command.target, run.flags & ~(COMMAND_FLAGS | DEBUG_FLAGS),
				  &run.target, run.margin) ?:
	      parse_debugging(t, &command, &run);
	if (err)
		return err;
	waits = !(run.flags & DETPMU_RUN_NOWAIT);
	detpmu_parse_hint(t, &command.target, run.pc);
	command.skip = run.flags & DETPMU_RUN_SKIP;
	command.retry = run.flags & DETPMU_RUN_RETRY;
	command.result = run.result;
	if ((run.result && !command.skip) || (run.timeout_ns && !waits))
		return -EINVAL;

	err = resume(t, &command, waits);
	if (err || !waits)
		return err;
	return control_wait(t, run.timeout_ns ? min_t(u64, run.timeout_ns, KTIME_MAX) : KTIME_MAX);
}

static int control_call(struct detpmu_thread *t, const void __user *argp)
{
	struct detpmu_command command = { .target.at.count = DETPMU_FOREVER, .detour = true };
	int err;

	err = COPY_IN(&command.call, argp);
	if (err)
		return err;
	if ((command.call.flags & ~DETPMU_CALL_NOBLOCK) || command.call.nr >= DETPMU_MAX_CALLS)
		return -EINVAL;
	if (command.call.address)
		err = detpmu_inspect_call_site(t, command.call.address);
	return err ?: resume(t, &command, true) ?: control_wait(t, KTIME_MAX);
}

/* The mutex keeps the thread parked until any transfer is over, and @detached bars the next. */
static int control_detach(struct detpmu_thread *t)
{
	if (mutex_lock_killable(&t->ctl.mutex))
		return -EINTR;
	spin_lock(&t->ctl.lock);
	WRITE_ONCE(t->ctl.detached, true);
	spin_unlock(&t->ctl.lock);
	mutex_unlock(&t->ctl.mutex);

	detpmu_thread_release(t);
	return 0;
}

/* The requests that take no argument. */
static int control_request(struct detpmu_thread *t, unsigned int cmd)
{
	if (READ_ONCE(t->ctl.end.reason))
		return -ESRCH;
	if (cmd == DETPMU_DETACH)
		return control_detach(t);

	if (cmd == DETPMU_INTERRUPT)
		detpmu_thread_request(t, DETPMU_REQUEST_INTERRUPT);
	else
		detpmu_call_cancel(t);
	return 0;
}

static int control_copy_file(struct detpmu_thread *t, void __user *argp)
{
	struct detpmu_file request;
	struct file *file;
	int ret = COPY_IN(&request, argp);

	if (ret)
		return ret;
	file = detpmu_inspect_get_file(t, &request);
	if (IS_ERR(file))
		return PTR_ERR(file);
	ret = COPY_OUT(argp, &request) ?: detpmu_receive_fd(file, O_CLOEXEC);
	fput(file);
	return ret;
}

static int control_get_vectors(struct detpmu_thread *t, void __user *argp)
{
	struct detpmu_vectors *vectors = kmalloc(sizeof(*vectors), GFP_KERNEL);
	int err;

	if (!vectors)
		return -ENOMEM;
	err = COPY_IN(vectors, argp) ?: detpmu_inspect_vectors(t, vectors) ?:
	      COPY_OUT(argp, vectors);
	kfree(vectors);
	return err;
}

static long control_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	bool for_self = cmd == DETPMU_ARM || cmd == DETPMU_GET_COUNTS || cmd == DETPMU_PAUSE;
	struct detpmu_thread *t = file->private_data;
	void __user *argp = (void __user *)arg;
	union {
		struct detpmu_file file;
		struct detpmu_set_regs regs;
		struct detpmu_memory memory;
		struct detpmu_register registration;
	} u;

	if (cmd < DETPMU_RUN || cmd > DETPMU_REGISTER)
		return -ENOTTY;
	if (for_self != detpmu_is_self(t))
		return -EOPNOTSUPP;

	switch (cmd) {
	case DETPMU_RUN:
		return control_run(t, argp);
	case DETPMU_WAIT:
		return arg ? -EINVAL : control_wait(t, KTIME_MAX);
	case DETPMU_CALL:
		return control_call(t, argp);
	case DETPMU_INTERRUPT:
	case DETPMU_CANCEL:
	case DETPMU_DETACH:
		return arg ? -EINVAL : control_request(t, cmd);
	case DETPMU_GET_FILE:
		return COPY_IN(&u.file, argp) ?: detpmu_inspect_file(t, &u.file) ?:
		       COPY_OUT(argp, &u.file);
	case DETPMU_COPY_FILE:
		return control_copy_file(t, argp);
	case DETPMU_GET_VECTORS:
		return control_get_vectors(t, argp);
	case DETPMU_REGISTER:
		return COPY_IN(&u.registration, argp) ?:
		       detpmu_register_in(t, u.registration.queue);
	case DETPMU_SET_REGS:
		return detpmu_copy_in(&u.regs, DETPMU_SET_REGS_FIRST_SIZE, sizeof(u.regs), argp) ?:
		       detpmu_inspect_set_regs(t, &u.regs);
	case DETPMU_READ_MEMORY:
	case DETPMU_WRITE_MEMORY:
		return COPY_IN(&u.memory, argp) ?:
		       detpmu_inspect_memory(t, &u.memory, cmd == DETPMU_WRITE_MEMORY);
	default:
		return for_self ? detpmu_self_ioctl(t, cmd, arg) : -ENOTTY;
	}
}

static __poll_t control_poll(struct file *file, poll_table *table)
{
	struct detpmu_thread *t = file->private_data;
	enum detpmu_phase phase;

	poll_wait(file, &t->ctl.stopped, table);
	if (!has_stop(t))
		return 0;
	phase = READ_ONCE(t->ctl.phase);
	if (phase == DETPMU_FINISHED ||
	    (phase == DETPMU_COLLECTED && !READ_ONCE(t->ctl.end.reason)))
		return DETPMU_POLL_STOP;
	return DETPMU_POLL_NEWS;
}

static int control_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct detpmu_thread *t = file->private_data;

	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	if (vma->vm_pgoff || vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(t->page));
}

static int control_release(struct inode *inode, struct file *file)
{
	struct detpmu_thread *t = file->private_data;

	xa_cmpxchg(&t->session->unattached, t->id, t, NULL, 0);
	detpmu_queue_unregister(t);
	detpmu_thread_close(t);
	return 0;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = control_poll,
	.mmap = control_mmap,
	.release = control_release,
};

/* On success the file takes over the caller's reference. */
struct file *detpmu_control_open(struct detpmu_thread *t)
{
	if (!t->page)
		t->page = (struct detpmu_state *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!t->page)
		return ERR_PTR(-ENOMEM);
	if (t->flags & DETPMU_THREAD_READABLE)
		t->clock.counters.readers = (void *)t->page + DETPMU_READERS_OFFSET;
	return anon_inode_getfile("[detpmu-thread]", &control_fops, t, O_RDWR);
}
