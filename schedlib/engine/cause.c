// SPDX-License-Identifier: MIT
/* What is known of why a replay has diverged. */
#include <stdio.h>
#include <string.h>

#include "engine.h"

void sched_add_advice(struct detpmu_sched *sched, const char *advice)
{
	size_t length = strlen(sched->message);

	if (advice && sched->outcome == DETPMU_DIVERGED)
		snprintf(sched->message + length, sizeof(sched->message) - length, "\n  %s",
			 advice);
}

static bool has_filler(const struct detpmu_setting *setting)
{
	bool filled = false;

	for (size_t i = 0; setting->withheld && setting->envp[i]; i++) {
		const char *value = setting->withheld[i] ? strchr(setting->envp[i], '=') + 1 : "";

		if (value[strspn(value, SCHEDULE_FILLER)])
			return false;
		filled |= *value != '\0';
	}
	return filled;
}

void sched_name_cause(struct detpmu_sched *sched)
{
	static const char *const missed[NR_MISSED] = {
		[MISSED_STREAM] = "from stdin or another descriptor that it was given",
		[MISSED_TERMINAL] = "from the terminal",
		[MISSED_NETWORK] = "from the network",
		[MISSED_PROC] = "from /proc or /sys",
		[MISSED_DATE] = "the date",
		[MISSED_ENTROPY] = "random bytes",
	};
	char line[256];

	if (*sched->cause)
		sched_add_advice(sched, sched->cause);
	else if (sched->outcome == DETPMU_DIVERGED && sched->config.astray && !sched->ahead)
		sched->config.astray(sched->config.data, sched, sched->expected.thread);
	if (has_filler(&sched->setting))
		sched_add_advice(sched, "the inputs are missing, so each withheld variable had only filler");
	for (int what = 0; sched->setting.inputs && what < NR_MISSED; what++) {
		snprintf(line, sizeof(line), "the program has read %s, and that input is missing",
			 missed[what]);
		if (sched->missed & 1U << what)
			sched_add_advice(sched, line);
	}
}
