// SPDX-License-Identifier: GPL-2.0
/* Program the PMU in ways that perf never does, and log "sprs.NAME VALUE" for each. */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <asm/pmc.h>
#include <asm/reg.h>

#define TURNS		1000
#define TRIES		64
#define SIGN		0x80000000UL

#ifdef CONFIG_PPC64
#include <asm/hvcall.h>

#define INSTRUCTIONS	MMCR0_FC56	/* MMCR1 selects the event */
#else
#define INSTRUCTIONS	(2 << 6)
#endif

static bool interrupt;
module_param(interrupt, bool, 0);
MODULE_PARM_DESC(interrupt, "only enable the overflow interrupt");

#define report(name, value) pr_info("sprs." name " %lu\n", (unsigned long)(value))

/* Count 2 * TURNS + 1 instructions from @start, the last one being the freeze. */
static unsigned long count(unsigned long start, unsigned long mmcr0)
{
	unsigned long turns = TURNS;

	mtspr(SPRN_PMC1, start);
	asm volatile("mtspr %1, %2; 1: addic. %0, %0, -1; bne 1b; mtspr %1, %3"
		     : "+&r"(turns)
		     : "i"(SPRN_MMCR0), "r"(mmcr0 | INSTRUCTIONS), "r"(MMCR0_FC)
		     : "cr0", "xer");
	return mfspr(SPRN_PMC1);
}

#ifdef CONFIG_PPC64
/* PMC1, from 1, after an hcall with the kernel frozen. Any hcall would do. */
static unsigned long hypercall(unsigned long mmcr0)
{
	mtspr(SPRN_PMC1, 1);
	mtspr(SPRN_MMCR0, mmcr0 | MMCR0_FCS | INSTRUCTIONS);
	plpar_hcall_norets(H_GET_TCE, -1L, 0L);
	mtspr(SPRN_MMCR0, MMCR0_FC);
	return mfspr(SPRN_PMC1);
}

/* Enable alerts with PMC1 at @start, and give the alert bits a little later. */
static unsigned long alert_bits(unsigned long start)
{
	unsigned long bits;

	mtspr(SPRN_PMC1, start);
	mtspr(SPRN_MMCR0, MMCR0_PMXE | MMCR0_PMC1CE | INSTRUCTIONS);
	asm volatile(".rept 20; nop; .endr");
	bits = mfspr(SPRN_MMCR0) & (MMCR0_PMXE | MMCR0_PMAO);
	mtspr(SPRN_MMCR0, MMCR0_FC);
	return bits;
}

static void prepare(void)
{
	ppc_enable_pmcs();
	mtspr(SPRN_MMCR1, 0x02000000);
	mtspr(SPRN_MMCR2, 0);
}

static void report_family(void)
{
	unsigned int i, crossing = 0, negative = 0;

	for (i = 0; i < TRIES; i++) {
		crossing += alert_bits(SIGN - 10) == MMCR0_PMAO;
		negative += alert_bits(SIGN) == MMCR0_PMAO;
	}
	report("alerts_missed_on_crossing", TRIES - crossing);
	report("alerts_missed_when_negative", TRIES - negative);

	mtspr(SPRN_MMCR2, BIT(63));
	report("frozen_by_mmcr2", count(0, 0));
	mtspr(SPRN_MMCR2, 0);

	report("hypercall", hypercall(0));
	report("hypercall_with_fch", hypercall(MMCR0_FCHV));
	ppc_set_pmu_inuse(0);
	report("hypercall_not_in_use", hypercall(MMCR0_FCHV));
}
#else
static void prepare(void)
{
	mtspr(SPRN_HID0, mfspr(SPRN_HID0) & ~HID0_FOLD);
}

static void report_family(void)
{
	mtspr(SPRN_HID0, mfspr(SPRN_HID0) | HID0_FOLD);
	report("folding", count(0, 0));
}
#endif

static void do_nothing(struct irq_work *work)
{
}

/* Linux runs such work by writing 1 to the decrementer. */
static void report_self_interrupts(void)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(do_nothing);
	unsigned int i, late = 0;

	for (i = 0; i < TRIES; i++) {
		irq_work_queue(&work);
		asm volatile(".rept 200; nop; .endr");
		late += irq_work_is_busy(&work);
		irq_work_sync(&work);
	}
	report("late_self_interrupts", late);
}

static int __init sprs_init(void)
{
	unsigned long flags;

	if (interrupt) {
		mtspr(SPRN_MMCR0, MMCR0_FC | MMCR0_PMXE);
		return 0;
	}
	local_irq_save(flags);
	hard_irq_disable();
	prepare();
	report("plain", count(0, 0));
	report("frozen_by_fcs", count(0, MMCR0_FCS));
	report("past_sign", count(SIGN - 1, MMCR0_PMC1CE) - SIGN);
	report("past_wrap", count(U32_MAX, 0));
	report("past_sign_with_fcece", count(SIGN - 100, MMCR0_PMC1CE | MMCR0_FCECE) - SIGN);
	report_family();
	mtspr(SPRN_PMC1, 0);
	local_irq_restore(flags);
	report_self_interrupts();
	return 0;
}
module_init(sprs_init);

static void __exit sprs_exit(void)
{
}
module_exit(sprs_exit);

MODULE_DESCRIPTION("Register accesses for testing the detpmu lab");
MODULE_LICENSE("GPL");
