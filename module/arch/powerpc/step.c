// SPDX-License-Identifier: GPL-2.0
/*
 * Stepping with MSR[SE].
 *
 * Every trap destroys the reservation, so a stepped lwarx ... stwcx. would never
 * succeed. The load is stepped and its value kept, and the store is done here.
 * An interrupt inside a sequence that is not being stepped would likewise force
 * a retry, so the thread is set back to the load. Where a marker has replaced the load,
 * that is done here too, and the hardware never holds a reservation that it could lose.
 */
#include <linux/kdebug.h>
#include <linux/sched/signal.h>
#include <asm/interrupt.h>

#include "powerpc.h"

/* How far a thread can get from arch->nip with no trap: over isyncs and an sc. */
#define UNTRAPPED_REACH		(8 * INSN_SIZE)
/* In instructions. The drivers' shortest period is longer, so a thread always advances. */
#define LONGEST_SEQUENCE	16

static const struct detpmu_arch_hooks *hooks;

static bool debugger_steps(const struct detpmu_arch *arch)
{
	return test_tsk_thread_flag(arch->task, TIF_SINGLESTEP);
}

static void set_step_bit(struct pt_regs *regs)
{
	regs_set_return_msr(regs, regs->msr | MSR_SE);
}

void detpmu_arch_trace(struct detpmu_arch *arch, struct pt_regs *regs)
{
	arch->traced = true;
	arch->nip = regs->nip;
	set_step_bit(regs);
}

void detpmu_arch_retrace(struct detpmu_arch *arch, struct pt_regs *regs)
{
	if (regs->nip - arch->nip > UNTRAPPED_REACH)
		arch->nip = regs->nip;
	set_step_bit(regs);
}

/* A 7400 or 7410 takes no trace after isync. Move arch->nip past any that have run. */
static u32 pass_isyncs(struct detpmu_arch *arch, const struct pt_regs *regs)
{
	u32 count = 0, word;

	while (arch->nip != regs->nip && !ppc_fetch(regs, arch->nip, &word) && word == INSN_ISYNC) {
		arch->nip += INSN_SIZE;
		count++;
	}
	return count;
}

void detpmu_arch_untrace(struct detpmu_arch *arch, struct pt_regs *regs,
			 struct detpmu_progress *progress)
{
	if (!arch->traced && !arch->emulating)
		return;
	if (arch->traced && regs->nip > arch->nip) {
		pagefault_disable();
		progress->completed = pass_isyncs(arch, regs);
		progress->counted = progress->completed;
		pagefault_enable();
	}
	arch->traced = false;
	arch->emulating = false;
	arch->faulted = false;
	arch->reservation.size = 0;
	if (!debugger_steps(arch))
		regs_set_return_msr(regs, regs->msr & ~MSR_SE);
}

/* The MSR is not among them. */
void detpmu_arch_conceal(const struct detpmu_arch *arch, struct detpmu_regs *copy)
{
}

/* Linux offers no instruction breakpoints here. */
bool detpmu_arch_set_hint(struct detpmu_arch *arch, struct pt_regs *regs, unsigned long pc)
{
	return false;
}

void detpmu_arch_clear_hint(struct detpmu_arch *arch)
{
}

/* The trap that brought the thread here has done all that isync does. */
bool detpmu_arch_emulate(struct detpmu_arch *arch, struct pt_regs *regs)
{
	bool is_isync;
	u32 word;

	pagefault_disable();
	is_isync = !ppc_fetch(regs, regs->nip, &word) && word == INSN_ISYNC;
	pagefault_enable();
	if (is_isync) {
		regs_add_return_ip(regs, INSN_SIZE);
		arch->nip = regs->nip;
	}
	return is_isync;
}

/* A marker reads as the load that it stands for. */
static int fetch_unmarked(const struct pt_regs *regs, unsigned long address, u32 *word)
{
	int err = ppc_fetch(regs, address, word);

	*word = detpmu_ppc_unmark(*word);
	return err;
}

/*
 * The address of the conditional store that the code at @from runs into, or zero.
 * Code that is not faulted in yet is taken to have one.
 */
