// SPDX-License-Identifier: GPL-2.0
/* A vector is tested under one hold of its mutex, and popped under another. Preemptions: 1. */
#include <mutex>
#include <thread>
#include <vector>

static std::mutex mutex;
static std::vector<int> jobs{ 1 };
static int pending = 1;

static void take(bool fixed)
{
	std::unique_lock<std::mutex> hold(mutex);

	if (!pending)	/* race */
		return;
	if (!fixed) {
		hold.unlock();
		hold.lock();
	}
	pending--;	/* race */
	jobs.at(0) = 0;
	jobs.pop_back();
}

int main(int argc, char **)
{
	std::thread first(take, argc > 1), second(take, argc > 1);

	first.join();
	second.join();
}
