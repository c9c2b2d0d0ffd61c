/* SPDX-License-Identifier: GPL-2.0 */
/* As much of the kernel as the module's arithmetic and decoders use, for one thread. */
#ifndef UNIT_KERNEL_H
#define UNIT_KERNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define __user
#define fallthrough		__attribute__((__fallthrough__))
#define likely(condition)		(condition)
#define unlikely(condition)		(condition)
#define READ_ONCE(place)		(place)
#define WRITE_ONCE(place, value)	((place) = (value))
#define lockdep_assert_irqs_disabled()	((void)0)

#define BIT(n)				(1UL << (n))
#define BIT_ULL(n)			(1ULL << (n))
#define BITS_PER_TYPE(type)		(8 * sizeof(type))
#define __fls(word)			(63 - __builtin_clzll(word))
#define div64_u64(dividend, divisor)	((dividend) / (divisor))
#define array_index_nospec(index, size)	((index) < (size) ? (index) : 0)

#define min(a, b)			((a) < (b) ? (a) : (b))
#define max_t(type, a, b)		((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#define min_t(type, a, b)		min((type)(a), (type)(b))

#define atomic_t			int
#define atomic_read(value)		(*(value))
#define atomic_try_cmpxchg(value, old, new) \
	__atomic_compare_exchange_n(value, old, new, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)

/* User memory ends here. */
extern const u8 *readable_end;

static inline int get_user_byte(u8 *value, const u8 *address)
{
	*value = address < readable_end ? *address : 0;
	return address < readable_end ? 0 : -1;
}

#define get_user(value, address)	get_user_byte(&(value), address)

#define MAX_INSN_SIZE			15
#define X86_MODRM_MOD(modrm)		((modrm) >> 6)
#define X86_MODRM_REG(modrm)		((modrm) >> 3 & 7)
#define X86_MODRM_RM(modrm)		((modrm) & 7)
#define X86_SIB_BASE(sib)		((sib) & 7)
#define X86_REX_B(rex)			((rex) & 1)

#define DETPMU_ARCH_SEES_RETURNS	true
#define DETPMU_ARCH_TICK_EVENT		DETPMU_EVENT_BRANCHES_CONDITIONAL

#endif /* UNIT_KERNEL_H */
