// SPDX-License-Identifier: MIT
/* What this folder keeps of a run, from its start to its close. */
#include <stdio.h>
#include <unistd.h>

#include "format.h"
#include "sandbox.h"
#include "state.h"
#include "tracking.h"

/* Catching it is all: see sched_note_lookups(). */
static enum action proceed(struct thread *thread, struct call *call)
{
	return CALL_PROCEED;
}

/* A namespace shows each of the replaying user's groups. */
static enum action get_groups(struct thread *thread, struct call *call)
{
	int room = (int)call->args[0];
	struct output list = { call->args[1], room > 0 ? room * sizeof(gid_t) : 0, NULL };
	struct source source = { INPUT_CALL, call->nr };

	if (sched_draw_call(thread, call, source, &(struct outputs){ &list, 1 }))
		return CALL_DONE;
	if (sched_perform(thread, call) >= 0 && list.length)
		list.length = call->result * sizeof(gid_t);
	sched_store_call(thread, call, source, &(struct outputs){ &list, 1 });
	return CALL_DONE;
}

#define TRACKED(call, handler) \
	{ .nr = SYS_##call, .name = #call, .handle = (handler), .on_demand = true, .hidden = true }

const struct rule sched_tracker_rules[] = {
	TRACKED(execve, proceed),
	TRACKED(execveat, proceed),
	TRACKED(chdir, proceed),
	TRACKED(fchdir, proceed),
	TRACKED(chroot, proceed),
	TRACKED(getgroups, get_groups),
	{ 0 },
};

void sched_own_files(const struct detpmu_sched *sched, struct stat own[NR_OWN_FILES])
{
	const struct detpmu_sched_config *config = &sched->config;
	int fds[NR_OWN_FILES] = {
		config->record ? sched_writer_fd(config->record) : -1,
		config->record_inputs ? config->record_inputs->fd : -1,
	};

	for (size_t i = 0; i < NR_OWN_FILES; i++) {
		if (fds[i] < 0 || fstat(fds[i], &own[i]) || !S_ISREG(own[i].st_mode))
			own[i] = (struct stat){ 0 };
	}
}

bool sched_is_own_file(const struct detpmu_sched *sched, const struct stat *status)
{
	struct stat own[NR_OWN_FILES];

	sched_own_files(sched, own);
	for (size_t i = 0; i < NR_OWN_FILES; i++) {
		if (own[i].st_ino == status->st_ino && own[i].st_dev == status->st_dev)
			return true;
	}
	return false;
}

static int load(void *data, const struct detpmu_input *record)
{
	struct tracker *tracker = data;

	if (is_file_input(record->type))
		sched_store(tracker->sched, record->type, record->source, record->bytes,
			    record->length);
	return file_tree_load(&tracker->tree, record);
}

static void close_tracker(struct files *files)
{
	struct tracker *tracker = files->tracker;

	if (!tracker)
		return;
	list_for_each(file, &tracker->tree.files) {
		if ((*file)->state && !tracker->replays)
			free((*file)->state->listing.entries);
	}
	entries_close(tracker);
	file_tree_free(&tracker->tree);
	close(tracker->root);
	free(tracker->suspect);
	free(tracker);
	files->tracker = NULL;
}

static void open_tracker(struct detpmu_sched *sched, struct files *files)
{
	struct tracker *tracker = sched_alloc(sched, sizeof(*tracker));

	files->tracker = tracker;
	if (!tracker)
		return;
	tracker->sched = sched;
	tracker->root = -1;
	if (sched_has_inputs(sched) && sched_scan_inputs(sched, 0, load, tracker))
		return;
	tracker->replays = tracker->tree.started;
	if (!tracker->replays && (tracker->tree.files.count || !sched_stores_inputs(sched))) {
		close_tracker(files);
		return;
	}
	list_sort(&tracker->tree.errors, sched_compare_errors);
	sched_catch_all(sched, sched_tracker_rules);
}

void sched_files_open(struct detpmu_sched *sched)
{
	struct files *files = sched_alloc(sched, sizeof(*files));

	sched->pinned->files = files;
	if (files && (sched_stores_inputs(sched) || sched_has_inputs(sched)))
		open_tracker(sched, files);
	if (!files || sched_has_ended(sched))
		return;
	if (files->tracker && files->tracker->replays)
		restore_files(files->tracker);
	else if (sandbox_is_rebuilt(sched_sandbox(sched)))
		sandbox_renew(sched_sandbox(sched), NULL);
}

void sched_files_start(struct thread *thread)
{
	struct tracker *tracker = sched_tracker(thread);
	struct tree_start *start;
	const struct dentry *cwd;
	char path[32];

	if (!tracker)
		return;
	start = &tracker->tree.start;
	if (!tracker->replays)
		*start = (struct tree_start){
			.flags = sched_sandbox(thread->sched) ? TREE_PRIVATE : 0,
			.uid = geteuid(),
			.gid = getegid(),
		};
	snprintf(path, sizeof(path), "/proc/%d/root", sched_state(thread)->tid);
	tracker->root = open(path, O_PATH | O_CLOEXEC);
	if (tracker->root < 0 || !entry_of_root(tracker)) {
		sched_fail(thread->sched, "look at the program's files", -errno);
		return;
	}
	cwd = entry_of_fd(thread, AT_FDCWD);
	if (!tracker->replays) {
		start->cwd = cwd && cwd->file ? cwd->file->id : 0;
		save_words(tracker, INPUT_FILE_START, 0, start, sizeof(*start));
	}
	sched_note_first_program(thread);
	direct_begin(thread);
}

const char *sched_files_end(struct detpmu_sched *sched)
{
	struct tracker *tracker = sched->pinned->files->tracker;

	if (!tracker)
		return NULL;
	save_check_outside(tracker);
	if (tracker->nr_lost &&
	    (sched->outcome == DETPMU_ENDED || sched->outcome == DETPMU_DEADLOCKED)) {
		sched->outcome = DETPMU_UNDER_WAY;
		sched_end(sched, DETPMU_DIVERGED,
			  "diverged in its files, though no switch shows it");
	}
	return tracker->suspect;
}

void sched_files_close(struct pinned *pinned)
{
	if (!pinned || !pinned->files)
		return;
	close_tracker(pinned->files);
	sched_free_listings(pinned->files);
	free(pinned->files);
}
