// SPDX-License-Identifier: GPL-2.0
/* expect NAME ROUNDS: the instructions that arithmetic gives for a workload, with its child. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../lib/workload.h"

int main(int argc, char **argv)
{
	uint64_t rounds;
	uint64_t count;
	char *end;

	if (argc != 3)
		errx(2, "usage: expect NAME ROUNDS");
	rounds = strtoull(argv[2], &end, 10);
	if (end == argv[2] || *end)
		errx(2, "ROUNDS must be a decimal number, not \"%s\"", argv[2]);

	count = workload_count(argv[1], "main", rounds);
	if (workload_has_child(argv[1]))
		count += workload_count(argv[1], "child", rounds);
	printf("%" PRIu64 "\n", count);
	return 0;
}
