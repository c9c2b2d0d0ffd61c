// SPDX-License-Identifier: GPL-2.0
/*
 * Measure known code through Linux's own perf driver and ptrace, and print what
 * they saw as "name value" lines for test-lab to judge. Nothing here uses detpmu.
 *
 * The cost of reading the counters cancels, as each count is the difference
 * between a run of n + 1 turns and a run of one.
 */
#define _GNU_SOURCE
#include <asm/cputable.h>
#include <asm/perf_regs.h>
#include <asm/ptrace.h>
#include <err.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPINS		40000000L
#define TRAPS		200L
#define SKID_PERIOD	1000
#define SKID_RUNWAY	4000
#define SKID_SAMPLES	200
#define MAX_STEPS	100
#define READS		200

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define SYSCALL_CLOBBERS "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", \
			 "lr", "ctr", "xer", "cr0", "cr1", "cr5", "cr6", "cr7", "memory"
/* Both take two instructions, and the G4 can fold the branch. */
#define NEXT_TURN	"addic. %0, %0, -1; bne 1b"
#define TURN_CLOBBERS	"cr0", "xer", "memory"
/* These are spelt out for assemblers that are set to an older CPU. */
#define SCV		".long 0x44000001;"
#define PNOP		".long 0x07000000, 0;"

struct workload {
	const char *name;
	void (*run)(long n);
	long n;
	unsigned long hwcap2;
};

struct event {
	const char *name;
	const char *platform;
	uint64_t code;
};

static char *memory;
static long page_size;

static void spin(long n)
{
	asm volatile("1:" NEXT_TURN : "+r"(n) : : TURN_CLOBBERS);
}

/* Only the return can fold. */
static void calls(long n)
{
	asm volatile("mtctr %0; b 1f; 2: blr; 1: bl 2b; bdnz 1b" : : "r"(n) : "ctr", "lr");
}

/* Nothing here can fold. The hint takes a path of its own in QEMU. */
static void counted_loop(long n)
{
	asm volatile("mtctr %0; 1: or 27, 27, 27; bdnz 1b" : : "r"(n) : "ctr");
}

static void system_calls(long n)
{
	asm volatile("1: li 0, %1; sc;" NEXT_TURN : "+r"(n) : "i"(SYS_getppid) : SYSCALL_CLOBBERS);
}

static void vectored_calls(long n)
{
	asm volatile("1: li 0, %1;" SCV NEXT_TURN : "+r"(n) : "i"(SYS_getppid) : SYSCALL_CLOBBERS);
}

static void page_faults(long n)
{
	char *page = memory;

	asm volatile("1: stbux %0, %1, %2;" NEXT_TURN
		     : "+&r"(n), "+&b"(page) : "r"(page_size) : TURN_CLOBBERS);
}

/* Only an interrupt can make this retry. */
static void atomics(long n)
{
	static int word;

	word = 0;
	asm volatile("1: lwarx 9, 0, %1; addi 9, 9, 1; stwcx. 9, 0, %1; bne 1b;" NEXT_TURN
		     : "+&r"(n) : "r"(&word) : "r9", TURN_CLOBBERS);
}

static void unreserved_stores(long n)
{
	static int word;

	asm volatile("1: stwcx. %0, 0, %1;" NEXT_TURN : "+&r"(n) : "r"(&word) : TURN_CLOBBERS);
}

/* Three loads and two stores. The last instruction is neither. */
static void accesses(long n)
{
	static double word;

	asm volatile("1: lwz 9, 0(%1); lbzx 9, 0, %1; lfd 0, 0(%1); stfd 0, 0(%1); stb 9, 0(%1);"
		     "dcbf 0, %1;" NEXT_TURN
		     : "+&r"(n) : "b"(&word) : "r9", "fr0", TURN_CLOBBERS);
}

static void short_skips(long n)
{
	asm volatile("1: cmpw 0, 0; beq 2f; nop; 2:" NEXT_TURN : "+r"(n) : : TURN_CLOBBERS);
}

static void prefixed(long n)
{
	asm volatile(".balign 8; 1:" PNOP NEXT_TURN : "+r"(n) : : TURN_CLOBBERS);
}

static const struct workload workloads[] = {
	{ "spin", spin, SPINS, 0 },
	{ "call", calls, TRAPS, 0 },
	{ "ctr", counted_loop, TRAPS, 0 },
	{ "sc", system_calls, TRAPS, 0 },
	{ "scv", vectored_calls, TRAPS, PPC_FEATURE2_SCV },
	{ "fault", page_faults, TRAPS, 0 },
	{ "atomic", atomics, SPINS, 0 },
	{ "unreserved", unreserved_stores, TRAPS, 0 },
	{ "access", accesses, TRAPS, 0 },
	{ "skip", short_skips, TRAPS, 0 },
	{ "prefixed", prefixed, TRAPS, PPC_FEATURE2_ARCH_3_1 },
};

