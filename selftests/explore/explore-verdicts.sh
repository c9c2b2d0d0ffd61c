#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# detpmu explore on tests that write files and have ports, and when it cannot tell.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

# alone WHO PROGRAM STATUS: found among eight jobs, with nothing left but the schedule.
alone() {
	local as=env runs=8
	[ "${DETPMU_SOAK-}" != 1 ] || runs=200
	[ "$1" = root ] || { lend_device && rm node && as="with user"; }
	# shellcheck disable=SC2086 # a command and its argument
	{
		run 1 $as detpmu explore --json --jobs 8 -- "$2"
		is "${out##*"$NEWLINE"}" verdict=found preemptions=1 unrepeatable=0 \
			always_fails=false
		run "$3" $as detpmu replay "$2.schedule"
		run 0 $as detpmu explore --json --jobs 8 --runs $runs -- "$2" fixed
	}
	is "$out" verdict=passed runs=$runs
	same "$(echo ./*)" "./$2.schedule ./$2.schedule.inputs ./stderr ./stdout"
}

failing_run_is_kept() {
	explore 1 --keep kept -- appends-log
	same "$(cat "kept$PWD/hits.log")" begun
}

# It fails once, and leaves a shared mark that makes it pass.
failure_that_does_not_repeat() {
	mkdir marks
	explore 2 --runs 2 --share marks -- sh -c '[ -e marks/seen ] || { : >marks/seen; false; }'
	is "$summary" verdict=inconclusive found=false unrepeatable=1
	has "$err" "did not come again" "--share"
}

stuck_on_the_outside() {
	explore 2 --share net --time "${1-10s}" -- talk serve 7010
	is "$summary" verdict=inconclusive stuck=1 runs=0
	has "$err" "1 run stuck" "leave out --share"
}

stuck_with_no_time_limit() {
	stuck_on_the_outside 1h
	has "$err" "thread 2 waits in accept"
}

no_run_in_time() {
	run 2 detpmu explore --time 0.2s -- sh -c 'while :; do :; done'
	has "$out" "Inconclusive after 0 runs"
	has "$err" "no run ended within --time"
}

# With no margin, the interrupt for a preemption comes too late.
too_many_inexact_runs() {
	needs_counters
	explore 2 --runs 12 --margin 0 -- far-update fixed
	is "$summary" verdict=inconclusive
	has "$err" "could not be made exactly" "--margin"
}

ended_by_signal() {
	local status=0
	detpmu explore --json --time 1h --jobs 2 -- lost-update fixed >report &
	await running lost-update
	kill $!
	wait $! || status=$?
	same $status 143
	slurp report
	is "$text" found=false interrupted=true verdict=inconclusive
	await module_idle
}

tests=
for who in root user; do
	for case in appends-log:134 leaves-directory:134 idle-server:124; do
		name=$(echo "${case%:*}" | tr - _)_as_$who
		eval "$name() { alone $who ${case%:*} ${case#*:}; }"
		tests="$tests $name"
	done
done
tests="$tests stuck_with_no_time_limit"
[ "${DETPMU_SOAK-}" = 1 ] || tests="leaves_directory_as_user idle_server_as_root"
# shellcheck disable=SC2086 # a list
run_tests $tests failing_run_is_kept failure_that_does_not_repeat stuck_on_the_outside \
	no_run_in_time too_many_inexact_runs ended_by_signal
