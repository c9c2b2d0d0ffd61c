#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# What a CI job relies on: explore --junit, and merging shards. selftests/unit/merge.c has the rest.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

SECRET="correct'horse"

# junit FAILURES ERRORS PART...: of the file "x.xml", which is left in $text.
junit() {
	slurp x.xml
	has "$text" "failures=\"$1\" errors=\"$2\"" "</testsuites>"
	shift 2
	has "$text" "$@"
}

junit_follows_the_verdict() {
	run 0 detpmu explore --junit x.xml -- quirky
	junit 0 0 'name="quirky"' "<system-out>$out"
	run 127 detpmu explore --junit x.xml -- ./missing
	junit 0 1 "<system-err>$err"
	run 1 env TOKEN="$SECRET" detpmu explore --json --junit x.xml --shard 1/1 -- \
		sh -c 'printf "<%s\33\377" "$1"; exit 3' "$SECRET" "$SECRET"
	junit 1 0 'message="the program exits with status 3"' '| &#60;${TOKEN}\x1b\xff' "Replay it"
	lacks "$text$out$err" horse
}

junit_destroys_nothing() {
	echo precious >data
	refused "an argument" explore --junit data -- cat data
	refused "same file" explore --junit ./new -o new -- quirky
	refused "same file" explore --junit data --like data -- quirky
	refused "same file" merge data --junit data
	refused "give --junit another" explore --junit missing/x.xml -- quirky
	slurp data
	same "$text" precious
	run 125 detpmu explore --junit /dev/full -- quirky
	has "$err" "No space"
}

# The program's path is in the reason.
junit_of_no_verdict() {
	run 2 env CACHE=/etc/withheld detpmu explore --json --junit x.xml -- sh -c ': >$CACHE'
	junit 0 1 '<error message="the program writes ${CACHE}'
	lacks "$text$out$err" withheld
}

current_directory_is_no_secret() {
	run 1 env WORKSPACE="${PWD%/*}" detpmu explore --junit x.xml -- \
		sh -c 'echo "$PWD/a $WORKSPACE/b"; exit 3'
	junit 1 0 "| $PWD/a \${WORKSPACE}/b"
}

junit_of_a_deadlock() {
	explore 1 --junit x.xml -- lock-order
	has "$out" '"waiting":'
	junit 1 0 'message="the program deadlocks"' "waits in futex"
}

junit_outlasts_a_kill() {
	local signal
	for signal in TERM KILL; do
		echo "an earlier pass" >x.xml
		detpmu explore --jobs 1 --time 1h --junit x.xml -- lost-update fixed &
		await running lost-update
		kill -$signal $!
		wait
		await module_idle
		junit 0 1 "$([ $signal = TERM ] && echo "signal 15 cut" || echo "was killed")"
	done
}

# shard FILE I/N ARGUMENT...
shard() {
	local file="$1" part="$2"
	shift 2
	detpmu explore --json --jobs 1 --shard "$part" "$@" >"$file" 2>&1 || :
}

shards_merge() {
	cp "$CORPUS"/quirky program
	shard one 1/2 -- ./program
	SLURM_JOB_ID=12 SLURMD_NODENAME=other shard two 0/2 -- ./program
	run 0 detpmu merge two one --junit x.xml
	same "$out" "No failure in 1 run of 2 shards."
	junit 0 0 'name="./program"'
	refused "shard 2/2 is missing" merge --junit x.xml one
	junit 0 1 "shard 2/2 is missing"

	echo rebuilt >>program
	shard two 2/2 -- ./program
	refused "their program" merge one two
	has "$err" "only two:1 has: file $PWD/program with hash"
}

# differ COMPLAINT: the files "one" and "two" do.
differ() {
	refused "$1" merge one two
	lacks "$err$(cat one two)" horse
}

shards_differ() {
	echo 'true' >script
	TOKEN=$SECRET shard one 1/2 -- sh script
	TOKEN=${SECRET}s shard two 2/2 -- sh script
	differ "variable TOKEN of 14 bytes"
	TOKEN="another'horse" shard two 2/2 -- sh script
	differ "environment with hash"
	export TOKEN="$SECRET"
	shard two 2/2 --seed 1 -- sh script
	differ "--seed 1"
	echo input >input
	shard two 2/2 -- sh script <input
	differ "stdin and private files"
	echo ':   ' >script
	shard two 2/2 --share all -- sh script
	differ "--share all"
	shard one 1/2 --share all -- sh script
	run 0 detpmu merge one two
	echo 'true' >script
	shard two 2/2 --share all -- sh script
	differ "file $PWD/script with hash"
}

# The inputs hold such a file itself, and no hash of it.
changed_file_differs() {
	echo a >data
	shard one 1/2 -- sh -c 'cat <>data'
	echo b >data
	shard two 2/2 -- sh -c 'cat <>data'
	differ "file $PWD/data with hash"
}

shard_is_cut_short() {
	shard one 1/2 --time 2s -- lost-update fixed
	detpmu explore --json --jobs 1 --shard 2/2 --time 1h -- lost-update fixed >two &
	await running lost-update
	kill $!
	wait
	refused "shard 2/2 in two:1 was cut short" merge one two
}

tests="junit_follows_the_verdict shards_merge"
[ "${DETPMU_SOAK-}" != 1 ] || tests="$tests junit_destroys_nothing junit_of_no_verdict \
	junit_of_a_deadlock junit_outlasts_a_kill shards_differ changed_file_differs \
	shard_is_cut_short current_directory_is_no_secret"
# shellcheck disable=SC2086 # a list
run_tests $tests
