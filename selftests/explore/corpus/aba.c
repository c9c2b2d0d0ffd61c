// SPDX-License-Identifier: GPL-2.0
/* A lock-free stack's top is the same node again, with another successor. Preemptions: 1. */
#include "corpus.h"

#define NODE(top)	((top) & 0xff)
#define TAG		0x100

static volatile unsigned int next[] = { 0, 2, 3, 0 };
static unsigned int top = 1;
static bool taken[4];

static bool swing(unsigned int old, unsigned int node)
{
	unsigned int tag = fixed ? old - NODE(old) + TAG : 0;

	return __sync_bool_compare_and_swap(&top, old, tag | node);	/* race */
}

static unsigned int pop(void)
{
	unsigned int old;

	do {
		old = __atomic_load_n(&top, __ATOMIC_SEQ_CST);
	} while (!swing(old, next[NODE(old)]));
	return NODE(old);
}

static void push(unsigned int node)
{
	unsigned int old;

	do {
		old = __atomic_load_n(&top, __ATOMIC_SEQ_CST);
		next[node] = NODE(old);
	} while (!swing(old, node));
}

static void *take_one(void *unused)
{
	taken[pop()] = true;
	return unused;
}

static void *take_second(void *unused)
{
	unsigned int first = pop();

	taken[pop()] = true;
	push(first);
	return unused;
}

static void test(void)
{
	start(take_one);
	start(take_second);
	join_all();
	assert(!taken[NODE(top)]);
}
