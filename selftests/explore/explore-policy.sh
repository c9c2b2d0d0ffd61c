#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A search by the user's own strategy.
# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

PCT=$DETPMU_LIBEXEC/examples/pct.so
WAYWARD=$CORPUS/wayward.so

# found_by POLICY RUNS: shrunk to one preemption, with the race's lines, and it replays.
found_by() {
	answer lost-update
	explore 1 -j 1 --runs "$2" --policy "$1" -o schedule -- lost-update
	echo "# ${1##*/}: ${summary%%,\"shrunk\"*}}" >&3
	is "$summary" strategy=policy shrunk=true preemptions=1 unrepeatable=0
	for line in $lines; do
		has "$out" "/lost-update.c:$line\""
	done
	replays 1
}

example_finds_a_race() {
	found_by "$PCT" 3000
}

accesses_lead_to_the_race() {
	found_by "$WAYWARD:updates" 20
}

many_preemptions_are_shrunk() {
	found_by "$WAYWARD:slices" 200
	field "$summary" first_preemptions
	[ "$value" -gt 2 ] || fail "there was little to shrink: $summary"
}

# The built-in strategies find this race in their first two runs.
no_other_strategy_runs() {
	cp "$WAYWARD" mine.so
	run 0 detpmu explore -j 2 --runs 12 --policy mine.so -- lost-update
	has "$out" "No failure in 12 runs" "8 schedules of the policy's pass"
	lacks "$out" covered
	same "$(grep -v 'verdict 2' stderr | sort -n -k 2)" \
		"$(seq 5 12 | sed 's/.*/trial &: 3 threads, verdict 0, all turns its own/')"
}

starving_a_thread_is_no_hang() {
	explore 0 -j 1 --runs 5 --policy "$WAYWARD:oldest" -- spin-handoff fixed
	has "$err" "verdict 0, overruled"
}

faults_are_named() {
	set -- explore -j 1 --runs 5 --policy
	refused "cannot load the policy" "$@" ./none.so -- lost-update
	refused "does not define detpmu_strategy" "$@" /usr/lib/libdetpmu.so.0 -- lost-update
	refused "turn->until is a position" "$@" "$WAYWARD:length" -- lost-update
	refused "thread 99, which cannot run" "$@" "$WAYWARD:nobody" -- lost-update
	refused "a finding has to repeat" "$@" "$WAYWARD:inexact" -- lost-update
}

run_tests example_finds_a_race accesses_lead_to_the_race many_preemptions_are_shrunk \
	no_other_strategy_runs starving_a_thread_is_no_hang faults_are_named
