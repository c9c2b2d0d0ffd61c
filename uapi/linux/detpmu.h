/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ABI of /dev/detpmu. Documentation/abi.md is the reference.
 *
 * Every structure has one layout on all architectures and word sizes. A
 * structure passed to an ioctl starts with its size and grows at the end: the
 * kernel reads missing fields as zero and refuses unknown non-zero ones with
 * E2BIG. Unknown flags and non-zero reserved fields are refused with EINVAL.
 */
#ifndef _UAPI_LINUX_DETPMU_H
#define _UAPI_LINUX_DETPMU_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define DETPMU_DEVICE			"/dev/detpmu"

/* Back ends. The kernel never chooses one, so it refuses AUTO. */
#define DETPMU_BACKEND_AUTO		0
#define DETPMU_BACKEND_DIRECT		1	/* owns and programs the PMU */
#define DETPMU_BACKEND_SHARED		2	/* in-kernel perf counters */
#define DETPMU_BACKEND_STEP		3	/* no PMU: steps every instruction */

#define DETPMU_CLOCK_INSTRUCTIONS	0
#define DETPMU_CLOCK_BRANCHES		1	/* x86: conditional ones; PowerPC: all */

/* As a target's count: run until something else stops the thread. */
#define DETPMU_FOREVER			0xffffffffffffffffULL
/* The largest count that a target can name. */
#define DETPMU_MAX_COUNT		0x7fffffffffffffffULL
/* As a position's @since: the thread was not stepped from its last tick. */
#define DETPMU_SINCE_UNKNOWN		0xffffffffffffffffULL
/* DETPMU_RUN_STEP counts on from this in place of that. */
#define DETPMU_SINCE_STEPPED		0x4000000000000000ULL

/**
 * struct detpmu_position - a point in one thread's execution
 * @clock: DETPMU_CLOCK_*
 * @reserved: zero
 * @count: ticks of the clock that have completed
 * @since: instructions completed since the last tick; always zero on the
 *	instruction clock
 */
struct detpmu_position {
	__u32 clock;
	__u32 reserved;
	__aligned_u64 count;
	__aligned_u64 since;
};

/* Events. Each counts in user mode only, and has this one meaning on every CPU. */
#define DETPMU_EVENT_INSTRUCTIONS	0	/* as the instruction clock counts them */
#define DETPMU_EVENT_CYCLES		1	/* of the core */
#define DETPMU_EVENT_BRANCHES		2	/* near jumps, calls, returns; taken or not */
#define DETPMU_EVENT_BRANCHES_TAKEN	3	/* those that were taken */
#define DETPMU_EVENT_BRANCHES_CONDITIONAL 4	/* those with a condition; taken or not */
#define DETPMU_EVENT_BRANCH_MISSES	5	/* those that were mispredicted */
#define DETPMU_EVENT_LOADS		6	/* completed instructions that load */
#define DETPMU_EVENT_STORES		7	/* completed instructions that store */
#define DETPMU_EVENT_CACHE_MISSES	8	/* requests that missed the last-level cache */
#define DETPMU_NR_EVENTS		9
#define DETPMU_EVENT_RAW		0xffff	/* the PMU's own code, as perf spells it */

/* What keeps a back end that uses the PMU from this machine. */
#define DETPMU_OBSTACLE_NONE		0
#define DETPMU_OBSTACLE_NO_PMU		1	/* none, or hidden by a hypervisor */
#define DETPMU_OBSTACLE_TOO_OLD		2	/* lacks a counter or an event we need */
#define DETPMU_OBSTACLE_UNKNOWN_MODEL	3	/* not in the table of models */
#define DETPMU_OBSTACLE_NOT_EXCLUSIVE	4	/* perf cannot be kept out of it */
#define DETPMU_OBSTACLE_BUSY		5	/* perf or the NMI watchdog holds it */
#define DETPMU_OBSTACLE_FIRMWARE	6	/* firmware holds too many counters */
#define DETPMU_OBSTACLE_ERRATUM		7	/* cannot count or interrupt reliably */

/* Who holds the counters that are not free. */
#define DETPMU_HOLDER_NOBODY		0
#define DETPMU_HOLDER_FIRMWARE		1
#define DETPMU_HOLDER_PERF		2	/* the NMI watchdog is a user of perf */

/**
 * struct detpmu_info - what the module and this machine offer
 * @size: of this structure
 * @state_size: bytes to map from a thread descriptor
 * @backends: bit n is set if the module has back end n
 * @clocks: bit n is set if the PMU can keep clock n; stepping keeps both
 * @obstacle: DETPMU_OBSTACLE_* for the direct back end, at the time of the call
 * @version: the PMU's generation, as its vendor numbers it
 * @counters: general-purpose counters per CPU
 * @fixed_counters: fixed-function counters per CPU
 * @counter_bits: width of a general-purpose counter
 * @core_types: bit n is set if some online CPU is of core type n
 * @pmu: the PMU driver's name; empty if none matches the processor
 * @model: the microarchitecture; empty if unknown
 * @shared_obstacle: DETPMU_OBSTACLE_* for the shared back end
 * @free_counters: of @counters, those that nobody else is using on any CPU
 * @holder: DETPMU_HOLDER_*; perf can hold the PMU and use no general counter
 * @clock_counters: of @free_counters, those that direct's instruction clock takes
 * @events: bit n is set if the PMU can count event n
 * @exact_events: and if that count should be exact; calibration has the last word
 */
