// SPDX-License-Identifier: GPL-2.0
/*
 * jit-powerpc ROUNDS [MODE]: a program that writes code and runs it, in each way or in one.
 * It checks its own results, and prints the times that its code has read.
 */
#include <err.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/platform/ppc.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "subject.h"

#define RW		(PROT_READ | PROT_WRITE)
#define RX		(PROT_READ | PROT_EXEC)
#define RWX		(RW | RX)
#define PAGES		3

#define BLR		0x4e800020
#define MFTB_R3		0x7c6c42a6
#define LI(reg, value)	(0x38000000 | (reg) << 21 | (value))
#define SC		0x44000002

/* lwarx 4,0,3; addi 4,4,1; stwcx. 4,0,3; bne- .-12 */
static const uint32_t increment[] = { 0x7c801828, 0x38840001, 0x7c80192d, 0x40c2fff4, BLR };
/* stw 4,0(3) */
static const uint32_t store[] = { 0x90830000, BLR };
static const uint32_t read_time[] = { MFTB_R3, BLR };

static unsigned long rounds;
static size_t page_words;
static uint32_t *area;

static uint32_t *map(void *address, int protection)
{
	address = mmap(address, PAGES * getpagesize(), protection,
		       MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
	CHECK(address != MAP_FAILED);
	return address;
}

static uint32_t *flush(uint32_t *code, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*code); i++)
		asm volatile("dcbst 0,%0; sync; icbi 0,%0; isync" : : "r" (code + i) : "memory");
	return code;
}

#define emit(where, code)	flush(memcpy(where, code, sizeof(code)), sizeof(code))

static unsigned long call(const uint32_t *code, const void *first, unsigned long second)
{
	return ((unsigned long (*)(const void *, unsigned long))code)(first, second);
}

static void count_with(const uint32_t *code, unsigned long times)
{
	uint32_t count = 0;

	for (unsigned long i = 0; i < times; i++)
		call(code, &count, 0);
	CHECK(count == times);
}

static void print_time(const uint32_t *code)
{
	uint32_t before = __ppc_get_timebase(), time = call(code, NULL, 0);

	CHECK(time - before <= (uint32_t)__ppc_get_timebase() - before);
	printf("%u\n", time);
}

static void rewrites(void)
{
	for (size_t i = 0; i < 4; i++) {
		count_with(emit(area + 3 * i, increment), rounds / 4);
		print_time(emit(area + 100 + i, read_time));
	}
	emit(area + 200, store);
	CHECK(!memcmp(area + 9, increment, sizeof(increment)) && area[103] == MFTB_R3);
}

static void protects(void)
{
	static _Alignas(1 << 16) uint32_t in_file[1 << 14] = { 1 };

	for (int i = 0; i < 4; i++) {
		uint32_t *code = i % 2 ? in_file : area;

		CHECK(!mprotect(code, 1, RW));
		CHECK(i < 2 || (code[0] == increment[0] && code[8] == MFTB_R3));
		emit(code, increment);
		emit(code + 8, read_time);
		CHECK(!mprotect(code, 1, RX));
		count_with(code, rounds / 4);
		print_time(code + 8);
	}
}

static void copies(void)
{
	uint32_t *copy = area + page_words;

	area[20] = MFTB_R3;
	emit(area + 8, read_time);
	count_with(emit(area, increment), 1);
	CHECK(*(volatile uint32_t *)&area[20] == MFTB_R3);
	flush(memcpy(copy, area, 64), 64);
	memset(area, 0, 64);
	count_with(copy, rounds);
	print_time(copy + 8);
}

/* Each half is rewritten while the other has run. */
static void straddles(void)
{
	for (size_t i = 1; i < ARRAY_SIZE(increment); i++) {
		uint32_t *code = area + page_words - i;

		memset(area + page_words, 0, sizeof(increment));
		flush(memcpy(code, increment, i * sizeof(*code)), i * sizeof(*code));
		call(emit(area, store), &(uint32_t){ 0 }, 0);
		memcpy(code + i, increment + i, sizeof(increment) - i * sizeof(*code));
		count_with(flush(code, sizeof(increment)), rounds / 4);
		area[page_words + 50] = 0;
		call(code, &area[page_words + 50], 0);
		call(code, &area[page_words + 50], 0);
		CHECK(area[page_words + 50] == 2);
	}
}

static void writes_itself(void)
{
	uint32_t *other = emit(area + page_words, increment);

	emit(area, increment);
	emit(area + 8, store);
	for (uint32_t i = 1; i <= 3; i++) {
		call(area, &area[50], 0);
		call(other, &area[51], 0);
		CHECK(area[50] == i && area[51] == i);
	}
	for (size_t i = 0; i < ARRAY_SIZE(increment); i++)
		call(area + 8, area + 20 + i, increment[i]);
	count_with(flush(area + 20, sizeof(increment)), rounds);
}

static void *count_in_area(void *unused)
{
	count_with(area, rounds / 2);
	return NULL;
}

