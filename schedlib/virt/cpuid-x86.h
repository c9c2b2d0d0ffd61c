/* SPDX-License-Identifier: MIT */
/* What cpuid and xgetbv answer: on this processor, or in a replay on the recording's. */
#ifndef SCHED_CPUID_X86_H
#define SCHED_CPUID_X86_H

#include "leaves-x86.h"
#include "virt.h"

struct leaf sched_cpuid(struct pinned *pinned, uint32_t number, uint32_t subleaf);
uint64_t sched_xcr0(const struct pinned *pinned);
/* At the first exec, once it is known whether cpuid faults: store the answers, or draw them. */
void sched_settle_cpuid(struct pinned *pinned);

#endif /* SCHED_CPUID_X86_H */
