// SPDX-License-Identifier: GPL-2.0
/* detpmu stop: show every thread's registers at the positions asked for. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "doubts.h"
#include "report.h"
#include "session.h"
#include "stop-record.h"
#include "targets.h"
#include "tree.h"

enum {
	OPTION_AT = OPTION_COMMAND,
	OPTION_EVERY,
	OPTION_COUNT,
	OPTION_INEXACT,
	OPTION_GDB,
};

struct stop {
	struct options options;
	struct targets targets;
	bool inexact;

	uint64_t reached;	/* how many of the targets some thread got to */
	uint64_t longest;	/* the latest end of any thread's clock */
	uint64_t overshoots;
	uint64_t worst;		/* the largest of them */
	uint64_t needed;	/* the margin that would have prevented them all */
};

static void aim(void *data, struct tree_thread *thread)
{
	struct stop *stop = data;

	thread->target = targets_get(&stop->targets, thread->cursor);
}

static enum outcome outcome_of(const struct stop *stop, const struct detpmu_state *state)
{
	if (state->reason == DETPMU_EXIT_OVERSHOOT)
		return OUTCOME_OVERSHOOT;
	if (stop->inexact)
		return OUTCOME_INEXACT;
	return state->flags & DETPMU_STATE_MOVED ? OUTCOME_MOVED : OUTCOME_REACHED;
}

static void note_overshoot(struct stop *stop, uint64_t size, uint64_t margin)
{
	stop->overshoots++;
	stop->worst = MAX(stop->worst, size);
	stop->needed = MAX(stop->needed, margin + size);
}

/* Give every target below @limit its record: one late interrupt can pass several. */
static void settle(struct stop *stop, struct tree_thread *thread, struct stop_record *record,
		   uint64_t limit)
{
	record->backend = thread->state->backend;
	record->tid = thread->state->own_tid;
	record->pid = thread->state->own_pid;
	record->cost = thread->cost;

	do {
		record->target = thread->target;
		if (record->outcome == OUTCOME_OVERSHOOT)
			note_overshoot(stop, record->count - record->target, record->cost.margin);
		stop_record_write(record, stop->options.json);
		thread->cursor++;
		aim(stop, thread);

		record->cost = (struct detpmu_cost){ .margin = record->cost.margin };
		if (stop->inexact)
			record->outcome = OUTCOME_SKIPPED;
		else if (thread->target == record->count)
			record->outcome = OUTCOME_REACHED;
	} while (thread->target < limit);
	stop->reached = MAX(stop->reached, thread->cursor);
}

static void arrive(void *data, struct tree_thread *thread)
{
	const struct detpmu_state *state = thread->state;
	struct stop_record record = {
		.outcome = outcome_of(data, state),
		.count = state->position.count,
		.doubts = state->doubts,
		.regs = &state->regs,
	};

	settle(data, thread, &record, record.count + 1);
}

static void miss(void *data, struct tree_thread *thread, uint64_t count, uint32_t doubts)
{
	struct stop *stop = data;
	struct stop_record record = {
		.outcome = stop->inexact ? OUTCOME_SKIPPED : OUTCOME_OVERSHOOT,
		.count = count,
		.doubts = doubts,
	};

	settle(stop, thread, &record, count);
}

static void end(void *data, uint64_t count)
{
	struct stop *stop = data;

	stop->longest = MAX(stop->longest, count);
}

static void report_not_reached(const struct stop *stop, const struct tree *tree)
{
	const struct targets *targets = &stop->targets;
	struct stop_record record = {
		.outcome = OUTCOME_NOT_REACHED,
		.backend = detpmu_session_backend(tree->session),
		.doubts = tree->doubts,
		.count = stop->longest,
	};

	/* An endless series is expected to outlast the program. */
	if (targets->period && !targets->limit && stop->reached)
		return;

	for (uint64_t index = stop->reached;; index++) {
		record.target = targets_get(targets, index);
		if (record.target == DETPMU_FOREVER)
			return;
		stop_record_write(&record, stop->options.json);
		/* The first that is missing speaks for the rest of a series. */
		if (targets->period)
			return;
	}
}

static void explain_overshoots(const struct stop *stop, const struct detpmu_session *session)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	/* The tail of the skid is long, and this run may have seen little of it. */
	uintmax_t margin = 2 * stop->needed;

	if (!detpmu_session_profile(session, &profile))
		margin = MAX(margin, profile.margin);
	message("overshoot at %ju of the stops, by up to %ju instructions: %s --margin %ju",
		(uintmax_t)stop->overshoots, (uintmax_t)stop->worst,
		"the interrupt came later than the margin allows; run again with", margin);
}

static void parse(struct stop *stop, int argc, char **argv)
{
	struct targets *targets = &stop->targets;
	int option;

	while ((option = options_next(&stop_command, argc, argv, &stop->options))) {
		switch (option) {
		case OPTION_AT:
			targets_add_list(targets, optarg);
			break;
		case OPTION_EVERY:
			targets->period = options_number("--every", optarg, 1);
			break;
		case OPTION_COUNT:
			targets->limit = options_number("--count", optarg, 1);
			break;
		case OPTION_INEXACT:
			stop->inexact = true;
			break;
		default:
			die("--gdb is not built yet; without it, each stop reports the registers");
		}
	}
	if (!targets->list == !targets->period)
		die("say where to stop with either --at N,... or --every N");
	if (targets->limit && !targets->period)
		die("--count goes with --every; with --at, list only the positions you want");
}

static int stop_main(int argc, char **argv)
{
	struct stop stop = { 0 };
	struct tree tree = {
		.options = &stop.options,
		.data = &stop,
		.begin = aim,
		.arrive = arrive,
		.miss = miss,
		.end = end,
	};
	int status;

	parse(&stop, argc, argv);
	tree.run_flags = stop.inexact ? DETPMU_RUN_INEXACT : 0;
	tree.session = session_open(stop.options.backend);
	report_open(stop.options.output);
	session_announce_fallback(tree.session);
	if (stop.inexact && detpmu_session_backend(tree.session) == DETPMU_BACKEND_STEP)
		message("the step back end takes no interrupts, so --inexact measures no skid");

	status = tree_run(&tree);
	report_not_reached(&stop, &tree);
	report_close();

	if (doubts_explain(tree.doubts) || tree.failed)
		status = STATUS_FAILED;
	if (stop.overshoots) {
		explain_overshoots(&stop, tree.session);
		status = STATUS_FAILED;
	}
	detpmu_session_close(tree.session);
	free(stop.targets.list);
	return status;
}

static const struct option own_options[] = {
	{ "at", required_argument, NULL, OPTION_AT },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "inexact", no_argument, NULL, OPTION_INEXACT },
	{ "gdb", no_argument, NULL, OPTION_GDB },
	{ 0 },
};

const struct command stop_command = {
	.name = "stop",
	.summary = "Show each thread's registers after exactly N instructions",
	.usage = "(--at N,... | --every N [--count K]) [OPTION...] -- PROGRAM...",
	.help =
	"      --at N,...      stop at these positions; 0 is before the first instruction\n"
	"      --every N       stop at N, 2N, 3N...\n"
	"      --count K       with --every: only at the first K of them\n"
	"      --inexact       stop wherever the interrupt lands, and report its skid\n",
	.options = own_options,
	.runs_program = true,
	.main = stop_main,
};
