// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "debuginfo.h"
#include "util.h"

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
	char *inode = next_field(next_field(offset)), *name = next_field(inode), *dash;
	struct mapping mapping = { .start = strtoull(line, &dash, 16) };

	if (*dash != '-' || strlen(permissions) < sizeof("rwx"))
		return;
	name[strcspn(name, "\n")] = '\0';
	mapping.end = strtoull(dash + 1, NULL, 16);
	mapping.file = intern(*name ? name : "[anonymous]");
	mapping.inode = strtoull(inode, NULL, 10);
	mapping.offset = strtoull(offset, NULL, 16);
	/* Only a file's first segment lies as far from the base as from the file's start. */
	mapping.base = mapping.file == last->file ? last->base : mapping.start - mapping.offset;
	mapping.readable = permissions[0] == 'r';
	mapping.writable = permissions[1] == 'w';
	mapping.executable = permissions[2] == 'x';
	mapping.shared = permissions[3] == 's';
	if (*name)
		*last = mapping;
	list_add(maps, mapping);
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

static int compare_address(const void *key, const void *item)
{
	const struct mapping *mapping = item;
	const uint64_t *address = key;

	return *address < mapping->start ? -1 : *address >= mapping->end;
}

const struct mapping *maps_find_any(const struct maps *maps, uint64_t address)
{
	return list_search(maps, &address, compare_address);
}

const struct mapping *maps_find(const struct maps *maps, uint64_t address)
{
	const struct mapping *mapping = maps_find_any(maps, address);

	return mapping && mapping->executable ? mapping : NULL;
}

void maps_free(struct maps *maps)
{
	free(maps->at);
	*maps = (struct maps){ 0 };
}
