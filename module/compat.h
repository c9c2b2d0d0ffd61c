/* SPDX-License-Identifier: GPL-2.0 */
/* Included before every source file: gives older kernels the newest names. */
#ifndef DETPMU_COMPAT_H
#define DETPMU_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#ifdef DETPMU_PROBED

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

/* Always true from Linux 6.7. */
#ifdef HAVE_TYPESAFE_FILES
#define DETPMU_FILES_ARE_RECYCLED	true
#else
#define DETPMU_FILES_ARE_RECYCLED	false
#endif

#endif /* DETPMU_PROBED */
#endif /* DETPMU_COMPAT_H */