struct detpmu_info {
	__u32 size;
	__u32 state_size;
	__u32 backends;
	__u32 clocks;
	__u32 obstacle;
	__u32 version;
	__u32 counters;
	__u32 fixed_counters;
	__u32 counter_bits;
	__u32 core_types;
	char pmu[16];
	char model[40];
	__u32 shared_obstacle;
	__u32 free_counters;
	__u32 holder;
	__u32 clock_counters;
	__u32 events;
	__u32 exact_events;
};

/**
 * struct detpmu_cpu - one CPU's core type
 * @size: of this structure
 * @cpu: in: the number of an online CPU
 * @core_type: out: below 32; equal for CPUs that count alike
 * @reserved: zero
 */
struct detpmu_cpu {
	__u32 size;
	__u32 cpu;
	__u32 core_type;
	__u32 reserved;
};

/* To measure what they cure: leave branch folding and lock speculation on. */
#define DETPMU_SETUP_NO_WORKAROUNDS	(1U << 0)

/**
 * struct detpmu_setup - choose a session's back end
 * @size: of this structure
 * @flags: DETPMU_SETUP_*
 * @backend: DETPMU_BACKEND_*
 * @clock: DETPMU_CLOCK_*
 */
struct detpmu_setup {
	__u32 size;
	__u32 flags;
	__u32 backend;
	__u32 clock;
};

#define DETPMU_MAX_EVENTS		16

/* Whether an event has a place in its group. */
#define DETPMU_FITS			0
#define DETPMU_REFUSED_MEANING		1	/* this back end cannot count just that */
#define DETPMU_REFUSED_CODE		2	/* a raw code with bits that it may not have */
#define DETPMU_REFUSED_FULL		3	/* the clock and earlier events have its counters */
#define DETPMU_REFUSED_HELD		4	/* it would fit, but for perf or firmware */

/**
 * struct detpmu_event - one member of a group
 * @type: DETPMU_EVENT_*
 * @status: out: DETPMU_FITS or DETPMU_REFUSED_*
 * @code: with DETPMU_EVENT_RAW, otherwise zero
 */
struct detpmu_event {
	__u32 type;
	__u32 status;
	__aligned_u64 code;
};

/**
 * struct detpmu_group - events that a session's threads count beside their clock
 * @size: of this structure
 * @flags: zero
 * @count: how many of @events are used
 * @exact: out: bit n is set if event n should be exact, once calibrated
 * @events: placed in order; equal ones share a counter
 *
 * A group is counted whole, all the time that its thread runs, or not at all.
 */
struct detpmu_group {
	__u32 size;
	__u32 flags;
	__u32 count;
	__u32 exact;
	struct detpmu_event events[DETPMU_MAX_EVENTS];
};

/* The value of an event whose counter was taken away. */
#define DETPMU_VALUE_LOST		0xffffffffffffffffULL

/**
 * struct detpmu_values - one thread's counts of its group
 * @count: the group's size
 * @exact: bit n is set if value n is exact
 * @value: since the thread's first position 0; an exec does not reset it
 */
struct detpmu_values {
	__u32 count;
	__u32 exact;
	__aligned_u64 value[DETPMU_MAX_EVENTS];
};

#define DETPMU_MAX_WEIGHT		8
/* The largest margin that a session learns. An explicit one may be any size. */
#define DETPMU_MAX_LEARNED_MARGIN	(1U << 20)

/**
 * struct detpmu_profile - how this machine miscounts, as calibration found
 * @size: of this structure
 * @flags: zero
 * @core_types: bit n is set if the weights are proven on core type n
 * @trap_weight: what the clock's counter gains per count of the trap counter
 * @syscall_weight: what it gains per system call, after that correction
 * @breakpoint_weight: the same for a breakpoint instruction that completes
 * @margin: the session's margin, in ticks of its clock; grows with each skid seen
 * @max_skid: the largest skid seen
 * @exact_events: bit n is set if event n of the group is proven exact
 * @reserved: zero
 * @checks: those of DETPMU_DOUBT_OPTIONAL that the module is to look for
 * @scv_weight: on PowerPC, what a call by scv gains beyond @syscall_weight
 *
 * A thread takes the weights that stand when it is created. They affect no
 * other session.
 */
struct detpmu_profile {
	__u32 size;
	__u32 flags;
	__u32 core_types;
	__s32 trap_weight;
	__s32 syscall_weight;
	__s32 breakpoint_weight;
	__u32 margin;
	__u32 max_skid;
	__u32 exact_events;
	__u32 reserved;
	__u32 checks;
	__s32 scv_weight;
};

#define DETPMU_PROFILE_FIRST_SIZE	40

/* Kill the thread's process when its descriptor closes; otherwise it runs on. */
#define DETPMU_THREAD_KILL_ON_CLOSE	(1U << 0)
/* Leave the thread alone until its next exec, which is its first stop. */
#define DETPMU_THREAD_AT_EXEC		(1U << 1)
/* No controller: the thread never parks and arms itself with DETPMU_ARM. */
#define DETPMU_THREAD_SELF		(1U << 2)
/* With SELF, for calibration: breakpoint instructions and markers raise no signal. */
#define DETPMU_THREAD_PROBE		(1U << 3)
/* With SELF, on the instruction clock: keep struct detpmu_readers up to date. */
#define DETPMU_THREAD_READABLE		(1U << 4)