static unsigned long sequence_end(const struct pt_regs *regs, unsigned long from)
{
	unsigned long limit = from + LONGEST_SEQUENCE * INSN_SIZE;
	u32 word;

	for (; from != limit; from += INSN_SIZE) {
		if (fetch_unmarked(regs, from, &word))
			return limit;
		if (detpmu_ppc_stores_conditionally(word))
			return from;
		if (detpmu_ppc_reserves(word) || !detpmu_ppc_falls_through(word))
			break;
	}
	return 0;
}

/* How far the thread is into a sequence, if it can be set back to its start; else zero. */
static unsigned int undoable(const struct pt_regs *regs, unsigned int *branches)
{
	u32 words[LONGEST_SEQUENCE];
	u32 *first = words + LONGEST_SEQUENCE;
	unsigned int count;

	if (!sequence_end(regs, regs->nip))
		return 0;
	*branches = 0;
	for (count = 1; count <= LONGEST_SEQUENCE; count++) {
		if (fetch_unmarked(regs, regs->nip - count * INSN_SIZE, --first))
			break;
		*branches += detpmu_ppc_branches(*first);
		if (detpmu_ppc_reserves(*first))
			return detpmu_ppc_is_repeatable(first, count) ? count : 0;
	}
	return 0;
}

static void save_registers(struct ppc_undo *undo, const struct pt_regs *regs)
{
	undo->nip = regs->nip;
	memcpy(undo->gpr, regs->gpr, sizeof(undo->gpr));
	undo->ccr = regs->ccr;
	undo->xer = regs->xer;
}

/* The thread can stop before the marker again, and must then be as it was the first time. */
static void restore_registers(struct ppc_undo *undo, struct pt_regs *regs)
{
	memcpy(regs->gpr, undo->gpr, sizeof(undo->gpr));
	regs->ccr = undo->ccr;
	regs->xer = undo->xer;
	ppc_reload_all_registers();
	undo->nip = 0;
}

void detpmu_arch_interrupted(struct detpmu_arch *arch, struct pt_regs *regs)
{
	unsigned int count, branches;

	if (arch->reservation.size)
		return;
	pagefault_disable();
	count = undoable(regs, &branches);
	pagefault_enable();
	if (!count)
		return;
	regs_set_return_ip(regs, regs->nip - count * INSN_SIZE);
	if (regs->nip == arch->undo.nip)
		restore_registers(&arch->undo, regs);
	arch->nip = regs->nip;
	hooks->undone(arch, count, branches);
}

/* The kernel sends a step trap after an emulation that succeeds, if it finds the bit set. */
void detpmu_ppc_emulating(struct detpmu_arch *arch, struct pt_regs *regs)
{
	arch->emulating = true;
	set_step_bit(regs);
}

static void reserve(struct detpmu_arch *arch, const struct pt_regs *regs, u32 word,
		    unsigned int size)
{
	struct ppc_reservation *reservation = &arch->reservation;

	reservation->start = arch->nip;
	reservation->end = sequence_end(regs, regs->nip) ?: arch->nip;
	reservation->size = size;
	reservation->value[0] = regs->gpr[FIELD_RT(word)];
	reservation->value[1] = regs->gpr[FIELD_RT(word) | 1];
}

/* With a reservation: if its store is next, do it. Returns -EFAULT if a page is missing. */
static int complete_sequence(struct detpmu_arch *arch, struct pt_regs *regs,
			     struct detpmu_progress *progress)
{
	struct ppc_reservation *reservation = &arch->reservation;
	u32 word;
	int err;

	for (;;) {
		if (ppc_fetch(regs, regs->nip, &word))
			return -EFAULT;
		if (word != INSN_ISYNC || regs->nip <= reservation->start ||
		    regs->nip >= reservation->end)
			break;
		regs_add_return_ip(regs, INSN_SIZE);
		progress->completed++;
		progress->since++;
	}
	if (!detpmu_ppc_stores_conditionally(word))
		return 0;

	hooks->storing(arch, progress);
	err = -EINVAL;
	if (detpmu_ppc_stores_conditionally(word) == reservation->size)
		err = detpmu_ppc_store_conditional(regs, word, reservation);
	if (err == -EFAULT)
		return err;
	progress->completed += !err;
	progress->since += !err;
	progress->stored = !err;
	reservation->size = 0;
	return 0;
}

