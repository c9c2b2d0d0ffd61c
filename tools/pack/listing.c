// SPDX-License-Identifier: GPL-2.0
/* Saying what a pack has and what it lacks, and whether it replays. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"
#include "output.h"

struct kind {
	const char *name;	/* in JSON */
	const char *words;
};

static const struct kind file_kind = { "file", "file" };
static const struct kind earlier_kind = { "earlier-file", "earlier contents of" };
static const struct kind variable_kind = { "variable", "value of" };

static const struct kind input_kinds[INPUT_TYPE_LIMIT] = {
	[INPUT_ENTROPY] = { "entropy", "entropy" },
	[INPUT_TERMINAL] = { "terminal", "input from the terminal" },
	[INPUT_STREAM] = { "stream", "input from stdin and other given descriptors" },
	[INPUT_SOCKET] = { "network", "input from the network" },
	[INPUT_GIVEN] = { "given", "files that were given open, as stdin or otherwise" },
	[INPUT_GIVEN_PRIVATE] = { "given-private", "private files that were given open" },
	[INPUT_EVENT] = { "events", "input from /proc and /sys, and signals" },
	[INPUT_CALL] = { "calls", "results of other calls" },
	[INPUT_FILE] = { "names", "status of each file that was looked up" },
	[INPUT_FILE_LISTING] = { "listings", "names in each directory that was listed" },
};

static void list_item(const struct pack *pack, bool in, const struct kind *kind, const char *name,
		      uint64_t bytes)
{
	if (pack->options->json) {
		json_object(NULL);
		json_bool("included", in);
		json_string("kind", kind->name);
		json_string("name", name);
		json_unsigned("bytes", bytes);
		json_object_end();
		return;
	}
	report_printf("%-4s%11ju  %s%s", in ? "in" : "out", (uintmax_t)bytes, kind->words,
		      name ? " " : "");
	text_report(name ?: "");
	report_char('\n');
	report_flush();
}

static void list_side(const struct pack *pack, bool in)
{
	char *const *entries = pack->file.setting->envp;
	char path[PATH_MAX];

	list_for_each(item, &pack->tree.files) {
		const struct file_use *use = &(*item)->use;
		bool earlier = (use->flags & (FILE_SAVED | FILE_ARCHIVED)) == FILE_SAVED;

		if ((use->flags & FILE_READ) && in == !(use->flags & FILE_LEFT_OUT))
			list_item(pack, in, earlier ? &earlier_kind : &file_kind,
				  file_path(*item, path), use->size);
	}
	for (uint32_t type = 0; type < INPUT_TYPE_LIMIT; type++) {
		if (input_kinds[type].name && pack->bytes[type] &&
		    in == (pack->include_private || !pack_is_private(type)))
			list_item(pack, in, &input_kinds[type], NULL, pack->bytes[type]);
	}
	for (size_t i = 0; entries[i]; i++) {
		char *name = allocated(strndup(entries[i], strcspn(entries[i], "=")));

		if (in == (pack->include_private || !pack->withheld[i]))
			list_item(pack, in, &variable_kind, name,
				  strlen(entries[i]) - strlen(name) - 1);
		free(name);
	}
}

void pack_list(const struct pack *pack)
{
	list_side(pack, true);
	list_side(pack, false);
}

/* Returns the replay's stderr. */
static FILE *start_replay(const char *pack, pid_t *pid)
{
	char *path = path_of_helper("detpmu");
	char *const argv[] = { path, "replay", "--json", "--", (char *)pack, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], error;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %s", strerror(errno));
	error = posix_spawn_file_actions_init(&actions) ?:
		posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0) ?:
		posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO) ?:
		posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO) ?:
		posix_spawn(pid, path, &actions, NULL, argv, environ);
	if (error)
		die_without_helper(path, error);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	free(path);
	return allocated(fdopen(ends[0], "r"));
}

static void report_trial(const struct pack *pack, const char *outcome, const char *complaint)
{
	bool to_cut = !strcmp(outcome, detpmu_outcome_name(DETPMU_RAN_OUT));
	bool replays = to_cut || !strcmp(outcome, detpmu_outcome_name(DETPMU_ENDED)) ||
		       !strcmp(outcome, detpmu_outcome_name(DETPMU_DEADLOCKED));
	bool diverges = !strcmp(outcome, detpmu_outcome_name(DETPMU_DIVERGED));

	if (pack->options->json) {
		json_object(NULL);
		json_string("pack", pack->options->output);
		json_bool("replays", replays);
		json_string("outcome", *outcome ? outcome : NULL);
		json_object_end();
	} else if (replays) {
		report_printf("the pack replays%s\n",
			      to_cut ? ", as far as its schedule goes" : "");
	} else if (diverges) {
		report_printf("the pack does not replay: it diverges, and its replay says where%s\n",
			      pack->include_private ? "" :
			      "; if the program needs what is out, add --include-private");
	} else {
		report_text("it is not known whether the pack replays, since it cannot be tried here: ");
		text_report(complaint);
		report_char('\n');
	}
}

/* The summary is the last thing that the replay writes, but may follow part of a line. */
void pack_try(const struct pack *pack)
{
	static const char key[] = "{\"outcome\":\"", lead[] = "detpmu: ";
	char outcome[32] = "", complaint[1024] = "", *line = NULL;
	size_t room = 0;
	ssize_t length;
	pid_t pid;
	FILE *errors = start_replay(pack->options->output, &pid);

	while ((length = getline(&line, &room, errors)) > 0) {
		const char *found = memmem(line, length, key, strlen(key));

		if (found)
			sscanf(found + strlen(key), "%31[a-z-]", outcome);
		else if (!strncmp(line, lead, strlen(lead)))
			sscanf(line + strlen(lead), "%1023[^\n]", complaint);
	}
	free(line);
	fclose(errors);
	waitpid(pid, NULL, 0);
	report_trial(pack, outcome, complaint);
}
