// SPDX-License-Identifier: GPL-2.0
/*
 * over-host LAYERS DIRECTORY [NAME=VALUE]... -- COMMAND...
 *
 * Run a command in that directory and environment, on a root made of LAYERS,
 * of which /lab/host is the host's files. What it writes goes to /lab/upper.
 * A script would do, but each process costs an emulated machine 50 ms.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXIT_FAILED	125

static void check(int result, const char *what, const char *path)
{
	if (result < 0)
		err(EXIT_FAILED, "cannot %s %s", what, path);
}

static void enter_root(const char *layers)
{
	static const char *const made[] = { "/lab/host", "/lab/upper", "/lab/work", "/lab/root" };
	static const char *const own[] = { "/dev", "/proc", "/sys" };
	char options[256];

	for (size_t i = 0; i < sizeof(made) / sizeof(*made); i++)
		check(mkdir(made[i], 0755), "make", made[i]);
	check(mount("host", "/lab/host", "9p", MS_RDONLY,
		    "trans=virtio,version=9p2000.L,cache=loose,msize=512000"),
	      "mount", "/lab/host");
	snprintf(options, sizeof(options),
		 "lowerdir=%s,upperdir=/lab/upper,workdir=/lab/work,redirect_dir=off,metacopy=off",
		 layers);
	check(mount("overlay", "/lab/root", "overlay", 0, options), "mount", layers);
	check(chdir("/lab/root"), "enter", "/lab/root");
	for (size_t i = 0; i < sizeof(own) / sizeof(*own); i++)
		check(mount(own[i], own[i] + 1, NULL, MS_BIND | MS_REC, NULL), "mount", own[i]);
	/* Linux denies user namespaces to a process whose root is not the topmost mount on /. */
	check(mount(".", "/", NULL, MS_MOVE, NULL), "move", "/lab/root");
	check(chroot("."), "enter", "/lab/root");
}

int main(int argc, char **argv)
{
	int end = 3;
	mode_t mask;

	program_invocation_short_name = "lab";
	while (end < argc && strcmp(argv[end], "--") != 0)
		end++;
	if (end + 1 >= argc)
		errx(EXIT_FAILED, "usage: over-host LAYERS DIRECTORY [NAME=VALUE]... -- COMMAND...");
	mask = umask(0);
	enter_root(argv[1]);
	umask(mask);
	check(chdir(argv[2]), "enter", argv[2]);
	argv[end] = NULL;
	environ = argv + 3;
	execvp(argv[end + 1], argv + end + 1);
	err(errno == ENOENT ? 127 : 126, "%s", argv[end + 1]);
}
