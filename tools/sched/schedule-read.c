// SPDX-License-Identifier: MIT
/* Reading schedule files, which people edit and kills cut short. One line is held at a time. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "schedule-words.h"

#define FIRST_BUFFER	65536
#define DEFAULT_CPUS	4
#define MAX_SIGNAL	126
#define EXCERPT		40
#define HAS_NOTE	(1U << 31)

/* Ends with NULL. */
struct strings {
	char **items;
	size_t count;
	size_t room;
};

struct detpmu_schedule {
	int fd;
	int failure;		/* every call gives it from then on */
	bool drained;		/* the descriptor has no more */
	bool over;		/* the last switch has been given */

	char *buffer;
	size_t size, start, end;	/* what lies between the last two is still unread */

	uint64_t line;
	bool unterminated;	/* the line has no newline */
	char *word;		/* the line's current word, unquoted; NULL after its last */
	char *rest;
	bool held;		/* the line is the first after the header, and is yet to be taken */

	struct detpmu_setting setting;
	struct strings argv, envp;
	char *build_id, *cpu;
	size_t header_bytes;

	uint32_t ending;
	int status;
	char excerpt[EXCERPT + sizeof("...")];
	char error[256];
};

__attribute__((format(printf, 2, 3)))
static int bad(struct detpmu_schedule *s, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(s->error, sizeof(s->error), format, args);
	va_end(args);
	return -EBADMSG;
}

/* The current word, made fit for a message. */
static const char *excerpt(struct detpmu_schedule *s)
{
	size_t i;

	for (i = 0; s->word[i] && i < EXCERPT; i++)
		s->excerpt[i] = (char)(s->word[i] >= ' ' && s->word[i] <= '~' ? s->word[i] : '?');
	snprintf(s->excerpt + i, sizeof(s->excerpt) - i, "%s", s->word[i] ? "..." : "");
	return s->excerpt;
}

static int expected(struct detpmu_schedule *s, const char *what)
{
	if (!s->word)
		return bad(s, "the line ends too soon; add %s", what);
	return bad(s, "\"%s\" does not belong here; write %s", excerpt(s), what);
}

/* Read more, and keep a byte free for a terminator. */
static int refill(struct detpmu_schedule *s)
{
	ssize_t got;

	if (s->start) {
		s->end -= s->start;
		memmove(s->buffer, s->buffer + s->start, s->end);
		s->start = 0;
	}
	if (s->end + 1 >= s->size) {
		size_t size = s->size ? 2 * s->size - 1 : FIRST_BUFFER + 1;
		char *larger;

		if (s->end >= SCHEDULE_MAX_BYTES) {
			s->line++;
			return bad(s, "the line is longer than the limit of %d MiB; is this a schedule?",
				   SCHEDULE_MAX_MIB);
		}
		larger = realloc(s->buffer, size);
		if (!larger)
			return -ENOMEM;
		s->buffer = larger;
		s->size = size;
	}
	do {
		got = read(s->fd, s->buffer + s->end, s->size - s->end - 1);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return -errno;
	s->end += got;
	s->drained = !got;
	return 0;
}

/* Returns 1 with the line in s->rest, or 0 at the end of the file. */
static int read_line(struct detpmu_schedule *s)
{
	size_t searched = 0, length;
	char *newline = NULL;

	for (;;) {
		int err;

		length = s->end - s->start;
		if (length > searched)
			newline = memchr(s->buffer + s->start + searched, '\n', length - searched);
		if (newline || s->drained)
			break;
		searched = length;
		err = refill(s);
		if (err)
			return err;
	}
	if (!length)
		return 0;

	s->line++;
	s->unterminated = !newline;
	s->rest = s->buffer + s->start;
	if (newline)
		length = newline - s->rest;
	s->start += length + !!newline;
	s->rest[length] = '\0';
	if (strlen(s->rest) != length)
		return bad(s, "the line holds a zero byte; a schedule is text, so save it as UTF-8");
	if (s->line == 1 && !strncmp(s->rest, "\xef\xbb\xbf", 3))
		s->rest += 3;
	return 1;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* 16 if @c is no digit. */
static unsigned int digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

/* Take what follows a backslash. Zero if that is no escape. */
static char unescape(char **from)
{
	char *c = (*from)++;

	switch (*c) {
	case '"':
	case '\\':
		return *c;
	case 'n':
		return '\n';
	case 't':
		return '\t';
	case 'x':
		if (digit(c[1]) > 15 || digit(c[2]) > 15)
			return 0;
		*from += 2;
		return (char)(digit(c[1]) << 4 | digit(c[2]));
	default:
		return 0;
	}
}

/* Move on to the line's next word, and unquote it where it lies. */
static int advance(struct detpmu_schedule *s)
{
	char *from = s->rest, *to;
	bool quoted = false;

	while (is_blank(*from))
		from++;
	s->word = NULL;
	if (!*from || *from == '#')
		return 0;

	s->word = from;
	for (to = from; *from && (quoted || !is_blank(*from));) {
		char c = *from++;

		if (c == '"') {
			quoted = !quoted;
			continue;
		}
		if (c == '\\' && quoted)
			c = unescape(&from);
		if (!c)
			return bad(s, "an escape is unknown; write \\n, \\t, \\x01 to \\xff, or a backslash before itself or a quote");
		*to++ = c;
	}
	if (quoted)
		return bad(s, "a quotation is still open at the end of the line; add a \"");
	s->rest = *from ? from + 1 : from;
	*to = '\0';
	return 0;
}

static int end_line(struct detpmu_schedule *s)
{
	int err = advance(s);

	if (!err && s->word)
		return bad(s, "\"%s\" is one word too many; remove it, or put text with spaces in double quotes",
			   excerpt(s));
	return err;
}

static bool word_is(const struct detpmu_schedule *s, const char *word)
{
	return s->word && !strcmp(s->word, word);
}

/* Returns 1 at the first word of the next line that has any, or 0 at the end of the file. */
static int next_line(struct detpmu_schedule *s)
{
	do {
		int ret = read_line(s);

		if (ret <= 0)
			return ret;
		ret = advance(s);
		if (ret)
			return ret;
	} while (!s->word);
	return 1;
}

/* Returns what follows the number at @text, or NULL if there is none or it is above @max. */
static const char *scan(const char *text, unsigned int base, uint64_t max, uint64_t *value)
{
	if (!text)
		return NULL;
	if (base == 16 && text[0] == '0' && text[1] == 'x')
		text += 2;
	if (digit(*text) >= base)
		return NULL;
	for (*value = 0; digit(*text) < base; text++)
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit(*text), value))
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

	return s->word && !strncmp(s->word, prefix, length) ? s->word + length : NULL;
}

