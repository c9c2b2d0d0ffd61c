/* SPDX-License-Identifier: MIT */
/* The container of a schedule's inputs: typed records in zstd frames. */
#ifndef SCHED_INPUTS_H
#define SCHED_INPUTS_H

#include <stdint.h>

#define INPUTS_MAGIC		"detpmu inputs\n"
/* No frame refers further back than two to this power, so a reader needs little memory. */
#define INPUTS_MAX_WINDOW_LOG	23

/* Before each record's bytes, little-endian. */
struct record_head {
	uint32_t type;
	uint32_t source;
	uint32_t length;
};

#endif /* SCHED_INPUTS_H */
