/* SPDX-License-Identifier: GPL-2.0 */
/* The results of shards, and whether they are all of one search. */
#ifndef MERGE_PARTS_H
#define MERGE_PARTS_H

#include "record.h"

struct part {
	char *origin;		/* FILE:LINE */
	char *details;		/* the records before the summary, as they were */
	struct record summary;
	uint64_t shard, shards, runs, search_ns;
	uint64_t run;		/* of the whole search that failed, from 1; or zero */
};

struct parts {
	struct part *at;
	size_t count;
};

/* Add those in the file. Dies if it has none, or one that is not whole. */
void parts_read(struct parts *parts, const char *path);
/* Sort them by shard. Dies unless they are of one search, and make all of it. */
void parts_check(struct parts *parts);
void parts_free(struct parts *parts);

#endif /* MERGE_PARTS_H */
