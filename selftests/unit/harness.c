// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <inttypes.h>
#include <stdarg.h>

#include "harness.h"

#define MAX_TESTS	64

static struct test tests[MAX_TESTS];
static size_t nr_tests;
static char current_case[512];

jmp_buf *on_death;
char last_words[512];

void add_test(struct test test)
{
	CHECK(nr_tests < MAX_TESTS);
	tests[nr_tests++] = test;
}

void fail_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	printf("%s:%d: ", file, line);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n%s", current_case);
	exit(EXIT_FAILURE);
}

void check_equal(const char *file, int line, const char *what, uint64_t actual, uint64_t wanted)
{
	if (actual != wanted)
		fail_at(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, wanted);
}

void check_has(const char *file, int line, const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_at(file, line, "no \"%s\" in: %s", part, text);
}

void describe_case(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(current_case, sizeof(current_case), format, arguments);
	va_end(arguments);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last_words, sizeof(last_words), format, arguments);
	va_end(arguments);
	if (!on_death)
		fail_at(__FILE__, __LINE__, "died: %s", last_words);
	longjmp(*on_death, 1);
}

void *allocated(void *pointer)
{
	CHECK(pointer);
	return pointer;
}

/* POSIX fixes the sequence of mrand48(), so a seed means the same everywhere. */
static uint64_t any_bits(void)
{
	uint64_t high = (uint32_t)mrand48();

	return high << 32 | (uint32_t)mrand48();
}

uint64_t below(uint64_t limit)
{
	return (uint64_t)((__uint128_t)any_bits() * limit >> 64);
}

uint64_t any_number(void)
{
	uint64_t magnitude = any_bits();

	magnitude >>= below(64);
	return below(4) ? magnitude : ~magnitude;
}

int main(int argc, char **argv)
{
	const char *seed = getenv("DETPMU_SEED");
	bool lists = argc == 2 && !strcmp(argv[1], "--list");

	srand48(seed ? strtol(seed, NULL, 10) : 1);
	for (size_t i = 0; argc == 2 && i < nr_tests; i++) {
		if (lists) {
			puts(tests[i].name);
		} else if (!strcmp(argv[1], tests[i].name)) {
			tests[i].run();
			return EXIT_SUCCESS;
		}
	}
	if (!lists || !nr_tests)
		errx(2, "name one test; --list shows them");
	return EXIT_SUCCESS;
}
