#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# stop, against the positions that the assembler worked out.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

case $DETPMU_MACHINE in
power* | g4*) counter=r14 ;;
*) counter=rbx ;;
esac
symbol loop round
loop_top=$(printf %#x "$value")
symbol loop round_at
first=$value
symbol loop main_per_round
period=$value

# at_round RECORD N: it shows "loop" at its top, after N rounds.
at_round() {
	local position=$((first + $2 * period))
	is "$1" count=$position target=$position tid=2 pc="$loop_top" \
		"$counter=$(printf 0x%x "$2")" reason=reached exact=true clock=instructions \
		backend="$backend"
}

listed_positions() {
	size 50 500000
	local far="$value" near=$((first + period))
	run 0 detpmu stop --at $((first + far * period)),$near --at 0,$near --json -o report -- \
		loop $((far + 1))
	records report 3
	symbol loop _start
	is "$record1" count=0 pc="$(printf %#x "$value")"
	at_round "$record2" 1
	at_round "$record3" "$far"
}

as_text_on_stderr() {
	run 0 detpmu stop --backend step --at "$first,9999" -- loop 2
	length loop main 2
	has "$err" "thread 2 stopped at $first (exact; clock instructions, back end step)" \
		"${loop_top#0x}" " $counter 0x" "cost: " \
		"position 9999 not reached: the longest thread ended at $value"
	same "$out" ""
}

every_until_the_end() {
	length loop main 100
	local third=$((value / 3 - 1))
	run 0 detpmu stop --every $third --json -o report -- loop 100
	records report 3
	is "$record3" count=$((3 * third)) reason=reached
}

# Stops are planned where no reader sees the report and the program's output together.
planned_stops() {
	local costs='s/"\(skid\|steps\|margin\|traps\|interrupts\|switches\)":[0-9]*,//g'
	size 7 1007
	detpmu stop --every "$value" --count 150 --json -- loop $((value * 30)) 2>one-by-one
	run 0 detpmu stop --every "$value" --count 150 --json -o report -- loop $((value * 30))
	same "$(grep -c '"exact":true' report)" 150
	same "$(sed "$costs" report | cksum)" "$(grep '^{' one-by-one | sed "$costs" | cksum)"
	grep -q '"switches":0' report || fail "each stop has cost a switch"
}

past_the_end() {
	length loop main 5
	local end="$value"
	run 0 detpmu stop --at $((end - 1)),"$end",9223372036854775807 --json -o report -- loop 5
	records report 3
	is "$record1" count=$((end - 1)) reason=reached
	is "$record2" target="$end" end="$end" "reason=not reached" exact=false
	is "$record3" target=9223372036854775807 "reason=not reached"
	lacks "$record2" '"count"'
	run 0 detpmu stop --every $((end - 1)) --count 1000000 --json -o report -- loop 5
	records report 2
	is "$record2" target=$((2 * end - 2)) "reason=not reached"
}

every_thread_and_every_exec() {
	run 0 detpmu stop --every 100 --count 2 --json -o report -- \
		"$PROGRAMS"/exec 100 "$PROGRAMS"/thread 100
	same "$(sed 's/{"count":\([0-9]*\).*"tid":\([0-9]*\).*/\2:\1/' report | sort | xargs)" \
		"2:100 2:100 2:200 2:200 3:100 3:200"
}

overshoot_and_its_fix() {
	needs_counters
	run 125 detpmu stop --every 20000 --count 30 --margin 0 --json -o report -- loop 200000
	records report 30
	local record margin=${err##*--margin }
	has "$err" overshoot "--margin "
	record=$(grep -m 1 '"reason":"overshoot"' report)
	field "$record" target
	local target="$value"
	field "$record" overshoot
	[ "$value" -gt 0 ] || fail "an overshoot of nothing: $record"
	is "$record" count=$((target + value)) exact=false margin=0

	case ${DETPMU_QUIRKS-} in
	*late-pmi*) return ;;
	esac
	run 0 detpmu stop --every 20000 --count 3 --margin "$margin" --json -o report -- loop 20000
	records report 3
	is "$record3" count=60000 margin="$margin" exact=true
}

# With no margin, a target just before the exit is passed unless the skid happens to be zero.
overshoot_into_the_exit() {
	needs_counters
	length loop main 1000
	local end="$value"
	for _ in 1 2 3 4 5 6; do
		detpmu stop --at $((end - 2)) --margin 0 --json -o report -- loop 1000
		local status=$?
		records report 1
		field "$record1" count
		[ "$value" = "$end" ] || continue
		same $status 125
		is "$record1" reason=overshoot overshoot=2 exact=false
		lacks "$record1" regs
		return
	done
	fail "no interrupt came after the exit: $record1"
}

inexact_gives_the_skid() {
	needs_counters
	run 0 detpmu stop --every 50000 --count 12 --inexact --json -o report -- loop 200000
	records report 12
	local record target=0 total=0 count
	while read -r record; do
		is "$record" target=$((target += 50000)) reason=inexact exact=false
		field "$record" count
		count=$value
		[ "$count" -ge $target ] || fail "stopped early: $record"
		field "$record" skid
		total=$((total + value))
		# The position is true, though it is not the one asked for.
		is "$record" "$counter=$(printf %#x $(((count - first + period - 1) / period)))"
	done <report
	[ $total -gt 0 ] || fail "the model skids, yet every skid is zero"
}

inexact_accounts_for_every_target() {
	needs_counters
	local pairs=10000,10001,20000,20001,30000,30001,40000,40001,50000,50001
	run 0 detpmu stop --at $pairs --inexact --json -o report -- loop 20000
	same "$(sed 's/.*"target":\([0-9]*\).*/\1/' report | tr '\n' ,)" $pairs,
	grep -q '"reason":"skipped"' report || fail "no target was skipped"
}

# x86 counts conditional branches, one a round; PowerPC counts the jump too. One comes first.
on_the_branch_clock() {
	size 50 50000
	local rounds="$value" each=1
	[ "$counter" = rbx ] || each=2
	run 0 detpmu stop --clock branches --at $((1 + each * rounds)),99999999 --json -o report \
		-- loop $((rounds + 9))
	records report 2
	is "$record1" count=$((1 + each * rounds)) since=0 pc="$loop_top" \
		"$counter=$(printf %#x "$rounds")" exact=true clock=branches
	is "$record2" "reason=not reached" end=$((1 + each * (rounds + 9))) clock=branches
}

moved_is_no_error() {
	[ "$counter" = r14 ] || skip "only PowerPC has indivisible sequences"
	# Two instructions make the address; then come lwarx, addi and stwcx.
	symbol atomic round_at
	local start=$((value + 2))
	run 0 detpmu stop --at $start,$((start + 1)),$((start + 2)),$((start + 3)) --json \
		-o report -- atomic 5
	records report 4
	is "$record1" count=$start reason=reached
	is "$record2" count=$((start + 3)) target=$((start + 1)) reason=moved exact=true
	is "$record3" count=$((start + 3)) target=$((start + 2)) reason=moved
	is "$record4" count=$((start + 3)) reason=reached
	run 0 detpmu stop --at $((start + 1)) -- atomic 5
	has "$err" "stopped at $((start + 3)), moved from $((start + 1))"
}

run_tests listed_positions as_text_on_stderr every_until_the_end past_the_end \
	every_thread_and_every_exec overshoot_and_its_fix overshoot_into_the_exit \
	inexact_gives_the_skid inexact_accounts_for_every_target on_the_branch_clock \
	moved_is_no_error planned_stops
