/* SPDX-License-Identifier: GPL-2.0 */
/* What "detpmu check" says about the machine. None of it tells whose machine that is. */
#ifndef CHECK_MACHINE_H
#define CHECK_MACHINE_H

#include <stddef.h>

typedef void show_fn(void *data, const char *key, const char *value);

/* machine.c. It needs no module, and never dies. */
void machine_describe(show_fn *show, void *data);

/* errata.c: the next that can make this model miscount, or NULL. Start with *@cursor zero. */
const char *errata_next(const char *vendor, unsigned long family, unsigned long model,
			size_t *cursor);

#endif /* CHECK_MACHINE_H */
