// SPDX-License-Identifier: MIT
/* Files whose contents the kernel makes up: random devices, /proc and /sys. */
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

#include "pins.h"

#define MEM_MAJOR	1
#define RANDOM_MINOR	8
#define URANDOM_MINOR	9

static const char *const cpu_lists[] = {
	"/sys/devices/system/cpu/online", "/sys/devices/system/cpu/possible",
	"/sys/devices/system/cpu/present", NULL,
};

/* These change only with the machine's configuration, or with what the program does. */
static const char *const steady[] = {
	"/proc/[0-9]*/@(maps|cmdline|comm|environ|cgroup|mounts|limits|?id_map|children)",
	"/proc/[0-9]*/@(setgroups|loginuid|oom_score_adj|attr/*)",
	"/proc/@(filesystems|version|cmdline|devices|misc)",
	"/proc/sys/@(vm|net|crypto|user)/*",
	"/proc/sys/kernel/!(random/*|ns_last_pid|pty/nr)",
	"/proc/sys/fs/!(*-nr|*-state|quota/*)",
	"/sys/kernel/mm/transparent_hugepage/@(enabled|defrag|hpage_pmd_size)",
	"/sys/devices/system/cpu/@(kernel_max|cpu*/cache/*|cpu*/topology/*)",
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
struct source {
	const char *text;
	size_t left;
};

static long give(struct thread *thread, struct source *source, unsigned long address, size_t length)
{
	if (!source->text)
		return sched_give_random(thread, address, length);
	if (length > source->left)
		length = source->left;
	if (length && sched_write(thread, address, source->text, length))
		return -EFAULT;
	source->text += length;
	source->left -= length;
	return (long)length;
}

static bool is_vectored(long nr)
{
	return nr == SYS_readv || nr == SYS_preadv || nr == SYS_preadv2;
}

static long scatter(struct thread *thread, const struct call *call, struct source *source)
{
	long total = 0;

	if (!is_vectored(call->nr))
		return give(thread, source, call->args[1], call->args[2]);
	if (call->args[2] > IOV_MAX)
		return -EINVAL;
	for (size_t i = 0; i < call->args[2]; i++) {
		struct iovec part;
		long given;

		given = sched_read(thread, call->args[1] + i * sizeof(part), &part, sizeof(part));
		if (!given)
			given = give(thread, source, (unsigned long)part.iov_base, part.iov_len);
		if (given < 0)
			return total ?: given;
		total += given;
		if ((size_t)given < part.iov_len)
			break;
	}
	return total;
}

/* The low word of the offset that the call names, or -1 if it reads at the file's own. */
static long named_offset(const struct call *call)
{
	if (call->nr == SYS_read || call->nr == SYS_readv)
		return -1;
	/* 32-bit PowerPC passes it in an aligned pair of registers. */
	return (long)call->args[call->nr == SYS_pread64 && sizeof(long) == 4 ? 5 : 3];
}

static long read_cpu_list(struct thread *thread, const struct call *call)
{
	uint32_t cpus = sched_setting(sched_of(thread))->cpus;
	long offset = named_offset(call), length, result;
	bool moves = offset < 0;
	struct source source;
	char text[16] = "0\n";

	if (cpus > 1)
		snprintf(text, sizeof(text), "0-%u\n", cpus - 1);
	length = (long)strlen(text);
	if (moves)
		offset = sched_call(thread, SYS_lseek, call->args[0], 0, SEEK_CUR);
	if (offset < 0 || offset >= length)
		return offset < 0 ? offset : 0;
	source = (struct source){ text + offset, length - offset };
	result = scatter(thread, call, &source);
	if (moves && result > 0)
		sched_call(thread, SYS_lseek, call->args[0], result, SEEK_CUR);
	return result;
}

static bool is_random(const struct detpmu_file *file)
{
	return S_ISCHR(file->mode) && major(file->rdev) == MEM_MAJOR &&
	       (minor(file->rdev) == RANDOM_MINOR || minor(file->rdev) == URANDOM_MINOR);
}

static bool is_made_up(const struct detpmu_file *file)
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

	if ((!is_random(file) && !is_made_up(file)) || (file->flags & O_PATH) ||
	    (file->flags & O_ACCMODE) == O_WRONLY || S_ISDIR(file->mode))
		return false;
	if (!plain) {
		warn_of(thread, "/proc, /sys or a random device by sendfile or splice");
		return false;
	}
	if (is_random(file)) {
		call->result = scatter(thread, call, &(struct source){});
		return true;
	}

	snprintf(link, sizeof(link), "/proc/%d/fd/%d", sched_state(thread)->tid,
		 (int)call->args[0]);
	length = readlink(link, path, sizeof(path) - 1);
	path[length < 0 ? 0 : length] = 0;
	if (matches(cpu_lists, path)) {
		call->result = read_cpu_list(thread, call);
		return true;
	}
	if (!matches(steady, path))
		warn_of(thread, *path ? path : "a file in /proc or /sys");
	return false;
}
