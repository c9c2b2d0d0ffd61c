#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Release 0.2.0 made the files in version-1 on the intel machine; NAME.out is what the program
# printed then. Users have such files, so these must go on replaying. Never make them anew.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

DATA=$DETPMU_LIBEXEC/cli/version-1
INPUT="what came from outside"

# replays NAME STATUS
replays() {
	[ "$DETPMU_MACHINE" = intel ] || skip "recorded on intel"
	cp "$DATA"/bare .
	run "$2" detpmu replay --json "$DATA/$1.schedule"
	is "$err" outcome=ended
	slurp "$DATA/$1.out"
	same "$out" "$text"
}

same_program() {
	[ "$DETPMU_MACHINE" = intel ] || skip "recorded on intel"
	run 0 md5sum "$DATA"/bare
	has "$out" c2dec5219318f81a141d3ef6813dd798
}

threads() {
	replays threads 0
	replays recorded 0
	replays branches 0
}

pipes_with_several_readers() {
	replays pipes 0
}

waitid() {
	[ "$DETPMU_KERNEL" = 6.1 ] || skip "another kernel gives an exec another stack"
	replays waitid 5
}

signals() {
	replays signals 143
}

files() {
	replays files 0
}

stdin() {
	echo "$INPUT" >input
	replays stdin-file 0 <input
	echo "$INPUT" | replays stdin-pipe 0
}

finding() {
	replays finding 1 <"$DATA"/finding.schedule.stdin
}

run_tests same_program threads pipes_with_several_readers waitid signals files stdin finding
