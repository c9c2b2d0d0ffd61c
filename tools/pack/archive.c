// SPDX-License-Identifier: GPL-2.0
/* Writing a pack, as a tar archive in zstd. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "internal.h"

struct output {
	struct archive *archive;
	const char *path;
};

static void check(const struct output *output, bool failed)
{
	if (failed)
		die("cannot write the pack to %s: %s; give -o another file", output->path,
		    archive_errno(output->archive) > 0 ? strerror(archive_errno(output->archive)) :
							 archive_error_string(output->archive));
}

/* Returns the hash of what was there to be read. */
static uint64_t add_member(const struct output *output, const char *name, int fd, uint64_t size,
			   mode_t mode)
{
	struct archive_entry *entry = allocated(archive_entry_new());
	char chunk[FILE_CHUNK];
	uint64_t hash = 0;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, S_IFREG | mode);
	archive_entry_set_size(entry, (la_int64_t)size);
	check(output, archive_write_header(output->archive, entry) < ARCHIVE_WARN);
	archive_entry_free(entry);
	for (uint64_t at = 0; at < size; at += FILE_CHUNK) {
		ssize_t got = pread(fd, chunk, MIN(size - at, FILE_CHUNK), (off_t)at);

		if (got < 0)
			die("cannot read %s for the pack: %s", name, strerror(errno));
		hash = file_hash_bytes(hash, chunk, got);
		check(output, archive_write_data(output->archive, chunk, got) != got);
	}
	return hash;
}

static void add_file(const struct output *output, const struct recorded_file *file)
{
	int fd = open(file->source, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char name[sizeof(MEMBER_FILES) + PATH_MAX];

	file_path(file, stpcpy(name, MEMBER_FILES));
	if (fd < 0 || add_member(output, name, fd, file->use.size,
				 (file->status.mode & 0755) | 0400) != file->use.hash)
		die("%s has changed while it was being packed; try again", file->source);
	close(fd);
}

void pack_write(const struct pack *pack, int fd)
{
	struct output output = { allocated(archive_write_new()), pack->options->output };

	check(&output, archive_write_add_filter_zstd(output.archive) ||
		       archive_write_set_format_gnutar(output.archive) ||
		       archive_write_open_fd(output.archive, fd));
	add_member(&output, MEMBER_SCHEDULE, pack->schedule, lseek(pack->schedule, 0, SEEK_END),
		   0644);
	add_member(&output, MEMBER_INPUTS, pack->inputs, lseek(pack->inputs, 0, SEEK_END), 0600);
	list_for_each(file, &pack->tree.files) {
		if ((*file)->use.flags & FILE_ARCHIVED)
			add_file(&output, *file);
	}
	check(&output, archive_write_close(output.archive));
	archive_write_free(output.archive);
}