/**
 * struct detpmu_create - make a thread descriptor that no thread has joined yet
 * @size: of this structure
 * @flags: DETPMU_THREAD_*
 * @id: out: for DETPMU_ATTACH
 * @reserved: zero
 */
struct detpmu_create {
	__u32 size;
	__u32 flags;
	__u32 id;
	__u32 reserved;
};

/**
 * struct detpmu_attach - join the calling thread to a thread descriptor
 * @size: of this structure
 * @id: from DETPMU_CREATE_THREAD on the same session
 */
struct detpmu_attach {
	__u32 size;
	__u32 id;
};

/* Use @margin as given in place of the session's. */
#define DETPMU_RUN_MARGIN		(1U << 0)
/* Aim the interrupt at the target and stop wherever it lands. */
#define DETPMU_RUN_INEXACT		(1U << 1)
/* @target counts from where the thread stands. */
#define DETPMU_RUN_RELATIVE		(1U << 2)
/* DETPMU_RUN only: return at once; collect the stop with DETPMU_WAIT. */
#define DETPMU_RUN_NOWAIT		(1U << 3)
/*
 * DETPMU_RUN only: count the instruction of a SYSCALL or FAULT stop as done. The
 * call returns @result and is not made; the fault's signal is dropped.
 */
#define DETPMU_RUN_SKIP			(1U << 4)
/* DETPMU_RUN only: step all the way, and log the steps; see DETPMU_SAMPLING_STEPS. */
#define DETPMU_RUN_TRACE		(1U << 5)
/* DETPMU_RUN only: the target is the next position on either clock, and @target's is zero. */
#define DETPMU_RUN_STEP			(1U << 6)
/* DETPMU_RUN only, with DETPMU_EXITS_SIGNALS: see DETPMU_EXIT_KERNEL. */
#define DETPMU_RUN_USER			(1U << 7)
/* DETPMU_RUN only: drop the signal of a FAULT stop, and count nothing. */
#define DETPMU_RUN_RETRY		(1U << 8)

#define DETPMU_MAX_WATCHES		3

/* Reads hit it too. */
#define DETPMU_WATCH_READS		(1U << 0)

/**
 * struct detpmu_watch - a hardware watchpoint, for writes in user mode; x86 only
 * @address: a multiple of @length
 * @length: 1, 2, 4 or 8; or zero, with the other fields, for none
 * @flags: DETPMU_WATCH_*
 */
struct detpmu_watch {
	__aligned_u64 address;
	__u32 length;
	__u32 flags;
};

/* As a call's result: what a signal does to it. These are the kernel's own numbers. */
#define DETPMU_RESTART_SYS		512	/* EINTR if a handler lacks SA_RESTART */
#define DETPMU_RESTART_ALWAYS		513
#define DETPMU_RESTART_NO_HANDLER	514	/* EINTR if there is a handler */
#define DETPMU_RESTART_BLOCK		516	/* likewise, but goes on by restart_syscall(2) */

/**
 * struct detpmu_run - let a stopped thread run
 * @size: of this structure
 * @flags: DETPMU_RUN_*
 * @target: where to stop
 * @margin: with DETPMU_RUN_MARGIN, otherwise zero
 * @pc: if not zero, a hint: the address of the next instruction at @target
 * @timeout_ns: if not zero, fail with ETIME after this long; the thread runs on
 * @result: with DETPMU_RUN_SKIP: a value or a negative errno value. Otherwise zero.
 * @watches: with DETPMU_RUN_STEP or DETPMU_RUN_USER; see DETPMU_EXIT_WATCH
 */
struct detpmu_run {
	__u32 size;
	__u32 flags;
	struct detpmu_position target;
	__aligned_u64 margin;
	__aligned_u64 pc;
	__aligned_u64 timeout_ns;
	__s64 result;
	struct detpmu_watch watches[DETPMU_MAX_WATCHES];
};

#define DETPMU_RUN_FIRST_SIZE		40

/* BLOCKED, WOKEN and RETURNED stops, and DETPMU_SETTLE. */
#define DETPMU_EXITS_BLOCKING		(1U << 0)
/* FAULT and SIGNAL stops. */
#define DETPMU_EXITS_SIGNALS		(1U << 1)
/* No stop: on PowerPC, a marker traps to the module, which does its atomic sequence. */
#define DETPMU_EXITS_MARKERS		(1U << 2)
/* No stop: a caught call leaves a process's signal to the thread that the kernel chose. */
#define DETPMU_EXITS_KEEP_TARGETS	(1U << 3)

/*
 * A marker stands for a load-and-reserve. It is a twi that always traps, with a TO of 30.
 * RA, RB, EH and the bits that give the size stay in place, and RT moves to the low end.
 */
#define DETPMU_PPC_MARKER		0x0fc00000U
#define DETPMU_PPC_MARKER_MASK		0xffe00500U
#define DETPMU_PPC_LWARX		0x7c000028U
#define DETPMU_PPC_KEPT			0x001ffac1U

static inline __u32 detpmu_ppc_mark(__u32 load)
{
	return DETPMU_PPC_MARKER | (load & DETPMU_PPC_KEPT) | (load >> 20 & 0x3e);
}

/* Any word but a marker is returned as it is. */
static inline __u32 detpmu_ppc_unmark(__u32 word)
{
	if ((word & DETPMU_PPC_MARKER_MASK) != DETPMU_PPC_MARKER)
		return word;
	return DETPMU_PPC_LWARX | (word & DETPMU_PPC_KEPT) | (word & 0x3e) << 20;
}

