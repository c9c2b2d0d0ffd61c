// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "doubts.h"
#include "scheduled.h"
#include "session.h"

#define DEFAULT_CPUS	4

struct detpmu_session *scheduled_session(const struct options *options, uint32_t clock)
{
	struct detpmu_session *session = session_open(options->backend, clock, NULL, NULL);

	session_announce_fallback(session);
	return session;
}

bool scheduled_defines(const char *entry, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(entry, name, length) && entry[length] == '=';
}

bool scheduled_is_usual(const char *entry)
{
	/* Each by name: ssh passes any LC_* along, so people keep secrets in others. */
	static const char *const always[] = {
		"PATH", "HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_ADDRESS", "LC_COLLATE",
		"LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES", "LC_MONETARY",
		"LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
	};

	for (size_t i = 0; i < ARRAY_SIZE(always); i++) {
		if (scheduled_defines(entry, always[i]))
			return true;
	}
	return false;
}

static bool is_wanted(const struct options *options, const char *entry)
{
	for (size_t i = 0; i < options->nr_variables; i++) {
		if (scheduled_defines(entry, options->variables[i]))
			return true;
	}
	return scheduled_is_usual(entry);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sorted, since shells differ in the order and the program can tell. */
static char **minimal_environment(const struct options *options)
{
	size_t all = 0, count = 0;
	char **entries;

	for (size_t i = 0; i < options->nr_variables; i++) {
		if (!getenv(options->variables[i]))
			message("%s is not set, so --env has nothing to pass on; export it first",
				options->variables[i]);
	}
	while (environ[all])
		all++;
	entries = allocated(calloc(all + 1, sizeof(*entries)));
	for (size_t i = 0; i < all; i++) {
		if (is_wanted(options, environ[i]))
			entries[count++] = environ[i];
	}
	qsort(entries, count, sizeof(*entries), compare_entries);
	return entries;
}

void scheduled_setting(const struct options *options, struct detpmu_setting *setting)
{
	*setting = (struct detpmu_setting){
		.size = sizeof(*setting),
		.argv = options->program,
		.envp = minimal_environment(options),
		.cpus = options->cpus ?: DEFAULT_CPUS,
	};
}

static void warn(const char *text)
{
	message("warning: %s", text);
}

void scheduled_config(const struct options *options, struct detpmu_session *session,
		      struct detpmu_sched_config *config)
{
	*config = (struct detpmu_sched_config){
		.size = sizeof(*config),
		.flags = options->has_margin ? DETPMU_SCHED_MARGIN : 0,
		.session = session,
		.margin = options->margin,
		.warn = warn,
	};
}

const char *scheduled_outcome_name(uint32_t outcome)
{
	static const char *const names[] = {
		[DETPMU_UNDER_WAY] = "under-way",
		[DETPMU_ENDED] = "ended",
		[DETPMU_DEADLOCKED] = "deadlock",
		[DETPMU_DIVERGED] = "diverged",
		[DETPMU_RAN_OUT] = "ran-out",
		[DETPMU_HALTED] = "halted",
		[DETPMU_OVERSHOT] = "overshoot",
		[DETPMU_IN_DOUBT] = "in-doubt",
		[DETPMU_NOT_STARTED] = "not-started",
	};

	return outcome < ARRAY_SIZE(names) ? names[outcome] : "failed";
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
	case DETPMU_NOT_STARTED:
		return summary->status == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
	case DETPMU_IN_DOUBT:
		doubts_explain(summary->doubts);
		return STATUS_FAILED;
	default:
		return STATUS_FAILED;
	}
}
