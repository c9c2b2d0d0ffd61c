/* SPDX-License-Identifier: MIT */
/* Making the text of a file in /proc or /sys. */
#ifndef SCHED_PROC_H
#define SCHED_PROC_H

#include <stdio.h>

#include "virt.h"

#define NS_PER_JIFFY	(NS_PER_SECOND / 100)
#define MEMORY_KIB	(4UL << 20)
/* Of every process. The smallest has more than this mapped, in its stack alone. */
#define RESIDENT_KIB	128UL

struct proc_read {
	struct thread *thread;
	const char *path;	/* as the program has it */
	char source[64];	/* where we read the kernel's own text */
	FILE *in, *out;
	char *line;
	size_t room;
};

/* These numbers are stored. */
enum {
	SOURCE_CPUINFO = 1,
	SOURCE_MEMINFO,
	SOURCE_MOUNTS,
	SOURCE_MOUNTINFO,
	SOURCE_CGROUPS,
	SOURCE_OWN_CGROUP,
};

struct proc_file {
	const char *pattern;	/* for fnmatch(3), with FNM_EXTMATCH */
	void (*write)(struct proc_read *read);
	const char *text;	/* in place of @write */
	uint32_t source;	/* if not zero, the text differs between machines, and is stored */
};

/* Each ends with a row that has no pattern. */
extern const struct proc_file sched_machine_files[], sched_task_files[];

/* The next line of the kernel's text, or NULL. */
char *sched_proc_line(struct proc_read *read);

/* A line "KEY: VALUE". A list ends with one that has no key. */
struct proc_field {
	const char *key;
	const char *value;	/* with the spaces before it */
};

/* Copy @line, but with the value that @fields have for its key, if any. */
void sched_put_field(FILE *out, const char *line, const struct proc_field *fields);

/* All the CPUs, as "0-3" and as "f". */
void sched_put_cpu_list(struct proc_read *read);
void sched_put_cpu_mask(struct proc_read *read);

/* proc-maps.c */
void sched_put_maps(struct proc_read *read);

/* proc.c */
/* NULL if the file at @path is read as the kernel has it. */
const struct proc_file *sched_proc_file(struct thread *thread, const char *path);
/* The text for a read of the open @file. It stays the same until a read starts @anew. */
const char *sched_proc_text(struct thread *thread, const struct proc_file *kind,
			    const struct detpmu_file *file, const char *path, bool anew);

#endif /* SCHED_PROC_H */
