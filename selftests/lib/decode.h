/* SPDX-License-Identifier: GPL-2.0 */
/* The events that a machine instruction should cause, going by its encoding alone. */
#ifndef SELFTESTS_DECODE_H
#define SELFTESTS_DECODE_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stdint.h>

#define DECODE_BYTES	8
#define EVENT_BIT(name)	(1U << DETPMU_EVENT_##name)

#define BRANCH_EVENTS	\
	(EVENT_BIT(BRANCHES) | EVENT_BIT(BRANCHES_TAKEN) | EVENT_BIT(BRANCHES_CONDITIONAL))

#ifdef __x86_64__
#define DECODED_EVENTS	(EVENT_BIT(INSTRUCTIONS) | BRANCH_EVENTS)
#define TICK_EVENT	DETPMU_EVENT_BRANCHES_CONDITIONAL
#else
/* Loads and stores only of general registers. */
#define DECODED_EVENTS	\
	(EVENT_BIT(INSTRUCTIONS) | BRANCH_EVENTS | EVENT_BIT(LOADS) | EVENT_BIT(STORES))
#define TICK_EVENT	DETPMU_EVENT_BRANCHES
#endif

/* A subset of DECODED_EVENTS. @advance is the next instruction's address less this one's. */
uint32_t decode_events(const uint8_t code[DECODE_BYTES], int64_t advance);

/* False only for instructions that are known to keep to the registers. */
bool decode_may_access(const uint8_t code[DECODE_BYTES]);

#endif /* SELFTESTS_DECODE_H */
