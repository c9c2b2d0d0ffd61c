// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "control.h"
#include "schedule.h"
#include "util.h"

#define RECURRING	(DETPMU_DOUBT_ERRATUM | DETPMU_DOUBT_MISMATCH | DETPMU_DOUBT_RETRY | \
			 DETPMU_DOUBT_UNREADABLE)

bool retry_doubts_recur(const struct detpmu_summary *summary)
{
	return summary->doubts & RECURRING;
}

/* The session's margin has grown to cover that skid already. The next may be longer still. */
uint32_t retry_widen(struct detpmu_session *session)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	detpmu_session_profile(session, &profile);
	detpmu_session_widen(session, 2 * profile.margin);
	detpmu_session_profile(session, &profile);
	return profile.margin;
}

/* A back end that was asked for is kept. Stepping does not make code readable. */
bool retry_can_step(const struct execution *exec)
{
	return exec->options->backend == DETPMU_BACKEND_AUTO &&
	       detpmu_session_backend(exec->config.session) != DETPMU_BACKEND_STEP &&
	       !(detpmu_sched_summary(exec->sched)->doubts & DETPMU_DOUBT_UNREADABLE);
}

static void reopen_session(struct execution *exec, uint32_t backend)
{
	uint32_t clock = detpmu_session_clock(exec->config.session);

	margins_keep(exec->config.session);
	detpmu_session_close(exec->config.session);
	exec->config.session = session_open(backend, clock, NULL, NULL);
	session_announce_fallback(exec->config.session);
}

const char *retry_obstacle(const struct options *options, const struct detpmu_journal *journal)
{
	return options->shares ? "what the program has done through --share cannot be taken back" :
				 detpmu_journal_obstacle(journal);
}

bool retry_replay(struct execution *exec)
{
	const struct detpmu_summary summary = *detpmu_sched_summary(exec->sched);
	bool overshot = exec->outcome == DETPMU_OVERSHOT;
	bool futile = retry_doubts_recur(&summary) || exec->attempts >= RETRY_ATTEMPTS;
	uint64_t number = summary.switches + 1;

	if ((!overshot && exec->outcome != DETPMU_IN_DOUBT) || exec->options->has_margin ||
	    signals_told_to_end() || (futile && (overshot || !retry_can_step(exec))))
		return false;
	exec->obstacle = retry_obstacle(exec->options, exec->config.journal);
	if (exec->obstacle)
		return false;

	detpmu_sched_close(exec->sched);
	if (overshot) {
		message("an interrupt came too late for switch %" PRIu64
			"; taking the run again with a margin of %" PRIu32,
			number, retry_widen(exec->config.session));
		return true;
	}
	message("the count for switch %" PRIu64 " is in doubt (%s); taking the run again%s", number,
		doubts_first_name(summary.doubts),
		futile ? " with the step back end, which is exact but very slow" : "");
	reopen_session(exec, futile ? DETPMU_BACKEND_STEP : exec->options->backend);
	return true;
}
