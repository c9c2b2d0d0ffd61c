// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "control.h"
#include "margin.h"
#include "util.h"

void overshoots_add(struct overshoots *overshoots, uint64_t size, uint64_t margin)
{
	overshoots->count++;
	overshoots->worst = MAX(overshoots->worst, size);
	overshoots->needed = MAX(overshoots->needed, margin + size);
}

bool overshoots_explain(const struct overshoots *overshoots, const char *things,
			const struct detpmu_session *session)
{
	if (!overshoots->count)
		return false;
	message("overshoot at %ju of the %s, by up to %ju %s: %s; run again with --margin %ju",
		(uintmax_t)overshoots->count, things, (uintmax_t)overshoots->worst,
		session_clock_name(detpmu_session_clock(session)),
		"the interrupt came later than the margin allows",
		(uintmax_t)safer_margin(session, overshoots->needed));
	return true;
}
