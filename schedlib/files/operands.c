// SPDX-License-Identifier: MIT
/* Which arguments of a call name files, and what it does to each. */
#include <fcntl.h>

#include "internal.h"

#define BY_PATH(name, access)		{ NO_ARGUMENT, name, access }
#define BY_LINK(name, access)		{ NO_ARGUMENT, name, access, .is_link = true }
#define BY_FD(access)			{ 0, NO_ARGUMENT, access }
#define BY_BOTH(at, access)		{ at, (at) + 1, access }
#define WITH_FLAGS(argument, access)	{ 0, 1, access, .flags = (argument) }

static const struct file_call file_calls[] = {
	[SYS_open] = { 1, { BY_PATH(0, OPENS) } },
	[SYS_creat] = { 1, { BY_PATH(0, OPENS) } },
	[SYS_openat] = { 1, { BY_BOTH(0, OPENS) } },
	[SYS_openat2] = { 1, { BY_BOTH(0, OPENS) } },
	[SYS_truncate] = { 1, { BY_PATH(0, WRITES) } },
	[SYS_ftruncate] = { 1, { BY_FD(WRITES) } },
	[SYS_fallocate] = { 1, { BY_FD(WRITES) } },
	[SYS_mkdir] = { 1, { BY_PATH(0, MAKES) } },
	[SYS_mkdirat] = { 1, { BY_BOTH(0, MAKES) } },
	[SYS_mknod] = { 1, { BY_PATH(0, MAKES) } },
	[SYS_mknodat] = { 1, { BY_BOTH(0, MAKES) } },
	[SYS_symlink] = { 1, { BY_PATH(1, MAKES) } },
	[SYS_symlinkat] = { 1, { BY_BOTH(1, MAKES) } },
	[SYS_link] = { 2, { BY_PATH(1, MAKES), BY_LINK(0, OWNS) } },
	[SYS_linkat] = { 2, { BY_BOTH(2, MAKES), { 0, 1, OWNS, .is_link = true, .flags = 4 } } },
	[SYS_unlink] = { 1, { BY_PATH(0, REMOVES) } },
	[SYS_unlinkat] = { 1, { BY_BOTH(0, REMOVES) } },
	[SYS_rmdir] = { 1, { BY_PATH(0, REMOVES) } },
	[SYS_rename] = { 2, { BY_PATH(0, REMOVES), BY_PATH(1, MAKES) } },
	[SYS_renameat] = { 2, { BY_BOTH(0, REMOVES), BY_BOTH(2, MAKES) } },
	[SYS_renameat2] = { 2, { BY_BOTH(0, REMOVES), BY_BOTH(2, MAKES) } },
	[SYS_utime] = { 1, { BY_PATH(0, OWNS) } },
	[SYS_utimes] = { 1, { BY_PATH(0, OWNS) } },
	[SYS_futimesat] = { 1, { BY_BOTH(0, OWNS) } },
	[SYS_utimensat] = { 1, { WITH_FLAGS(3, OWNS) } },
	[SYS_chmod] = { 1, { BY_PATH(0, OWNS) } },
	[SYS_fchmod] = { 1, { BY_FD(OWNS) } },
	[SYS_fchmodat] = { 1, { BY_BOTH(0, OWNS) } },
	[SYS_fchmodat2] = { 1, { WITH_FLAGS(3, OWNS) } },
	[SYS_chown] = { 1, { BY_PATH(0, OWNS) } },
	[SYS_lchown] = { 1, { BY_LINK(0, OWNS) } },
	[SYS_fchown] = { 1, { BY_FD(OWNS) } },
	[SYS_fchownat] = { 1, { WITH_FLAGS(4, OWNS) } },
	[SYS_setxattr] = { 1, { BY_PATH(0, LABELS) } },
	[SYS_lsetxattr] = { 1, { BY_LINK(0, LABELS) } },
	[SYS_fsetxattr] = { 1, { BY_FD(LABELS) } },
	[SYS_removexattr] = { 1, { BY_PATH(0, LABELS) } },
	[SYS_lremovexattr] = { 1, { BY_LINK(0, LABELS) } },
	[SYS_fremovexattr] = { 1, { BY_FD(LABELS) } },
	[SYS_access] = { 1, { BY_PATH(0, ASKS) } },
	[SYS_faccessat] = { 1, { BY_BOTH(0, ASKS) } },
	[SYS_faccessat2] = { 1, { WITH_FLAGS(3, ASKS) } },
	[SYS_execve] = { 1, { BY_PATH(0, EXECUTES) } },
	[SYS_execveat] = { 1, { WITH_FLAGS(4, EXECUTES) } },
	[SYS_chdir] = { 1, { BY_PATH(0, ENTERS) } },
	[SYS_fchdir] = { 1, { BY_FD(ENTERS) } },
	[SYS_chroot] = { 1, { BY_PATH(0, ENTERS) } },
	[SYS_statx] = { 1, { WITH_FLAGS(2, LOOKS) } },
	[SYS_readlink] = { 1, { BY_LINK(0, LOOKS) } },
	[SYS_readlinkat] = { 1, { { 0, 1, LOOKS, .is_link = true } } },
	[SYS_statfs] = { 1, { BY_PATH(0, LOOKS) } },
	[SYS_getxattr] = { 1, { BY_PATH(0, LOOKS) } },
	[SYS_lgetxattr] = { 1, { BY_LINK(0, LOOKS) } },
	[SYS_listxattr] = { 1, { BY_PATH(0, LOOKS) } },
	[SYS_llistxattr] = { 1, { BY_LINK(0, LOOKS) } },
	[SYS_inotify_add_watch] = { 1, { BY_PATH(1, LOOKS) } },
#ifdef SYS_stat64
	[SYS_stat64] = { 1, { BY_PATH(0, LOOKS) } },
	[SYS_lstat64] = { 1, { BY_LINK(0, LOOKS) } },
	[SYS_fstatat64] = { 1, { WITH_FLAGS(3, LOOKS) } },
	[SYS_truncate64] = { 1, { BY_PATH(0, WRITES) } },
	[SYS_ftruncate64] = { 1, { BY_FD(WRITES) } },
	[SYS_utimensat_time64] = { 1, { WITH_FLAGS(3, OWNS) } },
#else
	[SYS_stat] = { 1, { BY_PATH(0, LOOKS) } },
	[SYS_lstat] = { 1, { BY_LINK(0, LOOKS) } },
	[SYS_newfstatat] = { 1, { WITH_FLAGS(3, LOOKS) } },
#endif
};

