// SPDX-License-Identifier: GPL-2.0
/* busy MILLIONS: retire at least that many million instructions, as quickly as QEMU can. */
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	for (long turns = strtol(argv[1], NULL, 10) * 4000; turns > 0; turns--)
		asm volatile(".rept 250; nop; .endr");
	return 0;
}
