#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The examples and the demo.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

controller_slices() {
	symbol loop round
	local top="$value"
	symbol loop round_at
	local first="$value"
	symbol loop main_per_round
	local slice=$((first + 60 * value))
	length loop main 100
	run 0 controller $slice loop 100
	same "$out" "$(printf '%d: pc %#x\n%d: exit' $slice "$top" "$value")"
}

green_threads_repeat() {
	run 0 green-threads
	local before="$out"
	has "$out" " B" " C" " A" "of 9000 increments"
	lacks "$out" "holds 9000"
	run 0 green-threads
	same "$out" "$before"
	run 0 green-threads 2100
	[ "$out" != "$before" ] || fail "the slice makes no difference: $out"
}

# Four threads lose updates, the same ones each time; and a pipeline's processes take turns too.
round_robin_repeats() {
	needs_counters
	! has_quirk lost-reservations || skip "only libdetpmu-sched keeps the counts of atomics exact"
	run 0 round-robin 20011 race 4 100000
	local total="$out" preemptions="$err"
	[ "$total" -lt 400000 ] || fail "no update was lost: $total"
	run 0 round-robin 20011 race 4 100000
	same "$out: $err" "$total: $preemptions"
	run 0 round-robin 100000000 race 4 100000
	same "$out: $err" "400000: round-robin: 0 preemptions"
	run 3 round-robin 50000 sh -c 'sleep 0.1; echo one two | wc -w; exit 3'
	same "$out" 2
}

demo_agrees() {
	run 0 "$DETPMU_LIBEXEC/demo"
	has "$out" emulated "identical in all three runs" "run 3: margin" \
		"the same total every time" "That takes 1 preemption" "explore found the race"
	lacks "$out" differs
}

# A stand-in for the CLI gives one register another value in each run.
demo_notices_a_difference() {
	cat >detpmu <<-'END'
		#!/bin/sh
		case $1 in
		stat) echo "100 instructions" >"$3" ;;
		stop) printf 'stopped (exact;)\n pc 0x10 r1 0x%x\n' $$ >"$5" ;;
		*) echo '"backend":"step","clock"' ;;
		esac
	END
	chmod +x detpmu
	PATH=$PWD:$PATH
	run 1 "$DETPMU_LIBEXEC/demo"
	has "$out" differs
	has "$err" "the registers differ"
}

run_tests controller_slices green_threads_repeat round_robin_repeats demo_agrees \
	demo_notices_a_difference
