// SPDX-License-Identifier: GPL-2.0
/* Where a run fails: at the last crash of any of its processes, or else at its last exit. */
#include <signal.h>
#include <stdio.h>

#include "replica.h"

static bool is_crash(const char *note)
{
	long number;

	if (!scan_text(&note, "signal "))
		return false;
	number = strtol(note, NULL, 10);
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGABRT || number == SIGTRAP || number == SIGSYS;
}

void ending_add(struct ending *ending, const struct detpmu_switch *change, uint64_t ticks,
		bool moved)
{
	const char *note = change->reason == DETPMU_EXITED ? change->note ?: "?" : "";
	struct moment at = { .ticks = ticks, .thread = change->thread, .count = change->count };
	/* The other threads of a process follow the one that has ended it. */
	bool follows = !strcmp(note, ending->note) && (!moved || is_crash(note));

	ending->last = (struct place){ PLACE_SWITCH, at, ending->last.number + 1 };
	if (*note && !follows)
		ending->last_exit = (struct place){ PLACE_DEATH, at, ending->last.number };
	if (!follows && is_crash(note))
		ending->crash = ending->last_exit;
	snprintf(ending->note, sizeof(ending->note), "%s", note);
}

struct place ending_place(const struct ending *ending, bool finished, int status)
{
	if (!finished || !ending->last_exit.number)
		return ending->last.number ? ending->last : (struct place){ .kind = PLACE_SWITCH };
	return status && ending->crash.number ? ending->crash : ending->last_exit;
}
