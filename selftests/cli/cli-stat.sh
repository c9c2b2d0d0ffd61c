#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# stat, against the counts that the assembler worked out.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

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
		"$PROGRAMS"/exec "$rounds" "$PROGRAMS"/fork "$rounds"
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

# A round of "loop" has a jump and a conditional branch, which is taken in all but the last.
vocabulary() {
	needs_counters
	# A G4 has room for only one of these beside its clock.
	run 0 detpmu stat --passes -e branches,instructions,cycles --json -o report -- loop 1000
	records report 3
	is "$record1" event=branches count=2001 exact=true pass=1
	length loop main 1000
	is "$record2" event=instructions count="$value" exact=true
	is "$record3" event=cycles exact=false
}

raw_code() {
	needs_counters
	local code
	case $DETPMU_MACHINE in
	intel*) code=r01c4 ;;
	amd*) code=r00d1 ;;
	*) skip "no code for conditional branches here" ;;
	esac
	run 0 detpmu stat -e $code -- loop 1000
	has "$err" "1001 $code in 1 thread (not exact;"
	run 125 detpmu stat -e r1300c0 -- echo ran
	has "$err" '"r1300c0"' "does not allow"
}

vendor_name() {
	[ "$DETPMU_MACHINE" = intel ] || skip "the name is Intel's"
	detpmu stat -e BR_INST_RETIRED:CONDITIONAL -- loop 1000 2>stderr
	slurp stderr
	has "$text" "1001 BR_INST_RETIRED:CONDITIONAL in 1 thread (not exact;"
}

refusal_names_the_nearest_event() {
	run 125 detpmu stat --backend step -e instructions,cycles -- echo ran
	has "$err" '"cycles"' 'only "instructions"'
	case $backend-$DETPMU_MACHINE in
	step-nopmu | step-intel-v1 | step-g4-7400)
		run 125 detpmu stat -e cycles -- echo ran
		has "$err" '"cycles"' 'only "instructions"'
		;;
	direct-power* | direct-g4*)
		run 125 detpmu stat -e branches-conditional,cycles,cache-misses -- echo ran
		has "$err" '"branches-conditional"' 'nearest is "branches"' '"cache-misses"' L1
		;;
	*-amd*)
		run 125 detpmu stat -e loads,cycles,stores -- echo ran
		has "$err" '"loads"' "nearest is r0129" '"stores"'
		;;
	esac
	same "$out" ""
}

too_many_events_need_passes() {
	needs_counters
	local events="$MANY_EVENTS,branches" passes
	run 125 detpmu stat -e "$events" -- echo ran
	has "$err" "cannot count \"${MANY_EVENTS##*,}\"" "take the counters" --passes
	same "$out" ""

	ulimit -S -n 100
	run 0 detpmu stat --passes -e "$events" --json -o report -- subject inheritance
	same "$(sed 's/{"event":"\([^"]*\).*/\1/' report | tr '\n' ,)" "$events,"
	slurp report
	field "$text" passes
	passes=$value
	[ "$passes" -gt 1 ] || fail "one pass: $text"
	has "$err" "runs $passes times"
	lacks "$err" alike
	same "$(grep -c 'files 100$' stdout)" "$passes"
	lacks "$out" "ignored 13"
}

privileged_program_is_not_exact() {
	cp "$DETPMU_LIBEXEC/cli/subject" setuid
	chown 1000 setuid
	chmod 4755 setuid
	run 0 detpmu stat --json -o report -- "$PROGRAMS"/exec 1 ./setuid identity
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
	vocabulary raw_code vendor_name refusal_names_the_nearest_event \
	too_many_events_need_passes privileged_program_is_not_exact
