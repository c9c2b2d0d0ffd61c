#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2086 # a command is several words
# The files that commands write: what they may replace, and who may read them.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

umask 022
export TOKEN=secret

# each FUNCTION: call it with every command that takes -o.
each() {
	local command
	for command in stat "stop --at 1" "sample --every 100000" "run --seed 1" record explore; do
		"$1" $command
	done
}

holds() {
	slurp "$1"
	same "$text" "$2"
}

# only FILE...: beside what "run" leaves, the directory has those.
only() {
	same "$(find . -mindepth 1 ! -name stdout ! -name stderr | cut -c 3- | sort | xargs)" "$*"
}

modes() {
	local wanted="$1"
	shift
	same "$(stat -c %a "$@" | xargs)" "$wanted"
}

spares_what_is_read() {
	refused "same file as the program" "$@" -o program -- ./program 1
	refused "same file as an argument" "$@" -o link -- cat input
	refused "same file as stdin" "$@" -o hard -- cat <input
}

inputs_are_refused() {
	cp $PROGRAMS/loop program
	echo precious >input
	ln -s input link
	ln input hard
	each spares_what_is_read
	PATH=$PWD:$PATH refused "the program" stat -o program -- program 1
	refused "an argument" stat -o input -- dd if=input
	refused "an argument" stat -o input -- grep -finput
	holds input precious
	cmp program $PROGRAMS/loop || fail "the program was changed"
	run 0 detpmu stat -o /dev/null -- cat /dev/null </dev/null
}

companions_are_refused() {
	echo precious | tee file.inputs >file.stdin
	refused "file.inputs is the same file" record -o file -- cat file.inputs
	refused "file.inputs is the same file" explore -o file -- cat <file.inputs
	refused "file.stdin is the same file" explore -o file -- cat <file.stdin
	holds file.inputs precious
	holds file.stdin precious
	mkfifo other.inputs
	refused "not a regular file" record -o other -- true
}

fails_to_start() {
	run 127 detpmu "$@" -o old -- ./missing
	run 126 detpmu "$@" -o new -- /dev/null
}

old_files_outlast_a_failed_start() {
	echo precious | tee old >old.inputs
	each fails_to_start
	fails_to_start record --env TOKEN
	holds old precious
	holds old.inputs precious
	only old old.inputs
}

old_report_is_replaced() {
	seq 1000 >report
	run 0 detpmu stat -o report -- loop 1
	records report 1
}

data_is_private() {
	echo text >input
	run 0 detpmu record -o plain -- loop 1
	run 0 detpmu record --env TOKEN -o named -- loop 1
	run 0 detpmu stop --at 1 -o registers -- loop 1
	run 1 detpmu explore --env TOKEN -- false <input
	modes "644 600 600 600" plain plain.inputs named registers
	modes "600 600 600" false.schedule false.schedule.inputs false.schedule.stdin
}

# Whoever has the old file open must not see the new contents through it.
replaced_files_are_private() {
	local file
	echo old | tee input file file.inputs found found.inputs >found.stdin
	for file in file file.inputs found found.inputs found.stdin; do
		ln $file held-$file
	done
	run 0 detpmu record --env TOKEN -o file -- loop 1
	echo new >input
	run 1 detpmu explore --env TOKEN -o found -- false <input
	modes "600 600 600 600 600" file file.inputs found found.inputs found.stdin
	for file in held-*; do
		holds $file old
	done
	holds found.stdin new
}

another_users_replay() {
	lend_device
	run 0 detpmu record -o file -- loop 1
	run 0 with user detpmu replay file
	has "$err" "file.inputs is for its owner alone"
}

links() {
	mkdir real
	echo old >real/file
	ln -s real/file link
	ln -s real/report dangling
	run 0 detpmu record --env TOKEN -o link -- loop 1
	run 0 detpmu replay link
	run 1 detpmu explore -o link -- false
	run 1 detpmu replay link
	run 0 detpmu stat -o dangling -- loop 1
	records real/report 1
	[ -L link ] || fail "the link was replaced"
	modes 600 real/file
}

streams() {
	echo earlier >log
	detpmu stat -o /dev/stdout -- loop 1 >>log || fail "status $?"
	records log 2
	detpmu record -o /dev/stdout -- loop 1 >redirected || fail "status $?"
	run 0 detpmu replay redirected
	has "$err" "values from redirected.inputs"
	detpmu record -o /dev/stdout -- loop 1 2>log | cat >piped
	run 0 detpmu replay piped
	slurp log
	has "$text" "no .inputs file is kept"
	[ ! -e /dev/stdout.inputs ] || fail "inputs in /dev"
}

# It is found, and then shrunk.
fifo_gets_one_finding() {
	mkfifo fifo
	cat fifo >copy &
	run 1 detpmu explore -o fifo -- "$DETPMU_LIBEXEC/explore/lost-update"
	wait
	run 0 detpmu show copy
	only copy fifo
}

default_name_replaces_nothing() {
	echo precious | tee false.schedule.inputs >false.2.schedule.stdin
	run 1 detpmu explore -- false
	has "$out" "replay false.3.schedule"
	holds false.schedule.inputs precious
}

no_room_for_the_inputs() {
	mkdir disk
	mount -t tmpfs -o size=4k none disk || fail "cannot mount a small disk"
	trap 'umount disk' EXIT
	echo precious >disk/file
	refused "cannot write the inputs" record -o disk/file -- echo ran
	holds disk/file precious
	only disk disk/file
}

# There is room for the inputs, but not for stdin. /tmp is no better.
finding_on_a_full_disk() {
	mkdir small
	seq 100000 >input
	cat >script <<-'END'
		mount -t tmpfs -o size=256k none small && cd small && echo precious >file &&
			mount -t tmpfs -o size=4k none /tmp || exit
		detpmu explore "$@" -o file -- sh -c 'echo evidence; exit 3'
		echo "status $?, left:" $(ls -A . /tmp) "$(cat file)"
	END
	run 0 with own-mounts sh script <input
	has "$out" evidence "exits with status 3" "status 1, left: .: file /tmp: precious"
	lacks "$out" "detpmu replay"
	has "$err" "No space" "could not be saved"
	run 0 with own-mounts sh script --json <input
	has "$out" '"stdout":"evidence' '"schedule":null,"replay":null'
}

run_tests inputs_are_refused companions_are_refused old_files_outlast_a_failed_start \
	old_report_is_replaced data_is_private replaced_files_are_private another_users_replay \
	links streams fifo_gets_one_finding default_name_replaces_nothing no_room_for_the_inputs \
	finding_on_a_full_disk
