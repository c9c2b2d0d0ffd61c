// SPDX-License-Identifier: MIT
/* Reading schedule files, which people edit and kills cut short. */
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "errors.h"
#include "format.h"
#include "list.h"
#include "scanner.h"
#include "schedule-words.h"

#define UNSTATED_CPUS	4	/* a part of the format, whatever the CLI's default becomes */
#define MAX_SIGNAL	126
#define MAX_PEEKED	128
#define HAS_NOTE	(1U << 31)

/* Ends with NULL. */
struct strings {
	char **at;
	size_t count;
};

struct peeked {
	struct detpmu_switch change;
	uint64_t line;
};

struct detpmu_schedule {
	struct scanner in;
	bool is_file;		/* so reading never waits for a writer */
	/* A ring of the switches that have been read, and are yet to be given. */
	struct peeked *peeked;
	uint32_t first_peeked, nr_peeked;
	uint64_t line;		/* of the last that was given, if others have been read since */

	int failure;		/* every call gives it from then on */
	bool is_sound;		/* its header */
	bool begun;		/* a switch has been asked for */
	bool over;		/* the last switch has been given */
	bool held;		/* the line is the first after the header, and is yet to be taken */

	struct detpmu_setting setting;
	struct strings argv, envp, shares;
	DECLARE_LIST(bool, withheld);	/* for each of @envp */
	bool withholds;
	char *build_id, *cpu, *inputs;
	size_t header_bytes;

	uint32_t ending;
	int status;
};

static int expected(struct detpmu_schedule *s, const char *what)
{
	if (!s->in.word)
		return sched_bad_line(&s->in, "the line ends too soon; add %s", what);
	return sched_bad_line(&s->in, "\"%s\" does not belong here; write %s",
			      sched_excerpt(&s->in), what);
}

static int end_line(struct detpmu_schedule *s)
{
	int err = sched_next_word(&s->in);

	if (!err && s->in.word)
		return sched_bad_line(&s->in, "\"%s\" is one word too many; remove it, or put text with spaces in double quotes",
				      sched_excerpt(&s->in));
	return err;
}

static bool word_is(const struct detpmu_schedule *s, const char *word)
{
	return s->in.word && !strcmp(s->in.word, word);
}

/* Returns what follows the number at @text, or NULL if there is none or it is above @max. */
static const char *scan(const char *text, unsigned int base, uint64_t max, uint64_t *value)
{
	if (!text)
		return NULL;
	if (base == 16 && text[0] == '0' && text[1] == 'x')
		text += 2;
	if (sched_digit(*text) >= base)
		return NULL;
	for (*value = 0; sched_digit(*text) < base; text++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, sched_digit(*text), value))
			return NULL;
	return *value <= max ? text : NULL;
}

static bool is_number(const char *text, unsigned int base, uint64_t max, uint64_t *value)
{
	text = scan(text, base, max, value);
	return text && !*text;
}

/* What follows @prefix in the current word, or NULL. */
static const char *after(const struct detpmu_schedule *s, const char *prefix)
{
	size_t length = strlen(prefix);

	return s->in.word && !strncmp(s->in.word, prefix, length) ? s->in.word + length : NULL;
}

static int take_choice(struct detpmu_schedule *s, const char *const *words, const char *what,
		       uint32_t *choice)
{
	int err = sched_next_word(&s->in);

	if (err)
		return err;
	for (*choice = 0; words[*choice]; ++*choice)
		if (word_is(s, words[*choice]))
			return 0;
	return expected(s, what);
}

static int count_bytes(struct detpmu_schedule *s, size_t bytes)
{
	s->header_bytes += bytes;
	if (s->header_bytes > SCHEDULE_MAX_BYTES)
		return sched_bad_line(&s->in, "the header is larger than the limit of %d MiB; shorten the command or the environment",
				      SCHEDULE_MAX_MIB);
	return 0;
}

static int keep_word(struct detpmu_schedule *s, char **copy)
{
	int err = count_bytes(s, strlen(s->in.word) + 1 + sizeof(char *));

	if (err)
		return err;
	*copy = strdup(s->in.word);
	return *copy ? 0 : -ENOMEM;
}

