// SPDX-License-Identifier: GPL-2.0
/* A session: one open of the device, with its back end, its profile and its new threads. */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "dev.h"

#define SELF_FLAGS	(DETPMU_THREAD_PROBE | DETPMU_THREAD_READABLE)
#define THREAD_FLAGS	(DETPMU_THREAD_KILL_ON_CLOSE | DETPMU_THREAD_AT_EXEC | \
			 DETPMU_THREAD_SELF | SELF_FLAGS)

static int session_info(struct detpmu_info *info)
{
	*info = (struct detpmu_info){ .size = info->size, .state_size = PAGE_SIZE };
	detpmu_backend_describe(info);
	return 0;
}

static int session_cpu(struct detpmu_cpu *cpu)
{
	int ret = cpu->reserved ? -EINVAL : detpmu_backend_core_type(cpu->cpu);

	cpu->core_type = ret;
	return min(ret, 0);
}

static int set_up(struct detpmu_session *session, const struct detpmu_setup *setup)
{
	struct detpmu_plan *plan = &session->config.plan;
	const struct detpmu_pmu *pmu;
	int err;

	lockdep_assert_held(&session->mutex);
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
	atomic_set(&session->margin.ticks, pmu->counts ? DETPMU_FIRST_MARGIN : 0);
	return 0;
}

static int session_setup(struct detpmu_session *session, const struct detpmu_setup *setup)
{
	int err;

	if ((setup->flags & ~DETPMU_SETUP_NO_WORKAROUNDS) ||
	    setup->backend == DETPMU_BACKEND_AUTO || setup->backend > DETPMU_BACKEND_STEP ||
	    setup->clock > DETPMU_CLOCK_BRANCHES)
		return -EINVAL;

	mutex_lock(&session->mutex);
	err = set_up(session, setup);
	mutex_unlock(&session->mutex);
	return err;
}

static int session_set_group(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_group group;
	struct detpmu_plan plan;
	int err;

	err = COPY_IN(&group, argp) ?: detpmu_group_check(&group);
	if (err)
		return err;

	mutex_lock(&session->mutex);
	plan = session->config.plan;
	err = session->pmu ? detpmu_backend_plan(session->pmu, &plan, &group) : -ENXIO;
	if (!err) {
		session->config.plan = plan;
		session->config.profile.exact_events = 0;
	}
	mutex_unlock(&session->mutex);

	if (err && err != -ENOSPC)
		return err;
	return COPY_OUT(argp, &group) ?: err;
}

static int session_set_sampling(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_sampling sampling;
	struct detpmu_ring_buffer *ring;
	int err;

	err = COPY_IN(&sampling, argp);
	if (err)
		return err;
	ring = detpmu_ring_alloc(&sampling, &session->sampled);
	if (IS_ERR(ring))
		return PTR_ERR(ring);
	err = COPY_OUT(argp, &sampling);

	mutex_lock(&session->mutex);
	if (!err && (!session->pmu || session->config.ring))
		err = session->pmu ? -EALREADY : -ENXIO;
	if (!err) {
		session->config.sampling = sampling;
		/* Pairs with ring_of(), which takes no lock. */
		smp_store_release(&session->config.ring, ring);
	}
	mutex_unlock(&session->mutex);

	if (err)
		detpmu_ring_free(ring);
	return err;
}

static int copy_profile_in(struct detpmu_profile *profile, const void __user *from)
{
	return detpmu_copy_in(profile, DETPMU_PROFILE_FIRST_SIZE, sizeof(*profile), from);
}

static int session_get_profile(struct detpmu_session *session, struct detpmu_profile *profile)
{
	u32 size = profile->size;
	int err;

	if (profile->flags || profile->reserved)
		return -EINVAL;

	mutex_lock(&session->mutex);
	err = session->pmu ? 0 : -ENXIO;
	*profile = session->config.profile;
	mutex_unlock(&session->mutex);

	profile->size = size;
	profile->margin = atomic_read(&session->margin.ticks);
	profile->max_skid = atomic_read(&session->margin.max_skid);
	return err;
}

static bool is_weight(s32 weight)
{
	return weight >= -DETPMU_MAX_WEIGHT && weight <= DETPMU_MAX_WEIGHT;
}

static int session_set_profile(struct detpmu_session *session, const struct detpmu_profile *profile)
{
	int err = 0;

	if (profile->flags || profile->reserved || (profile->checks & ~DETPMU_DOUBT_OPTIONAL))
		return -EINVAL;
	if (!is_weight(profile->trap_weight) || !is_weight(profile->syscall_weight) ||
	    !is_weight(profile->breakpoint_weight) || !is_weight(profile->scv_weight) ||
	    max(profile->margin, profile->max_skid) > DETPMU_MAX_LEARNED_MARGIN)
		return -ERANGE;

	mutex_lock(&session->mutex);
	if (session->pmu) {
		session->config.profile = *profile;
		atomic_set(&session->margin.ticks, profile->margin);
		atomic_set(&session->margin.max_skid, profile->max_skid);
	} else {
		err = -ENXIO;
	}
	mutex_unlock(&session->mutex);
	return err;
}

