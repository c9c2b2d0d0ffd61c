// SPDX-License-Identifier: GPL-2.0
/* A session: one open of the device, with its back end, its profile and its vacant threads. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "core.h"

/* Until calibration has seen some interrupts. */
#define FIRST_MARGIN	16

#define SELF_FLAGS	(DETPMU_THREAD_PROBE | DETPMU_THREAD_READABLE)
#define THREAD_FLAGS	(DETPMU_THREAD_KILL_ON_CLOSE | DETPMU_THREAD_AT_EXEC | \
			 DETPMU_THREAD_SELF | SELF_FLAGS)

static void raise_to(atomic_t *value, int floor)
{
	int old = atomic_read(value);

	while (old < floor && !atomic_try_cmpxchg(value, &old, floor))
		;
}

/* Keep the margin half as large again as any skid. Safe in an NMI. */
void detpmu_session_saw_skid(struct detpmu_session *session, u64 skid)
{
	u32 seen = min_t(u64, skid, DETPMU_MAX_LEARNED_MARGIN);

	raise_to(&session->max_skid, seen);
	raise_to(&session->margin, min(seen + seen / 2 + FIRST_MARGIN, DETPMU_MAX_LEARNED_MARGIN));
}

static int session_info(void __user *argp)
{
	struct detpmu_info info;
	int err;

	err = detpmu_copy_in(&info, sizeof(info), argp);
	if (err)
		return err;

	info = (struct detpmu_info) {
		.size = info.size,
		.state_size = PAGE_SIZE,
	};
	detpmu_backend_describe(&info);
	return detpmu_copy_out(argp, &info, sizeof(info));
}

static int session_cpu(void __user *argp)
{
	struct detpmu_cpu cpu;
	int ret;

	ret = detpmu_copy_in(&cpu, sizeof(cpu), argp);
	if (ret)
		return ret;
	if (cpu.reserved)
		return -EINVAL;

	ret = detpmu_backend_core_type(cpu.cpu);
	if (ret < 0)
		return ret;
	cpu.core_type = ret;
	return detpmu_copy_out(argp, &cpu, sizeof(cpu));
}

static int set_up(struct detpmu_session *session, const struct detpmu_setup *setup)
{
	struct detpmu_plan *plan = &session->recipe.plan;
	const struct detpmu_pmu *pmu;
	int err;

	if (session->pmu)
		return -EALREADY;
	pmu = detpmu_backend_get(setup->backend);
	if (IS_ERR(pmu))
		return PTR_ERR(pmu);

	plan->clock = setup->clock;
	plan->layout.workarounds = !(setup->flags & DETPMU_SETUP_NO_WORKAROUNDS);
	err = detpmu_backend_plan(pmu, plan, NULL);
	if (err) {
		detpmu_backend_put(pmu);
		return err;
	}
	session->backend = setup->backend;
	session->pmu = pmu;
	atomic_set(&session->margin, pmu->counts ? FIRST_MARGIN : 0);
	return 0;
}

static int session_setup(struct detpmu_session *session, const void __user *argp)
{
	struct detpmu_setup setup;
	int err;

	err = detpmu_copy_in(&setup, sizeof(setup), argp);
	if (err)
		return err;
	if ((setup.flags & ~DETPMU_SETUP_NO_WORKAROUNDS) || setup.backend == DETPMU_BACKEND_AUTO ||
	    setup.backend > DETPMU_BACKEND_STEP || setup.clock > DETPMU_CLOCK_BRANCHES)
		return -EINVAL;

	mutex_lock(&session->mutex);
	err = set_up(session, &setup);
	mutex_unlock(&session->mutex);
	return err;
}

static int session_set_group(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_group group;
	struct detpmu_plan plan;
	int err;

	err = detpmu_copy_in(&group, sizeof(group), argp) ?: detpmu_group_check(&group);
	if (err)
		return err;

	mutex_lock(&session->mutex);
	plan = session->recipe.plan;
	err = session->pmu ? detpmu_backend_plan(session->pmu, &plan, &group) : -ENXIO;
	if (!err) {
		session->recipe.plan = plan;
		session->recipe.profile.exact_events = 0;
	}
	mutex_unlock(&session->mutex);

	if (err && err != -ENOSPC)
		return err;
	return detpmu_copy_out(argp, &group, sizeof(group)) ?: err;
}

