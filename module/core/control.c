// SPDX-License-Identifier: GPL-2.0
/* The thread descriptor: what a controller can do to a thread. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "core.h"

#define TARGET_FLAGS	(DETPMU_RUN_MARGIN | DETPMU_RUN_INEXACT | DETPMU_RUN_RELATIVE)

int detpmu_parse_target(struct detpmu_thread *t, struct detpmu_target *target, u32 flags,
			const struct detpmu_position *position, u64 margin)
{
	u32 known = TARGET_FLAGS | (detpmu_is_self(t) ? 0 : DETPMU_RUN_TRACE);

	if ((flags & ~known) || position->clock != t->clock.recipe.plan.clock ||
	    position->reserved || (position->since && !detpmu_ticks_on_branches(t)) ||
	    (margin && !(flags & DETPMU_RUN_MARGIN)))
		return -EINVAL;
	if ((position->count > DETPMU_MAX_COUNT && position->count != DETPMU_FOREVER) ||
	    position->since > DETPMU_MAX_COUNT)
		return -ERANGE;
	if ((flags & DETPMU_RUN_TRACE) && !detpmu_ring_holds_steps(t->clock.recipe.ring))
		return -ENXIO;

	*target = (struct detpmu_target){ { position->count, position->since }, .flags = flags };
	if (flags & DETPMU_RUN_INEXACT)
		target->margin = 0;
	else if (flags & DETPMU_RUN_MARGIN)
		target->margin = margin;
	else
		target->margin = atomic_read(&t->session->margin);
	return 0;
}

/* The thread stands at @here, or with @passed is already on its way from there. */
int detpmu_place_target(struct detpmu_target *target, struct detpmu_point here, bool passed)
{
	struct detpmu_point *at = &target->at;

	if (at->count == DETPMU_FOREVER)
		return 0;
	if (target->flags & DETPMU_RUN_RELATIVE) {
		if (!at->count && here.since == DETPMU_SINCE_UNKNOWN)
			return -ERANGE;
		at->since += at->count ? 0 : here.since;
		at->count += here.count;
	}
	if (at->count > DETPMU_MAX_COUNT || at->since > DETPMU_MAX_COUNT)
		return -ERANGE;
	return (passed ? detpmu_before(here, *at) : !detpmu_before(*at, here)) ? 0 : -ERANGE;
}

void detpmu_name_thread(const struct detpmu_thread *t, struct detpmu_state *state)
{
	lockdep_assert_held(&t->lock);

	state->tid = pid_vnr(t->tid);
	state->pid = pid_vnr(t->pid);
	state->own_tid = pid_nr_ns(t->tid, ns_of_pid(t->tid));
	state->own_pid = pid_nr_ns(t->pid, ns_of_pid(t->pid));
}

/* A thread that was let go has left the stop that was collected. */
static bool is_under_way(const struct detpmu_thread *t)
{
	enum detpmu_phase phase = READ_ONCE(t->phase);

	return phase == DETPMU_RUNNING || (phase == DETPMU_COLLECTED && READ_ONCE(t->spared));
}

static bool has_stop(const struct detpmu_thread *t)
{
	return !is_under_way(t) || READ_ONCE(t->end.reason) ||
	       test_bit(DETPMU_SIGN_BLOCKED, &t->signs);
}

/* Give the child of a CLONED stop a descriptor, which then owns it. */
static int hand_over_child(struct detpmu_thread *t)
{
	struct file *file;
	int fd;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = detpmu_control_open(t->child);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	t->child = NULL;
	t->report.u.cloned.fd = fd;
	fd_install(fd, file);
	return 0;
}

static void describe_end(const struct detpmu_thread *t, struct detpmu_state *state)
{
	memset(state, 0, sizeof(*state));
	state->reason = t->end.reason;
	state->backend = t->session->backend;
	state->doubts = t->end.doubts;
	state->position = detpmu_export(t, t->end.position);
	state->values = t->end.values;
	state->digest = t->call.digest;
	state->cost = t->end.cost;
	if (t->end.reason == DETPMU_EXIT_EXITED)
		state->u.exited.status = t->end.code;
	else
		state->u.detached.error = t->end.code;
}

/* Copy @stop, or with NULL the thread's end, into the state page. Returns the reason. */
static int show(struct detpmu_thread *t, const struct detpmu_state *stop)
{
	if (stop)
		*t->page = *stop;
	else
		describe_end(t, t->page);
	detpmu_name_thread(t, t->page);
	if (test_bit(DETPMU_SIGN_WOKE, &t->signs) &&
	    test_and_clear_bit(DETPMU_SIGN_WOKE, &t->signs))
		t->page->flags |= DETPMU_STATE_WOKE;
	return t->page->reason;
}

