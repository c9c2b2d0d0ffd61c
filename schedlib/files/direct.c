// SPDX-License-Identifier: MIT
/*
 * Answering a recording's stat(2) ourselves, at half the cost of having the thread make it. That is
 * right for as long as the program has our files and our rights.
 */
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "format.h"
#include "state.h"
#include "tracking.h"

#ifdef SYS_fstatat64
#define SYS_newfstatat	SYS_fstatat64
#endif

/* Each takes so many ids. */
static const struct {
	long nr;
	unsigned int users, groups;
} id_calls[] = {
	{ SYS_setuid, 1, 0 }, { SYS_setgid, 0, 1 },
	{ SYS_setfsuid, 1, 0 }, { SYS_setfsgid, 0, 1 },
	{ SYS_setreuid, 2, 0 }, { SYS_setregid, 0, 2 },
	{ SYS_setresuid, 3, 0 }, { SYS_setresgid, 0, 3 },
};

static const long parting_calls[] = {
	SYS_setgroups, SYS_capset, SYS_unshare, SYS_setns, SYS_chroot, SYS_pivot_root, SYS_mount,
	SYS_umount2, SYS_move_mount, SYS_seccomp,
};

static bool read_number(const char *path, uint32_t *number)
{
	FILE *file = fopen(path, "re");
	char text[16] = "";

	if (!file)
		return false;
	*number = fgets(text, sizeof(text), file) ? strtoul(text, NULL, 10) : 0;
	fclose(file);
	return *text;
}

void direct_begin(struct thread *thread)
{
	struct tracker *tracker = sched_tracker(thread);
	struct detpmu_sched *sched = thread->sched;
	struct stat ours, its;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", thread->state->tid);
	if (tracker->replays || sched_sandbox(sched) || !sched_closes_table(&sched->setting) ||
	    (sched->setting.flags & DETPMU_SETTING_PRIVATE_TMP) || stat(path, &its) ||
	    stat("/proc/self/ns/user", &ours))
		return;
	tracker->hides_owners = its.st_ino != ours.st_ino;
	if (tracker->hides_owners &&
	    (!geteuid() || !read_number("/proc/sys/kernel/overflowuid", &tracker->nobody) ||
	     !read_number("/proc/sys/kernel/overflowgid", &tracker->nogroup)))
		return;
	tracker->direct = true;
	for (size_t i = 0; i < ARRAY_SIZE(id_calls); i++)
		sched_choose_call(sched, id_calls[i].nr);
	for (size_t i = 0; i < ARRAY_SIZE(parting_calls); i++)
		sched_choose_call(sched, parting_calls[i]);
	sched_catch(sched, SYS_prctl);
}

/* posix_spawn() sets the ids that it has. */
static bool keeps_ids(const struct call *call, unsigned int count, uint32_t own)
{
	for (unsigned int i = 0; i < count; i++) {
		if ((uint32_t)call->args[i] != own && (int)call->args[i] != -1)
			return false;
	}
	return true;
}

static bool parts_from_us(struct thread *thread, const struct call *call)
{
	const struct tree_start *start = &sched_tracker(thread)->tree.start;
	uint64_t flags = call->args[0];

	for (size_t i = 0; i < ARRAY_SIZE(id_calls); i++) {
		if (call->nr == id_calls[i].nr)
			return !keeps_ids(call, id_calls[i].users, start->uid) ||
			       !keeps_ids(call, id_calls[i].groups, start->gid);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parting_calls); i++) {
		if (call->nr == parting_calls[i])
			return true;
	}
	if (call->nr == SYS_clone3 && sched_read(thread, call->args[0], &flags, sizeof(flags)))
		return false;
	if (call->nr == SYS_clone || call->nr == SYS_clone3)
		return flags & (CLONE_NEWUSER | CLONE_NEWNS);
	return call->nr == SYS_prctl &&
	       (flags == PR_SET_SECCOMP || flags == PR_SET_SECUREBITS || flags == PR_CAPBSET_DROP);
}

void direct_note_call(struct thread *thread, const struct call *call)
{
	struct tracker *tracker = sched_tracker(thread);

	tracker->direct = tracker->direct && !parts_from_us(thread, call);
}

bool sched_stat_directly(struct thread *thread, struct call *call, int fd, void *status)
{
	const struct file_call *kind = sched_file_call(call);
	const struct tracker *tracker = sched_tracker(thread);
	int flags = kind->operands[0].is_link ? AT_SYMLINK_NOFOLLOW : 0, ours = -1;
	const char *path = "";

	if (!tracker || !tracker->direct)
		return false;
	if (kind->operands[0].flags)
		flags = (int)call->args[kind->operands[0].flags];
	if (kind->count && !call->args[kind->operands[0].name])
		return false;
	if (fd >= 0) {
		ours = sched_borrow_file(thread, fd);
		flags |= AT_EMPTY_PATH;
	} else if (kind->count && tracker->operands[0] && !tracker->took_own_link) {
		path = operand_name(thread, call, &kind->operands[0]);
	}
	if (ours < 0 && *path != '/')
		return false;
	call->result = syscall(SYS_newfstatat, ours, path, status, flags) ? -errno : 0;
	if (ours >= 0)
		close(ours);
	return true;
}

void sched_hide_owners(struct thread *thread, struct statx *status)
{
	const struct tracker *tracker = sched_tracker(thread);

	if (tracker->hides_owners && status->stx_uid != tracker->tree.start.uid)
		status->stx_uid = tracker->nobody;
	if (tracker->hides_owners && status->stx_gid != tracker->tree.start.gid)
		status->stx_gid = tracker->nogroup;
}
