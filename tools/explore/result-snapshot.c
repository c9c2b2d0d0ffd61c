// SPDX-License-Identifier: GPL-2.0
/* Where the runs of a search have started, in text and in JSON. */
#include <inttypes.h>

#include "output.h"
#include "result.h"

static struct detpmu_snapshot_info info_of(const struct result *result)
{
	const struct detpmu_snapshot *snapshot = result->search->subject->snapshot;

	return snapshot ? *detpmu_snapshot_info(snapshot) : (struct detpmu_snapshot_info){ 0 };
}

/* Only what makes a search slower than it could be is worth a line. */
void result_snapshot_text(const struct result *result)
{
	struct detpmu_snapshot_info info = info_of(result);

	if (!info.obstacle || result->sequential)
		return;
	if (info.ticks)
		report_printf("Runs start from a snapshot at tick %" PRIu64 " and no later: ",
			      info.ticks);
	else
		report_text("Runs start from the exec, not from a snapshot: ");
	text_report(info.obstacle);
	report_text(".\n");
}

void result_snapshot_json(const struct result *result)
{
	struct detpmu_snapshot_info info = info_of(result);

	json_unsigned("snapshot_ticks", info.ticks);
	json_string("snapshot_obstacle", info.obstacle);
}