static int append_word(struct detpmu_schedule *s, struct strings *list)
{
	/* A place for the word, and the NULL after it, which is not counted. */
	size_t count = list->count;
	int err = list_try_add(list, NULL) && list_try_add(list, NULL) ?
		  keep_word(s, &list->at[count]) : -ENOMEM;

	list->count = count + !err;
	return err;
}

static int need_word(struct detpmu_schedule *s, const char *what)
{
	return sched_next_word(&s->in) ?: s->in.word ? 0 : expected(s, what);
}

static int take_command(struct detpmu_schedule *s)
{
	int err = need_word(s, "the program and its arguments");

	while (!err && s->in.word)
		err = append_word(s, &s->argv) ?: sched_next_word(&s->in);
	return err;
}

static int append_variable(struct detpmu_schedule *s, bool withheld)
{
	s->withholds |= withheld;
	return list_try_add(&s->withheld, withheld) ? append_word(s, &s->envp) : -ENOMEM;
}

static int take_env(struct detpmu_schedule *s)
{
	return need_word(s, "NAME=VALUE") ?: append_variable(s, false);
}

/* Make the last entry, which is a name, into a variable whose value has @length bytes. */
static int fill_value(struct detpmu_schedule *s, size_t length)
{
	char **entry = &s->envp.at[s->envp.count - 1];
	size_t name = strlen(*entry);
	char *filled = realloc(*entry, name + length + sizeof("="));

	if (!filled)
		return -ENOMEM;
	filled[name] = '=';
	memset(filled + name + 1, SCHEDULE_FILLER[0], length);
	filled[name + 1 + length] = '\0';
	*entry = filled;
	return 0;
}

static int take_withheld(struct detpmu_schedule *s)
{
	int err = need_word(s, "a variable's name and the length of its value");
	uint64_t length;

	if (!err && strchr(s->in.word, '='))
		return expected(s, "a name and a length, or make this an env line");
	err = err ?: append_variable(s, true) ?: sched_next_word(&s->in);
	if (err)
		return err;
	if (!is_number(s->in.word, 10, SCHEDULE_MAX_BYTES, &length))
		return expected(s, "the length of the value, in bytes");
	return count_bytes(s, length + 1) ?: fill_value(s, length);
}

static int take_inputs(struct detpmu_schedule *s)
{
	return need_word(s, "the word that names the inputs") ?: keep_word(s, &s->inputs);
}

static int take_build_id(struct detpmu_schedule *s)
{
	return need_word(s, "the program's build id") ?: keep_word(s, &s->build_id);
}

static int take_cpu(struct detpmu_schedule *s)
{
	return need_word(s, "the processor's description") ?: keep_word(s, &s->cpu);
}

static int take_clock(struct detpmu_schedule *s)
{
	return take_choice(s, sched_clock_words, "instructions or branches", &s->setting.clock);
}

static int take_cpus(struct detpmu_schedule *s)
{
	int err = sched_next_word(&s->in);
	uint64_t cpus;

	if (err)
		return err;
	if (!is_number(s->in.word, 10, DETPMU_MAX_CPUS, &cpus) || !cpus)
		return expected(s, "a number of CPUs from 1 to 1024");
	s->setting.cpus = cpus;
	return 0;
}

static int take_stdio(struct detpmu_schedule *s)
{
	int err = 0;

	for (int fd = 0; fd < 3 && !err; fd++)
		err = take_choice(s, sched_stdio_words,
				  "pipe, terminal, file or closed for each of stdin, stdout and stderr",
				  &s->setting.stdio[fd]);
	return err;
}

static int take_private_tmp(struct detpmu_schedule *s)
{
	s->setting.flags |= DETPMU_SETTING_PRIVATE_TMP;
	return 0;
}

static int take_private_network(struct detpmu_schedule *s)
{
	s->setting.flags |= DETPMU_SETTING_PRIVATE_NETWORK;
	return 0;
}

static int take_real_world(struct detpmu_schedule *s)
{
	s->setting.flags |= DETPMU_SETTING_REAL_WORLD;
	return 0;
}

static int take_share(struct detpmu_schedule *s)
{
	return need_word(s, "a path, net or all") ?: append_word(s, &s->shares);
}

