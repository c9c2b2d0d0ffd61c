/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a program's own code from its run-time support. A mistake only slows the search. */
#ifndef EXPLORE_RUNTIME_H
#define EXPLORE_RUNTIME_H

#include "code.h"
#include "debuginfo.h"

enum owner runtime_owner(const char *path);

/* In the program that @tid runs: where a static C library begins, or UINT64_MAX. */
uint64_t runtime_start(const struct maps *maps, pid_t tid);

#endif /* EXPLORE_RUNTIME_H */
