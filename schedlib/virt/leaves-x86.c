// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "leaves-x86.h"

#define BIT(n)			(1U << (n))

#define LEAF_FEATURES		1
#define  ECX_RDRAND		BIT(30)
#define  EDX_HTT		BIT(28)
#define LEAF_CACHES		4
#define LEAF_MORE_FEATURES	7
#define  EBX_HLE		BIT(4)
#define  EBX_RTM		BIT(11)
#define  EBX_RDSEED		BIT(18)
#define  ECX_WAITPKG		BIT(5)
#define  ECX_RDPID		BIT(22)
#define LEAF_TOPOLOGY		0xb
#define LEAF_XSAVE		0xd
#define LEAF_TSC		0x15
#define LEAF_FREQUENCY		0x16
#define LEAF_TOPOLOGY_2		0x1f
#define LEAF_AMD_FEATURES	0x80000001
#define LEAF_AMD_SIZES		0x80000008
#define  EBX_RDPRU		BIT(4)
#define LEAF_AMD_CACHES		0x8000001d
#define LEAF_AMD_IDS		0x8000001e
#define LEAF_AMD_TOPOLOGY	0x80000026

#define LEVEL_THREAD		1
#define LEVEL_CORE		2
#define TSC_MHZ			1000

/* Put @value, or the most that fits, in the @width bits from @shift. */
static uint32_t with_field(uint32_t word, unsigned int shift, unsigned int width, uint32_t value)
{
	uint32_t mask = BIT(width) - 1;

	return (word & ~(mask << shift)) | (value < mask ? value : mask) << shift;
}

static uint32_t id_bits(uint32_t cpus)
{
	return cpus > 1 ? 32 - __builtin_clz(cpus - 1) : 0;
}

static struct leaf topology(uint32_t subleaf, uint32_t cpus)
{
	if (subleaf == 0)
		return (struct leaf){ .ebx = 1, .ecx = LEVEL_THREAD << 8 };
	if (subleaf == 1)
		return (struct leaf){ id_bits(cpus), cpus, LEVEL_CORE << 8 | subleaf, 0 };
	return (struct leaf){ .ecx = subleaf & 0xff };
}

/* The third level and any beyond it are shared by all the cores. */
static uint32_t with_sharers(uint32_t eax, uint32_t cpus)
{
	return with_field(eax, 14, 12, (eax >> 5 & 7) >= 3 ? cpus - 1 : 0);
}

struct leaf sched_filter_leaf(uint32_t number, uint32_t subleaf, struct leaf real, uint32_t cpus)
{
	struct leaf leaf = real;

	switch (number) {
	case LEAF_FEATURES:
		leaf.ebx = with_field(leaf.ebx & 0xffff, 16, 8, cpus);
		leaf.ecx &= ~ECX_RDRAND;
		leaf.edx |= EDX_HTT;
		break;
	case LEAF_CACHES:
		if (leaf.eax)
			leaf.eax = with_field(with_sharers(leaf.eax, cpus), 26, 6, cpus - 1);
		break;
	case LEAF_AMD_CACHES:
		leaf.eax = with_sharers(leaf.eax, cpus);
		break;
	case LEAF_MORE_FEATURES:
		if (!subleaf) {
			leaf.ebx &= ~(EBX_HLE | EBX_RTM | EBX_RDSEED);
			leaf.ecx &= ~(ECX_WAITPKG | ECX_RDPID);
		}
		break;
	case LEAF_TOPOLOGY:
	case LEAF_TOPOLOGY_2:
	case LEAF_AMD_TOPOLOGY:
		return topology(subleaf, cpus);
	case LEAF_TSC:
		return (struct leaf){ 1, 1, TSC_MHZ * 1000000, 0 };
	case LEAF_FREQUENCY:
		return (struct leaf){ TSC_MHZ, TSC_MHZ, 100, 0 };
	case LEAF_AMD_SIZES:
		leaf.ebx &= ~EBX_RDPRU;
		leaf.ecx = with_field(with_field(leaf.ecx, 0, 8, cpus - 1), 12, 4, id_bits(cpus));
		break;
	case LEAF_AMD_IDS:
		return (struct leaf){};
	default:
		break;
	}
	return leaf;
}

