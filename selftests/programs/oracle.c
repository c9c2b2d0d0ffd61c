// SPDX-License-Identifier: GPL-2.0
/* oracle PROGRAM...: step it with ptrace, and print "POSITION PC" lines and then "COUNT end". */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "../lib/oracle.h"

int main(int argc, char **argv)
{
	struct trace trace;

	if (argc < 2)
		errx(2, "usage: oracle PROGRAM [ARGUMENT...]");
	oracle_trace(&trace, argv + 1);
	for (uint64_t position = 0; position < trace.count; position++)
		printf("%" PRIu64 " %#llx\n", position,
		       (unsigned long long)trace.at[position].regs.pc);
	printf("%" PRIu64 " end\n", trace.count);
	oracle_free(&trace);
	return trace.status != 0;
}
