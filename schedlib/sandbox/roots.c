// SPDX-License-Identifier: MIT
/* Which directories of a private world can be written, and which of them start empty. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sandbox.h"

const char *sched_variable(char *const *envp, const char *name)
{
	size_t length = strlen(name);

	for (; *envp; envp++) {
		if (!strncmp(*envp, name, length) && (*envp)[length] == '=')
			return *envp + length + 1;
	}
	return NULL;
}

/* Nothing can be mounted over the root, and the kernel's own directories hold no files. */
static bool can_be_covered(const char *path)
{
	struct stat status;

	return path[1] && !path_is_within(path, "/proc") && !path_is_within(path, "/sys") &&
	       (!path_is_within(path, "/dev") || path_is_within(path, "/dev/shm")) &&
	       !stat(path, &status) && S_ISDIR(status.st_mode);
}

static struct root *add_root(struct detpmu_sandbox *sandbox, const char *name)
{
	char *path = name ? realpath(name, NULL) : NULL;
	struct root *root = sandbox->roots;

	if (!path)
		return NULL;
	while (root->path && strcmp(root->path, path) != 0)
		root++;
	if (!root->path && can_be_covered(path) && !sandbox_is_shared(sandbox, path))
		root->path = path;
	else
		free(path);
	return root->path ? root : NULL;
}

/* It shows only what the run is known to need of it, unless the run starts there. */
static void add_empty_root(struct detpmu_sandbox *sandbox, const struct detpmu_setting *setting,
			   const char *name, struct entries *shown)
{
	struct root *root = add_root(sandbox, name);

	if (!root || root->shown || (sandbox->cwd && !strcmp(sandbox->cwd, root->path)))
		return;
	root->shown = shown;
	shown->directory = root->path;
	entries_add_named(shown, setting);
	for (char **share = sandbox->shares; *share; share++)
		entries_add(shown, *share);
	for (const struct root *other = sandbox->roots; other->path; other++)
		entries_add(shown, other->path);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct root *)a)->path, ((const struct root *)b)->path);
}

/* Its path may be closed to us, or lead to a mount that has covered it. */
static char *name_cwd(void)
{
	char *path = getcwd(NULL, 0);
	struct stat own, named;

	if (path && !stat(".", &own) && !stat(path, &named) && own.st_dev == named.st_dev &&
	    own.st_ino == named.st_ino)
		return path;
	free(path);
	return NULL;
}

int sandbox_choose_roots(struct detpmu_sandbox *sandbox, const struct detpmu_setting *setting)
{
	size_t count = 0;

	sandbox->cwd = name_cwd();
	add_root(sandbox, sandbox->cwd);
	add_root(sandbox, sched_variable(setting->envp, "HOME"));
	add_root(sandbox, sched_variable(setting->envp, "TMPDIR"));
	add_root(sandbox, "/var/tmp");
	add_root(sandbox, "/tmp");
	add_empty_root(sandbox, setting, "/dev/shm", &sandbox->shm);
	if (setting->flags & DETPMU_SETTING_PRIVATE_TMP)
		add_empty_root(sandbox, setting, "/tmp", &sandbox->tmp);
	while (sandbox->roots[count].path)
		count++;
	qsort(sandbox->roots, count, sizeof(*sandbox->roots), by_path);

	errno = sandbox->tmp.error ?: sandbox->shm.error;
	return errno ? sandbox_fail(sandbox, "list what the command names in", "/tmp") : 0;
}