/* Returns the reason, or DETPMU_EXIT_NONE if another controller has resumed the thread. */
static int collect(struct detpmu_thread *t)
{
	int ret;

	lockdep_assert_held(&t->mutex);

	spin_lock(&t->lock);
	if (t->child) {
		/* The thread leaves its report alone until the next run. */
		spin_unlock(&t->lock);
		ret = hand_over_child(t);
		if (ret)
			return ret;
		spin_lock(&t->lock);
	}

	if (t->phase == DETPMU_STOPPED) {
		ret = show(t, &t->report);
		WRITE_ONCE(t->phase, DETPMU_COLLECTED);
	} else if (t->end.reason && t->phase != DETPMU_FINISHED) {
		ret = show(t, NULL);
		WRITE_ONCE(t->phase, DETPMU_FINISHED);
	} else if (!is_under_way(t)) {
		ret = t->page->reason;
	} else if (test_and_clear_bit(DETPMU_SIGN_BLOCKED, &t->signs)) {
		ret = show(t, &t->sleep.report);
	} else {
		ret = DETPMU_EXIT_NONE;
	}
	spin_unlock(&t->lock);
	return ret;
}

/* A @timeout of KTIME_MAX is none. */
static int control_wait(struct detpmu_thread *t, ktime_t timeout)
{
	int ret;

	do {
		if (timeout == KTIME_MAX)
			ret = wait_event_interruptible(t->stopped, has_stop(t));
		else
			ret = wait_event_interruptible_hrtimeout(t->stopped, has_stop(t), timeout);
		if (ret == -ETIME)
			return ret;
		/* Never restarted: DETPMU_RUN would find the thread running. */
		if (ret || mutex_lock_killable(&t->mutex))
			return -EINTR;
		ret = collect(t);
		mutex_unlock(&t->mutex);
	} while (ret == DETPMU_EXIT_NONE);
	return ret;
}

/* Whether @command suits the stop at which the thread stands. Completes it. */
static int place_command(const struct detpmu_thread *t, struct detpmu_command *command)
{
	const struct detpmu_state *stop = &t->report;
	struct detpmu_point here = { stop->position.count, stop->position.since };
	bool parked = stop->flags & DETPMU_STATE_PARKED;

	if (t->phase == DETPMU_FINISHED || t->spared)
		return -ESRCH;
	if (t->phase != DETPMU_COLLECTED)
		return -EBUSY;
	if (command->detour) {
		if (!parked || t->at_restart)
			return -EBUSY;
		if (t->at_call == !!command->call.address)
			return -EINVAL;
		command->call.address = command->call.address ?: stop->regs.pc;
		return stop->flags & DETPMU_STATE_FOREIGN ? -EOPNOTSUPP : 0;
	}
	if (command->skip && !(parked && (t->at_call || t->at_fault)))
		return -EINVAL;
	/* A thread that is not parked has a system call to finish. */
	return detpmu_place_target(&command->target, here, !parked || t->at_call || command->skip);
}

static int resume(struct detpmu_thread *t, struct detpmu_command *command, bool waits)
{
	int err;

	if (mutex_lock_killable(&t->mutex))
		return -EINTR;
	spin_lock(&t->lock);
	err = place_command(t, command);
	if (!err) {
		t->command = *command;
		WRITE_ONCE(t->phase, DETPMU_RUNNING);
	}
	spin_unlock(&t->lock);
	mutex_unlock(&t->mutex);

	if (!err && waits)
		__wake_up_sync_key(&t->resumed, TASK_NORMAL, NULL);
	else if (!err)
		wake_up(&t->resumed);
	return err;
}

/* A hit is placed by the counter alone, and only an instruction counter can do that. */
static bool takes_hint(const struct detpmu_thread *t, const struct detpmu_run *run)
{
	return t->clock.pmu->counts && !detpmu_ticks_on_branches(t) &&
	       !(run->flags & (DETPMU_RUN_INEXACT | DETPMU_RUN_TRACE)) &&
	       run->target.count != DETPMU_FOREVER && detpmu_arch_is_user_pc(run->pc);
}

static int control_run(struct detpmu_thread *t, const void __user *argp)
{
	struct detpmu_command command = {};
	struct detpmu_run run;
	bool waits;
	int err;

	err = detpmu_copy_in_grown(&run, DETPMU_RUN_FIRST_SIZE, sizeof(run), argp) ?:
	      detpmu_parse_target(t, &command.target,
				  run.flags & ~(DETPMU_RUN_NOWAIT | DETPMU_RUN_SKIP), &run.target,
				  run.margin);
	if (err)
		return err;
	waits = !(run.flags & DETPMU_RUN_NOWAIT);
	command.target.pc = takes_hint(t, &run) ? run.pc : 0;
	command.skip = run.flags & DETPMU_RUN_SKIP;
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

	err = detpmu_copy_in(&command.call, sizeof(command.call), argp);
	if (err)
		return err;
	if ((command.call.flags & ~DETPMU_CALL_NOBLOCK) || command.call.nr >= DETPMU_MAX_CALLS)
		return -EINVAL;
	if (command.call.address)
		err = detpmu_inspect_call_site(t, command.call.address);
	return err ?: resume(t, &command, true) ?: control_wait(t, KTIME_MAX);
}

