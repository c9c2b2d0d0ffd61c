// SPDX-License-Identifier: GPL-2.0
/* Calls whose results vary on Linux, and calls that the scheduler refuses or names. */
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "posix.h"

MODE(query_what_changes)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	socklen_t size = sizeof(uint64_t);
	unsigned char resident;
	struct statfs status;
	uint64_t cookie;

	CHECK(!statfs("/dev/shm", &status) && status.f_bavail && status.f_bfree <= status.f_blocks);
	CHECK(!getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size));
	CHECK(!mincore(page, 1, &resident) && !(resident & 1));
	dprintf(STDOUT_FILENO, "free=%lld files=%lld cookie=%lld ", (long long)status.f_bfree,
		(long long)status.f_ffree, (long long)cookie);
}

MODE(query_the_caller)
{
	struct utsname names;
	struct rlimit limit;

	CHECK(!uname(&names) && !getrlimit(RLIMIT_FSIZE, &limit));
	dprintf(STDOUT_FILENO, "host=%s nice=%d umask=%o size=%lld ", names.nodename,
		getpriority(PRIO_PROCESS, 0), umask(0), (long long)limit.rlim_cur);
}

#define NO_SUCH_CALL	1000

MODE(refused_calls)
{
	FAILS(syscall(NO_SUCH_CALL), ENOSYS);
	FAILS(syscall(SYS_userfaultfd, 0), ENOSYS);
	FAILS(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0), EINVAL);
	CHECK(!setsockopt(socket(AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, SO_TIMESTAMP, &(int){ 1 },
			  sizeof(int)));
}

MODE(fuse_mount)
{
	FAILS(mount("none", "missing", "fuse.test", 0, ""), ENOENT);
}

MODE(unread_timer_and_long_sleep)
{
	struct itimerspec period = { to_timespec(MS), to_timespec(MS) };
	int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	uint64_t count;

	CHECK(!timerfd_settime(fd, 0, &period, NULL) && !sleep(3600));
	CHECK(read(fd, &count, sizeof(count)) == sizeof(count) && count == 3600 * SECOND / MS);
}

MODE(unread_timer_and_deadlock)
{
	struct itimerspec period = { to_timespec(MS), to_timespec(MS) };

	CHECK(!timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 0, &period, NULL));
	pause();
}

static void leave_sleeper(bool detached)
{
	if (checked_fork())
		return;
	if (detached)
		closefrom(0);
	for (;;) {
		sleep(4);
		dprintf(STDOUT_FILENO, "late\n");
	}
}

MODE(daemon_with_no_output)
{
	leave_sleeper(true);
}

MODE(daemon_with_output)
{
	leave_sleeper(false);
}
