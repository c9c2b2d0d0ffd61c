// SPDX-License-Identifier: GPL-2.0
/* detpmu show: a schedule as a table, a trace or a picture. It runs nothing. */
#include <stdlib.h>
#include <string.h>

#include "options.h"
#include "output.h"
#include "view.h"

enum {
	OPTION_FORMAT = OPTION_COMMAND,
};

/* By thread: one more than its count at its last switch, or zero before its first. */
struct marks {
	uint64_t *at;
	size_t count;
};

static const struct view *parse_format(const char *text)
{
	static const struct view *const views[] = { &text_view, &trace_view, &svg_view, NULL };

	for (size_t i = 0; views[i]; i++) {
		if (!strcmp(text, views[i]->name))
			return views[i];
	}
	die("there is no format \"%s\"; use --format text, trace or svg", text);
}

static void measure(struct marks *marks, struct turn *turn)
{
	const struct detpmu_switch *change = &turn->change;
	uint64_t *mark, from;

	while (marks->count <= change->thread)
		list_add(marks, 0);
	mark = &marks->at[change->thread];
	turn->is_first = !*mark;
	from = *mark - !turn->is_first;
	turn->ticks = change->count > from ? change->count - from : 0;
	*mark = from + turn->ticks + 1;
}

static int show_main(int argc, char **argv)
{
	const struct view *view = NULL;
	struct options options = { 0 };
	struct marks marks = { 0 };
	struct schedule_file file;
	struct turn turn;

	while (options_next(&show_command, argc, argv, &options))
		view = parse_format(optarg);
	if (view && options.json)
		die("--json is a format of its own; leave out either it or --format");
	if (!view)
		view = options.json ? &json_view : &text_view;

	schedule_file_open(&file, options.schedule);
	/* Where it can be helped, a bad line leaves no half of a document. */
	if (file.start >= 0) {
		while (schedule_file_next(&file, &turn.change))
			;
		schedule_file_rewind(&file);
	}

	report_batch(true);
	if (view->begin)
		view->begin(&file);
	while (schedule_file_next(&file, &turn.change)) {
		turn.number = file.switches;
		measure(&marks, &turn);
		view->turn(&turn);
	}
	view->end(&file);
	report_batch(false);

	schedule_file_note_cut(&file);
	schedule_file_close(&file);
	free(marks.at);
	return EXIT_SUCCESS;
}

static const struct option own_options[] = {
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ 0 },
};

const struct command show_command = {
	.name = "show",
	.summary = "Print a schedule as a table, a trace or a picture",
	.usage = "SCHEDULE [--format text|trace|svg]",
	.help =
	"      --format NAME   text (the default): a table of the switches, numbered\n"
	"                      trace: Trace Event JSON, for Perfetto\n"
	"                      svg: a timeline of the threads\n",
	.options = own_options,
	.reads_schedule = true,
	.main = show_main,
};
