/* SPDX-License-Identifier: GPL-2.0 */
/* Why a session, or its fast back end, cannot be had, and what to do about it. */
#ifndef EXPLAIN_H
#define EXPLAIN_H

struct explanation {
	const char *name;	/* stable, for JSON */
	const char *cause;
	const char *fix;
};

/* @error is from detpmu_get_info(), detpmu_session_open() or detpmu_session_fallback(). */
struct explanation explain(int error);

#endif /* EXPLAIN_H */
