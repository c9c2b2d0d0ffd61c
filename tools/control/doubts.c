// SPDX-License-Identifier: GPL-2.0
#include <detpmu.h>
#include <stddef.h>

#include "control.h"
#include "output.h"

struct doubt {
	uint32_t bit;
	bool failure;		/* of detpmu, as opposed to a limit that the program met */
	const char *cause;
	const char *fix;
};

static const struct doubt known[] = {
	{ DETPMU_DOUBT_UNCALIBRATED, false,
	  "a thread ran on a core type that is not calibrated",
	  "keep the program from changing its CPU affinity, or use --backend step" },
	{ DETPMU_DOUBT_MISMATCH, true,
	  "the counter and the steps disagreed, so this PMU miscounts some instruction",
	  "use --backend step" },
	{ DETPMU_DOUBT_LOST, true,
	  "the counters were taken away during the run",
	  "end other users of the PMU and run again" },
	{ DETPMU_DOUBT_UNREADABLE, false,
	  "a thread was stepped through code that cannot be read",
	  "map that code readable" },
	{ DETPMU_DOUBT_RETRY, false,
	  "a conditional store failed, so another run may count differently",
	  "keep threads that share atomics on one CPU with taskset" },
	{ DETPMU_DOUBT_FAR, false,
	  "a thread made a far jump, call or return, which the PMU takes for an interrupt",
	  "use --backend step" },
	{ DETPMU_DOUBT_ERRATUM, false,
	  "a thread ran x87 code, which this processor miscounts",
	  "use --clock branches or --backend step" },
	{ DETPMU_DOUBT_DRIFT, true,
	  "a counter stopped or jumped during the run, as when a hypervisor takes it",
	  "run again, or use --backend step" },
	{ DOUBT_DETACHED, false,
	  "a part of the program ran free and was not counted",
	  "see the earlier message on that thread" },
};

static const struct doubt unknown = {
	0, true, "the module gave a reason that is new to this detpmu", "update it"
};

/* Remove one doubt from @doubts, which is not zero, and describe it. */
static const struct doubt *take(uint32_t *doubts)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (*doubts & known[i].bit) {
			*doubts &= ~known[i].bit;
			return &known[i];
		}
	}
	*doubts = 0;
	return &unknown;
}

static const char *name_of(const struct doubt *doubt)
{
	if (doubt->bit == DOUBT_DETACHED)
		return detpmu_exit_name(DETPMU_EXIT_DETACHED);
	return detpmu_doubt_name(doubt->bit) ?: "unknown";
}

const char *doubts_first_name(uint32_t doubts)
{
	return name_of(take(&doubts));
}

void doubts_text(uint32_t doubts)
{
	while (doubts) {
		report_text(name_of(take(&doubts)));
		if (doubts)
			report_text(", ");
	}
}

void doubts_json(uint32_t doubts)
{
	json_array("doubts");
	while (doubts)
		json_string(NULL, name_of(take(&doubts)));
	json_array_end();
}

bool doubts_explain(uint32_t doubts)
{
	bool failure = false;

	while (doubts) {
		const struct doubt *doubt = take(&doubts);

		message("not exact (%s): %s; %s", name_of(doubt), doubt->cause, doubt->fix);
		failure |= doubt->failure;
	}
	return failure;
}
