#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The options, statuses and reports of run, record and replay.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# Leaves a schedule of two threads and several preemptions in "file", and the total in $total.
record_race() {
	run 0 detpmu run --policy round-robin --quantum 20000 -o file -- race 2 20000
	total=$out
}

bad_usage() {
	refused --seed run -- echo ran
	refused '"18446744073709551616"' run --seed 18446744073709551616 -- echo ran
	refused '"fair"' run --seed 1 --policy fair -- echo ran
	refused "--quantum needs" run --seed 1 --quantum 0 -- echo ran
	refused "1 to 1024" run --seed 1 --cpus 1025 -- echo ran
	refused "name alone" run --seed 1 --env A=b -- echo ran
	refused "-o FILE" record -- echo ran
	refused "cannot write the schedule" record -o missing/file -- echo ran

	printf 'detpmu schedule 1\ncommand echo ran\n2 5 preempted\n' >file
	refused "counts instructions" replay file --clock branches
	refused "--cpus 4" replay file --cpus 2
	refused "without A" replay file --env A
	refused "no switch 2" replay file --gdb 2
	refused "no further than 5" replay file --gdb 2:6
	run 125 env PATH=/none /usr/bin/detpmu replay file --gdb 1
	has "$err" "needs gdb"
	run 125 env PATH=/none /usr/bin/detpmu stop --at 1 --gdb -- /bin/echo ran
	has "$err" "needs gdb"
	echo "2 9 resting" >>file
	refused "line 4" replay file
}

statuses() {
	run 7 detpmu record -o file -- sh -c 'exit 7'
	run 7 detpmu replay file
	# shellcheck disable=SC2016
	run 143 detpmu run --seed 18446744073709551615 -o file -- sh -c 'kill $$'
	run 143 detpmu replay file
}

old_schedule_outlasts_a_failed_start() {
	seq 1000 >file
	run 127 detpmu record -o file -- no-such-program
	has "$err" no-such-program
	run 126 detpmu record -o new -- /dev/null
	[ ! -e new ] || fail "an empty schedule was left"
	records file 1000
	run 0 detpmu record -o file -- loop 1
	run 0 detpmu show file
}

cpus() {
	run 0 detpmu run --seed 1 --cpus 3 -o file -- nproc
	same "$out" 3
	run 0 detpmu replay file
	same "$out" 3
}

summary() {
	length loop main 1000
	local expected="$value"
	run 0 detpmu run --seed 1 --json -- loop 1000
	records stderr 1
	is "$err" outcome=ended status=0 switches=1 exited=1 preempted=0 "count=$expected" \
		"virtual_ns=$expected" clock=instructions "backend=$backend"
	has "$err" "\"threads\":[{\"thread\":2,\"count\":$expected}]" '"traps":' '"wall_ns":'
}

command_is_shown_and_meets_no_shell() {
	# shellcheck disable=SC2016
	local word='$(touch made); it'\''s'
	run 0 detpmu record -o file -- echo "$word" "$(printf '\033[2J')"
	run 0 detpmu replay file
	has "$out" "$word"
	has "$err" "replaying: echo '\$(touch made); it'\\''s' \$'\\x1b[2J'"
	[ ! -e made ] || fail "a shell ran"
}

edits() {
	record_race
	# No more than thread, position and reason, as an editor of another system would save it.
	sed -e 's/ pc=.*//' -e 's/$/\r/' file >plain
	run 0 detpmu replay plain
	same "$out" "$total"

	sed -e '/ preempted /{s/$/\nend continue/;q}' file >start
	run 0 detpmu replay start
	[ -n "$out" ] || fail "the program did not finish"
}

divergence() {
	record_race
	sed -e '/ preempted /s/pc=[^ ]*/pc=0x1234/' file >changed
	run 125 detpmu replay changed
	has "$err" diverged expected actual pc=0x1234
	same "$out" ""
	sed -e 's/^end .*/end exit(3)/' file >changed
	run 125 detpmu replay changed --json
	is "$err" outcome=diverged status=125
	await module_idle
}

cut_off() {
	record_race
	awk '/ preempted / && ++seen == 3 { printf "%s", $0; exit } 1' file >short
	run 125 detpmu replay short --json
	has "$err" "cut off" "no newline"
	is "$err" outcome=ran-out preempted=2
	same "$out" ""
}

