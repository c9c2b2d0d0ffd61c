#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# exploring.sh RUNS PROGRAM...: detpmu explore, rr's chaos mode and plain reruns on the corpus.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

most=$1
shift

# rerun COMMAND...: until it fails. Sets $first to that run's number or "-", and $runs.
rerun() {
	runs=0 first=-
	while [ $runs -lt "$most" ] && [ $first = - ]; do
		runs=$((runs + 1))
		# A deadlock shows only as a hang. rr's own failures are no findings.
		if ! $patiently "$@" >output 2>&1; then
			! grep FATAL output >&2 || exit 1
			first=$runs
		fi
	done
}

key() {
	sed -n "\$s/.*\"$1\":\([0-9a-z]*\).*/\1/p" output
}

# Sets $each and $busy for a run, with and without its waits.
rate() {
	each=$((cost / runs)) busy=$(((cost - slept) / runs))
	printf '%-16s %13d %13d %14s\n' "$1" $each $busy "$(ratio 1e9 $each 1)"
}

sysctl -q kernel.perf_event_paranoid=1
mkdir traces
export _RR_TRACE_DIR="$PWD/traces"
patiently='timeout 60'
printf '%-16s %8s %8s %8s   (runs to the first failure; "-": none in %d)\n' \
	program explore chaos plain "$most"
for program; do
	detpmu explore --json --runs "$most" -o schedule -- "$program" </dev/null >output ||
		[ $? = 1 ]
	explored=-
	[ "$(key found)" = false ] || explored=$(key runs)
	rerun rr record --chaos "$program"
	chaos=$first
	rm -rf traces/*
	rerun "$program"
	printf '%-16s %8s %8s %8s\n' "$program" "$explored" "$chaos" "$first" | tee -a table
done
awk '{ for (i = 2; i <= 4; i++) found[i] += $i != "-" }
     END { printf "%-16s %8d %8d %8d\n", "bugs found", found[2], found[3], found[4] }' table

# Speed is measured where nothing fails, from start to end: calibration and tracing count.
patiently=
printf '\n%-16s %13s %13s %14s\n' 'a run by' 'with waits' without 'runs a second'
measure rerun lost-update fixed
rate 'a plain rerun'
measure rerun rr record --chaos lost-update fixed
rate 'rr --chaos'
chaos=$each busy_chaos=$busy
for backend in $BACKENDS; do
	use_backend "$backend"
	measure detpmu explore --backend "$backend" --json --runs 160 -- lost-update fixed
	runs=$(key runs)
	rate "explore, $backend"
	result "explore, times rr --chaos's schedules a second" '>= 40' "$backend" \
		"$(ratio "$chaos" "$each" 1)"
	result 'the same, leaving out the waits of both' - "$backend" \
		"$(ratio "$busy_chaos" "$busy" 1)"

	measure detpmu explore --backend "$backend" --json --runs 160 -- set-ups long 500
	runs=$(key runs) set_up=$(key snapshot_ticks)
	rate 'a long set-up'
	result 'explore, a run as % of its set-up of 500 million' '<= 5' "$backend" \
		"$(ratio "100 * $each" "$set_up" 2)"
	result 'the same, leaving out the one set-up' - "$backend" \
		"$(ratio "100 * ($cost - $set_up) / $runs" "$set_up" 2)"
done
