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
#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
#define READS		200
#define ACCESSES_LEAF	0x40000100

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

/* Seven of these wait for all before them. The last three do not. */
static void x87_control(long n)
{
	static char area[108];

	asm volatile("1: fninit; fnclex; fnsave %1; frstor %1; fnstenv %1; fldenv %1; fldcw %1;"
		     "fnstcw %1; fld1; fstp %%st(0); dec %0; jnz 1b"
		     : "+r"(n), "+m"(area) : : "cc");
}

static void cpuids(long n)
{
	asm volatile("1: xor %%eax, %%eax; cpuid; dec %0; jnz 1b"
		     : "+r"(n) : : "rax", "rbx", "rcx", "rdx", "cc");
}

/* A million instructions and a system call. */
static void millions(long n)
{
	asm volatile("1: mov $499997, %%ecx; 2: dec %%ecx; jnz 2b; nop;"
		     "mov %1, %%eax; syscall; dec %0; jnz 1b"
		     : "+r"(n) : "i"(SYS_getppid) : "rax", "rcx", "r11", "cc");
}

static void straight_line(long n)
{
	asm volatile(".rept %c0; nop; .endr" : : "i"(3 * SKID_PERIOD));
}

static const struct workload workloads[] = {
	{ "spin", spin, SPINS, 2, 1 },
	{ "syscall", system_calls, TRAPS, 4, 2 },
	{ "fault", page_faults, TRAPS, 4, 1 },
	{ "rep", strings, 200, 5, 1 },
	{ "lock", locks, TRAPS, 3, 1 },
	{ "x87", x87, TRAPS, 5, 1 },
	{ "cpuid", cpuids, TRAPS, 4, 1 },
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

/* What n more turns add to each event. */
static void measure_turns(const struct workload *work, long n, const int fds[2], long counts[2])
{
	long shorter[2] = { LONG_MAX, LONG_MAX };

	/* The first faults the code in, and an interrupt may add to any. */
	for (int tries = 0; tries < 4; tries++) {
		measure(work, 1, fds, counts);
		if (counts[0] < shorter[0])
			memcpy(shorter, counts, sizeof(shorter));
	}
	measure(work, n + 1, fds, counts);
	for (int i = 0; i < 2; i++)
		counts[i] -= shorter[i];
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
		long counts[2];

		measure_turns(work, work->n, fds, counts);
		printf("cpu%d.%s.%s %ld\n", cpu, work->name, name, counts[0] - retired);
		printf("cpu%d.%s.%s.far %ld\n", cpu, work->name, name, counts[1]);
	}
	close(fds[0]);
	close(fds[1]);
}

static void report_pair(int cpu, unsigned int type, const char *name, const struct workload *work,
			long n, uint64_t first, uint64_t second)
{
	int fds[2] = { open_event(type, first, 0), open_event(type, second, 0) };
	long counts[2];

	prctl(PR_TASK_PERF_EVENTS_DISABLE);
	measure_turns(work, n, fds, counts);
	printf("cpu%d.%s.%s %ld %ld\n", cpu, work->name, name, counts[0], counts[1]);
	close(fds[0]);
	close(fds[1]);
}

static void report_vendor_events(int cpu, unsigned int type)
{
	const struct workload control = { "x87", x87_control }, lock = { "lock", locks };

	if (is_amd()) {
		report_pair(cpu, type, "bottom", &control, 10, 0x0205, 0x0105);
		report_pair(cpu, type, "speculative", &lock, 10, 0x0825, 0x0125);
		return;
	}
	for (size_t i = 0; i < sizeof(workloads) / sizeof(*workloads); i++)
		report_pair(cpu, type, "accesses", &workloads[i], 10, 0x81d0, 0x82d0);
}

/* What only a long run shows. */
static void report_long_runs(int cpu, unsigned int type, uint64_t far_event)
{
	const struct workload work = { "millions", millions }, lock = { "lock", locks };

	report_pair(cpu, type, "20", &work, 20, 0xc0, far_event);
	report_pair(cpu, type, "1000", &work, 1000, 0xc0, far_event);
	report_pair(cpu, type, "million", &lock, 1000000, 0xc0, far_event);
}

