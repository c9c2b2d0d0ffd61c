/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DETPMU_X86_STATE_H
#define DETPMU_X86_STATE_H

#include <linux/detpmu.h>
#include <linux/types.h>
#include <linux/user-return-notifier.h>

#define DETPMU_ARCH_TICK_EVENT	DETPMU_EVENT_BRANCHES_CONDITIONAL
#define DETPMU_ARCH_SEES_RETURNS IS_ENABLED(CONFIG_USER_RETURN_NOTIFIER)
#define DETPMU_ARCH_WATCHES	true
/* Of SYSCALL, and of the INT 0x80 to which the other ways in return. */
#define DETPMU_ARCH_SYSCALL_SIZE 2

/**
 * struct detpmu_arch - stepping one thread on x86
 * @task: the thread
 * @ip: of the instruction being stepped
 * @open_page: the page in which shortcuts may follow the last step, or zero
 * @rep_end: the end of the REP instruction that runs unstepped, or zero
 * @hint: the address that the core waits for, or zero
 * @breakpoint_at: where @breakpoint is enabled, or zero
 * @breakpoint: made for the thread's first long REP instruction or hint
 * @watches: the controller's watchpoints
 * @watch_events: for each of them that has a length
 * @returns: registered while the thread is on a CPU
 * @traced: the core is stepping the thread
 * @own_tf: the program has set the trace flag itself
 * @no_breakpoint: none was to be had, so every iteration is stepped
 */
struct detpmu_arch {
	struct task_struct *task;
	unsigned long ip;
	unsigned long open_page;
	unsigned long rep_end;
	unsigned long hint;
	unsigned long breakpoint_at;
	struct perf_event *breakpoint;
	struct detpmu_watch watches[DETPMU_MAX_WATCHES];
	struct perf_event *watch_events[DETPMU_MAX_WATCHES];
	struct user_return_notifier returns;
	bool traced;
	bool own_tf;
	bool no_breakpoint;
};

static inline bool detpmu_arch_has_hint(const struct detpmu_arch *arch)
{
	return arch->hint;
}

bool detpmu_arch_set_watches(struct detpmu_arch *arch, const struct detpmu_watch *watches);

#endif /* DETPMU_X86_STATE_H */
