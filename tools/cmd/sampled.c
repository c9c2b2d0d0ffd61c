// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>

#include "sampled.h"
#include "util.h"

static void *threads, *images;

static int by_id(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void *find(void **tree, pid_t id)
{
	void **found = tfind(&id, tree, by_id);

	return found ? *found : NULL;
}

/* An exec takes over its leader's id, perhaps before we hear that the leader is gone. */
static void insert(void **tree, void *entry)
{
	*(void **)allocated(tsearch(entry, tree, by_id)) = entry;
}

static void erase(void **tree, void *entry)
{
	if (find(tree, *(pid_t *)entry) == entry)
		tdelete(entry, tree, by_id);
}

static void leave(struct sampled_thread *thread)
{
	struct sampled_image *image = thread->image;

	erase(&threads, thread);
	if (--image->threads)
		return;
	erase(&images, image);
	maps_free(&image->maps);
	free(image);
}

struct sampled_thread *sampled_begin(struct sampled_thread *thread,
				     const struct detpmu_state *state)
{
	struct sampled_image *image = NULL;

	if (thread)
		leave(thread);
	else
		thread = allocated(calloc(1, sizeof(*thread)));

	if (state->own_tid != state->own_pid)
		image = find(&images, state->own_pid);
	if (!image) {
		image = allocated(calloc(1, sizeof(*image)));
		image->own_pid = state->own_pid;
		image->pid = state->pid;
		insert(&images, image);
	}
	image->threads++;
	thread->image = image;
	thread->own_tid = state->own_tid;
	insert(&threads, thread);
	return thread;
}

void sampled_free(struct sampled_thread *thread)
{
	if (thread)
		leave(thread);
	free(thread);
}

struct sampled_thread *sampled_find(pid_t own_tid)
{
	return find(&threads, own_tid);
}

struct detpmu_values sampled_deltas(struct sampled_thread *thread, const struct detpmu_values *now)
{
	struct detpmu_values deltas = *now;

	for (size_t i = 0; i < now->count; i++) {
		if (thread && now->value[i] != DETPMU_VALUE_LOST &&
		    now->value[i] >= thread->last.value[i]) {
			deltas.value[i] -= thread->last.value[i];
		} else {
			deltas.value[i] = DETPMU_VALUE_LOST;
			deltas.exact &= ~(1U << i);
		}
	}
	if (thread)
		thread->last = *now;
	return deltas;
}
