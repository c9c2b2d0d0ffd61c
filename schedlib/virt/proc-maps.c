// SPDX-License-Identifier: MIT
/* A process's maps and smaps, with no real device, inode or count of resident pages. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proc.h"

/* Linux pads a line of maps to this width before the space and the name. */
#define MAPS_WIDTH	((int)(24 + 6 * sizeof(void *)))

struct mapped_files {
	struct mapped_file {
		unsigned long major, minor;
		uint64_t inode;
	} *at;
	size_t count;
};

static size_t number_of(struct mapped_files *files, struct mapped_file file)
{
	for (size_t i = files->count; i--;) {
		if (!memcmp(&files->at[i], &file, sizeof(file)))
			return i + 1;
	}
	list_try_add(files, file);
	return files->count;
}

/* A line is "RANGE MODE OFFSET MAJOR:MINOR INODE NAME". Files are numbered as they come. */
static void put_mapping(FILE *out, const char *line, struct mapped_files *files)
{
	const char *device = line;
	struct mapped_file file;
	char *rest;
	int length;

	for (int word = 0; word < 3; word++)
		device += strcspn(device, " ") + !!strchr(device, ' ');
	file.major = strtoul(device, &rest, 16);
	file.minor = strtoul(rest + (*rest == ':'), &rest, 16);
	file.inode = strtoull(rest, &rest, 10);
	if (!file.inode) {
		fputs(line, out);
		return;
	}
	length = fprintf(out, "%.*s00:01 %zu", (int)(device - line), line, number_of(files, file));
	fprintf(out, "%*s %s", length < MAPS_WIDTH ? MAPS_WIDTH - length : 0, "",
		rest + strspn(rest, " "));
}

static bool has_key(const char *line, const char *const *keys)
{
	while (*keys && strncmp(line, *keys, strlen(*keys)) != 0)
		keys++;
	return *keys;
}

/* A line of smaps on a mapping that has @resident KiB in memory. */
static void put_figure(FILE *out, const char *line, unsigned long resident)
{
	static const char *const sizes[] = { "Size:", "KernelPageSize:", "MMUPageSize:", NULL };
	static const char *const used[] = {
		"Rss:", "Pss:", "Pss_Dirty:", "Pss_Anon:", "Private_Dirty:", "Referenced:",
		"Anonymous:", NULL,
	};
	int length = (int)strcspn(line, " ");

	if (!strstr(line, " kB\n") || has_key(line, sizes))
		fputs(line, out);
	else
		fprintf(out, "%-16.*s%8lu kB\n", length, line, has_key(line, used) ? resident : 0);
}

static unsigned long size_in_kib(const char *line)
{
	char *rest;
	unsigned long start = strtoul(line, &rest, 16);

	return (strtoul(rest + 1, NULL, 16) - start) >> 10;
}

/* What is resident is put down to the first mappings. */
void sched_put_maps(struct proc_read *read)
{
	unsigned long left = RESIDENT_KIB, resident = 0;
	struct mapped_files files = { 0 };

	sched_show_generated(read->thread, true);
	while (sched_proc_line(read)) {
		if (isupper(*read->line)) {
			put_figure(read->out, read->line, resident);
			continue;
		}
		put_mapping(read->out, read->line, &files);
		resident = MIN(left, size_in_kib(read->line));
		left -= resident;
	}
	sched_show_generated(read->thread, false);
	free(files.at);
}
