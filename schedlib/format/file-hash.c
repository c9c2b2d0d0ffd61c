// SPDX-License-Identifier: MIT
/* Telling whether a file is the one that a run read. The hash is no defence against forgery. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "file-tree.h"

/* Of a larger file, so many chunks are hashed, from all over it. */
#define MAX_WHOLE	(16 << 20)
#define SAMPLES		256
#define HEAD_BYTES	4096

uint64_t file_hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
	return XXH3_64bits_withSeed(bytes, length, hash);
}

static int hash_chunk(int fd, uint64_t offset, size_t length, uint64_t *hash)
{
	char chunk[FILE_CHUNK];
	ssize_t got = pread(fd, chunk, length, (off_t)offset);

	if (got != (ssize_t)length)
		return got < 0 ? -errno : -ENODATA;
	*hash = file_hash_bytes(*hash, chunk, length);
	return 0;
}

int file_hash_whole(int fd, uint64_t size, uint64_t *hash)
{
	int err = 0;

	*hash = 0;
	for (uint64_t at = 0; !err && at < size; at += FILE_CHUNK)
		err = hash_chunk(fd, at, MIN(size - at, FILE_CHUNK), hash);
	return err;
}

/* The same as file_hash_whole(), without the copy. */
static bool hash_in_place(int fd, struct file_use *use)
{
	char *bytes = mmap(NULL, use->size, PROT_READ, MAP_SHARED, fd, 0);
	bool readable = bytes != MAP_FAILED && !madvise(bytes, use->size, MADV_POPULATE_READ);

	for (size_t at = 0; readable && at < use->size; at += FILE_CHUNK)
		use->hash = file_hash_bytes(use->hash, bytes + at, MIN(use->size - at, FILE_CHUNK));
	if (bytes != MAP_FAILED)
		munmap(bytes, use->size);
	return readable;
}

static int hash_as_flagged(int fd, struct file_use *use)
{
	int err = 0;

	use->hash = 0;
	if (use->flags & FILE_BY_ID)
		return hash_chunk(fd, 0, HEAD_BYTES, &use->hash);
	if (use->size <= MAX_WHOLE)
		return use->size > FILE_CHUNK && hash_in_place(fd, use) ? 0 :
		       file_hash_whole(fd, use->size, &use->hash);
	for (uint64_t i = 0; !err && i < SAMPLES - 1; i++)
		err = hash_chunk(fd, use->size / SAMPLES * i, FILE_CHUNK, &use->hash);
	return err ?: hash_chunk(fd, use->size - FILE_CHUNK, FILE_CHUNK, &use->hash);
}

static bool has_build_id(int fd)
{
	static const struct {
		uint32_t type;
		char owner[sizeof(ELF_NOTE_GNU)];
	} note = { NT_GNU_BUILD_ID, ELF_NOTE_GNU };
	char head[HEAD_BYTES];

	return pread(fd, head, sizeof(head), 0) == sizeof(head) && !memcmp(head, ELFMAG, SELFMAG) &&
	       memmem(head, sizeof(head), &note, sizeof(note));
}

/* The system's programs are most of what a run reads, and are replaced, not edited. */
int file_fingerprint(int fd, const char *path, struct file_use *use)
{
	if (use->size > FILE_CHUNK &&
	    (!strncmp(path, "/usr/", strlen("/usr/")) || !strncmp(path, "/lib", strlen("/lib"))) &&
	    has_build_id(fd))
		use->flags |= FILE_BY_ID;
	return hash_as_flagged(fd, use);
}

static enum file_match compare(const struct recorded_file *file, const char *path)
{
	struct file_use use = file->same->use;
	struct stat status;
	int fd, err;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || access(path, R_OK))
		return FILE_GONE;
	if ((uint64_t)status.st_size != use.size)
		return FILE_DIFFERENT;
	if (file_ctime(&status) == file->ctime_ns)
		return FILE_SAME;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return FILE_GONE;
	err = hash_as_flagged(fd, &use);
	close(fd);
	if (err || use.hash != file->same->use.hash)
		return FILE_DIFFERENT;
	return use.size > MAX_WHOLE || (use.flags & FILE_BY_ID) ? FILE_ALIKE : FILE_SAME;
}

static bool move_with_cwd(const struct recorded_file *cwd, const struct recorded_file *file,
			  char moved[PATH_MAX])
{
	char path[PATH_MAX];
	size_t length;

	if (!cwd || !getcwd(moved, PATH_MAX) || *moved != '/')
		return false;
	length = moved[1] ? strlen(moved) : 0;
	for (; !file_lies_under(file, cwd); cwd = cwd->parent) {
		while (length && moved[--length] != '/')
			;
	}
	return length + snprintf(moved + length, PATH_MAX - length, "%s",
				 file_path(file, path) + cwd->path_length) < PATH_MAX;
}

enum file_match file_locate(const struct file_tree *tree, const struct recorded_file *file,
			    char path[PATH_MAX])
{
	enum file_match match = compare(file, file_path(file, path)), other;
	char moved[PATH_MAX];

	if (match == FILE_SAME ||
	    !move_with_cwd(file_tree_at(tree, tree->start.cwd), file, moved) ||
	    !strcmp(moved, path))
		return match;
	other = compare(file, moved);
	if (other < match)
		memcpy(path, moved, PATH_MAX);
	return MIN(match, other);
}
