/* SPDX-License-Identifier: MIT */
/* The module cannot write a thread's vector registers, so the thread runs code that loads them. */
#ifndef SCHED_VECTORS_H
#define SCHED_VECTORS_H

#include "engine.h"

/* No page is smaller. */
#define VECTOR_PAGE	4096

#define STRING(text)	#text
#define VALUE_OF(macro)	STRING(macro)

/* It runs at any address, and ends in a sched_yield(2). */
extern const char vector_code[], vector_code_end[];

/* Fill in what that code reads: the zeroed @page, which is to be at @address, and @regs. */
void vectors_lay_out(const struct detpmu_vectors *wanted, const struct detpmu_vectors *now,
		     char *page, unsigned long address, struct detpmu_regs *regs);

#endif /* SCHED_VECTORS_H */
