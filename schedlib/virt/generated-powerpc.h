/* SPDX-License-Identifier: MIT */
/* Code that a program writes at run time. */
#ifndef SCHED_GENERATED_POWERPC_H
#define SCHED_GENERATED_POWERPC_H

#include "virt.h"

/* generated-powerpc.c */
/* Take over a mapping that is executable. Returns false if this run leaves those alone. */
bool sched_add_generated(struct thread *thread, struct code_range range);
void sched_unpin_generated(struct thread *thread);
/* Let Linux write from @start to @end. */
void sched_unseal(struct thread *thread, unsigned long start, unsigned long end);

/* generated-calls-powerpc.c: whether Linux may write there for a thread that is asleep. */
bool sched_is_awaited(const struct thread *thread, unsigned long start, unsigned long end);

/* markers-powerpc.c: markers, and the traps of sites. The first returns whether it set any. */
bool sched_patch_generated(struct thread *thread, unsigned long start, unsigned long end);
void sched_unpatch_generated(struct thread *thread, unsigned long start, unsigned long end);
/* Whether a sequence may begin below @end and go on beyond it. */
bool sched_sequence_spills(struct thread *thread, unsigned long end);

#endif /* SCHED_GENERATED_POWERPC_H */
