/* SPDX-License-Identifier: GPL-2.0 */
/* The module's tracepoints. Documentation/internals.md describes them. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM detpmu

#if !defined(DETPMU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define DETPMU_TRACE_H

#include <linux/tracepoint.h>

#include "internal.h"

/* At a switch-in, the current task may still be the one that leaves. */
TRACE_EVENT(detpmu_arm,
	    TP_PROTO(const struct detpmu_thread *t, u32 period),
	    TP_ARGS(t, period),
	    TP_STRUCT__entry(__field(u64, count) __field(u64, target) __field(u32, period)
			     __field(pid_t, tid)),
	    TP_fast_assign(__entry->count = t->clock.position.count;
			   __entry->target = t->run.target.at.count;
			   __entry->period = period;
			   __entry->tid = t->link.task->pid;),
	    TP_printk("tid=%d count=%llu target=%llu period=%u", __entry->tid, __entry->count,
		      __entry->target, __entry->period));

TRACE_EVENT(detpmu_overflow,
	    TP_PROTO(struct pt_regs *regs),
	    TP_ARGS(regs),
	    TP_STRUCT__entry(__field(unsigned long, pc)),
	    TP_fast_assign(__entry->pc = user_mode(regs) ? instruction_pointer(regs) : 0;),
	    TP_printk("pc=0x%lx", __entry->pc));

DECLARE_EVENT_CLASS(detpmu_place,
		    TP_PROTO(const struct detpmu_thread *t),
		    TP_ARGS(t),
		    TP_STRUCT__entry(__field(u64, count) __field(unsigned long, pc)),
		    TP_fast_assign(__entry->count = t->clock.position.count;
				   __entry->pc = instruction_pointer(detpmu_regs_of(t));),
		    TP_printk("count=%llu pc=0x%lx", __entry->count, __entry->pc));

DEFINE_EVENT(detpmu_place, detpmu_step, TP_PROTO(const struct detpmu_thread *t), TP_ARGS(t));
DEFINE_EVENT(detpmu_place, detpmu_park, TP_PROTO(const struct detpmu_thread *t), TP_ARGS(t));

TRACE_EVENT(detpmu_stop,
	    TP_PROTO(const struct detpmu_thread *t, const struct detpmu_state *state),
	    TP_ARGS(t, state),
	    TP_STRUCT__entry(__field(u64, count) __field(u64, margin) __field(u64, skid)
			     __field(u32, reason) __field(u32, doubts) __field(pid_t, tid)),
	    TP_fast_assign(__entry->count = state->position.count;
			   __entry->margin = state->cost.margin;
			   __entry->skid = state->cost.skid;
			   __entry->reason = state->reason;
			   __entry->doubts = state->doubts;
			   __entry->tid = t->link.task->pid;),
	    TP_printk("tid=%d count=%llu reason=%u doubts=0x%x margin=%llu skid=%llu", __entry->tid,
		      __entry->count, __entry->reason, __entry->doubts, __entry->margin,
		      __entry->skid));

#endif /* DETPMU_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