#define DETPMU_MAX_CALLS		1024

/**
 * struct detpmu_exits - what else stops a session's threads
 * @size: of this structure
 * @flags: DETPMU_EXITS_*; a thread keeps those that stood when it was created
 * @calls: if bit n % 32 of word n / 32 is set, stop before system call n. If any
 *	is, stop before each foreign call too. Takes effect at once.
 */
struct detpmu_exits {
	__u32 size;
	__u32 flags;
	__u32 calls[DETPMU_MAX_CALLS / 32];
};

/* Where the call would block, end it as a signal would. */
#define DETPMU_CALL_NOBLOCK		(1U << 0)

/**
 * struct detpmu_call - have a parked thread make a system call, and come back
 * @size: of this structure
 * @flags: DETPMU_CALL_*
 * @nr: the call's number
 * @args: its arguments
 * @address: of a system call instruction; at a SYSCALL stop, zero for the thread's own
 *
 * The call passes through seccomp like any other. It leaves the position and the
 * registers as they were, and no signal is delivered on the way.
 */
struct detpmu_call {
	__u32 size;
	__u32 flags;
	__aligned_u64 nr;
	__aligned_u64 args[6];
	__aligned_u64 address;
};

/**
 * struct detpmu_file - what one of a thread's descriptors refers to
 * @size: of this structure
 * @fd: in: the descriptor
 * @id: equal for duplicates, and otherwise distinct among files that are open
 * @inode: as the file system knows it
 * @device: of the file system, encoded as in stat(2)
 * @rdev: likewise, of a device node
 * @mode: the file's type and permissions
 * @flags: as from F_GETFL
 * @magic: the file system's, as from statfs(2)
 * @reserved: zero
 */
struct detpmu_file {
	__u32 size;
	__s32 fd;
	__aligned_u64 id;
	__aligned_u64 inode;
	__u32 device;
	__u32 rdev;
	__u32 mode;
	__u32 flags;
	__u32 magic;
	__u32 reserved;
};

/**
 * struct detpmu_arm - ask for a signal at a position of the calling thread
 * @size: of this structure
 * @flags: DETPMU_RUN_*
 * @target: where; a count of DETPMU_FOREVER disarms
 * @margin: with DETPMU_RUN_MARGIN, otherwise zero
 * @interval: if not zero, signal again after each further @interval ticks
 * @signal: its number, or zero to update the state page only
 * @reserved: zero
 *
 * The signal has si_code SI_QUEUE and the exit reason in si_int.
 */
struct detpmu_arm {
	__u32 size;
	__u32 flags;
	struct detpmu_position target;
	__aligned_u64 margin;
	__aligned_u64 interval;
	__u32 signal;
	__u32 reserved;
};

/* Indexes of detpmu_regs.r on x86: 0 to 15 are in instruction-encoding order. */
#define DETPMU_X86_RAX			0
#define DETPMU_X86_RCX			1
#define DETPMU_X86_RDX			2
#define DETPMU_X86_RBX			3
#define DETPMU_X86_RSP			4
#define DETPMU_X86_RBP			5
#define DETPMU_X86_RSI			6
#define DETPMU_X86_RDI			7
#define DETPMU_X86_R8			8
#define DETPMU_X86_RFLAGS		16
#define DETPMU_X86_FS_BASE		17	/* read only */
#define DETPMU_X86_GS_BASE		18	/* read only */
#define DETPMU_X86_NR_REGS		19

/* Indexes of detpmu_regs.r on PowerPC: 0 to 31 are r0 to r31. */
#define DETPMU_PPC_CTR			32
#define DETPMU_PPC_LR			33
#define DETPMU_PPC_XER			34
#define DETPMU_PPC_CR			35
#define DETPMU_PPC_NR_REGS		36

/**
 * struct detpmu_regs - a thread's general registers
 * @pc: the next instruction
 * @r: see DETPMU_X86_* and DETPMU_PPC_*; the rest are zero
 */
struct detpmu_regs {
	__aligned_u64 pc;
	__aligned_u64 r[47];
};

/* The thread also counts on from @position and @digest, as the copy of another must. */
#define DETPMU_SET_POSITION		(1U << 0)

/**
 * struct detpmu_set_regs - replace a stopped thread's registers
 * @size: of this structure
 * @flags: DETPMU_SET_*
 * @regs: privileged flag bits and read-only registers are ignored
 * @position: with DETPMU_SET_POSITION, otherwise zero
 * @digest: likewise
 */
struct detpmu_set_regs {
	__u32 size;
	__u32 flags;
	struct detpmu_regs regs;
	struct detpmu_position position;
	__aligned_u64 digest;
};

#define DETPMU_SET_REGS_FIRST_SIZE	392

/**
 * struct detpmu_vectors - a thread's floating-point and vector registers, in its byte order
 * @size: of this structure
 * @flags: zero
 * @u: those that the processor lacks are zero
 * @u.x86.fxsave: as FXSAVE writes it
 * @u.x86.ymm_high: bits 128 to 255 of registers 0 to 15
 * @u.x86.opmask: k0 to k7
 * @u.x86.zmm_high: bits 256 to 511 of registers 0 to 15
 * @u.x86.zmm_16: registers 16 to 31
 * @u.ppc.fpr: f0 to f31
 * @u.ppc.vsr_low: the other half of vs0 to vs31
 * @u.ppc.vr: v0 to v31
 * @u.ppc.fpscr: the status of @u.ppc.fpr
 * @u.ppc.vscr: and of @u.ppc.vr
 * @u.ppc.vrsave: VRSAVE
 */
