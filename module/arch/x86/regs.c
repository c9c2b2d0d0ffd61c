// SPDX-License-Identifier: GPL-2.0
/* Registers and system calls on x86. */
#include <linux/compat.h>
#include <asm/msr.h>
#include <asm/syscall.h>
#include <asm/unistd.h>

#include "x86.h"

#define NR_GPRS		16

/* The flags that a program can change itself, but for NT, which would only make IRET fault. */
#define USER_FLAGS	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
			 X86_EFLAGS_SF | X86_EFLAGS_TF | X86_EFLAGS_DF | X86_EFLAGS_OF | \
			 X86_EFLAGS_AC | X86_EFLAGS_ID)

#define IA32_NR_EXIT		1
#define IA32_NR_EXIT_GROUP	252

#define AT(name)	offsetof(struct pt_regs, name)

const u8 detpmu_x86_offsets[NR_GPRS] = {
	AT(ax), AT(cx), AT(dx), AT(bx), AT(sp), AT(bp), AT(si), AT(di),
	AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
};

void detpmu_arch_get_regs(const struct pt_regs *regs, struct detpmu_regs *out)
{
	unsigned int i;

	out->pc = regs->ip;
	for (i = 0; i < NR_GPRS; i++)
		out->r[i] = *detpmu_x86_register(regs, i);
	/* RF only tells how the kernel was entered. */
	out->r[DETPMU_X86_RFLAGS] = regs->flags & ~X86_EFLAGS_RF;
	rdmsrq(MSR_FS_BASE, out->r[DETPMU_X86_FS_BASE]);
	rdmsrq(MSR_KERNEL_GS_BASE, out->r[DETPMU_X86_GS_BASE]);
}

bool detpmu_arch_is_user_pc(u64 address)
{
	return address < TASK_SIZE_MAX;
}

bool detpmu_arch_is_syscall(const u8 code[DETPMU_ARCH_SYSCALL_SIZE])
{
	return code[0] == 0x0f && code[1] == 0x05;
}

int detpmu_arch_merge_regs(struct detpmu_regs *regs, const struct detpmu_regs *wanted)
{
	u64 *flags = &regs->r[DETPMU_X86_RFLAGS];

	if (!detpmu_arch_is_user_pc(wanted->pc))
		return -EINVAL;
	regs->pc = wanted->pc;
	memcpy(regs->r, wanted->r, NR_GPRS * sizeof(*regs->r));
	*flags = (*flags & ~USER_FLAGS) | (wanted->r[DETPMU_X86_RFLAGS] & USER_FLAGS);
	return 0;
}

void detpmu_arch_set_regs(struct pt_regs *regs, const struct detpmu_regs *in)
{
	/* After an exec, the bit that is always set is clear. */
	const unsigned long mask = USER_FLAGS | X86_EFLAGS_FIXED;
	unsigned int i;

	regs->ip = in->pc;
	for (i = 0; i < NR_GPRS; i++)
		*detpmu_x86_register(regs, i) = in->r[i];
	regs->flags = (regs->flags & ~mask) | (in->r[DETPMU_X86_RFLAGS] & mask);
	/* Any call is over: the new rax must not be taken for a restart code. */
	regs->orig_ax = -1;
}

void detpmu_arch_reload_regs(void)
{
}

void detpmu_arch_syscall_entered(struct pt_regs *regs)
{
}

bool detpmu_arch_syscall_exits(long nr)
{
	if (in_ia32_syscall())
		return nr == IA32_NR_EXIT || nr == IA32_NR_EXIT_GROUP;
	nr &= ~__X32_SYSCALL_BIT;
	return nr == __NR_exit || nr == __NR_exit_group;
}

bool detpmu_arch_syscall_is_foreign(long nr)
{
	return in_32bit_syscall();
}

bool detpmu_arch_syscall_is_vectored(struct pt_regs *regs)
{
	return false;
}

void detpmu_arch_syscall_skip(struct pt_regs *regs)
{
	regs->orig_ax = -1;
}

/* Some kernels before Linux 6.9 do not read the number again after the tracepoint. */
bool detpmu_arch_syscall_rewind(struct pt_regs *regs, long nr)
{
	if (regs->ax != -ENOSYS) {
		regs->orig_ax = nr;
		return false;
	}
	regs->ip -= DETPMU_ARCH_SYSCALL_SIZE;
	regs->ax = nr;
	return true;
}

void detpmu_arch_syscall_finish(struct pt_regs *regs, long nr, bool vectored, long result)
{
	regs->ip += DETPMU_ARCH_SYSCALL_SIZE;
	regs->orig_ax = nr;
	regs->ax = result;
}

void detpmu_arch_syscall_load(struct pt_regs *regs, const struct detpmu_call *call)
{
	regs->ip = call->address;
	regs->orig_ax = -1;
	regs->ax = call->nr;
	regs->di = call->args[0];
	regs->si = call->args[1];
	regs->dx = call->args[2];
	regs->r10 = call->args[3];
	regs->r8 = call->args[4];
	regs->r9 = call->args[5];
}

long detpmu_arch_syscall_result(struct pt_regs *regs)
{
	/* sigreturn leaves no number, since the rax that it restores is no result. */
	if (syscall_get_nr(current, regs) == -1)
		return 0;
	return syscall_get_error(current, regs) ?: syscall_get_return_value(current, regs);
}
