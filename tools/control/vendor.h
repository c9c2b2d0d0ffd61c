/* SPDX-License-Identifier: GPL-2.0 */
/* The processor vendors' own names for events, from libpfm4. */
#ifndef VENDOR_H
#define VENDOR_H

#include <stdint.h>

/* Find the raw code of @name. Returns NULL, or why there is none. */
const char *vendor_code(const char *name, uint64_t *code);

#endif /* VENDOR_H */
