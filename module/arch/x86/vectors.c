// SPDX-License-Identifier: GPL-2.0
/* Reading the registers that XSAVE has saved for a thread. */
#include <linux/sched.h>
#include <asm/cpufeature.h>
#include <asm/fpu/xstate.h>
#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

#include "x86.h"

#define XSAVE_LEAF	0xd
#define INITIAL_FCW	0x37f

/* Their sizes are architectural, and none is aligned in the compacted format. */
static const u16 sizes[] = {
	[XFEATURE_YMM] = sizeof(struct ymmh_struct),
	[XFEATURE_BNDREGS] = sizeof(struct mpx_bndreg_state),
	[XFEATURE_BNDCSR] = sizeof(struct mpx_bndcsr_state),
	[XFEATURE_OPMASK] = sizeof(struct avx_512_opmask_state),
	[XFEATURE_ZMM_Hi256] = sizeof(struct avx_512_zmm_uppers_state),
	[XFEATURE_Hi16_ZMM] = sizeof(struct avx_512_hi16_state),
};

static unsigned int offset_of(const struct xregs_state *xsave, unsigned int feature)
{
	unsigned int offset = offsetof(struct xregs_state, extended_state_area);
	unsigned int eax, ecx, edx, i;

	if (!(xsave->header.xcomp_bv & XCOMP_BV_COMPACTED_FORMAT)) {
		cpuid_count(XSAVE_LEAF, feature, &eax, &offset, &ecx, &edx);
		return offset;
	}
	for (i = XFEATURE_YMM; i < feature; i++)
		offset += xsave->header.xcomp_bv & BIT_ULL(i) ? sizes[i] : 0;
	return offset;
}

/* One that is in its initial state has not been saved. */
static void get_feature(const struct fpstate *state, unsigned int feature, void *out)
{
	const struct xregs_state *xsave = &state->regs.xsave;
	unsigned int offset;

	if (!(xsave->header.xfeatures & BIT_ULL(feature)))
		return;
	offset = offset_of(xsave, feature);
	if (offset + sizes[feature] <= state->size)
		memcpy(out, (const u8 *)xsave + offset, sizes[feature]);
}

static void get_legacy(const struct fxregs_state *saved, u64 features, u8 *out)
{
	struct fxregs_state legacy = { .cwd = INITIAL_FCW };

	if (features & XFEATURE_MASK_FP)
		memcpy(&legacy, saved, offsetof(struct fxregs_state, xmm_space));
	if (features & XFEATURE_MASK_SSE)
		memcpy(legacy.xmm_space, saved->xmm_space, sizeof(legacy.xmm_space));
	legacy.mxcsr = features & (XFEATURE_MASK_SSE | XFEATURE_MASK_YMM) ? saved->mxcsr :
									   MXCSR_DEFAULT;
	legacy.mxcsr_mask = 0;
	memcpy(out, &legacy, sizeof(legacy));
}

int detpmu_arch_get_vectors(struct task_struct *task, bool parked, struct detpmu_vectors *out)
{
	const struct fpu *fpu = detpmu_task_fpu(task);
	const struct fpstate *state = READ_ONCE(fpu->fpstate);

	/* The larger buffer of a thread that uses AMX is freed when it execs. */
	if (!parked && state != &fpu->__fpstate)
		return -EBUSY;

	if (!boot_cpu_has(X86_FEATURE_XSAVE)) {
		get_legacy(&state->regs.fxsave, XFEATURE_MASK_FPSSE, out->u.x86.fxsave);
		return 0;
	}
	get_legacy(&state->regs.fxsave, state->regs.xsave.header.xfeatures, out->u.x86.fxsave);
	get_feature(state, XFEATURE_YMM, out->u.x86.ymm_high);
	get_feature(state, XFEATURE_OPMASK, out->u.x86.opmask);
	get_feature(state, XFEATURE_ZMM_Hi256, out->u.x86.zmm_high);
	get_feature(state, XFEATURE_Hi16_ZMM, out->u.x86.zmm_16);
	return 0;
}
