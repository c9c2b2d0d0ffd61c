// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"
#include "schedule.h"
#include "util.h"

void world_add_share(struct options *options, const char *text)
{
	bool word = !strcmp(text, "net") || !strcmp(text, "all");
	const char *share = word ? text : realpath(text, NULL);
	size_t count = 0;

	if (!share)
		die("cannot share \"%s\": %s; --share takes net, all, or a path that exists", text,
		    strerror(errno));
	while (options->shares && options->shares[count])
		count++;
	options->shares = allocated(reallocarray(options->shares, count + 2, sizeof(share)));
	options->shares[count] = share;
	options->shares[count + 1] = NULL;
}

bool world_shares(const struct options *options, const char *word)
{
	for (const char **share = options->shares; share && *share; share++) {
		if (!strcmp(*share, word))
			return true;
	}
	return false;
}

void world_check_keep(const struct options *options)
{
	char *parent = allocated(strdup(options->keep));
	DIR *directory = opendir(options->keep);
	int entries = 0;

	if (world_shares(options, "all"))
		die("with --share all the program writes the real files; leave out --keep");
	if (directory ? access(options->keep, W_OK | X_OK) :
			errno != ENOENT || !*options->keep || access(dirname(parent), W_OK | X_OK))
		die("cannot keep files in \"%s\": %s; give --keep a new directory", options->keep,
		    strerror(errno));
	while (directory && readdir(directory)) {
		if (++entries > 2)
			die("\"%s\" is not empty; give --keep a new directory", options->keep);
	}
	if (directory)
		closedir(directory);
	free(parent);
}

struct detpmu_sandbox *world_open(const struct options *options,
				  const struct detpmu_setting *setting)
{
	struct detpmu_sandbox *sandbox;

	if (world_shares(options, "all"))
		return NULL;
	detpmu_sandbox_open(setting, options->shares, &sandbox);
	return allocated(sandbox);
}

void world_hide_schedule(struct detpmu_sandbox *sandbox, const char *path)
{
	static const char *const suffixes[] = { "", INPUTS_SUFFIX, STDIN_SUFFIX };
	char *real = path_follow(path);

	for (size_t i = 0; sandbox && i < ARRAY_SIZE(suffixes); i++) {
		char *name = path_with_suffix(real, suffixes[i]);

		detpmu_sandbox_hide(sandbox, name);
		free(name);
	}
	free(real);
}

bool world_conclude(const struct options *options, const struct detpmu_sandbox *sandbox)
{
	char first[PATH_MAX] = "";
	long count = sandbox ? detpmu_sandbox_keep(sandbox, options->keep, first, PATH_MAX) : 0;
	const char *noun = count == 1 ? "file" : "files";
	char *quoted = text_quote(first);

	if (options->keep && count < 0)
		message("cannot keep the files in \"%s\": %s; give --keep another directory",
			options->keep, strerror((int)-count));
	else if (options->keep && count)
		message("kept %ld %s that the program wrote, each by its full path under %s", count,
			noun, options->keep);
	else if (options->keep)
		message("the program left no file to keep");
	else if (count > 0)
		message("discarded %ld %s that the program wrote, such as %s; --keep DIR saves them",
			count, noun, quoted);
	free(quoted);
	return count >= 0 || !options->keep;
}

char *world_options(const struct options *options)
{
	char *text = allocated(strdup(""));

	for (const char **share = options->shares; share && *share; share++) {
		char *quoted = text_quote(*share), *before = text;

		if (asprintf(&text, "%s --share %s", before, quoted) < 0)
			die("out of memory");
		free(before);
		free(quoted);
	}
	return text;
}
