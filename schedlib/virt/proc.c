// SPDX-License-Identifier: MIT
/* Which files of /proc and /sys have a pinned text, and keeping that while it is read. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "format.h"
#include "proc.h"

char *sched_proc_line(struct proc_read *read)
{
	if (!read->in)
		read->in = fopen(read->source, "re");
	return read->in && getline(&read->line, &read->room, read->in) > 0 ? read->line : NULL;
}

void sched_put_field(FILE *out, const char *line, const struct proc_field *fields)
{
	int length = (int)strcspn(line, "\t:");

	while (fields->key && (strncmp(line, fields->key, length) != 0 || fields->key[length]))
		fields++;
	if (fields->key)
		fprintf(out, "%.*s:%s\n", (int)strcspn(line, ":"), line, fields->value);
	else
		fputs(line, out);
}

uint64_t sched_mount_namespace(struct thread *thread)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/mnt", sched_state(thread)->tid);
	return stat(path, &status) ? 0 : status.st_ino;
}

/* Ours, which do not show the private world; unless the program has made its own. */
static void put_mounts(struct proc_read *read)
{
	if (sched_mount_namespace(read->thread) == sched_pins(read->thread)->mount_namespace)
		snprintf(read->source, sizeof(read->source), "/proc/self%s",
			 strrchr(read->path, '/'));
	while (sched_proc_line(read))
		fputs(read->line, read->out);
}

static const struct proc_file cpu_lists[] = {
	{ "/sys/devices/system/cpu/@(online|possible|present)", .write = sched_put_cpu_list },
	{}
};

/* These would show whether a run has a private world, and which. */
static const struct proc_file world_files[] = {
	{ "/proc/[0-9]*/maps", .write = sched_put_maps },
	{ "/proc/[0-9]*/mounts", .write = put_mounts, .source = SOURCE_MOUNTS },
	{ "/proc/[0-9]*/mountinfo", .write = put_mounts, .source = SOURCE_MOUNTINFO },
	{}
};

static const struct proc_file *find_file(const struct proc_file *files, const char *path)
{
	while (files->pattern && fnmatch(files->pattern, path, FNM_EXTMATCH))
		files++;
	return files->pattern ? files : NULL;
}

const struct proc_file *sched_proc_file(struct thread *thread, const char *path)
{
	const struct detpmu_setting *setting = sched_setting(sched_of(thread));
	const struct proc_file *found = find_file(cpu_lists, path);

	if (found || !sched_pins_proc(setting))
		return found;
	found = find_file(world_files, path);
	if (found || sched_is_real_world(sched_of(thread)))
		return found;
	return find_file(sched_task_files, path) ?: find_file(sched_machine_files, path);
}

static char *make_text(struct thread *thread, const struct proc_file *kind, int fd,
		       const char *path)
{
	struct proc_read read = { .thread = thread, .path = path };
	char *text = NULL;
	size_t size;

	snprintf(read.source, sizeof(read.source), "/proc/%d/fd/%d", sched_state(thread)->tid, fd);
	read.out = open_memstream(&text, &size);
	if (!read.out)
		return NULL;
	kind->write(&read);
	fclose(read.out);
	if (read.in)
		fclose(read.in);
	free(read.line);
	/* Its process has gone, and the kernel has an error for that. */
	if (text && !*text) {
		free(text);
		return NULL;
	}
	return text;
}

static char *take_text(struct thread *thread, const struct proc_file *kind, int fd,
		       const char *path)
{
	struct detpmu_sched *sched = sched_of(thread);
	const struct detpmu_input *record = sched_draw(sched, INPUT_MACHINE_FILE, kind->source);
	char *text = record ? strndup(record->bytes, record->length) :
			      make_text(thread, kind, fd, path);

	if (text && !record && kind->source)
		sched_store(sched, INPUT_MACHINE_FILE, kind->source, text, strlen(text));
	return text;
}

const char *sched_proc_text(struct thread *thread, const struct proc_file *kind,
			    const struct detpmu_file *file, const char *path, bool anew)
{
	struct pinned *pinned = sched_pins(thread);
	struct open_text *texts = pinned->texts, found;
	size_t at = 0;

	if (kind->text)
		return kind->text;
	while (at < ARRAY_SIZE(pinned->texts) - 1 && texts[at].file != file->id)
		at++;
	found = texts[at];
	if (anew || found.file != file->id) {
		free(found.text);
		found = (struct open_text){ file->id, take_text(thread, kind, file->fd, path) };
	}
	memmove(texts + 1, texts, at * sizeof(*texts));
	texts[0] = found;
	return found.text;
}
