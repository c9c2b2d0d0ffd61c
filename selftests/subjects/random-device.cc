// SPDX-License-Identifier: GPL-2.0
/* On x86, libstdc++ takes these from rdseed or rdrand; on POWER9, from darn. */
#include <cstdio>
#include <random>

int main()
{
	std::random_device device;
	unsigned int first = device(), second = device();

	std::printf("%08x %08x\n", first, second);
	return first == second;
}
