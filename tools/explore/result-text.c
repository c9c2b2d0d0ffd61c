// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "control.h"
#include "debug.h"
#include "origin.h"
#include "output.h"
#include "quit.h"
#include "result.h"
#include "schedule.h"

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* With commas between the thousands. */
static void number(uint64_t value)
{
	uint64_t unit = 1;

	while (value / unit >= 1000)
		unit *= 1000;
	report_decimal(value / unit);
	while (unit /= 1000)
		report_printf(",%03" PRIu64, value / unit % 1000);
}

static void counted(uint64_t count, const char *noun)
{
	number(count);
	report_printf(" %s%s", noun, plural(count));
}

void result_print_verdict(const struct symptom *symptom)
{
	switch (symptom->verdict) {
	case VERDICT_STATUS:
		report_printf("exits with status %d", symptom->code);
		break;
	case VERDICT_SIGNAL:
		report_printf("is killed by signal %d (%s)", symptom->code,
			      strsignal(symptom->code));
		break;
	case VERDICT_DEADLOCK:
		report_text("deadlocks");
		break;
	case VERDICT_BUDGET:
		report_text("does not end within its budget of ");
		counted(symptom->ticks, "tick");
		report_text(" and ");
		number(symptom->switches);
		report_text(" switches (see --budget)");
		break;
	case VERDICT_SANITIZER:
		report_text("exits with status 0, but a sanitizer has reported an error");
		break;
	default:
		report_text("writes other output than in the first run");
	}
}

static void print_output(const struct output *output, const char *name)
{
	if (!output->length)
		return;
	report_printf("Its %s", name);
	if (output->skipped)
		report_printf(", but for the first %" PRIu64 " bytes", output->skipped);
	report_text(":\n");
	for (size_t at = 0; at < output->length; at++) {
		const char *rest = output->text + at;
		size_t length = text_printable(rest);

		if (!at || rest[-1] == '\n')
			report_text("  | ");
		if (*rest == '\n' || *rest == '\t')
			report_char(*rest);
		else if (length)
			report_printf("%.*s", (int)length, rest);
		else
			report_printf("\\x%02x", (unsigned char)*rest);
		at += length - !!length;
	}
	report_text(output->text[output->length - 1] == '\n' ? "\n" : "\n\n");
}

static void print_place(const struct moment *moment)
{
	const struct frame *frame = moment_frame(moment);

	if (frame) {
		report_text(" in ");
		frame_text(frame);
	}
}

static void print_access(const struct moment *moment, int role, bool with_stack)
{
	static const char *const verbs[][3] = {
		[TOUCH_READ] = { "read", "read", "read" },
		[TOUCH_WRITE] = { "written", "wrote", "write" },
		[TOUCH_UPDATE] = { "updated", "updated", "update" },
		[TOUCH_ATOMIC] = { "used an atomic on", "used an atomic on", "use an atomic on" },
		[TOUCH_SYSCALL] = { "made", "made", "make" },
		[TOUCH_CALL] = { "synchronised on", "synchronised on", "synchronise on" },
	};
	static const char *const tenses[] = { "had", "then", "had yet to" };
	int tense = role == MOMENT_HAD_DONE ? 0 : role == MOMENT_YET_TO_DO ? 2 : 1;

	if (!moment->thread)
		return;
	report_printf("  thread %" PRIu32 " %s %s ", moment->thread, tenses[tense],
		      verbs[moment->synchronises ? TOUCH_CALL : moment->touch][tense]);
	if (moment->touch == TOUCH_SYSCALL)
		report_text("a system call");
	else if (moment->variable)
		text_report(moment->variable);
	else
		report_printf("%#" PRIx64, moment->address);
	print_place(moment);
	report_char('\n');
	if (with_stack && moment->stack.count)
		stack_text(&moment->stack, "      ");
}