static int session_set_exits(struct detpmu_session *session, const struct detpmu_exits *exits)
{
	unsigned int i;

	if (exits->flags & ~(DETPMU_EXITS_BLOCKING | DETPMU_EXITS_SIGNALS | DETPMU_EXITS_MARKERS |
			     DETPMU_EXITS_KEEP_TARGETS))
		return -EINVAL;

	mutex_lock(&session->mutex);
	session->config.exits = exits->flags;
	for (i = 0; i < ARRAY_SIZE(exits->calls); i++)
		WRITE_ONCE(session->calls[i], exits->calls[i]);
	WRITE_ONCE(session->chooses_calls, !!memchr_inv(exits->calls, 0, sizeof(exits->calls)));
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
		 session->config.plan.clock != DETPMU_CLOCK_INSTRUCTIONS)
		t = ERR_PTR(-EINVAL);
	else
		t = detpmu_thread_alloc(session, flags, &session->config);
	mutex_unlock(&session->mutex);
	return t;
}

static int session_create(struct detpmu_session *session, void __user *argp)
{
	struct detpmu_create create;
	struct detpmu_thread *t;
	struct file *file;
	int fd, err;

	err = COPY_IN(&create, argp);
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

	err = xa_alloc_cyclic(&session->unattached, &t->id, t, xa_limit_31b, &session->next_id,
			      GFP_KERNEL_ACCOUNT);
	if (err < 0)
		goto put_file;
	create.id = t->id;
	err = COPY_OUT(argp, &create);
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

static int session_attach(struct detpmu_session *session, const struct detpmu_attach *attach)
{
	struct detpmu_thread *t;
	int err;

	if (this_cpu_read(detpmu_running))
		return -EEXIST;

	/* A descriptor takes its entry out before it drops its reference. */
	xa_lock(&session->unattached);
	t = __xa_erase(&session->unattached, attach->id);
	if (t)
		kref_get(&t->ref);
	xa_unlock(&session->unattached);
	if (!t)
		return -ENOENT;

	err = detpmu_thread_attach(t);
	detpmu_thread_put(t);
	return err;
}

static int session_settle(struct detpmu_session *session)
{
	return wait_event_interruptible(session->all_idle, !atomic_read(&session->active)) ?
	       -EINTR : 0;
}

static long session_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct detpmu_session *session = file->private_data;
	void __user *argp = (void __user *)arg;
	union {
		struct detpmu_info info;
		struct detpmu_cpu cpu;
		struct detpmu_setup setup;
		struct detpmu_profile profile;
		struct detpmu_attach attach;
		struct detpmu_exits exits;
	} u;

	switch (cmd) {
	case DETPMU_GET_INFO:
		return COPY_IN(&u.info, argp) ?: session_info(&u.info) ?: COPY_OUT(argp, &u.info);
	case DETPMU_GET_CPU:
		return COPY_IN(&u.cpu, argp) ?: session_cpu(&u.cpu) ?: COPY_OUT(argp, &u.cpu);
	case DETPMU_SETUP:
		return COPY_IN(&u.setup, argp) ?: session_setup(session, &u.setup);
	case DETPMU_GET_PROFILE:
		return copy_profile_in(&u.profile, argp) ?:
		       session_get_profile(session, &u.profile) ?:
		       COPY_OUT(argp, &u.profile);
	case DETPMU_SET_PROFILE:
		return copy_profile_in(&u.profile, argp) ?:
		       session_set_profile(session, &u.profile);
	case DETPMU_CREATE_THREAD:
		return session_create(session, argp);
	case DETPMU_ATTACH:
		return COPY_IN(&u.attach, argp) ?: session_attach(session, &u.attach);
	case DETPMU_SET_GROUP:
		return session_set_group(session, argp);
	case DETPMU_SET_SAMPLING:
		return session_set_sampling(session, argp);
	case DETPMU_SET_EXITS:
		return COPY_IN(&u.exits, argp) ?: session_set_exits(session, &u.exits);
	case DETPMU_SETTLE:
		return arg ? -EINVAL : session_settle(session);
	case DETPMU_CREATE_QUEUE:
		return detpmu_queue_create(argp);
	default:
		return -ENOTTY;
	}
}

static struct detpmu_ring_buffer *ring_of(struct detpmu_session *session)
{
	/* Pairs with the store in session_set_sampling(). */
	return smp_load_acquire(&session->config.ring);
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

static void session_free(struct kref *ref)
{
	struct detpmu_session *session = container_of(ref, struct detpmu_session, ref);

	might_sleep();
	if (session->pmu)
		detpmu_backend_put(session->pmu);
	detpmu_ring_free(session->config.ring);
	detpmu_token_pool_destroy(&session->tokens);
	xa_destroy(&session->unattached);
	mutex_destroy(&session->mutex);
	kfree(session);
	/* The caller is a file's ->release, or work that unloading waits for. */
	module_put(THIS_MODULE);
}

static int session_open(struct inode *inode, struct file *file)
{
	struct detpmu_session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);

	if (!session)
		return -ENOMEM;
	kref_init(&session->ref);
	session->release = session_free;
	mutex_init(&session->mutex);
	init_waitqueue_head(&session->sampled);
	init_waitqueue_head(&session->all_idle);
	get_random_bytes(&session->file_key, sizeof(session->file_key));
	xa_init_flags(&session->unattached, XA_FLAGS_ALLOC1);
	detpmu_token_pool_init(&session->tokens);
	/* Attached threads outlive every file. */
	__module_get(THIS_MODULE);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct detpmu_session *session = file->private_data;

	kref_put(&session->ref, session_free);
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
