// SPDX-License-Identifier: GPL-2.0
/* Every route to the time. These modes hold only under the scheduler. */
#include <link.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>

#include "posix.h"

#define EPOCH		(2000000000 * SECOND)
#define UPTIME		(1000 * SECOND)

#define Elf_Ehdr	ElfW(Ehdr)
#define Elf_Shdr	ElfW(Shdr)
#define Elf_Sym		ElfW(Sym)

typedef int gettime_t(clockid_t clock, struct timespec *time);

static gettime_t *look_up_gettime(void)
{
	const char *image = (const char *)getauxval(AT_SYSINFO_EHDR);
	const Elf_Ehdr *header = (const void *)image;
	const Elf_Shdr *sections, *table;
	const Elf_Sym *symbol;

	CHECK(header);
	sections = (const void *)(image + header->e_shoff);
	for (table = sections; table->sh_type != SHT_DYNSYM; table++)
		;
	for (symbol = (const void *)(image + table->sh_offset);; symbol++) {
		const char *name = image + sections[table->sh_link].sh_offset + symbol->st_name;

		if (!strcmp(name, "__vdso_clock_gettime") ||
		    !strcmp(name, "__kernel_clock_gettime"))
			return (gettime_t *)(image + symbol->st_value);
	}
}

/* Each reading is the same clock's, so none is before the last by more than its grain. */
static void follows(int64_t *last, int64_t reading, int64_t grain)
{
	CHECK(reading >= *last - *last % grain && reading < *last + 10 * MS);
	dprintf(STDOUT_FILENO, "%lld ", (long long)reading);
	if (reading > *last)
		*last = reading;
}

static void by_every_route(int64_t *last)
{
	static const clockid_t since_boot[] = {
		CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME,
	};
	struct timex discipline = {};
	struct timespec fine;
	struct timeval coarse;
	struct sysinfo system;
	struct tms used;

	follows(last, now_on(CLOCK_REALTIME), 1);
	follows(last, now_on(CLOCK_REALTIME_COARSE), 1);
	follows(last, now_on(CLOCK_TAI), 1);
	for (size_t i = 0; i < ARRAY_SIZE(since_boot); i++)
		follows(last, now_on(since_boot[i]) - UPTIME + EPOCH, 1);
	CHECK(!look_up_gettime()(CLOCK_REALTIME, &fine));
	follows(last, fine.tv_sec * SECOND + fine.tv_nsec, 1);
	CHECK(!syscall(SYS_clock_gettime, CLOCK_REALTIME, &fine));
	follows(last, fine.tv_sec * SECOND + fine.tv_nsec, 1);
	CHECK(!gettimeofday(&coarse, NULL));
	follows(last, coarse.tv_sec * SECOND + coarse.tv_usec * 1000LL, 1000);
	CHECK(adjtimex(&discipline) == TIME_OK && discipline.tick == 10000);
	follows(last, discipline.time.tv_sec * SECOND + discipline.time.tv_usec * 1000LL, 1000);
	follows(last, time(NULL) * SECOND, SECOND);
	follows(last, times(&used) * 10 * MS - UPTIME + EPOCH, 10 * MS);
	CHECK(!sysinfo(&system));
	follows(last, system.uptime * SECOND - UPTIME + EPOCH, SECOND);
}

MODE(time_is_one_clock)
{
	int64_t last = now_on(CLOCK_REALTIME);

	CHECK(last >= EPOCH && last < EPOCH + AGES);
	by_every_route(&last);
	sleep(3);
	last += 3 * SECOND;
	by_every_route(&last);
}

static void *use_cpu(void *clock)
{
	CHECK(!pthread_getcpuclockid(pthread_self(), clock));
	work(100000);
	sleep(2);
	return NULL;
}

MODE(time_of_cpu)
{
	int64_t own, other, all;
	struct rusage usage;
	pthread_t thread;
	clockid_t clock;
	pid_t child;

	thread = start(use_cpu, &clock);
	sleep(1);
	own = now_on(CLOCK_THREAD_CPUTIME_ID);
	other = now_on(clock);
	all = now_on(CLOCK_PROCESS_CPUTIME_ID);
	CHECK(own < other && other >= 100000 && all >= own + other && all < own + other + 10000);
	CHECK(!getrusage(RUSAGE_SELF, &usage) && !usage.ru_minflt && !usage.ru_utime.tv_sec);
	CHECK(usage.ru_utime.tv_usec >= all / 1000 && usage.ru_utime.tv_usec < all / 1000 + 10);
	join(thread);

	child = checked_fork();
	if (!child)
		_exit(0);
	CHECK(wait4(child, NULL, 0, &usage) == child && !usage.ru_minflt && !usage.ru_maxrss);
	dprintf(STDOUT_FILENO, "%lld ", (long long)all);
}

MODE(time_refuses)
{
	struct timespec time = { .tv_sec = -1 };

	FAILS(clock_settime(CLOCK_REALTIME, &time), EINVAL);
	/* Linux lets no clock be set to before the boot, so the real one is safe from this. */
	time.tv_sec = 0;
	FAILS(clock_settime(CLOCK_REALTIME, &time), EPERM);
	FAILS(clock_gettime(99, &time), EINVAL);
	FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, NULL), EFAULT);
	CHECK(!clock_getres(CLOCK_MONOTONIC_COARSE, &time) && !time.tv_sec && time.tv_nsec == 1);
}

static void spin_on(clockid_t clock)
{
	int64_t began = now_on(clock), passed;
	unsigned int reads = 0;

	for (; (passed = now_on(clock) - began) < 10 * MS; reads++)
		;
	CHECK(reads < 2000 && passed < 10 * MS + MS / 10);
	dprintf(STDOUT_FILENO, "%u ", reads);
}

static int64_t measure(void)
{
	int64_t began = now();

	work(10000);
	return now() - began;
}

MODE(time_passes_in_a_spin)
{
	int64_t before = (measure(), measure());

	spin_on(CLOCK_MONOTONIC);
	spin_on(CLOCK_PROCESS_CPUTIME_ID);
	work(10000);
	CHECK(llabs(measure() - before) < 100);
}

#ifdef __x86_64__
#include <x86intrin.h>

static void tsc_is_the_clock(void)
{
	unsigned int cpu = 1;
	int64_t before = now(), first = (int64_t)__rdtsc(), second = (int64_t)__rdtscp(&cpu);

	CHECK(before < first && first < second && second < now() && !cpu);
}

static void never(int signal)
{
	_exit(EXIT_FAILURE);
}

MODE(time_stamp_counter)
{
	sigset_t set, mask;

	tsc_is_the_clock();
	signal(SIGSEGV, SIG_IGN);
	tsc_is_the_clock();
	CHECK(signal(SIGSEGV, never) == SIG_IGN);
	tsc_is_the_clock();

	sigemptyset(&set);
	sigaddset(&set, SIGSEGV);
	sigprocmask(SIG_BLOCK, &set, NULL);
	tsc_is_the_clock();
	CHECK(!sigprocmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, SIGSEGV));
	CHECK(!sigpending(&mask) && sigisemptyset(&mask));
	CHECK(signal(SIGSEGV, SIG_DFL) == never);
}

MODE(time_leaves_other_faults)
{
	pid_t child = checked_fork();

	if (!child) {
		__asm__ volatile("hlt");
		_exit(0);
	}
	CHECK(WTERMSIG(reap(child)) == SIGSEGV);
}
#endif
