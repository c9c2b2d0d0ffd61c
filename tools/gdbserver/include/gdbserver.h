/* SPDX-License-Identifier: GPL-2.0 */
/* Serving a replay to gdb, forwards and backwards. Documentation/debugging.md tells how. */
#ifndef TOOLS_GDBSERVER_H
#define TOOLS_GDBSERVER_H

#include "replica.h"

struct gdbserver_config {
	struct replay_source source;
	struct place place;		/* to start at */
	bool seeks_end;			/* instead: the schedule does not say where */
	const char *socket;		/* "-" for stdio, or NULL to start gdb */
};

/* Before anything is opened or run. Dies unless it can serve there. */
void gdbserver_prepare(const char *path);
_Noreturn void gdbserver_run(const struct gdbserver_config *config);

/* "THREAD:COUNT" or "THREAD:COUNT+SINCE". */
bool gdbserver_parse_position(const char *text, struct place *place);

#endif /* TOOLS_GDBSERVER_H */