/* The events of one set are counted together. */
static const struct event event_sets[][9] = {
	{
		{ "instructions", "power", 0x00002 },
		{ "branches", "power8", 0x40060 },
		{ "branches", "power9", 0x4d05e },
		{ "branches", "power10", 0x4d05e },
		{ "failed", "power", 0x1e058 },
		{ "instructions", "ppc7450", 0x002 },
		{ "branches", "ppc7450", 0x122 },
		{ "stcx", "ppc7450", 0x30f },
		{ "folded", "ppc7450", 0x41d },
	}, {
		{ "loads", "power8", 0x1002e },
		{ "loads", "power9", 0x4003e },
		{ "loads", "power10", 0x4003e },
		{ "stores", "power8", 0x20016 },
		{ "stores", "power9", 0x200f0 },
		{ "stores", "power10", 0x200f0 },
		{ "loads", "ppc7450", 0x21a },
		{ "stores", "ppc7450", 0x114 },
		{ "succeeded", "ppc7450", 0x419 },
	},
};

static bool runs_on(const char *platform)
{
	return platform && !strncmp((char *)getauxval(AT_PLATFORM), platform, strlen(platform));
}

static int open_event(uint64_t code, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_RAW,
		.config = code,
		.sample_period = period,
		.sample_type = period ? PERF_SAMPLE_REGS_USER : 0,
		.sample_regs_user = period ? 1ULL << PERF_REG_POWERPC_NIP : 0,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.pinned = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static int64_t read_event(int fd)
{
	int64_t value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		errx(1, "an event lost its counter");
	return value;
}

/* One copy, so that every run has the same code around it. */
static __attribute__((noipa)) void run_counted(const struct workload *work, long n)
{
	madvise(memory, (TRAPS + 2) * page_size, MADV_DONTNEED);
	prctl(PR_TASK_PERF_EVENTS_ENABLE);
	work->run(n);
	prctl(PR_TASK_PERF_EVENTS_DISABLE);
}

static void report_counts(int cpu, const struct event set[ARRAY_SIZE(*event_sets)])
{
	const char *names[ARRAY_SIZE(*event_sets)];
	int fds[ARRAY_SIZE(names)], count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (runs_on(set[i].platform)) {
			names[count] = set[i].name;
			fds[count++] = open_event(set[i].code, 0);
		}
	}
	for (const struct workload *work = workloads; work < workloads + ARRAY_SIZE(workloads);
	     work++) {
		int64_t before[ARRAY_SIZE(names)], between[ARRAY_SIZE(names)];

		if (work->hwcap2 & ~getauxval(AT_HWCAP2))
			continue;
		run_counted(work, 1);		/* fault the code in */
		for (int i = 0; i < count; i++)
			before[i] = read_event(fds[i]);
		run_counted(work, 1);
		for (int i = 0; i < count; i++)
			between[i] = read_event(fds[i]);
		run_counted(work, work->n + 1);
		if (set == event_sets[0])
			printf("cpu%d.%s.turns %ld\n", cpu, work->name, work->n);
		for (int i = 0; i < count; i++)
			printf("cpu%d.%s.%s %" PRId64 "\n", cpu, work->name, names[i],
			       read_event(fds[i]) - 2 * between[i] + before[i]);
	}
	while (count)
		close(fds[--count]);
}

/* Enable the task's events and run straight-line code. Return where it starts. */
static uintptr_t run_runway(void)
{
	uintptr_t start;

	asm volatile("bcl 20, 31, 1f; 1: mflr %0; addi %0, %0, 2f - 1b; li 0, %1; li 3, %2; sc;"
		     "2: .rept %3; nop; .endr"
		     : "=b"(start)
		     : "i"(SYS_prctl), "i"(PR_TASK_PERF_EVENTS_ENABLE), "i"(SKID_RUNWAY)
		     : SYSCALL_CLOBBERS);
	return start;
}

/* perf freezes the counter at its overflow, so only the interrupt's address shows the skid. */
static long one_skid(void)
{
	int fd = open_event(2, SKID_PERIOD);
	struct perf_event_mmap_page *ring =
		mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const volatile __u64 *head = &ring->data_head;
	const struct {
		struct perf_event_header header;
		uint64_t abi, nip;
	} *sample = (void *)ring + page_size;
	uintptr_t start, distance;

	if (ring == MAP_FAILED || *head)
		err(1, "mmap");
	start = run_runway();
	for (long turns = 0; !*head; turns++)
		if (turns > SPINS)
			errx(1, "no overflow interrupt came");
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	if (sample->header.type != PERF_RECORD_SAMPLE)
		errx(1, "perf wrote a record of type %u", sample->header.type);
	distance = ((uintptr_t)sample->nip - start) / 4;
	munmap(ring, 2 * page_size);
	close(fd);
	return (long)(distance < SKID_RUNWAY ? distance : SKID_RUNWAY) - SKID_PERIOD;
}

