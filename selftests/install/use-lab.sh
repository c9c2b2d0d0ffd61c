#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # for the guest's shell
# use-lab.sh small|debugging|full: use the detpmu-lab in PATH. All but the small size need gdb.
# shellcheck source=selftests/cli/tap.sh
. "$(dirname "$0")/../cli/tap.sh"

HOME_OF_LAB=$(dirname "$(readlink -f "$(command -v detpmu-lab)")")
KEPT=$(mktemp -d) || exit
trap 'rm -rf "$KEPT"' EXIT
export DETPMU_CACHE="$KEPT/cache"
cc -g -O1 -pthread -o "$KEPT/flaky" "$HOME_OF_LAB/../../share/doc/detpmu-lab/examples/flaky.c" ||
	exit

lab() {
	local status="$1"
	shift
	run "$status" timeout -k 60 1200 detpmu-lab "$@"
}

# await TEXT: until the job in the background has printed it.
await() {
	for _ in $(seq 6000); do
		! grep -qF -- "$1" log || return 0
		kill -0 "$job" || grep -qF -- "$1" log || break
		sleep 0.2
	done
	fail "no \"$1\" in: $(cat log)"
}

# start INPUT COMMAND...: in the background, where a shell would have it ignore SIGINT.
start() {
	local input="$1"
	shift
	: >log
	env --default-signal "$@" <"$input" >>log 2>&1 &
	job=$!
	trap 'kill -KILL "$job" 2>/dev/null' EXIT
}

# start_on_terminal SCRIPT: what is written to descriptor 4 is typed.
start_on_terminal() {
	mkfifo keys
	exec 4<>keys
	start keys SHELL=/bin/sh TERM=dumb script -qefc "$1" /dev/null
}

ends_with() {
	local status=0
	wait "$job" || status=$?
	trap - EXIT
	[ $status = "$1" ] || fail "status $status, not $1: $(cat log)"
}

# The rest of the tests start from the snapshot that this leaves.
streams_and_status_pass() {
	head -c 300000 /dev/urandom >data
	lab 42 -- sh -c 'cat >copy; echo out; echo err >&2; exit 42' <data
	same "$out $err" "out err"
	cmp data copy || exit
	same "$(find "$DETPMU_CACHE" -name 'snapshot-*' -perm 600 | wc -l)" 1
}

# An earlier search has left its files.
flaky_test_gives_a_finding() {
	cd "$KEPT" || exit
	echo stale | tee flaky.schedule flaky.schedule.inputs flaky.xml >/dev/null
	lab 1 -- detpmu explore -o flaky.schedule --junit=flaky.xml -- ./flaky
	has "$out$err" "killed by signal 6" "had read next_ticket in take_ticket at" flaky.c:12
	has "$(cat flaky.schedule flaky.xml)" preempted 'failures="1"'
	same "$(echo flaky.*)" "flaky.schedule flaky.schedule.inputs flaky.xml"
	same "$(stat -c %a flaky.schedule.inputs) $(grep -lx stale flaky.*)" "600 "
}

# Its stdin is full, which must not hold the signal up. The script dies before its child has saved.
files_come_back_after_a_signal() {
	start /dev/zero detpmu-lab -- sh -c 'sh -c "$0"; true' \
		'trap "sleep 1; echo saved >finding; exit" INT; echo ready; while :; do :; done'
	await ready
	kill -INT "$job"
	ends_with 130
	same "$(cat finding)" saved
}

resumed_guests_have_the_date_and_their_own_random_numbers() {
	local before first
	before=$(date +%s)
	lab 0 -- sh -c 'date +%s >date; cat /proc/sys/kernel/random/uuid'
	first=$out
	if [ "$(cat date)" -lt "$before" ] || [ "$(cat date)" -gt "$(date +%s)" ]; then
		fail "the guest's date is $(cat date), and the run began at $before"
	fi
	lab 0 -- cat /proc/sys/kernel/random/uuid
	[ "$out" != "$first" ] || fail "both have $out"
}

