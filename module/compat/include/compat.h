/* SPDX-License-Identifier: GPL-2.0 */
/* Included before every source file: the newest kernel's names, and what it does not export. */
#ifndef DETPMU_COMPAT_H
#define DETPMU_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

struct detpmu_probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

/* Nothing checks @probe's type here: call check_trace_callback_type_<event>() on it. */
#define DETPMU_PROBE(event, probe) { .name = #event, .function = (probe) }

/* All or none. Both may sleep; after the second no probe is running. */
int detpmu_probes_register(struct detpmu_probe *probes, unsigned int count);
void detpmu_probes_unregister(struct detpmu_probe *probes, unsigned int count);

#ifdef DETPMU_FEATURES_KNOWN

/* Removable with Linux 6.3. */
#ifndef HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags)	((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags)	((vma)->vm_flags &= ~(flags))
#endif

/* Removable with Linux 6.16. */
#ifndef HAVE_RDMSRQ
#define rdmsrq		rdmsrl
#define wrmsrq		wrmsrl
#define rdmsrq_safe	rdmsrl_safe
#define wrmsrq_safe	wrmsrl_safe
#endif

/* Removable with Linux 6.16. A kernel that debugs the FPU has the function, but keeps it. */
#ifdef HAVE_TASK_FPU
#define detpmu_task_fpu(task)	((struct fpu *)((task) + 1))
#else
#define detpmu_task_fpu(task)	(&(task)->thread.fpu)
#endif

/* Removable with Linux 6.13. */
#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, callback, clock, mode) ({	\
	struct hrtimer *__timer = (timer);		\
							\
	hrtimer_init(__timer, clock, mode);		\
	__timer->function = (callback);			\
})
#endif

/* Removable with Linux 6.12, where a task that sleeps can stay on its run queue. */
#ifndef HAVE_TASK_IS_RUNNABLE
#define task_is_runnable(task)	READ_ONCE((task)->on_rq)
#endif

/* Removable with Linux 6.8. */
#ifdef HAVE_RECEIVE_FD_POINTER
#define detpmu_receive_fd(file, flags)	receive_fd(file, NULL, flags)
#else
#define detpmu_receive_fd(file, flags)	receive_fd(file, flags)
#endif

/* Always true from Linux 6.7. */
#ifdef HAVE_TYPESAFE_FILES
#define DETPMU_FILES_ARE_RECYCLED	true
#else
#define DETPMU_FILES_ARE_RECYCLED	false
#endif

#endif /* DETPMU_FEATURES_KNOWN */
#endif /* DETPMU_COMPAT_H */