static const struct heading {
	const char *name;
	int (*take)(struct detpmu_schedule *s);
	uint32_t version;	/* the first that has it */
	bool repeats;
} headings[] = {
	{ "command", take_command, 1, false },
	{ "env", take_env, 1, true },
	{ "build-id", take_build_id, 1, false },
	{ "clock", take_clock, 1, false },
	{ "cpu", take_cpu, 1, false },
	{ "cpus", take_cpus, 1, false },
	{ "stdio", take_stdio, 1, false },
	{ "private-tmp", take_private_tmp, 1, false },
	{ "withheld", take_withheld, 2, true },
	{ "inputs", take_inputs, 2, false },
	{ "private-network", take_private_network, 2, false },
	{ "real-world", take_real_world, 2, false },
	{ "share", take_share, 2, true },
	{ },
};

static const struct heading *find_heading(const struct detpmu_schedule *s)
{
	for (const struct heading *heading = headings; heading->name; heading++)
		if (word_is(s, heading->name))
			return heading;
	return NULL;
}

static int take_version(struct detpmu_schedule *s)
{
	int ret = sched_next_line(&s->in);
	uint64_t version;

	if (ret < 0)
		return ret;
	if (!ret) {
		s->in.line += !s->in.line;
		return sched_bad_line(&s->in,
				      "the file is empty; make a schedule with \"detpmu record\"");
	}
	if (!word_is(s, "detpmu") || sched_next_word(&s->in) || !word_is(s, "schedule") ||
	    sched_next_word(&s->in) || !is_number(s->in.word, 10, UINT64_MAX, &version) || !version)
		return sched_bad_line(&s->in,
				      "this is not a schedule; one begins \"detpmu schedule %d\"",
				      DETPMU_SCHEDULE_VERSION);
	if (version > DETPMU_SCHEDULE_VERSION)
		return sched_bad_line(&s->in, "this is a schedule of version %" PRIu64
				      ", and the latest known here is %d; use a newer detpmu",
				      version, DETPMU_SCHEDULE_VERSION);
	s->setting.version = version;
	return end_line(s);
}

/* A kill can stop a line anywhere, so one with no newline is not to be trusted. */
static int leave_out(struct detpmu_schedule *s)
{
	sched_bad_line(&s->in, "the line has no newline, so it was taken as cut short and left out; if it is whole, add one");
	s->over = true;
	return 0;
}

static int take_header(struct detpmu_schedule *s)
{
	unsigned int seen = 0;

	for (;;) {
		const struct heading *heading;
		int ret = sched_next_line(&s->in);

		heading = ret > 0 ? find_heading(s) : NULL;
		if (s->in.unterminated && (heading || ret == -EBADMSG))
			return leave_out(s);
		if (ret <= 0)
			return ret;
		if (!heading)
			break;
		if (heading->version > s->setting.version)
			return sched_bad_line(&s->in,
					      "version %" PRIu32 " has no \"%s\" line; remove it",
					      s->setting.version, heading->name);
		if (!heading->repeats && seen & 1U << (heading - headings))
			return sched_bad_line(&s->in, "this is a second \"%s\" line; remove one",
					      heading->name);
		seen |= 1U << (heading - headings);
		ret = heading->take(s) ?: end_line(s);
		if (ret)
			return ret;
	}
	if (!s->in.unterminated && sched_digit(s->in.word[0]) > 9 && !word_is(s, "end"))
		return expected(s, "command, env, withheld, inputs, build-id, clock, cpu, cpus, stdio, private-tmp, private-network, real-world, share, a thread's number or end");
	s->held = true;
	return 0;
}

static int take_detail(struct detpmu_schedule *s, struct detpmu_switch *change)
{
	uint64_t digest;
	uint32_t part;

	if (is_number(after(s, "pc="), 16, UINT64_MAX, &change->pc)) {
		part = DETPMU_HAS_PC;
	} else if (is_number(after(s, "digest="), 16, UINT32_MAX, &digest)) {
		part = DETPMU_HAS_DIGEST;
		change->digest = digest;
	} else if (is_number(after(s, "time="), 10, UINT64_MAX, &change->time_ns)) {
		part = DETPMU_HAS_TIME;
	} else if (is_number(after(s, "length="), 10, UINT64_MAX, &change->length)) {
		part = DETPMU_HAS_LENGTH;
	} else if (after(s, "note=")) {
		part = HAS_NOTE;
		change->note = after(s, "note=");
	} else {
		return expected(s, "pc=HEX, digest=HEX (8 digits), time=NUMBER, length=NUMBER or note=TEXT, or begin a comment with #");
	}
	if (change->has & part)
		return sched_bad_line(&s->in,
				      "\"%s\" repeats an earlier part of the line; remove one",
				      sched_excerpt(&s->in));
	change->has |= part;
	return 0;
}

