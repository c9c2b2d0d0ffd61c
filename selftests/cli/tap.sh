# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Tests in shell. A test is a function, run in a subshell in an empty directory. Processes are slow
# in a guest, so the assertions start none of their own.

SKIPPED=77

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

# A script can replace these. The first says whether the run that left $err is to be taken again.
unlucky() {
	false
}

before_each_test() {
	:
}

after_each_test() {
	:
}

# run STATUS COMMAND...: it must exit with STATUS. Leaves its output in $out and $err.
run() {
	local wanted=$1 status
	shift
	for _ in 1 2 3 4; do
		status=0
		"$@" >stdout 2>stderr || status=$?
		slurp stderr
		err=$text
		unlucky "$@" || break
	done
	slurp stdout
	# shellcheck disable=SC2034
	out=$text
	text=$err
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

# run_tests FUNCTION...: print TAP. With CLI_TEST set, run only the test of that name.
# CLI_SKIP lists those to leave out, each as SCRIPT:FUNCTION.
run_tests() {
	local top number=0 failures=0 name status
	if [ -n "${CLI_TEST-}" ]; then
		case " $* " in
		*" $CLI_TEST "*) ;;
		*) fail "no test is called $CLI_TEST" ;;
		esac
		set -- "$CLI_TEST"
	fi
	for name; do
		shift
		case " ${CLI_SKIP-} " in
		*" ${0##*/}:$name "*) ;;
		*) set -- "$@" "$name" ;;
		esac
	done
	top=$(mktemp -d)
	(cd "$top" && chmod 755 . && mkdir -m 777 "$@") || exit 1
	echo "TAP version 13"
	echo "1..$#"
	for name; do
		number=$((number + 1))
		status=0
		(cd "$top/$name" && before_each_test && "$name") >"$top/log" 2>&1 </dev/null ||
			status=$?
		after_each_test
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
