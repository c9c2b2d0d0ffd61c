// SPDX-License-Identifier: GPL-2.0
/* Making a pack, from its schedule to its trial. */
#include <errno.h>
#include <unistd.h>

#include "internal.h"
#include "output.h"

static void open_recording(struct pack *pack, const char *inputs)
{
	struct schedule_file *file = &pack->file;
	struct detpmu_switch change;
	int error;

	schedule_file_open(file, pack->options->schedule);
	if (file->is_pack)
		die("%s is a pack already", file->path);
	if (file->start < 0)
		die("%s can be read only once; copy it to a file", file->path);
	while (schedule_file_next(file, &change))
		;
	schedule_file_rewind(file);
	schedule_file_read_inputs(file, inputs);
	if (!file->stored)
		die("%s has no inputs, which name its files; give them with --inputs, or record again",
		    file->path);
	error = detpmu_inputs_scan(file->stored, 0, file_tree_load, &pack->tree);
	if (error == -EBADMSG || (pack->tree.start.flags & TREE_PACKED))
		die("%s is damaged, or is a pack's; give the right file with --inputs",
		    file->inputs);
	if (error)
		die("cannot read the inputs %s: %s", file->inputs, strerror(-error));
	if (!pack->tree.start.cwd)
		die("%s does not say where the program ran; record again, in a directory whose path you can follow",
		    file->inputs);
}

static void refuse_to_replace(const struct stat *old, const char *path)
{
	struct stat status;

	if (!stat(path, &status) && status.st_dev == old->st_dev && status.st_ino == old->st_ino)
		die("the pack would replace %s, which it is made from; give -o another file", path);
}

static void check_output(const struct pack *pack)
{
	const char *output = pack->options->output;
	char path[PATH_MAX];
	struct stat old;

	if (outfile_is_stream(output))
		die("%s is not a file of its own, so the pack could not be tried; give -o one",
		    output);
	if (stat(output, &old))
		return;
	refuse_to_replace(&old, pack->file.path);
	refuse_to_replace(&old, pack->file.inputs);
	list_for_each(file, &pack->tree.files) {
		if ((*file)->use.flags & FILE_READ)
			refuse_to_replace(&old, file_path(*file, path));
	}
}

static void save(const struct pack *pack)
{
	const char *path = pack->options->output;
	struct outfile out;
	int error;

	/* So that a limit on the size of files gives an error. */
	signals_catch();
	error = outfile_open(&out, path,
			     OUTFILE_WHOLE | (pack->include_private ? OUTFILE_PRIVATE : 0));
	if (!error) {
		pack_write(pack, out.fd);
		error = outfile_commit(&out) ?: outfile_close(&out);
	}
	if (error)
		die("cannot write the pack to %s: %s; give -o another file", path,
		    strerror(-error));
	signals_restore();
}

void pack_make(const struct options *options, const char *inputs, bool include_private)
{
	struct pack pack = {
		.options = options,
		.include_private = include_private,
		.schedule = file_in_memory(),
		.inputs = file_in_memory(),
	};

	open_recording(&pack, inputs);
	check_output(&pack);
	pack_choose(&pack);
	pack_filter(&pack);
	save(&pack);
	close(pack.schedule);
	close(pack.inputs);
	pack_list(&pack);
	pack_try(&pack);
	report_close();
	free(pack.withheld);
	file_tree_free(&pack.tree);
	schedule_file_close(&pack.file);
}
