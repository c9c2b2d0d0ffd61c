/* SPDX-License-Identifier: GPL-2.0 */
/* The entries of tests that also run elsewhere. See build.mk. */
#ifndef BORROWED_H
#define BORROWED_H

#include <stddef.h>
#include <stdint.h>

int round_trip_main(int argc, char **argv);
int decoders_main(void);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif /* BORROWED_H */
