/* SPDX-License-Identifier: MIT */
/* The lines and words of a schedule file. One line is held at a time. */
#ifndef SCHED_SCANNER_H
#define SCHED_SCANNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXCERPT		40

/* All zeros but for @fd at first. The caller frees @buffer. */
struct scanner {
	int fd;
	bool drained;		/* the descriptor has no more */
	char *buffer;
	size_t size, start, end;	/* what lies between the last two is still unread */

	uint64_t line;
	bool unterminated;	/* the line has no newline */
	char *word;		/* the line's current word, unquoted; NULL after its last */
	char *rest;

	char excerpt[EXCERPT + sizeof("...")];
	char error[256];
};

/* Returns 1 at the first word of the next line that has any, 0 at the file's end, or an error. */
int sched_next_line(struct scanner *s);
/* Move on to the line's next word. Returns zero or an error. */
int sched_next_word(struct scanner *s);

/* The current word, made fit for a message. */
const char *sched_excerpt(struct scanner *s);
/* Put the text in @s->error, and return -EBADMSG. */
__attribute__((__format__(__printf__, 2, 3)))
int sched_bad_line(struct scanner *s, const char *format, ...);

/* Its value in hex, or 16 if @c is no digit. */
unsigned int sched_digit(char c);

#endif /* SCHED_SCANNER_H */
