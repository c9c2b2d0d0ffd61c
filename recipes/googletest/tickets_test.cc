// SPDX-License-Identifier: MIT
#include <atomic>
#include <thread>

#include <gtest/gtest.h>

static std::atomic<int> next_ticket{1};

static void ExpectDistinct(int (*take)())
{
	int first = 0, second = 0;
	std::thread one([&] { first = take(); });
	std::thread two([&] { second = take(); });

	one.join();
	two.join();
	EXPECT_NE(first, second);
}

TEST(Tickets, InTwoSteps)
{
	ExpectDistinct([] {
		int mine = next_ticket;

		next_ticket = mine + 1;
		return mine;
	});
}

TEST(Tickets, InOneStep)
{
	ExpectDistinct([] { return next_ticket++; });
}
