// SPDX-License-Identifier: GPL-2.0
/* What the kernel does to a controlled thread: switches, system calls, signals, clone and exec. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>

#include "core.h"
#include "tracepoints.h"

DEFINE_PER_CPU(struct detpmu_thread *, detpmu_running);

void detpmu_switched_in(struct detpmu_thread *t)
{
	t->cost.switches++;
	__this_cpu_write(detpmu_running, t);
	detpmu_activity_in(t);
	detpmu_clock_load(t);
	detpmu_sampler_load(t);
	detpmu_poke(t);
}

void detpmu_unload(struct detpmu_thread *t)
{
	detpmu_values_hide(t);
	detpmu_sampler_save(t);
	detpmu_clock_save(t);
	__this_cpu_write(detpmu_running, NULL);
}

void detpmu_switched_out(struct detpmu_thread *t)
{
	bool dead = READ_ONCE(current->__state) == TASK_DEAD;

	if (dead) {
		detpmu_clock_read(t);
		detpmu_clock_audit(&t->clock);
		if (!t->stepping)
			detpmu_clock_follow(&t->clock);
		if (t->in_syscall && t->exiting)
			detpmu_count_one(t);
		t->exit_code = current->exit_code;
	} else {
		detpmu_activity_out(t);
	}
	detpmu_unload(t);
	if (dead)
		irq_work_queue(&t->died);
}

static void enter_syscall(struct detpmu_thread *t, long nr)
{
	t->in_syscall = true;
	t->restarting = false;
	t->exiting = detpmu_arch_syscall_exits(nr);
	t->clock.expected += t->clock.recipe.profile.syscall_weight;
	detpmu_settle(t);
	detpmu_arch_syscall_entered(detpmu_regs_of(t));
	detpmu_call_enter(t, nr);
}

static void on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	unsigned long flags;

	if (!t)
		return;
	local_irq_save(flags);
	enter_syscall(t, nr);
	local_irq_restore(flags);
}

static void be_born(struct detpmu_thread *t)
{
	static const struct detpmu_target nowhere = { .at.count = DETPMU_FOREVER };

	detpmu_clock_read(t);
	detpmu_clock_reset(&t->clock);
	detpmu_values_start(t);
	detpmu_sampler_start(t);
	detpmu_set_target(t, &nowhere);
	t->call.phase = DETPMU_CALL_NONE;
	t->revisited = nowhere.at;
	detpmu_park_soon(t);
}

static void on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	unsigned long flags;

	if (!t)
		return;
	local_irq_save(flags);
	/* A call that seccomp or a debugger rejected has no entry tracepoint. */
	if (!t->in_syscall)
		enter_syscall(t, -1);
	t->in_syscall = false;
	t->cloning = false;

	if (t->birth) {
		be_born(t);
	} else {
		detpmu_call_exit(t);
		detpmu_signal_note(t);
		if (t->due.reason)
			detpmu_park_soon(t);
		else
			detpmu_proceed_or_park(t);
	}
	local_irq_restore(flags);
}

/* Whether the signal code is about to end an interrupted call with EINTR. */
static bool ends_call(long error, const struct k_sigaction *action)
{
	if (error == -ERESTARTSYS)
		return !(action->sa.sa_flags & SA_RESTART);
	return error == -ERESTARTNOHAND || error == -ERESTART_RESTARTBLOCK;
}

/* Runs under the signal lock, with IRQs off, before the frame is built. */
static void on_signal_deliver(void *data, int signal, struct kernel_siginfo *info,
			      struct k_sigaction *action)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	if (!t || signal == SIGKILL || action->sa.sa_handler == SIG_DFL ||
	    action->sa.sa_handler == SIG_IGN)
		return;

	/* Keep the trace flag out of the frame, and take up again in the handler. */
	detpmu_settle(t);
	if (t->restarting && ends_call(detpmu_arch_syscall_result(detpmu_regs_of(t)), action))
		detpmu_count_one(t);
	t->restarting = false;
	detpmu_signal_delivered(t, info);
	detpmu_park_soon(t);
}

static void on_signal_generate(void *data, int signal, struct kernel_siginfo *info,
			       struct task_struct *task, int group, int result)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	if (t && task == current && !group && in_task() && info > SEND_SIG_PRIV &&
	    !(current->flags & PF_EXITING))
		detpmu_signal_generated(t, info);
}

static void on_waking(void *data, struct task_struct *task)
{
	unsigned long flags;

	local_irq_save(flags);
	detpmu_activity_waking(task);
	local_irq_restore(flags);
}

static void on_fork(void *data, struct task_struct *parent, struct task_struct *task)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	struct detpmu_thread *child;

	if (!t || t->dormant || detpmu_is_self(t))
		return;

	/* The park that follows every clone makes the next spare. */
	child = t->spare;
	if (WARN_ON_ONCE(!child))
		return;
	t->spare = NULL;
	t->cloning = true;
	detpmu_thread_adopt(child, task);
	detpmu_report_clone(t, child);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	unsigned long flags;

	if (!t)
		return;
	local_irq_save(flags);
	detpmu_clock_audit(&t->clock);
	if (!t->dormant) {
		t->previous = detpmu_after(t, t->clock.position, 1);
		t->previous_doubts = t->clock.doubts;
		t->counting = true;
	}
	t->dormant = false;
	t->birth = DETPMU_EXIT_EXEC;
	/* The kernel weakens such an exec for a debugger, but it does not know of us. */
	if (bprm->secureexec || (bprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP) ||
	    detpmu_is_self(t))
		t->error = EPERM;
	local_irq_restore(flags);
}

static struct detpmu_probe probes[] = {
	DETPMU_PROBE(sys_enter, on_sys_enter),
	DETPMU_PROBE(sys_exit, on_sys_exit),
	DETPMU_PROBE(signal_deliver, on_signal_deliver),
	DETPMU_PROBE(signal_generate, on_signal_generate),
	DETPMU_PROBE(sched_waking, on_waking),
	DETPMU_PROBE(sched_process_fork, on_fork),
	DETPMU_PROBE(sched_process_exec, on_exec),
};

/* While these are registered, every system call on the machine takes the slow path. */
int detpmu_events_register(void)
{
	check_trace_callback_type_sys_enter(on_sys_enter);
	check_trace_callback_type_sys_exit(on_sys_exit);
	check_trace_callback_type_signal_deliver(on_signal_deliver);
	check_trace_callback_type_signal_generate(on_signal_generate);
	check_trace_callback_type_sched_waking(on_waking);
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	return detpmu_probes_register(probes, ARRAY_SIZE(probes));
}

void detpmu_events_unregister(void)
{
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
}