static void print_cause(const struct cause *cause, bool with_stacks)
{
	const struct moment *preempted = &cause->moments[MOMENT_PREEMPTED];

	if (preempted->thread) {
		report_printf("Thread %" PRIu32 " was preempted", preempted->thread);
		print_place(preempted);
		report_printf(", at count %" PRIu64 "; thread %" PRIu32 " then ran.\n",
			      preempted->count, cause->next);
		if (with_stacks && preempted->stack.count)
			stack_text(&preempted->stack, "      ");
	} else {
		report_text("These two come the other way round when it passes:\n");
	}
	for (int role = MOMENT_HAD_DONE; role < NR_MOMENTS; role++)
		print_access(&cause->moments[role], role, with_stacks);
}

static void print_deadlock(void *data, const struct detpmu_sched *sched)
{
	(void)data;
	deadlock_text(sched);
	report_char('\n');
}

static void print_details(const struct result *result)
{
	const struct moment *trouble = &result->causes.trouble;

	print_output(&result->outputs[0], "stdout");
	print_output(&result->outputs[1], "stderr");
	result_show_deadlock(result, print_deadlock);
	if (trouble->stack.count && (result->failure.run.verdict == VERDICT_SIGNAL ||
				     result->failure.run.verdict == VERDICT_BUDGET)) {
		report_printf("Thread %" PRIu32 " got as far as here:\n", trouble->thread);
		stack_text(&trouble->stack, "      ");
		report_char('\n');
	}
	list_for_each(cause, &result->causes) {
		print_cause(cause, true);
		report_char('\n');
	}
}

static void print_preemptions(const struct result *result)
{
	size_t preemptions = slices_preemptions(&result->failure.run.slices);
	bool early = false;

	if (result->always) {
		report_printf("It always fails: none of %u schedules passed, so this is probably no race.\n",
			      result->always);
		return;
	}
	if (preemptions) {
		report_text("That takes ");
		counted(preemptions, "preemption");
	} else {
		report_text("That takes no preemption, only an order of the threads");
	}
	if (result->first_preemptions > preemptions)
		report_printf(" (shrunk from %zu)", result->first_preemptions);
	list_for_each(slice, &result->failure.run.slices)
		early |= slice->early;
	report_text(early ? ", and a sleep that ends while another thread could run.\n" : ".\n");
	if (!result->shrunk)
		report_text("Shrinking was cut short, so fewer may do.\n");
	if (preemptions > MOST_CAUSES)
		report_printf("Only the last %d are gone into.\n", MOST_CAUSES);
}

static void print_copy(const struct result *result)
{
	if (!result->is_original)
		report_text("This explains a shrunk copy; the original is as it was.\n");
	else if (result->shrunk)
		report_text("Nothing could be shrunk, so this explains the original.\n");
	else
		report_text("This explains the original.\n");
	if (result->is_original && result->schedule) {
		report_text("For --like, a copy with notes on the failure is in ");
		text_report(result->schedule);
		report_text(".\n");
	}
}

/* The long parts come first, so that the gist is what stays on the screen. */
static void print_finding(const struct result *result)
{
	struct symptom symptom = result_symptom(result);
	bool explains = result->search->subject->origin;

	print_details(result);
	if (explains) {
		report_text("The schedule fails");
	} else {
		report_text("Found in ");
		counted(result->runs, "run");
	}
	report_text(": the program ");
	result_print_verdict(&symptom);
	report_text(".\n");
	print_preemptions(result);
	if (explains)
		print_copy(result);
	list_for_each(cause, &result->causes)
		print_cause(cause, false);
	if (result->like)
		result_like_text(result);
	if (result->replay)
		report_printf("\nReplay it:  %s\nDebug it:   %s\nDraw it:    %s\n", result->replay,
			      result->debug, result->show);
}

static void print_no_failure(const struct result *result)
{
	const struct course *course = &result->search->subject->origin->course;

	if (result->nr_reasons || quit_signal()) {
		report_text("Inconclusive: the schedule could not be taken to the program's end.\n");
		return;
	}
	report_printf("The schedule does not fail: %sthe program exits with status 0.\n",
		      course_is_open(course) ? "run on from its last switch, " : "");
	report_text("To search for one that does, use \"detpmu explore\".\n");
}

