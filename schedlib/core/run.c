// SPDX-License-Identifier: MIT
/* A run's outcome and warnings, and the parts of it that other folders own. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "errors.h"
#include "state.h"

#define MAX_WARNINGS	64

void sched_end(struct detpmu_sched *sched, uint32_t outcome, const char *format, ...)
{
	va_list arguments;

	if (sched->outcome)
		return;
	sched->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(sched->message, sizeof(sched->message), format, arguments);
	va_end(arguments);
}

void sched_fail(struct detpmu_sched *sched, const char *doing, int err)
{
	sched_end(sched, DETPMU_FAILED, "cannot %s: %s%s", doing, strerror(-err),
		  err == -EMFILE ? "; each thread takes a descriptor, so raise ulimit -Hn" : "");
}

void sched_diverge_at_call(struct thread *thread, const char *format, ...)
{
	struct detpmu_sched *sched = thread->sched;
	va_list arguments;
	char rest[512];

	va_start(arguments, format);
	vsnprintf(rest, sizeof(rest), format, arguments);
	va_end(arguments);
	sched_end(sched, DETPMU_DIVERGED,
		  "diverged at switch %" PRIu64 ": thread %u calls %s at %" PRIu64 ", %s",
		  sched->summary.switches + 1, thread->id, sched->rules[thread->call.nr]->name,
		  thread->info.count, rest);
}

bool sched_has_ended(const struct detpmu_sched *sched)
{
	return sched->outcome;
}

bool sched_is_over(struct detpmu_sched *sched)
{
	/* The schedule is to have every turn that has run. */
	if (sched->halting && !sched->ahead)
		sched_end(sched, DETPMU_HALTED, "the run was halted");
	return sched->outcome;
}

void *sched_alloc(struct detpmu_sched *sched, size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		sched_fail(sched, "allocate memory", -ENOMEM);
	return memory;
}

void sched_warn(struct detpmu_sched *sched, const char *format, ...)
{
	__auto_type warnings = &sched->warnings;
	va_list arguments;
	char text[512];
	char *copy;

	if (!sched->config.warn || warnings->count == MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	for (size_t i = 0; i < warnings->count; i++) {
		if (!strcmp(warnings->at[i], text))
			return;
	}
	sched->config.warn(text);
	copy = strdup(text);
	if (copy && !sched_append(sched, warnings, copy))
		free(copy);
	if (warnings->count == MAX_WARNINGS)
		sched->config.warn("there may be more such warnings");
}

const struct detpmu_summary *detpmu_sched_summary(const struct detpmu_sched *sched)
{
	return is_null(sched) ? NULL : &sched->summary;
}

const char *detpmu_outcome_name(uint32_t outcome)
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
		[DETPMU_FAILED] = "failed",
		[DETPMU_CONFINED] = "confined",
		[DETPMU_STUCK] = "stuck",
		[DETPMU_AGAIN] = "again",
	};

	return outcome < sizeof(names) / sizeof(*names) ? names[outcome] : NULL;
}

struct pinned *sched_pinned(const struct detpmu_sched *sched)
{
	return sched->pinned;
}

const struct detpmu_setting *sched_setting(const struct detpmu_sched *sched)
{
	return &sched->setting;
}

struct detpmu_sandbox *sched_sandbox(const struct detpmu_sched *sched)
{
	return sched->config.sandbox;
}

struct network *sched_network(struct detpmu_sched *sched)
{
	return sched->network;
}

struct loopback *sched_loopback(struct detpmu_sched *sched)
{
	return &sched->loopback;
}
