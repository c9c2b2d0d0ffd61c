#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# GNU parallel spreads one search over shards. The guest needs Debian's package.

# shellcheck source=selftests/explore/lib.sh
. "$DETPMU_LIBEXEC/explore/lib.sh"

# parallel needs one that it can write to, and a schedule records it.
export HOME=/tmp
# Each job slot has variables of its own, so there must be two however many CPUs there are.
export PARALLEL='--will-cite -j2'

# in_shards STATUS ARGUMENT...: parallel's status is the number of shards that found a failure.
in_shards() {
	local status="$1"
	shift
	run "$status" parallel detpmu explore --json --jobs 1 --shard '{}/3' "$@" ::: 1 2 3
}

one_shard_has_the_failure() {
	# parallel also sets variables that are the same for all its jobs, such as TMPDIR.
	run 1 parallel detpmu explore --json -o whole -- ::: ten-writers
	field "${out##*"$NEWLINE"}" run
	in_shards 1 --runs "$value" -o part -- ten-writers
	has "$out" "\"run\":$value,"
	cmp whole part || fail "the schedules differ"
}

shards_add_up() {
	in_shards 0 --runs 100 -- lost-update fixed
	same "$(grep -o '"runs":[0-9]*' stdout | awk -F: '{ sum += $2 } END { print sum }')" 100
}

the_recipe() {
	shards_give_one_verdict explore-with-parallel
}

run_tests one_shard_has_the_failure shards_add_up the_recipe
