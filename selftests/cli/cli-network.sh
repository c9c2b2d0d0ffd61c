#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Traffic between members is part of the run, and any other is named.

# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# repeats ARGUMENT...: one output and one schedule for a seed, with no warning, and in a replay.
repeats() {
	local first
	run 0 detpmu run --seed 1 --quantum 300 -o first -- talk "$@"
	same "$err" ""
	first=$out
	rm -f socket
	run 0 detpmu run --seed 1 --quantum 300 -o again -- talk "$@"
	same "$out$err" "$first"
	cmp first again || fail "the schedules differ"
	! grep -q ' input' first || fail "a member's traffic was taken for input"
	rm -f socket
	run 0 detpmu replay first
	same "$out" "$first"
	lacks "$err" warning
}

tcp() {
	local first
	repeats echo
	first=$out
	run 0 detpmu run --seed 2 --quantum 300 -- talk echo
	[ "$out" != "$first" ] || fail "another seed gives the same order"
}

udp() {
	repeats datagrams
}

unix() {
	repeats echo ./socket
}

more_than_the_buffers_hold() {
	repeats bulk
	run 0 talk alone 7006
	set -- "$out"
	run 0 detpmu run --seed 1 -- talk alone 7006
	same "$out$err" "$1"
}

client_before_server() {
	repeats late 7001
}

client_from_outside() {
	detpmu run --seed 1 -- talk serve 7002 >output 2>errors &
	await test -e listening
	run 0 talk call 7002
	wait $! || fail "status $?"
	slurp errors
	has "$text" "accepts a connection from outside"
}

# The server ends at its first connection, so it also shows that none came early.
server_outside() {
	local server share
	for server in 7003 "$PWD/socket"; do
		rm -f listening
		talk serve "$server" >/dev/null &
		await test -e listening
		run 2 detpmu explore -- talk call "$server"
		share=$server
		[ "$server" != 7003 ] || share=net
		has "$err" "connects to" "$server" "--share $share"
		kill -0 $! || fail "the server was reached"
		run 0 detpmu explore --share "$share" -- talk call "$server"
		wait $! || fail "status $?"
	done
}

# The lab has no network, so nothing could leave even if the guard failed.
other_host() {
	run 2 detpmu explore -- talk call 192.0.2.1
	has "$err" "192.0.2.1, TCP port 9" "--share net"
}

refusal_is_the_programs_own() {
	run 1 detpmu explore -- talk call 7004
	has "$out" "Connection refused"
}

port_of_the_machine_is_free_inside() {
	talk serve 7005 >/dev/null &
	await test -e listening
	run 0 detpmu explore --runs 4 -- talk late 7005
	run 0 talk call 7005
}

run_tests tcp udp unix more_than_the_buffers_hold client_before_server client_from_outside \
	server_outside other_host refusal_is_the_programs_own port_of_the_machine_is_free_inside
