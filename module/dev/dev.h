/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of dev/ ask of each other. Nothing outside calls them. */
#ifndef DETPMU_DEV_H
#define DETPMU_DEV_H

#include "thread.h"

/* main.c */
int detpmu_copy_in(void *to, size_t first_size, size_t size, const void __user *from);
int detpmu_copy_out(void __user *to, const void *from, size_t size);

/* For a structure that has not grown since it was published. */
#define COPY_IN(to, from)	detpmu_copy_in(to, sizeof(*(to)), sizeof(*(to)), from)
#define COPY_OUT(to, from)	detpmu_copy_out(to, from, sizeof(*(from)))

/* backend.c */
void detpmu_backend_describe(struct detpmu_info *info);
int detpmu_backend_core_type(unsigned int cpu);
const struct detpmu_pmu *detpmu_backend_get(u32 backend);
int detpmu_backend_plan(const struct detpmu_pmu *pmu, struct detpmu_plan *plan,
			struct detpmu_group *group);
void detpmu_backend_put(const struct detpmu_pmu *pmu);

/* session.c */
extern const struct file_operations detpmu_session_fops;

/* control.c */
struct file *detpmu_control_open(struct detpmu_thread *t);

/* queue-file.c */
int detpmu_queue_create(void __user *argp);
int detpmu_register_in(struct detpmu_thread *t, int fd);

/* inspect.c */
int detpmu_inspect_set_regs(struct detpmu_thread *t, const struct detpmu_set_regs *request);
int detpmu_inspect_memory(struct detpmu_thread *t, const struct detpmu_memory *request, bool write);
int detpmu_inspect_call_site(struct detpmu_thread *t, u64 address);
int detpmu_inspect_file(struct detpmu_thread *t, struct detpmu_file *request);
struct file *detpmu_inspect_get_file(struct detpmu_thread *t, struct detpmu_file *request);
int detpmu_inspect_vectors(struct detpmu_thread *t, struct detpmu_vectors *request);

/* self.c */
long detpmu_self_ioctl(struct detpmu_thread *t, unsigned int cmd, unsigned long arg);

#endif /* DETPMU_DEV_H */
