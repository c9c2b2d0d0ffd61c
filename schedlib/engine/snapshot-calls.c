// SPDX-License-Identifier: MIT
/*
 * What a system call means for a snapshot or a checkpoint. Only those that are named here are known
 * to be harmless: any other ends the set-up, and after it makes the next run start from the exec.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <termios.h>

#include "snapshot.h"

#define NAMES(...)		#__VA_ARGS__

/* The C library's differ. Each is followed by its F_SETLK and its F_SETLKW. */
#define KERNEL_GETLK		5
#define KERNEL_GETLK64		12

struct request {
	struct thread *thread;
	const struct descriptors *saved;	/* NULL during the set-up */
	const unsigned long *args;
	long nr;
	struct effect *effect;
};

struct call_kind {
	const char *names;
	/* Optional: by its arguments. It may set the rest of the effect. */
	enum scope (*judge)(const struct request *request);
	enum scope scope;	/* the least that it has */
	bool only_set_up;	/* afterwards, @judge would find nothing */
	bool writes, descriptors;
};

static enum scope carried_if(bool condition, enum scope otherwise)
{
	return condition ? SCOPE_CARRIED : otherwise;
}

static enum scope because(const struct request *request, enum scope scope, const char *does,
			  const char *what)
{
	snprintf(request->effect->does, sizeof(request->effect->does), "%s%.70s", does, what);
	return scope;
}

/* A fork differs in where its mappings meet. */
static bool is_same_in_fork(const char *path)
{
	static const char *const same[] = {
		"/proc/[!0-9]*",
		"/proc/+([0-9])?(/task/+([0-9]))?(/@(task|fd|cmdline|comm|environ|auxv|stat|statm))",
		"/proc/+([0-9])?(/task/+([0-9]))/@(status|limits|mounts|mountinfo|cgroup|cpuset)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(same); i++) {
		if (!fnmatch(same[i], path, FNM_EXTMATCH))
			return true;
	}
	return false;
}

static enum scope judge_proc(const struct request *request, const struct detpmu_file *file)
{
	char path[PATH_MAX];

	snapshot_fd_path(request->thread, file->fd, path);
	if (!fnmatch("/proc/[0-9]*/task/[0-9]*/comm", path, FNM_PATHNAME))
		return SCOPE_SHOWN;
	if (S_ISREG(file->mode) && (file->flags & O_ACCMODE))
		return because(request, SCOPE_FORK, "writes ", path);
	if (request->saved && !is_same_in_fork(path))
		return because(request, SCOPE_FORK, "reads ", path);
	return SCOPE_CARRIED;
}

static enum scope judge_use(const struct request *request, int fd)
{
	const struct detpmu_sched *sched = request->thread->sched;
	struct detpmu_file file;

	if (sched_file(request->thread, fd, &file) || sched_stdio(sched, &file) >= 0)
		return SCOPE_CARRIED;
	if (file.magic == PROC_SUPER_MAGIC)
		return judge_proc(request, &file);
	if (request->saved || (S_ISCHR(file.mode) && major(file.rdev) == MEM_MAJOR))
		return SCOPE_CARRIED;
	if (sched_is_inherited(sched, &file))
		return because(request, SCOPE_SHOWN, "uses a descriptor that it has inherited", "");
	request->effect->descriptors |= !S_ISREG(file.mode);
	if (S_ISREG(file.mode) || S_ISDIR(file.mode) || file.magic == PIPEFS_MAGIC)
		return SCOPE_CARRIED;
	return because(request, SCOPE_SHOWN, "uses a device or a named pipe", "");
}

static enum scope judge_transfer(const struct request *request)
{
	return judge_use(request, (int)request->args[0]);
}

/* Holes are not put back. */
static enum scope judge_seek(const struct request *request)
{
	if (request->saved)
		return carried_if(request->args[request->nr == SYS_lseek ? 2 : 4] <= SEEK_END,
				  SCOPE_FORK);
	return judge_transfer(request);
}

