// SPDX-License-Identifier: GPL-2.0
/* detpmu info: the PMU, what it can count, and what stands in the way. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "control.h"
#include "options.h"
#include "output.h"
#include "util.h"

#define NR_CLOCKS	2

struct machine {
	bool usable;		/* the device opens, so @info is filled in */
	struct detpmu_info info;
	struct explanation holder;
	struct explanation obstacles[EXPLAIN_MAX_OBSTACLES + 1];
	size_t nr_obstacles;
	/* What "auto" takes for each clock, or NULL. */
	struct detpmu_session *sessions[NR_CLOCKS];
};

/* At the front, since it is what a command would run into. */
static void add_obstacle(struct machine *machine, struct explanation why)
{
	for (size_t i = 0; i < machine->nr_obstacles; i++) {
		if (!strcmp(machine->obstacles[i].name, why.name))
			return;
	}
	memmove(machine->obstacles + 1, machine->obstacles, machine->nr_obstacles++ * sizeof(why));
	machine->obstacles[0] = why;
}

static void examine(struct machine *machine)
{
	machine->nr_obstacles = explain_machine(machine->obstacles);
	machine->info.size = sizeof(machine->info);
	machine->usable = !detpmu_get_info(&machine->info);
	if (!machine->usable)
		return;
	machine->holder = explain_holder(&machine->info);

	for (uint32_t clock = 0; clock < NR_CLOCKS; clock++) {
		struct detpmu_config config = { .size = sizeof(config), .clock = clock };
		struct detpmu_session *session;
		int error = detpmu_session_open_config(&config, &session);

		if (!error) {
			machine->sessions[clock] = session;
			error = detpmu_session_fallback(session);
		}
		if (error && clock == DETPMU_CLOCK_INSTRUCTIONS)
			add_obstacle(machine, explain(error));
	}
}

static const char *backend_of(const struct detpmu_session *session)
{
	return session ? session_backend_name(detpmu_session_backend(session)) : NULL;
}

static struct detpmu_profile profile_of(const struct detpmu_session *session)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };

	if (session)
		detpmu_session_profile(session, &profile);
	return profile;
}

static const struct detpmu_calibration *calibration(const struct detpmu_session *session,
						    unsigned int index)
{
	return session ? detpmu_session_calibration(session, index) : NULL;
}

/* Stepping counts instructions exactly, whatever the PMU can do. */
static bool has_event(uint32_t mask, uint32_t type)
{
	return type == DETPMU_EVENT_INSTRUCTIONS || (mask & (1U << type));
}

static void json_addend(const char *key, const struct detpmu_addend *addend)
{
	json_object(key);
	json_signed("events", addend->events);
	json_signed("traps", addend->traps);
	json_object_end();
}

