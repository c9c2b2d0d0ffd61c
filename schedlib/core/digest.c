// SPDX-License-Identifier: MIT
/* The digest of a switch. It is to notice accidents, and is no defence against forgery. */
#include <string.h>
#include <sys/param.h>

#include "startup.h"
#include "state.h"

#ifdef __x86_64__
#define NR_REGISTERS	16
/* SYSCALL leaves the flags there, and some of those are undefined. */
#define UNSURE_REGISTER	(DETPMU_X86_R8 + 3)
#else
#define NR_REGISTERS	32
#define UNSURE_REGISTER	NR_REGISTERS
#endif

static uint64_t mix(uint64_t digest, uint64_t word)
{
	return ((digest << 23 | digest >> 41) ^ word) * 0x9e3779b97f4a7c15ULL;
}

void sched_digest(struct thread *thread, const void *data, size_t length)
{
	const unsigned char *bytes = data, *end = bytes + length;
	uint64_t digest = thread->digest, words[4];

	for (; (size_t)(end - bytes) >= sizeof(words); bytes += sizeof(words)) {
		memcpy(words, bytes, sizeof(words));
		digest = mix(mix(mix(mix(digest, words[0]), words[1]), words[2]), words[3]);
	}
	for (; bytes < end; bytes++)
		digest = mix(digest, *bytes);
	thread->digest = digest;
}

void sched_digest_memory(struct thread *thread, unsigned long address, size_t length)
{
	uint64_t buffer[4096];

	while (length) {
		size_t chunk = MIN(length, sizeof(buffer));

		if (sched_read(thread, address, buffer, chunk))
			return;
		sched_digest(thread, buffer, chunk);
		address += chunk;
		length -= chunk;
	}
}

uint32_t sched_buffers_hash(struct thread *thread, const struct buffers *buffers)
{
	uint64_t before = thread->digest, hash;

	thread->digest = 0;
	sched_buffers_digest(thread, buffers, buffers->total);
	hash = thread->digest;
	thread->digest = before;
	return (uint32_t)detpmu_draw(&hash, 0);
}

/*
 * Note the stop that the thread's next switch is to name. A program's start-up reads
 * cpuid and the time base, which cannot always be pinned, and keeps them in registers.
 * So those count only once it has made a thread.
 */
void sched_mark(struct thread *thread)
{
	const struct detpmu_regs *regs = &thread->state->regs;
	uint64_t digest = regs->r[STACK_POINTER];

	for (int i = 0; thread->process->threaded && i < NR_REGISTERS; i++)
		digest = i == UNSURE_REGISTER ? digest : mix(digest, regs->r[i]);
	thread->pc = regs->pc;
	thread->regs_digest = mix(digest, thread->state->digest);
}

uint32_t sched_digest_of(const struct thread *thread)
{
	uint64_t digest = mix(thread->digest, thread->regs_digest);

	return (uint32_t)(mix(digest >> 32, digest) >> 32);
}
