#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# The private world of a replay, and of each explored run: as root, and as an ordinary user.

# shellcheck source=selftests/cli/files-lib.sh
. "$DETPMU_LIBEXEC/cli/files-lib.sh"

nothing_outlives_a_run() {
	local script='for d in . ~ /var/tmp /tmp /dev/shm; do
		[ ! -e $d/mark ] && echo $d >$d/mark || exit 1; done; echo more >>old; cat old'
	as_one 0 sh -c 'echo old >old'
	as_one 0 detpmu record -o ../schedule -- sh -c "$script"
	rm mark ~/mark /var/tmp/mark /tmp/mark /dev/shm/mark
	echo old >old
	as_one 0 detpmu replay ../schedule
	same "$out" "old
more"
	has "$err" "discarded 6 files" "--keep"
	as_one 0 detpmu explore --runs 3 -- sh -c "true & $script"
	has "$out" "No failure in 3 runs"
	for mark in mark ~/mark /var/tmp/mark /tmp/mark /dev/shm/mark; do
		[ ! -e "$mark" ] || fail "$mark is left"
	done
	slurp old
	same "$text" old

	as_one 0 detpmu replay ../schedule --keep ../kept
	same "$(cat "../kept$PWD/old" ../kept/var/tmp/mark)" "old
more
/var/tmp"
	same "$(stat -c %a ../kept "../kept$PWD/old" | xargs)" "700 600"
	as_one 125 detpmu replay ../schedule --keep ../kept
	has "$err" "is not empty"
}

# A plain run gives the answers. A replay gives them from the inputs, or from the same tree.
files_behave_as_real_ones() {
	local plain before seed seeds=1
	[ "${DETPMU_SOAK-}" != 1 ] || seeds=$(seq 20)
	for seed in $seeds; do
		set -- sh -c "cd tree && exec shuffle-files $seed 150 ~"
		plant
		as_one 0 "$@"
		plain=$out
		plant
		as_one 0 env -u PWD detpmu run --seed 1 -o ../schedule -- "$@"
		as_one 0 detpmu replay ../schedule
		same "$out" "$plain"
		rm ../schedule.inputs
		plant
		before=$(find tree ~ | sort)
		as_one 0 detpmu replay ../schedule
		same "$out" "$plain"
		same "$(find tree ~ | sort)" "$before"
	done
}

# Overlayfs takes no directory that holds a mount from an ordinary user.
directory_with_a_mount() {
	as_one 0 sh -c 'mkdir sub mounted; echo small >small; echo inner >sub/inner'
	mount -t tmpfs -o mode=777 tmpfs mounted
	echo other >mounted/other
	as_one 0 detpmu explore --runs 3 -- sh -c 'true &
		[ "$(cat small sub/inner mounted/other | xargs)" = "small inner other" ] &&
		rm small sub/inner && mkdir new mounted/new'
	same "$(echo small sub/* mounted/* new*)" "small sub/inner mounted/other new*"
	umount mounted
}

write_elsewhere_is_refused_or_shared() {
	set -- sh -c 'echo written >../elsewhere/file || true'
	as_one 2 detpmu explore --json -- "$@"
	has "$err" "writes $top/elsewhere/file" "--share $top/elsewhere"
	is "$out" verdict=inconclusive found=false
	[ ! -e ../elsewhere/file ] || fail "the file was written"

	as_one 0 detpmu explore --runs 1 -- sh -c '! mkdir ../elsewhere/__pycache__'

	as_one 1 detpmu explore --share ../elsewhere -o schedule -- \
		sh -c 'echo >../elsewhere/new; false'
	has "$out" "detpmu replay schedule --share $top/elsewhere"
	rm ../elsewhere/new
	as_one 2 detpmu replay schedule
	has "$err" "only the command line grants"
	[ ! -e ../elsewhere/new ] || fail "the schedule granted its own share"
	as_one 1 detpmu replay schedule --share all
	[ -e ../elsewhere/new ] || fail "nothing was shared"
}

# Sanitizers and run-time libraries read these.
proc_hides_the_world() {
	local recorded
	cp /bin/busybox cat
	as_one 0 detpmu record -o ../schedule -- ./cat /proc/self/maps /proc/self/mountinfo
	recorded=$out
	has "$out" " $PWD/cat" "$(cat /proc/self/mountinfo)"
	as_one 0 detpmu replay ../schedule
	same "$out" "$recorded"
}

# The saved schedule is no part of the directory that the test lists.
own_files_stay_out_of_sight() {
	as_one 1 detpmu explore -o schedule -- sh -c 'echo *; false'
	as_one 1 detpmu replay schedule
	same "$out" "stderr stdout"
}

network_is_as_new() {
	run 0 detpmu explore --runs 3 -- sh -c 'true & limit=/proc/sys/net/core/somaxconn
		[ "$(cat $limit)" != 7 ] && echo 7 >$limit'
	run 0 detpmu explore --runs 3 -- sh -c 'true &
		! ip address | grep -q 127.0.0.2 && ip address add 127.0.0.2/8 dev lo'
}

real_refusals_stay() {
	be user
	as_one 0 detpmu explore --runs 1 -- sh -c '
		echo 2>&1 >/etc/new | grep -q "Permission denied" &&
		! rm /etc/missing && [ ! -w /etc ] && [ -w ../elsewhere ]'
}

file_of_another_user() {
	be user
	: >log
	chmod 666 log
	as_one 2 detpmu explore -- sh -c 'echo >>log'
	has "$err" "another user" "--share $PWD"
}

namespaces_denied() {
	be user
	as_one 0 detpmu record -o schedule -- true
	before=$(cat /proc/sys/user/max_user_namespaces)
	echo 0 >/proc/sys/user/max_user_namespaces
	trap 'umount /dev/detpmu; echo $before >/proc/sys/user/max_user_namespaces' EXIT
	as_one 2 detpmu explore -- true
	has "$err" "max_*_namespaces" "--share all"
	as_one 2 detpmu replay schedule
	has "$err" "--share all"
	as_one 0 detpmu explore --share all -- true
	trap 'umount /dev/detpmu' EXIT
	echo "$before" >/proc/sys/user/max_user_namespaces
}

bad_options() {
	refused "cannot share" explore --share missing -- true
	refused "give --keep a new directory" explore --keep missing/kept -- true
	refused "leave out --keep" explore --keep kept --share all -- true
}

as_both nothing_outlives_a_run files_behave_as_real_ones directory_with_a_mount \
	write_elsewhere_is_refused_or_shared proc_hides_the_world own_files_stay_out_of_sight
# shellcheck disable=SC2086 # a list
run_tests $tests network_is_as_new \
	real_refusals_stay file_of_another_user namespaces_denied bad_options
