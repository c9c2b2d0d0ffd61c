/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUARDED_H
#define GUARDED_H

#include "subject.h"

#define NR_ARGUMENTS	6
#define MAX_BUFFER	256

/* Of a buffer. */
#define REQUIRED	1	/* with NULL in its place, the call would wait for long */
#define VARIES		2	/* which of its own bytes change depends on the time or on chance */
#define INDIRECT	4	/* the argument is an iovec that names it, in two pieces */
#define COUNTS_DOWN	8	/* it VARIES if the call fails */
#define FIRST_IS_ZERO	16	/* an int, in place of the fill */

/* With a size it is a buffer, which starts as @content or else as the fill. */
struct argument {
	long value;
	size_t size;
	const void *content;
	unsigned int flags;
};

struct trial {
	const char *name;
	long nr;
	struct argument arguments[NR_ARGUMENTS];
	void (*before)(void);
	bool result_varies;	/* unless it is an error */
};

struct family {
	const char *name;
	const struct trial *trials;	/* up to one with no name */
};

extern const struct family families[];

/* Make the descriptors, timers and files that the trials name. */
void prepare_trials(void);
/* Undo what any before() may have left. */
void clean_up_trial(void);

#endif /* GUARDED_H */
