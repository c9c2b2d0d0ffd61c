/* SPDX-License-Identifier: GPL-2.0 */
/* Random requests to the module, most of which it accepts in some state. Async-signal-safe. */
#ifndef SELFTESTS_REQUESTS_H
#define SELFTESTS_REQUESTS_H

#include <linux/detpmu.h>
#include <stdbool.h>
#include <stdint.h>

#include "machine.h"

/* What the caller knows of a descriptor. Any of it may be out of date. */
struct surroundings {
	uint32_t backend;		/* the one to ask for, most of the time */
	uint32_t id;			/* of a vacant thread */
	int queue;			/* a descriptor */
	struct detpmu_profile profile;	/* a calibrated one */
	struct detpmu_state state;
	uint64_t call_site;		/* of a system call instruction in the thread */
	void *buffer;			/* REQUEST_BUFFER bytes, then a page with no access */
};

#define REQUEST_BUFFER	65536

union request {
	uint32_t words[sizeof(struct detpmu_vectors) / sizeof(uint32_t)];
	struct detpmu_cpu cpu;
	struct detpmu_setup setup;
	struct detpmu_profile profile;
	struct detpmu_create create;
	struct detpmu_attach attach;
	struct detpmu_group group;
	struct detpmu_sampling sampling;
	struct detpmu_exits exits;
	struct detpmu_run run;
	struct detpmu_set_regs set_regs;
	struct detpmu_memory memory;
	struct detpmu_arm arm;
	struct detpmu_call call;
	struct detpmu_file file;
	struct detpmu_vectors vectors;
	struct detpmu_queue_config queue;
	struct detpmu_register registration;
	struct detpmu_run_queue run_queue;
};

static inline bool one_in(unsigned int chances)
{
	return random_between(1, chances) == 1;
}

#define ANY_OF(array)	((array)[random_between(0, sizeof(array) / sizeof(*(array)) - 1)])

/* Fill in @request, and return the ioctl's argument. */
unsigned long request_make(union request *request, unsigned long number,
			   const struct surroundings *known);

/* A turn for the thread of that number in a queue, with one word wrong now and then. */
void request_make_turn(struct detpmu_planned_turn *turn, uint32_t thread,
		       const struct surroundings *known);

/* Make one word of it wrong, or the argument itself. Returns the argument. */
unsigned long request_spoil(union request *request, unsigned long number, unsigned long argument);

#endif /* SELFTESTS_REQUESTS_H */
