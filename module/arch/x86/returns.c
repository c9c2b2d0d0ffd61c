// SPDX-License-Identifier: GPL-2.0
/* Seeing each return to user mode, in a kernel that has the notifiers which KVM selects. */
#include <asm/nmi.h>

#include "x86.h"

static const struct detpmu_arch_hooks *hooks;

#ifdef CONFIG_USER_RETURN_NOTIFIER
static void on_return(struct user_return_notifier *notifier)
{
	hooks->returning(container_of(notifier, struct detpmu_arch, returns));
}

void detpmu_arch_load(struct detpmu_arch *arch)
{
	arch->returns.on_user_return = on_return;
	user_return_notifier_register(&arch->returns);
}

void detpmu_arch_unload(struct detpmu_arch *arch)
{
	user_return_notifier_unregister(&arch->returns);
}
#else
void detpmu_arch_load(struct detpmu_arch *arch)
{
}

void detpmu_arch_unload(struct detpmu_arch *arch)
{
}
#endif

/* An NMI returns with no notifier. */
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct detpmu_arch *arch = hooks->thread();

	if (arch)
		hooks->nmi(arch, user_mode(regs));
	return NMI_DONE;
}

int detpmu_x86_watch_returns(const struct detpmu_arch_hooks *core)
{
	hooks = core;
	return register_nmi_handler(NMI_LOCAL, on_nmi, NMI_FLAG_FIRST, "detpmu-returns");
}

void detpmu_x86_unwatch_returns(void)
{
	unregister_nmi_handler(NMI_LOCAL, "detpmu-returns");
}
