/* SPDX-License-Identifier: GPL-2.0 */
/* PROGRAM --list names a program's tests, and PROGRAM TEST runs one. DETPMU_SEED seeds it. */
#ifndef HARNESS_H
#define HARNESS_H

#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

struct test {
	const char *name;
	void (*run)(void);
};

void add_test(struct test test);

#define TEST(name)							\
	static void name(void);						\
	static __attribute__((constructor)) void add_##name(void)	\
	{								\
		add_test((struct test){ #name, name });			\
	}								\
	static void name(void)

PRINTF(3, 4) _Noreturn void fail_at(const char *file, int line, const char *format, ...);
void check_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t wanted);
void check_has(const char *file, int line, const char *text, const char *part);

#define CHECK(condition) \
	((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "not true: %s", #condition))
#define EQUAL(actual, wanted)	check_equal(__FILE__, __LINE__, #actual, actual, wanted)
#define HAS(text, part)		check_has(__FILE__, __LINE__, text, part)

#define STATUS_SKIPPED	4
#define SKIP(reason)	(puts(reason), exit(STATUS_SKIPPED))

/* What a failure from now on is to be reported with. */
PRINTF(1, 2) void describe_case(const char *format, ...);

/* The harness has its own die(). While this is set it leaves the message, and jumps there. */
extern jmp_buf *on_death;
extern char last_words[512];

/* From the seed: a number below @limit, and one of any magnitude. */
uint64_t below(uint64_t limit);
uint64_t any_number(void);

#define ONE_OF(array)	((array)[below(ARRAY_SIZE(array))])

#endif /* HARNESS_H */
