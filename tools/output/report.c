// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "util.h"

static struct outfile file;
static bool has_file;
static int fd = STDOUT_FILENO;
static const char *name = "stdout";
static char record[PIPE_BUF];
static size_t used;
static bool batching;
static FILE *capture;

static _Noreturn void cannot_write(int error)
{
	die("cannot write the report to %s: %s", name,
	    error == EINTR ? "its reader has stalled" : strerror(error));
}

static void open_as(const char *path, unsigned int flags)
{
	int error;

	name = path ?: "stderr";
	error = path ? outfile_open(&file, path, flags) : 0;
	if (error)
		cannot_write(-error);
	has_file = path;
	fd = path ? file.fd : STDERR_FILENO;
}

void report_open(const char *path)
{
	open_as(path, 0);
}

void report_open_private(const char *path)
{
	open_as(path, OUTFILE_PRIVATE);
}

void report_begin(void)
{
	int error = has_file ? outfile_commit(&file) : 0;

	if (error)
		cannot_write(-error);
}

void report_to_stdout(void)
{
	report_flush();
	name = "stdout";
	fd = STDOUT_FILENO;
}

void report_close(void)
{
	int error;

	report_flush();
	error = has_file ? outfile_close(&file) : 0;
	if (error)
		cannot_write(-error);
}

static void write_out(void)
{
	int error = 0;

	if (capture)
		fwrite(record, 1, used, capture);
	else
		error = signals_write(fd, record, used);
	if (error)
		cannot_write(-error);
	used = 0;
}

char *report_capture(void (*print)(const void *data), const void *data)
{
	char *text = NULL;
	size_t size;
	int error;

	write_out();
	capture = allocated(open_memstream(&text, &size));
	print(data);
	write_out();
	error = fclose(capture);
	capture = NULL;
	return allocated(error ? NULL : text);
}

void report_flush(void)
{
	if (!batching || used > sizeof(record) / 2)
		write_out();
}

void report_batch(bool on)
{
	batching = on;
	report_flush();
}

bool report_meets_output(void)
{
	struct stat ours, theirs;

	if (fstat(fd, &ours) || S_ISCHR(ours.st_mode))
		return isatty(fd);
	for (int other = STDOUT_FILENO; other <= STDERR_FILENO; other++) {
		if (!fstat(other, &theirs) && theirs.st_dev == ours.st_dev &&
		    theirs.st_ino == ours.st_ino)
			return true;
	}
	return false;
}

void report_char(char c)
{
	record[used++] = c;
	if (used == sizeof(record))
		write_out();
}

static void report_bytes(const char *bytes, size_t length)
{
	while (length >= sizeof(record) - used) {
		size_t part = sizeof(record) - used;

		memcpy(record + used, bytes, part);
		used += part;
		write_out();
		bytes += part;
		length -= part;
	}
	memcpy(record + used, bytes, length);
	used += length;
}

void report_text(const char *text)
{
	report_bytes(text, strlen(text));
}

void report_decimal(uint64_t value)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	report_bytes(first, end - first);
}

/* All eight digits at once, each in a byte. A report of stops is mostly these. */
static uint64_t hex_digits(uint32_t half)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t bytes = half;

	bytes = (bytes | bytes << 16) & 0x0000ffff0000ffff;
	bytes = (bytes | bytes << 8) & 0x00ff00ff00ff00ff;
	bytes = (bytes | bytes << 4) & 0xf * ones;
	return htobe64(bytes + '0' * ones + ((bytes + 6 * ones) >> 4 & ones) * ('a' - '9' - 1));
}

void report_hex(uint64_t value, unsigned int min_digits)
{
	uint64_t words[] = { 0, hex_digits(value >> 32), hex_digits(value) };
	size_t length = MAX(16U - __builtin_clzll(value | 1) / 4, MIN(min_digits, 16));
	char *first = (char *)words + sizeof(words) - length - 2;

	first[0] = '0';
	first[1] = 'x';
	report_bytes(first, length + 2);
}

void report_printf(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	report_text(allocated(text));
	free(text);
}
