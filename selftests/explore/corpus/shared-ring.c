// SPDX-License-Identifier: GPL-2.0
/* A process frees a slot of a shared ring before it has read all of it. Preemptions: 2. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "corpus.h"

#define SLOTS	2

static volatile struct {
	unsigned int head, tail;
	struct {
		int key, value;
	} slots[SLOTS];
} *ring;

static void produce(int key)
{
	unsigned int head = ring->head;

	if (head - ring->tail == SLOTS)
		return;
	ring->slots[head % SLOTS].key = key;
	ring->slots[head % SLOTS].value = key;
	ring->head = head + 1;
}

static void consume(void)
{
	unsigned int tail = ring->tail;
	int key;

	if (tail == ring->head)
		return;
	key = ring->slots[tail % SLOTS].key;
	if (!fixed)
		ring->tail = tail + 1;	/* race */
	assert(ring->slots[tail % SLOTS].value == key);
	ring->tail = tail + 1;
}

static void test(void)
{
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert(ring != MAP_FAILED);
	if (!fork()) {
		for (int key = 1; key <= SLOTS + 1; key++)
			produce(key);
		_exit(0);
	}
	for (int i = 0; i < SLOTS; i++)
		consume();
	wait(NULL);
}
