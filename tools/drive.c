// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "deadlock.h"
#include "doubts.h"
#include "drive.h"
#include "json.h"
#include "now.h"
#include "report.h"
#include "session.h"
#include "signals.h"
#include "suspend.h"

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

void drive_open(struct drive *drive)
{
	int error;

	report_open(NULL);
	signals_catch();
	drive->config.prepare = signals_restore;
	error = detpmu_sched_open(&drive->config, &drive->sched);
	if (error)
		die("cannot start the scheduler: %s", strerror(-error));
	running = drive->sched;
	signals_on_end(halt);
	signals_unblock();
}

void drive_run(struct drive *drive)
{
	uint64_t began = now_ns();

	suspend_keep_modes();
	drive->outcome = detpmu_sched_run(drive->sched);
	suspend_leave_modes();
	drive->wall_ns = now_ns() - began;
	signals_on_end(NULL);
	alarm(0);
}

int drive_explain(const struct drive *drive)
{
	int number = signals_told_to_end(), status;

	if (number && drive->outcome != DETPMU_ENDED) {
		message("interrupted after %ju switches; the program was killed",
			(uintmax_t)detpmu_sched_summary(drive->sched)->switches);
		return STATUS_SIGNAL_BASE + number;
	}
	status = scheduled_explain(drive->sched, drive->outcome);
	if (drive->outcome == DETPMU_DEADLOCKED && !drive->options->json)
		deadlock_text(drive->sched);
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

static void summary_json(const struct drive *drive, int status)
{
	const struct detpmu_summary *summary = detpmu_sched_summary(drive->sched);
	const struct detpmu_sched_config *config = &drive->config;
	const struct detpmu_setting *setting =
		config->setting ?: detpmu_schedule_setting(config->replay);

	json_object(NULL);
	json_string("outcome", scheduled_outcome_name(drive->outcome));
	json_signed("status", status);
	json_unsigned("switches", summary->switches);
	json_object("reasons");
	for (uint32_t reason = 0; reason < DETPMU_NR_REASONS; reason++)
		json_unsigned(detpmu_reason_name(reason), summary->by_reason[reason]);
	json_object_end();
	json_unsigned("count", summary->ticks);
	threads_json(drive->sched);
	json_unsigned("traps", summary->traps);
	json_unsigned("calls", summary->calls);
	json_unsigned("wall_ns", drive->wall_ns);
	json_unsigned("virtual_ns", summary->virtual_ns);
	session_name_json(config->session);
	doubts_json(summary->doubts);
	json_array("command");
	for (char *const *word = setting->argv; *word; word++)
		json_string(NULL, *word);
	json_array_end();
	if (config->replay) {
		json_string("program", drive->program);
		json_string("inputs", drive->inputs);
	}
	if (drive->outcome != DETPMU_ENDED)
		json_string("message", detpmu_sched_message(drive->sched));
	if (drive->outcome == DETPMU_DEADLOCKED)
		deadlock_json(drive->sched);
	json_object_end();
}

void drive_close(struct drive *drive, int status)
{
	if (drive->options->json)
		summary_json(drive, status);
	detpmu_sched_close(drive->sched);
	detpmu_session_close(drive->config.session);
}
