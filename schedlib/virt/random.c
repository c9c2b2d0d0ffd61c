// SPDX-License-Identifier: MIT
/* Random bytes: one stream for the whole run, the same in every run. */
#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "virt.h"

#define CHUNK		4096
#define MAX_LENGTH	0x7ffff000	/* of any read */

void sched_draw_random(struct pinned *pinned, void *bytes, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word = htole64(detpmu_draw(&pinned->random, 0));

		memcpy((char *)bytes + done, &word, MIN(sizeof(word), length - done));
	}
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

static enum action get_random(struct thread *thread, struct call *call)
{
	unsigned int flags = call->args[2];

	if ((flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) ||
	    ((flags & GRND_RANDOM) && (flags & GRND_INSECURE)))
		return sched_done(call, -EINVAL);
	return sched_done(call, sched_give_random(thread, call->args[0], call->args[1]));
}

const struct rule sched_random_rules[] = {
	RULE(getrandom, get_random),
	{}
};
