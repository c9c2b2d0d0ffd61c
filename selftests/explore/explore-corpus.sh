#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Each bug of the corpus is found and explained, and its fixed twin is not flagged.
# PROGRAMS, REPLAYS and TWIN_RUNS set the size; a twin is left out if its runs are 0.

chosen=${PROGRAMS-}
# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

if [ "${DETPMU_SOAK-}" = 1 ]; then
	: "${REPLAYS:=100}" "${TWIN_RUNS:=300}"
	[ -n "$chosen" ] || chosen=$(cut -d' ' -f1 "$CORPUS"/answers)
else
	: "${REPLAYS:=1}" "${TWIN_RUNS:=6}"
	[ -n "$chosen" ] || chosen="lock-order order-violation far-reading"
fi

tests=
for program in $chosen; do
	name=$(echo "$program" | tr - _)
	eval "bug_$name() { finds $program $REPLAYS; }
	      twin_$name() { passes $TWIN_RUNS $program fixed; }"
	tests="$tests bug_$name"
	[ "$TWIN_RUNS" = 0 ] || tests="$tests twin_$name"
done
# shellcheck disable=SC2086 # a list
run_tests $tests
