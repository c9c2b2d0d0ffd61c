// SPDX-License-Identifier: GPL-2.0
/* Three threads borrow a node each from a lock-free stack, which loses one. Preemptions: 3. */
#include "corpus.h"

#define NODE(top)	((top) & 0xff)
#define NODES		4
#define TAG		0x100

static volatile unsigned int next[] = { 0, 2, 3, NODES, 0 }, top = 1;

static bool swing(unsigned int old, unsigned int node)
{
	unsigned int tag = fixed ? old - NODE(old) + TAG : 0;

	return __sync_bool_compare_and_swap(&top, old, tag | node);	/* race */
}

static unsigned int pop(void)
{
	unsigned int old;

	do {
		old = top;
	} while (NODE(old) && !swing(old, next[NODE(old)]));
	return NODE(old);
}

static void push(unsigned int node)
{
	unsigned int old;

	do {
		old = top;
		next[node] = NODE(old);
	} while (!swing(old, node));
}

static void *borrow(void *unused)
{
	unsigned int node = pop();

	if (node)
		push(node);
	return unused;
}

static void test(void)
{
	int count = 0;

	for (int i = 0; i < 3; i++)
		start(borrow);
	join_all();
	for (unsigned int node = NODE(top); node && count <= NODES; node = next[node])
		count++;
	assert(count == NODES);
}
