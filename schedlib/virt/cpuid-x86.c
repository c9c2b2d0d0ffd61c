// SPDX-License-Identifier: MIT
/*
 * A recording stores all the answers that its program could get, at no cost to the program.
 * Only a replay whose processor would give others has to trap each cpuid.
 */
#include <cpuid.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "arch.h"
#include "cpuid-x86.h"
#include "format.h"

#define HYPERVISOR_LEAVES	0x40000000U
#define EXTENDED_LEAVES		0x80000000U
/* No processor has a leaf with this number. */
#define XCR0_LEAF		0xffffffffU
#define LEAVES_PER_RANGE	0x30
#define MAX_ANSWERS		512
#define FNV_BASIS		2166136261U
#define FNV_PRIME		16777619U

struct answer {
	uint32_t number, subleaf;
	struct leaf leaf;
};

struct answers {
	size_t count;
	struct answer at[MAX_ANSWERS];
};

static struct leaf real_leaf(uint32_t number, uint32_t subleaf)
{
	struct leaf leaf;

	__cpuid_count(number, subleaf, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	return leaf;
}

/* Past its last leaf, a processor may answer with that one, unfiltered. */
static struct leaf pinned_leaf(uint32_t number, uint32_t subleaf, uint32_t cpus)
{
	static _Thread_local uint32_t last[2];
	uint32_t *limit = &last[number >= EXTENDED_LEAVES];

	if (!*limit)
		*limit = real_leaf(number & EXTENDED_LEAVES, 0).eax;
	if (number > *limit)
		return (struct leaf){};
	return sched_filter_leaf(number, subleaf, real_leaf(number, subleaf), cpus);
}

static uint32_t hash_features(void)
{
	struct leaf basic = pinned_leaf(1, 0, 1), more = pinned_leaf(7, 0, 1);
	struct leaf extended = pinned_leaf(EXTENDED_LEAVES + 1, 0, 1);
	const uint32_t words[] = {
		basic.ecx, basic.edx, more.ebx, more.ecx, extended.ecx, extended.edx,
	};
	uint32_t hash = FNV_BASIS;

	for (size_t i = 0; i < sizeof(words); i++)
		hash = (hash ^ (uint8_t)(words[i / 4] >> i % 4 * 8)) * FNV_PRIME;
	return hash;
}

void sched_describe_cpu(char *buffer, size_t size)
{
	struct leaf top = real_leaf(0, 0);
	const uint32_t vendor[4] = { top.ebx, top.edx, top.ecx };

	snprintf(buffer, size, "%s-%x-%08x", (const char *)vendor, real_leaf(1, 0).eax,
		 hash_features());
}

static uint32_t subleaves_of(uint32_t number)
{
	switch (number) {
	case 0xd:
		return 32;
	case 0x4: case 0x7: case 0xb: case 0xf: case 0x10: case 0x12: case 0x14: case 0x17:
	case 0x18: case 0x1b: case 0x1d ... 0x20: case 0x23: case 0x24:
	case 0x8000001d: case 0x80000020: case 0x80000026:
		return 10;
	default:
		return 1;
	}
}

static struct leaf look_up(const struct answers *answers, uint32_t number, uint32_t subleaf)
{
	for (const struct answer *at = answers->at; at < answers->at + answers->count; at++) {
		if (at->number == number && (at->subleaf == subleaf || subleaves_of(number) == 1))
			return at->leaf;
	}
	return (struct leaf){};
}

struct leaf sched_cpuid(struct pinned *pinned, uint32_t number, uint32_t subleaf)
{
	if (pinned->answers)
		return look_up(pinned->answers, number, subleaf);
	if (pinned->cpuid_faults)
		return pinned_leaf(number, subleaf, sched_setting(pinned->sched)->cpus);
	return real_leaf(number, subleaf);
}

uint64_t sched_xcr0(const struct pinned *pinned)
{
	struct leaf leaf = {};

	if (pinned->answers)
		leaf = look_up(pinned->answers, XCR0_LEAF, 0);
	else if (real_leaf(1, 0).ecx & bit_OSXSAVE)
		asm("xgetbv" : "=a"(leaf.eax), "=d"(leaf.edx) : "c"(0));
	return (uint64_t)leaf.edx << 32 | leaf.eax;
}

static void ask_range(struct pinned *pinned, struct answers *answers, uint32_t first)
{
	uint32_t count = MIN(sched_cpuid(pinned, first, 0).eax - first, LEAVES_PER_RANGE - 1) + 1;

	for (uint32_t number = first; number < first + count; number++) {
		for (uint32_t subleaf = 0; subleaf < subleaves_of(number); subleaf++)
			answers->at[answers->count++] = (struct answer){
				number, subleaf, sched_cpuid(pinned, number, subleaf),
			};
	}
}

static void ask_all(struct pinned *pinned, struct answers *answers)
{
	uint64_t xcr0 = sched_xcr0(pinned);

	answers->at[0] = (struct answer){ XCR0_LEAF, 0, { .eax = xcr0, .edx = xcr0 >> 32 } };
	answers->count = 1;
	ask_range(pinned, answers, 0);
	ask_range(pinned, answers, HYPERVISOR_LEAVES);
	ask_range(pinned, answers, EXTENDED_LEAVES);
}

static void check_features(struct pinned *pinned, const struct answers *wanted,
			   const struct answers *ours)
{
	char names[512] = "";

	for (const struct answer *at = wanted->at; at < wanted->at + wanted->count; at++) {
		struct leaf real = look_up(ours, at->number, at->subleaf);

		/* Ours may be filtered. */
		if (real.eax | real.ebx | real.ecx | real.edx)
			real = real_leaf(at->number, at->subleaf);
		sched_name_missing(at->number, at->subleaf, at->leaf, real, names, sizeof(names));
	}
	if (*names)
		sched_refuse_cpu(pinned, names + 1);
}

void sched_settle_cpuid(struct pinned *pinned)
{
	const struct detpmu_input *record = sched_draw(pinned->sched, INPUT_CPUID, 0);
	struct answers ours;
	size_t size;

	if (!record && !sched_stores_inputs(pinned->sched))
		return;
	ask_all(pinned, &ours);
	size = ours.count * sizeof(*ours.at);
	if (!record) {
		sched_store(pinned->sched, INPUT_CPUID, 0, ours.at, size);
		return;
	}
	if (record->length == size && !memcmp(record->bytes, ours.at, size))
		return;
	if (record->length > sizeof(ours.at) || record->length % sizeof(*ours.at)) {
		sched_refuse_inputs(pinned->sched);
		return;
	}
	pinned->answers = sched_alloc(pinned->sched, sizeof(ours));
	if (!pinned->answers)
		return;
	pinned->answers->count = record->length / sizeof(*ours.at);
	memcpy(pinned->answers->at, record->bytes, record->length);
	check_features(pinned, pinned->answers, &ours);
}
