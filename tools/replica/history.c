// SPDX-License-Identifier: GPL-2.0
/* The last moments: the registers at each, and an undo log of the memory. */
#include <obstack.h>

#include "internal.h"

#define MAX_BYTES	(64 << 20)

#define obstack_chunk_alloc	allocate
#define obstack_chunk_free	free

struct roster {
	size_t count;
	struct thread_view at[];
};

struct entry {
	struct sighting seen;
	const struct detpmu_vectors *vectors;	/* of its thread, or NULL */
	const struct roster *roster;		/* that thread's registers there may be older */
	size_t first_undo;			/* of those that came after it */
};

struct undo {
	struct range range;
	const uint8_t *bytes;
};

static DECLARE_LIST(struct entry, entries);
static DECLARE_LIST(struct undo, undos);
static struct obstack pool;
static size_t pool_bytes, first_whole;
static enum { UNPREPARED, DECODED, SNAPSHOT, BLIND } prepared;

static void *allocate(size_t size)
{
	return allocated(malloc(size));
}

static void *store(const void *bytes, size_t size)
{
	if (!pool_bytes)
		obstack_init(&pool);
	pool_bytes += size;
	return bytes ? obstack_copy(&pool, bytes, (int)size) : obstack_alloc(&pool, (int)size);
}

void history_forget(void)
{
	if (pool_bytes)
		obstack_free(&pool, NULL);
	pool_bytes = 0;
	first_whole = 0;
	prepared = UNPREPARED;
	list_free(&entries);
	list_free(&undos);
}

/* Most instructions leave them as they were in @earlier. */
static const struct detpmu_vectors *store_vectors(uint32_t thread,
						  const struct detpmu_vectors *earlier)
{
	struct detpmu_vectors now;

	sched_debug_read_vectors(replica_sched, thread, &now);
	if (earlier && !memcmp(&earlier->u.x86, &now.u.x86, sizeof(now.u.x86)))
		return earlier;
	return store(&now, sizeof(now));
}

static const struct roster *store_roster(void)
{
	const struct detpmu_vectors *vectors = NULL;
	struct roster *roster;
	size_t count = 0;

	for (uint32_t id = DETPMU_FIRST_THREAD; thread_info(id); id++)
		count += inferior_has(id);
	roster = store(NULL, sizeof(*roster) + count * sizeof(*roster->at));
	roster->count = 0;
	for (uint32_t id = DETPMU_FIRST_THREAD; thread_info(id); id++) {
		const struct detpmu_thread_info *info = thread_info(id);

		if (!inferior_has(id))
			continue;
		vectors = store_vectors(id, vectors);
		roster->at[roster->count++] = (struct thread_view){
			.id = id,
			.call = info->standing == DETPMU_WAITING ? info->call : NULL,
			.is_in_call = moments_left_in_call(id),
			.left = moments_left(id),
			.regs = thread_state(id)->regs,
			.vectors = vectors,
		};
	}
	return roster;
}

static void add_undo(uint64_t address, const void *bytes, size_t length)
{
	if (length)
		list_add(&undos, { { address, length }, store(bytes, length) });
}

static void add(const struct sighting *seen)
{
	const struct entry *last = entries.count ? list_last(&entries) : NULL;
	struct entry entry = { .seen = *seen };

	if (prepared == BLIND || (prepared == SNAPSHOT && !snapshot_compare(add_undo)))
		first_whole = entries.count;
	entry.first_undo = undos.count;
	entry.roster = last && prepared == DECODED ? last->roster : store_roster();
	if (inferior_has(seen->at.thread))
		entry.vectors = store_vectors(seen->at.thread, last ? last->vectors : NULL);
	list_add(&entries, entry);
	prepared = UNPREPARED;
}

void history_see(const struct sighting *seen)
{
	if (prepared)
		add(seen);
	else
		history_forget();
}

void history_keep(const struct sighting *seen)
{
	if (!entries.count)
		add(seen);
}

static void save(struct range range)
{
	uint8_t bytes[MAX_STORE];

	add_undo(range.address, bytes, inferior_read(range.address, bytes, range.length));
}

void history_prepare(const struct sighting *seen, const struct operand *operand)
{
	struct range ranges[MAX_STORES] = { 0 };

	if (!prepared && pool_bytes + entries.count * sizeof(*entries.at) > MAX_BYTES)
		history_forget();
	history_keep(seen);
	list_last(&entries)->seen.access = seen->access;
	if (prepared >= SNAPSHOT)
		return;
	if (!operand || !target_stores(&seen->regs, operand, ranges)) {
		prepared = snapshot_take() ? SNAPSHOT : BLIND;
		return;
	}
	for (size_t i = 0; i < MAX_STORES && ranges[i].length; i++)
		save(ranges[i]);
	prepared = DECODED;
}

size_t history_count(void)
{
	return entries.count;
}

const struct sighting *history_at(size_t index)
{
	return &entries.at[index].seen;
}

size_t history_first_whole(void)
{
	return first_whole;
}

size_t history_read(size_t index, uint64_t address, void *buffer, size_t length)
{
	struct range wanted = { address, inferior_read(address, buffer, length) };

	for (size_t i = undos.count; i > entries.at[index].first_undo; i--)
		range_overlay(wanted, buffer, undos.at[i - 1].range, undos.at[i - 1].bytes);
	return wanted.length;
}

bool history_writes(size_t index, struct range range)
{
	for (size_t i = entries.at[index].first_undo; i < entries.at[index + 1].first_undo; i++) {
		if (ranges_overlap(range, undos.at[i].range))
			return true;
	}
	return false;
}

size_t history_nr_threads(size_t index)
{
	return entries.at[index].roster->count;
}

struct thread_view history_thread(size_t index, size_t nth)
{
	const struct entry *entry = &entries.at[index];
	struct thread_view view = entry->roster->at[nth];

	if (view.id == entry->seen.at.thread) {
		view.regs = entry->seen.regs;
		view.vectors = entry->vectors;
		view.is_in_call = entry->seen.is_in_call;
	}
	return view;
}

bool history_find_thread(size_t index, uint32_t thread, struct thread_view *view)
{
	const struct roster *roster = entries.at[index].roster;

	for (size_t i = 0; i < roster->count; i++) {
		if (roster->at[i].id == thread) {
			*view = history_thread(index, i);
			return true;
		}
	}
	return false;
}

/* Some of the ranges were never written, and may be read-only. */
void history_restore(size_t index, uint32_t thread)
{
	while (undos.count > entries.at[index].first_undo) {
		const struct undo *undo = &undos.at[--undos.count];

		detpmu_thread_patch(thread_handle(thread), undo->range.address, undo->bytes,
				    undo->range.length);
	}
}
