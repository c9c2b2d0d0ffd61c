// SPDX-License-Identifier: GPL-2.0
/* The meter that counts through the module, with the compensation that every session gets. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "check.h"
#include "control.h"
#include "util.h"

static const struct check_table *table;
static struct detpmu_session *session;
static struct detpmu_thread *thread;

static void insist(int error, const char *action)
{
	if (error < 0)
		die("cannot %s: %s; %s", action, explain(error).cause, explain(error).fix);
}

static uint32_t module_core_type(unsigned int cpu)
{
	struct detpmu_cpu request = { .size = sizeof(request), .cpu = cpu };
	int fd = open(DETPMU_DEVICE, O_RDWR | O_CLOEXEC);
	struct explanation why;

	if (fd < 0) {
		why = explain(-errno);
		die("cannot open " DETPMU_DEVICE ": %s; %s, or use --no-module", why.cause,
		    why.fix);
	}
	insist(ioctl(fd, DETPMU_GET_CPU, &request) ? -errno : 0, "tell the core type");
	close(fd);
	return request.core_type;
}

static const char *module_workaround(void)
{
	struct detpmu_info info;

	session_get_info(&info);
	if (!strcmp(info.pmu, "g4"))
		return "branch folding";
	return strcmp(info.pmu, "amd") ? NULL : "lock speculation";
}

static const char *refusal(int error)
{
	struct explanation why = explain(error);
	char *text;

	if (error == -EOPNOTSUPP)
		return "the PMU cannot keep this clock here";
	return allocated(asprintf(&text, "%s; %s", why.cause, why.fix) < 0 ? NULL : text);
}

static void note_calibration(struct check_table *notes)
{
	struct detpmu_profile profile = { .size = sizeof(profile) };
	const struct detpmu_calibration *found;

	insist(detpmu_session_profile(session, &profile), "read the weights");
	notes->weights.trap = profile.trap_weight;
	notes->weights.syscall = profile.syscall_weight;
	notes->weights.breakpoint = profile.breakpoint_weight;
	for (unsigned int i = 0; (found = detpmu_session_calibration(session, i)); i++) {
		if (found->core_type == table->core_type && found->clock == table->clock &&
		    found->failed) {
			notes->failed = found->failed;
			notes->failed_by = found->error;
			return;
		}
	}
}

static void module_close(void)
{
	detpmu_session_close(session);
	session = NULL;
}

static void module_open(struct check_table *new_table)
{
	struct detpmu_config config = {
		.size = sizeof(config),
		.flags = DETPMU_CONFIG_UNCHECKED |
			 (new_table->workaround_off ? DETPMU_CONFIG_NO_WORKAROUNDS : 0),
		.backend = DETPMU_BACKEND_AUTO,
		.clock = new_table->clock,
	};
	int error = detpmu_session_open_config(&config, &session);

	table = new_table;
	/* Stepping is always right, and says nothing about the counters. */
	if (!error && detpmu_session_backend(session) == DETPMU_BACKEND_STEP) {
		error = detpmu_session_fallback(session);
		module_close();
	}
	if (error) {
		new_table->unavailable = refusal(error);
		new_table->impossible = error == -ENODEV || error == -EOPNOTSUPP;
		return;
	}
	new_table->backend = session_backend_name(detpmu_session_backend(session));
	note_calibration(new_table);
}

static bool module_can_judge(const struct probe *probe)
{
	(void)probe;
	return true;
}

static void arm(uint64_t count, uint64_t interval)
{
	struct detpmu_arm request = {
		.size = sizeof(request),
		.flags = DETPMU_RUN_RELATIVE | DETPMU_RUN_INEXACT,
		.target = { .clock = table->clock, .count = count },
		.interval = interval,
	};

	insist(detpmu_thread_arm(thread, &request), "ask for an interrupt");
}

/* Doubts last as long as their thread, so each measurement has its own. */
static void module_begin(uint64_t period)
{
	insist(detpmu_thread_create(session, DETPMU_THREAD_SELF | DETPMU_THREAD_PROBE, &thread),
	       "make a thread descriptor");
	insist(detpmu_thread_attach(thread), "attach");
	/* Attaching moves the caller off a core type that failed calibration. */
	if (!check_move_to(table->cpu))
		die("CPU %u has gone offline; run the check again", table->cpu);
	if (period)
		arm(period, period);
}

static void module_end(void)
{
	detpmu_thread_close(thread);
}

static void module_read(struct check_counts *counts)
{
	struct detpmu_counts now = { .size = sizeof(now) };

	insist(detpmu_thread_counts(thread, &now), "read the counters");
	*counts = (struct check_counts){
		.raw = (int64_t)now.events,
		.compensated = (int64_t)now.position.count,
		.traps = (int64_t)now.traps,
		/* The table has the calibration's own result. */
		.doubts = now.doubts & ~DETPMU_DOUBT_UNCALIBRATED,
	};
}

static bool has_stopped(void)
{
	return __atomic_load_n(&detpmu_thread_state(thread)->reason, __ATOMIC_ACQUIRE) ==
	       DETPMU_EXIT_REACHED;
}

static bool module_skid(uint64_t *skid)
{
	bool came;

	module_begin(0);
	arm(CHECK_SKID_PERIOD, 0);
	came = check_await(has_stopped);
	*skid = detpmu_thread_state(thread)->cost.skid;
	module_end();
	return came;
}

const struct check_meter check_module_meter = {
	.name = "module",
	.core_type = module_core_type,
	.workaround = module_workaround,
	.open = module_open,
	.close = module_close,
	.can_judge = module_can_judge,
	.begin = module_begin,
	.end = module_end,
	.read = module_read,
	.skid = module_skid,
};
