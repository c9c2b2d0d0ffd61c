// SPDX-License-Identifier: GPL-2.0
#include <linux/detpmu.h>
#include <stddef.h>

#include "control.h"
#include "output.h"

struct doubt {
	uint32_t bit;
	bool failure;		/* of detpmu, as opposed to a limit that the program met */
	const char *name;
	const char *cause;
	const char *fix;
};

static const struct doubt known[] = {
	{ DETPMU_DOUBT_UNCALIBRATED, false, "uncalibrated",
	  "a thread ran on a core type that is not calibrated",
	  "keep the program from changing its CPU affinity, or use --backend step" },
	{ DETPMU_DOUBT_MISMATCH, true, "mismatch",
	  "the counter and the steps disagreed, so this PMU miscounts some instruction",
	  "use --backend step" },
	{ DETPMU_DOUBT_LOST, true, "lost",
	  "the counters were taken away during the run",
	  "end other users of the PMU and run again" },
	{ DETPMU_DOUBT_UNREADABLE, false, "unreadable",
	  "a thread was stepped through code that cannot be read",
	  "map that code readable" },
	{ DETPMU_DOUBT_RETRY, false, "retry",
	  "a conditional store failed, so another run may count differently",
	  "keep threads that share atomics on one CPU with taskset" },
	{ DETPMU_DOUBT_FAR, false, "far",
	  "a thread made a far jump, call or return, which the PMU takes for an interrupt",
	  "use --backend step" },
	{ DETPMU_DOUBT_ERRATUM, false, "erratum",
	  "a thread ran x87 code, which this processor miscounts",
	  "use --clock branches or --backend step" },
	{ DETPMU_DOUBT_DRIFT, true, "drift",
	  "a counter stopped or jumped during the run, as when a hypervisor takes it",
	  "run again, or use --backend step" },
	{ DOUBT_DETACHED, false, "detached",
	  "a part of the program ran free and was not counted",
	  "see the earlier message on that thread" },
};

static const struct doubt unknown = {
	0, true, "unknown", "the module gave a reason that is new to this detpmu", "update it"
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

const char *doubts_first_name(uint32_t doubts)
{
	return take(&doubts)->name;
}

void doubts_text(uint32_t doubts)
{
	while (doubts) {
		report_text(take(&doubts)->name);
		if (doubts)
			report_text(", ");
	}
}

void doubts_json(uint32_t doubts)
{
	json_array("doubts");
	while (doubts)
		json_string(NULL, take(&doubts)->name);
	json_array_end();
}

bool doubts_explain(uint32_t doubts)
{
	bool failure = false;

	while (doubts) {
		const struct doubt *doubt = take(&doubts);

		message("not exact (%s): %s; %s", doubt->name, doubt->cause, doubt->fix);
		failure |= doubt->failure;
	}
	return failure;
}