#ifdef __powerpc64__
#define INSTRUCTIONS_ON_PMC4	0x40002
#define UPMC4			"774"
#else
#define INSTRUCTIONS_ON_PMC4	0x402
#define UPMC4			"942"
#endif

/* From one read to the next are 22 instructions, of which @last is the last. */
#define READ_TWICE(last) ({								\
	uint32_t first, second;								\
	asm volatile("isync; mfspr %0," UPMC4 "; .rept 20; nop; .endr;" last ";"	\
		     "mfspr %1," UPMC4 : "=r"(first), "=r"(second));			\
	second - first;									\
})

static void report_reads(int cpu)
{
	int fd = open_event(INSTRUCTIONS_ON_PMC4, 0);

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	for (int fenced = 0; fenced < 2; fenced++) {
		printf("cpu%d.reads.%s", cpu, fenced ? "fenced" : "plain");
		for (int i = 0; i < READS; i++)
			printf(" %d", (int)(fenced ? READ_TWICE("isync") : READ_TWICE("nop")));
		printf("\n");
	}
	close(fd);
}

static unsigned long register_accesses(void)
{
	unsigned long count;

	asm volatile("mfspr %0, 767" : "=r"(count));
	return count;
}

/* The kernel reads a counter for each read(), and has no part in a user's mfspr. */
static void report_register_accesses(void)
{
	int fd = open_event(INSTRUCTIONS_ON_PMC4, 0);
	unsigned long before;

	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	before = register_accesses();
	for (int i = 0; i < READS; i++)
		READ_TWICE("nop");
	printf("accesses %lu", register_accesses() - before);
	before = register_accesses();
	for (int i = 0; i < READS; i++)
		read_event(fd);
	printf(" %lu\n", register_accesses() - before);
	close(fd);
}

static void report_cpu(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	memory = mmap(NULL, (TRAPS + 2) * page_size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	madvise(memory, (TRAPS + 2) * page_size, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < ARRAY_SIZE(event_sets); i++)
		report_counts(cpu, event_sets[i]);
	report_reads(cpu);
	printf("cpu%d.skids", cpu);
	for (int i = 0; i < SKID_SAMPLES; i++)
		printf(" %ld", one_skid());
	printf("\n");
}

static void synchronize(long n)
{
	asm volatile("1: isync;" NEXT_TURN : "+r"(n) : : TURN_CLOBBERS);
}

/* The steps that ptrace takes over a call of @run, up to MAX_STEPS. */
static long count_steps(void (*run)(long n), long n)
{
	pid_t child = fork();
	long steps = 0;
	int status;

	if (child < 0)
		err(1, "fork");
	if (!child) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		asm volatile("trap" : : : "memory");
		run(n);
		__builtin_trap();
	}
	waitpid(child, &status, 0);
	ptrace(PTRACE_POKEUSER, child, PT_NIP * sizeof(long),
	       ptrace(PTRACE_PEEKUSER, child, PT_NIP * sizeof(long), NULL) + 4);
	for (; steps < MAX_STEPS; steps++) {
		siginfo_t info;

		if (ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) ||
		    waitpid(child, &status, 0) < 0 ||
		    ptrace(PTRACE_GETSIGINFO, child, NULL, &info))
			err(1, "stepping");
		if (info.si_signo != SIGTRAP)
			errx(1, "stepping raised signal %d", info.si_signo);
		if (info.si_code == TRAP_BRKPT)
			break;
	}
	kill(child, SIGKILL);
	waitpid(child, &status, 0);
	return steps;
}

static void report_steps(const char *name, void (*run)(long n))
{
	long one = count_steps(run, 1);

	if (one == MAX_STEPS)
		printf("steps.%s -1\n", name);
	else
		printf("steps.%s %ld\n", name, count_steps(run, 2) - one);
}

/* All CPUs are measured at once. Linux has no perf driver for the 7400. */
int main(void)
{
	static char buffer[1 << 16];	/* so that the CPUs' lines do not mix */
	int status, failed = 0;

	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	page_size = sysconf(_SC_PAGESIZE);
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++)
		if (!(workloads[i].hwcap2 & ~getauxval(AT_HWCAP2)) &&
		    workloads[i].run != page_faults)
			report_steps(workloads[i].name, workloads[i].run);
	report_steps("isync", synchronize);
	if (!runs_on("ppc7400"))
		report_register_accesses();
	fflush(stdout);

	for (int cpu = 0; !runs_on("ppc7400") && cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		pid_t child = fork();

		if (child < 0)
			err(1, "fork");
		if (!child) {
			report_cpu(cpu);
			return 0;
		}
	}
	while (wait(&status) > 0)
		failed |= status;
	return failed != 0;
}