const struct file_call *sched_file_call(const struct call *call)
{
	static const struct file_call none;

	return (size_t)call->nr < ARRAY_SIZE(file_calls) ? &file_calls[call->nr] : &none;
}

int operand_directory(const struct call *call, const struct operand *operand)
{
	return operand->at == NO_ARGUMENT ? AT_FDCWD : (int)call->args[operand->at];
}

const char *operand_name(struct thread *thread, const struct call *call,
			 const struct operand *operand)
{
	if (operand->name == NO_ARGUMENT || !call->args[operand->name])
		return "";
	return sched_path_argument(thread, call->args[operand->name]);
}

bool operand_follows(const struct call *call, const struct operand *operand)
{
	unsigned long flags = operand->flags ? call->args[operand->flags] : 0;

	if (operand->access == MAKES || operand->access == REMOVES)
		return false;
	return operand->is_link ? flags & AT_SYMLINK_FOLLOW : !(flags & AT_SYMLINK_NOFOLLOW);
}

int sched_open_flags(struct thread *thread, const struct call *call)
{
	uint64_t flags;

	if (call->nr == SYS_creat)
		return O_WRONLY | O_CREAT | O_TRUNC;
	if (call->nr != SYS_openat2)
		return (int)call->args[call->nr == SYS_open ? 1 : 2];
	return sched_read(thread, call->args[2], &flags, sizeof(flags)) ? O_PATH : (int)flags;
}
