// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "control.h"
#include "schedule.h"
#include "util.h"

#define DEFAULT_CPUS	4

struct detpmu_session *scheduled_session(const struct options *options, uint32_t clock)
{
	struct detpmu_session *session = session_open(options->backend, clock, NULL, NULL);

	session_announce_fallback(session);
	return session;
}

void scheduled_setting(const struct options *options, struct detpmu_setting *setting)
{
	*setting = (struct detpmu_setting){
		.size = sizeof(*setting),
		.argv = options->program,
		.cpus = options->cpus ?: DEFAULT_CPUS,
	};
	environment_take(options, setting);
}

unsigned int scheduled_file_flags(const struct options *options)
{
	return options->variables.count ? OUTFILE_PRIVATE : 0;
}

char *scheduled_companion(const char *path, const char *suffix)
{
	char *name = outfile_companion(path, suffix);

	if (!name && strcmp(path, "/dev/null") != 0)
		message("%s is not a regular file, so no %s file is kept beside it", path, suffix);
	return name;
}

/* Once, however many runs there are. */
static void warn(const char *text)
{
	static DECLARE_LIST(char *, said);

	list_for_each(earlier, &said) {
		if (!strcmp(*earlier, text))
			return;
	}
	list_add(&said, allocated(strdup(text)));
	message("warning: %s", text);
}

void scheduled_config(const struct options *options, struct detpmu_session *session,
		      struct detpmu_sched_config *config)
{
	*config = (struct detpmu_sched_config){
		.size = sizeof(*config),
		.flags = DETPMU_SCHED_PLAN | (options->has_margin ? DETPMU_SCHED_MARGIN : 0),
		.session = session,
		.margin = options->margin,
		.warn = warn,
	};
}

int scheduled_explain(const struct detpmu_sched *sched, uint32_t outcome)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(sched);

	if (outcome == DETPMU_ENDED)
		return exit_status(summary->status);

	message("%s", detpmu_sched_message(sched));
	switch (outcome) {
	case DETPMU_DEADLOCKED:
		return STATUS_DEADLOCK;
	case DETPMU_CONFINED:
		return STATUS_INCONCLUSIVE;
	case DETPMU_NOT_STARTED:
		return summary->status == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
	case DETPMU_IN_DOUBT:
		doubts_explain(summary->doubts);
		return STATUS_FAILED;
	default:
		return STATUS_FAILED;
	}
}
