#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# detpmu explore: what counts as a failure, its files, its statuses, and bad input.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

refuses() {
	local complaint="$1"
	shift
	run 125 detpmu explore "$@" -- lost-update
	has "$err" "$complaint"
	same "$out" ""
}

bad_input() {
	refuses "--runs needs" --runs 0
	refuses "--time needs" --time soon
	refuses "--jobs needs" --jobs -1
	refuses "--shard needs I/N" --shard 3
	refuses "from 0 to 4" --shard 5/4
	refuses "cannot write" -o missing/schedule
	refuses "Is a directory" -o .
	run 125 detpmu explore
	run 127 detpmu explore -- ./missing
	: >plain
	run 126 detpmu explore -- ./plain
}

report_and_default_file() {
	echo precious >publication.schedule
	run 1 detpmu explore -- publication
	has "$out" "That takes 1 preemption" "Thread 3 was preempted" "thread 4 then ran" \
		"data == 42" "detpmu replay publication.2.schedule --gdb "
	same "$err" ""
	slurp publication.schedule
	same "$text" precious
	run 134 detpmu replay publication.2.schedule
}

single_thread() {
	run 0 detpmu explore -- quirky
	has "$out" "No failure in 1 run" "no other schedule"
	explore 0 -- quirky
	is "$summary" exhaustive=true covered_preemptions=0
	explore 1 -- quirky nonsense
	is "$summary" always_fails=true runs=1 preemptions=0 status=2
}

always_fails() {
	run 1 detpmu explore -- sh -c 'lost-update fixed; exit 3'
	has "$out" "It always fails" "status 3"
}

same_stdin_and_own_tmp() {
	echo word >input
	explore 0 --runs 6 -- sh -c 'read -r line && [ "$line" = word ] && mkdir /tmp/once &&
		lost-update fixed' <input
	is "$summary" runs=6
	[ ! -e /tmp/once ] || fail "/tmp is shared"
}

compared_output() {
	explore 0 --runs 3 -- quirky prints
	lacks "$out" "flag 0"
	explore 1 --compare-output -- quirky prints
	is "$summary" failure=output preemptions=0
	has "$out" '"stdout":"flag 1'
}

waiting_is_no_failure() {
	passes 8 quirky spins
	passes 8 quirky yields
	passes 8 quirky watches
}

hang() {
	explore 1 --budget 3000000 -- quirky hangs
	is "$summary" failure=budget preemptions=0 always_fails=false
}

jobs_and_shards_agree() {
	local alone index
	explore 1 --jobs 1 -o one -- lost-wakeup
	field "$summary" run
	alone=$value
	explore 1 --jobs 3 -o three -- lost-wakeup
	is "$summary" run="$alone" runs="$alone"
	cmp one three || fail "the schedules differ"
	index=$(((alone - 1) % 2 + 1))
	explore 1 --runs "$alone" --shard $index/2 -o part -- lost-wakeup
	is "$summary" run="$alone" runs=$(((alone + 1) / 2))
	explore 0 --runs "$alone" --shard $((3 - index))/2 -- lost-wakeup
	is "$summary" runs=$((alone / 2))
}

ends_on_time() {
	explore 0 --time 5s -- lost-update fixed
	is "$summary" interrupted=false verdict=passed
}

# Its shrinking is long, so the signal comes in the midst of that.
interrupt_keeps_the_finding() {
	local pid status=0
	detpmu explore --json -o schedule -- philosophers >report &
	pid=$!
	until [ -s schedule ] || [ -s report ]; do
		sleep 0.05
	done
	kill $pid
	wait $pid || status=$?
	same $status 1
	summary=$(tail -n 1 report)
	is "$summary" found=true interrupted=true shrunk=false
	replays 1
}

progress_is_for_terminals() {
	run 0 with terminal env TERM=xterm detpmu explore --runs 6 -- lost-update fixed
	has "$out" "detpmu: run 1" "$(printf '\033[K')No failure in 6 runs"
}

shell_wrapper() {
	finds lost-update 2 sh -c 'echo starting; lost-update; status=$?; echo done; exit $status'
}

coverage() {
	run 0 detpmu explore --runs 200 -- lost-update fixed
	has "$out" "No failure in 200 runs" "  all " "single preemptions at races and locks pass" \
		"all schedules with no preemption are covered"
}

# One thread and the first have few schedules. The branch clock cannot reach them all.
bound() {
	explore 0 --runs 256 --jobs 2 -- late-setup fixed
	field "$summary" covered_preemptions
	[ "$value" -ge 1 ] || fail "only $value preemptions are covered"
	explore 0 --runs 120 --clock branches -- late-setup fixed
	is "$summary" covered_preemptions=0 exhaustive=false
}

# A wrapper hides both the status and the stream.
sanitizers_report() {
	run 1 detpmu explore -o schedule -- sh -c 'sanitized-shift 2>&1 | cat'
	has "$out" "a sanitizer has reported an error" "shift exponent 64"
	explore 1 --like schedule -- sh -c 'sanitized-shift 2>&1 | cat'
	is "$summary" like=same failure=sanitizer
	run 1 detpmu explain schedule
}

quick="bad_input report_and_default_file single_thread"
slow="waiting_is_no_failure hang ends_on_time always_fails jobs_and_shards_agree shell_wrapper
	coverage same_stdin_and_own_tmp compared_output interrupt_keeps_the_finding
	progress_is_for_terminals bound sanitizers_report"
[ "${DETPMU_SOAK-}" = 1 ] || slow=
# shellcheck disable=SC2086 # lists
run_tests $quick $slow