/* From one RDPMC to the next are 23 instructions, of which @last is the last. */
#define READ_TWICE(counter, last) ({							\
	uint32_t first, second;								\
	asm volatile("lfence; rdpmc; mov %%eax, %0; .rept 20; nop; .endr;" last "; rdpmc"	\
		     : "=&r"(first), "=&a"(second) : "c"(counter) : "rdx");		\
	second - first;									\
})

static void report_reads(int cpu, unsigned int type)
{
	int fd = open_event(type, 0xc0, 0);
	struct perf_event_mmap_page *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || !page->index)
		errx(1, "perf does not allow rdpmc");
	for (int fenced = 0; fenced < 2; fenced++) {
		printf("cpu%d.reads.%s", cpu, fenced ? "fenced" : "plain");
		for (int i = 0; i < READS; i++)
			printf(" %d", (int)(fenced ? READ_TWICE(page->index - 1, "lfence") :
					    READ_TWICE(page->index - 1, "nop")));
		printf("\n");
	}
	munmap(page, PAGE);
	close(fd);
}

static bool has_record(const struct perf_event_mmap_page *ring)
{
	return __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
}

/* A sample holds the count at its interrupt, which is the period plus the skid. */
static long one_skid(unsigned int type, void (*run)(long n))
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
	/* One overflow only: Linux disowns an interrupt that comes after its event is closed. */
	if (ioctl(fd, PERF_EVENT_IOC_REFRESH, 1))
		err(1, "PERF_EVENT_IOC_REFRESH");
	run(SKID_PERIOD);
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

static void report_skid(int cpu, unsigned int type, const char *name, void (*run)(long n))
{
	run(1);
	printf("cpu%d.%s", cpu, name);
	for (int i = 0; i < SKID_SAMPLES; i++)
		printf(" %ld", one_skid(type, run));
	printf("\n");
}

static void report(int cpu, bool long_runs)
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
	report_vendor_events(cpu, type);
	report_reads(cpu, type);
	report_skid(cpu, type, "skids", spin);
	report_skid(cpu, type, "skids.straight", straight_line);
	if (long_runs)
		report_long_runs(cpu, type, far_event);
}

static volatile sig_atomic_t traps;

static void count_trap(int signal)
{
	traps++;
}

/* The traps of five instructions that run with TF set, and of a system call among them. */
static void report_steps(void)
{
	signal(SIGTRAP, count_trap);
	asm volatile("sub $128, %%rsp; pushf; orl $0x100, (%%rsp); popf;"
		     "mov %0, %%eax; syscall; nop; pushf; andl $~0x100, (%%rsp); popf;"
		     "add $128, %%rsp" : : "i"(SYS_getppid) : "rax", "rcx", "r11", "cc", "memory");
	printf("steps %d\n", traps);
}

static unsigned int register_accesses(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(ACCESSES_LEAF, eax, ebx, ecx, edx);
	return eax;
}

/* The kernel reads a counter for each read(), and has no part in a user's CPUID. */
static void report_register_accesses(void)
{
	int fd = open_event(PERF_TYPE_RAW, 0xc0, 0);
	unsigned int before = register_accesses();

	cpuids(READS);
	printf("accesses %u", register_accesses() - before);
	before = register_accesses();
	for (int i = 0; i < READS; i++)
		read_event(fd);
	printf(" %u\n", register_accesses() - before);
	close(fd);
}

/* All CPUs are measured at once. "long" adds the long runs, and "steps" needs no PMU. */
int main(int argc, char **argv)
{
	static char buffer[1 << 16];	/* so that the CPUs' lines do not mix */
	const char *mode = argc > 1 ? argv[1] : "";
	int status, failed = 0;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	report_steps();
	if (!strcmp(mode, "steps"))
		return 0;
	if (access("/sys/devices/cpu_atom", F_OK))
		report_register_accesses();
	fflush(stdout);
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child) {
			report(cpu, !strcmp(mode, "long"));
			return 0;
		}
	}
	while (wait(&status) > 0)
		failed |= status;
	return failed != 0;
}
