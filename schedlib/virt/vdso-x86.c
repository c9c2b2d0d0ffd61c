// SPDX-License-Identifier: MIT
/* A stub takes 8 bytes. An entry can be a shorter jump, but each is aligned to 16. */
#include <string.h>

#include "arch.h"

const struct vdso_entry sched_vdso_entries[] = {
	{ "__vdso_clock_gettime", SYS_clock_gettime },
	{ "__vdso_clock_getres", SYS_clock_getres },
	{ "__vdso_gettimeofday", SYS_gettimeofday },
	{ "__vdso_time", SYS_time },
	{ "__vdso_getcpu", SYS_getcpu },
	{ "__vdso_getrandom", -1 },
	{}
};

size_t sched_vdso_stub(long nr, uint8_t code[VDSO_STUB_SIZE], size_t *call_offset)
{
	const uint8_t call[] = {
		0xb8, (uint8_t)nr, (uint8_t)(nr >> 8), 0, 0,	/* mov $nr, %eax */
		0x0f, 0x05,					/* syscall */
		0xc3,						/* ret */
	};
	const uint8_t fail[sizeof(call)] = {
		0x48, 0xc7, 0xc0, (uint8_t)-ENOSYS, 0xff, 0xff, 0xff,	/* mov $-ENOSYS, %rax */
		0xc3,
	};

	memcpy(code, nr < 0 ? fail : call, sizeof(call));
	*call_offset = 5;
	return sizeof(call);
}
