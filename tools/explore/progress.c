// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "progress.h"
#include "util.h"

#define PERIOD_NS	100000000
#define ERASE		"\r\033[K"

static uint64_t began, due;
static pid_t owner;
static bool shown;

void progress_begin(void)
{
	const char *terminal = getenv("TERM");

	began = now_ns();
	if (isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")))
		owner = getpid();
}

uint64_t progress_elapsed_ns(void)
{
	return now_ns() - began;
}

void progress(const char *format, ...)
{
	static const char *last;
	va_list arguments;
	char line[80];

	if (!owner || owner != getpid() || (format == last && now_ns() < due))
		return;
	last = format;
	due = now_ns() + PERIOD_NS;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	/* With the cursor at the start, a warning from any process replaces the line. */
	dprintf(STDERR_FILENO, ERASE "%s\r", line);
	shown = true;
}

void progress_clear(void)
{
	if (shown)
		dprintf(STDERR_FILENO, ERASE);
	shown = false;
}
