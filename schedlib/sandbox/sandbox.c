// SPDX-License-Identifier: MIT
/* The life of a private world, and what lies in it. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "errors.h"
#include "sandbox.h"
#include "startup.h"

bool path_is_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return !strncmp(path, directory, length) &&
	       (length == 1 || !path[length] || path[length] == '/');
}

bool sandbox_is_shared(const struct detpmu_sandbox *sandbox, const char *path)
{
	char *const *share = sandbox->shares;

	while (*share && !path_is_within(path, *share))
		share++;
	return *share;
}

const struct layer *sandbox_layer_of(const struct detpmu_sandbox *sandbox, const char *path)
{
	if (sandbox_is_shared(sandbox, path))
		return NULL;
	/* An inner layer is made after the one that holds it. */
	for (unsigned int i = sandbox->nr_layers; i--;) {
		if (sandbox->layers[i].kind && path_is_within(path, sandbox->layers[i].path))
			return &sandbox->layers[i];
	}
	return NULL;
}

const struct layer *sandbox_upper(const struct detpmu_sandbox *sandbox, const char *path,
				  char upper[PATH_MAX])
{
	const struct layer *layer = sandbox_layer_of(sandbox, path);

	if (layer && layer->kind != LAYER_ROOT &&
	    snprintf(upper, PATH_MAX, "%td%s", layer - sandbox->layers,
		     path + strlen(layer->path)) < PATH_MAX)
		return layer;
	return NULL;
}

const struct layer *sandbox_layer_on(const struct detpmu_sandbox *sandbox, dev_t device)
{
	for (unsigned int i = 0; i < sandbox->nr_layers; i++) {
		const struct layer *layer = &sandbox->layers[i];

		if (layer->kind && (layer->device == device || layer->lower_device == device ||
				    layer->upper_device == device))
			return layer;
	}
	return NULL;
}

bool sandbox_is_full(const struct detpmu_sandbox *sandbox)
{
	struct statvfs room;

	return !fstatvfs(sandbox->store, &room) &&
	       ((room.f_blocks && !room.f_bavail) || (room.f_files && !room.f_favail));
}

int sandbox_fail(struct detpmu_sandbox *sandbox, const char *doing, const char *path)
{
	if (!sandbox->error) {
		sandbox->error = errno;
		snprintf(sandbox->message, sizeof(sandbox->message),
			 "cannot %s %s for a private world: %s; to run without one, on the real files and network, use --share all",
			 doing, path, strerror(errno));
	}
	return sandbox->error;
}

int sandbox_deny(struct detpmu_sandbox *sandbox, int error)
{
	if (!sandbox->error) {
		sandbox->error = error;
		snprintf(sandbox->message, sizeof(sandbox->message),
			 "cannot make the namespaces of a private world: %s; %s; or use --share all, which needs none, to run on the real files and network",
			 strerror(error), sched_namespace_fix(error));
	}
	return sandbox->error;
}

/* A signal that ended it would leave its work half done. */
pid_t sandbox_fork(struct detpmu_sandbox *sandbox)
{
	sigset_t all, before;
	pid_t child;

	sandbox->result = ECHILD;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	child = fork();
	if (child < 0)
		sandbox->result = errno;
	if (child)
		sigprocmask(SIG_SETMASK, &before, NULL);
	return child;
}

int sandbox_wait(struct detpmu_sandbox *sandbox, pid_t child)
{
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return sandbox->result;
}

static int take_shares(struct detpmu_sandbox *sandbox, const char *const *shares)
{
	unsigned int count = 0;

	sandbox->own_network = true;
	for (; shares && *shares; shares++) {
		if (!strcmp(*shares, "net")) {
			sandbox->own_network = false;
			continue;
		}
		errno = E2BIG;
		sandbox->shares[count] = count < MAX_SHARES ? realpath(*shares, NULL) : NULL;
		if (!sandbox->shares[count++])
			return sandbox_fail(sandbox, "share", *shares);
	}
	return 0;
}

