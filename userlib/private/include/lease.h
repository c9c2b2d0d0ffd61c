/* SPDX-License-Identifier: MIT */
/* What libdetpmu-sched needs of a session, for as long as a run has it. */
#ifndef DETPMU_LEASE_H
#define DETPMU_LEASE_H

#include <detpmu.h>
#include <stdbool.h>

/* Returns false if this process has it leased. A close is put off until the lease ends. */
bool detpmu_lease_begin(struct detpmu_session *session);
void detpmu_lease_end(struct detpmu_session *session);

/* The capacity of its ring of steps, or zero. */
uint32_t detpmu_lease_steps(const struct detpmu_session *session);

#endif /* DETPMU_LEASE_H */
