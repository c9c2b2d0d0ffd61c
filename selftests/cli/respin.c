// SPDX-License-Identifier: GPL-2.0
/*
 * respin FILE HOW [VICTIM]: write a pack or an inputs file to stdout, spoilt in one way. With
 * "text", write all that it holds, decompressed. The layouts are those of the manual and of tar(5).
 */
#include <endian.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <zstd.h>

#define ROOM	(64 << 20)
#define BLOCK	512

struct header {
	char name[100], mode[8], owner[16], size[12], time[12], sum[8], type, target[100];
};

enum { END = 3, FILE_STATE = 25, FILE_USE = 26, FILE_DATA = 27 };

static char packed[ROOM], plain[ROOM];
static size_t length;
static const char *how, *victim;
static uint32_t files;

static int is(const char *word)
{
	return !strcmp(how, word);
}

static size_t expand(char *to, const char *from, size_t size)
{
	size = ZSTD_decompress(to, ROOM, from, size);
	if (ZSTD_isError(size))
		errx(EXIT_FAILURE, "%s", ZSTD_getErrorName(size));
	return size;
}

static size_t size_of(const struct header *header)
{
	return strtoul(header->size, NULL, 8);
}

static struct header *after(struct header *header)
{
	return (struct header *)((char *)header + BLOCK + roundup(size_of(header), BLOCK));
}

static void spoil_header(struct header *header)
{
	unsigned int sum = 0;

	if (is("climb") || is("absolute") || is("extra"))
		snprintf(header->name, sizeof(header->name), "%s%s/file",
			 is("climb") ? "files/../../../.." : "", victim);
	if (is("link"))
		snprintf(header->target, sizeof(header->target), "%s", victim);
	if (is("link") || is("device"))
		header->type = is("link") ? '2' : '3';
	if (is("setuid"))
		memcpy(header->mode, "0004755", sizeof(header->mode));
	if (is("huge"))
		memset(header->size, '7', sizeof(header->size));
	memset(header->sum, ' ', sizeof(header->sum));
	for (int i = 0; i < BLOCK; i++)
		sum += ((unsigned char *)header)[i];
	snprintf(header->sum, sizeof(header->sum), "%06o", sum);
}

static void spoil_pack(void)
{
	struct header *header = after(after((struct header *)plain)), *end = header;

	if (is("flip")) {
		((char *)header)[BLOCK] ^= 1;
		return;
	}
	if (is("extra")) {
		while (*end->name)
			end = after(end);
		header = memcpy(end, header, BLOCK);
		length = (char *)after(header) + 2L * BLOCK - plain;
	}
	spoil_header(header);
}

static void add_record(uint32_t type, uint32_t source, const void *bytes, size_t size)
{
	uint32_t head[] = { htole32(type), htole32(source), htole32(size) };

	length = (char *)mempcpy(mempcpy(plain + length, head, sizeof(head)), bytes, size) - plain;
}

/* Returns its number. */
static uint32_t add_file(uint32_t parent, const char *name, mode_t mode, const char *target)
{
	struct {
		uint64_t words[13];
		char text[512];
	} record = { .words = { [0] = htole64(parent), [2] = htole64(7), [4] = htole64(mode) } };
	int size = snprintf(record.text, sizeof(record.text), "%s%c%s", name, 0, target);

	add_record(FILE_STATE, ++files, &record, sizeof(record.words) + size + 1);
	return files;
}

static void add_contents(uint32_t file)
{
	const uint64_t data[] = { 0, UINT64_MAX }, use[] = { htole64(6), htole64(8), 0 };

	add_record(FILE_DATA, file, data, sizeof(data));
	add_record(FILE_USE, file, use, sizeof(use));
}

/* Count the files, take the ending off, and return the number of the victim's parent. */
static uint32_t survey(void)
{
	const char *name = strrchr(victim, '/');
	uint32_t head[3], parent = 0;
	size_t size = 0;

	while (name[-1] != '/') {
		name--;
		size++;
	}
	for (size_t at = strlen("detpmu inputs\n"); at < length;
	     at += sizeof(head) + le32toh(head[2])) {
		const char *text = plain + at + sizeof(head) + 13 * sizeof(uint64_t);

		memcpy(head, plain + at, sizeof(head));
		if (le32toh(head[0]) != FILE_STATE)
			continue;
		files++;
		if (strlen(text) == size && !memcmp(text, name, size))
			parent = files;
	}
	length -= sizeof(head);
	return parent;
}

static void spoil_inputs(void)
{
	uint32_t file = survey();

	if (is("name-climbs"))
		file = add_file(1, "..", S_IFDIR | 0755, "");
	if (is("under-link") || is("data-for-link") || is("twice") || is("plant"))
		add_file(file, "link", S_IFLNK | 0777, victim);
	if (is("under-link"))
		file = files;
	if (is("twice") || is("plant"))
		file = add_file(file, is("twice") ? "link" : "victim", S_IFDIR | 0755, "");
	if (!is("data-for-link"))
		add_file(file, is("name-has-slash") ? "victim/file" : "file", S_IFREG | 04755, "");
	add_contents(files);
	add_record(END, 0, "", 0);
}

int main(int argc, char **argv)
{
	FILE *in = argc > 2 ? fopen(argv[1], "re") : NULL;
	struct header *inputs;

	if (!in)
		errx(EXIT_FAILURE, "usage: respin FILE HOW [VICTIM]");
	how = argv[2];
	victim = argc > 3 ? argv[3] : "/none/none";
	length = expand(plain, packed, fread(packed, 1, ROOM, in));
	fclose(in);
	if (is("text")) {
		inputs = after((struct header *)plain);
		fwrite(plain, 1, length, stdout);
		length = expand(packed, (char *)inputs + BLOCK, size_of(inputs));
	} else {
		if (strcmp(plain, "schedule") != 0)
			spoil_inputs();
		else
			spoil_pack();
		length = ZSTD_compress(packed, ROOM, plain, length, -50) / (is("cut") ? 2 : 1);
	}
	return fwrite(packed, 1, length, stdout) == length ? EXIT_SUCCESS : EXIT_FAILURE;
}
