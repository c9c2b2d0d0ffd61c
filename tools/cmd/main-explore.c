// SPDX-License-Identifier: GPL-2.0
/*
 * detpmu-explore, which "detpmu explore" and "detpmu explain" execute. It is a program of its own
 * because Capstone's tables take longer to load than the other commands to start.
 */
#include <sys/prctl.h>

#include "command.h"
#include "util.h"

int main(int argc, char **argv)
{
	/* To ps and killall it is still the command that was started. */
	prctl(PR_SET_NAME, "detpmu");
	fill_standard_descriptors();
	if (!strcmp(argv[0], "detpmu explain"))
		return explain_command.main(argc, argv);
	return explore_command.main(argc, argv);
}
