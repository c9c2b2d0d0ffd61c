/* SPDX-License-Identifier: GPL-2.0 */
/* The program's first process: starting it, signalling it, and its status. */
#ifndef PROGRAM_H
#define PROGRAM_H

#include <detpmu.h>

#include "options.h"

struct program {
	pid_t child;		/* the program, or its stand-in outside the namespace */
	pid_t pid;		/* the program itself, as we see it */
	int signal_fd;		/* readable when program_serve_signals() has work */
	bool told_to_end;	/* we have had SIGINT, SIGTERM or the like */
	bool ended;
	int status;		/* once it has ended: as a shell would give it */
};

/* Start options->program and return its thread at its first stop, or exit. */
struct detpmu_thread *program_start(struct program *program, struct detpmu_session *session,
				    const struct options *options);

/* Pass on the signals that were sent to us, and notice the program's end. */
void program_serve_signals(struct program *program);

/* At an EXEC stop: pin the bytes behind AT_RANDOM. */
void program_pin_exec(struct detpmu_thread *thread);

#endif /* PROGRAM_H */
