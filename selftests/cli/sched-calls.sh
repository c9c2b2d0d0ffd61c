#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# No call is left to chance: each waits in a repeatable order, is recorded, or is named.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

slices 100000

# in_order GLOB...: these modes of "posix" repeat and replay with no warning.
in_order() {
	[ "${DETPMU_SOAK-}" != 1 ] || run 0 posix "$@"
	repeats "${DETPMU_SEED-1}" posix "$@"
	records stderr 1
	replays first "$out"
	[ "${DETPMU_SOAK-}" = 1 ] || return 0
	recorded recording posix "$@"
	records stderr 1
	replays recording "$out"
}

file_locks() {
	in_order shared_flock shared_ranges shared_lock_cycle shared_lease shared_fifo
}

lock_held_outside() {
	posix outsider_holds >holder &
	await grep -q held holder
	recorded recording posix outsider_is_awaited
	records stderr 1
	wait $! || fail "the holder failed"
	replays recording "$out"
}

a_slow_open_keeps_its_turn() {
	posix outsider_leases >holder &
	await grep -q held holder
	seeded 1 first posix outsider_delays_an_open
	wait $! || fail "the holder failed"
	seeded 1 again posix outsider_delays_an_open
	same_files first again
}

ipc() {
	in_order shared_semaphore shared_messages shared_segment shared_queue
	recorded recording posix shared_segment
	replays recording "$out"
}

terminals() {
	in_order 'terminal_*'
	run 0 with terminal detpmu record -o recording -- posix terminal_lines
	has "$out" /dev/pts/1
	replays recording "$out"
}

tracers() {
	in_order 'tracer_*'
}

# With no extra time, a nap would take a million rounds.
few_rounds() {
	seeded 1 first posix "$@"
	has "$out" rounds
	awk '$1 == "rounds" && $2 > 500 { exit 1 }' stdout || fail "a poll is slow: $out"
	replays first "$out"
}

a_poll_lets_time_pass() {
	few_rounds busy_waitid
}

other_polls_do_too() {
	few_rounds busy_others
}

unread_timers() {
	run 0 detpmu run --seed 1 -o first -- pinned unread_timer_and_long_sleep
	run 0 detpmu replay first
	run 124 detpmu run --seed 1 -- pinned unread_timer_and_deadlock
}

daemons() {
	run 0 detpmu run --seed 1 -o first -- pinned daemon_with_no_output
	same "$err" ""
	run 0 detpmu replay first
	run 0 detpmu run --seed 1 -o first -- pinned daemon_with_output
	same "$(grep -c late stdout)" 2
	has "$err" "10 s after"
	replays first "$out"
}

what_changes_is_pinned() {
	local before
	seeded 1 first pinned query_what_changes
	before=$out
	seq 10000 >/dev/shm/filler
	seeded 1 again pinned query_what_changes
	rm /dev/shm/filler
	same "$out" "$before"
}

the_caller_is_recorded() {
	local before
	run 0 sh -c "umask 027; ulimit -S -f 2000; detpmu record -o recording -- pinned 'query_*'"
	before=$out
	has "$out" "host=$(uname -n) " " umask=27 size=1024000 "
	run 0 with niceness detpmu replay recording
	same "$out" "$before"
}

refusals_have_names() {
	run 0 detpmu run --seed 1 -- pinned refused_calls
	has "$err" userfaultfd PR_SET_SYSCALL_USER_DISPATCH SO_TIMESTAMP
	# PowerPC turns a number that it lacks away by itself.
	[ "$(uname -m)" != x86_64 ] || has "$err" "system call 1000"
	run 125 detpmu run --seed 1 -- pinned fuse_mount
	has "$err" FUSE
	run 125 detpmu run --seed 1 -- posix stepping_tracer
	has "$err" PTRACE_SINGLESTEP
}

run_tests file_locks lock_held_outside a_slow_open_keeps_its_turn ipc terminals tracers \
	a_poll_lets_time_pass other_polls_do_too unread_timers daemons what_changes_is_pinned \
	the_caller_is_recorded refusals_have_names
