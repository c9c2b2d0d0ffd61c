#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The cost of a stop, a self-read and a sample, beside perf's.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

machine=$DETPMU_MACHINE
fewer='>= 100' share='<= 0.25'
[ "$machine" != g4 ] || BACKENDS=direct fewer=- share=-

printf '%-8s %-8s %-9s %-12s %7s %13s %8s %9s %6s\n' \
	machine 'back end' workload 'stop by' margin instructions traps switches ratio
for backend in $BACKENDS; do
	use_backend "$backend"
	stop-cost "$machine" "$backend" >rows
	cat rows
	result "planned stop on $machine, times fewer instructions" "$fewer" "$backend" \
		"$(awk '$3 $5 == "compiledplan" { print $NF }' rows)"
	result "stop on $machine that wakes its controller, likewise" - "$backend" \
		"$(awk '$3 $4 == "compileddetpmu" { print $NF }' rows)"
	result "stop on $machine, share of the traps" "$share" "$backend" \
		"$(awk '$3 $4 == "compiledperf+ptrace" { theirs = $7 }
			$3 $4 == "compileddetpmu" { printf "%.2f", $7 / theirs }' rows)"
done

printf '\n%-8s %-8s %14s %16s %18s\n' \
	machine 'back end' 'calibration, ms' 'accesses a stop' 'accesses a switch'
for backend in step $BACKENDS; do
	use_backend "$backend"
	registers "$machine" "$backend"
done

use_backend direct
printf '\n%-8s %-36s %12s %5s\n' machine 'self-read by' instructions goal
"$DETPMU_LIBEXEC/bench/read" "$machine"
printf '\n%-8s %11s %10s %6s %13s\n' machine interval rate lost instructions
sample-rate "$machine"