static int session_set_sampling(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_sampling sampling;
	struct detpmu_ring_buffer *ring;
	int err;

	err = detpmu_copy_in(&sampling, sizeof(sampling), argp);
	if (err)
		return err;
	ring = detpmu_ring_alloc(&sampling, &session->sampled);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	err = detpmu_copy_out(argp, &sampling, sizeof(sampling));

	mutex_lock(&session->mutex);
	if (!err && (!session->pmu || session->recipe.ring))
		err = session->pmu ? -EALREADY : -ENXIO;
	if (!err) {
		/* Pairs with ring_of(), which takes no lock. */
		smp_store_release(&session->recipe.ring, ring);
	}
	mutex_unlock(&session->mutex);

	if (err)
		detpmu_ring_free(ring);
	return err;
}

/* Returns -ENXIO before DETPMU_SETUP. */
static int read_profile(struct detpmu_session *session, struct detpmu_profile *profile)
{
	int err;

	mutex_lock(&session->mutex);
	err = session->pmu ? 0 : -ENXIO;
	*profile = session->recipe.profile;
	mutex_unlock(&session->mutex);

	profile->margin = atomic_read(&session->margin);
	profile->max_skid = atomic_read(&session->max_skid);
	return err;
}

static int session_get_profile(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_profile request, profile;
	int err;

	err = detpmu_copy_in(&request, sizeof(request), argp);
	if (err)
		return err;
	if (request.flags || request.reserved)
		return -EINVAL;

	err = read_profile(session, &profile);
	profile.size = request.size;
	return err ?: detpmu_copy_out(argp, &profile, sizeof(profile));
}

static bool is_weight(s32 weight)
{
	return weight >= -DETPMU_MAX_WEIGHT && weight <= DETPMU_MAX_WEIGHT;
}

static int session_set_profile(struct detpmu_session *session, const void __user *argp)
{
	struct detpmu_profile profile;
	int err;

	err = detpmu_copy_in(&profile, sizeof(profile), argp);
	if (err)
		return err;
	if (profile.flags || profile.reserved)
		return -EINVAL;
	if (!is_weight(profile.trap_weight) || !is_weight(profile.syscall_weight) ||
	    !is_weight(profile.breakpoint_weight) || profile.margin > DETPMU_MAX_LEARNED_MARGIN ||
	    profile.max_skid > DETPMU_MAX_LEARNED_MARGIN)
		return -ERANGE;

	mutex_lock(&session->mutex);
	if (session->pmu) {
		session->recipe.profile = profile;
		atomic_set(&session->margin, profile.margin);
		atomic_set(&session->max_skid, profile.max_skid);
	} else {
		err = -ENXIO;
	}
	mutex_unlock(&session->mutex);
	return err;
}

static int session_set_exits(struct detpmu_session *session, const void __user *argp)
{
	struct detpmu_exits exits;
	unsigned int i;
	int err;

	err = detpmu_copy_in(&exits, sizeof(exits), argp);
	if (err)
		return err;
	if (exits.flags & ~(DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS))
		return -EINVAL;

	mutex_lock(&session->mutex);
	session->recipe.exits = exits.flags;
	for (i = 0; i < ARRAY_SIZE(exits.calls); i++)
		WRITE_ONCE(session->calls[i], exits.calls[i]);
	WRITE_ONCE(session->chooses_calls, !!memchr_inv(exits.calls, 0, sizeof(exits.calls)));
	mutex_unlock(&session->mutex);
	return 0;
}

static bool thread_flags_valid(u32 flags)
{
	if (flags & ~THREAD_FLAGS)
		return false;
	if (flags & DETPMU_THREAD_SELF)
		return !(flags & (DETPMU_THREAD_KILL_ON_CLOSE | DETPMU_THREAD_AT_EXEC));
	return !(flags & SELF_FLAGS);
}

static struct detpmu_thread *make_thread(struct detpmu_session *session, u32 flags)
{
	struct detpmu_thread *t;

	mutex_lock(&session->mutex);
	if (!session->pmu)
		t = ERR_PTR(-ENXIO);
	else if ((flags & DETPMU_THREAD_READABLE) &&
		 session->recipe.plan.clock != DETPMU_CLOCK_INSTRUCTIONS)
		t = ERR_PTR(-EINVAL);
	else
		t = detpmu_thread_alloc(session, flags, &session->recipe);
	mutex_unlock(&session->mutex);
	return t;
}