struct detpmu_vectors {
	__u32 size;
	__u32 flags;
	union {
		struct {
			__u8 fxsave[512];
			__u8 ymm_high[16][16];
			__aligned_u64 opmask[8];
			__u8 zmm_high[16][32];
			__u8 zmm_16[16][64];
		} x86;
		struct {
			__aligned_u64 fpr[32];
			__aligned_u64 vsr_low[32];
			__u8 vr[32][16];
			__aligned_u64 fpscr;
			__u32 vscr;
			__u32 vrsave;
		} ppc;
	} u;
};

/* Longer transfers are cut to this size. */
#define DETPMU_MAX_TRANSFER		(1U << 30)

/* Write to private read-only pages too, as a debugger can. */
#define DETPMU_MEMORY_FORCE		(1U << 0)

/**
 * struct detpmu_memory - copy from or to a stopped thread's memory
 * @size: of this structure
 * @flags: DETPMU_MEMORY_*
 * @address: in the thread
 * @buffer: in the caller
 * @length: in bytes
 */
struct detpmu_memory {
	__u32 size;
	__u32 flags;
	__aligned_u64 address;
	__aligned_u64 buffer;
	__aligned_u64 length;
};

/* Why a position may be wrong. Each stays set until the thread's next exec. */
#define DETPMU_DOUBT_UNCALIBRATED	(1U << 0)	/* ran on an unproven core type */
#define DETPMU_DOUBT_MISMATCH		(1U << 1)	/* counter and steps disagreed */
#define DETPMU_DOUBT_LOST		(1U << 2)	/* the counters were taken away */
#define DETPMU_DOUBT_UNREADABLE		(1U << 3)	/* stepped code it cannot read */
#define DETPMU_DOUBT_RETRY		(1U << 4)	/* a conditional store failed */
#define DETPMU_DOUBT_FAR		(1U << 5)	/* a far transfer was no kernel entry */
#define DETPMU_DOUBT_ERRATUM		(1U << 6)	/* ran code that this CPU miscounts */
#define DETPMU_DOUBT_DRIFT		(1U << 7)	/* a counter stopped or jumped */
/* Raised only if detpmu_profile.checks has them. */
#define DETPMU_DOUBT_OPTIONAL		(DETPMU_DOUBT_FAR | DETPMU_DOUBT_ERRATUM | \
					 DETPMU_DOUBT_DRIFT)

/**
 * struct detpmu_counts - the calling thread's clock, and what it is made from
 * @size: of this structure
 * @doubts: DETPMU_DOUBT_*
 * @position: on return from this call
 * @events: the clock's hardware counter, uncorrected
 * @traps: the hardware trap counter; zero where the PMU needs none
 * @interrupts: overflow interrupts taken
 * @steps: step traps taken
 * @values: on return from this call
 */
struct detpmu_counts {
	__u32 size;
	__u32 doubts;
	struct detpmu_position position;
	__aligned_u64 events;
	__aligned_u64 traps;
	__aligned_u64 interrupts;
	__aligned_u64 steps;
	struct detpmu_values values;
};

/* Exit reasons. EXITED and DETACHED are final. */
#define DETPMU_EXIT_NONE		0	/* no stop collected yet */
#define DETPMU_EXIT_STARTED		1	/* at position 0, after attach or clone */
#define DETPMU_EXIT_REACHED		2
#define DETPMU_EXIT_OVERSHOOT		3	/* the interrupt came after the target */
#define DETPMU_EXIT_INTERRUPTED		4	/* by DETPMU_INTERRUPT */
#define DETPMU_EXIT_CLONED		5	/* made a thread or a process */
#define DETPMU_EXIT_EXEC		6	/* at position 0 of a new program */
#define DETPMU_EXIT_EXITED		7
#define DETPMU_EXIT_DETACHED		8	/* the module had to let the thread go */
#define DETPMU_EXIT_SYSCALL		9	/* before a system call that was chosen */
#define DETPMU_EXIT_RETURNED		10	/* from DETPMU_CALL, or it woke another */
#define DETPMU_EXIT_BLOCKED		11	/* asleep in the kernel; needs no run */
#define DETPMU_EXIT_WOKEN		12	/* on its way back from that */
#define DETPMU_EXIT_FAULT		13	/* an instruction has raised a signal */
#define DETPMU_EXIT_SIGNAL		14	/* at the start of a signal's handler */
#define DETPMU_EXIT_KERNEL		15	/* before any call, fault or handler */
#define DETPMU_EXIT_WATCH		16	/* after an instruction that hit a watchpoint */

/* The thread is parked at @position: @regs is valid, and it can be changed. */
#define DETPMU_STATE_PARKED		(1U << 0)
/* The target lay inside an indivisible sequence; @position is its end. */
#define DETPMU_STATE_MOVED		(1U << 1)
/* Since its last stop it has woken another thread of its session. */
#define DETPMU_STATE_WOKE		(1U << 2)
/* WOKEN: what woke it was no thread of its session. */
#define DETPMU_STATE_OUTSIDE		(1U << 3)
/* RETURNED, WOKEN: a signal was waiting for it when the call ended. */
#define DETPMU_STATE_SIGNALLED		(1U << 4)
/* SYSCALL, BLOCKED: the call is numbered for another word size. */
#define DETPMU_STATE_FOREIGN		(1U << 5)
/* BLOCKED: by a stop signal or a tracer, not in a call. */
#define DETPMU_STATE_STOPPED		(1U << 6)
/* Since its last stop it has hit watchpoint @n. */
#define DETPMU_STATE_WATCH(n)		(1U << (8 + (n)))

