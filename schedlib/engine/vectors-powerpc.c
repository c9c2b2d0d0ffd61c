// SPDX-License-Identifier: MIT
/* Loading the floating-point, AltiVec and VSX registers, one by one. */
#include <string.h>
#include <sys/auxv.h>

#include "vectors.h"

struct layout {
	uint64_t vsr[32][2];	/* each begins with a floating-point register */
	uint8_t vr[32][16];
	uint32_t vscr[4];	/* in each word, whichever the processor takes */
	uint64_t fpscr;
};

_Static_assert(offsetof(struct layout, fpscr) == 1040, "as the code has it");

/* The layout is at r3. With r4 it loads AltiVec's, and VRSAVE from r6; with r5, VSX's. */
asm(".pushsection .rodata\n"
	".machine push\n"
	".machine power7\n"
	".balign 4\n"
	".globl vector_code, vector_code_end\n"
	".hidden vector_code, vector_code_end\n"
	".macro load_all instruction, offset\n"
	"	.set .Lnumber, 0\n"
	"	.rept 32\n"
	"	li	7, \\offset + 16 * .Lnumber\n"
	"	\\instruction .Lnumber, 3, 7\n"
	"	.set .Lnumber, .Lnumber + 1\n"
	"	.endr\n"
	".endm\n"
	"vector_code:\n"
	"	cmpwi	4, 0\n"
	"	beq	1f\n"
	"	mtspr	256, 6\n"
	"	li	7, 1024\n"
	"	lvx	0, 3, 7\n"
	"	mtvscr	0\n"
	"	load_all lvx, 512\n"
	"1:	lfd	0, 1040(3)\n"
	"	cmpwi	5, 0\n"
	"	beq	2f\n"
	"	mtfsf	0xff, 0, 1, 0\n"
	"	load_all lxvd2x, 0\n"
	"	b	3f\n"
	"2:	mtfsf	0xff, 0\n"
	"	load_all lfdx, 0\n"
	"3:	li	0, " VALUE_OF(SYS_sched_yield) "\n"
	"	sc\n"
	"vector_code_end:\n"
	".purgem load_all\n"
	".machine pop\n"
	".popsection");

void vectors_lay_out(const struct detpmu_vectors *wanted, const struct detpmu_vectors *now,
		     char *page, unsigned long address, struct detpmu_regs *regs)
{
	const typeof(wanted->u.ppc) *parts = &wanted->u.ppc;
	struct layout layout = { .fpscr = parts->fpscr };

	for (size_t i = 0; i < ARRAY_SIZE(layout.vsr); i++) {
		layout.vsr[i][0] = parts->fpr[i];
		layout.vsr[i][1] = parts->vsr_low[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(layout.vscr); i++)
		layout.vscr[i] = parts->vscr;
	memcpy(layout.vr, parts->vr, sizeof(layout.vr));
	memcpy(page, &layout, sizeof(layout));

	regs->r[3] = address;
	/* The signal frames of a thread that has used AltiVec are others. */
	regs->r[4] = memcmp(parts->vr, now->u.ppc.vr, sizeof(parts->vr)) != 0 ||
		     parts->vscr != now->u.ppc.vscr || parts->vrsave != now->u.ppc.vrsave;
	regs->r[5] = !!(getauxval(AT_HWCAP) & PPC_FEATURE_HAS_VSX);
	regs->r[6] = parts->vrsave;
}
