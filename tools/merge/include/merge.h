/* SPDX-License-Identifier: GPL-2.0 */
/* One verdict from what the shards of a search have printed with --json. */
#ifndef MERGE_H
#define MERGE_H

#include <stdbool.h>
#include <stddef.h>

/* Report, and return the exit status; or die. "-" is stdin, and @junit_path may be NULL. */
int merge_shards(const char *const *paths, size_t count, bool json, const char *junit_path);

#endif /* MERGE_H */
