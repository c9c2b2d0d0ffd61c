#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A call that the scheduler serves touches the bytes that Linux does, and has the same result.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# as_on_linux FAMILY: the subject "guarded" prints the same with and without the scheduler.
as_on_linux() {
	local cpus
	cpus=$(nproc)
	mkdir one other
	run 0 with terminal sh -c "cd one && exec guarded $1 >../plain"
	run 0 with terminal sh -c \
		"cd other && exec detpmu run --seed 1 --cpus $cpus -- guarded $1 >../scheduled"
	grep -q EFAULT plain || fail "no call met a guard"
	same_files plain scheduled
}

polls() {
	as_on_linux polls
}

sleeps() {
	as_on_linux sleeps
}

clocks() {
	as_on_linux clocks
}

timers() {
	as_on_linux timers
}

machine() {
	as_on_linux machine
}

files() {
	as_on_linux files
}

transfers() {
	as_on_linux transfers
}

terminal() {
	as_on_linux terminal
}

changes() {
	as_on_linux changes
}

lookups() {
	as_on_linux lookups
}

processes() {
	as_on_linux processes
}

sockets() {
	as_on_linux sockets
}

ipc() {
	as_on_linux ipc
}

run_tests polls sleeps clocks timers machine files transfers terminal changes lookups processes \
	sockets ipc
