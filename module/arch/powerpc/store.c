// SPDX-License-Identifier: GPL-2.0
/* A conditional store in software, as a compare-and-swap, and the load that goes with it. */
#include <asm/extable.h>
#include <asm/reg.h>

#include "powerpc.h"

#define CR0_FIELD	0xf0000000UL
#define CR0_EQ		0x20000000UL
#define CR0_SO		0x10000000UL
#define XER_SUMMARY	0x80000000UL

#define STORE_DONE	1
#define STORE_FAILED	0

/* Leaves STORE_DONE, STORE_FAILED or -EFAULT in %[result]. */
#define SWAP(load, compare, store)			\
	"	.machine push\n"			\
	"	.machine power8\n"			\
	"	li	%[result],0\n"			\
	"1:	" load "\n"				\
	"	" compare "\n"				\
	"	bne	4f\n"				\
	"2:	" store "\n"				\
	"	bne-	1b\n"				\
	"	li	%[result],1\n"			\
	"	b	4f\n"				\
	"3:	li	%[result],%[fault]\n"		\
	"4:	.machine pop\n"				\
	EX_TABLE(1b, 3b)				\
	EX_TABLE(2b, 3b)

#define SWAP_SINGLE(load, compare, store) ({						\
	asm volatile(SWAP(load " %[found],0,%[address]", compare " %[found],%[old]",	\
			  store " %[new],0,%[address]")					\
		     : [result] "=&r" (result), [found] "=&r" (found)			\
		     : [address] "r" (address), [old] "r" (*old), [new] "r" (*new),	\
		       [fault] "i" (-EFAULT)						\
		     : "cr0", "memory");						\
})

#ifdef CONFIG_PPC64
/* Each operand is an even and odd pair of registers. */
static int swap_quad(void __user *address, const unsigned long *old, const unsigned long *new)
{
	int result;

	asm volatile("mr 10,%[new0]; mr 11,%[new1]\n"
		     SWAP("lqarx 8,0,%[address]", "xor 8,8,%[old0]; xor 9,9,%[old1]; or. 8,8,9",
			  "stqcx. 10,0,%[address]")
		     : [result] "=&r" (result)
		     : [address] "r" (address), [old0] "r" (old[0]), [old1] "r" (old[1]),
		       [new0] "r" (new[0]), [new1] "r" (new[1]), [fault] "i" (-EFAULT)
		     : "r8", "r9", "r10", "r11", "cr0", "memory");
	return result;
}
#endif

static int swap_user(void __user *address, unsigned int size, const unsigned long *old,
		     const unsigned long *new)
{
	unsigned long found;
	int result;

	switch (size) {
#ifdef CONFIG_PPC64
	case 1:
		SWAP_SINGLE("lbarx", "cmpw", "stbcx.");
		break;
	case 2:
		SWAP_SINGLE("lharx", "cmpw", "sthcx.");
		break;
	case 8:
		SWAP_SINGLE("ldarx", "cmpd", "stdcx.");
		break;
	case 16:
		result = swap_quad(address, old, new);
		break;
#endif
	default:
		SWAP_SINGLE("lwarx", "cmpw", "stwcx.");
	}
	return result;
}

static int load_quad(const void __user *address, unsigned long *value)
{
	int err = -EFAULT;

#ifdef CONFIG_PPC64
	if (!user_read_access_begin(address, 16))
		return err;
	asm volatile("	.machine push\n"
		     "	.machine power8\n"
		     "1:	lqarx	8,0,%[address]\n"
		     "	mr	%[first],8\n"
		     "	mr	%[second],9\n"
		     "	li	%[err],0\n"
		     "2:	.machine pop\n"
		     EX_TABLE(1b, 2b)
		     : [err] "+r" (err), [first] "=r" (value[0]), [second] "=r" (value[1])
		     : [address] "r" (address)
		     : "r8", "r9", "memory");
	user_read_access_end();
#endif
	return err;
}

static int load_user(const void __user *address, unsigned int size, unsigned long *value)
{
	switch (size) {
	case 1:
		return get_user(*value, (const u8 __user *)address);
	case 2:
		return get_user(*value, (const u16 __user *)address);
	case 4:
		return get_user(*value, (const u32 __user *)address);
	case 8:
		return get_user(*value, (const unsigned long __user *)address);
	default:
		return load_quad(address, value);
	}
}

/* Complete the load-and-reserve @word, but for its reservation. Returns -EFAULT if it cannot. */
int detpmu_ppc_load_reserved(struct pt_regs *regs, u32 word)
{
	unsigned int size = detpmu_ppc_reserves(word), target = FIELD_RT(word);
	unsigned long ea = ppc_indexed_address(regs, word), value[2];

	if (!IS_ALIGNED(ea, size) || load_user((const void __user *)ea, size, value))
		return -EFAULT;
	regs->gpr[target] = value[0];
	if (size == 16)
		regs->gpr[target | 1] = value[1];
	if (target >= PPC_FIRST_NONVOLATILE)
		ppc_reload_all_registers();
	regs_add_return_ip(regs, INSN_SIZE);
	return 0;
}

/*
 * Complete the conditional store @word, whose size is the reservation's. Returns
 * -EFAULT if its page is not there, and -EINVAL if it must raise an exception.
 */
int detpmu_ppc_store_conditional(struct pt_regs *regs, u32 word,
				 const struct ppc_reservation *reservation)
{
	unsigned int size = reservation->size, source = FIELD_RT(word);
	unsigned long ea = ppc_indexed_address(regs, word);
	void __user *address = (void __user *)ea;
	int result;

	if (!IS_ALIGNED(ea, size) || (size == 16 && source % 2) ||
	    ((regs->msr ^ MSR_KERNEL) & MSR_LE) || !user_access_begin(address, size))
		return -EINVAL;
	result = swap_user(address, size, reservation->value, &regs->gpr[source]);
	user_access_end();
	if (result < 0)
		return result;

	regs->ccr &= ~CR0_FIELD;
	regs->ccr |= (result == STORE_DONE ? CR0_EQ : 0) | (regs->xer & XER_SUMMARY ? CR0_SO : 0);
	regs_add_return_ip(regs, INSN_SIZE);
	return 0;
}
