// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "control.h"
#include "debug.h"
#include "debugger.h"
#include "output.h"
#include "schedule.h"
#include "util.h"

/* How long a halt may take: the schedule can be a pipe whose other end has stalled. */
#define HALT_SECONDS	5

static struct detpmu_sched *running;

static void give_up(int number)
{
	(void)number;
	_exit(STATUS_SIGNAL_BASE + signals_told_to_end());
}

static void halt(void)
{
	detpmu_sched_halt(running);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = give_up }, NULL);
	alarm(HALT_SECONDS);
}

/* A program that does not end at the first SIGTERM or SIGHUP is killed at the second. */
static bool pass_on(int number)
{
	static volatile sig_atomic_t told;
	bool ends = number == SIGTERM || number == SIGHUP;

	if (number == SIGQUIT || (ends && told))
		return false;
	told |= ends;
	return detpmu_sched_signal(running, number);
}

void execution_open(struct execution *exec)
{
	int error;

	report_open(NULL);
	signals_catch();
	exec->config.prepare = signals_restore;
	exec->config.astray = divergence_note;
	divergence_forget();
	error = sched_debug_open(&exec->config, exec->debugger, &exec->sched);
	if (error)
		die("cannot start the scheduler: %s", detpmu_strerror(error));
	running = exec->sched;
	exec->attempts++;
	signals_on_end(halt);
	signals_offer(pass_on);
	/* That can have come between two attempts. */
	if (signals_told_to_end())
		halt();
	signals_unblock();
}

void execution_run(struct execution *exec)
{
	uint64_t began = now_ns();

	suspend_keep_modes();
	exec->outcome = detpmu_sched_run(exec->sched);
	suspend_leave_modes();
	exec->wall_ns += now_ns() - began;
	signals_offer(NULL);
	signals_on_end(NULL);
	alarm(0);
}

int execution_explain(const struct execution *exec)
{
	int number = signals_told_to_end(), status;

	if (number && exec->outcome != DETPMU_ENDED) {
		message("interrupted after %ju switches; the program was killed",
			(uintmax_t)detpmu_sched_summary(exec->sched)->switches);
		return STATUS_SIGNAL_BASE + number;
	}
	status = scheduled_explain(exec->sched, exec->outcome);
	if (exec->obstacle)
		message("the run was not taken again, since %s", exec->obstacle);
	if (exec->outcome == DETPMU_OVERSHOT && !exec->options->has_margin &&
	    margins_keep(exec->config.session))
		message("later commands start from a wider margin by themselves, so just run again");
	if (exec->outcome == DETPMU_DEADLOCKED && !exec->options->json)
		deadlock_text(exec->sched);
	if (exec->outcome == DETPMU_DIVERGED && !exec->options->json)
		divergence_text();
	return status;
}

static void threads_json(const struct detpmu_sched *sched)
{
	const struct detpmu_thread_info *info;

	json_array("threads");
	for (uint32_t n = DETPMU_FIRST_THREAD; (info = detpmu_sched_thread(sched, n)); n++) {
		json_object(NULL);
		json_unsigned("thread", n);
		json_unsigned("count", info->count);
		json_object_end();
	}
	json_array_end();
}

static void summary_json(const struct execution *exec, int status)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(exec->sched);
	const struct detpmu_sched_config *config = &exec->config;
	const struct detpmu_setting *setting =
		config->setting ?: detpmu_schedule_setting(config->replay);

	json_object(NULL);
	json_string("outcome", detpmu_outcome_name(exec->outcome));
	json_signed("status", status);
	json_unsigned("switches", summary->switches);
	json_object("reasons");
	for (uint32_t reason = 0; reason < DETPMU_NR_REASONS; reason++)
		json_unsigned(detpmu_reason_name(reason), summary->by_reason[reason]);
	json_object_end();
	json_unsigned("count", summary->ticks);
	threads_json(exec->sched);
	json_unsigned("planned", summary->planned);
	json_unsigned("traps", summary->traps);
	json_unsigned("calls", summary->calls);
	json_unsigned("wall_ns", exec->wall_ns);
	json_unsigned("virtual_ns", summary->virtual_ns);
	session_name_json(config->session);
	doubts_json(summary->doubts);
	json_array("command");
	for (char *const *word = setting->argv; *word; word++)
		json_string(NULL, *word);
	json_array_end();
	if (config->replay) {
		json_string("program", exec->program);
		json_string("inputs", exec->inputs);
		json_unsigned("attempts", exec->attempts);
	}
	if (exec->outcome != DETPMU_ENDED)
		json_string("message", detpmu_sched_message(exec->sched));
	if (exec->outcome == DETPMU_DEADLOCKED)
		deadlock_json(exec->sched);
	if (exec->outcome == DETPMU_DIVERGED)
		divergence_json();
	json_object_end();
}

void execution_close(struct execution *exec, int status)
{
	if (exec->options->json)
		summary_json(exec, status);
	detpmu_sched_close(exec->sched);
	margins_keep(exec->config.session);
	detpmu_session_close(exec->config.session);
}
