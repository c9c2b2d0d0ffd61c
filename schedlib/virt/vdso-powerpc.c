// SPDX-License-Identifier: MIT
/* These functions report an error as sc does: with a positive number, and CR0[SO] set. */
#include <string.h>

#include "arch.h"

#define LI(reg, value)	(0x38000000U | (reg) << 21 | (uint32_t)(value))
#define SC		0x44000002U
#define CRSET_SO	0x4c631a42U
#define BLR		0x4e800020U

const struct vdso_entry sched_vdso_entries[] = {
	{ "__kernel_clock_gettime", SYS_clock_gettime },
	{ "__kernel_clock_getres", SYS_clock_getres },
#ifdef SYS_clock_gettime64
	{ "__kernel_clock_gettime64", SYS_clock_gettime64 },
	{ "__kernel_clock_getres_time64", SYS_clock_getres_time64 },
#endif
	{ "__kernel_gettimeofday", SYS_gettimeofday },
	{ "__kernel_time", SYS_time },
	{ "__kernel_getcpu", SYS_getcpu },
	{ "__kernel_getrandom", -1 },
	{}
};

size_t sched_vdso_stub(long nr, uint8_t code[VDSO_STUB_SIZE], size_t *call_offset)
{
	const uint32_t call[] = { LI(0, nr), SC, BLR };
	const uint32_t fail[] = { LI(3, ENOSYS), CRSET_SO, BLR };

	memcpy(code, nr < 0 ? fail : call, sizeof(call));
	*call_offset = sizeof(*call);
	return sizeof(call);
}
