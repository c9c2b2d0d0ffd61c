// SPDX-License-Identifier: GPL-2.0
/* Whether a search that found nothing has shown anything. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "quit.h"
#include "result.h"
#include "schedule.h"

#define MOST_INEXACT_PERCENT	5

void result_add_reason(struct result *result, const char *format, ...)
{
	const struct detpmu_setting *setting = &result->search->subject->setting;
	va_list arguments;
	char *reason;

	va_start(arguments, format);
	if (vasprintf(&reason, format, arguments) < 0)
		die("out of memory");
	va_end(arguments);
	result->reasons[result->nr_reasons++] = environment_hide(setting, reason);
	free(reason);
}

static void find_reasons(struct result *result)
{
	const struct losses *losses = &result->tally.losses;
	uint64_t tried = result->tally.runs + losses->inexact;

	if (losses->confined)
		result_add_reason(result, "%s", losses->confinement);
	if (losses->stuck)
		result_add_reason(result, "%" PRIu64 " run%s stuck: %s; that may hide a deadlock, so have the test stand in for what it waits for, or leave out --share",
				  losses->stuck, losses->stuck == 1 ? "" : "s", losses->wait);
	if (result->unrepeatable)
		result_add_reason(result, "%" PRIu64 " failure%s did not come again with the same schedule, so something outside the program varies; see to any warning above, or leave out --share",
				  result->unrepeatable, result->unrepeatable == 1 ? "" : "s");
	/* The first run is the measure of all others. */
	if (losses->inexact * 100 > tried * MOST_INEXACT_PERCENT || result->first_inexact)
		result_add_reason(result, "%" PRIu64 " of %" PRIu64 " runs could not be made exactly; try a larger --margin, or --backend step",
				  losses->inexact, tried);
	if (!result->nr_reasons && !result->tally.runs && result->out_of_time)
		result_add_reason(result, "no run ended within --time; allow more");
	if (!result->nr_reasons && !quit_signal() && result->identity.search.count &&
	    !result->identity.program.count)
		result_add_reason(result, "the first run could not be recorded, so this shard cannot be compared with others; run it again, with more --time if it had any");
}

int result_judge(struct result *result)
{
	if (result->found)
		return STATUS_FOUND;
	/* Those that came while a run was traced or repeated were not looked into. */
	if (!result->unrepeatable && !quit_signal())
		result->unrepeatable = result->tally.losses.failures;
	find_reasons(result);
	if (quit_signal())
		return STATUS_SIGNAL_BASE + quit_signal();
	return result->nr_reasons ? STATUS_INCONCLUSIVE : EXIT_SUCCESS;
}

const char *result_verdict(const struct result *result)
{
	if (result->found)
		return "found";
	return result->nr_reasons || quit_signal() ? "inconclusive" : "passed";
}
