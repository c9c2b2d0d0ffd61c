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

run_tests controller_slices green_threads_repeat demo_agrees demo_notices_a_difference
