/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a session, or dying with the reason. */
#ifndef SESSION_H
#define SESSION_H

#include <detpmu.h>

/* The only clock so far. */
#define SESSION_CLOCK_NAME	"instructions"

/* NULL past the last back end. */
const char *session_backend_name(uint32_t backend);

void session_get_info(struct detpmu_info *info);
struct detpmu_session *session_open(uint32_t backend);

/* Before a program starts: say so if it is going to be stepped for want of a PMU. */
void session_announce_fallback(const struct detpmu_session *session);

#endif /* SESSION_H */
