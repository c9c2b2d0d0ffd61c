// SPDX-License-Identifier: MIT
/* The time base and darn: done here, at the traps that stand for them. */
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/platform/ppc.h>

#include "arch.h"
#include "generated-powerpc.h"
#include "sites.h"
#include "sites-powerpc.h"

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

void sched_name_missing_hwcaps(uint64_t first, uint64_t second, char *buffer, size_t size)
{
	second &= ~(uint64_t)HIDDEN;
	if (first || second)
		snprintf(buffer, size, "the bits %#lx of AT_HWCAP and %#lx of AT_HWCAP2",
			 (unsigned long)first, (unsigned long)second);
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
	sched_unpin_generated(thread);
	sched_untrap_sites(thread);
	sched_remove_markers(thread, everything);
	sched_process(thread)->space->nr_marked = 0;
}

/* The monotonic clock, at the rate that the program is told. */
static uint64_t time_base(struct thread *thread)
{
	static const struct clock monotonic = { .start = UPTIME_NS };
	uint64_t ns = sched_look_at_clock(thread, &monotonic), rate = __ppc_get_timebase_freq();

	return ns / NS_PER_SECOND * rate + ns % NS_PER_SECOND * rate / NS_PER_SECOND;
}

static unsigned long result_of(struct thread *thread, enum site_kind kind)
{
	uint64_t random;

	if (kind == SITE_TIME_BASE || kind == SITE_TIME_BASE_UPPER)
		return time_base(thread) >> (kind == SITE_TIME_BASE ? 0 : 32);
	sched_draw_random(sched_pins(thread), &random, sizeof(random));
	return kind == SITE_RANDOM_32 ? (uint32_t)random : random;
}

bool sched_pin_fault(struct thread *thread)
{
	const struct site *site = sched_site_at_pc(thread);
	struct detpmu_regs regs = sched_state(thread)->regs;
	uint32_t word = 0;

	if (site)
		memcpy(&word, site->code, sizeof(word));
	else if (!sched_read(thread, regs.pc, &word, sizeof(word)))
		word = sched_state(thread)->u.signal.address == (uint16_t)word ?
		       sched_trap_to_site(word) : 0;
	if (!sched_site_kind(word))
		return false;
	regs.r[word >> 21 & 31] = result_of(thread, sched_site_kind(word));
	regs.pc += sizeof(word);
	return !detpmu_thread_set_regs(sched_handle(thread), &regs);
}
