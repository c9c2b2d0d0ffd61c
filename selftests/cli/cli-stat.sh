#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# stat, against the counts that the assembler worked out.
# shellcheck source=selftests/cli/lib.sh
. /usr/libexec/detpmu/cli/lib.sh

size 100 1000000
rounds=$value

# counts COUNT THREADS PROGRAM...
counts() {
	local count=$1 threads=$2
	shift 2
	run 0 detpmu stat -e instructions --json -o report -- "$@"
	records report 1
	is "$record1" event=instructions count="$count" exact=true threads="$threads" \
		clock=instructions backend="$backend"
}

as_text_on_stderr() {
	length loop main 10
	run 0 detpmu stat --backend step -- loop 10
	same "$err" "$value instructions in 1 thread (exact; clock instructions, back end step)"
	same "$out" ""
}

follows_threads() {
	counts "$(expect thread "$rounds")" 2 thread "$rounds"
}

follows_execs_and_forks() {
	length exec main "$rounds"
	counts $((value + $(expect fork "$rounds"))) 2 \
		$PROGRAMS/exec "$rounds" $PROGRAMS/fork "$rounds"
}

waits_for_descendants() {
	run 7 detpmu stat --json -o report -- subject orphan
	same "$out" late
	records report 1
	is "$record1" threads=2
}

more_threads_than_the_soft_limit() {
	ulimit -S -n 16
	run 0 detpmu stat --json -o report -- subject threads 20
	records report 1
	is "$record1" threads=21
}

more_threads_than_the_hard_limit() {
	ulimit -n 16
	run 125 detpmu stat -- subject threads 20
	has "$err" "cannot follow more than" "ulimit -Hn"
	lacks "$err" "instructions in"
	await module_idle
}

privileged_program_is_not_exact() {
	cp /usr/libexec/detpmu/cli/subject setuid
	chown 1000 setuid
	chmod 4755 setuid
	run 0 detpmu stat --json -o report -- $PROGRAMS/exec 1 ./setuid identity
	has "$out" pid=2
	has "$err" "runs free" "not exact (detached)"
	records report 1
	is "$record1" exact=false 'doubts=["detached"]'
	run 0 detpmu stat -- ./setuid identity
	has "$out" pid=2
	has "$err" "(not exact: detached;"
}

run_tests as_text_on_stderr follows_threads follows_execs_and_forks waits_for_descendants \
	more_threads_than_the_soft_limit more_threads_than_the_hard_limit \
	privileged_program_is_not_exact
