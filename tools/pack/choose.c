// SPDX-License-Identifier: GPL-2.0
/* What goes into a pack, and what stays out because it may be a secret. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "internal.h"

bool pack_is_private(uint32_t type)
{
	return type == INPUT_VARIABLE || type == INPUT_ENTROPY || type == INPUT_TERMINAL ||
	       type == INPUT_GIVEN_PRIVATE;
}

/* Returns false, after a message, if it is not to be had. */
static bool find_file(struct pack *pack, struct recorded_file *file)
{
	char path[PATH_MAX];
	enum file_match match = file_locate(&pack->tree, file, path);
	struct stat status;
	int fd, error;

	if (match >= FILE_DIFFERENT) {
		message("%s %s", path, file_match_text(match));
		return false;
	}
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	error = fd < 0 || fstat(fd, &status) ? -errno :
		file_hash_whole(fd, file->use.size, &file->use.hash);
	if (fd < 0 || error)
		die("cannot read %s: %s", path, strerror(-error));
	close(fd);
	file->source = allocated(strdup(path));
	file->use.flags = (file->use.flags & ~FILE_BY_ID) | FILE_SAVED | FILE_ARCHIVED;
	/* Its owner may have thought better of it since. */
	if (!pack->include_private && !(status.st_mode & OTHERS_READ))
		file->use = (struct file_use){ FILE_READ | FILE_LEFT_OUT, file->use.size, 0 };
	return true;
}

/* Even a hash could confirm a guess. */
static bool choose_file(struct pack *pack, struct recorded_file *file)
{
	struct file_use *use = &file->use;

	if (!(use->flags & FILE_READ)) {
		use->flags &= FILE_CHANGED;
		use->hash = 0;
	} else if (!pack->include_private && file_is_private(&pack->tree, file)) {
		use->flags = (use->flags & FILE_CHANGED) | FILE_READ | FILE_LEFT_OUT;
		use->hash = 0;
	} else if (!(use->flags & FILE_SAVED)) {
		return find_file(pack, file);
	}
	return true;
}

/* The pack names that directory anyway, and every shell checks the value. */
static bool is_cwd(const struct pack *pack, const char *entry)
{
	char recorded[PATH_MAX], real[PATH_MAX];

	if (!environment_defines(entry, "PWD"))
		return false;
	entry += strlen("PWD=");
	file_path(file_tree_at(&pack->tree, pack->tree.start.cwd), recorded);
	return !strcmp(entry, recorded) || (realpath(entry, real) && !strcmp(real, recorded));
}

void pack_choose(struct pack *pack)
{
	const struct detpmu_setting *setting = pack->file.setting;
	size_t count = 0, lost = 0;

	list_for_each(file, &pack->tree.files)
		lost += !choose_file(pack, *file);
	if (lost)
		die("the pack would not replay; put %s back as the recording found %s, or record again",
		    lost == 1 ? "that file" : "those files", lost == 1 ? "it" : "them");

	while (setting->envp[count])
		count++;
	pack->withheld = allocated(calloc(count + 1, sizeof(*pack->withheld)));
	for (size_t i = 0; i < count; i++)
		pack->withheld[i] = environment_withholds(setting, i) &&
				    (pack->include_private || !is_cwd(pack, setting->envp[i]));
}

static void check(int error)
{
	if (error)
		die("cannot put the pack together in memory: %s", strerror(-error));
}

/* Comments are no part of a run, and who knows what they say. */
static void copy_schedule(struct pack *pack)
{
	struct detpmu_setting setting = *pack->file.setting;
	struct detpmu_writer *writer = NULL;
	struct detpmu_switch change;
	uint32_t ending;
	int status;

	setting.withheld = pack->withheld;
	check(detpmu_writer_open(pack->schedule, &writer) ?: detpmu_writer_begin(writer, &setting));
	while (schedule_file_next(&pack->file, &change))
		check(detpmu_writer_add(writer, &change));
	ending = detpmu_schedule_ending(pack->file.schedule, &status);
	check(detpmu_writer_end(writer, ending, status));
	detpmu_writer_close(writer);
	check(file_hash_whole(pack->schedule, lseek(pack->schedule, 0, SEEK_CUR),
			      &pack->tree.start.schedule_hash));
}

struct filter {
	struct pack *pack;
	struct detpmu_inputs *out;
};

static int add_words(const struct filter *filter, uint32_t type, uint32_t source, const void *words,
		     size_t size)
{
	uint64_t stored[sizeof(struct tree_start) / sizeof(uint64_t)];

	file_swap_words(memcpy(stored, words, size), size);
	return detpmu_inputs_add(filter->out, &(struct detpmu_input){ type, source, size, stored });
}

/* As when the output of env(1) has been piped in. */
static int add_without_values(const struct filter *filter, const struct detpmu_input *record)
{
	char *const *entries = filter->pack->file.setting->envp;
	char *bytes = allocated(malloc(record->length + 1)), *end = bytes + record->length;
	struct detpmu_input masked = *record;
	int error;

	masked.bytes = memcpy(bytes, record->bytes, record->length);
	for (size_t i = 0; entries[i]; i++) {
		size_t length = strlen(entries[i]), name = strcspn(entries[i], "=") + 1;

		for (char *at = bytes; filter->pack->withheld[i] &&
		     (at = memmem(at, end - at, entries[i], length)); at += length)
			memset(at + name, 'x', length - name);
	}
	error = detpmu_inputs_add(filter->out, &masked);
	free(bytes);
	return error;
}

static int copy_record(void *data, const struct detpmu_input *record)
{
	const struct filter *filter = data;
	struct pack *pack = filter->pack;
	uint32_t type = record->type;

	pack->bytes[type] += record->length;
	if (type == INPUT_ID || type == INPUT_END || type == INPUT_FILE_USE ||
	    type == INPUT_FILE_START || (pack_is_private(type) && !pack->include_private))
		return 0;
	if (type == INPUT_FILE_DATA &&
	    (file_tree_at(&pack->tree, record->source)->use.flags & (FILE_SAVED | FILE_ARCHIVED)) !=
	    FILE_SAVED)
		return 0;
	if (is_file_input(type) || pack->include_private)
		return detpmu_inputs_add(filter->out, record);
	return add_without_values(filter, record);
}

void pack_filter(struct pack *pack)
{
	struct detpmu_setting setting = *pack->file.setting;
	struct tree_start *start = &pack->tree.start;
	struct filter filter = { .pack = pack };

	copy_schedule(pack);
	start->flags |= TREE_PACKED;
	setting.withheld = NULL;
	check(detpmu_inputs_create(pack->inputs, &setting, &filter.out) ?:
	      detpmu_inputs_scan(pack->file.stored, 0, copy_record, &filter) ?:
	      add_words(&filter, INPUT_FILE_START, 0, start, sizeof(*start)));
	list_for_each(item, &pack->tree.files) {
		const struct recorded_file *file = *item;

		if (file->use.flags)
			check(add_words(&filter, INPUT_FILE_USE, file->id, &file->use,
					sizeof(file->use)));
	}
	check(detpmu_inputs_end(filter.out));
	detpmu_inputs_close(filter.out);
}