static int take_choice(struct detpmu_schedule *s, const char *const *words, const char *what,
		       uint32_t *choice)
{
	int err = advance(s);

	if (err)
		return err;
	for (*choice = 0; words[*choice]; ++*choice)
		if (word_is(s, words[*choice]))
			return 0;
	return expected(s, what);
}

static int keep_word(struct detpmu_schedule *s, char **copy)
{
	s->header_bytes += strlen(s->word) + 1 + sizeof(char *);
	if (s->header_bytes > SCHEDULE_MAX_BYTES)
		return bad(s, "the header is larger than the limit of %d MiB; shorten the command or the environment",
			   SCHEDULE_MAX_MIB);
	*copy = strdup(s->word);
	return *copy ? 0 : -ENOMEM;
}

static int append_word(struct detpmu_schedule *s, struct strings *list)
{
	int err;

	if (list->count + 1 >= list->room) {
		size_t room = 2 * list->room + 8;
		char **items = reallocarray(list->items, room, sizeof(*items));

		if (!items)
			return -ENOMEM;
		list->items = items;
		list->room = room;
	}
	err = keep_word(s, &list->items[list->count]);
	if (!err)
		list->items[++list->count] = NULL;
	return err;
}

static int need_word(struct detpmu_schedule *s, const char *what)
{
	return advance(s) ?: s->word ? 0 : expected(s, what);
}

static int take_command(struct detpmu_schedule *s)
{
	int err = need_word(s, "the program and its arguments");

	while (!err && s->word)
		err = append_word(s, &s->argv) ?: advance(s);
	return err;
}