static enum scope judge_map(const struct request *request)
{
	bool anonymous = request->args[3] & MAP_ANONYMOUS;

	request->effect->shares = (request->args[3] & MAP_SHARED) &&
				  (anonymous || (request->args[2] & PROT_WRITE));
	/* The types that a fork drops or wipes, and locked pages, are among the others. */
	if (request->args[3] & ~(MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_FIXED_NOREPLACE |
				 MAP_ANONYMOUS | MAP_DENYWRITE | MAP_NORESERVE | MAP_POPULATE |
				 MAP_STACK | MAP_GROWSDOWN))
		return SCOPE_RUN;
	return anonymous ? SCOPE_CARRIED : judge_use(request, (int)request->args[4]);
}

static enum scope judge_advice(const struct request *request)
{
	switch ((int)request->args[2]) {
	case MADV_NORMAL ... MADV_DONTNEED:
	case MADV_HUGEPAGE ... MADV_DODUMP:
		return SCOPE_CARRIED;
	case MADV_FREE:
	case MADV_POPULATE_READ:
	case MADV_POPULATE_WRITE:
		return SCOPE_SHOWN;
	default:
		return SCOPE_RUN;
	}
}

/* Neighbours that would have been joined stay apart in a fork, and this call takes only one. */
static enum scope judge_remap(const struct request *request)
{
	if (!request->saved)
		return SCOPE_CARRIED;
	return carried_if(memory_is_one_mapping(request->thread, request->args[0],
						request->args[1]), SCOPE_FORK);
}

static enum scope judge_path(const struct request *request)
{
	for (int i = 0; request->saved && i < 2; i++) {
		char path[PATH_MAX];

		if (request->args[i] > INT16_MAX && (int)request->args[i] != AT_FDCWD &&
		    !sched_read_string(request->thread, request->args[i], path, sizeof(path)))
			return carried_if(!strstr(path, TEMPLATE_PATH), SCOPE_FORK);
	}
	return SCOPE_CARRIED;
}

static enum scope judge_open(const struct request *request)
{
	int flags = (int)request->args[request->nr == SYS_open ? 1 : 2];

	request->effect->writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
	return judge_path(request);
}

static bool is_kept(const struct request *request)
{
	struct detpmu_file file;

	return request->saved && !sched_file(request->thread, (int)request->args[0], &file) &&
	       descriptors_are_keeping(request->saved, &file);
}

/* A lock, an owner or a seal would stay with the open file that the template has too. */
static enum scope judge_open_file(const struct request *request)
{
	return is_kept(request) ? SCOPE_FORK : SCOPE_RUN;
}

static enum scope judge_fcntl(const struct request *request)
{
	switch ((int)request->args[1]) {
	case F_GETFD:
	case F_SETFD:
	case F_GETFL:
		return SCOPE_CARRIED;
	case F_DUPFD:
	case F_DUPFD_CLOEXEC:
	case F_SETFL:
		request->effect->descriptors = true;
		return judge_transfer(request);
	case KERNEL_GETLK ... KERNEL_GETLK + 2:
	case KERNEL_GETLK64 ... KERNEL_GETLK64 + 2:
		return SCOPE_SHOWN;
	case F_SETLEASE:
	case F_NOTIFY:
		return SCOPE_FORK;
	default:
		return judge_open_file(request);
	}
}

static enum scope judge_ioctl(const struct request *request)
{
	switch ((unsigned int)request->args[1]) {
	case TCGETS:
	case TIOCGWINSZ:
	case TIOCGPGRP:
	case FIONREAD:
	case FIONBIO:
	case FIOCLEX:
	case FIONCLEX:
		return judge_transfer(request);
	default:
		return SCOPE_WORLD;
	}
}

