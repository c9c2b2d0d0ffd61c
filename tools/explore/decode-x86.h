/* SPDX-License-Identifier: GPL-2.0 */
/* The two ways to decode x86-64. */
#ifndef EXPLORE_DECODE_X86_H
#define EXPLORE_DECODE_X86_H

#include "decode.h"

/* A repeated string instruction is taken to cover this much. */
#define STRING_SIZE	64

/* Fails without Capstone, or if that does not know the instruction. */
bool decode_by_capstone(const uint8_t code[CODE_BYTES], uint64_t pc, struct operand *operand);

/* Knows the integer instructions that compilers use, and the plain SSE moves. */
struct operand decode_common(const uint8_t code[CODE_BYTES], uint64_t pc);

#endif /* EXPLORE_DECODE_X86_H */
