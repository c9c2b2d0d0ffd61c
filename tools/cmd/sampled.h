/* SPDX-License-Identifier: GPL-2.0 */
/* What "detpmu sample" remembers about each live thread, by the ids that samples carry. */
#ifndef SAMPLED_H
#define SAMPLED_H

#include <linux/detpmu.h>

#include "debuginfo.h"

/* One program in one process. */
struct sampled_image {
	pid_t own_pid;		/* first: the key */
	pid_t pid;
	unsigned int threads;
	uint64_t generation;	/* the caller's, for when @maps was read */
	struct maps maps;
};

struct sampled_thread {
	pid_t own_tid;		/* first: the key */
	struct sampled_image *image;
	struct detpmu_values last;
};

/* At position 0. @thread is NULL for a new thread, and its old self after an exec. */
struct sampled_thread *sampled_begin(struct sampled_thread *thread,
				     const struct detpmu_state *state);
void sampled_free(struct sampled_thread *thread);
struct sampled_thread *sampled_find(pid_t own_tid);

/* What each event has gained since the thread's last sample. @thread may be NULL. */
struct detpmu_values sampled_deltas(struct sampled_thread *thread, const struct detpmu_values *now);

#endif /* SAMPLED_H */
