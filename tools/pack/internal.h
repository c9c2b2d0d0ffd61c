/* SPDX-License-Identifier: GPL-2.0 */
/* What the sources of this folder share. */
#ifndef PACK_INTERNAL_H
#define PACK_INTERNAL_H

#include "file-tree.h"
#include "pack.h"
#include "util.h"

/* The members come in this order, the files in that of their numbers and by their full paths. */
#define MEMBER_SCHEDULE	"schedule"
#define MEMBER_INPUTS	"inputs"
#define MEMBER_FILES	"files"

struct pack {
	const struct options *options;
	bool include_private;
	struct schedule_file file;
	struct file_tree tree;		/* with each file's use as the pack is to have it */
	bool *withheld;			/* likewise, for each variable */
	uint64_t bytes[INPUT_TYPE_LIMIT];	/* of the inputs, by type */
	int schedule, inputs;		/* the members, in memory */
};

/* choose.c */
void pack_choose(struct pack *pack);
bool pack_is_private(uint32_t type);
/* Write the two members. */
void pack_filter(struct pack *pack);

/* archive.c */
void pack_write(const struct pack *pack, int fd);

/* listing.c */
void pack_list(const struct pack *pack);
void pack_try(const struct pack *pack);

#endif /* PACK_INTERNAL_H */
