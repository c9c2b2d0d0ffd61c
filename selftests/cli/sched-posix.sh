#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Each kind of call that blocks or wakes keeps its meaning, repeats and replays.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# modes GLOB...: of the subject "posix", which makes its own checks.
modes() {
	local seed="${DETPMU_SEED-1}" last
	amount 1 3
	last=$((seed + value))
	while [ "$seed" -lt $last ]; do
		slices $((12000 >> seed % 3 * 2))
		repeats_and_replays "$seed" posix "$@"
		seed=$((seed + 1))
	done
}

processes() {
	modes 'process_*' 'wait_*'
}

locks_and_timeouts() {
	modes 'lock_*' 'timeout_*'
}

pipes_and_sockets() {
	modes 'pipe_*' 'socket_*' 'eventfd_*'
}

# A waiter sees all of an exit or none of it.
polling() {
	modes 'poll_*' 'select_*' 'epoll_*'
	has "$out" "poll_plain: xss3" "select_plain: xss3" "epoll_plain: xss3"
	lacks "$out" xss1
	lacks "$out" xss2
}

signals() {
	modes 'signal_*' 'cancel_*'
}

stdin_from_a_file() {
	printf '%0300d' 7 >text
	input=text
	repeats_and_replays 1 racer input 2 16
	same "${out#* }" 300
}

# The replay gets all at once what the recording got in pieces.
stdin_from_a_slow_pipe() {
	mkfifo pipe
	input=pipe
	{ printf one; sleep 1; printf two; sleep 0.2; printf three; } >pipe &
	recorded schedule racer input 2 16
	same "${out#* }" 11
	printf onetwothree >pipe &
	replays schedule "$out"
}

# The one thread that can run never stops by itself.
stdin_beside_a_spin() {
	recorded schedule racer await 2 16
	replays schedule "$out"
}

changed_program_in_a_pipeline() {
	local name
	cp "$DETPMU_LIBEXEC/cli/racer" producer
	status_wanted=3
	quantum=
	recorded schedule sh -c './producer counter 1 10 | wc -l; exit 3'
	same "$out" 1
	replays schedule 1

	cp "$DETPMU_LIBEXEC/cli/tangle" producer
	run 125 detpmu replay --backend "$ask_backend" schedule
	has "$err" diverged expected actual producer
	same "$out" ""
	for name in producer wc detpmu; do
		! running $name || fail "$name is left over"
	done
	await module_idle
}

run_tests processes locks_and_timeouts pipes_and_sockets polling signals stdin_from_a_file \
	stdin_from_a_slow_pipe stdin_beside_a_spin changed_program_in_a_pipeline
