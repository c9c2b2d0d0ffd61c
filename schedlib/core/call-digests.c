// SPDX-License-Identifier: MIT
/*
 * A digest of each call that every run catches. A switch's digest shows that a replay has gone
 * astray in a turn, and these show where. They never end a replay by themselves.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format.h"
#include "state.h"

#define BATCH	1024

struct call_digest {
	uint32_t place;		/* who makes which call, and where */
	uint32_t data;		/* what that has moved and returned */
};

struct call_digests {
	struct call_digest made[BATCH], drawn[BATCH];
	size_t nr_made, nr_drawn, next;
	const char *last;	/* the name of the last call that agreed */
	bool done;
};

void sched_store_call_digests(struct detpmu_sched *sched)
{
	struct call_digests *digests = sched->call_digests;
	size_t count = digests ? digests->nr_made : 0;

	if (!count)
		return;
	digests->nr_made = 0;
	sched_store(sched, INPUT_DIGESTS, 0, digests->made, count * sizeof(*digests->made));
}

static const struct call_digest *draw(struct detpmu_sched *sched, struct call_digests *digests)
{
	if (digests->next == digests->nr_drawn) {
		const struct detpmu_input *record = sched_draw(sched, INPUT_DIGESTS, 0);

		if (!record || record->length < sizeof(*digests->drawn) ||
		    record->length > sizeof(digests->drawn))
			return NULL;
		memcpy(digests->drawn, record->bytes, record->length);
		digests->nr_drawn = record->length / sizeof(*digests->drawn);
		digests->next = 0;
	}
	return &digests->drawn[digests->next++];
}

/* What a transfer's descriptor leads to, or the path that another call names. */
static void describe_object(struct thread *thread, char *text, size_t size)
{
	const struct call *call = &thread->call;
	size_t lead = snprintf(text, size, " on ");
	ssize_t length = 0;
	char link[64];

	if (thread->wait.transfers) {
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", thread->state->tid,
			 (int)call->args[0]);
		length = readlink(link, text + lead, size - lead - 1);
	} else if (call->nr == SYS_openat) {
		length = detpmu_thread_read(thread->info.handle, call->args[1], text + lead,
					    size - lead - 1);
	}
	text[length > 0 ? lead + length : 0] = '\0';
	for (char *letter = text; *letter; letter++)
		*letter = (unsigned char)*letter < ' ' ? '?' : *letter;
}

static void blame(struct thread *thread, const char *last, bool same_place)
{
	struct detpmu_sched *sched = thread->sched;
	const char *name = sched->rules[thread->call.nr]->name;
	char object[256];

	describe_object(thread, object, sizeof(object));
	if (same_place)
		snprintf(sched->cause, sizeof(sched->cause),
			 "thread %u's %s%s, at %" PRIu64 ", is the first call with other data or another result",
			 thread->id, name, object, thread->info.count);
	else
		snprintf(sched->cause, sizeof(sched->cause),
			 "thread %u went another way between %s and its %s%s at %" PRIu64
			 ": by an instruction that varies, a mapped file, or a call that is not caught",
			 thread->id, last ?: "the start", name, object, thread->info.count);
	if (sched->config.astray)
		sched->config.astray(sched->config.data, sched, thread->id);
}

static uint32_t fold(uint64_t a, uint64_t b)
{
	uint64_t seed = a * 0x100000001b3ULL ^ b;

	return (uint32_t)detpmu_draw(&seed, 0);
}

void sched_digest_call(struct thread *thread)
{
	struct detpmu_sched *sched = thread->sched;
	const struct rule *rule = sched->rules[thread->call.nr];
	struct call_digests *digests = sched->call_digests;
	const struct call_digest *expected;
	struct call_digest own;

	if (!digests || rule->on_demand)
		return;
	own.place = fold(thread->info.count << 20 ^ thread->id << 10 ^ thread->call.nr,
			 thread->state->digest);
	own.data = fold(thread->digest, 0);
	if (!sched_has_inputs(sched)) {
		digests->made[digests->nr_made++] = own;
		if (digests->nr_made == BATCH)
			sched_store_call_digests(sched);
	} else if (!digests->done) {
		expected = draw(sched, digests);
		digests->done = !expected || memcmp(expected, &own, sizeof(own)) != 0;
		if (expected && digests->done)
			blame(thread, digests->last, expected->place == own.place);
		digests->last = rule->name;
	}
}

void sched_call_digests_begin(struct detpmu_sched *sched)
{
	if (sched_stores_inputs(sched) || sched_has_inputs(sched))
		sched->call_digests = sched_alloc(sched, sizeof(*sched->call_digests));
}
