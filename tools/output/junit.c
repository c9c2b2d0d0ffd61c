// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

static struct junit *unfinished;
static pid_t owner;

static void put_text(FILE *out, const struct junit *junit, const char *text, const char *special)
{
	char *masked = junit->mask ? junit->mask(junit->data, text) : NULL;
	char *visible = text_visible(masked ?: text);

	for (const char *at = visible; *at; at++) {
		if (strchr(special, *at))
			fprintf(out, "&#%d;", *at);
		else
			putc(*at, out);
	}
	free(visible);
	free(masked);
}

/* A parser would turn white space in a value into spaces. */
static void put_attribute(FILE *out, const struct junit *junit, const char *name, const char *value)
{
	fprintf(out, " %s=\"", name);
	put_text(out, junit, value, "<>&\"\n\t");
	putc('"', out);
}

/* @message may be NULL. */
static void put_element(FILE *out, const struct junit *junit, const char *name, const char *message,
			const char *text)
{
	if (!message && !*text)
		return;
	fprintf(out, "<%s", name);
	if (message)
		put_attribute(out, junit, "message", message);
	putc('>', out);
	put_text(out, junit, text, "<>&");
	fprintf(out, "</%s>\n", name);
}

static void put_document(FILE *out, const struct junit *junit, const struct junit_result *result)
{
	static const char *const elements[] = {
		[JUNIT_PASSED] = "system-out",
		[JUNIT_FAILURE] = "failure",
		[JUNIT_ERROR] = "error",
	};
	char *messages = messages_so_far(), time[32];

	snprintf(time, sizeof(time), "%" PRIu64 ".%03" PRIu64, result->ns / 1000000000,
		 result->ns / 1000000 % 1000);
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	fputs("<testsuite name=\"detpmu\" tests=\"1\"", out);
	fprintf(out, " failures=\"%d\" errors=\"%d\" time=\"%s\">\n",
		result->outcome == JUNIT_FAILURE, result->outcome == JUNIT_ERROR, time);
	fputs("<testcase classname=\"detpmu.explore\"", out);
	put_attribute(out, junit, "name", junit->name);
	fprintf(out, " time=\"%s\">\n", time);
	put_element(out, junit, elements[result->outcome],
		    result->outcome == JUNIT_PASSED ? NULL : result->message, result->report);
	put_element(out, junit, "system-err", NULL, messages);
	fputs("</testcase>\n</testsuite>\n</testsuites>\n", out);
	free(messages);
}

static bool save(const struct junit *junit, const struct junit_result *result)
{
	struct outfile file;
	char *text = NULL;
	size_t length;
	FILE *out = allocated(open_memstream(&text, &length));
	int error, closing;

	put_document(out, junit, result);
	allocated(fclose(out) ? NULL : text);
	error = outfile_open(&file, junit->path, OUTFILE_WHOLE);
	if (!error) {
		error = signals_write(file.fd, text, length) ?: outfile_commit(&file);
		closing = outfile_close(&file);
		error = error ?: closing;
	}
	if (error)
		message("cannot write \"%s\": %s; give --junit another file", junit->path,
			strerror(-error));
	free(text);
	return !error;
}

static bool save_error(const struct junit *junit, const char *why)
{
	return save(junit, &(struct junit_result){ JUNIT_ERROR, why, "", 0 });
}

static void save_at_exit(void)
{
	if (unfinished && getpid() == owner)
		save_error(unfinished, "detpmu could not come to a verdict");
}

void junit_open(struct junit *junit)
{
	if (!junit->path)
		return;
	messages_keep();
	if (!outfile_is_stream(junit->path) &&
	    !save_error(junit, "detpmu was killed, or still runs"))
		exit(STATUS_FAILED);
	if (!owner)
		atexit(save_at_exit);
	owner = getpid();
	unfinished = junit;
}

int junit_close(const struct junit *junit, const struct junit_result *result, int status)
{
	unfinished = NULL;
	return !junit->path || save(junit, result) || status ? status : STATUS_FAILED;
}