static void threads(void)
{
	pthread_t started[2];

	emit(area, increment);
	for (size_t i = 0; i < ARRAY_SIZE(started); i++)
		started[i] = start(count_in_area, NULL);
	for (size_t i = 1; i < 8; i++) {
		count_with(emit(area + 8 * i, increment), 2);
		sched_yield();
	}
	for (size_t i = 0; i < ARRAY_SIZE(started); i++)
		join(started[i]);
}

static int ends[2];

static void *send_code(void *unused)
{
	for (int i = 0; i < 2; i++) {
		usleep(1000);
		count_with(area, 1);
		if (i)
			CHECK(!kill(getpid(), SIGUSR1));
		else
			CHECK(write(ends[1], increment, sizeof(increment)) == sizeof(increment));
	}
	return NULL;
}

static void calls(void)
{
	const uint32_t own_read[] = { LI(0, SYS_read), LI(5, sizeof(increment)), SC, BLR };
	const uint32_t own_getcwd[] = { LI(0, SYS_getcwd), SC, BLR };
	struct iovec piece = { area + 20, sizeof(increment) };
	siginfo_t *info = (siginfo_t *)(area + 400);
	char *text = (char *)(area + 100);
	pthread_t sender;
	sigset_t set;

	count_with(emit(area, increment), 1);
	CHECK(getcwd(text, 1000) && *text == '/');
	*text = 0;
	CHECK(call(emit(area + 8, own_getcwd), text, 1000) > 1 && *text == '/');

	CHECK(!pipe(ends) && write(ends[1], increment, sizeof(increment)) == sizeof(increment));
	count_with(area, 1);
	CHECK(readv(ends[0], &piece, 1) == sizeof(increment));
	count_with(flush(area + 20, sizeof(increment)), rounds / 2);

	CHECK(!sigemptyset(&set) && !sigaddset(&set, SIGUSR1));
	CHECK(!sigprocmask(SIG_BLOCK, &set, NULL));
	emit(area + 12, own_read);
	sender = start(send_code, NULL);
	CHECK(call(area + 12, (void *)(long)ends[0], (long)(area + 30)) == sizeof(increment));
	CHECK(sigwaitinfo(&set, info) == SIGUSR1 && info->si_pid == getpid());
	join(sender);
	count_with(flush(area + 30, sizeof(increment)), rounds / 2);
	FAILS(read(-1, text, 1), EBADF);
}

static void expect_mapping(const uint32_t *start)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[512], wanted[64];
	bool found = false;

	snprintf(wanted, sizeof(wanted), "%08lx-%08lx rwxp ", (unsigned long)start,
		 (unsigned long)(start + PAGES * page_words));
	while (maps && fgets(line, sizeof(line), maps))
		found |= !strncmp(line, wanted, strlen(wanted));
	CHECK(found && !fclose(maps));
}

static void mappings(void)
{
	size_t size = PAGES * getpagesize();
	uint32_t *target = map(NULL, PROT_NONE);
	int status;

	count_with(emit(area + page_words, increment), 1);
	expect_mapping(area);
	CHECK(mremap(area, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
	area = target;
	count_with(area + page_words, rounds / 2);
	expect_mapping(area);
	if (!fork()) {
		count_with(emit(area + page_words + 8, increment), rounds / 2);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
	count_with(emit(area + page_words + 2, increment), 1);
}

static sigjmp_buf escape;
static void *fault_address;

static void on_fault(int number, siginfo_t *info, void *context)
{
	fault_address = info->si_addr;
	siglongjmp(escape, 1);
}

static void expect_fault(const uint32_t *code, void *operand, const void *address)
{
	fault_address = NULL;
	if (!sigsetjmp(escape, 1))
		call(code, operand, 0);
	CHECK(fault_address == address);
}

/* The program's own are left to it, even with the handler's stack on a page of code. */
static void faults(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK };
	uint32_t *lender = map(NULL, RWX);
	stack_t stack = { .ss_sp = lender + 16, .ss_size = PAGES * getpagesize() - 64 };

	CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigaltstack(&stack, NULL));
	expect_fault(emit(lender + PAGES * page_words - 8, store), (void *)8, (void *)8);
	emit(area, store);
	CHECK(!mprotect(area, PAGES * getpagesize(), RX));
	expect_fault(area, area + 8, area + 8);
	expect_fault(area, area + page_words, area + page_words);
	expect_fault(emit(map(area, RW), store), NULL, area);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "rewrites", rewrites }, { "protects", protects }, { "copies", copies },
		{ "straddles", straddles }, { "writes_itself", writes_itself },
		{ "threads", threads }, { "calls", calls }, { "mappings", mappings },
		{ "faults", faults },
	};
	bool ran = false;

	page_words = getpagesize() / sizeof(*area);
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(modes); i++) {
		if (argc > 2 && strcmp(argv[2], modes[i].name) != 0)
			continue;
		rounds = number(argv[1]);
		/* Between two mappings that it cannot merge with. */
		map(NULL, PROT_NONE);
		area = map(NULL, RWX);
		map(NULL, PROT_NONE);
		modes[i].run();
		ran = true;
	}
	if (!ran)
		errx(2, "usage: jit-powerpc ROUNDS [MODE]");
	return 0;
}