/* The mutex keeps the thread parked until any transfer is over, and @spared bars the next. */
static int control_detach(struct detpmu_thread *t)
{
	if (mutex_lock_killable(&t->mutex))
		return -EINTR;
	spin_lock(&t->lock);
	WRITE_ONCE(t->spared, true);
	spin_unlock(&t->lock);
	mutex_unlock(&t->mutex);

	detpmu_thread_release(t);
	return 0;
}

/* The requests that take no argument. */
static int control_request(struct detpmu_thread *t, unsigned int cmd)
{
	if (READ_ONCE(t->end.reason))
		return -ESRCH;
	if (cmd == DETPMU_DETACH)
		return control_detach(t);

	if (cmd == DETPMU_INTERRUPT)
		detpmu_thread_request(t, DETPMU_REQUEST_INTERRUPT);
	else
		detpmu_call_cancel(t);
	return 0;
}

int detpmu_check_parked(const struct detpmu_thread *t)
{
	lockdep_assert_held(&t->mutex);
	lockdep_assert_held(&t->lock);

	if (t->end.reason || t->spared)
		return -ESRCH;
	if (t->phase != DETPMU_COLLECTED || !(t->report.flags & DETPMU_STATE_PARKED))
		return -EBUSY;
	return 0;
}

static int control_set_regs(struct detpmu_thread *t, const void __user *argp)
{
	struct detpmu_set_regs request;
	int err;

	err = detpmu_copy_in(&request, sizeof(request), argp);
	if (err)
		return err;
	if (request.flags)
		return -EINVAL;

	if (mutex_lock_killable(&t->mutex))
		return -EINTR;
	spin_lock(&t->lock);
	err = detpmu_check_parked(t) ?: detpmu_arch_merge_regs(&t->report.regs, &request.regs);
	if (!err) {
		/* A thread that is sent elsewhere no longer stands before its call. */
		t->at_call &= t->report.regs.pc == t->page->regs.pc;
		t->page->regs = t->report.regs;
		t->regs_changed = true;
	}
	spin_unlock(&t->lock);
	mutex_unlock(&t->mutex);
	return err;
}

static long control_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct detpmu_thread *t = file->private_data;
	void __user *argp = (void __user *)arg;
	bool self = detpmu_is_self(t);

	switch (cmd) {
	case DETPMU_RUN:
		return self ? -EOPNOTSUPP : control_run(t, argp);
	case DETPMU_WAIT:
		return self ? -EOPNOTSUPP : arg ? -EINVAL : control_wait(t, KTIME_MAX);
	case DETPMU_CALL:
		return self ? -EOPNOTSUPP : control_call(t, argp);
	case DETPMU_INTERRUPT:
	case DETPMU_CANCEL:
	case DETPMU_DETACH:
		return self ? -EOPNOTSUPP : arg ? -EINVAL : control_request(t, cmd);
	case DETPMU_GET_FILE:
		return self ? -EOPNOTSUPP : detpmu_inspect_file(t, argp);
	case DETPMU_SET_REGS:
		return self ? -EOPNOTSUPP : control_set_regs(t, argp);
	case DETPMU_READ_MEMORY:
	case DETPMU_WRITE_MEMORY:
		return self ? -EOPNOTSUPP : detpmu_inspect_memory(t, argp,
								  cmd == DETPMU_WRITE_MEMORY);
	case DETPMU_ARM:
		return self ? detpmu_self_arm(t, argp) : -EOPNOTSUPP;
	case DETPMU_GET_COUNTS:
		return self ? detpmu_self_counts(t, argp) : -EOPNOTSUPP;
	case DETPMU_PAUSE:
		return self ? detpmu_self_pause(t, arg) : -EOPNOTSUPP;
	default:
		return -ENOTTY;
	}
}

static __poll_t control_poll(struct file *file, poll_table *table)
{
	struct detpmu_thread *t = file->private_data;
	enum detpmu_phase phase;

	poll_wait(file, &t->stopped, table);
	if (!has_stop(t))
		return 0;
	phase = READ_ONCE(t->phase);
	if (phase == DETPMU_FINISHED || (phase == DETPMU_COLLECTED && !READ_ONCE(t->end.reason)))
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

	xa_cmpxchg(&t->session->vacant, t->id, t, NULL, 0);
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
	return anon_inode_getfile("[detpmu-thread]", &control_fops, t, O_RDWR);
}