/**
 * struct detpmu_cost - what it took to get from the last stop to this one
 * @margin: the margin that was used
 * @skid: how far the counter had run past its last overflow when that was seen
 * @steps: instructions that were stepped, or done in software in place of a step
 * @traps: step and breakpoint traps taken
 * @interrupts: overflow interrupts taken
 * @switches: times that the thread was switched in
 */
struct detpmu_cost {
	__aligned_u64 margin;
	__aligned_u64 skid;
	__aligned_u64 steps;
	__aligned_u64 traps;
	__aligned_u64 interrupts;
	__aligned_u64 switches;
};

/**
 * struct detpmu_state - the last stop, mapped read-only from a thread descriptor
 * @reason: DETPMU_EXIT_*
 * @flags: DETPMU_STATE_*
 * @backend: DETPMU_BACKEND_*
 * @doubts: DETPMU_DOUBT_*; @position is exact if and only if this is zero
 * @position: where the thread is
 * @tid: the thread's id in the collector's pid namespace, or zero
 * @pid: its process's id there
 * @own_tid: the thread's id as it sees it
 * @own_pid: its process's id as it sees it
 * @cost: see struct detpmu_cost
 * @u: details, by @reason
 * @u.cloned.fd: the child's descriptor, close-on-exec, now the collector's
 * @u.exec.previous: the old program's last position, the exec included
 * @u.exec.doubts: about @u.exec.previous
 * @u.exited.status: as from wait(2)
 * @u.detached.error: EPERM after a privileged exec, else why resources ran out
 * @u.call.nr: SYSCALL, BLOCKED: the call's number
 * @u.call.args: and its arguments
 * @u.call.result: RETURNED, WOKEN: a value, or a negative errno or DETPMU_RESTART_*
 * @u.signal.number: FAULT, SIGNAL: si_signo
 * @u.signal.code: si_code
 * @u.signal.sender: si_pid, where @u.signal.code gives it a meaning
 * @u.signal.address: FAULT: si_addr
 * @regs: with DETPMU_STATE_PARKED, at BLOCKED, and for a self-armed thread
 * @values: of the session's group
 * @digest: of the numbers and results of all the calls that the thread has completed
 *
 * The kernel is the only writer, and writes only inside DETPMU_RUN, DETPMU_WAIT,
 * DETPMU_CALL and DETPMU_SET_REGS, during a plan, or in a self-armed thread just before its
 * signal. So the thread that made the call or takes the signal needs no barrier.
 */
struct detpmu_state {
	__u32 reason;
	__u32 flags;
	__u32 backend;
	__u32 doubts;
	struct detpmu_position position;
	__s32 tid;
	__s32 pid;
	__s32 own_tid;
	__s32 own_pid;
	struct detpmu_cost cost;
	union {
		struct {
			__s32 fd;
		} cloned;
		struct {
			struct detpmu_position previous;
			__u32 doubts;
			__u32 reserved;
		} exec;
		struct {
			__s32 status;
		} exited;
		struct {
			__s32 error;
		} detached;
		struct {
			__aligned_u64 nr;
			__aligned_u64 args[6];
			__s64 result;
		} call;
		struct {
			__s32 number;
			__s32 code;
			__s32 sender;
			__u32 reserved;
			__aligned_u64 address;
		} signal;
		__aligned_u64 pad[19];
	} u;
	struct detpmu_regs regs;
	struct detpmu_values values;
	__aligned_u64 digest;
};

/* Values of detpmu_reader.index. */
#define DETPMU_READ_PAIR		(-1)
#define DETPMU_READ_BY_CALL		(-2)	/* use DETPMU_GET_COUNTS */

/**
 * struct detpmu_reader - how a thread gets one value with no system call
 * @index: the counter, as RDPMC's operand or a PowerPC user SPR number. The
 *	value is @offset + ((counter - @base) & @mask). Or DETPMU_READ_*.
 * @pair_index: with DETPMU_READ_PAIR, the value is @offset + (__s32)(counter
 *	@pair_index - @weight * counter @trap_index - @base). Read the second
 *	before and after the first, and retry if it moved.
 * @trap_index: see @pair_index
 * @weight: see @pair_index
 * @base: see above
 * @mask: the counter's width, as ones
 * @offset: see above
 */
struct detpmu_reader {
	__s32 index;
	__s32 pair_index;
	__s32 trap_index;
	__s32 weight;
	__aligned_u64 base;
	__aligned_u64 mask;
	__aligned_u64 offset;
};

/* Where struct detpmu_readers is in the state page. */
#define DETPMU_READERS_OFFSET		2048

/**
 * struct detpmu_readers - for a DETPMU_THREAD_READABLE thread, and for it alone
 * @sequence: changes whenever anything else here does. Read it first and last,
 *	and retry if it moved. The kernel writes only on the thread's own CPU,
 *	so compiler barriers are enough.
 * @reserved: zero
 * @reader: one for each event of the group
 */
