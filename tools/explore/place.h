/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A place is a position in terms that outlast a rebuild: the access that a thread has just made,
 * by its function, its line and its variable, and which time that is.
 */
#ifndef EXPLORE_PLACE_H
#define EXPLORE_PLACE_H

#include "run.h"

/* A longer name is cut short. None has any of these characters. */
#define NAME_SIZE	64
#define NAME_ENDS	" :+;"
/* As the object of an access. */
#define ON_STACK	"(stack)"

enum place_kind {
	PLACE_READ,
	PLACE_WRITE,
	PLACE_UPDATE,
	PLACE_ATOMIC,
	PLACE_SYNC,		/* see ROLE_SYNC */
	PLACE_CALL,		/* anywhere else in a call to the run-time support */
	NR_PLACE_KINDS,
};

struct place {
	enum place_kind kind;
	/* Each name is empty if unknown. */
	char object[NAME_SIZE];		/* the variable, or the function that is called */
	char function[NAME_SIZE];
	char source[NAME_SIZE];		/* with no directory */
	uint64_t line;			/* or zero */
	/* These count from 1, in the thread's trace. */
	uint64_t site;			/* among the function's lines with that kind and object */
	uint64_t occurrence;		/* at that site */
	uint64_t depth;			/* PLACE_CALL: the accesses that the call has made */

	/* In one run. */
	uint32_t thread, slice;
	uint64_t count;
	uint64_t pc;			/* in the program */
	size_t access;			/* its number; for a call, that of the first */
};

struct places {
	struct place *at;
	size_t count;
};

const char *place_kind_name(enum place_kind kind);

/* What is left of @symbol with no scope, no parameters and no suffix of the compiler's. */
void place_set_name(char name[NAME_SIZE], const char *symbol);
void place_set_source(char name[NAME_SIZE], const char *path);

/* Set the sites and occurrences of @places, which are in the order of their run. */
void places_number(struct places *places);

/* Whether @found does what @wanted did: in the same function, and to the same object. */
bool place_answers(const struct place *wanted, const struct place *found);

/* Keep those of @found, numbered, that may stand for @wanted, with the likeliest first. */
void places_rank(const struct place *wanted, struct places *found);

#endif /* EXPLORE_PLACE_H */
