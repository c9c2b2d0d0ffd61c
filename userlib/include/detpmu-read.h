/* SPDX-License-Identifier: MIT */
/* The inside of detpmu_read(), which follows struct detpmu_reader. Include <detpmu.h> instead. */
#ifndef DETPMU_READ_H
#define DETPMU_READ_H

#define DETPMU_INLINE	static inline __attribute__((__always_inline__))

DETPMU_INLINE const struct detpmu_readers *detpmu_readers_of(const struct detpmu_counters *counters)
{
	const char *state = (const char *)(counters + 1);

	return (const struct detpmu_readers *)(state + DETPMU_READERS_OFFSET);
}

#if defined(__x86_64__)

DETPMU_INLINE const void *detpmu_thread_pointer(void)
{
	const void *pointer;

	__asm__ __volatile__("mov %%fs:0, %0" : "=r" (pointer));
	return pointer;
}

/*
 * In assembly, so that its length does not depend on the compiler or its options. At -O0 each
 * operand takes a register, and there are too few. So %H names the field 8 bytes on: trap_index
 * after index, weight after pair_index, and mask after base.
 *
 * Without the fence, RDPMC may not wait for earlier instructions. Traps are in order anyway.
 */
DETPMU_INLINE int detpmu_try_read(const struct detpmu_counters *counters, unsigned int index,
				  uint64_t *value)
{
	const struct detpmu_readers *readers = detpmu_readers_of(counters);
	const struct detpmu_reader *reader = &readers->reader[index % DETPMU_MAX_EVENTS];
	uint32_t sequence, traps, events;
	uint64_t result;
	int good;

	__asm__ __volatile__(
		"	mov	%%fs:0, %%rax\n"
		"	cmp	%[owner], %%rax\n"
		"	jne	3f\n"
		"	mov	%[published], %[sequence]\n"
		"	mov	%[index], %%ecx\n"
		"	cmp	%[pair], %%ecx\n"
		"	jg	1f\n"
		"	jne	3f\n"

		"	mov	%H[index], %%ecx\n"
		"	rdpmc\n"
		"	mov	%%eax, %[traps]\n"
		"	mov	%[pair_index], %%ecx\n"
		"	lfence\n"
		"	rdpmc\n"
		"	mov	%%eax, %[events]\n"
		"	mov	%H[index], %%ecx\n"
		"	rdpmc\n"
		"	cmp	%%eax, %[traps]\n"
		"	jne	3f\n"
		"	imul	%H[pair_index], %%eax\n"
		"	add	%[base], %%eax\n"
		"	sub	%%eax, %[events]\n"
		"	movslq	%[events], %%rax\n"
		"	jmp	2f\n"

		"1:	lfence\n"
		"	rdpmc\n"
		"	shl	$32, %%rdx\n"
		"	or	%%rdx, %%rax\n"
		"	sub	%[base], %%rax\n"
		"	and	%H[base], %%rax\n"
		"2:	add	%[offset], %%rax\n"
		"	cmp	%[published], %[sequence]\n"
		"3:\n"
		: "=&a" (result), "=@ccz" (good), [sequence] "=&r" (sequence),
		  [traps] "=&r" (traps), [events] "=&r" (events)
		: [owner] "m" (counters->owner), [published] "m" (readers->sequence),
		  [index] "o" (reader->index), [pair_index] "o" (reader->pair_index),
		  [base] "o" (reader->base),
		  [offset] "m" (reader->offset), [pair] "i" (DETPMU_READ_PAIR)
		: "rcx", "rdx", "memory");
	*value = result;
	return good && index < DETPMU_MAX_EVENTS;
}

#elif defined(__powerpc__)

#ifdef __powerpc64__
#define DETPMU_THREAD_REGISTER	"13"
enum { DETPMU_SPR_PMC1 = 771, DETPMU_SPR_PMC2, DETPMU_SPR_PMC3, DETPMU_SPR_PMC4 };
#else
#define DETPMU_THREAD_REGISTER	"2"
enum { DETPMU_SPR_PMC1 = 937, DETPMU_SPR_PMC2, DETPMU_SPR_PMC3 = 941, DETPMU_SPR_PMC4 };
#endif

DETPMU_INLINE const void *detpmu_thread_pointer(void)
{
	register const void *pointer __asm__(DETPMU_THREAD_REGISTER);

	__asm__ __volatile__("" : "=r" (pointer));
	return pointer;
}

/* Without isync, the counter may lack instructions that are still under way. */
#define DETPMU_MFSPR(spr, value) \
	__asm__ __volatile__("isync; mfspr %0, %1" : "=r" (value) : "i" (spr))

DETPMU_INLINE int detpmu_try_read(const struct detpmu_counters *counters, unsigned int index,
				  uint64_t *value)
{
	const volatile struct detpmu_readers *readers = detpmu_readers_of(counters);
	const volatile struct detpmu_reader *reader = &readers->reader[index % DETPMU_MAX_EVENTS];
	unsigned long count;
	uint32_t sequence;
	uint32_t spr;

	if (index >= DETPMU_MAX_EVENTS ||
	    __builtin_expect(counters->owner != detpmu_thread_pointer(), 0))
		return 0;
	sequence = readers->sequence;
	spr = (uint32_t)reader->index;
	/* The register is part of the instruction. */
	if (spr == DETPMU_SPR_PMC4)
		DETPMU_MFSPR(DETPMU_SPR_PMC4, count);
	else if (spr == DETPMU_SPR_PMC2)
		DETPMU_MFSPR(DETPMU_SPR_PMC2, count);
	else if (spr == DETPMU_SPR_PMC3)
		DETPMU_MFSPR(DETPMU_SPR_PMC3, count);
	else if (spr == DETPMU_SPR_PMC1)
		DETPMU_MFSPR(DETPMU_SPR_PMC1, count);
	else
		return 0;
	*value = reader->offset + (uint32_t)(count - (unsigned long)reader->base);
	return readers->sequence == sequence;
}

#else
#error "libdetpmu is for x86-64 and PowerPC"
#endif

DETPMU_INLINE uint64_t detpmu_read(struct detpmu_counters *counters, unsigned int index)
{
	uint64_t value = 0;

	if (__builtin_expect(detpmu_try_read(counters, index, &value), 1))
		return value;
	return detpmu_read_slowly(counters, index);
}

#endif /* DETPMU_READ_H */
