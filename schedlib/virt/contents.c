// SPDX-License-Identifier: MIT
/* Files whose contents the kernel makes up: random devices, /proc and /sys. */
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "proc.h"

#define MEM_MAJOR	1
#define RANDOM_MINOR	8
#define URANDOM_MINOR	9

/* These change only with the machine's configuration, or with what the program does. */
static const char *const steady[] = {
	"/proc/[0-9]*/@(maps|cmdline|comm|environ|cgroup|mounts|limits|?id_map|children)",
	"/proc/[0-9]*/@(setgroups|loginuid|oom_score_adj|coredump_filter|auxv|attr/*)",
	"/proc/[0-9]*/net/@(if_inet6|ipv6_route|route)",
	"/proc/@(filesystems|version|cmdline|devices|misc)",
	"/proc/sys/@(vm|net|crypto|user)/*",
	"/proc/sys/kernel/!(random/*|ns_last_pid|pty/nr)",
	"/proc/sys/fs/!(*-nr|*-state|quota/*)",
	"/sys/kernel/mm/transparent_hugepage/@(enabled|defrag|hpage_pmd_size)",
	"/sys/devices/system/cpu/@(kernel_max|cpu*/cache/*|cpu*/topology/*)",
	"/sys/devices/system/clocksource/*",
	"/sys/devices/system/node/@(online|possible)",
	"/sys/fs/cgroup/*@(.max|.high|.controllers|_us|.shares|limit_in_bytes|.cpus*)",
	NULL,
};

static bool matches(const char *const *patterns, const char *path)
{
	while (*patterns && fnmatch(*patterns, path, FNM_EXTMATCH))
		patterns++;
	return *patterns;
}

/* What is left of a pinned text, or with no text random bytes. */
struct text_source {
	const char *text;
	size_t left;
};

static long give(struct thread *thread, struct text_source *source, unsigned long address,
		 size_t length)
{
	ssize_t given;

	if (!source->text)
		return sched_give_random(thread, address, length);
	given = detpmu_thread_write(sched_handle(thread), address, source->text,
				    MIN(length, source->left));
	if (given < 0)
		return -EFAULT;
	source->text += given;
	source->left -= given;
	return given;
}

static bool is_vectored(long nr)
{
	return nr == SYS_readv || nr == SYS_preadv || nr == SYS_preadv2;
}

/* The offset that the call names, or -1 if it reads at the file's own. Returns as the kernel. */
static int named_offset(const struct call *call, int64_t *offset)
{
	const unsigned long *args = call->args;

	*offset = -1;
	if (call->nr == SYS_read || call->nr == SYS_readv)
		return 0;
	/* 32-bit PowerPC passes that of pread64(2) in an aligned pair of registers. */
	if (sizeof(long) == sizeof(*offset))
		*offset = (long)args[3];
	else
		*offset = (int64_t)((uint64_t)args[4] << 32 | args[is_vectored(call->nr) ? 3 : 5]);
	return *offset < (call->nr == SYS_preadv2 ? -1 : 0) ? -EINVAL : 0;
}

static long scatter(struct thread *thread, const struct call *call, struct text_source *source)
{
	enum shape shape = is_vectored(call->nr) ? SHAPE_VECTOR : SHAPE_PLAIN;
	struct buffers buffers;
	long total = 0;
	int err = sched_buffers_load(thread, call, shape, &buffers);

	if (err)
		return err;
	for (size_t i = 0; i < buffers.count; i++) {
		const struct iovec *piece = &buffers.pieces[i];
		long given = give(thread, source, (unsigned long)piece->iov_base, piece->iov_len);

		if (given < 0)
			return total ?: given;
		total += given;
		if ((size_t)given < piece->iov_len)
			break;
	}
	return total;
}

static long read_random(struct thread *thread, const struct call *call)
{
	int64_t offset;

	return named_offset(call, &offset) ?: scatter(thread, call, &(struct text_source){});
}

/* Returns false if the file at @path has no pinned text. */
static bool read_text(struct thread *thread, struct call *call, const struct detpmu_file *file,
		      const char *path)
{
	const struct proc_file *kind = sched_proc_file(thread, path);
	const char *text;
	int64_t offset;
	size_t skipped;
	bool moves;

	if (!kind || named_offset(call, &offset))
		return false;
	moves = offset < 0;
	if (moves)
		offset = sched_call(thread, SYS_lseek, call->args[0], 0, SEEK_CUR);
	text = sched_proc_text(thread, kind, file, path, !offset);
	if (!text || offset < 0)
		return false;

	skipped = MIN((uint64_t)offset, strlen(text));
	call->result = scatter(thread, call,
			       &(struct text_source){ text + skipped, strlen(text) - skipped });
	if (moves && call->result > 0)
		sched_call(thread, SYS_lseek, call->args[0], call->result, SEEK_CUR);
	return true;
}

static bool is_random(const struct detpmu_file *file)
{
	return S_ISCHR(file->mode) && major(file->rdev) == MEM_MAJOR &&
	       (minor(file->rdev) == RANDOM_MINOR || minor(file->rdev) == URANDOM_MINOR);
}

bool sched_is_made_up(const struct detpmu_file *file)
{
	return file->magic == PROC_SUPER_MAGIC || file->magic == SYSFS_MAGIC ||
	       file->magic == CGROUP_SUPER_MAGIC || file->magic == CGROUP2_SUPER_MAGIC;
}

static void warn_of(struct thread *thread, const char *path)
{
	const char *rest = path, *lead = "";

	/* One warning for the same file of every process. */
	if (!fnmatch("/proc/[0-9]*/*", path, 0)) {
		lead = "/proc/PID";
		rest = strrchr(path, '/');
	}
	sched_warn(sched_of(thread), "the program reads %s%s, which can differ between runs", lead,
		   rest);
}

bool sched_pin_read(struct thread *thread, struct call *call, const struct detpmu_file *file)
{
	bool plain = call->nr == SYS_read || call->nr == SYS_pread64 || is_vectored(call->nr);
	char link[64], path[PATH_MAX];
	ssize_t length;

	if ((!is_random(file) && !sched_is_made_up(file)) || (file->flags & O_PATH) ||
	    (file->flags & O_ACCMODE) == O_WRONLY || S_ISDIR(file->mode))
		return false;
	if (!plain) {
		warn_of(thread, "/proc, /sys or a random device by sendfile or splice");
		return false;
	}
	if (is_random(file)) {
		call->result = read_random(thread, call);
		return true;
	}

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", sched_state(thread)->tid,
		 (int)call->args[0]);
	length = readlink(link, path, sizeof(path) - 1);
	path[length < 0 ? 0 : length] = 0;
	if (read_text(thread, call, file, path))
		return true;
	if (!sched_is_real_world(sched_of(thread)) && !matches(steady, path))
		warn_of(thread, *path ? path : "a file in /proc or /sys");
	return false;
}
