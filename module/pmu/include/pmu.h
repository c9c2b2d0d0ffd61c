/* SPDX-License-Identifier: GPL-2.0 */
/* What the core asks of a PMU driver. */
#ifndef DETPMU_PMU_H
#define DETPMU_PMU_H

#include <linux/compiler.h>
#include <linux/detpmu.h>
#include <linux/types.h>

struct perf_event;
struct pt_regs;

/* Fits the narrowest counter and the narrowest write, with room for any skid. */
#define DETPMU_MAX_PERIOD	(1U << 30)

/* Events that the clock needs, beside those that a user can ask for. */
enum {
	DETPMU_EVENT_TRAPS = DETPMU_NR_EVENTS,	/* cancels what interrupts and faults add */
	DETPMU_EVENT_RETRIES,	/* conditional stores that failed, plus DETPMU_EVENT_SUCCESSES */
	DETPMU_EVENT_SUCCESSES,	/* where the PMU counts attempts and successes, not failures */
	DETPMU_EVENT_ERRATA,	/* the instructions that this processor may miscount */
	DETPMU_NR_EVENT_CODES
};

/* In a set of counters, general ones are numbered from 0 and fixed ones from here. */
#define DETPMU_FIRST_FIXED	16
#define DETPMU_GENERAL_COUNTERS	((1U << DETPMU_FIRST_FIXED) - 1)

#define DETPMU_MAX_SLOTS	12
/* The slot that ticks the clock, and the only one that is armed. */
#define DETPMU_CLOCK_SLOT	0

/**
 * struct detpmu_event_code - how a PMU counts an event
 * @code: as perf's raw events spell it
 * @counters: the set that can count it; empty if the PMU has no such event
 * @exact: it is believed to count the same in every run
 * @less_traps: once DETPMU_EVENT_TRAPS is subtracted
 */
struct detpmu_event_code {
	u64 code;
	u32 counters;
	bool exact;
	bool less_traps;
};

/**
 * struct detpmu_layout - what a thread counts, and where
 * @count: how many of @slots are used
 * @workarounds: switch off what makes the processor miscount
 * @slots: one for each counter
 * @slots.code: from struct detpmu_event_code
 * @slots.event: what it was asked for as, for a PMU whose core types differ
 * @slots.counter: its number
 */
struct detpmu_layout {
	u32 count;
	bool workarounds;
	struct detpmu_slot {
		u64 code;
		u32 event;
		u32 counter;
	} slots[DETPMU_MAX_SLOTS];
};

/**
 * struct detpmu_counters - one thread's user-mode counts, extended to 64 bits
 * @layout: constant
 * @totals: for each slot, with all that the hardware adds to it
 * @core_type: of the CPU that the counters were last loaded on
 * @readers: with DETPMU_THREAD_READABLE
 * @cross_checked: the core would notice if any of them stopped, so @intact need not look
 * @drifted: two that should agree have not. Either side sets it, and the core clears it.
 * @spent: set by a driver whose interrupt will not come again until it is armed anew
 * @priv: for a driver that keeps state per thread
 */
struct detpmu_counters {
	const struct detpmu_layout *layout;
	u64 totals[DETPMU_MAX_SLOTS];
	u32 core_type;
	struct detpmu_readers *readers;
	bool cross_checked;
	bool drifted;
	bool spent;
	void *priv;
};

/* Until they are next shown, the thread reads its values by a system call. */
static inline void detpmu_counters_hide(struct detpmu_counters *counters)
{
	struct detpmu_readers *readers = counters->readers;
	unsigned int n;

	if (!readers)
		return;
	for (n = 0; n < DETPMU_MAX_EVENTS; n++)
		readers->reader[n].index = DETPMU_READ_BY_CALL;
	WRITE_ONCE(readers->sequence, readers->sequence + 1);
}

/**
 * struct detpmu_window - a counter as user mode sees it
 * @index: as in struct detpmu_reader
 * @base: its value when its slot's total was last brought up to date
 * @mask: its bits
 */
struct detpmu_window {
	s32 index;
	u64 base;
	u64 mask;
};

/**
 * struct detpmu_sharing - what a PMU needs done when perf is the one driving it
 * @start: optional. The first shared session begins; may sleep. Until @stop,
 *	call @tend_running whenever perf may have reprogrammed this CPU, or
 *	its handler runs. That calls @tend if the CPU has a thread loaded.
 * @stop: optional; may sleep
 * @enter: optional. A thread is switched in.
 * @tend: optional. Undo what perf does that loses counts, and return false if
 *	some may be lost already. @in_handler: called from perf's own interrupt.
 * @watchers: how many of this CPU's counters may be counting anything but cycles
 *	in user mode. IRQs off.
 * @overdue: optional. The trigger has overflowed on this CPU, and its interrupt has not come.
 *	IRQs off.
 * @window: fill in how user mode reads perf's counter @index, but for the base. Returns
 *	false unless the kernel itself lets the calling thread do that. IRQs off.
 * @set_period: optional, where perf_event_period() will not do. IRQs off.
 */
