// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/detpmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "machine.h"

static const struct machine machines[] = {
	{ "intel", "intel", DETPMU_OBSTACLE_NONE },
	{ "intel-v2", "intel", DETPMU_OBSTACLE_NONE },
	{ "intel-v1", NULL, DETPMU_OBSTACLE_TOO_OLD },
	{ "intel-v6", NULL, DETPMU_OBSTACLE_NOT_EXCLUSIVE },
	{ "amd", "amd", DETPMU_OBSTACLE_NONE },
	{ "amd-legacy", "amd", DETPMU_OBSTACLE_NONE },
	{ "amd-v2", "amd", DETPMU_OBSTACLE_NONE },
	{ "nopmu", NULL, DETPMU_OBSTACLE_NO_PMU },
	{ "power8", "power", DETPMU_OBSTACLE_NONE },
	{ "power9", "power", DETPMU_OBSTACLE_NONE },
	{ "power10", "power", DETPMU_OBSTACLE_NONE },
	{ "g4", "g4", DETPMU_OBSTACLE_NONE },
	{ "g4-7400", NULL, DETPMU_OBSTACLE_ERRATUM },
	{ NULL, NULL, 0 },
};

const struct machine *lab_machine(void)
{
	const char *name = getenv("DETPMU_MACHINE");

	if (!name || !strcmp(name, "kvm"))
		return NULL;
	for (const struct machine *machine = machines; machine->name; machine++)
		if (!strcmp(machine->name, name))
			return machine;
	errx(1, "machine %s is unknown: add it to %s", name, __FILE__);
}

bool lab_quirk(const char *name)
{
	const char *quirks = getenv("DETPMU_QUIRKS") ?: "";

	while (*quirks) {
		size_t length = strcspn(quirks, " ");

		if (length == strlen(name) && !strncmp(quirks, name, length))
			return true;
		quirks += length + !!quirks[length];
	}
	return false;
}

const char *lab_miscount(void)
{
	static const char *const checks[][2] = {
		{ "zen-guest", "lock speculation" },
		{ "irq-counts", "" },
		{ "noisy", "" },
		{ "early-step", "" },
		{ "rep-lost", "REP string" },
		{ "long-rep-lost", "long REP string" },
		{ "cpuid-uncounted", "cpuid" },
		{ "predicated-skip", "branch" },
		{ "dead-stcx", "failed store" },
	};

	for (size_t i = 0; i < sizeof(checks) / sizeof(*checks); i++) {
		if (lab_quirk(checks[i][0]))
			return checks[i][1];
	}
	return NULL;
}

int lab_direct_error(void)
{
	if (lab_machine()->obstacle != DETPMU_OBSTACLE_NONE)
		return -ENODEV;
	return lab_miscount() ? -EDOM : 0;
}

bool lab_can_share(void)
{
	/* perf leaves a G4's branch folding on. */
	return lab_machine()->pmu && strcmp(lab_machine()->pmu, "g4") != 0;
}

bool lab_debug_kernel(void)
{
	return !strcmp(getenv("DETPMU_KERNEL") ?: "", "debug");
}

bool soaking(void)
{
	return !strcmp(getenv("DETPMU_SOAK") ?: "", "1");
}

bool selected(const char *fixture, const char *variant, const char *test)
{
	const char *pattern = getenv("DETPMU_ONLY");
	char name[128];

	snprintf(name, sizeof(name), "%s.%s.%s", fixture, variant, test);
	return !pattern || !fnmatch(pattern, name, FNM_EXTMATCH);
}

static __thread unsigned short random_state[3];
static __thread bool seeded;

/* As srand48() does. */
void random_seed(uint32_t seed)
{
	random_state[0] = 0x330e;
	random_state[1] = seed;
	random_state[2] = seed >> 16;
	seeded = true;
}

uint64_t random_between(uint64_t low, uint64_t high)
{
	uint64_t bits;

	if (!seeded)
		random_seed(strtol(getenv("DETPMU_SEED") ?: "1", NULL, 0));
	bits = (uint64_t)nrand48(random_state) << 31;
	bits |= nrand48(random_state);
	return low + bits % (high - low + 1);
}

uint64_t random_magnitude(uint64_t high)
{
	uint64_t limit = 1ULL << random_between(0, 64 - __builtin_clzll(high));

	return random_between(1, MIN(limit, high));
}
