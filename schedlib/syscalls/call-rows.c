// SPDX-License-Identifier: MIT
/* Every system call of x86-64 and of 64-bit and 32-bit PowerPC. */
#include <asm/unistd.h>
#include <linux/utsname.h>

#include "rows.h"

/* The least that sched_getattr(2) takes. */
#define SCHED_ATTR_SIZE		48

#define QUOTE(text)		#text
#define EXPANDED(macro)		QUOTE(macro)
#define CALL(call, how, ...) {						\
	.name = #call, .digits = EXPANDED(__NR_##call), .treatment = (how),	\
	.written = { __VA_ARGS__ }						\
}

#define REPEATABLE(call)	CALL(call, IS_REPEATABLE, 0)
#define OBSERVED(call)		CALL(call, IS_REPEATABLE, 0)
#define WAITING(call)		CALL(call, IS_WAITING, 0)
#define EMULATED(call)		CALL(call, IS_EMULATED, 0)
#define RECORDED(call, ...)	CALL(call, IS_RECORDED, __VA_ARGS__)
#define VARYING(call, ...)	CALL(call, IS_VARYING, __VA_ARGS__)
#define ABSENT(call)		CALL(call, IS_ABSENT, 0)
#define REFUSED(call)		CALL(call, IS_REFUSED, 0)
#define NAMED(call)		CALL(call, IS_NAMED, 0)