static int session_create(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_create create;
	struct detpmu_thread *t;
	struct file *file;
	int fd, err;

	err = detpmu_copy_in(&create, sizeof(create), argp);
	if (err)
		return err;
	if (create.reserved || !thread_flags_valid(create.flags))
		return -EINVAL;

	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	t = make_thread(session, create.flags);
	if (IS_ERR(t)) {
		err = PTR_ERR(t);
		goto put_fd;
	}
	file = detpmu_control_open(t);
	if (IS_ERR(file)) {
		err = PTR_ERR(file);
		detpmu_thread_put(t);
		goto put_fd;
	}

	err = xa_alloc_cyclic(&session->vacant, &t->id, t, xa_limit_31b, &session->next_id,
			      GFP_KERNEL_ACCOUNT);
	if (err < 0)
		goto put_file;
	create.id = t->id;
	err = detpmu_copy_out(argp, &create, sizeof(create));
	if (err)
		goto put_file;
	fd_install(fd, file);
	return fd;

put_file:
	fput(file);
put_fd:
	put_unused_fd(fd);
	return err;
}

static int session_attach(struct detpmu_session *session, const void __user *argp)
{
	struct detpmu_attach attach;
	struct detpmu_thread *t;
	int err;

	err = detpmu_copy_in(&attach, sizeof(attach), argp);
	if (err)
		return err;
	if (this_cpu_read(detpmu_running))
		return -EEXIST;

	/* A descriptor takes its entry out before it drops its reference. */
	xa_lock(&session->vacant);
	t = __xa_erase(&session->vacant, attach.id);
	if (t)
		kref_get(&t->ref);
	xa_unlock(&session->vacant);
	if (!t)
		return -ENOENT;

	err = detpmu_thread_attach(t);
	detpmu_thread_put(t);
	return err;
}

static long session_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct detpmu_session *session = file->private_data;
	void __user *argp = (void __user *)arg;

	switch (cmd) {
	case DETPMU_GET_INFO:
		return session_info(argp);
	case DETPMU_GET_CPU:
		return session_cpu(argp);
	case DETPMU_SETUP:
		return session_setup(session, argp);
	case DETPMU_GET_PROFILE:
		return session_get_profile(session, argp);
	case DETPMU_SET_PROFILE:
		return session_set_profile(session, argp);
	case DETPMU_CREATE_THREAD:
		return session_create(session, argp);
	case DETPMU_ATTACH:
		return session_attach(session, argp);
	case DETPMU_SET_GROUP:
		return session_set_group(session, argp);
	case DETPMU_SET_SAMPLING:
		return session_set_sampling(session, argp);
	case DETPMU_SET_EXITS:
		return session_set_exits(session, argp);
	case DETPMU_SETTLE:
		return arg ? -EINVAL : detpmu_activity_settle(session);
	default:
		return -ENOTTY;
	}
}

static struct detpmu_ring_buffer *ring_of(struct detpmu_session *session)
{
	/* Pairs with the store in session_set_sampling(). */
	return smp_load_acquire(&session->recipe.ring);
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct detpmu_session *session = file->private_data;
	struct detpmu_ring_buffer *ring;

	poll_wait(file, &session->sampled, table);
	ring = ring_of(session);
	return ring && detpmu_ring_is_ready(ring) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int session_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct detpmu_ring_buffer *ring = ring_of(file->private_data);

	return ring ? detpmu_ring_map(ring, vma) : -ENXIO;
}

static int session_open(struct inode *inode, struct file *file)
{
	struct detpmu_session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);

	if (!session)
		return -ENOMEM;
	kref_init(&session->ref);
	mutex_init(&session->mutex);
	init_waitqueue_head(&session->sampled);
	init_waitqueue_head(&session->settled);
	get_random_bytes(&session->file_key, sizeof(session->file_key));
	xa_init_flags(&session->vacant, XA_FLAGS_ALLOC1);
	detpmu_token_pool_init(&session->tokens);
	/* Attached threads outlive every file. */
	__module_get(THIS_MODULE);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static void session_free(struct kref *ref)
{
	struct detpmu_session *session = container_of(ref, struct detpmu_session, ref);

	if (session->pmu)
		detpmu_backend_put(session->pmu);
	detpmu_ring_free(session->recipe.ring);
	detpmu_token_pool_destroy(&session->tokens);
	xa_destroy(&session->vacant);
	mutex_destroy(&session->mutex);
	kfree(session);
	/* The caller is a file's ->release, or work that unloading waits for. */
	module_put(THIS_MODULE);
}

/* May sleep. */
void detpmu_session_put(struct detpmu_session *session)
{
	kref_put(&session->ref, session_free);
}

static int session_release(struct inode *inode, struct file *file)
{
	detpmu_session_put(file->private_data);
	return 0;
}

const struct file_operations detpmu_session_fops = {
	.owner = THIS_MODULE,
	.open = session_open,
	.unlocked_ioctl = session_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = session_poll,
	.mmap = session_mmap,
	.release = session_release,
};
