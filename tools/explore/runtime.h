/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a program's own code from its run-time support. A mistake only slows the search. */
#ifndef EXPLORE_RUNTIME_H
#define EXPLORE_RUNTIME_H

#include "code.h"
#include "debuginfo.h"

/* The support that is linked into one program. */
struct runtime;

enum owner runtime_owner(const char *path);
/* @name may be mangled. */
enum owner runtime_owner_of_function(const char *name);
/* Whether the source file is a system's header, or part of Rust's or Go's standard library. */
bool runtime_has_source(const char *path);

/* For the program that @tid runs. It is never freed, and may be NULL. */
const struct runtime *runtime_of(const struct maps *maps, pid_t tid);
enum owner runtime_owner_at(const struct runtime *runtime, uint64_t pc);

#endif /* EXPLORE_RUNTIME_H */
