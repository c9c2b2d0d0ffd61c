# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# For the tests of detpmu explore. What is right for each program is in the file "answers",
# which the build takes from the comments in its source.

# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

CORPUS=$DETPMU_LIBEXEC/explore
PATH=$PATH:$CORPUS
NEWLINE='
'

# For figures that are worth seeing when a test passes.
exec 3>&1

# explore STATUS ARGUMENT...: leaves the last record in $summary.
explore() {
	local status="$1"
	shift
	run "$status" detpmu explore --json "$@"
	summary=${out##*"$NEWLINE"}
}

# answer PROGRAM: sets $fewest and $lines.
answer() {
	local name
	while read -r name fewest lines; do
		[ "$name" != "$1" ] || return 0
	done <"$CORPUS"/answers
	fail "there is no answer for $1"
}

# replays TIMES: the file "schedule" fails as $summary says, by the command and so often more.
replays() {
	local status
	field "$summary" failure
	case $value in
	deadlock) status=124 ;;
	sanitizer) status=0 ;;
	signal) field "$summary" signal && status=$((128 + value)) ;;
	*) field "$summary" status && status=$value ;;
	esac
	run "$status" detpmu replay schedule
	run 0 replay-often schedule "$1"
	same "$(grep -cx "$status" stdout)" "$1"
}

# finds PROGRAM REPLAYS [COMMAND...]: by default settings, shrunk, and with the right lines.
finds() {
	local name="$1" times="$2" line causes
	shift 2
	[ $# != 0 ] || set -- "$name"
	answer "$name"
	[ -n "$lines" ] || fail "no line of $name is marked as its race"
	explore 1 -o schedule -- "$@"
	echo "# $name: ${summary%%,\"shrunk\"*}}" >&3
	is "$summary" found=true shrunk=true always_fails=false inexact=0
	field "$summary" preemptions
	case $name:$((value - fewest)) in
	# Shrinking ends in a local minimum, which for these two is not the fewest.
	*:0 | two-copies:1 | shared-ring:1) ;;
	*) fail "$name needs $fewest preemptions, not $value" ;;
	esac
	causes=${out#*\"type\":\"cause\"}
	for line in $lines; do
		case $causes in
		*"/$name.c:$line\""* | *"/$name.cc:$line\""*) ;;
		*) fail "line $line is not named in: $(grep -o '"where":[^,]*' stdout)" ;;
		esac
	done
	replays "$times"
}

# finds_within RUNS KEY=VALUE COMMAND...: for a program that has no answer.
finds_within() {
	local runs="$1" wanted="$2" report
	shift 2
	explore 1 --runs "$runs" -o schedule -- "$@"
	echo "# $1: ${summary%%,\"shrunk\"*}}" >&3
	is "$summary" "$wanted" always_fails=false
	report=$out
	replays 1
	out=$report
}

# passes RUNS COMMAND...
passes() {
	local runs="$1"
	shift
	explore 0 --runs "$runs" -- "$@"
	is "$summary" found=false runs="$runs" preemptions=0 unrepeatable=0 inexact=0
}

# shards_give_one_verdict RECIPE: the one that a whole search gives.
shards_give_one_verdict() {
	local whole
	run 0 env EXPLORE_OPTIONS="--runs 20" "$1" 3 lost-update "fixed twin" {} ::: "{=1=}" ""
	same "$out" "No failure in 20 runs of 3 shards."
	has "$(cat detpmu-results/*/junit.xml)" 'failures="0" errors="0"' \
		"'fixed twin' '{}' ::: '{=1=}' ''"
	rm -r detpmu-results

	explore 1 -o whole -- lost-update
	field "$summary" run
	whole=$(((value - 1) % 3 + 1))
	run 1 env EXPLORE_OPTIONS="--runs 20" "$1" 3 lost-update
	has "$out" "The earliest is in shard $whole:" "had read balance"
	has "$(cat detpmu-results/*/junit.xml)" 'failures="1"' "had read balance"
	run 134 detpmu replay detpmu-results/*/$whole.schedule
}
