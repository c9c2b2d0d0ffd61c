#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# A finding of each program of the corpus is found again in its rebuilds, and not in its fixed twin.
# PROGRAMS, LEVELS and TWIN_RUNS set the size.

chosen=${PROGRAMS-}
# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

MOST_RUNS=20

# like STATUS ARGUMENT...
like() {
	local status="$1"
	shift
	explore "$status" --like schedule -o again "$@"
}

# rebuilds PROGRAM: it has as many places as preemptions, and those are still there.
rebuilds() {
	local level places
	explore 1 -o schedule -- "$1"
	field "$summary" preemptions
	places=$value
	for level in $LEVELS; do
		like 1 --runs $MOST_RUNS -- "$1-$level"
		field "$summary" runs
		echo "# $1-$level: found again in $value runs" >&3
		is "$summary" like=same places="$places" places_reached="$places"
	done
	like 0 --runs "$TWIN_RUNS" -- "$1-$level" fixed
	is "$summary" like=none verdict=passed runs="$TWIN_RUNS" places="$places"
}

# The balance is read on line 12, and two lines are added above that. These counts fit no build.
lines_that_have_moved() {
	local place="after read balance in deposit at lost-update.c:12"
	cat >schedule <<-EOF
	detpmu schedule 2
	command lost-update
	2 1 blocked
	3 1 preempted note="$place (site 1, occurrence 1)"
	4 2 exited
	3 2 exited
	2 2 exited note="fails in test: balance == 20"
	end signal(6)
	EOF
	run 0 detpmu explore --like schedule --runs 2 -- lost-update-O2 fixed
	has "$out" "No failure in 2 runs" "Compared with schedule: no failure came" \
		"read of balance in deposit at lost-update.c:12 is still reached, now at lost-update.c:14"
	like 1 --runs 2 -- lost-update-O0
	is "$summary" like=same strategy=similar runs=2 places_reached=1
	has "$out" '"was":"lost-update.c:12","occurrence":1,"reached":true,"now":"lost-update.c:14"'
}

another_failure() {
	explore 1 -o schedule -- lost-update
	like 1 -- order-violation
	is "$summary" like=other signal=6 places=1 places_reached=0
	has "$out" '"reached":false'
	run 1 detpmu explore --like schedule -- lock-order
	has "$out" "another failure came" "asserting balance == 20" "is no longer reached"
}

without_symbols() {
	explore 1 -o schedule -- stripped
	like 1 --runs $MOST_RUNS -- stripped-rebuilt
	is "$summary" like=same places=1 places_reached=0
	has "$out" '"function":null' '"reached":null'
}

without_places() {
	run 134 detpmu run --seed 1 --quantum 4000 -o schedule -- tally 20
	like 1 -- tally 20
	is "$summary" like=same places=0 runs=1
	run 0 detpmu explore --like schedule --runs 2 -- lost-update fixed
	has "$out" "it names no places" "detpmu explain"
}

on_the_branch_clock() {
	explore 1 --clock branches -o schedule -- lock-order
	like 1 --clock branches --runs $MOST_RUNS -- lock-order-O2
	is "$summary" like=same places_reached=1 strategy=similar
}

other_output() {
	explore 1 --compare-output -o schedule -- quirky prints
	like 1 -- quirky prints
	is "$summary" like=same failure=output
}

bad_schedules() {
	refused "cannot read the schedule" explore --like missing -- lost-update
	printf 'detpmu schedule 2\ncommand true\n2 9 exited\nend exit(0)\n' >schedule
	refused "does not fail" explore --like schedule -- lost-update
	sed -i 's/exit(0)/stopped/' schedule
	refused "does not say how the program fails" explore --like schedule -- lost-update
}

tests="lines_that_have_moved bad_schedules"
if [ -n "$chosen" ]; then
	tests=
elif [ "${DETPMU_SOAK-}" = 1 ]; then
	tests="$tests another_failure without_symbols without_places on_the_branch_clock other_output"
	chosen=$(for program in "$CORPUS"/*-O2; do basename "$program" -O2; done)
fi
: "${LEVELS:=O0 O2}" "${TWIN_RUNS:=$MOST_RUNS}"
for program in $chosen; do
	name=rebuilt_$(echo "$program" | tr - _)
	eval "$name() { rebuilds $program; }"
	tests="$tests $name"
done
# shellcheck disable=SC2086 # a list
run_tests $tests
