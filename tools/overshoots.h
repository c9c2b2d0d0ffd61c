/* SPDX-License-Identifier: GPL-2.0 */
/* A run's overshoots, and the margin that would have prevented them. */
#ifndef OVERSHOOTS_H
#define OVERSHOOTS_H

#include <detpmu.h>
#include <stdbool.h>

struct overshoots {
	uint64_t count;
	uint64_t worst;
	uint64_t needed;
};

void overshoots_add(struct overshoots *overshoots, uint64_t size, uint64_t margin);

/* If there were any among the @things, say so with the fix, and return true. */
bool overshoots_explain(const struct overshoots *overshoots, const char *things,
			const struct detpmu_session *session);

#endif /* OVERSHOOTS_H */
