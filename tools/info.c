// SPDX-License-Identifier: GPL-2.0
/* detpmu info: the PMU, the back end that it allows, and what calibration found. */
#include <inttypes.h>
#include <stdlib.h>

#include "explain.h"
#include "json.h"
#include "options.h"
#include "report.h"
#include "session.h"

struct machine {
	struct detpmu_info info;
	struct detpmu_session *session;
	uint32_t backend;
	struct detpmu_profile profile;
	struct explanation fallback;	/* all NULL if there was none */
};

static void json_addend(const char *key, const struct detpmu_addend *addend)
{
	json_object(key);
	json_signed("events", addend->events);
	json_signed("traps", addend->traps);
	json_object_end();
}

static void json_calibration(const struct detpmu_calibration *found)
{
	json_object(NULL);
	json_unsigned("core_type", found->core_type);
	json_string("failed", found->failed);
	json_signed("error", found->error);
	json_addend("syscall", &found->syscall);
	json_addend("fault", &found->fault);
	json_addend("interrupt", &found->interrupt);
	json_addend("step", &found->step);
	json_object_end();
}

static void write_json(const struct machine *machine)
{
	const struct detpmu_info *info = &machine->info;
	const struct detpmu_calibration *found;

	json_object(NULL);
	json_string("version", DETPMU_VERSION);
	json_string("pmu", info->pmu[0] ? info->pmu : NULL);
	json_string("model", info->model[0] ? info->model : NULL);
	json_unsigned("pmu_version", info->version);
	json_unsigned("counters", info->counters);
	json_unsigned("fixed_counters", info->fixed_counters);
	json_unsigned("counter_bits", info->counter_bits);
	json_array("backends");
	for (uint32_t backend = 0; session_backend_name(backend); backend++) {
		if (info->backends & (1U << backend))
			json_string(NULL, session_backend_name(backend));
	}
	json_array_end();
	json_string("backend", session_backend_name(machine->backend));
	json_string("clock", SESSION_CLOCK_NAME);
	json_string("obstacle", machine->fallback.name);
	json_string("cause", machine->fallback.cause);
	json_string("fix", machine->fallback.fix);
	json_unsigned("margin", machine->profile.margin);
	json_unsigned("max_skid", machine->profile.max_skid);
	json_array("calibration");
	for (unsigned int i = 0; (found = detpmu_session_calibration(machine->session, i)); i++)
		json_calibration(found);
	json_array_end();
	json_object_end();
}

static void text_addend(const char *name, const struct detpmu_addend *addend)
{
	report_printf("  %-14s adds %d to the counter and %d to the trap counter\n", name,
		      addend->events, addend->traps);
}

static void text_calibration(const struct detpmu_calibration *found)
{
	report_printf("core type %-2u ", found->core_type);
	if (found->failed)
		report_printf("failed calibration: \"%s\" was off by %" PRId64 "\n", found->failed,
			      found->error);
	else
		report_text("passed calibration\n");
	text_addend("a system call", &found->syscall);
	text_addend("a page fault", &found->fault);
	text_addend("an interrupt", &found->interrupt);
	text_addend("a step", &found->step);
}

static void write_text(const struct machine *machine)
{
	const struct detpmu_info *info = &machine->info;
	const struct detpmu_calibration *found;

	if (info->pmu[0])
		report_printf("PMU          %s, version %u (%s)\n", info->pmu, info->version,
			      info->model[0] ? info->model : "unknown model");
	else
		report_text("PMU          none\n");
	if (info->counters)
		report_printf("counters     %u general of %u bits, %u fixed\n", info->counters,
			      info->counter_bits, info->fixed_counters);

	report_text("built in    ");
	for (uint32_t backend = 0; session_backend_name(backend); backend++) {
		if (info->backends & (1U << backend))
			report_printf(" %s", session_backend_name(backend));
	}
	report_printf("\nback end     %s\n", session_backend_name(machine->backend));
	if (machine->fallback.name)
		report_printf("  because    %s\n  to do      %s\n", machine->fallback.cause,
			      machine->fallback.fix);
	report_text("clock        " SESSION_CLOCK_NAME "\n");
	if (machine->backend != DETPMU_BACKEND_STEP)
		report_printf("margin       %u instructions (largest skid seen: %u)\n",
			      machine->profile.margin, machine->profile.max_skid);
	for (unsigned int i = 0; (found = detpmu_session_calibration(machine->session, i)); i++)
		text_calibration(found);
}

static int info_main(int argc, char **argv)
{
	struct machine machine = { .profile.size = sizeof(machine.profile) };
	struct options options = { 0 };
	int error;

	options_next(&info_command, argc, argv, &options);

	session_get_info(&machine.info);
	machine.session = session_open(DETPMU_BACKEND_AUTO);
	machine.backend = detpmu_session_backend(machine.session);
	error = detpmu_session_fallback(machine.session);
	if (error)
		machine.fallback = explain(error);
	error = detpmu_session_profile(machine.session, &machine.profile);
	if (error)
		die("cannot read the calibration: %s", explain(error).cause);

	if (options.json)
		write_json(&machine);
	else
		write_text(&machine);
	report_close();
	detpmu_session_close(machine.session);
	return EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "Describe the PMU, calibrate it and name the back end that it allows",
	.usage = "[--json]",
	.main = info_main,
};