struct detpmu_readers {
	__u32 sequence;
	__u32 reserved;
	struct detpmu_reader reader[DETPMU_MAX_EVENTS];
};

#define DETPMU_MIN_SAMPLE_EVERY		100
#define DETPMU_MIN_SAMPLE_INTERVAL_NS	10000
#define DETPMU_MAX_SAMPLE_INTERVAL_NS	3600000000000ULL
#define DETPMU_MAX_RING_CAPACITY	65536
/* All the rings of a user without CAP_IPC_LOCK may take this much, and RLIMIT_MEMLOCK. */
#define DETPMU_RING_BYTES_PER_USER	(128U << 20)

/* With no period: the ring holds struct detpmu_step, from runs with DETPMU_RUN_TRACE. */
#define DETPMU_SAMPLING_STEPS		(1U << 0)

/**
 * struct detpmu_sampling - have a session's threads leave samples in a ring
 * @size: of this structure
 * @flags: DETPMU_SAMPLING_*
 * @every: sample at each multiple of this many ticks, exactly; or zero
 * @interval_ns: or else after each such stretch of a thread's running time
 * @capacity: of the ring, in samples; a power of two
 * @watermark: poll reports POLLIN from this many unread samples; zero means one
 * @ring_size: out: bytes to map from the session, read and write
 * @reserved: zero
 */
struct detpmu_sampling {
	__u32 size;
	__u32 flags;
	__aligned_u64 every;
	__aligned_u64 interval_ns;
	__u32 capacity;
	__u32 watermark;
	__u32 ring_size;
	__u32 reserved;
};

/* The sample lies past its multiple of @every. */
#define DETPMU_SAMPLE_MOVED		(1U << 0)	/* out of an indivisible sequence */
#define DETPMU_SAMPLE_OVERSHOOT		(1U << 1)	/* by a late interrupt */

/**
 * struct detpmu_sample - where a thread was
 * @position: as in a stop. A timer can also catch it inside an instruction.
 * @pc: the next user instruction
 * @time_ns: CLOCK_MONOTONIC
 * @own_tid: the thread's id as it sees it
 * @own_pid: its process's id as it sees it
 * @flags: DETPMU_SAMPLE_*
 * @doubts: DETPMU_DOUBT_*
 * @values: the thread's, so far
 */
struct detpmu_sample {
	struct detpmu_position position;
	__aligned_u64 pc;
	__aligned_u64 time_ns;
	__s32 own_tid;
	__s32 own_pid;
	__u32 flags;
	__u32 doubts;
	struct detpmu_values values;
};

/**
 * struct detpmu_step - a traced thread, before an instruction
 * @position: as in a stop
 * @own_tid: the thread's id as it sees it
 * @flags: DETPMU_SAMPLE_MOVED if this is inside an indivisible sequence
 * @regs: as in a stop
 *
 * Branches and arithmetic on registers may go unlogged; no access to memory does.
 */
struct detpmu_step {
	struct detpmu_position position;
	__s32 own_tid;
	__u32 flags;
	struct detpmu_regs regs;
};

/**
 * struct detpmu_ring - the start of a session's mapping
 * @head: samples written, modulo 2^32. The kernel stores it with release order.
 * @capacity: sample n is in place n % @capacity
 * @offset: of place 0, from the start of the mapping
 * @stride: from one place to the next
 * @lost: samples that found the ring full, or whose time was missed
 * @reserved: zero
 * @tail: samples read. The reader alone stores it, with release order.
 * @padding: zero
 */
struct detpmu_ring {
	__u32 head;
	__u32 capacity;
	__u32 offset;
	__u32 stride;
	__aligned_u64 lost;
	__aligned_u64 reserved[13];
	__u32 tail;
	__u32 padding;
};

#define DETPMU_MAX_QUEUE_CAPACITY	4096

/**
 * struct detpmu_queue_config - make a queue of planned turns
 * @size: of this structure
 * @flags: zero
 * @capacity: in turns; a power of two
 * @ring_size: out: bytes to map from the queue's descriptor, read and write
 */
struct detpmu_queue_config {
	__u32 size;
	__u32 flags;
	__u32 capacity;
	__u32 ring_size;
};

/**
 * struct detpmu_register - let a queue's turns name this thread, until its descriptor closes
 * @size: of this structure
 * @queue: the queue's descriptor
 */
struct detpmu_register {
	__u32 size;
	__s32 queue;
};

/**
 * struct detpmu_planned_turn - a run that the module starts by itself
 * @thread: as DETPMU_REGISTER gave it
 * @flags: DETPMU_RUN_MARGIN, DETPMU_RUN_INEXACT and DETPMU_RUN_RELATIVE
 * @target: as in struct detpmu_run, but it must be past where the thread stands
 * @margin: as there
 * @pc: as there. If it is not zero, a stop at any other address ends the plan.
 */
struct detpmu_planned_turn {
	__u32 thread;
	__u32 flags;
	struct detpmu_position target;
	__aligned_u64 margin;
	__aligned_u64 pc;
};

/**
 * struct detpmu_queue_ring - the start of a queue's mapping
 * @started: turns that have begun, modulo 2^32. The kernel stores it with release order.
 * @error: why turn @started could not begin, as an errno value; or zero
 * @capacity: turn n and its stop are each in place n % @capacity
 * @turn_offset: of place 0 of the turns, from the start of the mapping
 * @turn_stride: from one struct detpmu_planned_turn to the next
 * @stop_offset: likewise, of the stops
 * @stop_stride: from one struct detpmu_state to the next
 * @reserved: zero
 * @planned: turns that have been written. The controller alone stores it, with release order.
 * @padding: zero
 *
 * Each turn of a plan but the last that has begun has its stop here.
 */
