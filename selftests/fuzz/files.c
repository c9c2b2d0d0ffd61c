// SPDX-License-Identifier: GPL-2.0
/*
 * For libFuzzer. Any records of files are either refused, or make a tree in which each path is a
 * plain one that leads through directories alone.
 */
#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <sys/param.h>

#include "file-tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const uint8_t *next, *end;

static uint8_t take(void)
{
	return next < end ? *next++ : 0;
}

/* A byte stands for a number: a small one, a kind of file, or one near a limit. */
static uint64_t take_word(void)
{
	uint8_t byte = take();

	if (byte < 0xb0)
		return byte;
	return byte < 0xc0 ? (byte - 0xb0U) << 12 : UINT64_MAX >> (byte - 0xc0);
}

/* Its type, its source, how many numbers and bytes it has, and those. */
static int load_next(struct file_tree *tree)
{
	struct detpmu_input record = { .type = INPUT_FILE_START + take() % 8 };
	size_t words, tail;
	char *bytes;
	int ret;

	record.source = take();
	words = take() % 16;
	tail = take();
	record.length = words * sizeof(uint64_t) + tail;
	bytes = malloc(record.length ?: 1);
	assert(bytes);
	for (size_t i = 0; i < words; i++)
		memcpy(bytes + i * sizeof(uint64_t), &(uint64_t){ htole64(take_word()) },
		       sizeof(uint64_t));
	for (size_t i = record.length - tail; i < record.length; i++)
		bytes[i] = (char)take();
	record.bytes = bytes;
	ret = file_tree_load(tree, &record);
	free(bytes);
	return ret;
}

static void check_file(const struct file_tree *tree, const struct recorded_file *file)
{
	const struct recorded_file *found = tree->files.at[0];
	char path[PATH_MAX], record[FILE_RECORD_MAX], *rest = file_path(file, path) + 1;

	assert(*path == '/' && file_encode(file, record) <= sizeof(record));
	assert(file->same == file || S_ISREG(file->same->status.mode));
	assert(!(file->use.flags & FILE_SAVED) || S_ISREG(file->status.mode));
	while (file->parent && rest) {
		const char *name = strsep(&rest, "/");

		assert(*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0);
		assert(found && S_ISDIR(found->status.mode));
		found = file_child(found, name);
	}
	assert(found == file || !file->status.mode);
	list_for_each(listing, &file->listings) {
		size_t at = 0;

		while (at < listing->length)
			at += strnlen(listing->entries + at + 1, listing->length - at - 1) + 2;
		assert(at == listing->length);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct file_tree tree = { 0 };
	int ret = 0;

	for (next = data, end = data + size; !ret && next < end;)
		ret = load_next(&tree);
	assert(!ret || ret == -EBADMSG);
	list_for_each(file, &tree.files)
		check_file(&tree, *file);
	file_tree_free(&tree);
	return 0;
}
