#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# sample, against the counts that the assembler worked out.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

symbol loop main_per_round
period=$value

at_exact_positions_with_deltas() {
	size 20 2000
	local rounds="$value" every=$((value * period)) events=instructions
	[ "$backend" = step ] || events=instructions,branches
	run 0 detpmu sample --every $every -e $events --json -o report -- loop $((3 * rounds))
	records report 3
	# Whole rounds apart, so all at one address, which stop must agree on.
	run 0 detpmu stop --at $every --json -- loop $((3 * rounds))
	field "$err" pc
	local pc="$value"
	is "$record1" count=$every tid=2 pc="$pc" delta=$every exact=true backend="$backend"
	is "$record3" count=$((3 * every)) pc="$pc" delta=$every reason=reached
	[ "$backend" = step ] ||
		has "$record3" "{\"event\":\"branches\",\"delta\":$((2 * rounds)),\"exact\":true}"
}

deltas_are_per_thread() {
	run 0 detpmu sample --every 100 -e instructions --json -o report -- thread 100
	has "$(cat report)" '"tid":2' '"tid":3'
	same "$(grep -vc '"delta":100,' report)" 0
}

by_the_timer() {
	size 20000 20000000
	run 0 detpmu sample --interval 2ms --json -o report -- loop "$value"
	local record last=0
	while read -r record; do
		case $record in
		'{"lost"'*) continue ;;
		esac
		is "$record" tid=2 reason=timer exact=false
		field "$record" time_ns
		[ "$value" -gt "$last" ] || fail "time went back: $record"
		last=$value
	done <report
	[ "$last" -gt 0 ] || fail "no samples"
}

# The reader sleeps while the ring overflows; what it misses is counted.
lost_samples_are_counted() {
	[ "${DETPMU_SOAK-}" = 1 ] || skip "filling the ring is for the soak"
	needs_counters
	mkfifo pipe
	detpmu sample --every 2000 --json -o pipe -- loop 8000000 2>stderr &
	exec 4<pipe
	await running loop
	while running loop; do
		sleep 1
	done
	cat <&4 >report
	wait $! || fail "status $?"
	length loop main 8000000
	local all=$(((value - 1) / 2000))
	field "$(tail -n 1 report)" lost
	same $((value + $(grep -c '"count"' report))) $all
	has "$(cat stderr)" "$value samples were lost"
}

hot_table() {
	needs_counters
	run 0 detpmu sample --every 10000 -e branches -o report -- \
		"$PROGRAMS"/exec 1 "$DETPMU_LIBEXEC/cli/subject" work 300000
	slurp report
	has "$text" "one every 10000 instructions; 0 lost (exact;" "branches: exact"
	has "$(sed -n 4p report)" " 7" " spin in $DETPMU_LIBEXEC/cli/subject"
}

run_tests at_exact_positions_with_deltas deltas_are_per_thread by_the_timer \
	lost_samples_are_counted hot_table