static bool is_inside(const struct ppc_reservation *reservation, const struct pt_regs *regs)
{
	return reservation->size && regs->nip > reservation->start && regs->nip <= reservation->end;
}

static void finish_step(struct detpmu_arch *arch, struct pt_regs *regs,
			struct detpmu_progress *progress)
{
	const struct ppc_reservation *reservation = &arch->reservation;

	progress->inside = is_inside(reservation, regs);
	/* A branch has left a sequence whose store is known, so there will be none. */
	if (!progress->inside && reservation->end != reservation->start && !arch->faulted)
		arch->reservation.size = 0;
	if (regs->nip <= arch->undo.nip || regs->nip > reservation->end)
		arch->undo.nip = 0;
	arch->open_page = 0;
	if (progress->counted && !reservation->size && !debugger_steps(arch))
		arch->open_page = arch->nip & PAGE_MASK;
	arch->nip = regs->nip;
	set_step_bit(regs);
	hooks->stepped(arch, progress);
}

static void count_step(struct detpmu_arch *arch, struct pt_regs *regs)
{
	struct detpmu_progress progress = { .completed = 1 };
	unsigned int size;
	u32 word = 0;

	pagefault_disable();
	if (unlikely(ppc_fetch(regs, arch->nip, &word)))
		progress.doubts = DETPMU_DOUBT_UNREADABLE;
	if (unlikely(word == INSN_ISYNC) && regs->nip != arch->nip + INSN_SIZE) {
		progress.completed += pass_isyncs(arch, regs);
		if (ppc_fetch(regs, arch->nip, &word))
			progress.doubts = DETPMU_DOUBT_UNREADABLE;
	}
	progress.counted = progress.completed;
	progress.branches = detpmu_ppc_branches(word);

	size = detpmu_ppc_reserves(word);
	if (unlikely(size))
		reserve(arch, regs, word, size);
	if (unlikely(arch->reservation.size))
		arch->faulted = complete_sequence(arch, regs, &progress);
	pagefault_enable();

	progress.prepare = arch->faulted;
	finish_step(arch, regs, &progress);
}

/* The load that the thread's next instruction is a marker for, or zero. */
static u32 marked_load(const struct pt_regs *regs)
{
	unsigned int size;
	u32 word, load;

	if (((regs->msr ^ MSR_KERNEL) & MSR_LE) || ppc_fetch(regs, regs->nip, &word))
		return 0;
	load = detpmu_ppc_unmark(word);
	size = detpmu_ppc_reserves(load);
	return load != word && (IS_ENABLED(CONFIG_PPC64) ? size : size == 4) ? load : 0;
}

/* Do @load, and its store if that is next. Returns -EFAULT if a page is missing. */
static int begin_sequence(struct detpmu_arch *arch, struct pt_regs *regs, u32 load,
			  struct detpmu_progress *progress)
{
	arch->reservation.size = 0;
	arch->nip = regs->nip;
	save_registers(&arch->undo, regs);
	if (detpmu_ppc_load_reserved(regs, load))
		return -EFAULT;
	progress->completed++;
	reserve(arch, regs, load, detpmu_ppc_reserves(load));
	return complete_sequence(arch, regs, progress);
}

/* One at a time, since any of them may be the last of the sequence. */
static int take_shortcuts(struct detpmu_arch *arch, struct pt_regs *regs,
			  struct detpmu_progress *progress)
{
	struct detpmu_progress one;
	int err = 0;

	arch->open_page = arch->reservation.start & PAGE_MASK;
	while (!err && is_inside(&arch->reservation, regs) &&
	       progress->completed <= LONGEST_SEQUENCE &&
	       detpmu_arch_shortcuts(arch, regs, 1, false, &one)) {
		progress->completed++;
		progress->branches += one.branches;
		progress->since = one.branches ? 0 : progress->since + 1;
		err = complete_sequence(arch, regs, progress);
	}
	return err;
}

