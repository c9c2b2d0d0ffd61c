#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A schedule on the instruction clock does not depend on the back end.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

use() {
	ask_backend=$1 backend=$1
}

# moves BACKEND PROGRAM...: both ways between that and direct.
moves() {
	local other="$1"
	shift
	needs_pmu
	# A processor with an erratum would get the other clock.
	ask_clock=instructions clock=instructions
	recorded recording "$@"
	at_least preempted 2
	use "$other"
	replays recording "$out"

	seeded 1 first "$@"
	use direct
	replays first "$out"
	seeded 1 again "$@"
	same_files first again
}

between_direct_and_shared() {
	moves shared tangle 1
}

between_direct_and_step() {
	slices 500
	moves step racer counter 2 150
}

case $DETPMU_MACHINE in
g4*) run_tests between_direct_and_step ;;
*) run_tests between_direct_and_shared between_direct_and_step ;;
esac
