#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# check: its verdicts must be those that the lab's models call for.
# shellcheck source=selftests/cli/lib.sh
. /usr/libexec/detpmu/cli/lib.sh

rounds=64
[ "${DETPMU_SOAK-}" != 1 ] || rounds=2000

# What the check must exit with, through the module and through perf. Perf cures nothing.
case $DETPMU_MACHINE+$DETPMU_QUIRKS in
nopmu+* | g4-7400+*) by_module=125 by_perf=125 ;;
intel-v1+* | intel-v6+*) by_module=125 by_perf=0 ;;
*noisy*) by_module=2 by_perf=2 ;;
*x87* | *rep-lost* | power*irq-counts*) by_module=1 by_perf=1 ;;
g4*irq-counts*) by_module=1 by_perf=2 ;;
*speclockmap* | g4+*) by_module=0 by_perf=2 ;;
*) by_module=0 by_perf=0 ;;
esac

# table CLOCK UNCURED: the first such table in $out, in $table.
table() {
	local head="\"clock\":\"$1\",\"uncured\":$2,"
	has "$out" "$head"
	table=${out#*"$head"}
	table=${table%%\"core_type\"*}
}

# row CODE: that row of $table, in $row.
row() {
	has "$table" "\"code\":\"$1\""
	row=${table#*\"code\":\""$1"\"}
	row=${row%%\"code\"*}
}

# judged STATUS OPTION...: the status and the verdict agree, and the figures bear them out.
judged() {
	local status="$1"
	shift
	run "$status" detpmu check --json --rounds $rounds "$@"
	case $status in
	0) is "$out" verdict=exact ;;
	1) is "$out" verdict=limited ;;
	2) is "$out" verdict=inexact ;;
	*)
		has "$err" "cannot check the counters"
		same "$out" ""
		return
		;;
	esac

	table instructions null
	row loop
	is "$row" known=$((2 * rounds))
	case $DETPMU_MACHINE$* in
	power*--no-module | g4--no-module) lacks "$table" skid ;;
	*) has "$table" '"interrupted":{' '"skids":[{"from":' ;;
	esac
	if [ "$status" = 0 ]; then
		is "$table" exact=true failed=null
		lacks "$table" '"compensated_error":-'
		case $table in *'"compensated_error":'[1-9]*) fail "an error in: $table" ;; esac
	else
		is "$table" exact=false
	fi
	if [ "$status" = 1 ]; then
		table branches null
		is "$table" exact=true
	fi
}

# On x86 each page fault adds an instruction, which the raw error must show.
shows_raw_error() {
	case $DETPMU_MACHINE+$1 in intel*+0 | amd*+0) ;; *) return 0 ;; esac
	table instructions null
	row "page fault"
	field "$row" raw_error
	[ "$value" -ge $((rounds - 8)) ] || fail "too small a raw error in: $row"
}

through_the_module() {
	judged $by_module
	shows_raw_error $by_module
	case $DETPMU_MACHINE+$DETPMU_QUIRKS in
	g4+) table instructions '"branch folding"' ;;
	amd*+speclockmap) table instructions '"lock speculation"' ;;
	intel+hybrid) has "$out" '"core_type":0' '"core_type":1' && return ;;
	*) return 0 ;;
	esac
	is "$table" exact=false
}

as_text() {
	run $by_module detpmu check --rounds 32
	has "$out" "core type 0, clock instructions" compensated "largest skid" "verdict: "
}

without_the_module() {
	await module_idle
	rmmod detpmu || fail "cannot unload"
	trap 'insmod /usr/lib/detpmu/detpmu.ko' EXIT
	run 125 detpmu check
	has "$err" "not loaded" --no-module
	judged $by_perf --no-module
	shows_raw_error $by_perf
}

bad_rounds() {
	for bad in 31 100001 -64 64x ""; do
		run 125 detpmu check --rounds "$bad"
		has "$err" "from 32 to 100000"
	done
}

# A check takes seconds in a guest, and these two do not depend on the machine.
[ "$DETPMU_MACHINE+$DETPMU_QUIRKS" != intel+ ] || set -- as_text bad_rounds
run_tests through_the_module without_the_module "$@"
