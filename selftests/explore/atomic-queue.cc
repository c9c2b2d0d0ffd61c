// SPDX-License-Identifier: GPL-2.0
/* A queue's later producer publishes the slot of an earlier one too. Preemptions: 1. */
#include <array>
#include <atomic>
#include <cassert>
#include <thread>

static std::array<std::atomic<int>, 2> slots;
static std::atomic<int> reserved, published;

static void produce(int value, bool fixed)
{
	int slot = reserved++;	/* race */

	slots[slot] = value;
	while (fixed && published != slot)
		std::this_thread::yield();
	published++;
}

static void consume()
{
	for (int slot = 0; slot < published; slot++)
		assert(slots[slot]);
}

int main(int argc, char **)
{
	std::thread first(produce, 1, argc > 1), second(produce, 2, argc > 1), third(consume);

	first.join();
	second.join();
	third.join();
}