static int take_switch(struct detpmu_schedule *s, struct detpmu_switch *change)
{
	const char *rest;
	uint64_t thread;
	int err;

	if (!is_number(s->in.word, 10, SCHEDULE_MAX_THREAD, &thread) ||
	    thread < DETPMU_FIRST_THREAD) {
		if (find_heading(s))
			return sched_bad_line(&s->in, "\"%s\" belongs to the header; move it above the first switch",
					      sched_excerpt(&s->in));
		return expected(s, "a thread's number, from 2 to 4194304, or end");
	}
	*change = (struct detpmu_switch) { .thread = thread };

	err = sched_next_word(&s->in);
	if (err)
		return err;
	rest = scan(s->in.word, 10, DETPMU_FOREVER - 1, &change->count);
	if (rest && *rest == '+')
		rest = scan(rest + 1, 10, UINT64_MAX, &change->since);
	if (!rest || *rest)
		return expected(s, "a position such as 1200 or 1200+3, in numbers of up to 64 bits");

	err = take_choice(s, sched_reason_words,
			  "a reason: preempted, blocked, yielded, executed, exited, input or stalled",
			  &change->reason) ?: sched_next_word(&s->in);
	while (!err && s->in.word)
		err = take_detail(s, change) ?: sched_next_word(&s->in);
	change->has &= ~HAS_NOTE;
	return err;
}

static bool is_call(struct detpmu_schedule *s, const char *opening, uint64_t max, uint64_t *value)
{
	const char *rest = scan(after(s, opening), 10, max, value);

	return rest && !strcmp(rest, ")");
}

/* No ending is the beginning of another, so one that can be read is whole. */
static int take_ending(struct detpmu_schedule *s)
{
	uint32_t ending = DETPMU_ENDING_FINISHED;
	int ret = sched_next_word(&s->in);
	uint64_t value;

	if (ret)
		return ret;
	if (is_call(s, "exit(", 255, &value))
		s->status = W_EXITCODE((int)value, 0);
	else if (is_call(s, "signal(", MAX_SIGNAL, &value) && value)
		s->status = W_EXITCODE(0, (int)value);
	else if (word_is(s, "deadlock"))
		ending = DETPMU_ENDING_DEADLOCK;
	else if (word_is(s, "stopped"))
		ending = DETPMU_ENDING_STOPPED;
	else if (word_is(s, "continue"))
		ending = DETPMU_ENDING_CONTINUE;
	else
		return expected(s, "exit(STATUS), signal(NUMBER), deadlock, stopped or continue");
	ret = end_line(s);
	if (ret)
		return ret;

	s->ending = ending;
	ret = sched_next_line(&s->in);
	if (ret > 0)
		return sched_bad_line(&s->in, "the schedule has already ended; move its end line to the bottom");
	return ret;
}

static int take_line(struct detpmu_schedule *s, struct detpmu_switch *change)
{
	int ret = s->held ? 1 : sched_next_line(&s->in);

	s->held = false;
	if (ret > 0 && word_is(s, "end"))
		ret = take_ending(s);
	else if (ret > 0 && !s->in.unterminated)
		return take_switch(s, change) ?: 1;

	if (s->in.unterminated && s->ending == DETPMU_ENDING_CUT_OFF &&
	    (ret > 0 || ret == -EBADMSG))
		return leave_out(s);
	s->over = true;
	return ret;
}

static int reading_result(int result)
{
	if (result == -EBADMSG)
		return fail_because(result, "the schedule has a bad line; detpmu_schedule_error() says how");
	return system_result(result);
}

