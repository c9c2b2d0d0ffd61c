#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A limit that is reached is named, with the way round it, and nothing is left running.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# The threads wait for each other, so all need a descriptor at once however slowly they start.
descriptors() {
	ulimit -n 24
	run 125 detpmu stat -- racer counter 60 1
	has "$err" "descriptor" "ulimit -Hn"
	run 125 detpmu run --seed 1 --quantum 20000 -- racer counter 60 1
	has "$err" "descriptor" "ulimit -Hn"
	await module_idle
}

interrupt_rate() {
	run 125 detpmu sample --every 99 -- echo ran
	has "$err" "the limit is 100"
	run 125 detpmu sample --interval 9us -- echo ran
	has "$err" "the limit is 10us"
	same "$out" ""
}

# There is room for the inputs and some switches, and the program would run for long.
disk_fills_under_record() {
	mkdir disk
	mount -t tmpfs -o size=32k none disk || fail "cannot mount a small disk"
	trap 'umount disk' EXIT
	run 125 detpmu record --quantum 1000 -o disk/file -- race 2 50000000
	has "$err" "cannot write the schedule" "No space"
	await module_idle
	! running race || fail "the program runs on"
	run 0 detpmu show disk/file
	has "$out" "cut off"
}

run_tests descriptors interrupt_rate disk_fills_under_record
