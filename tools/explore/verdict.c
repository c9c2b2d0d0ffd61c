// SPDX-License-Identifier: GPL-2.0
/* Whether a search that found nothing has shown anything. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "outcome.h"
#include "quit.h"

#define STATUS_FOUND		1
#define MOST_INEXACT_PERCENT	5

static PRINTF(2, 3) void add_reason(struct outcome *outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vasprintf(&outcome->reasons[outcome->nr_reasons++], format, arguments) < 0)
		die("out of memory");
	va_end(arguments);
}

static void find_reasons(struct outcome *outcome)
{
	const struct losses *losses = &outcome->tally.losses;
	uint64_t tried = outcome->tally.runs + losses->inexact;

	if (losses->confined)
		add_reason(outcome, "%s", losses->confinement);
	if (losses->stuck)
		add_reason(outcome, "%" PRIu64 " run%s stuck: %s; that may hide a deadlock, so have the test stand in for what it waits for, or leave out --share",
			   losses->stuck, losses->stuck == 1 ? "" : "s", losses->wait);
	if (outcome->unrepeatable)
		add_reason(outcome, "%" PRIu64 " failure%s did not come again with the same schedule, so something outside the program varies; see to any warning above, or leave out --share",
			   outcome->unrepeatable, outcome->unrepeatable == 1 ? "" : "s");
	/* The first run is the measure of all others. */
	if (losses->inexact * 100 > tried * MOST_INEXACT_PERCENT || outcome->first_inexact)
		add_reason(outcome, "%" PRIu64 " of %" PRIu64 " runs could not be made exactly; try a larger --margin, or --backend step",
			   losses->inexact, tried);
	if (!outcome->nr_reasons && !outcome->tally.runs && outcome->out_of_time)
		add_reason(outcome, "no run ended within --time; allow more");
}

int outcome_judge(struct outcome *outcome)
{
	if (outcome->found)
		return STATUS_FOUND;
	/* Those that came while a run was traced or repeated were not looked into. */
	if (!outcome->unrepeatable && !quit_signal())
		outcome->unrepeatable = outcome->tally.losses.failures;
	find_reasons(outcome);
	if (quit_signal())
		return STATUS_SIGNAL_BASE + quit_signal();
	return outcome->nr_reasons ? STATUS_INCONCLUSIVE : EXIT_SUCCESS;
}

const char *outcome_verdict(const struct outcome *outcome)
{
	if (outcome->found)
		return "found";
	return outcome->nr_reasons || quit_signal() ? "inconclusive" : "passed";
}