static enum scope judge_prctl(const struct request *request)
{
	switch ((int)request->args[0]) {
	case PR_SET_NAME:
	case PR_GET_NAME:
	case PR_SET_VMA:
	case PR_GET_DUMPABLE:
	case PR_CAPBSET_READ:
		return SCOPE_CARRIED;
	default:
		return SCOPE_RUN;
	}
}

/* The others are for segments and extended state. */
static enum scope judge_arch_prctl(const struct request *request)
{
	return carried_if((request->args[0] & ~0x7UL) == 0x1000, SCOPE_RUN);
}

static enum scope judge_timer(const struct request *request)
{
	return carried_if((int)request->args[0] == ITIMER_REAL, SCOPE_RUN);
}

/* The template and init outlast the run. */
static enum scope scope_of_pid(pid_t pid)
{
	if (pid <= TEMPLATE_PID && pid > TEMPLATE_PID - NR_TEMPLATE_PIDS)
		return SCOPE_FORK;
	return pid == 1 ? SCOPE_WORLD : SCOPE_CARRIED;
}

static enum scope judge_first_pid(const struct request *request)
{
	return scope_of_pid((pid_t)request->args[0]);
}

static enum scope judge_second_pid(const struct request *request)
{
	return scope_of_pid((pid_t)request->args[1]);
}

static enum scope judge_priority(const struct request *request)
{
	return request->args[0] == PRIO_PROCESS ? judge_second_pid(request) : SCOPE_FORK;
}

static enum scope judge_kill(const struct request *request)
{
	pid_t pid = (pid_t)request->args[0];

	return pid == 0 || pid == -1 ? SCOPE_FORK : judge_first_pid(request);
}

/* Real CPU time starts anew in a fork. */
static enum scope judge_limit(const struct request *request)
{
	if (request->nr == SYS_setrlimit)
		return carried_if(request->args[0] != RLIMIT_CPU, SCOPE_RUN);
	return judge_first_pid(request) ?:
	       carried_if(!request->args[2] || request->args[1] != RLIMIT_CPU, SCOPE_RUN);
}

/* Until it is bound, such a socket leaves nothing in the network. */
static enum scope judge_socket(const struct request *request)
{
	return (int)request->args[0] == AF_UNIX ? SCOPE_SHOWN : SCOPE_WORLD;
}

static enum scope judge_memfd(const struct request *request)
{
	request->effect->shares = true;
	return carried_if(!(request->args[1] & ~MFD_CLOEXEC), SCOPE_RUN);
}