# Each is a boot, and then a start from its snapshot, which has nothing of the PMU.
resumed_pmus_count_exactly() {
	export DETPMU_CACHE="$PWD/cache"
	for machine in intel amd-v2 "intel --quirk hybrid" "intel --append nmi_watchdog=0"; do
		# shellcheck disable=SC2086
		set -- -m $machine
		lab 0 "$@" -- true
		lab 0 "$@" --seed 7 -- sh -c 'detpmu stat -- true && dmesg'
		has "$err" "(exact; clock instructions"
		lacks "$err" "back end step"
	done
	same "$(find cache -type f | wc -l)" 3
}

finding_replays() {
	cd "$KEPT" || exit
	lab 134 -- detpmu replay flaky.schedule
	has "$err" "tickets[0] != tickets[1]"
}

gdb_goes_back_from_a_pipe() {
	cd "$KEPT" || exit
	printf '%s\n' 'watch next_ticket' reverse-continue >commands
	lab 0 -- detpmu replay flaky.schedule --gdb end <commands
	has "$out" "Old value = 2" "New value = 1" "next_ticket = mine + 1"
}

gdb_goes_back_on_a_terminal() {
	start_on_terminal "cd $KEPT && exec detpmu-lab -- detpmu replay flaky.schedule --gdb end"
	await "(gdb) "
	printf 'set confirm off\rset pagination off\rwatch next_ticket\rreverse-continue\r' >&4
	await "New value = 1"
	await "next_ticket = mine + 1"
	# No program is started: dash loses a signal that comes just then.
	printf 'shell echo busy$((1 + 1)); while :; do :; done\r' >&4
	await busy2
	: >log
	printf '\3' >&4
	await "(gdb) "
	printf 'quit 7\r' >&4
	ends_with 7
}

terminal_has_its_size_and_is_restored() {
	cat >guest <<-'END'
		trap 'stty size' WINCH
		trap 'echo saved >finding; exit 9' INT
		[ -t 0 ] && [ -t 1 ] && [ ! -t 2 ] && stty size
		while :; do sleep 0.1; done
	END
	start_on_terminal 'tty >name; stty rows 33 cols 77; stty -g >before
		detpmu-lab -- sh guest 2>errors; status=$?; stty -g >after; exit $status'
	await "33 77"
	stty -F "$(cat name)" cols 99
	await "33 99"
	printf '\3' >&4
	ends_with 9
	same "$(cat finding after)" "saved
$(cat before)"
}

# The terminal stays as it is: it echoes, and turns Ctrl-C into a signal for the whole pipeline.
ctrl_c_in_a_pipeline() {
	cat >guest <<-'END'
		trap 'echo "$word" >finding; exit' INT
		[ -t 0 ] && read -r word && echo "got $word"
		while :; do sleep 0.1; done
	END
	start_on_terminal 'trap : INT; detpmu-lab -- sh guest | cat'
	printf 'typed\r' >&4
	await "got typed"
	printf '\3' >&4
	ends_with 130
	same "$(cat finding) $(grep -c typed log)" "typed 2"
}

# timeout puts it in the background, where using the terminal would stop it.
background_job_leaves_the_terminal_alone() {
	start_on_terminal 'timeout 600 detpmu-lab -- sh -c "sleep 2; exit 3"; exit $?'
	printf 'typed\r' >&4
	ends_with 3
}

files_come_back_after_a_timeout() {
	lab 124 --timeout 15 -- sh -c 'trap "echo saved >finding; exit" TERM; sleep 1000 & wait'
	has "$err" "timed out after 15 s"
	same "$(cat finding)" saved
}

# A search that is cut short is no finding, though its runs get the signal too.
search_reports_after_a_signal() {
	for signal in 2 15; do
		start /dev/null detpmu-lab -- sh -c 'echo ready; exec "$@"' sh \
			detpmu explore --json --time 1000 --runs 1000000 -- sh -c 'true & wait'
		await ready
		sleep 10
		kill -$signal "$job"
		ends_with $((128 + signal))
		has "$(cat log)" '"verdict":"inconclusive"'
	done
}

second_sigterm_kills() {
	start /dev/null detpmu-lab -- sh -c \
		'trap "echo got TERM" TERM; echo ready | tee finding; while :; do :; done'
	await ready
	kill "$job"
	await "got TERM"
	sleep 1
	kill "$job"
	ends_with 137
	same "$(cat finding)" ready
}

