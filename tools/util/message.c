// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util.h"

static int kept = -1;

static PRINTF(1, 0) void print_line(const char *format, va_list arguments)
{
	char line[PIPE_BUF] = "detpmu: ";
	size_t length = strlen(line);

	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	length = strlen(line);
	line[length++] = '\n';
	signals_write(STDERR_FILENO, line, length);
	if (kept >= 0)
		signals_write(kept, line, length);
}

void messages_keep(void)
{
	if (kept >= 0)
		return;
	kept = memfd_create("detpmu", MFD_CLOEXEC);
	if (kept >= 0)
		fcntl(kept, F_SETFL, O_APPEND);
}

char *messages_so_far(void)
{
	struct stat status;
	size_t size = fstat(kept, &status) ? 0 : status.st_size;
	char *text = allocated(calloc(size + 1, 1));

	if (pread(kept, text, size, 0) < 0)
		*text = '\0';
	return text;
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