struct detpmu_sharing {
	int (*start)(void (*tend_running)(bool in_handler));
	void (*stop)(void);
	void (*enter)(const struct detpmu_layout *layout);
	bool (*tend)(bool in_handler);
	unsigned int (*watchers)(void);
	void (*overdue)(void);
	bool (*window)(int index, struct detpmu_window *window);
	void (*set_period)(struct perf_event *event, u32 period);
};

/*
 * Called for each overflow interrupt, maybe as an NMI, and maybe after the
 * counter was loaded anew. If it interrupted the kernel, a hook may be half done.
 */
typedef void (*detpmu_overflow_fn)(struct pt_regs *regs);

/**
 * struct detpmu_pmu - one family of PMUs
 * @name: for detpmu_info.pmu
 * @counts: false if there is no counter, so that every instruction is stepped
 * @spare_trigger: interrupting takes a second counter of the clock's event
 * @min_period: the shortest period that the hardware handles
 * @sharing: NULL if perf's counters cannot be made exact on this PMU
 * @describe: fill in what the hardware is, with any obstacle to either back end
 *	but a passing one. May sleep.
 * @map_event: look up a DETPMU_EVENT_*. Returns false for a raw @code that is not
 *	allowed. Called only if @describe finds no obstacle to some back end.
 * @contended: the obstacle that @reserve would meet now. Called only while the
 *	PMU is not reserved and @describe finds no obstacle. May sleep.
 * @enabled: the set of this CPU's counters that are running. IRQs off.
 * @core_type: of this CPU. IRQs off.
 * @reserve: take the PMU on all CPUs, or return -EBUSY or -ENOMEM. May sleep.
 * @release: give it back; no thread is loaded. May sleep.
 * @try: optional, where others may be using counters too. Returns -ENOSPC if
 *	@layout cannot be counted now. May sleep.
 * @prepare: optional. For a driver whose calls sleep: make the calling
 *	thread's counters, or finish what @arm noted. Runs in a park that the
 *	controller does not see, before the thread's first instruction and
 *	whenever @arm has returned false.
 * @destroy: optional. Undo @prepare. May sleep.
 * @load: start counting on this CPU, and interrupt after @period events
 * @save: stop counting for the thread; follows a @read with no user instruction between
 * @read: add what was counted since the last call to @counters
 * @arm: interrupt after @period more events; follows a @read with no user
 *	instruction between. Returns false if that needs @prepare.
 * @intact: whether the counters have counted all the time since @load
 * @watched: optional. Whether another user of the PMU would miss an instruction
 *	of the thread's that was done in software.
 * @expose: optional. Let the thread read @slot until @save, or return false.
 * @review: optional. Hide what @expose showed if another user of the PMU has moved it.
 *
 * The last eight run on the thread's CPU with IRQs off. @read, @arm and @expose
 * also run in an NMI that came from user mode.
 */
struct detpmu_pmu {
	const char *name;
	bool counts;
	bool spare_trigger;
	u32 min_period;
	const struct detpmu_sharing *sharing;

	void (*describe)(struct detpmu_info *info);
	bool (*map_event)(u32 event, u64 code, struct detpmu_event_code *out);
	u32 (*contended)(void);
	u32 (*enabled)(void);
	u32 (*core_type)(void);
	int (*reserve)(detpmu_overflow_fn overflow);
	void (*release)(void);
	int (*try)(const struct detpmu_layout *layout);

	int (*prepare)(struct detpmu_counters *counters);
	void (*destroy)(struct detpmu_counters *counters);

	void (*load)(struct detpmu_counters *counters, u32 period);
	void (*save)(struct detpmu_counters *counters);
	void (*read)(struct detpmu_counters *counters);
	bool (*arm)(struct detpmu_counters *counters, u32 period);
	bool (*intact)(struct detpmu_counters *counters);
	bool (*watched)(struct detpmu_counters *counters);
	bool (*expose)(unsigned int slot, struct detpmu_window *window);
	void (*review)(struct detpmu_counters *counters);
};

extern const struct detpmu_pmu detpmu_pmu_none;
extern const struct detpmu_pmu detpmu_pmu_shared;

/* The driver that programs this processor's PMU directly, or else detpmu_pmu_none. */
const struct detpmu_pmu *detpmu_pmu_direct(void);

/*
 * Interrupt handlers that are slow to remove. They are set from before any driver's first thread
 * until after its release, and do nothing while it is not reserved. Both may sleep.
 */
int detpmu_pmu_hook(void);
void detpmu_pmu_unhook(void);

#endif /* DETPMU_PMU_H */
