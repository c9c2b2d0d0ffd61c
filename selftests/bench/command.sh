#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What each stop of "detpmu stop --every" costs, its report included, beside perf and ptrace.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

MARGIN=256 STOPS=2000

stop_every() {
	measure detpmu stop --backend "$backend" --margin $MARGIN -o /dev/null "$@" \
		-- "$DETPMU_LIBEXEC/programs/compiled" "$rounds"
}

# Enough for all the stops.
rounds=100000
printf '%-8s %-8s %16s %12s\n' machine 'back end' 'perf and ptrace' 'detpmu stop'
for backend in $BACKENDS; do
	use_backend "$backend"
	theirs=$(stop-cost "$DETPMU_MACHINE" "$backend" $MARGIN |
		awk '$3 $4 == "compiledperf+ptrace" { print $6 }')
	stop_every --every 20000 --count 1
	base=$cost
	stop_every --every 20000 --count $((STOPS + 1))
	each=$(((cost - base) / STOPS))
	printf '%-8s %-8s %16d %12d\n' "$DETPMU_MACHINE" "$backend" "$theirs" $each
	result "each stop of the command on $DETPMU_MACHINE, times fewer" '>= 100' "$backend" \
		"$(ratio "$theirs" $each 0)"
done
