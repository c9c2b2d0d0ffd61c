// SPDX-License-Identifier: GPL-2.0
/*
 * detpmu-pack, which "detpmu pack" executes, and other commands run to read a pack. It is a program
 * of its own because libarchive brings a dozen libraries with it.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "command.h"
#include "pack.h"
#include "util.h"

int main(int argc, char **argv)
{
	prctl(PR_SET_NAME, "detpmu");
	fill_standard_descriptors();
	if (argc < 2 || strcmp(argv[0], PACK_EXTRACTOR) != 0)
		return pack_command.main(argc, argv);
	pack_extract(argv[1], argc > 2);
	return EXIT_SUCCESS;
}
