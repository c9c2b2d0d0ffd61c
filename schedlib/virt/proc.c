// SPDX-License-Identifier: MIT
/* The files of /proc that would show whether a run has a private world, and which. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format.h"
#include "virt.h"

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

static char *take_text(const char *path, bool is_maps)
{
	FILE *in = fopen(path, "re"), *out;
	struct mapped_files files = { 0 };
	char *text = NULL, *line = NULL;
	size_t size, room = 0;

	out = in ? open_memstream(&text, &size) : NULL;
	while (out && getline(&line, &room, in) > 0) {
		if (is_maps)
			put_mapping(out, line, &files);
		else
			fputs(line, out);
	}
	if (out)
		fclose(out);
	if (in)
		fclose(in);
	free(line);
	free(files.at);
	return text;
}

uint64_t sched_mount_namespace(struct thread *thread)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", sched_state(thread)->tid);
	return stat(path, &status) ? 0 : status.st_ino;
}

const char *sched_proc_text(struct thread *thread, const struct detpmu_file *file,
			    const char *path, bool anew)
{
	struct pinned *pinned = sched_pins(thread);
	bool is_maps = !fnmatch("/proc/[0-9]*/maps", path, 0);
	char source[64];

	if (!sched_pins_proc(sched_setting(pinned->sched)))
		return NULL;
	if (is_maps)
		snprintf(source, sizeof(source), "/proc/%d/fd/%d", sched_state(thread)->tid,
			 file->fd);
	else if (!fnmatch("/proc/[0-9]*/mount@(s|info)", path, FNM_EXTMATCH) &&
		 sched_mount_namespace(thread) == pinned->mount_namespace)
		snprintf(source, sizeof(source), "/proc/self%s", strrchr(path, '/'));
	else
		return NULL;

	if (anew || pinned->proc_file != file->id) {
		free(pinned->proc_text);
		pinned->proc_text = take_text(source, is_maps);
		pinned->proc_file = file->id;
	}
	return pinned->proc_text;
}
