/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a session, or dying with the reason. */
#ifndef SESSION_H
#define SESSION_H

#include <detpmu.h>
#include <stdbool.h>

#include "events.h"

/* Each is NULL past the last. */
const char *session_backend_name(uint32_t backend);
const char *session_clock_name(uint32_t clock);

void session_get_info(struct detpmu_info *info);

/*
 * Open a session that counts @group, which may be NULL. Returns NULL if an event
 * was refused, and dies on any other failure.
 */
struct detpmu_session *session_try(uint32_t backend, uint32_t clock, struct detpmu_group *group);

/* The same for all of @events, which may be NULL. @fewer is as for refusal_explain(). */
struct detpmu_session *session_open(uint32_t backend, uint32_t clock, const struct events *events,
				    const char *fewer);

/* Before a program starts: say so if it is going to be stepped for want of a PMU. */
void session_announce_fallback(const struct detpmu_session *session);

/* End a text record with "clock NAME, back end NAME", or a JSON one with those keys. */
void session_name_text(const struct detpmu_session *session);
void session_name_json(const struct detpmu_session *session);

/* On the branch clock, add a position's "since". */
void session_since_json(const struct detpmu_session *session, uint64_t since);

#endif /* SESSION_H */
