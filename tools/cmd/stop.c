// SPDX-License-Identifier: GPL-2.0
/* detpmu stop: show every thread's registers at the positions asked for. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "control.h"
#include "debug.h"
#include "options.h"
#include "output.h"
#include "stop-record.h"
#include "targets.h"

enum {
	OPTION_AT = OPTION_COMMAND,
	OPTION_EVERY,
	OPTION_COUNT,
	OPTION_INEXACT,
	OPTION_CLOCK,
	OPTION_GDB,
};

struct stop {
	struct options options;
	struct targets targets;
	bool inexact;
	bool debugs;
	uint32_t clock;
	struct detpmu_session *session;
	struct tree *tree;

	uint64_t reached;	/* how many of the targets some thread got to */
	uint64_t longest;	/* the latest end of any thread's clock */
	struct overshoots overshoots;
};

static void aim(void *data, struct tree_thread *thread)
{
	struct stop *stop = data;

	thread->target = targets_get(&stop->targets, thread->cursor);
}

static uint64_t foresee(void *data, const struct tree_thread *thread, uint32_t later)
{
	const struct stop *stop = data;

	return targets_get(&stop->targets, thread->cursor + later);
}

static enum outcome outcome_of(const struct stop *stop, const struct detpmu_state *state)
{
	if (state->reason == DETPMU_EXIT_OVERSHOOT)
		return OUTCOME_OVERSHOOT;
	if (stop->inexact)
		return OUTCOME_INEXACT;
	return state->flags & DETPMU_STATE_MOVED ? OUTCOME_MOVED : OUTCOME_REACHED;
}

/* Give every target below @limit its record: one late interrupt can pass several. */
static void settle(struct stop *stop, struct tree_thread *thread, struct stop_record *record,
		   uint64_t limit)
{
	record->session = stop->session;
	record->tid = thread->state->own_tid;
	record->pid = thread->state->own_pid;
	record->cost = thread->cost;

	do {
		record->target = thread->target;
		if (record->outcome == OUTCOME_OVERSHOOT)
			overshoots_add(&stop->overshoots, record->count - record->target,
				       record->cost.margin);
		stop_record_write(record, stop->options.json);
		thread->cursor++;
		aim(stop, thread);

		record->cost = (struct detpmu_cost){ .margin = record->cost.margin };
		if (stop->inexact)
			record->outcome = OUTCOME_SKIPPED;
		else if (thread->target == record->count && !record->since && record->regs)
			record->outcome = OUTCOME_REACHED;
	} while (thread->target < limit);
	stop->reached = MAX(stop->reached, thread->cursor);
}

static void arrive(void *data, struct tree_thread *thread)
{
	const struct detpmu_state *state = thread->state;
	struct stop *stop = data;
	struct stop_record record = {
		.outcome = outcome_of(stop, state),
		.count = state->position.count,
		.since = state->position.since,
		.doubts = state->doubts,
		.regs = &state->regs,
	};

	settle(stop, thread, &record, record.count + 1);
	if (stop->debugs && thread->target == DETPMU_FOREVER && record.outcome != OUTCOME_OVERSHOOT)
		stop->tree->for_gdb = thread;
}

static void miss(void *data, struct tree_thread *thread, const struct detpmu_position *position,
		 uint64_t limit, uint32_t doubts)
{
	struct stop *stop = data;
	struct stop_record record = {
		.outcome = stop->inexact ? OUTCOME_SKIPPED : OUTCOME_OVERSHOOT,
		.count = position->count,
		.since = position->since,
		.doubts = doubts,
	};

	settle(stop, thread, &record, limit);
}

static void end(void *data, struct tree_thread *thread, uint64_t count)
{
	struct stop *stop = data;

	(void)thread;
	stop->longest = MAX(stop->longest, count);
}

static void report_not_reached(const struct stop *stop, const struct tree *tree)
{
	const struct targets *targets = &stop->targets;
	struct stop_record record = {
		.outcome = OUTCOME_NOT_REACHED,
		.session = stop->session,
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
		case OPTION_CLOCK:
			stop->clock = options_clock(optarg);
			break;
		default:
			stop->debugs = true;
		}
	}
	if (!targets->at == !targets->period)
		die("say where to stop with either --at N,... or --every N");
	if (targets->limit && !targets->period)
		die("--count goes with --every; with --at, list only the positions you want");
	if (stop->debugs && targets->period && !targets->limit)
		die("--gdb starts at the last position; with --every, give --count too");
	if (stop->debugs)
		gdb_require();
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
		.batch = report_batch,
	};
	int status;

	parse(&stop, argc, argv);
	stop.tree = &tree;
	tree.run_flags = stop.inexact ? DETPMU_RUN_INEXACT : 0;
	stop.session = session_open(stop.options.backend, stop.clock, NULL, NULL);
	tree.session = stop.session;
	report_open_private(stop.options.output);
	/* A record that comes late would be out of order with what the program prints. */
	if (!stop.inexact && !stop.debugs && !report_meets_output())
		tree.foresee = foresee;
	session_announce_fallback(tree.session);
	if (stop.inexact && detpmu_session_backend(tree.session) == DETPMU_BACKEND_STEP)
		message("the step back end takes no interrupts, so --inexact measures no skid");

	status = tree_run(&tree);
	report_not_reached(&stop, &tree);
	report_close();

	if (stop.debugs && !tree.for_gdb) {
		message("no thread stopped at the last position, so gdb was not started");
		status = STATUS_FAILED;
	}
	if (doubts_explain(tree.doubts) || tree.failed)
		status = STATUS_FAILED;
	if (overshoots_explain(&stop.overshoots, "stops", tree.session))
		status = STATUS_FAILED;
	margins_keep(tree.session);
	detpmu_session_close(tree.session);
	free(stop.targets.at);
	return status;
}

static const struct option own_options[] = {
	{ "at", required_argument, NULL, OPTION_AT },
	{ "every", required_argument, NULL, OPTION_EVERY },
	{ "count", required_argument, NULL, OPTION_COUNT },
	{ "inexact", no_argument, NULL, OPTION_INEXACT },
	{ "clock", required_argument, NULL, OPTION_CLOCK },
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
	"      --inexact       stop wherever the interrupt lands, and report its skid\n"
	"      --gdb           at the last position, stop all threads and start gdb\n"
	OPTIONS_CLOCK_HELP,
	.options = own_options,
	.runs_program = true,
	.main = stop_main,
};
