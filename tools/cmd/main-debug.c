// SPDX-License-Identifier: GPL-2.0
/*
 * detpmu-debug, which "detpmu replay" executes for --gdb and --serve. It is a program of its own
 * because Capstone is slow to load.
 */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gdbserver.h"
#include "replay.h"

/* A file may name any. Beyond these, a place's ticks are only a guess. */
#define MAX_COUNTED_THREADS	(1 << 22)

static const struct command command = REPLAY_COMMAND(NULL);

static void parse_place(struct gdbserver_config *config, char *text)
{
	char *count = strchr(text, ':');

	config->seeks_end = !strcmp(text, "end");
	config->place = (struct place){ .kind = PLACE_SWITCH };
	if (!count && !config->seeks_end)
		config->place.number = options_number("--gdb", text, 0);
	if (!count || gdbserver_parse_position(text, &config->place))
		return;
	*count++ = '\0';
	config->place.moment.thread =
		options_range("--gdb's THREAD", text, DETPMU_FIRST_THREAD, INT32_MAX);
	config->place.moment.count = options_number("--gdb's COUNT", count, 0);
}

/* Find what is wrong with the file or the place before anything runs, and complete the place. */
static void read_lines(struct schedule_file *file, struct gdbserver_config *config)
{
	struct place *place = &config->place;
	DECLARE_LIST(uint64_t, counts) = { 0 };
	struct ending ending = { 0 };
	struct detpmu_switch change;
	uint64_t ticks = 0, reach = 0;
	uint32_t kind;
	int status = 0;

	while (schedule_file_next(file, &change)) {
		uint64_t gain = change.count;

		while (counts.count <= change.thread && change.thread < MAX_COUNTED_THREADS)
			list_add(&counts, 0);
		if (change.thread < counts.count) {
			gain -= MIN(counts.at[change.thread], gain);
			counts.at[change.thread] += gain;
		}
		if (change.thread == place->moment.thread && place->kind == PLACE_POSITION) {
			if (reach <= place->moment.count && place->moment.count <= change.count)
				place->moment.ticks = ticks + place->moment.count - reach;
			reach = change.count;
		}
		ticks += gain;
		ending_add(&ending, &change, ticks, gain);
		if (place->kind == PLACE_SWITCH && place->number == file->switches)
			*place = ending.last;
	}
	list_free(&counts);

	kind = detpmu_schedule_ending(file->schedule, &status);
	if (kind != DETPMU_ENDING_CONTINUE) {
		if (place->number > file->switches)
			die("there is no switch %" PRIu64 ", only %" PRIu64 "; see \"detpmu show\"",
			    place->number, file->switches);
		if (place->kind == PLACE_POSITION && place->moment.count > reach)
			die("thread %" PRIu32 " gets no further than %" PRIu64
			    "; see \"detpmu show\"", place->moment.thread, reach);
		if (config->seeks_end)
			*place = ending_place(&ending, kind == DETPMU_ENDING_FINISHED, status);
		config->seeks_end = false;
	}
	schedule_file_rewind(file);
}

static off_t stdin_offset(void)
{
	struct stat status;

	return !fstat(STDIN_FILENO, &status) && S_ISREG(status.st_mode) ?
	       lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
}

int main(int argc, char **argv)
{
	struct gdbserver_config config = { .place.kind = PLACE_SWITCH };
	struct options options = { 0 };
	struct schedule_file file;
	const char *inputs = NULL;
	int option;

	prctl(PR_SET_NAME, "detpmu");
	fill_standard_descriptors();
	while ((option = options_next(&command, argc, argv, &options))) {
		if (option == OPTION_GDB)
			parse_place(&config, optarg);
		else
			*(option == OPTION_SERVE ? &config.socket : &inputs) = optarg;
	}
	if (config.socket && !strcmp(config.socket, "-") && !strcmp(options.schedule, "-"))
		die("with --serve - stdin is gdb's; give the schedule as a file");

	schedule_file_open_for_good(&file, options.schedule);
	replaying_check_options(&options, file.setting);
	read_lines(&file, &config);
	schedule_file_read_inputs(&file, inputs);
	gdbserver_prepare(config.socket);

	config.source = (struct replay_source){
		.options = &options,
		.file = &file,
		.program = replaying_begin(&options, &file),
		.stdin_offset = stdin_offset(),
	};
	if (!options.shares && detpmu_journal_open(0, &config.source.journal))
		allocated(NULL);
	gdbserver_run(&config);
}