int detpmu_schedule_open(int fd, struct detpmu_schedule **schedule)
{
	static char *const no_variables[] = { NULL };
	struct detpmu_schedule *s;
	struct stat status;

	if (is_null(schedule))
		return -EINVAL;
	s = calloc(1, sizeof(*s));
	*schedule = s;
	if (!s)
		return -ENOMEM;
	s->in.fd = fd;
	s->is_file = !fstat(fd, &status) && S_ISREG(status.st_mode);
	s->setting.size = sizeof(s->setting);
	s->setting.cpus = UNSTATED_CPUS;

	s->failure = take_version(s) ?: take_header(s);
	if (!s->failure && !s->argv.count)
		s->failure = sched_bad_line(&s->in, "the header has no whole command line; add one with the program and its arguments");
	s->setting.argv = s->argv.at;
	s->setting.envp = s->envp.count ? s->envp.at : no_variables;
	s->setting.shares = (const char *const *)s->shares.at;
	s->setting.withheld = s->withholds ? s->withheld.at : NULL;
	s->setting.inputs = s->inputs;
	s->setting.build_id = s->build_id;
	s->setting.cpu = s->cpu;
	s->is_sound = !s->failure;
	return reading_result(s->failure);
}

bool sched_schedule_is_sound(const struct detpmu_schedule *schedule)
{
	return schedule->is_sound;
}

bool sched_schedule_is_unread(const struct detpmu_schedule *schedule)
{
	return !schedule->begun;
}

const struct detpmu_setting *detpmu_schedule_setting(const struct detpmu_schedule *schedule)
{
	return is_null(schedule) ? NULL : &schedule->setting;
}

static int read_switch(struct detpmu_schedule *schedule, struct detpmu_switch *change)
{
	int ret;

	if (schedule->failure || schedule->over)
		return schedule->failure;
	ret = take_line(schedule, change);
	if (ret < 0)
		schedule->failure = ret;
	return ret;
}

static struct peeked *peeked_at(const struct detpmu_schedule *s, uint32_t index)
{
	return &s->peeked[(s->first_peeked + index) % MAX_PEEKED];
}

bool sched_peek_switch(struct detpmu_schedule *s, uint32_t index, struct detpmu_switch *change)
{
	if (!s->is_file || index >= MAX_PEEKED)
		return false;
	s->peeked = s->peeked ?: calloc(MAX_PEEKED, sizeof(*s->peeked));
	if (!s->peeked)
		return false;
	s->line = detpmu_schedule_line(s);
	while (s->nr_peeked <= index) {
		struct peeked *next = peeked_at(s, s->nr_peeked);

		/* A note is a part of its line. An end or an error stays, to be given in turn. */
		if ((s->nr_peeked && peeked_at(s, s->nr_peeked - 1)->change.note) ||
		    read_switch(s, &next->change) <= 0)
			return false;
		next->line = s->in.line;
		s->nr_peeked++;
	}
	*change = peeked_at(s, index)->change;
	return true;
}

int detpmu_schedule_next(struct detpmu_schedule *schedule, struct detpmu_switch *change)
{
	if (is_null(schedule) || is_null(change))
		return -EINVAL;
	schedule->begun = true;
	schedule->line = 0;
	if (!schedule->nr_peeked)
		return reading_result(read_switch(schedule, change));
	*change = peeked_at(schedule, 0)->change;
	schedule->line = peeked_at(schedule, 0)->line;
	schedule->first_peeked++;
	schedule->nr_peeked--;
	return 1;
}

uint32_t detpmu_schedule_ending(const struct detpmu_schedule *schedule, int *status)
{
	if (is_null(schedule))
		return DETPMU_ENDING_CUT_OFF;
	if (status)
		*status = schedule->status;
	return schedule->ending;
}

uint64_t detpmu_schedule_line(const struct detpmu_schedule *schedule)
{
	if (is_null(schedule))
		return 0;
	return schedule->line ?: schedule->in.line;
}

const char *detpmu_schedule_error(const struct detpmu_schedule *schedule)
{
	return schedule ? schedule->in.error : "there is no schedule";
}

static void free_strings(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->at[i]);
	free(list->at);
}

void detpmu_schedule_close(struct detpmu_schedule *schedule)
{
	if (!schedule)
		return;
	free_strings(&schedule->argv);
	free_strings(&schedule->envp);
	free_strings(&schedule->shares);
	free(schedule->withheld.at);
	free(schedule->inputs);
	free(schedule->build_id);
	free(schedule->cpu);
	free(schedule->peeked);
	free(schedule->in.buffer);
	free(schedule);
}
