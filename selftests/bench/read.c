// SPDX-License-Identifier: GPL-2.0
/*
 * read NAME: the instructions in one read of a thread's own counter, with detpmu and with perf.
 * In a lab guest with --icount a nanosecond is an instruction, and a missed goal is a failure.
 */
#include <detpmu.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../lib/machine.h"

#define READS	500
#define BATCHES	20

#ifdef __x86_64__
/* The instruction count is one counter less another; conditional branches need only one. */
#define ONE_COUNTER		"branches-conditional"
#define ONE_COUNTER_GOAL	16
#define TWO_COUNTERS		"instructions"
#define TWO_COUNTERS_GOAL	27
#else
#define ONE_COUNTER		"instructions"
#define ONE_COUNTER_GOAL	(sizeof(long) == 8 ? 20 : 0)
#endif

static uint64_t guest_instructions(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/*
 * Define a function that evaluates @expression READS times, inline. Hiding its argument each time
 * keeps the compiler from sharing work between reads.
 */
#define DEFINE_READS(name, type, expression)				\
	static __attribute__((noipa)) void name(void *source)		\
	{								\
		type argument = (type)source;				\
									\
		for (int left = READS; left; left--) {			\
			asm volatile("" : "+r"(argument), "+r"(left));	\
			asm volatile("" : : "r"(expression) : "memory");\
		}							\
	}

/* The fastest batch is one that no timer interrupt hit. */
static uint64_t time_reads(void (*reads)(void *source), void *source)
{
	uint64_t best = UINT64_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t began = guest_instructions(), took;

		reads(source);
		took = guest_instructions() - began;
		best = MIN(best, took);
	}
	return best;
}

DEFINE_READS(no_reads, void *, argument)

/* Prints a row, and says whether @goal is met. Zero is no goal. */
static bool report(const char *machine, const char *method, void (*reads)(void *source),
		   void *source, uint64_t goal)
{
	uint64_t total = time_reads(reads, source) - time_reads(no_reads, source);
	uint64_t cost = (total + READS / 2) / READS;

	printf("%-8s %-36s %12llu", machine, method, (unsigned long long)cost);
	if (goal && lab_machine())
		printf(" %5llu%s", (unsigned long long)goal, cost > goal ? " missed" : "");
	printf("\n");
	return !goal || cost <= goal;
}

DEFINE_READS(detpmu_reads, struct detpmu_counters *, detpmu_read(argument, 0))
DEFINE_READS(detpmu_calls, struct detpmu_counters *, detpmu_counters_get(argument, 0))

static bool with_detpmu(const char *machine, const char *event, uint64_t goal, bool calls)
{
	struct detpmu_counters *counters = detpmu_counters_open(event);
	char method[64];
	bool met;

	if (!counters)
		err(1, "cannot count %s", event);
	snprintf(method, sizeof(method), "detpmu_read, %s", event);
	met = report(machine, method, detpmu_reads, counters, goal);
	if (detpmu_read(counters, 0) == UINT64_MAX)
		errx(1, "the counter of %s is lost", event);
	if (calls)
		report(machine, "detpmu_counters_get", detpmu_calls, counters, 0);
	detpmu_counters_close(counters);
	return met;
}

static inline uint64_t perf_read(int fd)
{
	uint64_t value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		errx(1, "perf's event lost its counter");
	return value;
}

DEFINE_READS(perf_calls, int *, perf_read(*argument))

#ifdef __x86_64__
/* The protocol of <linux/perf_event.h>, without the times that multiplexing would need. */
static inline uint64_t perf_rdpmc(const volatile struct perf_event_mmap_page *page)
{
	uint32_t sequence, index;
	uint64_t count;

	do {
		sequence = page->lock;
		index = page->index;
		count = page->offset;
		if (page->cap_user_rdpmc && index) {
			unsigned int unused_bits = 64 - page->pmc_width;
			uint64_t counter = __builtin_ia32_rdpmc((int)index - 1);

			count += (int64_t)(counter << unused_bits) >> unused_bits;
		}
	} while (page->lock != sequence);
	return count;
}

DEFINE_READS(perf_rdpmcs, struct perf_event_mmap_page *, perf_rdpmc(argument))

static void with_perf_page(const char *machine, int fd)
{
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED || !page->cap_user_rdpmc || !page->index)
		errx(1, "perf does not let this thread use rdpmc");
	report(machine, "perf's rdpmc loop, uncompensated", perf_rdpmcs, page, 0);
}
#endif

static void with_perf(const char *machine)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1,
		.exclude_kernel = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	if (fd < 0)
		err(1, "perf_event_open");
#ifdef __x86_64__
	with_perf_page(machine, fd);
#endif
	report(machine, "perf's read()", perf_calls, &fd, 0);
}

int main(int argc, char **argv)
{
	bool met = true;

	if (argc != 2)
		errx(2, "usage: read NAME");
#ifdef TWO_COUNTERS
	met = with_detpmu(argv[1], TWO_COUNTERS, TWO_COUNTERS_GOAL, false);
#endif
	met &= with_detpmu(argv[1], ONE_COUNTER, ONE_COUNTER_GOAL, true);
	with_perf(argv[1]);
	return !met && lab_machine();
}