/* Returns false if the trap is no marker's. Page faults are disabled. */
static bool pass_marker(struct detpmu_arch *arch, struct pt_regs *regs)
{
	struct detpmu_progress progress = {};
	u32 load = marked_load(regs);
	bool shortcuts;

	if (!load || !hooks->marker(arch, &shortcuts))
		return false;
	progress.counted = pass_isyncs(arch, regs);
	progress.completed = progress.counted;
	arch->faulted = begin_sequence(arch, regs, load, &progress);
	if (!arch->faulted && shortcuts && !progress.counted && !debugger_steps(arch))
		arch->faulted = take_shortcuts(arch, regs, &progress);
	progress.prepare = arch->faulted;
	finish_step(arch, regs, &progress);
	return true;
}

/* The next instruction faults. If its own page is the trouble, the hardware will find that. */
static void raise_fault(struct detpmu_arch *arch, struct pt_regs *regs)
{
	u32 word;

	if (fatal_signal_pending(current) || fetch_unmarked(regs, regs->nip, &word))
		return;
	if (!detpmu_ppc_reserves(word) && !detpmu_ppc_stores_conditionally(word))
		return;
	detpmu_ppc_raise_fault(regs, word);
	local_irq_disable();
	detpmu_arch_interrupted(arch, regs);
	local_irq_enable();
}

int detpmu_arch_prepare(struct detpmu_arch *arch)
{
	struct pt_regs *regs = task_pt_regs(current);
	struct detpmu_progress progress = {};
	int err = 0;
	u32 load;

	arch->task = current;
	if (!arch->faulted)
		return detpmu_ppc_watch_thread(arch);

	if (arch->reservation.size) {
		err = complete_sequence(arch, regs, &progress);
	} else {
		load = marked_load(regs);
		if (load)
			err = begin_sequence(arch, regs, load, &progress);
	}
	if (err)
		arch->reservation.size = 0;
	arch->faulted = false;
	local_irq_disable();
	finish_step(arch, regs, &progress);
	local_irq_enable();
	if (err)
		raise_fault(arch, regs);
	return 0;
}

static int on_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	struct detpmu_arch *arch;
	unsigned long flags;
	bool passed;

	if (event != DIE_BPT || !user_mode(regs))
		return NOTIFY_DONE;
	arch = hooks->thread();
	if (!arch)
		return NOTIFY_DONE;

	local_irq_save(flags);
	pagefault_disable();
	passed = pass_marker(arch, regs);
	pagefault_enable();
	local_irq_restore(flags);
	return passed ? NOTIFY_STOP : NOTIFY_DONE;
}

/* Before uprobes, which take any trap in a process that has one of theirs. */
static struct notifier_block trap_block = {
	.notifier_call = on_trap,
	.priority = INT_MAX,
};

static int on_die(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	struct detpmu_arch *arch;
	unsigned long flags;

	if (event != DIE_SSTEP || !user_mode(regs))
		return NOTIFY_DONE;
	arch = hooks->thread();
	if (!arch || (!arch->traced && !arch->emulating))
		return NOTIFY_DONE;

	local_irq_save(flags);
	if (unlikely(TRAP(regs) != INTERRUPT_TRACE))
		hooks->emulated(arch);
	else if (likely(arch->traced))
		count_step(arch, regs);
	arch->emulating = false;
	local_irq_restore(flags);
	return debugger_steps(arch) ? NOTIFY_DONE : NOTIFY_STOP;
}

/* After hardware breakpoints and uprobes, which take the traps that are theirs. */
static struct notifier_block die_block = {
	.notifier_call = on_die,
	.priority = INT_MAX - 2,
};

/* No flag tells: a controller traps mftb by putting a load from address 0 in its place. */
bool detpmu_arch_has_traps(void)
{
	return true;
}

int detpmu_arch_register(const struct detpmu_arch_hooks *core)
{
	int err;

	hooks = core;
	err = detpmu_ppc_watch(core);
	if (err)
		return err;
	err = register_die_notifier(&die_block) ?: register_die_notifier(&trap_block);
	if (err)
		detpmu_arch_unregister();
	return err;
}

void detpmu_arch_unregister(void)
{
	unregister_die_notifier(&trap_block);
	unregister_die_notifier(&die_block);
	detpmu_ppc_unwatch();
}
