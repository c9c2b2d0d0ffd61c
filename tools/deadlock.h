/* SPDX-License-Identifier: GPL-2.0 */
/* What each thread of a deadlocked run waits for, and where. */
#ifndef DEADLOCK_H
#define DEADLOCK_H

#include <detpmu-sched.h>

/* Before the run is closed: add that to the report, as lines or as the array "waiting". */
void deadlock_text(const struct detpmu_sched *sched);
void deadlock_json(const struct detpmu_sched *sched);

#endif /* DEADLOCK_H */
