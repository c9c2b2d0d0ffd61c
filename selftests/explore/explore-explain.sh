#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# detpmu explain, on schedules of every kind. In tally, one preemption between the read of the
# total and the write is all that it takes.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

READ_LINE=93
WRITE_LINE=96
# Each thread is preempted a few times.
SLICED="--seed 1 --quantum 4000"

# explain STATUS ARGUMENT...: leaves the last record in $summary.
explain() {
	local status="$1"
	shift
	run "$status" detpmu explain --json "$@"
	summary=${out##*"$NEWLINE"}
}

# fails OPTIONS ARGUMENT...: make the file "schedule" of tally with those.
fails() {
	local options="$1"
	shift
	# shellcheck disable=SC2086 # a list
	run 134 detpmu run $options -o schedule -- tally 20 "$@"
}

# shrinks FILE ADDED: to the one preemption, in a copy that replays and has added so much.
shrinks() {
	local before
	before=$(cat "$1"* | md5sum)
	explain 1 "$1" -o copy
	field "$summary" executions
	echo "# $value executions" >&3
	is "$summary" verdict=found signal=6 preemptions=1 shrunk=true is_original=false
	has "$out" '{"type":"failure","stdout":"added '"$2" '{"type":"cause"' \
		"tally.c:$READ_LINE\",\"access\":\"read\"" \
		"tally.c:$WRITE_LINE\",\"access\":\"write\""
	same "$(cat "$1"* | md5sum)" "$before"
	run 134 detpmu replay copy <&-
	same "$out" "added $2"
}

from_run() {
	fails "$SLICED"
	shrinks schedule 40
	slurp copy
	has "$text" "after read total in add at tally.c:$READ_LINE"
}

nothing_to_shrink() {
	local records
	explore 1 -o schedule -- lost-update
	records=${out%"$NEWLINE"*}
	explain 1 schedule
	same "${out%"$NEWLINE"*}" "$records"
	is "$summary" is_original=true schedule=null replay="detpmu replay schedule"
	run 1 detpmu explain schedule
	has "$out" "Nothing could be shrunk, so this explains the original" "had read balance"
	same "$(echo ./*.schedule)" "./*.schedule"
}

from_record() {
	printf 23 | run 134 detpmu record --quantum 100000 -o schedule -- tally 600 stdin
	shrinks schedule 3000 <&-
}

# serve DIGIT PORT: until $server is killed.
serve() {
	nc -ll -p "$2" -e echo "$1" &
	server=$!
	await grep -qi ":$(printf %04x "$2") " /proc/net/tcp /proc/net/tcp6
}

# The second thread connects and polls after the first has been preempted.
with_the_server_gone() {
	serve 7 7201
	fails "$SLICED" epoll 7201
	kill $server
	shrinks schedule 280
}

# With its pipe made ready, the program would have had another answer.
stored_polls_must_hold() {
	local way
	serve 5 7202
	for way in poll select epoll; do
		run 134 env TALLY_WAKE=0 detpmu run --seed 1 --quantum 400 --env TALLY_WAKE \
			-o schedule -- tally 20 $way 7202
		{ grep -v '^[0-9]\|^end ' schedule && echo "end continue"; } >edited
		run 0 detpmu explain edited --inputs schedule.inputs
		sed -i 's/TALLY_WAKE=0/TALLY_WAKE=1/' edited
		refused "holds only in its own order" explain edited --inputs schedule.inputs
	done
	kill $server
}

with_a_signal() {
	local pid status=0
	detpmu record --quantum 100000 -o schedule -- tally 600 signal >/dev/null 2>&1 &
	pid=$!
	await test -e ready
	kill -USR1 $pid
	wait $pid || status=$?
	same $status 134
	shrinks schedule 1200
}

from_a_pack() {
	cp "$CORPUS"/tally gone
	# shellcheck disable=SC2086 # a list
	run 134 detpmu run $SLICED -o schedule -- ./gone 20
	run 0 detpmu pack schedule -o pack
	rm gone schedule schedule.inputs
	shrinks pack 40
}

on_the_branch_clock() {
	explore 1 --clock branches -o found -- lock-order
	sed 's/ note=.*//' found >schedule
	explain 1 schedule --inputs found.inputs
	is "$summary" failure=deadlock preemptions=1 clock=branches \
		schedule=schedule.shrunk.schedule
	has "$out" '"waiting"' "lock-order.c:11\"" "lock-order.c:12\""
	run 124 detpmu replay schedule.shrunk.schedule
}

version_1() {
	local data="$DETPMU_LIBEXEC/cli/version-1"
	[ "$DETPMU_MACHINE" = intel ] || skip "recorded on intel"
	cp "$data"/bare "$data"/finding.schedule* .
	explain 1 finding.schedule -o copy
	is "$summary" status=1 always_fails=false
	has "$out" '{"type":"cause"'
	same "$(head -n 1 copy)" "detpmu schedule 1"
	run 1 detpmu replay copy <copy.stdin
	echo "what came from outside" | explain 0 "$data"/stdin-pipe.schedule || exit
}

# Round-robin, the first thread gets through its loop in one turn.
edited() {
	fails "$SLICED"
	{ grep -v '^[0-9]\|^end ' schedule && echo "end continue"; } >edited
	run 0 detpmu explain edited --inputs schedule.inputs
	has "$out" "The schedule does not fail"
	{ grep -v '^end ' schedule | head -n -2 && echo "end continue"; } >edited
	cp schedule.inputs edited.inputs
	shrinks edited 40
}

hang() {
	explore 1 --budget 3000000 -o schedule -- quirky hangs
	explain 1 schedule
	is "$summary" failure=budget
	sed -i 's/;* *fails by[^"]*//' schedule
	explain 1 schedule --budget 3000000
	is "$summary" failure=budget
}

other_output() {
	explore 1 --compare-output -o schedule -- quirky prints
	explain 1 schedule
	is "$summary" failure=output is_original=true
}

no_failure_and_bad_input() {
	run 0 detpmu run --seed 1 -o schedule -- quirky
	explain 0 schedule
	is "$summary" found=false verdict=passed
	refused "the copy would replace schedule" explain schedule -o schedule
	refused "the copy would replace schedule.inputs" explain schedule -o schedule.inputs
	refused "no schedule to read" explain
	sed -i 's/digest=[0-9a-f]*/digest=0/' schedule
	refused "diverged at switch 1" explain schedule
}

quick="from_run no_failure_and_bad_input"
slow="nothing_to_shrink from_record with_the_server_gone stored_polls_must_hold with_a_signal
	from_a_pack on_the_branch_clock version_1 edited hang other_output"
[ "${DETPMU_SOAK-}" = 1 ] || slow=
# shellcheck disable=SC2086 # lists
run_tests $quick $slow
