#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Programs that are full of atomics, on machines that lose reservations or interrupt late.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# For figures that are worth seeing when a test passes.
exec 3>&1

# The only generated code that a G4 can have searched is that which is not writable.
jit_way=
[ "$DETPMU_MACHINE" != g4 ] || jit_way=protects

# Each summary is checked for its back end, so no doubt is hidden by going on with another.
recordings_replay() {
	local count preemptions=0 attempts=0
	amount 3 200
	count=$value
	slices 2000
	for _ in $(seq "$count"); do
		recorded recording atomics mix 3 200
		field "$err" preempted
		preemptions=$((preemptions + value))
		replays recording "$out"
		field "$err" attempts
		attempts=$((attempts + value))
	done
	echo "# $count recordings, $preemptions preemptions, $attempts attempts to replay them" >&3
	[ $preemptions -ge $((2 * count)) ] || fail "the turns were not short"
}

# A timer ends a turn, and so does real time. Neither may need an exact stop.
record_outlasts_late_interrupts() {
	local each
	needs_counters
	for each in instructions branches; do
		for quantum in "" 500; do
			run 0 detpmu record --margin 0 --clock $each -o recording \
				${quantum:+--quantum $quantum} -- tangle 1
			replays_as_recorded
		done
	done
}

replays_as_recorded() {
	local before="$out"
	run 0 detpmu replay recording
	same "$out" "$before"
}

# Stepping needs no markers, so it shows what a run is without them.
same_as_stepped() {
	local program pmu="$backend" asked="$ask_backend"
	slices 100
	amount "jit-powerpc 4 $jit_way" "atomics-dynamic mix 2 5"
	for program in "atomics mix 2 10" "atomics faults" "$value"; do
		# shellcheck disable=SC2086
		set -- $program
		run 0 "$@"
		ask_backend=step backend=step
		seeded 1 stepped "$@"
		ask_backend=$asked backend=$pmu
		seeded 1 marked "$@"
		same_files stepped marked
	done
}

needs_lost_reservations() {
	has_quirk lost-reservations || skip "needs a machine that loses reservations"
}

# 100,000 conditional stores, of which a dozen would fail.
only_stat_meets_a_lost_reservation() {
	needs_lost_reservations
	run 0 detpmu stat --json -- atomics mix 1 12000
	has "$err" '"retry"'
	seeded 1 first atomics-dynamic mix 1 12000
}

# Without markers, one in 8,192 of its conditional stores would fail. It prints what mftb gives.
generated_code() {
	local way="${jit_way:-rewrites}"
	[ "${DETPMU_SOAK-}" != 1 ] || way=$jit_way
	run 0 jit-powerpc 8 ${jit_way:+"$jit_way"}
	slices 300
	repeats_and_replays 1 jit-powerpc 8 ${jit_way:+"$jit_way"}
	lacks "$err" warning
	slices 100000
	recorded recording jit-powerpc 40000 ${way:+"$way"}
}

code_in_shared_memory() {
	needs_lost_reservations
	run 125 detpmu run --seed 1 -- atomics shared 200000
	has "$err" "not exact (retry)"
}

a_doubt_that_recurs_is_stepped() {
	local pmu="$backend"
	ask_backend=step backend=step
	seeded 1 first atomics unreserved
	run 125 detpmu replay --backend "$pmu" first
	has "$err" "not exact (retry)"
	run 0 detpmu replay --json first
	same "$out" "before
after"
	has "$err" "in doubt (retry)" "step back end"
	is "$err" backend=step attempts=2
}

constants_are_not_marked() {
	run 0 atomics constants
	seeded 1 first atomics constants
	replays first ""
}

# The shell is blocked at that point, and the other process is in mid-turn.
# shellcheck disable=SC2016
markers_go_before_gdb_comes() {
	local last
	cat >gdb <<-'END'
		#!/bin/sh
		for stopped in $(grep -l "^State:.T" /proc/[0-9]*/status); do
			stopped=${stopped#/proc/}
			kill -CONT "${stopped%/*}"
		done
		for _ in $(seq 200); do ! grep -q ended stdout || exit 7; sleep 0.1; done
	END
	chmod +x gdb
	seeded 1 first sh -c 'atomics-dynamic mix 2 200 && (echo ended)'
	last=$(awk '/ preempted / { place = $1 " " $2 } END { print place }' first)
	# shellcheck disable=SC2086
	run 7 hand-over first $last ./gdb
}

set -- recordings_replay record_outlasts_late_interrupts
case $DETPMU_MACHINE in
power* | g4)
	set -- "$@" same_as_stepped constants_are_not_marked markers_go_before_gdb_comes \
		only_stat_meets_a_lost_reservation generated_code code_in_shared_memory \
		a_doubt_that_recurs_is_stepped
	;;
esac
run_tests "$@"
