#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The schedule file, and show. Nothing is run.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

FIXTURE=$DETPMU_LIBEXEC/cli/version-1.schedule
HEAD='detpmu schedule 1\ncommand true\n'

version_1_opens() {
	run 0 detpmu show "$FIXTURE"
	has "$out" "./race 2 'two words' '' \$'\"\\\\\\x09\\x0a\\x1b\\xff'" LANG=café \
		0123456789abcdef "clock     branches" "GenuineIntel 6 85 4" "cpus      8" private \
		"      1      2          100            100  executed   0x7ffff7fe4b20" \
		"/bin/a b 0123" \
		"      2      2         1000           1100  blocked    0x401005        read" \
		"      3      3   5000000000   5000000000+3  preempted  0x401010" \
		"      4      4            7              7  yielded    -" \
		"      5      4            2          9+100  stalled" "(12 bytes)" \
		"threads   3" "7, 1 by preemption" "killed by signal 6"
	same "$err" ""

	run 0 detpmu show --json - <"$FIXTURE"
	records stdout 8
	is "$record3" switch=3 thread=3 count=5000000000 since=3 pc=0x401010 time_ns=5000001100
	has "$out" '["./race","2","two words","","\u0022\u005c\u0009\u000a\u001b\ufffd"]'
}

version_2_opens() {
	run 0 detpmu show "$DETPMU_LIBEXEC/cli/version-2.schedule"
	has "$out" "env       HOME=/root
withheld  TOKEN (12 bytes)
withheld  odd name (0 bytes)
env       WANTED=1
inputs    0123456789abcdef" "network   private" "share     /var/my data" "share     net"
	same "$err" ""
}

round_trips() {
	if [ "${DETPMU_SOAK-}" = 1 ]; then
		run 0 round-trip 1 5000
	else
		run 0 round-trip 1 60
	fi
}

# bad LINE PART FORMAT: the file that printf makes is refused at that line.
bad() {
	# shellcheck disable=SC2059
	printf "$3" >file
	run 125 detpmu show file
	has "$err" "file: line $1: " "$2"
	same "$out" ""
}

bad_headers() {
	bad 1 "is empty" ''
	bad 1 "not a schedule" 'hello\n'
	bad 1 "CR alone" 'detpmu schedule 2\rcommand true\r'
	bad 1 UTF-8 '\377\376d\0e\0\n'
	bad 1 "version 3" 'detpmu schedule 3\nanything\n'
	bad 3 'version 1 has no "share"' "$HEAD"'share net\n'
	bad 2 "length of the value" 'detpmu schedule 2\nwithheld A\n'
	bad 2 "env line" 'detpmu schedule 2\nwithheld A=b\n'
	bad 3 "32 MiB" 'detpmu schedule 2\nwithheld A 20000000\nwithheld B 20000000\n'
	bad 2 "command line" 'detpmu schedule 1\n2 1 exited\n'
	bad 2 "still open" 'detpmu schedule 1\ncommand "a\n'
	bad 2 "escape" 'detpmu schedule 1\ncommand "\\x00"\n'
	bad 3 "a second" "$HEAD"'command false\n'
	bad 3 '"wall"' "$HEAD"'clock wall\n'
	bad 3 "1 to 1024" "$HEAD"'cpus 0\n'
	bad 3 "double quotes" "$HEAD"'env A=b c\n'
	bad 3 '"?[2J"' "$HEAD"'\033[2J\n'
}

bad_switches() {
	bad 3 "from 2" "$HEAD"'1 5 exited\n'
	bad 5 '"18446744073709551616"' "$HEAD"'\n# none\n2 18446744073709551616 exited\n'
	bad 3 "add a reason" "$HEAD"'2 5\n'
	bad 3 "pc=HEX" "$HEAD"'2 5 exited pc=main\n'
	bad 3 repeats "$HEAD"'2 5 exited time=1 time=2\n'
	bad 4 "move it above" "$HEAD"'2 5 exited\ncpus 2\n'
	bad 3 "exit(STATUS)" "$HEAD"'end exit(256)\n'
	bad 4 "already ended" "$HEAD"'end deadlock\n2 5 exited'
}

bad_files() {
	run 125 detpmu show missing
	has "$err" missing "No such file"
	run 125 detpmu show .
	has "$err" "Is a directory"
	run 125 detpmu show /dev/zero
	has "$err" "line 1" "32 MiB"
	run 125 detpmu show
	has "$err" "no schedule"
	run 125 detpmu show "$FIXTURE" another
	has "$err" '"another"'
	run 125 detpmu show "$FIXTURE" --format png
	has "$err" '"png"' svg
}

last_line() {
	printf '%b' "$HEAD" '2 5 blocked\n3 12' >file
	run 0 detpmu show file
	has "$out" "switches  1," "cut off"
	has "$err" "line 4" "no newline"

	printf '%b' "$HEAD" '2 5 exited\nend exit(12)' >file
	run 0 detpmu show file
	has "$out" "exited with status 12"
	same "$err" ""
}

long_command() {
	awk 'BEGIN { printf "detpmu schedule 1\ncommand"
		for (i = 0; i < 300; i++) printf " \"%0999d\"", i
		print " last" }' >file
	detpmu show file >shown || fail "refused"
	grep -q '0299 last$' shown || fail "the command is not whole"
}

trace() {
	run 0 detpmu show "$FIXTURE" --format trace
	has "$out" '"traceEvents":[' '"tid":4,"args":{"name":"thread 4"}' \
		'"ph":"X","name":"blocked","pid":1,"tid":2,"dur":1.000,"ts":0.100' \
		'"name":"preempted","pid":1,"tid":3,"dur":5000000.000,"ts":1.100' \
		'"name":"yielded","pid":1,"tid":4,"dur":0.007,"ts":5000001.100' \
		'"ph":"i","name":"input","pid":1,"tid":2,"ts":6000000.000'
}

picture() {
	printf '%b' 'detpmu schedule 1\ncommand "<a>&"\n' \
		'2 1234 preempted note="</text>\\x01"\n3 2 exited\n' >file
	run 0 detpmu show --format svg file
	has "$out" "<svg xmlns=" "&#60;a&#62;&#38;" ">thread 3<" "</svg>" \
		"switch 1: thread 2 preempted at 1,234: &#60;/text&#62;&#65533;" \
		"2 threads, 2 switches, 1 preemption, 1,236 instructions"
	lacks "$out" "<a>"
}

# Through a pipe, and in less memory than the schedule would fill at its full size.
picture_is_bounded() {
	local switches=2000 grouped=2,000 size
	[ "${DETPMU_SOAK-}" != 1 ] || switches=1000000 grouped=1,000,000
	awk -v n=$switches 'BEGIN { print "detpmu schedule 1\ncommand true"
		for (i = 0; i < n; i++) print 2 + i % 100, i + 1, "preempted" }' |
		(ulimit -d 8192 && detpmu show - --format svg) >picture || fail "refused"
	grep -q "100 threads, $grouped switches" picture || fail "$(head -n 5 picture)"
	grep -q ">77 more<" picture || fail "no lane for the other threads"
	size=$(wc -c <picture)
	[ "$size" -lt 1100000 ] || fail "$size bytes"
}

run_tests version_1_opens version_2_opens round_trips bad_headers bad_switches bad_files last_line \
	long_command trace picture picture_is_bounded
