// SPDX-License-Identifier: GPL-2.0
/* To be built with a sanitizer, whose runtime is what is tested. */
#include <stdio.h>

int main(void)
{
	puts("hello");
	return 0;
}
