#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Each bug of the corpus is found and explained, and its fixed twin is not flagged.
# PROGRAMS, REPLAYS and TWIN_RUNS set the size; a twin is left out if its runs are 0.

chosen=${PROGRAMS-}
# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

bug_python() {
	finds_within 300 status=1 python3 "$CORPUS"/withdraw.py
	has "$out" "AssertionError: [100, 100]"
	is "$summary" preemptions=1
}

twin_python() {
	passes "$TWIN_RUNS" python3 "$CORPUS"/withdraw.py fixed
}

tests=
if [ "${DETPMU_SOAK-}" = 1 ]; then
	: "${REPLAYS:=100}" "${TWIN_RUNS:=300}"
	[ -n "$chosen" ] || tests="bug_python twin_python"
	[ -n "$chosen" ] || chosen=$(cut -d' ' -f1 "$CORPUS"/answers)
else
	: "${REPLAYS:=1}" "${TWIN_RUNS:=6}"
	[ -n "$chosen" ] || chosen="lock-order order-violation far-reading shared-page"
fi

for program in $chosen; do
	name=$(echo "$program" | tr - _)
	eval "bug_$name() { finds $program $REPLAYS; }
	      twin_$name() { passes $TWIN_RUNS $program fixed; }"
	tests="$tests bug_$name"
	[ "$TWIN_RUNS" = 0 ] || tests="$tests twin_$name"
done
# shellcheck disable=SC2086 # a list
run_tests $tests
