// SPDX-License-Identifier: GPL-2.0
/* gdb's "monitor" commands. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "internal.h"

static bool scan_decimal(const char **text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return !errno && *number <= DETPMU_MAX_COUNT;
}

bool gdbserver_parse_position(const char *text, struct place *place)
{
	uint64_t thread;

	*place = (struct place){ .kind = PLACE_POSITION };
	if (!scan_decimal(&text, &thread) || thread < DETPMU_FIRST_THREAD || thread > INT32_MAX ||
	    !scan_text(&text, ":") || !scan_decimal(&text, &place->moment.count))
		return false;
	place->moment.thread = thread;
	return (!scan_text(&text, "+") || scan_decimal(&text, &place->moment.since)) && !*text;
}

static void say_when(void)
{
	const char *trouble = timeline_resolve();
	const struct moment *at = &timeline_now()->at;
	const char *where = timeline_now()->is_copy ? " (on a copy)" : "";

	if (at->since && !trouble)
		resume_say("%" PRIu32 ":%" PRIu64 "+%" PRIu64 "%s", at->thread, at->count,
			   at->since, where);
	else
		resume_say("%" PRIu32 ":%" PRIu64 "%s", at->thread, at->count, where);
}

static void say_checkpoints(void)
{
	const struct checkpoints *all = &timeline_replica()->mailbox->checkpoints;
	uint64_t now = timeline_now()->at.ticks;

	for (const struct checkpoint *each = checkpoints_before(all, DETPMU_FOREVER); each;
	     each = checkpoints_before(all, each->ticks - 1))
		resume_say("%" PRIu64 " ticks %s, in thread %" PRIu32 ", %" PRIu64 " KiB",
			   each->ticks > now ? each->ticks - now : now - each->ticks,
			   each->ticks > now ? "ahead" : "back", each->thread, each->bytes >> 10);
	resume_say("%" PRIu32 " restored, %" PRIu32 " could not be", shared->restores,
		   shared->failed_restores);
	if (shared->avoids_checkpoints)
		resume_say("no more are taken, since a replay that had some has failed");
	else if (*all->obstacle)
		resume_say("the last was not taken, since the program %s", all->obstacle);
}

static const char *go(const char *text)
{
	struct place place;
	const char *trouble;
	bool tells;

	if (!gdbserver_parse_position(text + strspn(text, " "), &place))
		return "it takes THREAD:POSITION, as \"monitor when\" gives it";
	trouble = timeline_go(&place);
	if (trouble)
		return trouble;
	/* gdb reads all afresh only after a stop. Going back, it steps over no breakpoint. */
	tells = client_follow_up("reverse-continue\n");
	resume_note_goto(tells);
	if (!tells)
		resume_say("detpmu: to see it, type \"maintenance flush register-cache\"");
	return NULL;
}

int monitor_command(const char *text, struct packet *reply)
{
	const char *trouble = NULL, *words;
	char command[256];

	client_follow_up("");
	if (!scan_string(&text, command, sizeof(command)) || *text)
		return -EINVAL;
	words = command;
	if (!strcmp(command, "when")) {
		say_when();
	} else if (!strcmp(command, "checkpoints")) {
		say_checkpoints();
	} else if (scan_text(&words, "goto")) {
		trouble = go(words);
	} else {
		resume_say("monitor when                  the thread in its turn, and its position");
		resume_say("monitor goto THREAD:POSITION  go there, forwards or backwards");
		resume_say("monitor checkpoints           list them, or say why there are none");
		if (*command && strcmp(command, "help") != 0)
			return -EINVAL;
	}
	if (trouble)
		resume_say("detpmu: cannot go there: %s", trouble);
	packet_printf(reply, "OK");
	return trouble ? -EINVAL : 0;
}
