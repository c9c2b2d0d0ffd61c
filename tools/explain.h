/* SPDX-License-Identifier: GPL-2.0 */
/* Why a session, or its fast back end, cannot be had, and what to do about it. */
#ifndef EXPLAIN_H
#define EXPLAIN_H

#include <linux/detpmu.h>
#include <stddef.h>

#define EXPLAIN_MAX_OBSTACLES	4

struct explanation {
	const char *name;	/* stable, for JSON */
	const char *cause;
	const char *fix;
};

/* @error is from detpmu_get_info(), detpmu_session_open() or detpmu_session_fallback(). */
struct explanation explain(int error);

/* The same, for a session that was to use the shared back end. */
struct explanation explain_shared(int error);

/* Who holds the counters that are not free. All NULL for nobody. */
struct explanation explain_holder(const struct detpmu_info *info);

/* All that stands in the way and shows without calibrating. Needs no module. */
size_t explain_machine(struct explanation found[EXPLAIN_MAX_OBSTACLES]);

#endif /* EXPLAIN_H */
