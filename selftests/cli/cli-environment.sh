#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
# The environment of a scheduled program, and who gets to see its values.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

SECRET=correct-horse

is_the_callers() {
	local before
	run 0 env -i TOKEN=$SECRET LC_SECRET=$SECRET SHLVL=7 WANTED='a b' PATH="$PATH" _=/x \
		LD_LIBRARY_PATH=/built TSAN_OPTIONS=verbosity=0 EMPTY= OLDPWD=/ HOME=/h \
		detpmu run --seed 1 --env WANTED -o file -- env
	same "$out" "$(printf '%s\n' EMPTY= HOME=/h LC_SECRET=$SECRET LD_LIBRARY_PATH=/built \
		"PATH=$PATH" TOKEN=$SECRET TSAN_OPTIONS=verbosity=0 "WANTED=a b")"
	before=$out
	slurp file
	has "$text" "withheld TOKEN 13" "env LD_LIBRARY_PATH=/built" "env TSAN_OPTIONS=" \
		'env "WANTED=a b"' "env HOME=/h"
	lacks "$text" $SECRET

	run 0 env WANTED=other TOKEN=other MORE=1 detpmu replay file
	same "$out" "$before"
	has "$err" "value of WANTED" "values from file.inputs: EMPTY LC_SECRET TOKEN"
	lacks "$err" $SECRET
	run 0 detpmu show file
	lacks "$out" $SECRET
}

one_schedule_from_any_shell() {
	set -- /usr/bin/detpmu run --seed 1 --quantum 20000 -o
	run 0 env -i A=1 PATH="$PATH" B=2 SHLVL=1 "$@" one -- race 2 20000
	run 0 env -i _=/bin/x OLDPWD=/usr B=2 SHLVL=10 PARALLEL_SEQ=3 PARALLEL_JOBSLOT=1 \
		PARALLEL_JOBSLOT0=0 SLURM_ARRAY_TASK_ID=9 A=1 PATH="$PATH" \
		"$@" two -- race 2 20000
	cmp one two || fail "the schedules differ"
	run 0 env -i SHLVL=3 /usr/bin/detpmu run --seed 1 --env SHLVL -o three -- /usr/bin/env
	same "$out" SHLVL=3
}

recorded() {
	run 0 env TOKEN="$2" detpmu record -o "$1" -- sh -c 'echo $TOKEN'
}

inputs_missing() {
	recorded file $SECRET
	mv file.inputs moved
	run 125 env TOKEN=$SECRET detpmu replay file
	same "$out" xxxxxxxxxxxxx
	has "$err" "without its inputs" diverged "inputs are missing" --inputs
	run 0 detpmu replay file --inputs moved --json
	same "$out" $SECRET
	is "$err" inputs=moved
	refused "No such file" replay file --inputs missing

	run 0 env TOKEN=$SECRET detpmu record -o file -- loop 1
	rm file.inputs
	run 0 detpmu replay file
}

inputs_refused() {
	recorded one secret-1
	recorded two secret-2
	refused "do not belong together" replay one --inputs two.inputs
	cp two.inputs one.inputs
	refused "one and one.inputs do not belong together" replay one
	head -c 40 two.inputs >short
	refused "cut short" replay two --inputs short
	refused "not a schedule's inputs" replay two --inputs one
}

inputs_follow_the_schedule() {
	recorded file $SECRET
	ln -s file link
	run 0 detpmu replay link
	same "$out" $SECRET
	run 0 detpmu replay - <file
	same "$out" $SECRET
	# A value that was made public by hand.
	sed -i "s/^withheld TOKEN .*/env TOKEN=$SECRET/" file
	run 0 detpmu replay file
	same "$out" $SECRET
}

in_explore() {
	export TOKEN=$SECRET
	run 0 detpmu explore --runs 1 -- sh -c '[ ${#TOKEN} = 13 ]'
	set -- -o file -- sh -c 'echo "<$TOKEN>"; echo "$TOKEN" >&2; exit 3'
	run 1 detpmu explore "$@"
	has "$out" '<${TOKEN}>'
	lacks "$out$err" $SECRET
	run 1 detpmu explore --json "$@"
	has "$out" '"stderr":"${TOKEN}'
	lacks "$out$err" $SECRET
	unset TOKEN
	run 3 detpmu replay file
	same "$out" "<$SECRET>"
}

# It lies in /tmp, of which each run has its own.
library_just_built() {
	local built
	built=$(mktemp -d)
	: >"$built/libnew.so"
	run 0 env LD_LIBRARY_PATH="$built" detpmu explore -- \
		sh -c '[ -e "$LD_LIBRARY_PATH/libnew.so" ]'
	rm -r "$built"
}

# Only the last 65,536 bytes are shown, and here they begin with "horse".
value_at_the_cut() {
	run 1 env TOKEN=$SECRET detpmu explore --json -- sh -c 'printf "%s%65531s" $TOKEN .; exit 3'
	has "$out" '"stdout":"${TOKEN} ' '"stdout_skipped":8,'
}

hash_of() {
	run 0 env "$1" detpmu explore --json --shard "$2" -- loop 1
	field "$out" environment
}

shards_show_a_hash() {
	local first
	hash_of A=1 1/2
	first=$value
	run 0 env A=1 SLURM_ARRAY_TASK_ID=2 detpmu explore --shard 2/2 -- loop 1
	has "$out" "hash is $first"
	hash_of A=2 1/2
	lacks "$value" "$first"
}

resolved_path_is_shown() {
	mkdir planted
	cp "$PROGRAMS"/loop planted/ls
	printf 'detpmu schedule 1\ncommand ls 1\nenv PATH=/none:planted:/bin\nend continue\n' >file
	run 0 detpmu replay file
	has "$err" "the program is $PWD/planted/ls"
	run 0 detpmu replay file --json
	is "$err" "program=$PWD/planted/ls"
}

run_tests is_the_callers one_schedule_from_any_shell inputs_missing inputs_refused \
	inputs_follow_the_schedule in_explore library_just_built value_at_the_cut \
	shards_show_a_hash resolved_path_is_shown
