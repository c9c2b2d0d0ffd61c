#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# What comes from outside is stored. Each replay here has no server, no sender and no stdin.

# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# begin PROGRAM...: record it in the background, until it is ready. One that computes must leave
# us the CPU, or it gets far, and its replay takes as long.
begin() {
	rm -f ready
	with niceness detpmu record -o schedule -- "$@" \
		>recorded 2>warnings <"${input:-/dev/null}" &
	recorder=$!
	await test -e ready
}

# ends [STATUS]: the recording ends so with no warning, and a replay gives its output.
ends() {
	local status=0 recorded
	wait "$recorder" || status=$?
	slurp warnings
	same "$status $text" "${1-0} "
	slurp recorded
	recorded=$text
	rm -f ready socket
	run "${1-0}" detpmu replay schedule <&-
	same "$out" "$recorded"
	lacks "$err" warning
}

records_and_replays() {
	detpmu record -o schedule -- "$@" >recorded 2>warnings <"${input:-/dev/null}" &
	recorder=$!
	ends
}

peer() {
	rm -f ready
	outside "$@" >/dev/null &
	await test -e ready
	rm ready
}

server() {
	local place
	for place in 7101 ./socket; do
		begin outside serve $place
		run 0 outside clients $place
		ends
	done
}

client() {
	local place
	for place in 7102 ./socket; do
		peer answer $place
		records_and_replays outside ask $place
	done
	# The server is there again, and ends at its first connection.
	peer answer ./socket
	run 0 detpmu replay schedule
	kill $! || fail "the replay has reached the server"
}

given_sockets() {
	outside activate 7106 detpmu record -o schedule -- outside activated \
		>recorded 2>warnings 3>&- &
	recorder=$!
	await test -e ready
	run 0 outside clients 7106
	ends
}

datagrams() {
	begin outside datagrams 7103
	run 0 outside send-datagrams 7103
	ends
	peer datagrams 7104
	records_and_replays outside send-datagrams 7104
}

refused_then_served() {
	run 1 detpmu record -o schedule -- talk call ./socket
	peer answer ./socket
	run 1 detpmu replay schedule
	has "$err" "No such file"
	kill $! || fail "the replay has reached the server"
}

network_interfaces() {
	records_and_replays outside interfaces
	run 0 outside interfaces
	slurp recorded
	same "$text" "$out"
}

# The youngest of the processes called outside, in $value.
member() {
	local pid
	value=0
	for pid in $(pidof outside); do
		[ "$pid" -lt "$value" ] || value=$pid
	done
	[ "$value" != 0 ] || fail "the program has gone"
}

has_lines() {
	[ "$(grep -c '' recorded)" -ge "$1" ]
}

# signalled WAY TARGET: "member" or "recorder" gets the signals.
signalled() {
	local count
	mkfifo idle
	exec 5<>idle
	input=idle begin outside "$1" 5>&-
	member
	[ "$2" = member ] || value=$recorder
	for count in 1 2 3 4; do
		kill -USR1 "$value"
		await has_lines $count
	done
	ends
	rm idle
}

# all_signalled TARGET WAY...
all_signalled() {
	local target="$1" way
	shift
	for way; do
		echo "$way"
		signalled "$way" "$target"
	done
}

signals_to_the_program() {
	all_signalled member computing polling
}

signals_to_detpmu() {
	all_signalled recorder suspended
}

signals_in_every_state() {
	all_signalled member threads suspended awaited descriptor
	all_signalled recorder computing threads polling awaited descriptor
}

killed_from_outside() {
	begin outside child-killed
	member
	kill -KILL "$value"
	ends
	begin outside suspended
	member
	kill -TERM "$value"
	ends 143
}

watched_files() {
	mkdir watched
	begin outside watched
	: >watched/new
	ends
}

stdin_from_a_pipe() {
	mkfifo pipe
	(for word in one two three; do echo $word && sleep 0.05; done >pipe) &
	input=pipe records_and_replays outside polls-input
	(echo one && sleep 0.05 && echo two) >pipe &
	input=pipe records_and_replays cat
	same "$out" "one
two"
}

stdin_from_a_file() {
	printf 'first\nsecond\n' >file
	{ read -r _ && run 0 detpmu record -o schedule -- cat; } <file
	rm file
	run 0 detpmu replay schedule </dev/null
	same "$out" second
}

other_descriptors() {
	echo three >file
	echo four | run 0 detpmu record -o schedule -- \
		sh -c 'cat <&3; cat <&4; echo five >&5; ls /proc/self/fd' 3<file 4<&0 5>log 6<. \
		</dev/null
	slurp stdout
	set -- "$text"
	has "$1" three four
	rm file log
	run 0 detpmu replay schedule 5>other 7</dev/null
	same "$out" "$1"
	[ ! -s other ] || fail "the replay has written to its descriptor 5"
}

reader_goes_away() {
	{
		detpmu record -o schedule -- yes
		echo $? >status
	} | head -n 1 >/dev/null
	slurp status
	same "$text" 141
	run 141 detpmu replay schedule
}

