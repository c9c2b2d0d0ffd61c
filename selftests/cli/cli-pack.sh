#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# Packs: what they have, what they leave out, and what becomes of a bad one.

# shellcheck source=selftests/cli/files-lib.sh
. "$DETPMU_LIBEXEC/cli/files-lib.sh"

# packs [OPTION...]: ../schedule, into $pack, which anyone can reach.
packs() {
	pack=$top.pack
	as_one 0 detpmu pack ../schedule -o ../pack "$@"
	cp ../pack "$pack"
	chmod 644 "$pack"
}

replays_as_the_other_user() {
	as_one 0 sh -c 'cp /bin/busybox cat; echo data >data; echo log >log
		printf "#!/bin/sh\n./cat data; echo more >>log; ./cat log; echo \$PWD *a*" >script
		chmod +x script'
	records_as "data
log
more
$PWD cat data" ./script
	packs
	has "$out" "file $PWD/cat" "earlier contents of $PWD/log" "the pack replays"
	as_one 0 detpmu show "$pack"
	has "$out" "./script" "exited with status 0"

	cd "$(mktemp -d)" || fail "cannot leave"
	chmod 777 .
	rm -r "$top"
	if [ "$as" = env ]; then
		lend_device
		as="with user"
	else
		as='env'
	fi
	replays "$pack"
	[ ! -e "$top" ] || fail "the replay has made real files"
	as_one 125 detpmu replay "$pack" --share all
	has "$err" "leave out --share"
}

secrets_in_pack() {
	respin "$pack" text | strings | grep -o 'secret-[a-z-]*' | sort -u | xargs
}

secrets_stay_out() {
	be root
	mkdir -m 700 closed
	echo secret-in-closed >closed/file
	echo secret-overwritten >output
	(umask 077; echo secret-read >key; echo secret-changed >store)
	export TOKEN=secret-variable
	records_as - sh -c 'cat key closed/file store /proc/self/environ | md5sum; : >store >output'
	packs
	has "$out" "out          12  file $PWD/key" "value of TOKEN" "does not replay" \
		--include-private
	same "$(secrets_in_pack)" ""
	as_one 125 detpmu replay "$pack"
	has "$err" "the pack leaves out $PWD/"

	packs --include-private
	has "$out" "the pack replays"
	same "$(stat -c %a ../pack)" 600
	same "$(secrets_in_pack)" "secret-changed secret-in-closed secret-read secret-variable"
}

finding_replays_from_a_pack() {
	be user
	as_one 0 sh -c 'echo data >data; echo input >input'
	as_one 1 detpmu explore -o ../schedule -- sh -c 'cat data -; echo >>data; false' <input
	packs
	has "$out" "$PWD/data" "the pack replays"
	rm data input
	as_one 1 detpmu replay "$pack"
	same "$out" "data
input"
}

stacks_are_of_the_packed_program() {
	be root
	cp "$DETPMU_LIBEXEC/cli/stuck" .
	as_one 124 detpmu run --seed 1 -o ../schedule -- ./stuck order
	packs
	cp /bin/busybox stuck
	as_one 124 detpmu replay "$pack"
	has "$err" "left_first at "
}

what_cannot_be_packed() {
	be root
	echo one >data
	records_as one cat data
	refused "-o FILE" pack ../schedule
	refused "would replace" pack ../schedule -o ../schedule.inputs
	refused "would replace" pack ../schedule -o data
	refused "neither a schedule nor a pack" replay ../schedule.inputs
	echo two >data
	refused "$PWD/data has changed" pack ../schedule -o ../pack
	rm ../schedule.inputs
	refused "has no inputs" pack ../schedule -o ../pack
	[ ! -e ../pack ] || fail "a pack is left"
}

# Each goes through the tar archive or the inputs in it, and aims at $top/victim.
bad_packs_are_refused() {
	local how
	be root
	echo data >data
	records_as data cat data
	packs
	mkdir "$top/victim"
	for how in cut flip climb absolute link device setuid huge extra; do
		respin "$pack" $how "$top/victim" >bad
		refused bad replay bad --share "$top/victim"
	done
	same "$(ls "$top/victim")" ""
}

bad_inputs_are_refused() {
	local how
	be root
	records_as "" sh -c ': >new'
	mkdir "$top/victim"
	for how in name-climbs name-has-slash under-link data-for-link twice; do
		respin ../schedule.inputs $how "$top/victim" >bad
		refused "inputs are damaged" replay ../schedule --inputs bad --share all
	done
	# These are well formed, and stay in the private world.
	respin ../schedule.inputs plant "$top/victim" >bad
	for how in all "$top/victim" net; do
		rm -f new
		as_one 0 detpmu replay ../schedule --inputs bad --share "$how"
	done
	same "$(ls "$top/victim")" ""
}

as_both replays_as_the_other_user
# shellcheck disable=SC2086 # a list
run_tests $tests secrets_stay_out finding_replays_from_a_pack what_cannot_be_packed \
	stacks_are_of_the_packed_program bad_packs_are_refused bad_inputs_are_refused
