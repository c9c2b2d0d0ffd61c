/* SPDX-License-Identifier: GPL-2.0 */
/* What the shards of one search must have in common, in lines that "detpmu merge" compares. */
#ifndef EXPLORE_SHARD_H
#define EXPLORE_SHARD_H

#include "explore.h"
#include "subject.h"

/* No line has a withheld value. */
struct lines {
	char **at;
	size_t count;
};

struct shard_identity {
	struct lines search;	/* the options and the environment */
	struct lines program;	/* the files that the first run reads; none if it has not ended */
};

/* This takes @first, the first run, again. */
void shard_identify(struct shard_identity *identity, const struct request *request,
		    struct subject *subject, const struct run *first);
void shard_identity_free(struct shard_identity *identity);

/* Keys of the summary. */
void shard_json(const struct shard_identity *identity, const struct shard *shard);

#endif /* EXPLORE_SHARD_H */