static const struct call_kind kinds[] = {
	{ NAMES(brk, munmap, mprotect, mincore, set_tid_address, set_robust_list, rseq,
		io_uring_setup, rt_sigaction, rt_sigprocmask, rt_sigpending, rt_sigreturn,
		sigaction, sigprocmask, sigpending, signal, sigreturn, sigaltstack, swapcontext,
		restart_syscall, getpid, gettid, getppid, getpgrp, getuid, geteuid, getgid, getegid,
		getresuid, getresgid, getgroups, capget, getcwd, umask, uname, sysinfo, getrandom,
		getcpu, getrlimit, ugetrlimit, getrusage, times, time, gettimeofday, clock_gettime,
		clock_gettime64, clock_getres, clock_getres_time64, nanosleep, clock_nanosleep,
		clock_nanosleep_time64, alarm, getitimer, sched_yield, sched_getaffinity,
		sched_setaffinity, sched_get_priority_max, sched_get_priority_min, get_mempolicy,
		futex, futex_time64, poll, ppoll, ppoll_time64, fstat, fstat64, fstatfs, fstatfs64,
		fadvise64, fadvise64_64, readahead, fsync, fdatasync, msync, fchdir, fgetxattr,
		flistxattr),
	  .scope = SCOPE_CARRIED },
	{ NAMES(close, close_range, dup, dup2, dup3, pipe, pipe2, epoll_create, epoll_create1,
		execve, execveat),
	  .descriptors = true },
	{ NAMES(read, write, readv, writev, pread64, pwrite64, preadv, pwritev, preadv2, pwritev2,
		getdents, getdents64),
	  .judge = judge_transfer },
	{ NAMES(lseek, _llseek), .judge = judge_seek },
	{ NAMES(stat, lstat, stat64, lstat64, newfstatat, fstatat64, statx, statfs, statfs64,
		access, faccessat, faccessat2, readlink, readlinkat, chdir, getxattr, lgetxattr,
		listxattr, llistxattr),
	  .judge = judge_path },
	{ NAMES(open, openat), .judge = judge_open, .descriptors = true },
	{ NAMES(creat, openat2), .judge = judge_path, .writes = true, .descriptors = true },
	{ NAMES(mkdir, mkdirat, mknod, mknodat, symlink, symlinkat, unlink, unlinkat, rmdir, rename,
		renameat, renameat2, chmod, fchmodat, fchmodat2, truncate, truncate64, utimensat,
		utimensat_time64, utime, utimes, futimesat),
	  .writes = true },
	{ NAMES(fchmod, ftruncate, ftruncate64, fallocate),
	  .judge = judge_transfer, .writes = true },
	{ NAMES(memfd_create), .judge = judge_memfd, .only_set_up = true, .descriptors = true },
	{ NAMES(mmap, mmap2), .judge = judge_map, .only_set_up = true },
	{ NAMES(madvise), .judge = judge_advice, .only_set_up = true },
	{ NAMES(mremap), .judge = judge_remap },
	{ NAMES(fcntl, fcntl64), .judge = judge_fcntl },
	{ NAMES(ioctl), .judge = judge_ioctl },
	{ NAMES(prctl), .judge = judge_prctl, .only_set_up = true },
	{ NAMES(arch_prctl), .judge = judge_arch_prctl, .only_set_up = true },
	{ NAMES(setitimer), .judge = judge_timer, .only_set_up = true },
	{ NAMES(setrlimit, prlimit64), .judge = judge_limit },
	{ NAMES(getpgid, getsid, get_robust_list, sched_getparam, sched_getscheduler,
		sched_getattr),
	  .judge = judge_first_pid },
	{ NAMES(getpriority), .judge = judge_priority },

	{ NAMES(clone, clone3, fork, vfork, exit, exit_group, wait4, waitid, waitpid, pause,
		sigsuspend, rt_sigsuspend, rt_sigtimedwait, rt_sigtimedwait_time64, futex_waitv,
		select, _newselect, pselect6, pselect6_time64,
		epoll_ctl, epoll_wait, epoll_pwait, epoll_pwait2, eventfd, eventfd2, signalfd,
		signalfd4, timerfd_create, timerfd_settime, timerfd_settime64, timerfd_gettime,
		timerfd_gettime64, membarrier, socketpair, connect, shutdown, getsockopt,
		setsockopt, getsockname, getpeername, send, sendto, sendmsg, sendmmsg, recv,
		recvfrom, recvmsg, recvmmsg, recvmmsg_time64, copy_file_range, pidfd_send_signal),
	  .scope = SCOPE_SHOWN },
	{ NAMES(splice, tee, vmsplice, sendfile, sendfile64),
	  .judge = judge_transfer, .only_set_up = true, .scope = SCOPE_SHOWN },
	{ NAMES(tkill, tgkill, rt_sigqueueinfo, rt_tgsigqueueinfo, pidfd_open, process_vm_readv,
		process_vm_writev),
	  .judge = judge_first_pid, .scope = SCOPE_SHOWN },
	{ NAMES(kill), .judge = judge_kill, .scope = SCOPE_SHOWN },
	{ NAMES(socket), .judge = judge_socket, .scope = SCOPE_SHOWN },

	{ NAMES(timer_create, timer_delete, timer_settime, timer_settime64, timer_gettime,
		timer_gettime64, timer_getoverrun, mlock, mlock2, mlockall, munlock, munlockall,
		mbind, set_mempolicy, pkey_alloc, pkey_free, pkey_mprotect, setsid, setpgid,
		personality, seccomp, nice, setuid, setgid, setreuid, setregid, setresuid,
		setresgid, setgroups),
	  .scope = SCOPE_RUN },
	{ NAMES(sched_setparam, sched_setscheduler, sched_setattr, sched_rr_get_interval,
		sched_rr_get_interval_time64),
	  .judge = judge_first_pid, .scope = SCOPE_RUN },
	{ NAMES(ptrace), .judge = judge_second_pid, .scope = SCOPE_RUN },
	{ NAMES(setpriority), .judge = judge_priority, .scope = SCOPE_RUN },
	{ NAMES(flock), .judge = judge_open_file, .scope = SCOPE_RUN },

	/* They would see when files are closed, or make the template take what is the run's. */
	{ NAMES(inotify_add_watch, ioprio_set, kcmp, pivot_root), .scope = SCOPE_FORK },
};

