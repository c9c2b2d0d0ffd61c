// SPDX-License-Identifier: GPL-2.0
/* Reading the floating-point and vector registers that a switch has saved for a thread. */
#include <linux/sched.h>

#include "powerpc.h"

int detpmu_arch_get_vectors(struct task_struct *task, bool parked, struct detpmu_vectors *out)
{
	const struct thread_struct *thread = &task->thread;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(out->u.ppc.fpr); i++) {
		out->u.ppc.fpr[i] = thread->TS_FPR(i);
#ifdef CONFIG_VSX
		out->u.ppc.vsr_low[i] = thread->fp_state.fpr[i][TS_VSRLOWOFFSET];
#endif
	}
	out->u.ppc.fpscr = thread->fp_state.fpscr;
#ifdef CONFIG_ALTIVEC
	memcpy(out->u.ppc.vr, thread->vr_state.vr, sizeof(out->u.ppc.vr));
	out->u.ppc.vscr = thread->vr_state.vscr.u[IS_ENABLED(CONFIG_CPU_LITTLE_ENDIAN) ? 0 : 3];
	out->u.ppc.vrsave = thread->vrsave;
#endif
	return 0;
}
