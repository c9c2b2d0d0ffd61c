# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# For the CLI's tests, which run as root in a lab guest. A test is a function, run in a subshell in
# an empty directory. Processes are slow in a guest, so these helpers start none of their own.

PATH=$PATH:/usr/libexec/detpmu/cli:/usr/libexec/detpmu/programs:/usr/libexec/detpmu/examples
PROGRAMS=/usr/libexec/detpmu/programs
SKIPPED=77

# More events than any PMU has counters, each of which it can count alone.
# shellcheck disable=SC2034
case $DETPMU_MACHINE in
power*) MANY_EVENTS=r4080,r4082,r4084,r4086,r4088 ;;
g4*) MANY_EVENTS=r101,r103,r104,r105,r106,r107,r108 ;;
*) MANY_EVENTS=r01,r02,r03,r04,r05,r06,r07,r08,r09 ;;
esac

fail() {
	echo "$*"
	exit 1
}

skip() {
	echo "$*"
	exit $SKIPPED
}

# slurp FILE: its contents in $text, without the last newline.
slurp() {
	local line separator=
	text=
	while IFS= read -r line || [ -n "$line" ]; do
		text=$text$separator$line
		separator='
'
	done <"$1"
}

# run STATUS COMMAND...: it must exit with STATUS. Leaves its output in $out and $err.
run() {
	local wanted=$1 status=0
	shift
	"$@" >stdout 2>stderr || status=$?
	slurp stdout
	# shellcheck disable=SC2034
	out=$text
	slurp stderr
	err=$text
	[ "$status" = "$wanted" ] || fail "$*: status $status, not $wanted; stderr: $err"
}

same() {
	[ "$1" = "$2" ] || fail "got \"$1\", not \"$2\""
}

# has TEXT PART...
has() {
	local whole="$1" part
	shift
	for part; do
		case $whole in
		*"$part"*) ;;
		*) fail "no \"$part\" in: $whole" ;;
		esac
	done
}

lacks() {
	case $1 in
	*"$2"*) fail "unwanted \"$2\" in: $1" ;;
	esac
}

# field JSON KEY: the first number or plain string with that key, in $value.
field() {
	has "$1" "\"$2\":"
	value=${1#*\""$2"\":}
	value=${value%%[,\}]*}
	value=${value#\"}
	value=${value%\"}
}

# is JSON KEY=VALUE...
is() {
	local record="$1" pair
	shift
	for pair; do
		field "$record" "${pair%%=*}"
		[ "$value" = "${pair#*=}" ] || fail "not $pair in: $record"
	done
}

# records FILE COUNT: it has that many lines. Leaves the first four in $record1 to $record4.
# shellcheck disable=SC2034
records() {
	local line n=0
	while IFS= read -r line; do
		case $((n += 1)) in
		1) record1=$line ;;
		2) record2=$line ;;
		3) record3=$line ;;
		4) record4=$line ;;
		esac
	done <"$1"
	[ "$n" = "$2" ] || fail "$n records, not $2: $(cat "$1")"
}

# symbol WORKLOAD NAME: a label's address, or a tally that the assembler made, in $value.
symbol() {
	local name
	while read -r value _ name; do
		[ "$name" != "$2" ] || { value=$((0x$value)); return; }
	done <"$PROGRAMS/$1.sym"
	fail "$1 has no symbol $2"
}

# length WORKLOAD THREAD ROUNDS: what arithmetic gives for that thread, in $value.
length() {
	local fixed
	symbol "$1" "$2_fixed"
	fixed=$value
	symbol "$1" "$2_per_round"
	value=$((fixed + $3 * value))
}

# await COMMAND...: until it succeeds.
await() {
	local tries=0
	until "$@"; do
		[ $((tries += 1)) -lt 400 ] || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

running() {
	grep -qsxE "$1" /proc/[0-9]*/comm
}

# The user gets a node of its own, so that the real one stays closed.
lend_device() {
	local numbers
	read -r numbers </sys/class/misc/detpmu/dev
	mknod -m 666 node c "${numbers%:*}" "${numbers#*:}"
	mount --bind node /dev/detpmu || fail "cannot lend the device"
	trap 'umount /dev/detpmu' EXIT
}

# No session and no controlled thread is left.
module_idle() {
	local users
	read -r users </sys/module/detpmu/refcnt
	[ "$users" = 0 ]
}

# $backend: what "auto" must take. Only a quirk makes that a matter for calibration.
case ${DETPMU_MACHINE:?these tests run in the lab} in
nopmu | intel-v1 | g4-7400) backend=step ;;
*) backend=direct ;;
esac
if [ -n "${DETPMU_QUIRKS-}" ]; then
	field "$(detpmu info --json)" backend
	backend=$value
fi

needs_pmu() {
	[ "$backend" = direct ] || skip "needs the direct back end"
}

# size SMALL LARGE: in $value, the one that suits the back end.
size() {
	if [ "$backend" = step ]; then
		value=$1
	else
		value=$2
	fi
}

# run_tests FUNCTION...: print TAP. With CLI_TEST set, run only the test of that name.
run_tests() {
	local top number=0 failures=0 name status
	if [ -n "${CLI_TEST-}" ]; then
		set -- "$CLI_TEST"
	fi
	top=$(mktemp -d)
	(cd "$top" && chmod 755 . && mkdir -m 777 "$@") || exit 1
	echo "TAP version 13"
	echo "1..$#"
	for name; do
		number=$((number + 1))
		status=0
		(cd "$top/$name" && "$name") >"$top/log" 2>&1 </dev/null || status=$?
		if [ $status = 0 ]; then
			echo "ok $number $name"
		elif [ $status = $SKIPPED ]; then
			slurp "$top/log"
			echo "ok $number $name # SKIP $text"
		else
			sed 's/^/# /' "$top/log"
			echo "not ok $number $name"
			failures=$((failures + 1))
		fi
	done
	rm -rf "$top"
	[ $failures = 0 ]
}