const struct row sched_call_rows[] = {
	REPEATABLE(arch_prctl), REPEATABLE(brk), REPEATABLE(capget), REPEATABLE(capset),
	REPEATABLE(dup), REPEATABLE(epoll_create), REPEATABLE(epoll_create1), REPEATABLE(eventfd),
	REPEATABLE(eventfd2), REPEATABLE(exit), REPEATABLE(fsconfig), REPEATABLE(fsmount),
	REPEATABLE(fspick), REPEATABLE(get_robust_list), REPEATABLE(get_thread_area),
	REPEATABLE(getcwd), REPEATABLE(getegid), REPEATABLE(geteuid), REPEATABLE(getgid),
	REPEATABLE(getpgid), REPEATABLE(getpgrp), REPEATABLE(getpid), REPEATABLE(getppid),
	REPEATABLE(getresgid), REPEATABLE(getresuid), REPEATABLE(getsid), REPEATABLE(gettid),
	REPEATABLE(getuid), REPEATABLE(inotify_init), REPEATABLE(inotify_init1),
	REPEATABLE(inotify_rm_watch), REPEATABLE(landlock_add_rule),
	REPEATABLE(landlock_create_ruleset), REPEATABLE(landlock_restrict_self),
	REPEATABLE(madvise), REPEATABLE(membarrier), REPEATABLE(memfd_secret),
	REPEATABLE(modify_ldt), REPEATABLE(mount_setattr), REPEATABLE(move_mount),
	REPEATABLE(mq_getsetattr), REPEATABLE(mq_notify), REPEATABLE(mq_open),
	REPEATABLE(mq_unlink), REPEATABLE(msync), REPEATABLE(open_tree),
	REPEATABLE(pidfd_getfd), REPEATABLE(pidfd_open), REPEATABLE(pipe), REPEATABLE(pipe2),
	REPEATABLE(pivot_root), REPEATABLE(pkey_alloc), REPEATABLE(pkey_free),
	REPEATABLE(process_madvise), REPEATABLE(process_mrelease), REPEATABLE(process_vm_readv),
	REPEATABLE(process_vm_writev), REPEATABLE(readahead), REPEATABLE(remap_file_pages),
	REPEATABLE(rt_sigaction), REPEATABLE(rt_sigprocmask), REPEATABLE(rt_sigreturn),
	REPEATABLE(sched_get_priority_max), REPEATABLE(sched_get_priority_min),
	REPEATABLE(set_robust_list), REPEATABLE(set_thread_area), REPEATABLE(set_tid_address),
	REPEATABLE(setdomainname), REPEATABLE(setfsgid), REPEATABLE(setfsuid), REPEATABLE(setgid),
	REPEATABLE(setgroups), REPEATABLE(sethostname), REPEATABLE(setns), REPEATABLE(setpgid),
	REPEATABLE(setregid), REPEATABLE(setresgid), REPEATABLE(setresuid), REPEATABLE(setreuid),
	REPEATABLE(setrlimit), REPEATABLE(setsid), REPEATABLE(setuid), REPEATABLE(sgetmask),
	REPEATABLE(shmdt), REPEATABLE(sigaction), REPEATABLE(sigaltstack), REPEATABLE(signal),
	REPEATABLE(signalfd), REPEATABLE(signalfd4), REPEATABLE(sigpending),
	REPEATABLE(sigprocmask), REPEATABLE(sigreturn), REPEATABLE(ssetmask),
	REPEATABLE(subpage_prot), REPEATABLE(swapcontext), REPEATABLE(sync),
	REPEATABLE(sync_file_range), REPEATABLE(sync_file_range2), REPEATABLE(syncfs),
	REPEATABLE(umask), REPEATABLE(umount), REPEATABLE(umount2), REPEATABLE(unshare),

	/* A handler may look at these, and leaves them as they are. */
	OBSERVED(chdir), OBSERVED(chroot), OBSERVED(close), OBSERVED(close_range), OBSERVED(dup2),
	OBSERVED(dup3), OBSERVED(execve), OBSERVED(execveat), OBSERVED(exit_group),
	OBSERVED(fchdir), OBSERVED(getgroups), OBSERVED(getpeername), OBSERVED(getrlimit),
	OBSERVED(getsockname), OBSERVED(mmap), OBSERVED(mmap2), OBSERVED(mprotect),
	OBSERVED(mremap), OBSERVED(munmap), OBSERVED(pkey_mprotect), OBSERVED(prlimit64),
	OBSERVED(socket), OBSERVED(socketpair), OBSERVED(ugetrlimit),

	WAITING(restart_syscall), WAITING(sigsuspend),

	/* One that has no handler on this architecture is refused. */
	EMULATED(_llseek), EMULATED(_newselect), EMULATED(accept), EMULATED(accept4),
	EMULATED(access), EMULATED(adjtimex), EMULATED(alarm), EMULATED(bind), EMULATED(chmod),
	EMULATED(chown), EMULATED(clock_adjtime), EMULATED(clock_adjtime64), EMULATED(clock_getres),
	EMULATED(clock_getres_time64), EMULATED(clock_gettime), EMULATED(clock_gettime64),
	EMULATED(clock_nanosleep), EMULATED(clock_nanosleep_time64), EMULATED(clock_settime),
	EMULATED(clock_settime64), EMULATED(clone), EMULATED(clone3), EMULATED(connect),
	EMULATED(copy_file_range), EMULATED(creat), EMULATED(epoll_ctl), EMULATED(epoll_pwait),
	EMULATED(epoll_pwait2), EMULATED(epoll_wait), EMULATED(faccessat), EMULATED(faccessat2),
	EMULATED(fadvise64), EMULATED(fadvise64_64), EMULATED(fallocate), EMULATED(fchmod),
	EMULATED(fchmodat), EMULATED(fchown), EMULATED(fchownat), EMULATED(fcntl),
	EMULATED(fcntl64), EMULATED(fdatasync), EMULATED(flock), EMULATED(fork),
	EMULATED(fremovexattr), EMULATED(fsetxattr), EMULATED(fsopen), EMULATED(fstat),
	EMULATED(fstat64), EMULATED(fstatat64), EMULATED(fstatfs), EMULATED(fstatfs64),
	EMULATED(fsync), EMULATED(ftruncate), EMULATED(ftruncate64), EMULATED(futex),
	EMULATED(futex_time64), EMULATED(futex_waitv), EMULATED(futimesat), EMULATED(get_mempolicy),
	EMULATED(getcpu), EMULATED(getdents), EMULATED(getdents64), EMULATED(getitimer),
	EMULATED(getrandom), EMULATED(getrusage), EMULATED(getsockopt), EMULATED(gettimeofday),
	EMULATED(inotify_add_watch), EMULATED(ioctl), EMULATED(ipc), EMULATED(kill),
	EMULATED(lchown), EMULATED(link), EMULATED(linkat), EMULATED(listen),
	EMULATED(lremovexattr), EMULATED(lseek), EMULATED(lsetxattr), EMULATED(lstat),
	EMULATED(lstat64), EMULATED(memfd_create), EMULATED(mincore), EMULATED(mkdir),
	EMULATED(mkdirat), EMULATED(mknod), EMULATED(mknodat), EMULATED(mount),
	EMULATED(mq_timedreceive), EMULATED(mq_timedreceive_time64), EMULATED(mq_timedsend),
	EMULATED(mq_timedsend_time64), EMULATED(msgctl), EMULATED(msgget), EMULATED(msgrcv),
	EMULATED(msgsnd), EMULATED(nanosleep), EMULATED(newfstatat), EMULATED(open),
	EMULATED(openat), EMULATED(openat2), EMULATED(pause), EMULATED(personality),
	EMULATED(pidfd_send_signal), EMULATED(poll), EMULATED(ppoll), EMULATED(ppoll_time64),
	EMULATED(prctl), EMULATED(pread64), EMULATED(preadv), EMULATED(preadv2), EMULATED(pselect6),
	EMULATED(pselect6_time64), EMULATED(ptrace), EMULATED(pwrite64), EMULATED(pwritev),
	EMULATED(pwritev2), EMULATED(read), EMULATED(readlink), EMULATED(readlinkat),
	EMULATED(readv), EMULATED(recv), EMULATED(recvfrom), EMULATED(recvmmsg),
	EMULATED(recvmmsg_time64), EMULATED(recvmsg), EMULATED(removexattr), EMULATED(rename),
	EMULATED(renameat), EMULATED(renameat2), EMULATED(rmdir), EMULATED(rt_sigpending),
	EMULATED(rt_sigqueueinfo), EMULATED(rt_sigsuspend), EMULATED(rt_sigtimedwait),
	EMULATED(rt_sigtimedwait_time64), EMULATED(rt_tgsigqueueinfo), EMULATED(sched_getaffinity),
	EMULATED(sched_setaffinity), EMULATED(sched_yield), EMULATED(seccomp), EMULATED(select),
	EMULATED(semctl), EMULATED(semget), EMULATED(semop), EMULATED(semtimedop),
	EMULATED(semtimedop_time64), EMULATED(send), EMULATED(sendfile), EMULATED(sendfile64),
	EMULATED(sendmmsg), EMULATED(sendmsg), EMULATED(sendto), EMULATED(setitimer),
	EMULATED(setsockopt), EMULATED(settimeofday), EMULATED(setxattr), EMULATED(shmat),
	EMULATED(shmctl), EMULATED(shmget), EMULATED(shutdown), EMULATED(splice), EMULATED(stat),
	EMULATED(stat64), EMULATED(statfs), EMULATED(statfs64), EMULATED(statx), EMULATED(symlink),
	EMULATED(symlinkat), EMULATED(sysinfo), EMULATED(tee), EMULATED(tgkill), EMULATED(time),
	EMULATED(timer_create), EMULATED(timer_delete), EMULATED(timer_getoverrun),
	EMULATED(timer_gettime), EMULATED(timer_gettime64), EMULATED(timer_settime),
	EMULATED(timer_settime64), EMULATED(timerfd_create), EMULATED(timerfd_gettime),
	EMULATED(timerfd_gettime64), EMULATED(timerfd_settime), EMULATED(timerfd_settime64),
	EMULATED(times), EMULATED(tkill), EMULATED(truncate), EMULATED(truncate64),
	EMULATED(unlink), EMULATED(unlinkat), EMULATED(utime), EMULATED(utimensat),
	EMULATED(utimensat_time64), EMULATED(utimes), EMULATED(vfork), EMULATED(vmsplice),
	EMULATED(wait4), EMULATED(waitid), EMULATED(waitpid), EMULATED(write), EMULATED(writev),

	RECORDED(getpriority, 0), RECORDED(setpriority, 0), RECORDED(nice, 0),
	RECORDED(sched_setparam, 0), RECORDED(sched_setscheduler, 0),
	RECORDED(sched_getscheduler, 0), RECORDED(sched_setattr, 0), RECORDED(ioprio_get, 0),
	RECORDED(ioprio_set, 0), RECORDED(mlock, 0), RECORDED(mlock2, 0), RECORDED(munlock, 0),
	RECORDED(mlockall, 0), RECORDED(munlockall, 0), RECORDED(mbind, 0),
	RECORDED(set_mempolicy, 0), RECORDED(set_mempolicy_home_node, 0), RECORDED(kcmp, 0),
	RECORDED(uname, 0, 0, sizeof(struct new_utsname)),
	RECORDED(sched_getparam, 1, 0, sizeof(int)), RECORDED(sched_getattr, 1, 0, SCHED_ATTR_SIZE),
	RECORDED(getxattr, 2, 3), RECORDED(lgetxattr, 2, 3), RECORDED(fgetxattr, 2, 3),
	RECORDED(listxattr, 1, 2), RECORDED(llistxattr, 1, 2), RECORDED(flistxattr, 1, 2),
	VARYING(sched_rr_get_interval, 1, 0, sizeof(long[2])),
	VARYING(sched_rr_get_interval_time64, 1, 0, sizeof(int64_t[2])),

	ABSENT(rseq), ABSENT(io_uring_setup), ABSENT(io_uring_enter), ABSENT(io_uring_register),
	ABSENT(name_to_handle_at), ABSENT(uselib), ABSENT(ustat), ABSENT(sysfs), ABSENT(_sysctl),
	ABSENT(create_module), ABSENT(get_kernel_syms), ABSENT(query_module), ABSENT(nfsservctl),
	ABSENT(getpmsg), ABSENT(putpmsg), ABSENT(afs_syscall), ABSENT(tuxcall), ABSENT(security),
	ABSENT(vserver), ABSENT(epoll_ctl_old), ABSENT(epoll_wait_old), ABSENT(lookup_dcookie),
	ABSENT(break), ABSENT(oldstat), ABSENT(oldfstat), ABSENT(oldlstat), ABSENT(stty),
	ABSENT(gtty), ABSENT(ftime), ABSENT(prof), ABSENT(lock), ABSENT(mpx), ABSENT(ulimit),
	ABSENT(oldolduname), ABSENT(olduname), ABSENT(profil), ABSENT(idle), ABSENT(vm86),
	ABSENT(bdflush), ABSENT(multiplexer),

	REFUSED(userfaultfd), REFUSED(perf_event_open), REFUSED(fanotify_init),
	REFUSED(fanotify_mark), REFUSED(io_setup), REFUSED(io_destroy), REFUSED(io_getevents),
	REFUSED(io_submit), REFUSED(io_cancel), REFUSED(io_pgetevents),
	REFUSED(io_pgetevents_time64), REFUSED(socketcall), REFUSED(readdir), REFUSED(stime),
	REFUSED(switch_endian), REFUSED(sys_debug_setcontext), REFUSED(spu_run),
	REFUSED(spu_create),

	NAMED(syslog), NAMED(quotactl), NAMED(quotactl_fd), NAMED(open_by_handle_at),
	NAMED(add_key), NAMED(request_key), NAMED(keyctl), NAMED(bpf), NAMED(move_pages),
	NAMED(migrate_pages), NAMED(acct), NAMED(swapon), NAMED(swapoff), NAMED(reboot),
	NAMED(iopl), NAMED(ioperm), NAMED(init_module), NAMED(finit_module), NAMED(delete_module),
	NAMED(kexec_load), NAMED(kexec_file_load), NAMED(vhangup), NAMED(rtas),
	NAMED(pciconfig_read), NAMED(pciconfig_write), NAMED(pciconfig_iobase),

#ifdef __x86_64__
	NUMBERED(uretprobe, 335, REPEATABLE), NUMBERED(uprobe, 336, REPEATABLE),
#endif
	NUMBERED(cachestat, 451, ABSENT), NUMBERED(fchmodat2, 452, REPEATABLE),
	NUMBERED(map_shadow_stack, 453, REPEATABLE), NUMBERED(futex_wake, 454, ABSENT),
	NUMBERED(futex_wait, 455, ABSENT), NUMBERED(futex_requeue, 456, ABSENT),
	NUMBERED(statmount, 457, ABSENT), NUMBERED(listmount, 458, ABSENT),
	NUMBERED(lsm_get_self_attr, 459, ABSENT), NUMBERED(lsm_set_self_attr, 460, ABSENT),
	NUMBERED(lsm_list_modules, 461, ABSENT), NUMBERED(mseal, 462, ABSENT),
	NUMBERED(setxattrat, 463, ABSENT), NUMBERED(getxattrat, 464, ABSENT),
	NUMBERED(listxattrat, 465, ABSENT), NUMBERED(removexattrat, 466, ABSENT),
	NUMBERED(open_tree_attr, 467, ABSENT), NUMBERED(file_getattr, 468, ABSENT),
	NUMBERED(file_setattr, 469, ABSENT), NUMBERED(listns, 470, ABSENT),
	NUMBERED(rseq_slice_yield, 471, ABSENT), NUMBERED(fchroot, 472, ABSENT),
	{}
};
