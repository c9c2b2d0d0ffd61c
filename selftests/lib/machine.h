/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests are asked to do, and what they should find, going by the environment. */
#ifndef SELFTESTS_MACHINE_H
#define SELFTESTS_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* What the direct back end must do on a machine of the lab. */
struct machine {
	const char *name;
	const char *pmu;	/* detpmu_info.pmu, where the back end is usable */
	uint32_t obstacle;
};

/* NULL on a real processor. A name that is not in the table ends the process. */
const struct machine *lab_machine(void);
bool lab_quirk(const char *name);

/* A part of the name of the check that this machine's instruction clock must fail, or NULL. */
const char *lab_miscount(void);

/* In the lab, what opening the direct back end must return. */
int lab_direct_error(void);

/* In the lab, whether the shared back end must be usable wherever direct is. */
bool lab_can_share(void);

/* Whether this is the lab's debug kernel, whose checkers make it over ten times slower. */
bool lab_debug_kernel(void);

/* DETPMU_SOAK=1 asks for full sizes. */
bool soaking(void);

/* DETPMU_ONLY, if set, is an extended glob that a test's full name must match. */
bool selected(const char *fixture, const char *variant, const char *test);

/* A number from @low to @high. Each test gets the same sequence from one DETPMU_SEED. */
uint64_t random_between(uint64_t low, uint64_t high);

/* Give the calling thread a sequence of its own. */
void random_seed(uint32_t seed);

/* From 1 to @high, with every order of magnitude about as likely. */
uint64_t random_magnitude(uint64_t high);

#endif /* SELFTESTS_MACHINE_H */