/* The instructions that a program may use once it has seen their bit. */
static const struct {
	uint32_t number, subleaf;
	size_t offset;
	const char *names[32];
} features[] = {
	{ LEAF_FEATURES, 0, offsetof(struct leaf, ecx), {
		[0] = "sse3", "pclmulqdq", [9] = "ssse3", [12] = "fma", "cx16", [19] = "sse4_1",
		"sse4_2", [22] = "movbe", "popcnt", [25] = "aes", "xsave", "osxsave", "avx",
		"f16c",
	} },
	{ LEAF_MORE_FEATURES, 0, offsetof(struct leaf, ebx), {
		[0] = "fsgsbase", [3] = "bmi1", [5] = "avx2", [8] = "bmi2", [11] = "rtm",
		[16] = "avx512f", "avx512dq", [19] = "adx", [21] = "avx512ifma",
		[23] = "clflushopt", "clwb", [26] = "avx512pf", "avx512er", "avx512cd", "sha_ni",
		"avx512bw", "avx512vl",
	} },
	{ LEAF_MORE_FEATURES, 0, offsetof(struct leaf, ecx), {
		[1] = "avx512vbmi", [4] = "ospke", "waitpkg", "avx512_vbmi2", [8] = "gfni",
		"vaes", "vpclmulqdq", "avx512_vnni", "avx512_bitalg", [14] = "avx512_vpopcntdq",
		[27] = "movdiri", "movdir64b",
	} },
	{ LEAF_MORE_FEATURES, 0, offsetof(struct leaf, edx), {
		[2] = "avx512_4vnniw", "avx512_4fmaps", [8] = "avx512_vp2intersect",
		[14] = "serialize", [22] = "amx_bf16", "avx512_fp16", "amx_tile", "amx_int8",
	} },
	{ LEAF_MORE_FEATURES, 1, offsetof(struct leaf, eax), {
		[0] = "sha512", "sm3", "sm4", [4] = "avx_vnni", "avx512_bf16", [7] = "cmpccxadd",
		[21] = "amx_fp16", [23] = "avx_ifma",
	} },
	{ LEAF_MORE_FEATURES, 1, offsetof(struct leaf, edx), {
		[4] = "avx_vnni_int8", "avx_ne_convert", [10] = "avx_vnni_int16", [19] = "avx10",
		[21] = "apx",
	} },
	{ LEAF_XSAVE, 1, offsetof(struct leaf, eax), {
		[0] = "xsaveopt", "xsavec",
	} },
	{ LEAF_AMD_FEATURES, 0, offsetof(struct leaf, ecx), {
		[0] = "lahf_lm", [5] = "abm", "sse4a", [11] = "xop", [16] = "fma4", [21] = "tbm",
	} },
};

static uint32_t register_at(const struct leaf *leaf, size_t offset)
{
	return *(const uint32_t *)((const char *)leaf + offset);
}

void sched_name_missing(uint32_t number, uint32_t subleaf, struct leaf wanted, struct leaf real,
			char *names, size_t size)
{
	for (size_t i = 0; i < sizeof(features) / sizeof(*features); i++) {
		uint32_t missing = register_at(&wanted, features[i].offset) &
				   ~register_at(&real, features[i].offset);

		if (features[i].number != number || features[i].subleaf != subleaf)
			continue;
		for (unsigned int bit = 0; bit < 32; bit++) {
			size_t used = strlen(names);

			if ((missing & BIT(bit)) && features[i].names[bit])
				snprintf(names + used, size - used, " %s", features[i].names[bit]);
		}
	}
}
