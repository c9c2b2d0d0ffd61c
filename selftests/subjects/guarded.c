// SPDX-License-Identifier: GPL-2.0
/*
 * guarded FAMILY: make system calls with each of their buffers in each awkward place, and print
 * the result and the bytes that were written. Nothing in that differs between two runs on Linux.
 */
#include <err.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "guarded.h"

/* So many bytes are watched on each side of the edge between two pages. */
#define WATCHED		512

struct place {
	const char *name;
	int before, after;	/* the protection on each side of the edge */
	long shift;		/* from where the buffer would end at the edge */
	bool straddles;
};

#define WRITABLE	(PROT_READ | PROT_WRITE)

static const struct place places[] = {
	{ "aligned", WRITABLE, WRITABLE, -64, false },
	{ "unaligned", WRITABLE, WRITABLE, -61, false },
	{ "before a hole", WRITABLE, PROT_NONE, 0, false },
	{ "before read-only", WRITABLE, PROT_READ, 0, false },
	{ "into a hole", WRITABLE, PROT_NONE, 0, true },
	{ "into read-only", WRITABLE, PROT_READ, 0, true },
	{ "read-only", PROT_READ, PROT_READ, 0, false },
	{ "in a hole", PROT_NONE, PROT_NONE, 0, false },
	{ "NULL", WRITABLE, WRITABLE, 0, false },
};

static const struct place *const usual = places, *const null = &places[ARRAY_SIZE(places) - 1];

/* A byte that is written differs from one of these at least, even if it is random. */
static const unsigned char fills[] = { 0xaa, 0x55, 0xc3, 0x3c };

struct window {
	unsigned long words[2 * (size_t)WATCHED / sizeof(long)];
};

struct buffer {
	char *edge, *start;
	struct iovec pieces[2];
	struct window original, changed;
};

static struct buffer buffers[NR_ARGUMENTS];
static size_t page;

static void protect(const struct buffer *buffer, int before, int after)
{
	CHECK(!mprotect(buffer->edge - page, page, before) && !mprotect(buffer->edge, page, after));
}

static bool is_guarded(const struct place *place)
{
	return place->after != WRITABLE;
}

/* Returns the value to pass. */
static long lay_out(struct buffer *buffer, const struct argument *argument,
		    const struct place *place, int fill)
{
	size_t size = argument->size;

	buffer->start = buffer->edge - (place->straddles ? size / 2 : size) + place->shift;
	memset(buffer->edge - WATCHED, fill, sizeof(struct window));
	if (argument->content)
		memcpy(buffer->start, argument->content, size);
	if (argument->flags & FIRST_IS_ZERO)
		memset(buffer->start, 0, sizeof(int));
	memcpy(&buffer->original, buffer->edge - WATCHED, sizeof(struct window));
	if (is_guarded(place))
		protect(buffer, place->before, place->after);
	if (place == null)
		return 0;
	buffer->pieces[0] = (struct iovec){ buffer->start, size / 4 };
	buffer->pieces[1] = (struct iovec){ buffer->start + size / 4, size - size / 4 };
	return argument->flags & INDIRECT ? (long)buffer->pieces : (long)buffer->start;
}

/* Returns whether there have been any. */
static bool note_changes(struct buffer *buffer, const struct place *place)
{
	const struct window *now = (const struct window *)(buffer->edge - WATCHED);
	unsigned long any = 0;

	if (is_guarded(place))
		protect(buffer, WRITABLE, WRITABLE);
	for (size_t i = 0; i < ARRAY_SIZE(now->words); i++) {
		buffer->changed.words[i] |= now->words[i] ^ buffer->original.words[i];
		any |= buffer->changed.words[i];
	}
	return any;
}

/* As ranges of offsets from the buffer's start. */
static void print_changes(struct buffer *buffer, size_t hidden)
{
	char *changed = (char *)&buffer->changed, *end = changed + sizeof(struct window);
	char *origin = changed + WATCHED + (buffer->start - buffer->edge);

	memset(origin, 0, hidden);
	for (char *at = changed; at < end; at++) {
		const char *first = at;

		while (at < end && *at)
			at++;
		if (at > first)
			printf(" %td..%td", first - origin, at - 1 - origin);
	}
}

