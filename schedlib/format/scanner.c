// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scanner.h"
#include "schedule-words.h"

#define FIRST_BUFFER	65536

int sched_bad_line(struct scanner *s, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(s->error, sizeof(s->error), format, args);
	va_end(args);
	return -EBADMSG;
}

const char *sched_excerpt(struct scanner *s)
{
	size_t i;

	for (i = 0; s->word[i] && i < EXCERPT; i++)
		s->excerpt[i] = (char)(s->word[i] >= ' ' && s->word[i] <= '~' ? s->word[i] : '?');
	snprintf(s->excerpt + i, sizeof(s->excerpt) - i, "%s", s->word[i] ? "..." : "");
	return s->excerpt;
}

/* Read more, and keep a byte free for a terminator. */
static int refill(struct scanner *s)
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
			return sched_bad_line(s, "the line is longer than the limit of %d MiB; is this a schedule?",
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
static int read_line(struct scanner *s)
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
		return sched_bad_line(s, "the line holds a zero byte; a schedule is text, so save it as UTF-8");
	if (s->line == 1 && !newline && strchr(s->rest, '\r'))
		return sched_bad_line(s, "the lines end with CR alone; save the file with LF or CRLF");
	if (s->line == 1 && !strncmp(s->rest, "\xef\xbb\xbf", 3))
		s->rest += 3;
	return 1;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

unsigned int sched_digit(char c)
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
		if (sched_digit(c[1]) > 15 || sched_digit(c[2]) > 15)
			return 0;
		*from += 2;
		return (char)(sched_digit(c[1]) << 4 | sched_digit(c[2]));
	default:
		return 0;
	}
}

int sched_next_word(struct scanner *s)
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
			return sched_bad_line(s, "an escape is unknown; write \\n, \\t, \\x01 to \\xff, or a backslash before itself or a quote");
		*to++ = c;
	}
	if (quoted)
		return sched_bad_line(s,
				      "a quotation is still open at the end of the line; add a \"");
	s->rest = *from ? from + 1 : from;
	*to = '\0';
	return 0;
}

int sched_next_line(struct scanner *s)
{
	do {
		int ret = read_line(s);

		if (ret <= 0)
			return ret;
		ret = sched_next_word(s);
		if (ret)
			return ret;
	} while (!s->word);
	return 1;
}