static void print_sweep(uint64_t passed, uint64_t all, const char *where)
{
	report_text("  ");
	if (passed < all) {
		number(passed);
		report_text(" of ");
	} else {
		report_text("all ");
	}
	counted(all, "single preemption");
	report_printf(" %s %s\n", where, passed < all ? "tried" : "pass");
}

static void print_bound(const struct coverage *coverage)
{
	if (coverage->exhaustive) {
		report_text("  all schedules are covered, with any number of preemptions\n");
	} else if (coverage->covered > 1) {
		report_text("  all schedules with up to ");
		counted(coverage->covered - 1, "preemption");
		report_text(" are covered\n");
	} else if (coverage->covered) {
		report_text("  all schedules with no preemption are covered\n");
	}
}

static void print_coverage(const struct result *result)
{
	const uint64_t *passed = result->tally.passed;
	const struct search *search = result->search;
	struct coverage coverage = result_coverage(result);
	uint64_t random = passed[STRATEGY_PCT] + passed[STRATEGY_CONVOY] + passed[STRATEGY_WALK] +
			  passed[STRATEGY_QUANTA] + passed[STRATEGY_UNIFORM];

	report_text(result->nr_reasons ? "Inconclusive after " : "No failure in ");
	counted(result->runs, "run");
	if (result->shard->count > 1)
		report_text(" of this shard");
	report_printf(" (%.1f s%s; ", (double)result->search_ns / 1e9,
		      quit_signal() ? ", interrupted" : "");
	session_name_text(search->subject->session);
	report_text(").\n");
	if (result->nr_reasons)
		return;
	if (result->like) {
		report_text("  ");
		counted(passed[STRATEGY_LIKE], "schedule");
		report_text(passed[STRATEGY_LIKE] == 1 ? " like the given one passes\n" :
							 " like the given one pass\n");
	}
	if (result->sequential) {
		report_text("  no two threads can ever run at once, so there is no other schedule\n");
		return;
	}
	if (search->custom.strategy) {
		report_text("  ");
		counted(passed[STRATEGY_CUSTOM], "schedule");
		report_printf(" of the policy's pass%s\n",
			      passed[STRATEGY_CUSTOM] == 1 ? "es" : "");
		return;
	}
	print_bound(&coverage);
	if (search->timeouts.count)
		print_sweep(passed[STRATEGY_TIMEOUTS], search->timeouts.count,
			    "where a timeout can take effect");
	if (coverage.races)
		print_sweep(coverage.races_passed, coverage.races, coverage.whole ?
			   "at races and locks" :
			   "at races and locks in the parts that were traced");
	if (coverage.positions)
		print_sweep(coverage.positions_passed, coverage.positions,
			   "at every position of the first run");
	if (result->like && !search->prepared)
		return;
	report_text("  ");
	counted(random, "random schedule");
	report_text(" and ");
	number(passed[STRATEGY_GUIDED] + passed[STRATEGY_READS_FROM]);
	report_text(" guided ones pass\n");
}

void result_text(const struct result *result)
{
	result_snapshot_text(result);
	if (result->shard->count > 1)
		report_printf("The environment's hash is %s; all shards must show the same.\n",
			      environment_hash(&result->search->subject->setting));
	if (result->found)
		print_finding(result);
	else if (result->search->subject->origin)
		print_no_failure(result);
	else
		print_coverage(result);
	if (!result->found && result->like)
		result_like_text(result);
	if (result->found && result->unrepeatable) {
		report_text("Left out: ");
		counted(result->unrepeatable, "failure");
		report_text(" that did not come again with the same schedule; something outside the program varies.\n");
	}
	if (result->tally.losses.inexact && !result->nr_reasons) {
		report_text("Left out: ");
		counted(result->tally.losses.inexact, "run");
		report_text(" that could not be made exactly; try a larger --margin.\n");
	}
	report_flush();
}