static long make_call(const struct trial *trial, const long *args)
{
	long result;

	/* Its child must not return from a function. */
	if (trial->nr == SYS_vfork)
		result = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	else
		result = syscall(trial->nr, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (!result && (trial->forks || trial->nr == SYS_vfork))
		_exit(0);
	CHECK(!trial->forks || result < 0 || waitpid((pid_t)result, NULL, 0) == result);
	return result;
}

/* Returns the result, or a negative errno value. Argument @moved is in @place. */
static long call_once(const struct trial *trial, int moved, const struct place *place, int fill)
{
	long args[NR_ARGUMENTS], result;

	if (trial->before)
		trial->before();
	for (int i = 0; i < NR_ARGUMENTS; i++) {
		const struct argument *argument = &trial->arguments[i];

		args[i] = argument->flags & VARIABLE ? *(long *)argument->value : argument->value;
		if (argument->size)
			args[i] = lay_out(&buffers[i], argument, i == moved ? place : usual, fill);
	}
	if (trial->interrupted)
		interrupt();
	result = make_call(trial, args);
	result = result == -1 ? -errno : trial->result_varies ? 0 : result;
	if (trial->before || result > STDERR_FILENO)
		clean_up_trial();
	return result;
}

static void try(const struct trial *trial, int moved, const struct place *place)
{
	bool covered_fill = true;
	long result = 0;

	for (int i = 0; i < NR_ARGUMENTS; i++)
		memset(&buffers[i].changed, 0, sizeof(struct window));
	for (size_t fill = 0; covered_fill && fill < ARRAY_SIZE(fills); fill++) {
		result = call_once(trial, moved, place, fills[fill]);
		covered_fill = false;
		for (int i = 0; i < NR_ARGUMENTS; i++)
			if (trial->arguments[i].size &&
			    note_changes(&buffers[i], i == moved ? place : usual))
				covered_fill |= !trial->arguments[i].content;
	}

	printf("%s, argument %d %s: ", trial->name, moved, place->name);
	if (result < 0)
		printf("%s", strerrorname_np((int)-result));
	else
		printf("%ld", result);
	for (int i = 0; i < NR_ARGUMENTS; i++) {
		const struct argument *argument = &trial->arguments[i];
		/* How much of a copy is done before it faults is up to the kernel's build. */
		bool partial = i == moved && place->straddles && result == -EFAULT;
		bool varies = argument->flags & (result < 0 ? VARIES | COUNTS_DOWN : VARIES);

		if (!argument->size)
			continue;
		printf("; %d:", i);
		print_changes(&buffers[i], partial || varies ? argument->size : 0);
	}
	putchar('\n');
}

static void try_everywhere(const struct trial *trial)
{
	try(trial, 0, usual);
	for (int i = 0; i < NR_ARGUMENTS; i++) {
		const struct argument *argument = &trial->arguments[i];

		CHECK(argument->size <= MAX_BUFFER);
		if (!argument->size)
			continue;
		for (const struct place *place = usual + 1; place <= null; place++)
			if (place != null || !(argument->flags & REQUIRED))
				try(trial, i, place);
	}
}

int main(int argc, char **argv)
{
	const struct family *family = families;

	while (argc == 2 && family->name && strcmp(family->name, argv[1]) != 0)
		family++;
	if (argc != 2 || !family->name)
		errx(2, "usage: guarded FAMILY");

	page = getpagesize();
	for (int i = 0; i < NR_ARGUMENTS; i++) {
		char *pages = mmap(NULL, 2 * page, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		CHECK(pages != MAP_FAILED);
		buffers[i].edge = pages + page;
	}
	prepare_trials();
	for (const struct trial *trial = family->trials; trial->name; trial++)
		try_everywhere(trial);
	return 0;
}
