// SPDX-License-Identifier: GPL-2.0
/* What the kernel does to a controlled thread: switches, system calls, signals, clone and exec. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <trace/events/sched.h>
#include <trace/events/signal.h>
#include <trace/events/syscalls.h>

#include "hooks.h"
#include "thread.h"

#define LINGER	(HZ / 10)

static void on_sys_enter(void *data, struct pt_regs *regs, long nr)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	unsigned long flags;

	if (!t)
		return;
	local_irq_save(flags);
	detpmu_call_enter(t, nr);
	local_irq_restore(flags);
}

static void on_sys_exit(void *data, struct pt_regs *regs, long result)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	unsigned long flags;

	if (!t)
		return;
	local_irq_save(flags);
	detpmu_call_exit(t);
	local_irq_restore(flags);
}

static void on_signal_deliver(void *data, int signal, struct kernel_siginfo *info,
			      struct k_sigaction *action)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);

	detpmu_signal_restore_action(&action->sa);
	if (t && signal != SIGKILL && action->sa.sa_handler != SIG_DFL &&
	    action->sa.sa_handler != SIG_IGN)
		detpmu_signal_delivered(t, info, &action->sa);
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

	if (t)
		detpmu_thread_forked(t, task);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	struct detpmu_thread *t = this_cpu_read(detpmu_running);
	bool privileged = bprm->secureexec || (bprm->interp_flags & BINPRM_FLAGS_ENFORCE_NONDUMP);

	if (t)
		detpmu_thread_execed(t, privileged);
}

#ifndef CONFIG_PREEMPT_NOTIFIERS
static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	check_trace_callback_type_sched_switch(on_switch);
	detpmu_switch_to(next);
}

static void preempt_notifier_inc(void) { }
static void preempt_notifier_dec(void) { }
#endif

static struct detpmu_probe probes[] = {
#ifndef CONFIG_PREEMPT_NOTIFIERS
	DETPMU_PROBE(sched_switch, on_switch),
#endif
	DETPMU_PROBE(sys_enter, on_sys_enter),
	DETPMU_PROBE(sys_exit, on_sys_exit),
	DETPMU_PROBE(signal_deliver, on_signal_deliver),
	DETPMU_PROBE(signal_generate, on_signal_generate),
	DETPMU_PROBE(sched_waking, on_waking),
	DETPMU_PROBE(sched_process_fork, on_fork),
	DETPMU_PROBE(sched_process_exec, on_exec),
};

/* Guards the next two. */
static DEFINE_MUTEX(hooks_mutex);
static unsigned int users;
static bool hooked;

/* From here on, every system call on the machine takes the slow path. */
static int hook(void)
{
	int err;

	check_trace_callback_type_sys_enter(on_sys_enter);
	check_trace_callback_type_sys_exit(on_sys_exit);
	check_trace_callback_type_signal_deliver(on_signal_deliver);
	check_trace_callback_type_signal_generate(on_signal_generate);
	check_trace_callback_type_sched_waking(on_waking);
	check_trace_callback_type_sched_process_fork(on_fork);
	check_trace_callback_type_sched_process_exec(on_exec);
	err = detpmu_probes_register(probes, ARRAY_SIZE(probes));
	if (err)
		return err;
	err = detpmu_arch_register(&detpmu_arch_hooks);
	if (err)
		goto unprobe;
	err = detpmu_pmu_hook();
	if (err)
		goto unregister;
	preempt_notifier_inc();
	return 0;

unregister:
	detpmu_arch_unregister();
unprobe:
	detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
	return err;
}

static void unhook(struct work_struct *work)
{
	mutex_lock(&hooks_mutex);
	if (hooked && !users) {
		preempt_notifier_dec();
		detpmu_pmu_unhook();
		detpmu_arch_unregister();
		detpmu_probes_unregister(probes, ARRAY_SIZE(probes));
		hooked = false;
	}
	mutex_unlock(&hooks_mutex);
}

static DECLARE_DELAYED_WORK(unhook_work, unhook);

int detpmu_hooks_get(void)
{
	int err;

	mutex_lock(&hooks_mutex);
	err = hooked ? 0 : hook();
	if (!err) {
		hooked = true;
		users++;
	}
	mutex_unlock(&hooks_mutex);
	return err;
}

/*
 * Unhooking patches the kernel's text and takes several RCU grace periods. A close need
 * not wait for that, and a script that runs one command after another is spared it.
 */
void detpmu_hooks_put(void)
{
	mutex_lock(&hooks_mutex);
	if (!--users)
		mod_delayed_work(detpmu_workqueue, &unhook_work, LINGER);
	mutex_unlock(&hooks_mutex);
}

void detpmu_hooks_exit(void)
{
	flush_delayed_work(&unhook_work);
}
