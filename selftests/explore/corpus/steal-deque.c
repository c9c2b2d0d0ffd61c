// SPDX-License-Identifier: GPL-2.0
/* A thief in a work-stealing deque reads the bottom before the top. Preemptions: 2. */
#include "corpus.h"

#define TASKS	4

static volatile int top, bottom, slots[TASKS];
static int done[TASKS + 1];

static void push(int task)
{
	int end = bottom;

	slots[end % TASKS] = task;
	bottom = end + 1;
}

static int pop(void)
{
	int end = bottom - 1, first, task = 0;

	bottom = end;
	first = top;
	if (first < end)
		return slots[end % TASKS];
	if (first == end && __sync_bool_compare_and_swap(&top, first, first + 1))
		task = slots[end % TASKS];
	bottom = end + 1;
	return task;
}

static int steal(void)
{
	int early = top, end = bottom;	/* race */
	int first = fixed ? early : top, task;

	if (first >= end)
		return 0;
	task = slots[first % TASKS];
	return __sync_bool_compare_and_swap(&top, first, first + 1) ? task : 0;
}

static void *own(void *unused)
{
	for (int task = 1; task <= TASKS; task++)
		push(task);
	for (int i = 0; i < 2; i++)
		__sync_fetch_and_add(&done[pop()], 1);
	return unused;
}

static void *thieve(void *unused)
{
	for (int i = 0; i < 2; i++)
		__sync_fetch_and_add(&done[steal()], 1);
	return unused;
}

static void test(void)
{
	start(own);
	start(thieve);
	start(thieve);
	join_all();
	for (int task = 1; task <= TASKS; task++)
		assert(done[task] <= 1);
}