date_and_entropy_are_real() {
	local script='date +%s; od -An -N16 -tx1 /dev/urandom' before first
	before=$(date +%s)
	records_and_replays sh -c "$script"
	first=$out
	set -- "${out%%[!0-9]*}"
	if [ "$1" -lt "$before" ] || [ "$1" -gt $(($(date +%s) + 1)) ]; then
		fail "the date is $1, and was $before"
	fi
	run 0 detpmu record -o other -- sh -c "$script"
	[ "${out#* }" != "${first#* }" ] || fail "two recordings have the same random bytes"

	run 125 detpmu replay schedule --inputs other.inputs
	has "$err" "do not belong together"
	run 0 env -i PATH="$PATH" detpmu record -o schedule -- date +%s
	rm schedule.inputs
	run 125 detpmu replay schedule
	has "$err" "has read the date, and that input is missing"
}

proc_is_stored() {
	records_and_replays cat /proc/uptime /proc/self/stat /proc/interrupts
}

# As the cgroup of another login would be.
file_in_sys_is_gone() {
	mkdir /sys/fs/cgroup/gone 2>/dev/null || {
		mount -t cgroup2 none /sys/fs/cgroup && mkdir /sys/fs/cgroup/gone
	} || fail "cannot make a cgroup"
	run 0 detpmu record -o schedule -- grep frozen /sys/fs/cgroup/gone/cgroup.events
	rmdir /sys/fs/cgroup/gone
	run 0 detpmu replay schedule
	same "$out" "frozen 0"
}

killed_recording() {
	mkfifo pipe
	exec 5<>pipe
	detpmu record -o schedule -- cat <pipe >recorded 5>&- &
	echo kept >&5
	await has_lines 1
	await grep -q -c -z 'input.*blocked' schedule
	kill -KILL $!
	wait $!
	run 125 detpmu replay schedule <&-
	same "$out" kept
	has "$err" "cut off"
}

# replays_without_switches STATUS
replays_without_switches() {
	{ grep -v '^[0-9]\|^end ' schedule && echo "end continue"; } >edited
	run "$1" timeout 60 detpmu replay edited --inputs schedule.inputs <&-
}

edited_schedule() {
	printf 'one\ntwo\n' | run 0 detpmu record -o schedule -- cat
	replays_without_switches 0
	same "$out" "one
two"
}

# With no switch left, each connection, poll and signal still comes from the inputs.
edited_schedule_keeps_events() {
	local recorded
	peer answer 7106
	records_and_replays outside ask 7106
	recorded=$out
	replays_without_switches 0
	same "$out" "$recorded"

	begin sh -c 'trap "exit 7" TERM; : >ready; while :; do sleep 1; done'
	kill "$recorder"
	ends 7
	replays_without_switches 7
}

edited_schedule_sends_the_same() {
	nc -l -p 7107 >received &
	await grep -qi :1bc3 /proc/net/tcp /proc/net/tcp6
	run 0 detpmu record -o schedule -- nc 127.0.0.1 7107 -e echo first
	replays_without_switches 0
	sed -i 's/echo first/echo other/' schedule
	replays_without_switches 125
	has "$err" "with other bytes than the recording sent"
}

damaged_inputs() {
	local size
	od -N 20000 /dev/urandom | run 0 detpmu record -o schedule -- cat
	size=$(wc -c <schedule.inputs)
	head -c $((size - 20)) schedule.inputs >short
	refused "is cut short" replay schedule --inputs short
	{ head -c $((size / 2)) schedule.inputs && echo damage &&
		tail -c +$((size / 2 + 8)) schedule.inputs; } >damaged
	refused "is damaged" replay schedule --inputs damaged
}

# A replay may go well or badly, but it ends, by itself and with a message.
hostile_inputs() {
	local seed=0 rounds=12 status failures=0
	[ "${DETPMU_SOAK-}" != 1 ] || rounds=400
	peer answer 7105
	echo given >file
	input=./file records_and_replays outside ask 7105
	while [ $((seed += 1)) -le $rounds ]; do
		mangle $seed schedule schedule.inputs >mangled || fail "cannot mangle"
		status=0
		timeout 30 detpmu replay schedule --inputs mangled >stdout 2>stderr || status=$?
		case $status in
		0) ;;
		2 | 125) failures=$((failures + 1)) ;;
		*) fail "seed $seed: status $status: $(cat stderr)" ;;
		esac
	done
	[ $failures -gt 0 ] || fail "nothing was refused"
}

divergence_names_the_call() {
	run 0 detpmu record -o schedule -- env
	sed -i 's|^env HOME=/.|env HOME=/_|' schedule
	run 125 detpmu replay schedule
	has "$err" "thread 2's write" "is the first call with other data" "was then at:" "#0 "
}

run_tests server client given_sockets datagrams refused_then_served network_interfaces \
	signals_to_the_program signals_to_detpmu signals_in_every_state killed_from_outside \
	watched_files stdin_from_a_pipe stdin_from_a_file other_descriptors reader_goes_away \
	date_and_entropy_are_real proc_is_stored file_in_sys_is_gone killed_recording \
	edited_schedule edited_schedule_keeps_events edited_schedule_sends_the_same \
	damaged_inputs hostile_inputs divergence_names_the_call
