#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# check: its verdicts must be those that the lab's models call for.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

rounds=64
[ "${DETPMU_SOAK-}" != 1 ] || rounds=2000

# The verdict through the module and through perf, or "none" for no PMU. Perf cures nothing.
case $DETPMU_MACHINE+$DETPMU_QUIRKS in
nopmu+* | g4-7400+*) by_module=none by_perf=none ;;
intel-v1+* | intel-v6+*) by_module=none by_perf=exact ;;
*noisy*) by_module=inexact by_perf=inexact ;;
*x87*speclockmap*) by_module=limited by_perf=inexact ;;
*x87* | *rep-lost* | power*irq-counts*) by_module=limited by_perf=limited ;;
g4*irq-counts*) by_module=limited by_perf=inexact ;;
*speclockmap* | g4+*) by_module=exact by_perf=inexact ;;
*) by_module=exact by_perf=exact ;;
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

# judged VERDICT OPTION...: the status and the verdict agree, and the figures bear them out.
judged() {
	local verdict="$1" expected=1
	shift
	case $verdict in exact | limited) expected=0 ;; esac
	run $expected detpmu check --json --rounds $rounds "$@"
	case $(uname -r) in *[!0-9.]*) lacks "$out" "$(uname -r)" ;; esac
	if [ "$verdict" = none ]; then
		is "$out" verdict=inexact
		has "$out" '"unavailable":"'
		lacks "$out" '"rows"'
		return
	fi
	is "$out" "verdict=$verdict"

	table instructions null
	has "$table" '"weights":{"trap":'
	row loop
	is "$row" known=$((2 * rounds))
	case $DETPMU_MACHINE$* in
	power*--no-module | g4--no-module) lacks "$table" skid ;;
	*) has "$table" '"interrupted":{' '"skids":[{"from":' ;;
	esac
	if [ "$verdict" = exact ]; then
		is "$table" exact=true failed=null
		lacks "$table" '"compensated_error":-'
		case $table in *'"compensated_error":'[1-9]*) fail "an error in: $table" ;; esac
	else
		is "$table" exact=false
	fi
	if [ "$verdict" = limited ]; then
		table branches null
		is "$table" exact=true
	fi
}

# On x86 each page fault adds an instruction, which the raw error must show.
shows_raw_error() {
	case $DETPMU_MACHINE+$1 in intel*+exact | amd*+exact) ;; *) return 0 ;; esac
	table instructions null
	row "page fault"
	field "$row" raw_error
	[ "$value" -ge $((rounds - 8)) ] || fail "too small a raw error in: $row"
}

through_the_module() {
	judged $by_module
	shows_raw_error $by_module
	case $DETPMU_MACHINE+$DETPMU_QUIRKS in
	g4+lost-reservations) table instructions '"branch folding"' ;;
	amd*speclockmap) table instructions '"lock speculation"' ;;
	intel+hybrid) has "$out" '"core_type":0' '"core_type":1' && return ;;
	*) return 0 ;;
	esac
	is "$table" exact=false
}

named() {
	unshare -u sh -c 'hostname private-host && exec "$@"' sh "$@"
}

# reported TEXT: the report that ends it, in $report, with single spaces. It holds nothing private.
reported() {
	local release
	has "$1" "For a bug report"
	report=$(echo "${1#*For a bug report}" | tr -s ' ')
	release=$(uname -r)
	has "$report" "
kernel $(echo "$release" | grep -oE '^[0-9]+\.[0-9]+\.[0-9]+')
" "detpmu 0." "hypervisor " "watchdog uses "
	lacks "$report" /
	lacks "$report" private-host
	case $release in *[!0-9.]*) lacks "$report" "$release" ;; esac
	case $DETPMU_MACHINE in
	intel) has "$report" "vendor GenuineIntel" "family 6" "model 94" "stepping 3" SKL091 ;;
	amd) has "$report" "family 23" "model 49" "errata 1291 (overcounts), SpecLockMap" ;;
	amd-v2) has "$report" "errata SpecLockMap" ;;
	power9) has "$report" "name POWER9" "revision " "errata none listed" ;;
	g4) has "$report" "hypervisor no" ;;
	esac
}

as_text() {
	run 0 named detpmu check --rounds 32
	has "$out" "core type 0, clock instructions" compensated "largest skid" "verdict: "
	reported "$out"
	has "$report" "pmu intel, version 4 (Skylake)" "shared, step" "skid: half within " \
		"clock instructions, core type 0, " "weights: trap 1, " "clock branches" \
		"weights: trap 0, "
	same "${report##*verdict }" exact
}

without_the_module() {
	await module_idle
	rmmod detpmu || fail "cannot unload"
	trap 'insmod /usr/lib/detpmu/detpmu.ko' EXIT
	run 125 named detpmu check
	has "$err" "not loaded" --no-module
	reported "$err"
	has "$report" "obstacles not-loaded" "verdict none"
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
