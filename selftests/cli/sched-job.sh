#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Job control stops a scheduled program, and leaves no trace in its run.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# unharmed CALM STEPS PROGRAM...: with the steps of "job" in STEPS, run, record and replay
# give what a run gives with those in CALM.
unharmed() {
	local calm="$1" steps="$2" output warnings
	shift 2
	run "$status_wanted" job "$calm" \
		detpmu run --seed 1 --clock $ask_clock --quantum "$quantum" -o calm -- "$@"
	output=$out warnings=$err

	run "$status_wanted" job "$steps" \
		detpmu run --seed 1 --clock $ask_clock --quantum "$quantum" -o stopped -- "$@"
	same "$out" "$output"
	same "$err" "$warnings"
	same_files calm stopped

	run "$status_wanted" job "${replay_steps-$steps}" detpmu replay calm
	same "$out" "$output"
	lacks "$err" warning

	run "$status_wanted" job "$steps" detpmu record --clock $ask_clock -o recording -- "$@"
	same "$err" ""
	output=$out
	run "$status_wanted" job start detpmu replay recording
	same "$out" "$output"
}

# Only a preemption lets these threads go on.
computing() {
	slices 300000
	unharmed start "start storm" racer spin 3 10
}

blocked_on_each_other() {
	slices 12000
	unharmed start "start storm" posix lock_mutex lock_condition lock_semaphore
}

# With a reader of the terminal beside it, a sleep takes real time. A replay's does not.
sleeping() {
	local replay_steps=start
	status_wanted=3
	# shellcheck disable=SC2016
	unharmed start "start storm" \
		sh -c 'cat </dev/tty & sleep 0.5; kill -KILL $!; echo slept; exit 3'
}

reading() {
	local replay_steps=start
	unharmed "start line type" "start line pause ctrl-z fg pause sigstop fg pause type" \
		sh -c 'echo; head -n 1'
}

polling() {
	local replay_steps=start
	# shellcheck disable=SC2016
	unharmed "start line type" "start line pause ctrl-z fg pause type" \
		sh -c 'echo; read -r x; echo $x'
}

# Longer than a replay that has no inputs waits for input before it warns.
a_long_stop() {
	run 0 job "start line type" \
		env -i PATH="$PATH" detpmu record -o file -- sh -c 'echo; head -n 1'
	rm file.inputs
	run 0 job "start line pause ctrl-z linger fg type" detpmu replay file
	has "$out" x
	lacks "$err" warning
}

# A thread that is alone and makes no calls gives the scheduler no other reason to stop it.
really_stops() {
	run 143 job "start line ctrl-z still fg sigstop still fg kill" \
		detpmu run --seed 1 --clock $ask_clock -- sh -c 'echo; while :; do :; done'
}

in_the_background() {
	local replay_steps=start
	unharmed "start line type" "start& line stops-reading fg pause type" sh -c 'echo; head -n 1'
	run 0 job "tostop start& stops-writing fg" detpmu run --seed 1 -- echo late
	same "$out" late
}

modes_are_put_back() {
	run 0 job "start line raw ctrl-z canonical fg pause raw type" \
		detpmu run --seed 1 -- sh -c 'stty -icanon; echo; head -c 1'
	has "$out" x
}

# As an editor does that has read Ctrl-Z as a key.
stops_itself() {
	run 0 job "start stops fg" detpmu run --seed 1 -- sh -c 'kill -TSTP 0; echo back'
	same "$out" back
	same "$err" ""
}

exploring() {
	run 0 job "start storm" detpmu explore --runs 8 --jobs 2 -- racer atomic 2 10
	lacks "$err" warning
}

run_tests computing blocked_on_each_other sleeping reading polling a_long_stop really_stops \
	in_the_background modes_are_put_back stops_itself exploring
