#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# However the CLI is ended, no thread stays parked or running.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

FOREVER=2000000000

# start FILE COMMAND...: in the background as $cli, until it has written to FILE.
start() {
	local file="$1"
	shift
	"$@" >stdout 2>stderr &
	cli=$!
	await test -s "$file"
}

# ends STATUS: the CLI does, and leaves nothing behind.
ends() {
	local status=0
	wait "$cli" || status=$?
	slurp stderr
	err=$text
	[ $status = "$1" ] || fail "status $status, not $1; stderr: $err"
	await nothing_left
}

running() {
	grep -qsxE "$1" /proc/[0-9]*/comm
}

nothing_left() {
	module_idle && ! running 'detpmu|subject|thread|loop'
}

ctrl_c_arrives_once() {
	run 41 with ctrl-c sh -c 'exec detpmu stat -o report -- subject count-signals 2>log'
	records report 1
}

sigterm_is_passed_on() {
	start stdout detpmu stat -o report -- subject count-signals
	kill -TERM "$cli"
	ends 41
	records report 1
}

sigterm_between_stops() {
	start report detpmu stop --every 100 --margin 2000 -o report -- thread $FOREVER
	kill -TERM "$cli"
	ends 143
}

sigterm_ends_stragglers() {
	start stdout detpmu stat -o report -- subject daemon
	kill -TERM "$cli"
	ends 7
	has "$err" "left behind"
}

killed_cli() {
	start report detpmu stop --every 100 --margin 2000 -o report -- thread $FOREVER
	kill -KILL "$cli"
	ends 137
}

report_reader_leaves() {
	mkfifo pipe
	detpmu stop --every 10 --margin 2000 -o pipe -- thread $FOREVER 2>stderr &
	cli=$!
	read -r _ <pipe
	ends 125
	has "$err" "Broken pipe"
}

sigterm_while_report_reader_stalls() {
	mkfifo pipe
	exec 4<>pipe
	with full-pipe true >pipe
	detpmu stop --at 1 -o pipe -- loop $FOREVER 2>stderr &
	cli=$!
	await running loop
	kill -TERM "$cli"
	ends 125
	has "$err" stalled
}

run_tests ctrl_c_arrives_once sigterm_is_passed_on sigterm_between_stops sigterm_ends_stragglers \
	killed_cli report_reader_leaves sigterm_while_report_reader_stalls
