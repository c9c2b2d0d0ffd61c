// SPDX-License-Identifier: GPL-2.0
/*
 * atomics MODE [THREADS] [ROUNDS]: atomic operations, which check their own results.
 *
 * mix		threads do all kinds on shared words; prints a number that tells how they took turns
 * faults	each way in which one can fault gives the signal that Linux gives
 * constants	PowerPC: constants that look like an atomic sequence keep their values
 * shared	PowerPC: run code in shared memory
 * unreserved	PowerPC: between two lines of output, a conditional store that has no reservation
 */
#include <err.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "subject.h"

#define MAX_THREADS	16

static unsigned long rounds;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_uchar bytes;
static atomic_ushort halves;
static atomic_uint words, swapped, last;
static atomic_ulong longs;
static unsigned long locked;
static _Alignas(16) unsigned long pair[2];

/* With registers that the kernel does not reload by itself, and a quadword if there is one. */
static void add_to_pair(void)
{
#if defined(__powerpc64__)
	asm volatile("1: lqarx 14,0,%0; addi 14,14,1; addi 15,15,1; stqcx. 14,0,%0; bne- 1b"
		     : : "r" (pair) : "r14", "r15", "cr0", "memory");
#elif defined(__powerpc__)
	for (int i = 0; i < 2; i++)
		asm volatile("1: lwarx 14,%0,%1,1; addi 14,14,1; stwcx. 14,%0,%1; bne- 1b"
			     : : "b" (pair), "r" (i * sizeof(*pair)) : "r14", "cr0", "memory");
#else
	for (int i = 0; i < 2; i++)
		__atomic_fetch_add(&pair[i], 1, __ATOMIC_RELAXED);
#endif
}

static void *do_all_kinds(void *self)
{
	unsigned long sum = 0;

	for (unsigned long i = 0; i < rounds; i++) {
		/* A wrong guess as a rule, so that the first try leaves its sequence early. */
		unsigned int seen = 0;

		sum = sum * 31 + atomic_fetch_add(&words, 1);
		bytes++;
		halves++;
		longs += 3;
		while (!atomic_compare_exchange_strong(&swapped, &seen, seen + 1))
			sum++;
		sum += atomic_exchange(&last, (unsigned long)self);
		add_to_pair();
		CHECK(!pthread_mutex_lock(&mutex));
		locked++;
		CHECK(!pthread_mutex_unlock(&mutex));
	}
	return (void *)sum;
}

static void mix(unsigned long threads)
{
	unsigned long total = threads * rounds, sum = 0;
	pthread_t started[MAX_THREADS];

	CHECK(threads <= MAX_THREADS);
	for (unsigned long i = 0; i < threads; i++)
		started[i] = start(do_all_kinds, (void *)i);
	for (unsigned long i = 0; i < threads; i++)
		sum = sum * 31 + (unsigned long)join(started[i]);
	CHECK(bytes == (unsigned char)total && halves == (unsigned short)total);
	CHECK(words == total && swapped == total && longs == 3 * total && locked == total);
	CHECK(pair[0] == total && pair[1] == total);
	printf("%lu\n", sum);
}

static sigjmp_buf escape;
static siginfo_t caught;
static bool mends;

static void on_fault(int number, siginfo_t *info, void *context)
{
	caught = *info;
	if (!mends)
		siglongjmp(escape, 1);
	CHECK(!mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE));
}

static void expect_fault(void *address, int signal, int code)
{
	caught.si_signo = 0;
	if (!sigsetjmp(escape, 1))
		CHECK(atomic_fetch_add((atomic_uint *)address, 1) == 0);
	CHECK(caught.si_signo == signal && caught.si_code == code && caught.si_addr == address);
}

static void *map(int protection, int fd)
{
	void *page = mmap(NULL, 1, protection, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
			  fd, 0);

	CHECK(page != MAP_FAILED);
	return page;
}

static void faults(void)
{
	struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	atomic_uint *word = map(PROT_READ | PROT_WRITE, -1);

	CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGBUS, &action, NULL));
	CHECK(atomic_fetch_add(word, 1) == 0 && *word == 1);
#ifdef __powerpc__
	expect_fault((char *)word + 1, SIGBUS, BUS_ADRALN);
#endif
	CHECK(!munmap(word, 1));
	expect_fault(word, SIGSEGV, SEGV_MAPERR);
	expect_fault(map(PROT_READ | PROT_WRITE, memfd_create("empty", 0)), SIGBUS, BUS_ADRERR);

	mends = true;
	for (int protection = PROT_NONE; protection <= PROT_READ; protection++) {
		word = map(protection, -1);
		expect_fault(word, SIGSEGV, SEGV_ACCERR);
		CHECK(*word == 1);
	}
}

/* lwarx 4,0,3; addi 4,4,1; stwcx. 4,0,3; bne- .-12; blr */
static const uint32_t increment[] = { 0x7c801828, 0x38840001, 0x7c80192d, 0x40c2fff4, 0x4e800020 };

static void check_first_word(const volatile uint32_t *code)
{
	CHECK(*code >> 26 == 31);
}

static void run_shared_code(void)
{
	int fd = memfd_create("code", 0);
	uint32_t count = 0;
	void *code;

	CHECK(write(fd, increment, sizeof(increment)) == sizeof(increment));
	code = map(PROT_READ | PROT_EXEC, fd);
	for (unsigned long i = 0; i < rounds; i++)
		((void (*)(uint32_t *))code)(&count);
	CHECK(count == rounds);
}

static void store_unreserved(void)
{
	dprintf(STDOUT_FILENO, "before\n");
#ifdef __powerpc__
	asm volatile("stwcx. %0,0,%0" : : "r" (&locked) : "cr0", "memory");
#endif
	CHECK(!locked);
	dprintf(STDOUT_FILENO, "after\n");
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	rounds = argc > 2 ? number(argv[argc - 1]) : 0;
	if (!strcmp(mode, "mix") && argc == 4)
		mix(number(argv[2]));
	else if (!strcmp(mode, "faults"))
		faults();
	else if (!strcmp(mode, "constants"))
		check_first_word(increment);
	else if (!strcmp(mode, "shared"))
		run_shared_code();
	else if (!strcmp(mode, "unreserved"))
		store_unreserved();
	else
		errx(2, "usage: atomics MODE [THREADS] [ROUNDS]");
	return 0;
}
