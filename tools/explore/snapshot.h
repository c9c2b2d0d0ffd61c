/* SPDX-License-Identifier: GPL-2.0 */
/* Which words of a program's data, and of one thread's stack, have changed since last time. */
#ifndef EXPLORE_SNAPSHOT_H
#define EXPLORE_SNAPSHOT_H

#include <detpmu-sched.h>
#include <stdbool.h>

struct snapshot {
	struct region *at;
	size_t count;
};

void snapshot_take(struct snapshot *snapshot, const struct detpmu_thread_info *thread);

/* Report each changed 32-bit word, but for those in pages where many are, and take it anew. */
void snapshot_compare(struct snapshot *snapshot, const struct detpmu_thread_info *thread,
		      void (*changed)(void *data, uint64_t address, bool on_stack), void *data);

void snapshot_free(struct snapshot *snapshot);

#endif /* EXPLORE_SNAPSHOT_H */
