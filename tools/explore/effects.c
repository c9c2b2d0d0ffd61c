// SPDX-License-Identifier: GPL-2.0
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "effects.h"
#include "trace.h"
#include "util.h"

#define SIGSET_BYTES	8
#define STAT_BYTES	256
/* On PowerPC, an instruction that reads the time is replaced by a load from below here. */
#define TRAPS_END	4096

static void add(struct effects *effects, struct effect effect, uint64_t address, uint64_t size,
		bool writes)
{
	effect.address = address;
	effect.size = size;
	effect.writes = writes;
	if (size)
		list_add(effects, effect);
}

/* The order of such calls shows in numbers, addresses or output. */
static void add_kernel(struct effects *effects, struct effect effect)
{
	add(effects, effect, KERNEL_ADDRESS, 1, true);
}

static void add_pages(struct effects *effects, struct effect effect, uint64_t address,
		      uint64_t size)
{
	add_kernel(effects, effect);
	add(effects, effect, address, roundup(size, (uint64_t)sysconf(_SC_PAGESIZE)), true);
}

static bool add_futex(struct effects *effects, struct effect effect, const uint64_t *arguments)
{
	int command = (int)arguments[1] & FUTEX_CMD_MASK;

	effect.schedules = true;
	add(effects, effect, arguments[0], sizeof(uint32_t), true);
	if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET)
		return !arguments[3];
	return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET;
}

/* Linux clears the thread's id, and marks the robust locks that it holds. */
static void add_exit(struct effects *effects, struct effect effect, uint64_t descriptor)
{
	effect.schedules = true;
	for (size_t i = effects->count; i--;) {
		if (effects->at[i].thread == effect.thread && effects->at[i].is_atomic)
			add(effects, effect, effects->at[i].address, effects->at[i].size, true);
	}
	add(effects, effect, descriptor, DESCRIPTOR_SIZE, true);
}

/* Returns whether we know all that it does. */
static bool add_call(struct effects *effects, struct effect effect, const struct detpmu_regs *regs)
{
	uint64_t arguments[DECODE_ARGUMENTS];

	effect.by_call = true;
	decode_call_arguments(regs, arguments);
	switch (decode_call_number(regs)) {
	case SYS_futex:
		return add_futex(effects, effect, arguments);
	case SYS_exit:
		add_exit(effects, effect, decode_descriptor(regs));
		return true;
	case SYS_exit_group:
		effect.schedules = true;
		add_kernel(effects, effect);
		return true;
	case SYS_mmap:
		add_pages(effects, effect, arguments[0],
			  arguments[3] & MAP_FIXED ? arguments[1] : 0);
		return arguments[3] & MAP_ANONYMOUS;
	case SYS_munmap:
	case SYS_mprotect:
	case SYS_madvise:
		add_pages(effects, effect, arguments[0], arguments[1]);
		return true;
	case SYS_write:
		add_kernel(effects, effect);
		add(effects, effect, arguments[1], arguments[2], false);
		return arguments[0] == STDOUT_FILENO || arguments[0] == STDERR_FILENO;
#ifdef SYS_newfstatat
	case SYS_newfstatat:
		add_kernel(effects, effect);
		add(effects, effect, arguments[2], STAT_BYTES, true);
		return arguments[0] == STDOUT_FILENO;
#endif
	case SYS_rt_sigprocmask:
		add(effects, effect, arguments[1], arguments[1] ? SIGSET_BYTES : 0, false);
		add(effects, effect, arguments[2], arguments[2] ? SIGSET_BYTES : 0, true);
		return true;
	case SYS_clone:
	case SYS_clone3:
	case SYS_set_robust_list:
	case SYS_rseq:
	case SYS_getpid:
	case SYS_gettid:
		return true;
	default:
		return false;
	}
}

void effects_of_step(struct effects *effects, struct effect effect, const struct detpmu_regs *regs,
		     const struct operand *operand)
{
	struct extent extents[DECODE_EXTENTS];
	int count;

	if (operand->touch == TOUCH_SYSCALL) {
		effects->unknown |= !add_call(effects, effect, regs);
		return;
	}
	effect.is_atomic = operand->touch == TOUCH_ATOMIC;
	count = decode_extents(operand, regs, extents);
	effects->unknown |= count < 0;
	for (int i = 0; i < count; i++) {
		effects->unknown |= extents[i].size > EFFECT_BYTES ||
				    extents[i].address < TRAPS_END;
		add(effects, effect, extents[i].address, extents[i].size, extents[i].writes);
	}
}

void effects_of_clone(struct effects *effects, struct effect effect, uint64_t descriptor)
{
	effect.by_call = true;
	effect.schedules = true;
	add_kernel(effects, effect);
	add(effects, effect, descriptor, DESCRIPTOR_SIZE, true);
}
