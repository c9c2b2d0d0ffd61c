// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

static PRINTF(1, 0) void print_line(const char *format, va_list arguments)
{
	char line[PIPE_BUF] = "detpmu: ";
	size_t length = strlen(line);

	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	length = strlen(line);
	line[length++] = '\n';
	signals_write(STDERR_FILENO, line, length);
}

void message(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
	exit(STATUS_FAILED);
}

void *allocated(void *pointer)
{
	if (!pointer)
		die("out of memory");
	return pointer;
}

int exit_status(int wait_status)
{
	if (WIFSIGNALED(wait_status))
		return STATUS_SIGNAL_BASE + WTERMSIG(wait_status);
	return WEXITSTATUS(wait_status);
}
