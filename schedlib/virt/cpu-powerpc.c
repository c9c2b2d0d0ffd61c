// SPDX-License-Identifier: MIT
/* No PowerPC instruction that varies can be made to fault. The most we can do is to hide darn. */
#include <stdio.h>
#include <sys/auxv.h>

#include "arch.h"

/* A transaction aborts at any interrupt. */
#define HIDDEN	(PPC_FEATURE2_DARN | PPC_FEATURE2_HAS_HTM | PPC_FEATURE2_HTM_NOSC | \
		 PPC_FEATURE2_HTM_NO_SUSPEND)

static const struct mapping everything = { 0, ULONG_MAX };

void sched_describe_cpu(char *buffer, size_t size)
{
	const char *platform = (const char *)getauxval(AT_PLATFORM);

	snprintf(buffer, size, "%s-%08lx-%08lx-%luk", platform ?: "powerpc", getauxval(AT_HWCAP),
		 getauxval(AT_HWCAP2) & ~(unsigned long)HIDDEN, getauxval(AT_PAGESZ) >> 10);
}

void sched_pin_cpu(struct thread *thread, const struct auxv *auxv)
{
	unsigned long features = auxv->value[AT_HWCAP2] & ~(unsigned long)HIDDEN;

	if (auxv->address[AT_HWCAP2])
		sched_write(thread, auxv->address[AT_HWCAP2], &features, sizeof(features));
	sched_set_markers(thread, everything);
}

void sched_unpin(struct thread *thread)
{
	sched_remove_markers(thread, everything);
	sched_process(thread)->space->nr_marked = 0;
}

bool sched_pin_fault(struct thread *thread)
{
	return false;
}
