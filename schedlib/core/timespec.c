// SPDX-License-Identifier: MIT
/* The structures in which system calls take and give times. */
#include "core.h"

#define NS_PER_US	1000

union times {
	int32_t narrow[2];
	int64_t wide[2];
};

/* On a 32-bit kernel, every call from this number on has 64-bit times. */
#define FIRST_TIME64_CALL	403

size_t sched_time_size(long nr)
{
	return sizeof(long) == 8 || nr >= FIRST_TIME64_CALL ? 16 : 8;
}

/* Returns -EINVAL as the kernel would. A time beyond 64 bits is DETPMU_FOREVER. */
static int read_time(struct thread *thread, long nr, unsigned long address, int64_t unit,
		     bool carries, uint64_t *ns)
{
	bool wide = sched_time_size(nr) == sizeof(union times);
	int64_t seconds, fraction, per_second = (int64_t)NS_PER_SECOND / unit;
	union times times;

	if (sched_read(thread, address, &times, sched_time_size(nr)))
		return -EFAULT;
	seconds = wide ? times.wide[0] : times.narrow[0];
	/* The upper half of a 32-bit program's fraction is padding. */
	fraction = wide ? (long)times.wide[1] : times.narrow[1];
	if (carries) {
		seconds = (int64_t)((uint64_t)seconds + fraction / per_second);
		fraction %= per_second;
	}
	if (seconds < 0 || fraction < 0 || fraction >= per_second)
		return -EINVAL;
	if ((uint64_t)seconds >= DETPMU_FOREVER / NS_PER_SECOND)
		*ns = DETPMU_FOREVER;
	else
		*ns = seconds * NS_PER_SECOND + fraction * unit;
	return 0;
}

int sched_read_time(struct thread *thread, long nr, unsigned long address, bool micro,
		    uint64_t *ns)
{
	return read_time(thread, nr, address, micro ? NS_PER_US : 1, false, ns);
}

int sched_read_loose_time(struct thread *thread, long nr, unsigned long address, uint64_t *ns)
{
	return read_time(thread, nr, address, NS_PER_US, true, ns);
}

int sched_write_time(struct thread *thread, long nr, unsigned long address, bool micro,
		     uint64_t ns)
{
	int64_t seconds = (int64_t)(ns / NS_PER_SECOND);
	int32_t fraction = (int32_t)(ns % NS_PER_SECOND / (micro ? NS_PER_US : 1));
	union times times = { .wide = { seconds, fraction } };

	if (sched_time_size(nr) != sizeof(times))
		times = (union times){ .narrow = { (int32_t)seconds, fraction } };
	return sched_write(thread, address, &times, sched_time_size(nr));
}