static int by_name(const void *left, const void *right)
{
	const struct rule *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

static void add_kind(struct call_table *table, const struct rule *const *sorted, size_t count,
		     const struct call_kind *kind)
{
	char name[32];
	const struct rule key = { .name = name }, *wanted = &key, *const *found;

	for (const char *at = kind->names; *at; at += strspn(at, ", ")) {
		size_t length = strcspn(at, ",");

		*(char *)mempcpy(name, at, length) = '\0';
		at += length;
		found = bsearch(&wanted, sorted, count, sizeof(const struct rule *), by_name);
		if (found)
			table->kinds[(*found)->nr] = kind;
	}
}

void call_table_fill(struct call_table *table, const struct detpmu_sched *sched)
{
	const struct rule *sorted[DETPMU_MAX_CALLS];
	size_t count = 0;

	memcpy(table->rules, sched->rules, sizeof(table->rules));
	table->exits = sched->exits;
	/* A number that no call has is named in several words. */
	for (long nr = 0; nr < DETPMU_MAX_CALLS; nr++) {
		if (sched->rules[nr] && !strchr(sched->rules[nr]->name, ' '))
			sorted[count++] = sched->rules[nr];
	}
	qsort(sorted, count, sizeof(const struct rule *), by_name);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		add_kind(table, sorted, count, &kinds[i]);

	for (long nr = 0; nr < DETPMU_MAX_CALLS; nr++) {
		const struct call_kind *kind = table->kinds[nr];
		bool matters = !kind || kind->scope > SCOPE_RUN || kind->writes ||
			       (kind->judge && !kind->only_set_up);

		table->all[nr / 32] = ~0U;
		table->watched[nr / 32] |= (uint32_t)matters << (nr % 32);
		matters = !kind || kind->scope >= SCOPE_RUN || kind->judge;
		table->checked[nr / 32] |= (uint32_t)matters << (nr % 32);
	}
}

void call_effect(const struct call_table *table, const struct descriptors *saved,
		 struct thread *thread, const struct call *call, struct effect *effect)
{
	const struct call_kind *kind = table->kinds[call->nr];
	const struct request request = { thread, saved, call->args, call->nr, effect };

	*effect = (struct effect){ .scope = SCOPE_WORLD };
	if (kind) {
		effect->writes = kind->writes;
		effect->descriptors = kind->descriptors;
		effect->scope = kind->judge && !(saved && kind->only_set_up) ?
				kind->judge(&request) : SCOPE_CARRIED;
		if (effect->scope < kind->scope)
			effect->scope = kind->scope;
	}
	if (saved && thread->sched->summary.threads >= TEMPLATE_PID / 2)
		effect->scope = because(&request, SCOPE_FORK, "makes very many threads", "");
	if (effect->scope > (saved ? SCOPE_RUN : SCOPE_CARRIED) && !*effect->does)
		because(&request, effect->scope, "calls ", thread->sched->rules[call->nr]->name);
}
