// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "control.h"
#include "output.h"
#include "startup.h"
#include "util.h"

static void pass_on(const char *text)
{
	message("%s", text);
}

static int prepare(void *pin)
{
	static const struct isolation isolation = {
		.warn = pass_on,
		.proc_advice = "if it looks itself up there by pid, use --no-pin",
	};

	if (*(bool *)pin)
		sched_isolate(&isolation);
	signals_restore();
	return 0;
}

struct detpmu_thread *program_start(struct program *program, struct detpmu_session *session,
				    const struct options *options)
{
	bool pin = !options->no_pin;
	struct detpmu_launch launch = {
		.size = sizeof(launch),
		.flags = DETPMU_THREAD_KILL_ON_CLOSE,
		.argv = options->program,
		.prepare = prepare,
		.data = &pin,
	};
	struct detpmu_thread *thread;
	int error;

	*program = (struct program){ .signal_fd = signals_catch() };
	error = detpmu_launch(session, &launch, &thread);
	signals_unblock();
	if (launch.exec_error) {
		message("cannot run \"%s\": %s", launch.argv[0], strerror(launch.exec_error));
		exit(launch.exec_error == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
	}
	if (error == -EEXIST) {
		struct explanation why = explain(error);

		die("cannot start \"%s\": %s; %s", launch.argv[0], why.cause, why.fix);
	}
	if (error < 0)
		die("cannot start \"%s\": %s", launch.argv[0], strerror(-error));

	report_begin();
	program->child = launch.pid;
	program->pid = detpmu_thread_state(thread)->pid ?: launch.pid;
	return thread;
}

void program_pin_exec(struct detpmu_thread *thread)
{
	struct auxv auxv;
	int error = sched_read_auxv(thread, &auxv) ?: sched_pin_at_random(thread, &auxv);

	/* ESRCH: it was killed while it stood there. */
	if (error && error != -ESRCH)
		message("cannot pin AT_RANDOM, so runs may differ: %s; %s", strerror(-error),
			"expect another stack canary in each");
}

static void reap(struct program *program)
{
	int status;

	if (!program->ended && waitpid(program->child, &status, WNOHANG) > 0) {
		program->ended = true;
		program->status = exit_status(status);
	}
}

void program_serve_signals(struct program *program)
{
	struct signal_event event;

	while (signals_next(&event)) {
		reap(program);
		if (event.number == SIGCHLD)
			continue;
		program->told_to_end = true;
		if (!program->ended && !event.from_keyboard)
			kill(program->pid, event.number);
	}
}
