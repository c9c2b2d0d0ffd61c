// SPDX-License-Identifier: GPL-2.0
/* What the program is told of itself and its machine, and its random bytes. */
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "posix.h"

MODE(self_identity)
{
	const uint64_t *random = (const uint64_t *)getauxval(AT_RANDOM);
	struct rlimit stack;
	sigset_t blocked;

	CHECK(!getrlimit(RLIMIT_STACK, &stack) && stack.rlim_cur == 8 << 20);
	CHECK(!sigprocmask(SIG_BLOCK, NULL, &blocked) && sigisemptyset(&blocked));
	CHECK(signal(SIGHUP, SIG_DFL) == SIG_DFL && signal(SIGSEGV, SIG_DFL) == SIG_DFL);
	dprintf(STDOUT_FILENO, "parent=%d %p %p %p %llx ", getppid(), &stack, sbrk(0),
		shared_memory(1), (unsigned long long)*random);
}

MODE(self_random)
{
	uint64_t words[4] = {};
	struct iovec parts[] = { { &words[2], 8 }, { &words[3], 8 } };
	int fd = open("/dev/urandom", O_RDONLY);

	CHECK(getrandom(&words[0], 8, 0) == 8);
	CHECK(read(open("/dev/random", O_RDONLY), &words[1], 8) == 8 && readv(fd, parts, 2) == 16);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		CHECK(words[i] && words[i] != words[(i + 1) % ARRAY_SIZE(words)]);
		dprintf(STDOUT_FILENO, "%llx ", (unsigned long long)words[i]);
	}
	FAILS(syscall(SYS_getrandom, NULL, 8, 0), EFAULT);
	FAILS(getrandom(words, 8, 0x100), EINVAL);
}

MODE(self_cpus)
{
	int fd = open("/sys/devices/system/cpu/present", O_RDONLY), cpus = get_nprocs();
	char list[16] = "", again[16] = "";
	cpu_set_t set;

	CHECK(!sched_getaffinity(0, sizeof(set), &set) && CPU_COUNT(&set) == cpus);
	CHECK(get_nprocs_conf() == cpus && !sched_getcpu() && !__rseq_size);
	CPU_ZERO(&set);
	CPU_SET(cpus, &set);
	FAILS(sched_setaffinity(0, sizeof(set), &set), EINVAL);
	CPU_SET(cpus - 1, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
	FAILS(syscall(SYS_io_uring_setup, 1, NULL), ENOSYS);

	CHECK(read(fd, list, 1) == 1 && read(fd, list + 1, 9) > 0 && !read(fd, again, 9));
	CHECK(pread(fd, again, 9, 1) > 0 && !strcmp(again, list + 1));
	list[strlen(list) - 1] = 0;
	dprintf(STDOUT_FILENO, "cpus=%d list=%s pages=%ld ", cpus, list, get_avphys_pages());
#ifdef __powerpc__
	CHECK(!(getauxval(AT_HWCAP2) & PPC_FEATURE2_DARN));
#endif
}

MODE(machine_identity)
{
#ifdef __x86_64__
	unsigned int a, b, c, d;

	__cpuid(1, a, b, c, d);
	dprintf(STDOUT_FILENO, "model=%x apic=%u features=%x,%x ", a, b >> 24, c, d);
#endif
	dprintf(STDOUT_FILENO, "%s %lx %lx ", (const char *)getauxval(AT_PLATFORM),
		getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
}

#ifdef __x86_64__
/* Only where cpuid can fault. */
MODE(cpuid_is_filtered)
{
	unsigned int a, b, c, d;

	__cpuid(1, a, b, c, d);
	CHECK(!(c & bit_RDRND) && b >> 16 == (unsigned int)get_nprocs());
	__cpuid_count(7, 0, a, b, c, d);
	CHECK(!(b & bit_RDSEED) && !(c & bit_RDPID));
}
#endif
