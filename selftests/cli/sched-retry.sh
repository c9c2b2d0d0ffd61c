#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# An overshoot is not the end: the run is taken again, and what was learnt is kept.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# Reads and writes, has its first preemption, and does both again.
# shellcheck disable=SC2016
TALKER='read -r word; echo "first $word"; echo aside >&2; racer counter 2 3000; cat'
# Longer than any first margin, so that each turn ends by an interrupt.
slices 20000
# A place where nothing can be kept, so that no test learns from another.
export XDG_CACHE_HOME=/dev/null/cache

# narrowed STATUS ARGUMENT...: detpmu, with an overshoot at its first exact stop.
narrowed() {
	local status="$1"
	shift
	needs_counters
	run "$status" env "LD_PRELOAD=$DETPMU_LIBEXEC/cli/narrow.so" detpmu "$@"
}

# The outcome of a second attempt is that of the recording.
was_taken_again() {
	same "$out" "$1"
	has "$err" "taking the run again with a margin of " '"outcome":"ended"'
	at_least attempts 2
	same "$(grep -cx aside stderr)" 1
	lacks "$err" diverged
}

# A pipe named "input", which holds two lines.
pipe_input() {
	[ -p input ] || mkfifo input
	printf 'a\nb\n' >input &
	input=input
}

# without_inputs PROGRAM...: make the schedule "first", whose replay takes input as it finds it.
without_inputs() {
	run 0 env -i PATH="$PATH" detpmu run --seed 1 --quantum "$quantum" -o first -- "$@"
	rm first.inputs
}

input_from_a_pipe() {
	local before
	pipe_input
	seeded 1 first sh -c "$TALKER"
	before=$out
	has "$before" "first a"
	narrowed 0 replay --json first </dev/null
	was_taken_again "$before"

	pipe_input
	without_inputs sh -c "$TALKER" <input
	pipe_input
	narrowed 0 replay --json first <input
	was_taken_again "$before"
	same "$(grep -c 'polls its input' stderr)" 1
}

input_from_a_file() {
	local before
	printf 'a\nb\n' >lines
	input=lines
	seeded 1 first sh -c "$TALKER"
	before=$out
	narrowed 0 replay --json first </dev/null
	was_taken_again "$before"
	without_inputs sh -c "$TALKER" <lines
	narrowed 0 replay --json first <lines
	was_taken_again "$before"
	pipe_input
	narrowed 0 replay --json first <input
	was_taken_again "$before"
}

schedule_from_a_pipe() {
	local before
	seeded 1 first sh -c "$TALKER"
	before=$out
	mkfifo schedule
	cat first >schedule &
	narrowed 0 replay --json --inputs first.inputs schedule
	was_taken_again "$before"
}

# shellcheck disable=SC2016
files_and_withheld_values() {
	export SECRET=word
	seeded 1 first sh -c 'echo "$SECRET" >>log; echo aside >&2
		racer counter 2 3000 >/dev/null; cat log'
	rm log
	narrowed 0 replay --json first
	was_taken_again word
}

what_lasts_is_not_repeated() {
	mkdir real
	seeded 1 first sh -c 'echo once >>real/log; racer counter 2 3000'
	narrowed 125 replay --share real first
	has "$err" overshoot "not taken again" --share
	records real/log 2

	without_inputs sh -c 'echo once >&3; racer counter 2 3000' 3>>log
	narrowed 125 replay first 3>>log
	has "$err" overshoot "not taken again" "given open"
	records log 2
}

a_given_margin_is_kept_to() {
	seeded 1 first racer counter 2 3000
	narrowed 125 replay --json --margin 0 first
	is "$err" outcome=overshoot attempts=1
}

explore_takes_the_run_again() {
	local plain
	set -- explore --json --runs 6 --jobs 1 -- "$DETPMU_LIBEXEC/explore/far-update" fixed
	run 0 detpmu "$@"
	field "$out" executions
	plain=$value
	narrowed 0 "$@"
	is "$out" verdict=passed inexact=0 runs=6
	lacks "$err" overshoot
	field "$out" executions
	[ "$value" -gt "$plain" ] || fail "$value executions, and $plain with no overshoot"
}

# stops_with MARGIN-TEST: "detpmu stop" uses a margin for which that holds.
stops_with() {
	run 0 detpmu stop --at 100 --json -- loop 1000
	field "$err" margin
	test "$value" "$@" || fail "the margin is $value, which is not $*"
}

what_was_learnt_is_kept() {
	local file damage
	set -- run --seed 1 --quantum "$quantum" -o again -- racer counter 2 3000
	narrowed 125 "$@"
	lacks "$err" "just run again"

	XDG_CACHE_HOME=$PWD/cache
	seeded 1 first racer counter 2 3000
	run 125 detpmu run --margin 0 --seed 1 --quantum "$quantum" -- racer counter 2 3000
	lacks "$err" "just run again"

	narrowed 125 "$@"
	has "$err" overshoot "just run again"
	file=$(echo cache/detpmu/margin-*-"$backend-$clock")
	[ "$(cat "$file")" -gt 0 ] || fail "no margin in $file"

	echo 400000 >"$file"
	stops_with -eq 400000
	seeded 1 again racer counter 2 3000
	same_files first again

	for damage in 400000x -1 99999999999 ""; do
		echo "$damage" >"$file"
		stops_with -lt 400000
	done
}

run_tests input_from_a_pipe input_from_a_file schedule_from_a_pipe files_and_withheld_values \
	what_lasts_is_not_repeated a_given_margin_is_kept_to explore_takes_the_run_again \
	what_was_learnt_is_kept