static void json_clock(uint32_t clock, const struct detpmu_session *session)
{
	struct detpmu_profile profile = profile_of(session);
	const struct detpmu_calibration *found;

	json_object(NULL);
	json_string("clock", session_clock_name(clock));
	json_string("backend", backend_of(session));
	json_unsigned("margin", profile.margin);
	json_unsigned("max_skid", profile.max_skid);
	json_array("calibration");
	for (unsigned int i = 0; (found = calibration(session, i)); i++) {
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
	json_array_end();
	json_object_end();
}

static void json_pmu(const struct machine *machine)
{
	const struct detpmu_info *info = &machine->info;

	json_string("pmu", info->pmu[0] ? info->pmu : NULL);
	json_string("model", info->model[0] ? info->model : NULL);
	json_unsigned("pmu_version", info->version);
	json_unsigned("counters", info->counters);
	json_unsigned("free_counters", info->free_counters);
	json_string("holder", machine->holder.name);
	json_unsigned("clock_counters", info->clock_counters);
	json_unsigned("fixed_counters", info->fixed_counters);
	json_unsigned("counter_bits", info->counter_bits);
	json_array("backends");
	for (uint32_t backend = 0; session_backend_name(backend); backend++) {
		if (info->backends & (1U << backend))
			json_string(NULL, session_backend_name(backend));
	}
	json_array_end();
	json_array("events");
	for (uint32_t type = 0; detpmu_event_name(type); type++) {
		if (!has_event(info->events, type))
			continue;
		json_object(NULL);
		json_string("event", detpmu_event_name(type));
		json_bool("exact", has_event(info->exact_events, type));
		json_object_end();
	}
	json_array_end();
	json_array("clocks");
	for (uint32_t clock = 0; clock < NR_CLOCKS; clock++)
		json_clock(clock, machine->sessions[clock]);
	json_array_end();
}

static void write_json(const struct machine *machine)
{
	json_object(NULL);
	json_string("version", DETPMU_VERSION);
	json_bool("module", machine->usable || host_has_module());
	json_string("group", host_device_group());
	json_string("backend", backend_of(machine->sessions[DETPMU_CLOCK_INSTRUCTIONS]));
	json_string("clock", session_clock_name(DETPMU_CLOCK_INSTRUCTIONS));
	if (machine->usable)
		json_pmu(machine);
	json_array("obstacles");
	for (size_t i = 0; i < machine->nr_obstacles; i++) {
		json_object(NULL);
		json_string("obstacle", machine->obstacles[i].name);
		json_string("cause", machine->obstacles[i].cause);
		json_string("fix", machine->obstacles[i].fix);
		json_object_end();
	}
	json_array_end();
	json_object_end();
}

static void text_events(const char *heading, const struct detpmu_info *info, bool exact)
{
	const char *before = heading;

	for (uint32_t type = 0; detpmu_event_name(type); type++) {
		if (has_event(info->events, type) && has_event(info->exact_events, type) == exact) {
			report_printf("%s%s", before, detpmu_event_name(type));
			before = ", ";
		}
	}
	if (before != heading)
		report_text("\n");
}

static void text_clock(uint32_t clock, const struct detpmu_session *session)
{
	struct detpmu_profile profile = profile_of(session);
	const struct detpmu_calibration *found;

	report_printf("clock        %s: back end %s", session_clock_name(clock),
		      backend_of(session) ?: "none");
	if (session && detpmu_session_backend(session) != DETPMU_BACKEND_STEP)
		report_printf(", margin %u (largest skid seen: %u)", profile.margin,
			      profile.max_skid);
	report_text("\n");

	for (unsigned int i = 0; (found = calibration(session, i)); i++) {
		report_printf("             core type %u ", found->core_type);
		if (found->failed)
			report_printf("failed calibration: \"%s\" was off by %" PRId64 "\n",
				      found->failed, found->error);
		else
			report_text("passed calibration\n");
	}
}

static void text_pmu(const struct machine *machine)
{
	const struct detpmu_info *info = &machine->info;

	if (info->pmu[0])
		report_printf("PMU          %s, version %u (%s)\n", info->pmu, info->version,
			      info->model[0] ? info->model : "unknown model");
	else
		report_text("PMU          none\n");
	if (info->counters) {
		report_printf("counters     %u general of %u bits, %u fixed\n", info->counters,
			      info->counter_bits, info->fixed_counters);
		report_printf("  free       %u, of which the instruction clock takes %u%s%s\n",
			      info->free_counters, info->clock_counters,
			      machine->holder.cause ? "; " : "", machine->holder.cause ?: "");
	}
	text_events("exact events ", info, true);
	text_events("other events ", info, false);
	for (uint32_t clock = 0; clock < NR_CLOCKS; clock++)
		text_clock(clock, machine->sessions[clock]);
}

static void write_text(const struct machine *machine)
{
	const char *group = host_device_group();

	if (group)
		report_printf("device       " DETPMU_DEVICE ", open to the group %s\n", group);
	if (machine->usable)
		text_pmu(machine);
	else
		report_printf("PMU          %s\n", host_perf_has_pmu() ?
			      "present, says perf; the module can tell more" : "none, says perf");
	for (size_t i = 0; i < machine->nr_obstacles; i++)
		report_printf("obstacle     %s\n  cure       %s\n", machine->obstacles[i].cause,
			      machine->obstacles[i].fix);
}

static int info_main(int argc, char **argv)
{
	struct machine machine = { 0 };
	struct options options = { 0 };

	options_next(&info_command, argc, argv, &options);
	examine(&machine);
	if (options.json)
		write_json(&machine);
	else
		write_text(&machine);
	report_close();
	for (uint32_t clock = 0; clock < NR_CLOCKS; clock++)
		detpmu_session_close(machine.sessions[clock]);
	return EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "Describe the PMU, what it can count and what stands in the way",
	.usage = "[--json]",
	.main = info_main,
};
