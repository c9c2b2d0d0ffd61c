// SPDX-License-Identifier: MIT
/* A replay is shown the status that its recording was, but for what the run itself has changed. */
#include <sys/sysmacros.h>

#include "tracking.h"

static void put_status(const struct file_state *state, const struct node *node,
		       struct statx *status)
{
	const struct file_status *shown = &state->status;

	status->stx_uid = shown->uid;
	status->stx_gid = shown->gid;
	if (!state->altered)
		status->stx_mode = shown->mode;
	if (S_ISDIR(shown->mode))
		return;
	status->stx_nlink = state->altered ? status->stx_nlink + (uint64_t)state->missing_links :
					     shown->links;
	if (node->changed)
		return;
	if (!state->written)
		status->stx_size = shown->size;
	status->stx_blocks = shown->blocks;
	status->stx_mtime.tv_sec = shown->seconds;
	status->stx_mtime.tv_nsec = shown->nanoseconds;
}

/* The outside may have changed it, and a user namespace shows other owners. */
static void note_status(struct tracker *tracker, const struct recorded_file *file,
			const struct node *node, const struct statx *status)
{
	struct file_state *state = file->state;
	struct file_update update;
	struct statx replayed = *status;

	put_status(state, node, &replayed);
	if (!memcmp(&replayed, status, sizeof(replayed)))
		return;
	state->status = file_status_of(tracker, status);
	update = (struct file_update){ state->stats, state->status };
	save_words(tracker, INPUT_FILE_STATUS, file->id, &update, sizeof(update));
}

void sched_show_as_recorded(struct thread *thread, struct statx *status)
{
	uint64_t device = makedev(status->stx_dev_major, status->stx_dev_minor);
	struct tracker *tracker = sched_tracker(thread);
	const struct recorded_file *file;
	const struct node *node = NULL;
	struct file_state *state;

	if (tracker)
		node = sched_node_of_statx(sched_pins(thread), status);
	if (!node || !node->entry)
		return;
	if (tracker->replays)
		sched_alias_device(sched_pins(thread), device, node->entry->device);
	state = node->entry->file ? file_state(tracker, node->entry->file) : NULL;
	if (!state)
		return;
	file = node->entry->file->same;
	state->stats++;
	while (state->next_update < file->updates.count &&
	       file->updates.at[state->next_update].serial <= state->stats)
		state->status = file->updates.at[state->next_update++].status;
	if (tracker->replays)
		put_status(state, node, status);
	else
		note_status(tracker, file, node, status);
}