full_disk() {
	run 125 detpmu record -o /dev/full -- echo ran
	has "$err" "cannot write the schedule" "No space"
	# This one fails in mid-run.
	(ulimit -f 32 && run 125 detpmu run --seed 1 --quantum 1000 -o file -- race &&
		has "$err" "cannot write the schedule" "too large") || exit
	run 125 detpmu replay file
	has "$err" "cut off"
	# Here it is the inputs that have no room, and what they took is whole.
	od -N 200000 /dev/urandom >text
	dd if=text bs=4096 2>/dev/null | (ulimit -f 200 &&
		run 125 detpmu record -o file -- md5sum &&
		has "$err" "cannot write the schedule's inputs" "too large") || exit
	run 125 detpmu replay file
	has "$err" "stopped before"
	lacks "$err" "all 0 switches"
	await module_idle
}

deadlock() {
	run 124 detpmu run --seed 1 -o file -- stuck order
	has "$err" deadlock "thread 2 waits in futex" "to join thread 3" \
		"which thread 4 holds" "which thread 3 holds" "#0 " /cli/stuck+0x
	case $DETPMU_MACHINE in
	power* | g4*) has "$err" "#2 " ;;
	esac
	run 124 detpmu replay file --json
	has "$err" '"outcome":"deadlock"' '"joins":3' '"owner":4' '"stack":[{"pc":"0x'
	run 124 detpmu run --seed 1 -- stuck abandoned
	has "$err" "which thread 3 held when it exited"
	run 124 detpmu run --seed 1 -- stuck pipe
	has "$err" "waits in read on descriptor 3, pipe:"
	await module_idle
}

gone() {
	! running "$1"
}

# left_usable ENDING
left_usable() {
	await gone race
	await module_idle
	run 0 detpmu show file
	has "$out" "$1"
	run 125 detpmu replay file --json
	is "$err" outcome=ran-out
}

# ended_by SIGNAL STATUS ENDING
ended_by() {
	local status=0
	rm -f file
	detpmu record -o file -- race 4 50000000 2>log &
	await grep -qs preempted file
	kill -"$1" $!
	wait $! || status=$?
	same $status "$2"
	left_usable "$3"
}

signals() {
	ended_by TERM 143 "stopped before"
	ended_by KILL 137 "cut off"
	run 130 with ctrl-c detpmu record -o file -- \
		awk 'BEGIN { print; fflush(); while (1); }'
	left_usable "stopped before"
}

own_policy() {
	run 0 own-policy 1 file "$DETPMU_LIBEXEC/examples/race" 2 2000000
	records stdout 2
	same "$record1" "$record2"
	[ "$record1" -lt 4000000 ] || fail "no update was lost"
	run 0 detpmu replay file
	same "$out" "$record1"
}

# stand_in COMMAND: a gdb that runs it, with the process to attach to in $pid.
stand_in() {
	cat >gdb <<-END
		#!/bin/sh
		while [ "\$1" != -p ]; do shift; done
		pid=\$2
		$1
	END
	chmod +x gdb
	PATH=$PWD:$PATH
}

# The kernel says where a stopped thread stands.
# shellcheck disable=SC2016
held_for_gdb() {
	stand_in 'until grep -q "^State:.T" /proc/$pid/status; do :; done
		cat /proc/$pid/syscall; exit 7'
	symbol loop round_at
	local position="$value" pc
	symbol loop main_per_round
	position=$((position + 700 * value + 1))
	symbol loop phase1
	pc=$(printf %#x "$value")

	run 0 detpmu run --seed 1 --clock instructions -o file -- loop 1000
	run 7 hand-over file 2 $position ./gdb
	same "${out##* }" "$pc"
	run 7 detpmu stop --at 5,$position --gdb -- loop 1000
	same "${out##* }" "$pc"
	has "$err" "stopped at 5 " "stopped at $position "
	! running loop || fail "the program is left"

	run 125 detpmu stop --at 1000000 --gdb -- loop 1
	has "$err" "gdb was not started"
}

killed_under_gdb() {
	stand_in ': >started; exec sleep 600'
	detpmu stop --at 1000000 --gdb -o report -- race 4 50000000 &
	await test -e started
	running race || fail "the program is not there"
	kill -KILL $!
	await gone "race|sleep|detpmu"
	await module_idle
}

# Only these depend on the architecture.
set -- summary deadlock held_for_gdb own_policy
if [ "$DETPMU_MACHINE" = intel ] || [ "${DETPMU_SOAK-}" = 1 ]; then
	set -- "$@" bad_usage statuses old_schedule_outlasts_a_failed_start cpus \
		command_is_shown_and_meets_no_shell edits divergence cut_off full_disk signals \
		killed_under_gdb
fi
run_tests "$@"
