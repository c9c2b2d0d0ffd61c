/* SPDX-License-Identifier: GPL-2.0 */
/* One line on stderr that is written over, if that is a terminal. */
#ifndef EXPLORE_PROGRESS_H
#define EXPLORE_PROGRESS_H

#include <stdint.h>

#include "util.h"

/* Only the process that has called this shows anything. */
void progress_begin(void);
uint64_t progress_elapsed_ns(void);

/* It may be left out, if one of that @format was just now. */
PRINTF(1, 2) void progress(const char *format, ...);
void progress_clear(void);

#endif /* EXPLORE_PROGRESS_H */
