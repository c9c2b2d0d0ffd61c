// SPDX-License-Identifier: GPL-2.0
/* detpmu stat: sum the instructions of a whole process tree. */
#include <inttypes.h>
#include <string.h>

#include "doubts.h"
#include "json.h"
#include "report.h"
#include "session.h"
#include "tree.h"

static const char event_name[] = "instructions";

static void check_events(const char *list)
{
	do {
		size_t length = strcspn(list, ",");

		if (length != strlen(event_name) || strncmp(list, event_name, length) != 0)
			die("cannot count \"%.*s\": the only event so far is \"%s\"", (int)length,
			    list, event_name);
		list += length;
	} while (*list++);
}

static void add(void *total, uint64_t count)
{
	*(uint64_t *)total += count;
}

static void write_json(const struct tree *tree, uint64_t total, const char *backend)
{
	json_object(NULL);
	json_string("event", event_name);
	json_unsigned("count", total);
	json_bool("exact", !tree->doubts);
	doubts_json(tree->doubts);
	json_unsigned("threads", tree->threads);
	json_string("clock", SESSION_CLOCK_NAME);
	json_string("backend", backend);
	json_object_end();
}

static void write_text(const struct tree *tree, uint64_t total, const char *backend)
{
	report_printf("%" PRIu64 " %s in %" PRIu64 " thread%s (%s", total, event_name,
		      tree->threads, tree->threads == 1 ? "" : "s",
		      tree->doubts ? "not exact: " : "exact");
	doubts_text(tree->doubts);
	report_printf("; clock %s, back end %s)\n", SESSION_CLOCK_NAME, backend);
}

static int stat_main(int argc, char **argv)
{
	struct options options = { 0 };
	uint64_t total = 0;
	struct tree tree = { .options = &options, .data = &total, .end = add };
	const char *backend;
	int status;

	while (options_next(&stat_command, argc, argv, &options))
		check_events(optarg);

	tree.session = session_open(options.backend);
	backend = session_backend_name(detpmu_session_backend(tree.session));
	report_open(options.output);
	session_announce_fallback(tree.session);

	status = tree_run(&tree);
	if (options.json)
		write_json(&tree, total, backend);
	else
		write_text(&tree, total, backend);
	report_close();
	detpmu_session_close(tree.session);
	return doubts_explain(tree.doubts) || tree.failed ? STATUS_FAILED : status;
}

static const struct option own_options[] = {
	{ "events", required_argument, NULL, 'e' },
	{ 0 },
};

const struct command stat_command = {
	.name = "stat",
	.summary = "Count the instructions of a program and all that it starts",
	.usage = "[-e EVENT,...] [OPTION...] -- PROGRAM...",
	.help = "  -e, --events LIST   what to count; so far only \"instructions\"\n",
	.options = own_options,
	.runs_program = true,
	.main = stat_main,
};
