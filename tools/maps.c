// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "maps.h"
#include "message.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *intern(const char *name)
{
	static void *names;
	const char **found = tfind(name, &names, compare_names);

	if (!found)
		found = allocated(tsearch(allocated(strdup(name)), &names, compare_names));
	return *found;
}

static char *next_field(char *text)
{
	text += strcspn(text, " ");
	return text + strspn(text, " ");
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE [NAME]". @last is the last named one. */
static void add_line(struct maps *maps, char *line, struct mapping *last)
{
	char *permissions = next_field(line), *offset = next_field(permissions);
	char *name = next_field(next_field(next_field(offset))), *dash;
	struct mapping mapping = { .start = strtoull(line, &dash, 16) };

	if (*dash != '-' || strlen(permissions) < sizeof("rwx"))
		return;
	name[strcspn(name, "\n")] = '\0';
	mapping.end = strtoull(dash + 1, NULL, 16);
	mapping.file = intern(*name ? name : "[anonymous]");
	/* Only a file's first segment lies as far from the base as from the file's start. */
	mapping.base = mapping.file == last->file ? last->base :
		       mapping.start - strtoull(offset, NULL, 16);
	if (*name)
		*last = mapping;

	if (permissions[2] == 'x') {
		maps->list = allocated(reallocarray(maps->list, maps->count + 1, sizeof(mapping)));
		maps->list[maps->count++] = mapping;
	}
}

static const char *program_of(pid_t pid)
{
	char link[32], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/%d/exe", pid);
	return readlink(link, target, sizeof(target) - 1) > 0 ? intern(target) : NULL;
}

void maps_read(struct maps *maps, pid_t pid)
{
	struct mapping last = { 0 };
	struct maps fresh = { 0 };
	char path[32], *line = NULL;
	size_t room = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	file = fopen(path, "re");
	if (!file)
		return;
	while (getline(&line, &room, file) > 0)
		add_line(&fresh, line, &last);
	free(line);
	fclose(file);

	/* Asked last, so that an exit or an exec during the reading shows. */
	fresh.program = program_of(pid);
	if (!fresh.program || (maps->program && fresh.program != maps->program)) {
		maps_free(&fresh);
		return;
	}
	maps_free(maps);
	*maps = fresh;
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	for (size_t i = 0; i < maps->count; i++) {
		if (address >= maps->list[i].start && address < maps->list[i].end)
			return &maps->list[i];
	}
	return NULL;
}

void maps_free(struct maps *maps)
{
	free(maps->list);
	*maps = (struct maps){ 0 };
}