struct detpmu_queue_ring {
	__u32 started;
	__u32 error;
	__u32 capacity;
	__u32 turn_offset;
	__u32 turn_stride;
	__u32 stop_offset;
	__u32 stop_stride;
	__u32 reserved[25];
	__u32 planned;
	__u32 padding;
};

/**
 * struct detpmu_run_queue - begin a plan, with the queue's next turn
 * @size: of this structure
 * @flags: DETPMU_RUN_NOWAIT, or zero to return only when the plan has ended
 * @timeout_ns: if not zero, end the plan after this long, and fail with ETIME
 */
struct detpmu_run_queue {
	__u32 size;
	__u32 flags;
	__aligned_u64 timeout_ns;
};

/* The numbers carry no size, so that they outlive a structure's growth. */
#define DETPMU_IOCTL_TYPE		0xD7

/* On a session: an open /dev/detpmu. */
#define DETPMU_GET_INFO		_IO(DETPMU_IOCTL_TYPE, 0x00)	/* struct detpmu_info */
#define DETPMU_GET_CPU		_IO(DETPMU_IOCTL_TYPE, 0x01)	/* struct detpmu_cpu */
#define DETPMU_SETUP		_IO(DETPMU_IOCTL_TYPE, 0x02)	/* struct detpmu_setup */
#define DETPMU_GET_PROFILE	_IO(DETPMU_IOCTL_TYPE, 0x03)	/* struct detpmu_profile */
#define DETPMU_SET_PROFILE	_IO(DETPMU_IOCTL_TYPE, 0x04)	/* struct detpmu_profile */
#define DETPMU_CREATE_THREAD	_IO(DETPMU_IOCTL_TYPE, 0x05)	/* struct detpmu_create */
#define DETPMU_ATTACH		_IO(DETPMU_IOCTL_TYPE, 0x06)	/* struct detpmu_attach */
#define DETPMU_SET_GROUP	_IO(DETPMU_IOCTL_TYPE, 0x07)	/* struct detpmu_group */
#define DETPMU_SET_SAMPLING	_IO(DETPMU_IOCTL_TYPE, 0x08)	/* struct detpmu_sampling */
#define DETPMU_SET_EXITS	_IO(DETPMU_IOCTL_TYPE, 0x09)	/* struct detpmu_exits */
#define DETPMU_SETTLE		_IO(DETPMU_IOCTL_TYPE, 0x0a)	/* 0 */
#define DETPMU_CREATE_QUEUE	_IO(DETPMU_IOCTL_TYPE, 0x0b)	/* struct detpmu_queue_config */

/* On a thread descriptor. */
#define DETPMU_RUN		_IO(DETPMU_IOCTL_TYPE, 0x20)	/* struct detpmu_run */
#define DETPMU_WAIT		_IO(DETPMU_IOCTL_TYPE, 0x21)	/* 0 */
#define DETPMU_INTERRUPT	_IO(DETPMU_IOCTL_TYPE, 0x22)	/* 0 */
#define DETPMU_SET_REGS		_IO(DETPMU_IOCTL_TYPE, 0x23)	/* struct detpmu_set_regs */
#define DETPMU_READ_MEMORY	_IO(DETPMU_IOCTL_TYPE, 0x24)	/* struct detpmu_memory */
#define DETPMU_WRITE_MEMORY	_IO(DETPMU_IOCTL_TYPE, 0x25)	/* struct detpmu_memory */
#define DETPMU_ARM		_IO(DETPMU_IOCTL_TYPE, 0x26)	/* struct detpmu_arm */
#define DETPMU_GET_COUNTS	_IO(DETPMU_IOCTL_TYPE, 0x27)	/* struct detpmu_counts */
#define DETPMU_PAUSE		_IO(DETPMU_IOCTL_TYPE, 0x28)	/* 1, or 0 to go on */
#define DETPMU_CALL		_IO(DETPMU_IOCTL_TYPE, 0x29)	/* struct detpmu_call */
#define DETPMU_CANCEL		_IO(DETPMU_IOCTL_TYPE, 0x2a)	/* 0 */
#define DETPMU_GET_FILE		_IO(DETPMU_IOCTL_TYPE, 0x2b)	/* struct detpmu_file */
#define DETPMU_DETACH		_IO(DETPMU_IOCTL_TYPE, 0x2c)	/* 0 */
#define DETPMU_COPY_FILE	_IO(DETPMU_IOCTL_TYPE, 0x2d)	/* struct detpmu_file */
#define DETPMU_GET_VECTORS	_IO(DETPMU_IOCTL_TYPE, 0x2e)	/* struct detpmu_vectors */
#define DETPMU_REGISTER		_IO(DETPMU_IOCTL_TYPE, 0x2f)	/* struct detpmu_register */

/* On a queue's descriptor. */
#define DETPMU_RUN_QUEUE	_IO(DETPMU_IOCTL_TYPE, 0x40)	/* struct detpmu_run_queue */
#define DETPMU_END_PLAN		_IO(DETPMU_IOCTL_TYPE, 0x41)	/* 0 */

#endif /* _UAPI_LINUX_DETPMU_H */
