// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "custom.h"
#include "file-tree.h"
#include "files.h"
#include "output.h"
#include "schedule.h"
#include "shard.h"
#include "table.h"

/* It lists all that a machine has installed. The libraries that it leads to are compared. */
#define LOADER_CACHE	"/etc/ld.so.cache"

static PRINTF(3, 4) void add(struct lines *lines, const struct subject *subject,
			     const char *format, ...)
{
	va_list arguments;
	char *line;

	va_start(arguments, format);
	if (vasprintf(&line, format, arguments) < 0)
		die("out of memory");
	va_end(arguments);
	list_add(lines, environment_hide(&subject->setting, line));
	free(line);
}

/* The inputs have no hash of a file whose contents they hold. */
static uint64_t hash_of(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct file_use use = { 0 };
	struct stat status;

	if (fd < 0)
		return 0;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode)) {
		use.size = status.st_size;
		file_fingerprint(fd, path, &use);
	}
	close(fd);
	return mix(use.size, use.hash);
}

static void add_options(struct lines *lines, const struct request *request,
			const struct subject *subject)
{
	char *command = environment_command(&subject->setting);
	char *shares = world_options(subject->options);

	add(lines, subject, "release " DETPMU_VERSION);
	add(lines, subject, "command %s", command);
	add(lines, subject, "--runs %" PRIu64, request->shard.runs);
	add(lines, subject, "--time %" PRIu64 "ms", request->time_ns / 1000000);
	add(lines, subject, "--seed %" PRIu64, request->seed);
	add(lines, subject, "--wake-early %" PRIu64 "ns", request->early_ns);
	add(lines, subject, "--cpus %" PRIu32, subject->setting.cpus);
	add(lines, subject, "--clock %s",
	    session_clock_name(detpmu_session_clock(subject->session)));
	if (request->budget)
		add(lines, subject, "--budget %" PRIu64, request->budget);
	if (request->compare)
		add(lines, subject, "--compare-output");
	if (request->like)
		add(lines, subject, "--like with hash %016" PRIx64, hash_of(request->like));
	if (request->policy) {
		char *path = custom_path(request->policy);

		add(lines, subject, "--policy %s with hash %016" PRIx64, request->policy,
		    hash_of(path));
		free(path);
	}
	if (*shares)
		add(lines, subject, "%s", shares + 1);
	free(shares);
	free(command);
}

/* With no more of each than a schedule has, so that a difference can mostly be named. */
static void add_variables(struct lines *lines, const struct subject *subject)
{
	const struct detpmu_setting *setting = &subject->setting;

	for (char *const *entry = setting->envp; *entry; entry++) {
		int name = (int)strcspn(*entry, "=");

		if (environment_is_usual(*entry))
			add(lines, subject, "variable %s", *entry);
		else
			add(lines, subject, "variable %.*s of %zu bytes", name, *entry,
			    strlen(*entry + name + 1));
	}
	add(lines, subject, "environment with hash %s", environment_hash(setting));
}

static void add_files(struct lines *lines, const struct subject *subject,
		      const struct file_tree *tree)
{
	uint64_t secrets = subject->input < 0 ? 0 : file_hash(subject->input);
	char path[PATH_MAX];

	list_for_each(item, &tree->files) {
		const struct recorded_file *file = *item;
		const struct file_use *use = &file->same->use;

		if (!(use->flags & FILE_READ) || !strcmp(file_path(file, path), LOADER_CACHE))
			continue;
		if (file_is_private(tree, file) && !(file->status.mode & OWNER_EXECUTES)) {
			add(lines, subject, "file %s of %" PRIu64 " bytes", path, use->size);
			secrets = mix(secrets, hash_of(path));
		} else {
			add(lines, subject, "file %s with hash %016" PRIx64, path, hash_of(path));
		}
	}
	add(lines, subject, "stdin and private files with hash %" PRIx64,
	    secrets % (1 << WITHHELD_HASH_BITS));
}

static void add_program(struct lines *lines, struct subject *subject, const struct run *first)
{
	struct recording recording = { file_in_memory(), file_in_memory() };
	struct detpmu_schedule *schedule = NULL;
	struct detpmu_inputs *inputs = NULL;
	struct file_tree tree = { 0 };

	if (subject_record_once(subject, first, &recording) &&
	    !lseek(recording.schedule, 0, SEEK_SET) &&
	    !detpmu_schedule_open(recording.schedule, &schedule) &&
	    !detpmu_inputs_open(recording.inputs, schedule, &inputs) &&
	    !detpmu_inputs_scan(inputs, 0, file_tree_load, &tree)) {
		add(lines, subject, "processor %s",
		    detpmu_schedule_setting(schedule)->cpu ?: "unknown");
		add_files(lines, subject, &tree);
	}
	file_tree_free(&tree);
	detpmu_inputs_close(inputs);
	detpmu_schedule_close(schedule);
	recording_close(&recording);
}

void shard_identify(struct shard_identity *identity, const struct request *request,
		    struct subject *subject, const struct run *first)
{
	add_options(&identity->search, request, subject);
	add_variables(&identity->search, subject);
	if (first->verdict != VERDICT_VOID)
		add_program(&identity->program, subject, first);
}

static void free_lines(struct lines *lines)
{
	list_for_each(line, lines)
		free(*line);
	list_free(lines);
}

void shard_identity_free(struct shard_identity *identity)
{
	free_lines(&identity->search);
	free_lines(&identity->program);
}

static void put_lines(const char *key, const struct lines *lines)
{
	json_array(key);
	list_for_each(line, lines)
		json_string(NULL, *line);
	json_array_end();
}

void shard_json(const struct shard_identity *identity, const struct shard *shard)
{
	json_unsigned("shard", shard->index + 1);
	json_unsigned("shards", shard->count);
	put_lines("search", &identity->search);
	put_lines("program", &identity->program);
}
