// SPDX-License-Identifier: MIT
/* Random bytes: one stream for the whole run. It is fixed, or else real and stored. */
#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "format.h"
#include "virt.h"

#define CHUNK		4096
#define MAX_ENTROPY	256
#define MAX_LENGTH	0x7ffff000	/* of any read */
/* The C library is smaller than this. */
#define LIBC_SPAN	(4UL << 20)

static void draw_fixed(struct pinned *pinned, void *bytes, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word = htole64(detpmu_draw(&pinned->random, 0));

		memcpy((char *)bytes + done, &word, MIN(sizeof(word), length - done));
	}
}

void sched_draw_random(struct pinned *pinned, void *bytes, size_t length)
{
	struct detpmu_sched *sched = pinned->sched;
	const struct detpmu_input *record;

	if (!sched_is_real_world(sched)) {
		draw_fixed(pinned, bytes, length);
		return;
	}
	record = sched_draw(sched, INPUT_ENTROPY, 0);
	if (record && record->length == length) {
		memcpy(bytes, record->bytes, length);
		return;
	}
	sched_miss_input(sched, MISSED_ENTROPY);
	for (size_t done = 0; done < length; done += MAX_ENTROPY) {
		if (getentropy((char *)bytes + done, MIN(length - done, MAX_ENTROPY)))
			sched_end(sched, DETPMU_FAILED, "cannot get random bytes: %s",
				  strerror(errno));
	}
	sched_store(sched, INPUT_ENTROPY, 0, bytes, length);
}

long sched_give_random(struct thread *thread, unsigned long address, size_t length)
{
	struct pinned *pinned = sched_pins(thread);
	uint64_t words[CHUNK / sizeof(uint64_t)];
	size_t done, part;

	if (length > MAX_LENGTH)
		length = MAX_LENGTH;
	for (done = 0; done < length; done += part) {
		part = CHUNK - (address + done) % CHUNK;
		if (part > length - done)
			part = length - done;
		sched_draw_random(pinned, words, part);
		if (sched_write(thread, address + done, words, part))
			return done ? (long)done : -EFAULT;
	}
	return (long)done;
}

/*
 * glibc's first malloc() takes a word by which to notice a double free. That is no secret, and
 * if it were real, no program would replay without its inputs.
 */
static bool is_for_malloc(struct thread *thread, const struct call *call)
{
	struct space *space = sched_process(thread)->space;
	bool first = !space->drew_random;

	space->drew_random = true;
	return first && call->args[1] == sizeof(long) && call->args[2] == GRND_NONBLOCK &&
	       call->args[0] - sched_state(thread)->regs.pc < LIBC_SPAN;
}

static enum action get_random(struct thread *thread, struct call *call)
{
	unsigned int flags = call->args[2];
	long word;

	if ((flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) ||
	    ((flags & GRND_RANDOM) && (flags & GRND_INSECURE)))
		return sched_done(call, -EINVAL);
	if (!is_for_malloc(thread, call))
		return sched_done(call, sched_give_random(thread, call->args[0], call->args[1]));
	draw_fixed(sched_pins(thread), &word, sizeof(word));
	return sched_done(call, sched_write(thread, call->args[0], &word, sizeof(word)) ?:
				(long)sizeof(word));
}

const struct rule sched_random_rules[] = {
	RULE(getrandom, get_random),
	{}
};