static int take_env(struct detpmu_schedule *s)
{
	return need_word(s, "NAME=VALUE") ?: append_word(s, &s->envp);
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
	int err = advance(s);
	uint64_t cpus;

	if (err)
		return err;
	if (!is_number(s->word, 10, DETPMU_MAX_CPUS, &cpus) || !cpus)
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

static const struct heading {
	const char *name;
	int (*take)(struct detpmu_schedule *s);
	bool repeats;
} headings[] = {
	{ "command", take_command, false },
	{ "env", take_env, true },
	{ "build-id", take_build_id, false },
	{ "clock", take_clock, false },
	{ "cpu", take_cpu, false },
	{ "cpus", take_cpus, false },
	{ "stdio", take_stdio, false },
	{ "private-tmp", take_private_tmp, false },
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
	int ret = next_line(s);
	uint64_t version;

	if (ret < 0)
		return ret;
	if (!ret) {
		s->line += !s->line;
		return bad(s, "the file is empty; make a schedule with \"detpmu record\"");
	}
	if (!word_is(s, "detpmu") || advance(s) || !word_is(s, "schedule") || advance(s) ||
	    !is_number(s->word, 10, UINT64_MAX, &version) || !version)
		return bad(s, "this is not a schedule; one begins with \"detpmu schedule %d\"",
			   SCHEDULE_VERSION);
	if (version > SCHEDULE_VERSION)
		return bad(s, "this is a schedule of version %" PRIu64
			   ", and the latest known here is %d; use a newer detpmu",
			   version, SCHEDULE_VERSION);
	return end_line(s);
}

/* A kill can stop a line anywhere, so one with no newline is not to be trusted. */
static int leave_out(struct detpmu_schedule *s)
{
	bad(s, "the line has no newline, so it was taken as cut short and left out; if it is whole, add one");
	s->over = true;
	return 0;
}

static int take_header(struct detpmu_schedule *s)
{
	unsigned int seen = 0;

	for (;;) {
		const struct heading *heading;
		int ret = next_line(s);

		heading = ret > 0 ? find_heading(s) : NULL;
		if (s->unterminated && (heading || ret == -EBADMSG))
			return leave_out(s);
		if (ret <= 0)
			return ret;
		if (!heading)
			break;
		if (!heading->repeats && seen & 1U << (heading - headings))
			return bad(s, "this is a second \"%s\" line; remove one", heading->name);
		seen |= 1U << (heading - headings);
		ret = heading->take(s) ?: end_line(s);
		if (ret)
			return ret;
	}
	if (!s->unterminated && digit(s->word[0]) > 9 && !word_is(s, "end"))
		return expected(s, "command, env, build-id, clock, cpu, cpus, stdio, private-tmp, a thread's number or end");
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
		return bad(s, "\"%s\" repeats an earlier part of the line; remove one", excerpt(s));
	change->has |= part;
	return 0;
}

static int take_switch(struct detpmu_schedule *s, struct detpmu_switch *change)
{
	const char *rest;
	uint64_t thread;
	int err;

	if (!is_number(s->word, 10, SCHEDULE_MAX_THREAD, &thread) || thread < DETPMU_FIRST_THREAD) {
		if (find_heading(s))
			return bad(s, "\"%s\" belongs to the header; move it above the first switch",
				   excerpt(s));
		return expected(s, "a thread's number, from 2 to 4194304, or end");
	}
	*change = (struct detpmu_switch) { .thread = thread };

	err = advance(s);
	if (err)
		return err;
	rest = scan(s->word, 10, DETPMU_FOREVER - 1, &change->count);
	if (rest && *rest == '+')
		rest = scan(rest + 1, 10, UINT64_MAX, &change->since);
	if (!rest || *rest)
		return expected(s, "a position such as 1200 or 1200+3, in numbers of up to 64 bits");

	err = take_choice(s, sched_reason_words,
			  "a reason: preempted, blocked, yielded, executed, exited, input or stalled",
			  &change->reason) ?: advance(s);
	while (!err && s->word)
		err = take_detail(s, change) ?: advance(s);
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
	int ret = advance(s);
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
	ret = next_line(s);
	if (ret > 0)
		return bad(s, "the schedule has already ended; move its end line to the bottom");
	return ret;
}

static int take_line(struct detpmu_schedule *s, struct detpmu_switch *change)
{
	int ret = s->held ? 1 : next_line(s);

	s->held = false;
	if (ret > 0 && word_is(s, "end"))
		ret = take_ending(s);
	else if (ret > 0 && !s->unterminated)
		return take_switch(s, change) ?: 1;

	if (s->unterminated && s->ending == DETPMU_ENDING_CUT_OFF && (ret > 0 || ret == -EBADMSG))
		return leave_out(s);
	s->over = true;
	return ret;
}

int detpmu_schedule_open(int fd, struct detpmu_schedule **schedule)
{
	static char *const no_variables[] = { NULL };
	struct detpmu_schedule *s = calloc(1, sizeof(*s));

	*schedule = s;
	if (!s)
		return -ENOMEM;
	s->fd = fd;
	s->setting.size = sizeof(s->setting);
	s->setting.cpus = DEFAULT_CPUS;

	s->failure = take_version(s) ?: take_header(s);
	if (!s->failure && !s->argv.count)
		s->failure = bad(s, "the header has no whole command line; add one with the program and its arguments");
	s->setting.argv = s->argv.items;
	s->setting.envp = s->envp.count ? s->envp.items : no_variables;
	s->setting.build_id = s->build_id;
	s->setting.cpu = s->cpu;
	return s->failure;
}

const struct detpmu_setting *detpmu_schedule_setting(const struct detpmu_schedule *schedule)
{
	return &schedule->setting;
}

int detpmu_schedule_next(struct detpmu_schedule *schedule, struct detpmu_switch *change)
{
	int ret;

	if (schedule->failure || schedule->over)
		return schedule->failure;
	ret = take_line(schedule, change);
	if (ret < 0)
		schedule->failure = ret;
	return ret;
}

uint32_t detpmu_schedule_ending(const struct detpmu_schedule *schedule, int *status)
{
	if (status)
		*status = schedule->status;
	return schedule->ending;
}

uint64_t detpmu_schedule_line(const struct detpmu_schedule *schedule)
{
	return schedule->line;
}

const char *detpmu_schedule_error(const struct detpmu_schedule *schedule)
{
	return schedule->error;
}

static void free_strings(struct strings *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
}

void detpmu_schedule_close(struct detpmu_schedule *schedule)
{
	if (!schedule)
		return;
	free_strings(&schedule->argv);
	free_strings(&schedule->envp);
	free(schedule->build_id);
	free(schedule->cpu);
	free(schedule->buffer);
	free(schedule);
}
