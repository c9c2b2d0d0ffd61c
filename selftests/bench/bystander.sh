#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What the module costs a process that does not use it.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

# row STATE: sets $call, $fault and $switch.
row() {
	# perf keeps its own hooks for a second. A switch differs a little from run to run.
	sleep 3
	for _ in 1 2 3 4 5 6 7 8; do
		bystander
	done | sort -nk3 >costs
	read -r call fault switch <costs
	printf '%-16s %12d %12d %12d\n' "$1" "$call" "$fault" "$switch"
}

printf '%-16s %12s %12s %12s\n' 'the module is' 'system call' 'page fault' 'switch'
rmmod detpmu
row absent
bare_call=$call bare=$((call + fault + switch))
insmod /usr/lib/detpmu/detpmu.ko
row 'never used'
for backend in $BACKENDS; do
	use_backend "$backend"
	mkfifo hold
	detpmu stat --backend "$backend" -o report -- cat hold &
	row "in use, $backend"
	result "another process's system call while in use, added" - "$backend" \
		$((call - bare_call))
	: >hold
	wait $!
	rm hold
	row 'idle again'
	result 'its call, fault and switch while idle, added' '<= 0' "$backend" \
		$((call + fault + switch - bare))
done
