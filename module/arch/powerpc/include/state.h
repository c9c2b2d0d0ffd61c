/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_POWERPC_STATE_H
#define DETPMU_POWERPC_STATE_H

#include <linux/detpmu.h>
#include <linux/types.h>

#define DETPMU_ARCH_TICK_EVENT	DETPMU_EVENT_BRANCHES
#define DETPMU_ARCH_SEES_RETURNS false
#define DETPMU_ARCH_SYSCALL_SIZE 4

/**
 * struct ppc_reservation - what a stepped load-and-reserve would have left
 * @start: the address of the load
 * @end: of the conditional store that goes with it, or @start if none is in sight
 * @value: what it loaded; two registers for a quadword
 * @size: in bytes, or zero if there is no reservation
 */
struct ppc_reservation {
	unsigned long start;
	unsigned long end;
	unsigned long value[2];
	unsigned int size;
};

/**
 * struct ppc_undo - the registers from before a marker, which a sequence may overwrite
 * @nip: the marker's, or zero once the thread has left its sequence
 * @gpr: as in struct pt_regs
 * @ccr: likewise
 * @xer: likewise
 */
struct ppc_undo {
	unsigned long nip;
	unsigned long gpr[32];
	unsigned long ccr, xer;
};

/* Linux keeps the DAWR of most POWER9 chips off. */
#define DETPMU_ARCH_WATCHES	false

#define PPC_WATCHED_EVENTS	3

/**
 * struct detpmu_arch - stepping one thread on PowerPC
 * @task: the thread
 * @nip: of the instruction being stepped
 * @open_page: the page in which shortcuts may follow the last step, or zero
 * @reservation: stands in for the hardware's, which each trap destroys
 * @undo: for setting the thread back to a marker
 * @events: tell of its page faults and emulated instructions
 * @watched: how many of them exist
 * @traced: the core is stepping the thread
 * @emulating: MSR[SE] is set to learn whether the kernel's emulation succeeds
 * @faulted: a marker's load, or completing the sequence, needs a page that is not there
 */
struct detpmu_arch {
	struct task_struct *task;
	unsigned long nip;
	unsigned long open_page;
	struct ppc_reservation reservation;
	struct ppc_undo undo;
	struct perf_event *events[PPC_WATCHED_EVENTS];
	unsigned int watched;
	bool traced;
	bool emulating;
	bool faulted;
};

static inline bool detpmu_arch_has_hint(const struct detpmu_arch *arch)
{
	return false;
}

static inline bool detpmu_arch_set_watches(struct detpmu_arch *arch,
					   const struct detpmu_watch *watches)
{
	return true;
}

#endif /* DETPMU_POWERPC_STATE_H */
