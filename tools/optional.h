/* SPDX-License-Identifier: GPL-2.0 */
/* Libraries that are used where they are installed, and needed neither to build nor to run. */
#ifndef OPTIONAL_H
#define OPTIONAL_H

#include <stdbool.h>

struct optional_function {
	const char *name;
	void *pointer;		/* to the function pointer that is to be set */
};

/* Load @soname and find every one of @functions, which ends with a NULL name. */
bool optional_load(const char *soname, const struct optional_function *functions);

#endif /* OPTIONAL_H */
