// SPDX-License-Identifier: MIT
/* Loading the vector registers with XRSTOR, from its standard format, or else with FXRSTOR. */
#include <cpuid.h>
#include <string.h>

#include "vectors.h"

#define XSAVE_LEAF	0xd
#define INITIAL_FCW	0x37f
/* Offsets in the area. */
#define AT_MXCSR	24
#define AT_ST		32
#define AT_XMM		160
#define XMM_BYTES	256
#define AT_FEATURES	512

enum { X87, SSE, YMM, OPMASK = 5, ZMM_HIGH, ZMM_16 };

#define ALL_FEATURES \
	(1U << X87 | 1U << SSE | 1U << YMM | 1U << OPMASK | 1U << ZMM_HIGH | 1U << ZMM_16)

/* The area is at rdi, and eax has the features for XRSTOR, or zero. */
asm(".pushsection .rodata\n"
	".globl vector_code, vector_code_end\n"
	".hidden vector_code, vector_code_end\n"
	"vector_code:\n"
	"	test	%eax, %eax\n"
	"	jz	1f\n"
	"	xrstor64 (%rdi)\n"
	"	jmp	2f\n"
	"1:	fxrstor64 (%rdi)\n"
	"2:	mov	$" VALUE_OF(SYS_sched_yield) ", %eax\n"
	"	syscall\n"
	"vector_code_end:\n"
	".popsection");

static bool is_zero(const void *bytes, size_t size)
{
	return !*(const char *)bytes && !memcmp(bytes, (const char *)bytes + 1, size - 1);
}

/* Returns the feature's bit, unless it is in its initial state, as one that the CPU lacks is. */
static uint64_t place(char *page, unsigned int feature, const void *bytes, size_t size)
{
	unsigned int offset, unused;

	if (is_zero(bytes, size))
		return 0;
	__cpuid_count(XSAVE_LEAF, feature, unused, offset, unused, unused);
	if (offset + size <= VECTOR_PAGE)
		memcpy(page + offset, bytes, size);
	return 1U << feature;
}

static uint64_t place_legacy(char *page, const uint8_t *image)
{
	static const uint16_t initial[AT_MXCSR / sizeof(uint16_t)] = { INITIAL_FCW };
	bool has_x87 = memcmp(image, initial, sizeof(initial)) != 0 ||
		       !is_zero(image + AT_ST, AT_XMM - AT_ST);

	memcpy(page, image, AT_XMM + XMM_BYTES);
	return has_x87 << X87 | !is_zero(image + AT_XMM, XMM_BYTES) << SSE;
}

void vectors_lay_out(const struct detpmu_vectors *wanted, const struct detpmu_vectors *now,
		     char *page, unsigned long address, struct detpmu_regs *regs)
{
	const typeof(wanted->u.x86) *parts = &wanted->u.x86;
	uint64_t features = place_legacy(page, parts->fxsave);
	unsigned int flags, unused;

	features |= place(page, YMM, parts->ymm_high, sizeof(parts->ymm_high));
	features |= place(page, OPMASK, parts->opmask, sizeof(parts->opmask));
	features |= place(page, ZMM_HIGH, parts->zmm_high, sizeof(parts->zmm_high));
	features |= place(page, ZMM_16, parts->zmm_16, sizeof(parts->zmm_16));
	memcpy(page + AT_FEATURES, &features, sizeof(features));

	__cpuid(1, unused, unused, flags, unused);
	regs->r[DETPMU_X86_RAX] = flags & bit_OSXSAVE ? ALL_FEATURES : 0;
	regs->r[DETPMU_X86_RDX] = 0;
	regs->r[DETPMU_X86_RDI] = address;
}
