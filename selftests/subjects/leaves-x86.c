// SPDX-License-Identifier: GPL-2.0
/* The filter for cpuid, against answers worked out from the vendors' manuals. */
#include "../../schedlib/virt/leaves-x86.h"
#include "subject.h"

#define ONES	0xffffffff

static const struct {
	uint32_t number, subleaf, cpus;
	struct leaf real, shown;
} cases[] = {
	{ 0, 0, 4, { 1, 2, 3, 4 }, { 1, 2, 3, 4 } },
	{ 1, 0, 4, { 0x906ea, 0x0b100800, ONES, 0 }, { 0x906ea, 0x40800, 0xbfffffff, 1 << 28 } },
	{ 1, 0, 1024, { 0, 0x0b100800, 0, 0 }, { 0, 0xff0800, 0, 1 << 28 } },
	{ 4, 0, 4, { 0x1c004121, 5, 6, 7 }, { 0x0c000121, 5, 6, 7 } },
	{ 4, 3, 4, { 0x1c03c163, 5, 6, 7 }, { 0x0c00c163, 5, 6, 7 } },
	{ 4, 4, 4, {}, {} },
	{ 7, 0, 4, { 2, ONES, ONES, ONES }, { 2, 0xfffbf7ef, 0xffbfffdf, ONES } },
	{ 7, 1, 4, { ONES, ONES, ONES, ONES }, { ONES, ONES, ONES, ONES } },
	{ 0xb, 0, 6, { 1, 2, 0x100, 11 }, { 0, 1, 0x100, 0 } },
	{ 0xb, 1, 6, { 4, 12, 0x201, 11 }, { 3, 6, 0x201, 0 } },
	{ 0x1f, 1, 1, { 4, 12, 0x201, 11 }, { 0, 1, 0x201, 0 } },
	{ 0x1f, 2, 6, { 7, 24, 0x502, 11 }, { 0, 0, 2, 0 } },
	{ 0x15, 0, 4, { 2, 308, 0, 0 }, { 1, 1, 1000000000, 0 } },
	{ 0x80000008, 0, 4, { 0x3030, 0x1f, 0x501f, 0 }, { 0x3030, 0xf, 0x2003, 0 } },
	{ 0x8000001e, 0, 4, { 9, 0x104, 1, 0 }, {} },
};

int main(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct leaf shown = sched_filter_leaf(cases[i].number, cases[i].subleaf,
						      cases[i].real, cases[i].cpus);

		printf("%x.%x: %x %x %x %x\n", cases[i].number, cases[i].subleaf, shown.eax,
		       shown.ebx, shown.ecx, shown.edx);
		if (memcmp(&shown, &cases[i].shown, sizeof(shown)) != 0)
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
