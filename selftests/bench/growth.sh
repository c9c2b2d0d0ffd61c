#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# growth.sh YIELDS: what a switch costs at ten times the threads, and ten times the switches.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

# cell THREADS SWITCHES
cell() {
	awk "\$3 == $1 && \$4 == $2 { print \$5 }" rows
}

printf '%-8s %-9s %7s %9s %13s %9s %9s\n' \
	'back end' switch threads switches instructions 'heap KiB' 'slab KiB'
for backend in $BACKENDS; do
	use_backend "$backend"
	switch-cost "$backend" counter 10 10000 >rows
	switch-cost "$backend" counter 100 1000 >>rows
	switch-cost "$backend" counter 1000 1000 >>rows
	cat rows
	result 'a switch at 100 threads, times its cost at 10' - "$backend" \
		"$(ratio "$(cell 100 1000)" "$(cell 10 1000)" 2)"
	result 'a switch at 10,000 switches, times its cost at 1,000' - "$backend" \
		"$(ratio "$(cell 10 10000)" "$(cell 10 1000)" 2)"
done
switch-cost direct yield 1000 "$1"

use_backend direct
printf '\n%-10s %7s %16s %20s\n' 'waiting in' threads 'switches for each' 'instructions for each'
for kind in pipe socket accept epoll condition wait; do
	measure detpmu run --seed 1 -o schedule -- herd $kind 0
	base=$cost
	for threads in 10 100 1000; do
		measure detpmu run --seed 1 -o schedule -- herd $kind $threads
		printf '%-10s %7d %16s %20d\n' $kind $threads \
			"$(ratio "$(grep -c '^[0-9]' schedule)" $threads 1)" \
			$(((cost - base) / threads))
	done
done
