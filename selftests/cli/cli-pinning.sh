#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What the CLI pins, and what it must leave alone.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# repeats WRAPPER...: two runs see the same, after an exec too. Leaves that in $out.
repeats() {
	local before
	set -- "$@" detpmu stat -- "$PROGRAMS"/exec 1 "$DETPMU_LIBEXEC/cli/subject" identity
	run 0 "$@"
	before=$out
	run 0 "$@"
	same "$out" "$before"
	lacks "$err" "cannot "
}

as_root() {
	repeats
	has "$out" "pid=2 proc=2 uid=0 gid=0"
}

as_user() {
	lend_device
	repeats with user
	has "$out" "pid=2 proc=2 uid=1000 gid=1000"
}

warns_without_namespaces() {
	limit=/proc/sys/user/max_pid_namespaces
	before=$(cat $limit)
	trap 'echo "$before" >$limit' EXIT
	echo 0 >$limit
	run 0 detpmu stat -- subject identity
	has "$err" "cannot pin process ids" "user.max_" "instructions in 1 thread"
	lacks "$out" "pid=2 "
}

no_pin() {
	run 0 detpmu stat --no-pin -- subject identity
	local before="$out"
	run 0 detpmu stat --no-pin -- subject identity
	lacks "$out" "${before%% *} "
	lacks "$out" "${before##* }"
}

keeps_signals_limits_and_descriptors() {
	ulimit -S -n 100
	with odd-signals subject inheritance >native 2>&- <&- 5</dev/null
	with odd-signals detpmu stat -o report -- subject inheritance \
		>counted 2>&- <&- 5</dev/null || fail "status $?"
	cmp native counted || fail "$(cat native counted)"
	slurp counted
	has "$text" "ignored 17" "blocked 15" "open 5" "files 100"
	records report 1
}

keeps_stdin() {
	echo abc >input
	run 0 detpmu stat -- reader 4 <input
}

run_tests as_root as_user warns_without_namespaces no_pin keeps_signals_limits_and_descriptors \
	keeps_stdin