reader_that_has_gone_gives_sigpipe() {
	run 0 sh -c '{ detpmu-lab -- sh -c "echo saved >finding; exec yes"; echo $? >status; } |
		head -n 1'
	same "$out $(cat status finding | xargs)" "y 141 saved"
	run 125 sh -c 'detpmu-lab -- echo lost >/dev/full'
	has "$err" "No space left"
}

schedule_comes_back_from_outside_the_directory() {
	mkdir here there
	cd here || exit
	umask 077
	lab 0 -- detpmu record -o ../there/made -- sh -c 'date; touch ../there/other' </dev/zero
	same "$(cd ../there && stat -c '%n %a' -- * | xargs)" "made 600 made.inputs 600"
}

only_outputs_are_replaced() {
	mkdir here there
	cd here || exit
	echo old | tee ../there/made data >/dev/null
	ln -s ../there/made link
	lab 0 -- detpmu record -olink -- sh -c 'echo new >"$1"' -o data </dev/null
	same "$(readlink link) $(cat data data.guest | xargs)" "../there/made old new"
	lab 0 -- detpmu replay link
}

python_has_the_package() {
	lab 0 -- /usr/bin/python3 -c 'import detpmu
with detpmu.launch(["/bin/true"]) as thread:
    print(thread.run(until=1000).count)'
	same "$out" 1000
}

test_writes_the_callers_files() {
	mkdir data
	echo old >data/file
	lab 0 -- detpmu explore --runs 3 -- sh -c 'echo new >>data/file && mkdir data/more'
	same "$(ls data) $(cat data/file)" "file old"
}

damaged_snapshot_is_replaced() {
	truncate -s 10M "$DETPMU_CACHE"/snapshot-*
	lab 0 -- echo ran
	has "$out $err" ran "boots anew"
	lab 0 -- echo ran
	same "$out$err" ran
}

runs_without_a_cache() {
	DETPMU_CACHE=/proc/none
	lab 0 -- echo ran
	has "$out $err" ran "set DETPMU_CACHE"
}

module_can_be_left_out() {
	lab 125 --no-module -- detpmu stat -- true
	has "$err" "not loaded" "detpmu-lab -- detpmu"
	lab 127 --bare -- no-such-command
	has "$err" "lab: no-such-command: No such file"
}

bad_usage_is_refused() {
	lab 125 -m power9 -- true
	has "$err" "power9 is ppc64le"
	lab 125 -k 6.12 -- true
	has "$err" "only the kernel 6.1"
	lab 125 --pkg jq -- true
	has "$err" "--pkg does not go with detpmu-lab"
}

notices_are_there() {
	cd "$HOME_OF_LAB/licenses" || exit
	for name in linux qemu seabios busybox glibc glib2.0 elfutils capstone; do
		if ! grep -q "^ *$name  *[0-9]" README || [ ! -s $name.copyright ]; then
			fail "no notice of $name"
		fi
	done
	ls qemu/x86-*.patch common-licenses/GPL-2 || exit
}

SIZE=$1
set -- streams_and_status_pass flaky_test_gives_a_finding files_come_back_after_a_signal \
	bad_usage_is_refused notices_are_there
if [ "$SIZE" != small ]; then
	set -- "$@" finding_replays gdb_goes_back_from_a_pipe gdb_goes_back_on_a_terminal \
		test_writes_the_callers_files python_has_the_package
fi
if [ "$SIZE" = full ]; then
	set -- "$@" resumed_guests_have_the_date_and_their_own_random_numbers \
		resumed_pmus_count_exactly terminal_has_its_size_and_is_restored \
		ctrl_c_in_a_pipeline background_job_leaves_the_terminal_alone \
		files_come_back_after_a_timeout search_reports_after_a_signal \
		second_sigterm_kills reader_that_has_gone_gives_sigpipe \
		schedule_comes_back_from_outside_the_directory only_outputs_are_replaced \
		damaged_snapshot_is_replaced runs_without_a_cache module_can_be_left_out
fi
run_tests "$@"
