// SPDX-License-Identifier: GPL-2.0
/*
 * Measure known code through Linux's own perf driver, and print what it saw as
 * "name value" lines for the host to judge. Nothing here uses detpmu.
 *
 * A count is given as its excess over what the assembly retires. The cost of
 * reading the counters cancels, as each figure is the difference between a long
 * run and a short one.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE		4096L
#define SPINS		10000000L
#define TRAPS		500L
#define SKID_PERIOD	5000L
#define SKID_SAMPLES	200

struct workload {
	const char *name;
	void (*run)(long n);
	long n;
	long instructions;	/* for each of the n turns */
	long branches;
};

static char *memory;

static void spin(long n)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(n) : : "cc");
}

static void system_calls(long n)
{
	asm volatile("1: mov %1, %%eax; syscall; dec %0; jnz 1b"
		     : "+r"(n) : "i"(SYS_getppid) : "rax", "rcx", "r11", "cc");
}

static void page_faults(long n)
{
	char *page = memory;

	asm volatile("1: movb $1, (%1); add %2, %1; dec %0; jnz 1b"
		     : "+r"(n), "+r"(page) : "i"(PAGE) : "cc", "memory");
}

static void strings(long n)
{
	asm volatile("1: mov %1, %%rdi; mov %2, %%ecx; rep stosb; dec %0; jnz 1b"
		     : "+&r"(n) : "r"(memory), "i"(64 * PAGE) : "rcx", "rdi", "cc", "memory");
}

static void locks(long n)
{
	static int word;

	asm volatile("1: lock incl %1; dec %0; jnz 1b" : "+r"(n), "+m"(word) : : "cc");
}

/* 0/0 sets an exception flag for FNINIT to clear. */
static void x87(long n)
{
	asm volatile("1: fldz; fdiv %%st(0); fninit; dec %0; jnz 1b" : "+r"(n) : : "cc");
}

static const struct workload workloads[] = {
	{ "spin", spin, SPINS, 2, 1 },
	{ "syscall", system_calls, TRAPS, 4, 2 },
	{ "fault", page_faults, TRAPS, 4, 1 },
	{ "rep", strings, 200, 5, 1 },
	{ "lock", locks, TRAPS, 3, 1 },
	{ "x87", x87, TRAPS, 5, 1 },
};

static bool is_amd(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0, eax, ebx, ecx, edx);
	return ebx == signature_AMD_ebx;
}

/* Which PMU of a hybrid part serves @cpu: its P-cores are the even ones. */
static unsigned int raw_type(int cpu, bool *atom)
{
	FILE *file = fopen(cpu & 1 ? "/sys/devices/cpu_atom/type" : "/sys/devices/cpu_core/type",
			   "r");
	char text[16];

	*atom = file && cpu & 1;
	if (!file)
		return PERF_TYPE_RAW;
	if (!fgets(text, sizeof(text), file) || fclose(file))
		err(1, "the PMU's type");
	return strtoul(text, NULL, 10);
}

static int open_event(unsigned int type, uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_period = period,
		.sample_type = period ? PERF_SAMPLE_READ : 0,
		.disabled = period != 0,
		.exclude_kernel = 1,
		.pinned = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static long read_event(int fd)
{
	long value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		errx(1, "an event lost its counter");
	return value;
}

/* One system call switches all of the task's events, so they cover the same code. */
static __attribute_noinline__ void measure(const struct workload *work, long n, const int fds[2],
					   long counts[2])
{
	madvise(memory, (TRAPS + 1) * PAGE, MADV_DONTNEED);
	for (int i = 0; i < 2; i++)
		counts[i] = -read_event(fds[i]);
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	work->run(n);
	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	for (int i = 0; i < 2; i++)
		counts[i] += read_event(fds[i]);
}

/* Two events at a time: some machines have no more counters. */
static void report_counts(int cpu, unsigned int type, uint64_t far_event, bool branches)
{
	uint64_t event = !branches ? 0xc0 : is_amd() ? 0xc2 : 0xc4;
	const char *name = branches ? "branches" : "instructions";
	int fds[2] = { open_event(type, event, 0), open_event(type, far_event, 0) };

	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++) {
		const struct workload *work = &workloads[i];
		long retired = work->n * (branches ? work->branches : work->instructions);
		long shorter[2], longer[2];

		measure(work, 1, fds, shorter);		/* fault the code in */
		measure(work, 1, fds, shorter);
		measure(work, work->n + 1, fds, longer);
		printf("cpu%d.%s.%s %ld\n", cpu, work->name, name,
		       longer[0] - shorter[0] - retired);
		printf("cpu%d.%s.%s.far %ld\n", cpu, work->name, name, longer[1] - shorter[1]);
	}
	close(fds[0]);
	close(fds[1]);
}

/* Intel's alone. */
static void report_accesses(int cpu, unsigned int type)
{
	int fds[2] = { open_event(type, 0x81d0, 0), open_event(type, 0x82d0, 0) };

	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++) {
		long shorter[2], longer[2];

		measure(&workloads[i], 1, fds, shorter);
		measure(&workloads[i], 1, fds, shorter);
		measure(&workloads[i], 11, fds, longer);
		printf("cpu%d.%s.accesses %ld %ld\n", cpu, workloads[i].name,
		       longer[0] - shorter[0], longer[1] - shorter[1]);
	}
	close(fds[0]);
	close(fds[1]);
}

static bool has_record(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/* A sample holds the count at its interrupt, which is the period plus the skid. */
static long one_skid(unsigned int type)
{
	int fd = open_event(type, 0xc0, SKID_PERIOD);
	struct perf_event_mmap_page *ring =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const struct {
		struct perf_event_header header;
		long count;
	} *sample = (void *)ring + PAGE;
	long skid;

	/* Reading the ring faults it in, which must not happen within the period. */
	if (ring == MAP_FAILED || has_record(ring))
		err(1, "mmap");
	if (ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		err(1, "PERF_EVENT_IOC_ENABLE");
	for (long turns = 0; !has_record(ring); turns++)
		if (turns > SPINS)
			errx(1, "no overflow interrupt came");
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	if (sample->header.type != PERF_RECORD_SAMPLE)
		errx(1, "perf wrote a record of type %u", sample->header.type);
	skid = sample->count - SKID_PERIOD;
	munmap(ring, 2 * PAGE);
	close(fd);
	return skid;
}

static void report_skid(int cpu, unsigned int type)
{
	printf("cpu%d.skids", cpu);
	for (int i = 0; i < SKID_SAMPLES; i++)
		printf(" %ld", one_skid(type));
	printf("\n");
}

static void report(int cpu)
{
	bool atom;
	unsigned int type = raw_type(cpu, &atom);
	uint64_t far_event = is_amd() ? 0xc6 : atom ? 0xbfc4 : 0x40c4;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	memory = mmap(NULL, (TRAPS + 1) * PAGE, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, (TRAPS + 1) * PAGE, MADV_NOHUGEPAGE);
	report_counts(cpu, type, far_event, false);
	report_counts(cpu, type, far_event, true);
	if (!is_amd())
		report_accesses(cpu, type);
	report_skid(cpu, type);
}

/* All CPUs are measured at once. */
int main(void)
{
	int status, failed = 0;

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child) {
			report(cpu);
			return 0;
		}
	}
	while (wait(&status) > 0)
		failed |= status;
	return failed != 0;
}