static int build_as(struct detpmu_sandbox *sandbox, const struct rebuild *rebuild)
{
	int error;

	sandbox->uid = rebuild ? rebuild->uid : geteuid();
	sandbox->gid = rebuild ? rebuild->gid : getegid();
	snprintf(sandbox->rebuilt_cwd, PATH_MAX, "%s", rebuild ? rebuild->cwd : "");
	sandbox->nr_layers = 0;
	clock_gettime(CLOCK_REALTIME_COARSE, &sandbox->built);
	sandbox->entered = false;
	sandbox->rebuild = rebuild;
	error = sandbox_build(sandbox);
	sandbox->rebuild = NULL;
	return error;
}

static void forget_namespaces(struct detpmu_sandbox *sandbox)
{
	sandbox->users = -1;
	sandbox->mounts = -1;
	sandbox->network = -1;
	sandbox->root = -1;
	sandbox->nameless_cwd = -1;
	sandbox->store = -1;
}

static void close_namespaces(const struct detpmu_sandbox *sandbox)
{
	close(sandbox->users);
	close(sandbox->mounts);
	close(sandbox->network);
	close(sandbox->root);
	close(sandbox->nameless_cwd);
	close(sandbox->store);
}

int sandbox_renew(struct detpmu_sandbox *sandbox, const struct rebuild *rebuild)
{
	if (sandbox->error)
		return sandbox->error;
	close_namespaces(sandbox);
	forget_namespaces(sandbox);
	return build_as(sandbox, rebuild);
}

int detpmu_sandbox_open(const struct detpmu_setting *setting, const char *const *shares,
			struct detpmu_sandbox **sandbox)
{
	struct detpmu_sandbox *made;

	if (is_null(sandbox))
		return -EINVAL;
	made = mmap(NULL, sizeof(*made), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	*sandbox = made == MAP_FAILED ? NULL : made;
	if (!*sandbox)
		return -ENOMEM;
	forget_namespaces(made);
	made->real_root = open("/", O_PATH | O_CLOEXEC);
	if (made->real_root < 0)
		return system_result(-sandbox_fail(made, "open", "/"));
	if (is_null(setting) || is_null(setting->argv) || is_null(setting->envp)) {
		made->error = EINVAL;
		snprintf(made->message, sizeof(made->message), "%s", detpmu_strerror(-EINVAL));
		return -EINVAL;
	}
	return system_result(-(take_shares(made, shares) ?: sandbox_choose_roots(made, setting) ?:
			       build_as(made, NULL)));
}

int detpmu_sandbox_hide(struct detpmu_sandbox *sandbox, const char *path)
{
	char parent[PATH_MAX], real[PATH_MAX], whole[2 * PATH_MAX];
	const char *slash;
	size_t count = 0;

	if (is_null(sandbox) || is_null(path))
		return -EINVAL;
	slash = strrchr(path, '/');
	snprintf(parent, sizeof(parent), "%.*s.", slash ? (int)(slash + 1 - path) : 0, path);
	if (!realpath(parent, real))
		return system_result(-errno);
	snprintf(whole, sizeof(whole), "%s/%s", real[1] ? real : "", slash ? slash + 1 : path);
	for (; sandbox->hidden[count]; count++) {
		if (!strcmp(sandbox->hidden[count], whole))
			return 0;
	}
	if (count == MAX_HIDDEN)
		return fail_because(-E2BIG, "a sandbox can hide at most 16 files");
	sandbox->hidden[count] = strdup(whole);
	sandbox->generation++;
	return sandbox->hidden[count] ? 0 : -ENOMEM;
}

const char *detpmu_sandbox_message(const struct detpmu_sandbox *sandbox)
{
	return sandbox ? sandbox->message : strerror(ENOMEM);
}

/* This writes nothing to the shared memory, so a child of the owner can call it too. */
void detpmu_sandbox_close(struct detpmu_sandbox *sandbox)
{
	if (!sandbox)
		return;
	close(sandbox->real_root);
	close_namespaces(sandbox);
	for (char **share = sandbox->shares; *share; share++)
		free(*share);
	for (char **hidden = sandbox->hidden; *hidden; hidden++)
		free(*hidden);
	for (struct root *root = sandbox->roots; root->path; root++)
		free(root->path);
	entries_free(&sandbox->tmp);
	entries_free(&sandbox->shm);
	free(sandbox->cwd);
	munmap(sandbox, sizeof(*sandbox));
}
