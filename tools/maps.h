/* SPDX-License-Identifier: GPL-2.0 */
/* Which file lies at an address of a process, from /proc/PID/maps. */
#ifndef MAPS_H
#define MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct mapping {
	uint64_t start, end;
	uint64_t base;		/* where the file's first byte would be */
	const char *file;	/* or "[vdso]" and the like; one pointer per name, never freed */
	bool writable, executable;
};

struct maps {
	struct mapping *at;	/* in order of address */
	size_t count;
	const char *program;
};

/* Read them again. If the process has gone or execed, the last ones stand. */
void maps_read(struct maps *maps, pid_t pid);
/* The executable mapping that holds @address, or NULL. */
const struct mapping *maps_find(const struct maps *maps, uint64_t address);
void maps_free(struct maps *maps);

#endif /* MAPS_H */
