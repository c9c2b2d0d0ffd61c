// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a pack, which may be a stranger's. It becomes a schedule and inputs, both in memory.
 * A member's name is only ever compared with the one that is due, and no file is made.
 */
#include <archive.h>
#include <archive_entry.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"
#include "output.h"

/* A replay holds each file twice: in its inputs, and in its world. */
#define MEMORY_FRACTION		3

struct reader {
	const char *name;
	struct archive *archive;
	uint64_t room;
	struct detpmu_inputs *out;
};

static _Noreturn void refuse(const struct reader *reader, const char *why, const char *member)
{
	die("%s is damaged, or is neither a schedule nor a pack: %s%s%s; get it again, or pack it again",
	    reader->name, why, member ? " " : "", member ? text_quote(member) : "");
}

static _Noreturn void refuse_archive(const struct reader *reader)
{
	refuse(reader, archive_error_string(reader->archive) ?: "it is cut short", NULL);
}

/* NULL after the last. */
static struct archive_entry *next_header(const struct reader *reader)
{
	struct archive_entry *entry;
	int result = archive_read_next_header(reader->archive, &entry);

	if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
		refuse_archive(reader);
	return result == ARCHIVE_OK ? entry : NULL;
}

/* Returns its size. */
static uint64_t open_member(struct reader *reader, const char *name)
{
	struct archive_entry *entry = next_header(reader);
	uint64_t size;

	if (!entry)
		refuse(reader, "it lacks", name);
	if (strcmp(archive_entry_pathname(entry) ?: "", name) != 0)
		refuse(reader, "it has no place for", archive_entry_pathname(entry) ?: "");
	if ((archive_entry_mode(entry) & ~ACCESSPERMS) != S_IFREG || archive_entry_hardlink(entry))
		refuse(reader, "this is not a plain file:", name);
	size = archive_entry_size(entry);
	if (size > reader->room)
		die("%s holds more than a third of this machine's memory, with %ju MiB for %s; replay it on one with more",
		    reader->name, (uintmax_t)(size >> 20), text_quote(name));
	reader->room -= size;
	return size;
}

static void read_chunk(const struct reader *reader, char *bytes, size_t length)
{
	if (archive_read_data(reader->archive, bytes, length) != (la_ssize_t)length)
		refuse_archive(reader);
}

static void check_write(const struct reader *reader, int error)
{
	if (error)
		die("cannot unpack %s in memory: %s", reader->name, strerror(-error));
}

/* Returns its hash. */
static uint64_t copy_member(struct reader *reader, const char *name, int fd)
{
	uint64_t left = open_member(reader, name), hash = 0;
	char chunk[FILE_CHUNK];

	for (size_t length; left; left -= length) {
		length = MIN(left, sizeof(chunk));
		read_chunk(reader, chunk, length);
		hash = file_hash_bytes(hash, chunk, length);
		check_write(reader, signals_write(fd, chunk, length));
	}
	lseek(fd, 0, SEEK_SET);
	return hash;
}

static void take_file(struct reader *reader, const struct recorded_file *file)
{
	char name[sizeof(MEMBER_FILES) + PATH_MAX];
	struct file_chunk chunk;
	struct detpmu_input record = { INPUT_FILE_DATA, file->id, 0, &chunk };
	uint64_t size = file->use.size, hash = 0;

	file_path(file, stpcpy(name, MEMBER_FILES));
	if (open_member(reader, name) != size)
		refuse(reader, "this has the wrong size:", name);
	for (uint64_t at = 0; at < size; at += FILE_CHUNK) {
		size_t length = MIN(size - at, FILE_CHUNK);

		read_chunk(reader, chunk.bytes, length);
		hash = file_hash_bytes(hash, chunk.bytes, length);
		chunk.offset = htole64(at);
		record.length = sizeof(chunk.offset) + length;
		check_write(reader, detpmu_inputs_add(reader->out, &record));
	}
	if (hash != file->use.hash)
		refuse(reader, "this has the wrong hash:", name);
}

static int copy_record(void *data, const struct detpmu_input *record)
{
	const struct reader *reader = data;

	if (record->type != INPUT_ID && record->type != INPUT_END)
		check_write(reader, detpmu_inputs_add(reader->out, record));
	return 0;
}

static void take_rest(struct reader *reader, uint64_t schedule_hash)
{
	struct detpmu_schedule *schedule = NULL;
	struct detpmu_inputs *inputs = NULL;
	struct detpmu_setting setting;
	struct archive_entry *extra;
	struct file_tree tree = { 0 };
	int fd = file_in_memory(), error;

	copy_member(reader, MEMBER_INPUTS, fd);
	if (detpmu_schedule_open(PACK_SCHEDULE_FD, &schedule))
		refuse(reader, "its schedule has a bad header", NULL);
	error = detpmu_inputs_open(fd, schedule, &inputs) ?:
		detpmu_inputs_scan(inputs, 0, file_tree_load, &tree);
	if (error == -EOPNOTSUPP)
		die("%s holds inputs of a kind that is unknown here; use a newer detpmu",
		    reader->name);
	if (error || !detpmu_inputs_are_whole(inputs) || !(tree.start.flags & TREE_PACKED))
		refuse(reader, "its inputs are not right", NULL);
	if (schedule_hash != tree.start.schedule_hash)
		refuse(reader, "this has the wrong hash:", MEMBER_SCHEDULE);

	setting = *detpmu_schedule_setting(schedule);
	setting.withheld = NULL;
	check_write(reader, detpmu_inputs_create(PACK_INPUTS_FD, &setting, &reader->out) ?:
			    detpmu_inputs_scan(inputs, 0, copy_record, reader));
	list_for_each(file, &tree.files) {
		if ((*file)->use.flags & FILE_ARCHIVED)
			take_file(reader, *file);
	}
	extra = next_header(reader);
	if (extra)
		refuse(reader, "it has no place for", archive_entry_pathname(extra) ?: "");
	check_write(reader, detpmu_inputs_end(reader->out));
	detpmu_inputs_close(reader->out);
	detpmu_inputs_close(inputs);
	detpmu_schedule_close(schedule);
	file_tree_free(&tree);
	close(fd);
}

void pack_extract(const char *name, bool whole)
{
	struct reader reader = {
		.name = name,
		.archive = allocated(archive_read_new()),
		.room = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / MEMORY_FRACTION,
	};
	uint64_t hash;

	if (archive_read_support_filter_zstd(reader.archive) ||
	    archive_read_support_format_tar(reader.archive) ||
	    archive_read_open_fd(reader.archive, PACK_FD, FILE_CHUNK))
		refuse_archive(&reader);
	hash = copy_member(&reader, MEMBER_SCHEDULE, PACK_SCHEDULE_FD);
	if (whole)
		take_rest(&reader, hash);
	archive_read_free(reader.archive);
	check_write(&reader, fcntl(PACK_SCHEDULE_FD, F_ADD_SEALS, F_SEAL_WRITE) ? -errno : 0);
}
