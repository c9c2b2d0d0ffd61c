#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# beside-chaos.sh RUNS PROGRAM...: detpmu explore, rr's chaos mode and plain reruns on the corpus.
# For an Intel lab guest with one CPU and --icount, where a nanosecond is an instruction.
set -eu
PATH=$PATH:/usr/libexec/detpmu/explore
GOAL=10
most=$1
shift

clock() {
	now=$(sed -n 's/^now at \([0-9]*\) nsecs/\1/p' /proc/timer_list)
}

# rerun COMMAND...: until it fails. Sets $first to that run's number or "-", and $spent.
rerun() {
	local began
	clock
	began=$now runs=0 first=-
	while [ $runs -lt "$most" ]; do
		runs=$((runs + 1))
		# A deadlock shows only as a hang. rr's own failures are no findings.
		if ! timeout 60 "$@" >output 2>&1; then
			! grep FATAL output >&2 || exit 1
			first=$runs
			break
		fi
	done
	clock
	spent=$((now - began))
	rm -rf traces/*
}

key() {
	sed -n "\$s/.*\"$1\":\([0-9a-z]*\).*/\1/p" report
}

mkdir traces
export _RR_TRACE_DIR="$PWD/traces"
printf '%-16s %8s %8s %8s   (runs to the first failure; "-": none in %d)\n' \
	program explore chaos plain "$most"
for program; do
	detpmu explore --json -o schedule -- "$program" </dev/null >report || [ $? = 1 ]
	explored=-
	[ "$(key found)" = false ] || explored=$(key runs)
	rerun rr record --chaos "$program"
	chaos=$first
	rerun "$program"
	printf '%-16s %8s %8s %8s\n' "$program" "$explored" "$chaos" "$first" | tee -a table
done
awk '{ for (i = 2; i <= 4; i++) found[i] += $i != "-" }
     END { printf "%-16s %8d %8d %8d\n", "bugs found", found[2], found[3], found[4] }' table

# Speed is measured where nothing fails, from start to end: calibration and tracing count.
clock
began=$now
detpmu explore --json --runs 160 -- lost-update fixed </dev/null >report
clock
explore=$(((now - began) / $(key runs)))
rerun rr record --chaos lost-update fixed
chaos=$((spent / runs))
rerun lost-update fixed
awk -v explore="$explore" -v chaos="$chaos" -v plain=$((spent / runs)) -v goal=$GOAL 'BEGIN {
	printf "%-16s %8.1f %8.1f %8.1f\n", "runs a second", 1e9 / explore, 1e9 / chaos, 1e9 / plain
	printf "explore makes %.1f times as many as rr; the goal is %d\n", chaos / explore, goal
	exit chaos < goal * explore
}'
