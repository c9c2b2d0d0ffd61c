#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A run from a snapshot is the run from the exec. both-ways compares them; see set-ups.c.
# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

REBUILT='pins reads writes shuffles pipes shares deadlocks'
runs=3
[ "${DETPMU_SOAK-}" != 1 ] || runs=12

before_each_test() {
	[ -e /proc/sys/kernel/ns_last_pid ] || skip "needs CONFIG_CHECKPOINT_RESTORE"
	echo "the real file's contents" >real
	chmod 666 real
}

# all_start_late MODES COMMAND...
all_start_late() {
	local modes="$1" mode
	shift
	run 0 "$@"
	for mode in $modes; do
		has "$out" "$mode: snapshot, at the first thread"
	done
}

rebuilt_as_user() {
	lend_device
	chown 1000:1000 . real
	all_start_late "$REBUILT" with user both-ways instructions $runs "$REBUILT" set-ups <real
}

rebuilt_as_root() {
	all_start_late "$REBUILT" both-ways instructions $runs "$REBUILT" env set-ups
}

on_the_branch_clock() {
	all_start_late "pins pipes" both-ways branches $runs "pins pipes" set-ups
}

random_files() {
	for seed in 2 3 4 5 6 7; do
		export DETPMU_SEED=$seed
		all_start_late shuffles both-ways instructions 8 shuffles set-ups
	done
}

taken_earlier() {
	run 0 both-ways instructions $runs "full-pipe epolls wipes locks timer faults" set-ups
	has "$out" "full-pipe: snapshot, the program has data in a pipe" \
		"epolls: snapshot, the program has an epoll" \
		"wipes: snapshot, the program calls madvise before its first thread" \
		"locks: snapshot, the program calls fcntl" \
		"timer: snapshot, the program calls timer_create" \
		"faults: snapshot, the program handles a fault"
}

given_up_half_way() {
	run 0 both-ways instructions 2 removes-cwd set-ups
	has "$out" "removes-cwd: snapshot, the program is in a directory that has been removed"
}

fork_would_show() {
	run 0 both-ways instructions 1 "flocks maps signals-all lists" set-ups
	has "$out" "flocks: exec, the program calls flock, which could tell" \
		"maps: exec, the program reads /proc/2/maps, " \
		"signals-all: exec, the program calls kill, " \
		"lists: exec, the program reads /proc, "
}

runs_spoil_the_world() {
	run 0 both-ways instructions 9 "queues appends unlinks-mapped" set-ups
	has "$out" "queues: exec, the program calls msgget, whose effect may outlast" \
		"appends: exec, the program changes real files" \
		"unlinks-mapped: snapshot, the program changes real files, or mapped ones"
}

same_finding() {
	local with
	explore 1 --jobs 2 -o schedule -- lost-update
	lacks "$err" "a job"
	with=${out%%,\"search_ns\"*}
	is "$summary" snapshot_obstacle=null
	field "$summary" snapshot_ticks
	[ "$value" -gt 10000 ] || fail "the snapshot is at $value"
	grep -v ^inputs schedule >first
	run 134 detpmu replay schedule
	explore 1 --jobs 2 --no-snapshot -o schedule -- lost-update
	is "$summary" snapshot_ticks=0
	same "${out%%,\"snapshot_ticks\"*}" "${with%%,\"snapshot_ticks\"*}"
	grep -v ^inputs schedule | cmp - first || fail "the schedules differ"
	await module_idle
}

summary_says_why() {
	run 0 detpmu explore --runs 2 --share . -- lost-update fixed
	has "$out$err" "Runs start from the exec, not from a snapshot: the program shares real files"
	run 0 detpmu explore --runs 2 -- set-ups wipes
	has "$out$err" "Runs start from a snapshot at tick " \
		" and no later: the program calls madvise"
}

tests='rebuilt_as_user given_up_half_way fork_would_show same_finding'
[ "${DETPMU_SOAK-}" != 1 ] || tests="$tests rebuilt_as_root on_the_branch_clock random_files \
	taken_earlier runs_spoil_the_world summary_says_why"
# shellcheck disable=SC2086 # a list
run_tests $tests
