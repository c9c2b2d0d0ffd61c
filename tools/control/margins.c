// SPDX-License-Identifier: GPL-2.0
/* The user's cache has a file for each CPU model, back end and clock. It holds one number. */
#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control.h"

#define NAME_SIZE	128

/* Of the latest session. */
static uint32_t first_margin;

/* Takes over @parent. Under sudo the cache may be another user's, and is then left alone. */
static int enter(int parent, const char *name, bool makes)
{
	struct stat status;
	int fd = -1;

	if (!makes || (!fstat(parent, &status) && status.st_uid == geteuid())) {
		if (makes)
			mkdirat(parent, name, 0700);
		fd = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	close(parent);
	return fd;
}

static int open_cache(bool makes)
{
	const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	int fd = -1;

	if (cache && *cache == '/') {
		if (makes)
			mkdir(cache, 0700);
		fd = open(cache, O_PATH | O_DIRECTORY | O_CLOEXEC);
	} else if (home && *home == '/') {
		fd = enter(open(home, O_PATH | O_DIRECTORY | O_CLOEXEC), ".cache", makes);
	}
	return enter(fd, "detpmu", makes);
}

static void name_file(const struct detpmu_session *session, char name[NAME_SIZE])
{
	struct detpmu_info info = { .size = sizeof(info) };

	detpmu_get_info(&info);
	snprintf(name, NAME_SIZE, "margin-%s-%s-%s-%s", info.pmu, info.model,
		 session_backend_name(detpmu_session_backend(session)),
		 session_clock_name(detpmu_session_clock(session)));
	for (char *c = name; *c; c++)
		*c = isalnum((unsigned char)*c) ? *c : '-';
}

/* Zero if the file is missing or damaged. */
static uint32_t read_margin(int cache, const char *name)
{
	int fd = openat(cache, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	char text[16] = "", *end = text;
	unsigned long margin = 0;

	if (fd < 0)
		return 0;
	if (read(fd, text, sizeof(text) - 1) > 0)
		margin = strtoul(text, &end, 10);
	close(fd);
	return end[strspn(end, "\r\n")] || margin > DETPMU_MAX_LEARNED_MARGIN ? 0 : margin;
}

static bool write_margin(int cache, const char *name, uint32_t margin)
{
	char temporary[NAME_SIZE + 16];
	bool written;
	int fd;

	snprintf(temporary, sizeof(temporary), "%s.%d", name, getpid());
	fd = openat(cache, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	written = dprintf(fd, "%u\n", margin) > 0;
	written = !close(fd) && written && !renameat(cache, temporary, cache, name);
	if (!written)
		unlinkat(cache, temporary, 0);
	return written;
}

static struct detpmu_profile profile_of(const struct detpmu_session *session)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	detpmu_session_profile(session, &profile);
	return profile;
}

void margins_recall(struct detpmu_session *session)
{
	int cache = open_cache(false);
	char name[NAME_SIZE];

	if (cache >= 0) {
		name_file(session, name);
		detpmu_session_widen(session, read_margin(cache, name));
		close(cache);
	}
	first_margin = profile_of(session).margin;
}

bool margins_keep(const struct detpmu_session *session)
{
	uint32_t skid = profile_of(session).max_skid;
	/* The tail is long, and the session may have seen little of it. */
	uint32_t margin = MIN(2 * skid, DETPMU_MAX_LEARNED_MARGIN);
	int cache = skid > first_margin ? open_cache(true) : -1;
	char name[NAME_SIZE];
	bool kept;

	if (cache < 0)
		return false;
	name_file(session, name);
	kept = read_margin(cache, name) >= margin || write_margin(cache, name, margin);
	close(cache);
	return kept;
}
