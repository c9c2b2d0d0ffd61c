#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# The files of a recording: what it changes is stored, and what it reads is named.

# shellcheck source=selftests/cli/files-lib.sh
. "$DETPMU_LIBEXEC/cli/files-lib.sh"

changes_need_no_clean_up() {
	local after
	as_one 0 sh -c 'mkdir -p old/deep gone; echo log >log; echo moved >old/deep/file
		echo far >../elsewhere/file; echo linked >first; ln first second; echo x >gone/x
		ln -s log link; echo mode >mode; touch -d "2001-02-03 04:05:06" mode log'
	records_as "log
more
moved
far
linked
again
644 981173106
log
600 981173106
first link log made mode new second" sh -ec 'echo more >>link; cat log
		mv old new; cat new/deep/file ../elsewhere/file; rm -r ../elsewhere/file gone
		echo again >>first; cat second; stat -c "%a %Y" mode; chmod 600 mode
		readlink link; ln -sf mode link; stat -Lc "%a %Y" link; mkdir made; echo [f-n]* se*'
	after=$(cat log second; echo ./* ../elsewhere/*)
	replays
	same "$(cat log second; echo ./* ../elsewhere/*)" "$after"

	rm -r ../elsewhere log new first second link
	as_one 0 detpmu replay ../schedule --keep ../kept
	same "$out" "$recorded"
	same "$(cat "../kept$PWD/log")" "log
more"
	[ ! -e log ] || fail "the replay has restored a real file"
}

changed_file_is_named() {
	as_one 0 sh -c 'echo one >data; cp /bin/busybox cat; echo "./cat data" >script'
	records_as one sh script
	touch -d "2001-02-03 04:05:06" data cat
	replays
	echo >>./cat
	as_one 125 detpmu replay ../schedule
	has "$err" "$PWD/cat has changed" "no switch shows it"
	echo two >data
	rm cat
	as_one 125 detpmu replay ../schedule
	has "${err%%diverged*}" "$PWD/data has changed" "$PWD/cat is gone"
}

# A plain run gives the order.
later_names_do_not_show() {
	local script='find . ! -name "std*"; ls -l stdout many >/dev/null; [ ! -e later ]'
	as_one 0 sh -c 'mkdir many; touch many/b many/c many/a'
	as_one 0 sh -c "$script"
	recorded=$out
	as_one 0 detpmu record -o schedule -- sh -c "$script"
	same "$out" "$recorded"
	replays schedule
	rm -r many
	touch later
	replays schedule
}

replays_from_another_directory() {
	as_one 0 sh -c 'echo data >data; echo near >../elsewhere/near'
	records_as "$PWD
data
near" sh -c 'pwd -P; cat data ../elsewhere/near; : >new'
	mv "$top" "$top.moved"
	replays
}

# The scheduler is shown the real ids, and the program those of the recording.
ids_are_the_recordings() {
	be root
	lend_device
	chmod 755 "$top"
	chmod 777 "$top/here"
	: >file
	records_as "0 0 0" sh -c 'echo $(id -u) $(id -g) $(stat -c %u file); id -G >&2'
	chown user ../schedule.inputs
	as="with user"
	replays
	as_one 0 detpmu record -o schedule -- sh -c 'id -u; : >new; stat -c %u new file'
	recorded=$out
	has "$out" 1000
	as='env'
	replays schedule
	as_one 125 detpmu replay schedule --share all
	has "$err" "the recording ran as user 1000"
}

refusals_are_the_recordings() {
	be root
	mkdir other
	mount -t tmpfs tmpfs other
	mkdir full
	touch file full/unseen
	records_as "far full" sh -c 'ln file other/link 2>/dev/null || a=far
		rmdir full 2>/dev/null || b=full; mv file other; echo $a $b'
	umount other
	replays
}

writes_in_the_root_directory() {
	be root
	records_as made sh -c "mkdir /${top##*/} && echo made"
	replays
	rmdir "/${top##*/}"
}

# Chunks of the inputs are 64 KiB, and a file that is only read is copied up to 1 MiB.
large_and_sparse_files() {
	be root
	dd if=/dev/urandom of=read bs=1100k count=1 2>/dev/null
	head -c 200000 read >sparse
	echo end | dd of=sparse bs=1M seek=4000 2>/dev/null
	records_as - sh -c 'head -c 70000 sparse | md5sum; dd if=sparse bs=1M skip=4000 2>/dev/null
		tail -c 9 read | md5sum; : >sparse'
	has "$out" end
	[ "$(stat -c %s ../schedule.inputs)" -lt 300000 ] || fail "too much is stored"
	replays
}

edited_schedule_gets_no_guess() {
	be root
	echo data >data
	as_one 0 detpmu run --seed 1 -o ../schedule -- sh -c ': >new; [ -s data ]'
	sed -i 's/^command .*/command sh -c "cat data"/; /^[0-9]/d; s/^end .*/end continue/' \
		../schedule
	as_one 125 detpmu replay ../schedule
	has "$err" "which the recording did not"
	same "$out" ""
}

file_from_outside() {
	be root
	(await test -e asked; mkdir new; echo answer >new/file; mv new answers) &
	records_as answer sh -c '[ -e answers ] || : >asked
		until [ -e answers/file ]; do sleep 0.1; done; cat answers/file'
	replays
	rm -r answers
	replays
}

# A plain run gives the answers: the scheduler itself may still look where the program may not.
stat_has_the_programs_rights() {
	be root
	mkdir -m 700 closed
	: >closed/file
	set -- sh -c "stat -c %u $PWD/closed/file; with user stat $PWD/closed/file 2>&1; true"
	as_one 0 "$@"
	has "$out" "Permission denied"
	records_as "$out" "$@"
	replays
}

times_and_listings_keep_the_rules() {
	be user
	keeps_the_rules
}

# In a private world what is written is on another file system than what was there.
file_system_does_not_show() {
	be user
	as_one 0 sh -c 'printf 0123456789 >digits; disk-rules map'
	as_one 0 detpmu explore --runs 1 -- disk-rules
	as_one 2 detpmu explore -- disk-rules map
	has "$err" "writes what it has mapped read-only, at $PWD/digits" "--share $PWD"
	records_as "-1 -1 zeroed" disk-rules map
	replays
}

# There a listing has other inode numbers than stat(2) has, as for the host's files in the lab.
overlay_of_two_file_systems() {
	mkdir one two /both
	mount -t tmpfs one one && mount -t tmpfs two two || exit
	touch one/a one/b two/c
	mount -t overlay -o lowerdir=one:two,xino=off both /both || exit
	trap 'umount /both one two; rmdir /both' EXIT
	run 0 detpmu record -o schedule -- ls -i /both
	has "$out" " a" " c"
	set -- "$out"
	run 0 detpmu replay schedule
	same "$out" "$1"
}

# enter_overlay SCRIPT: of two file systems, which that fills. Each numbers its files from 2.
enter_overlay() {
	be root
	mkdir one two upper work both
	mount -t tmpfs one one && mount -t tmpfs two two && sh -ec "$1" || exit
	mount -t overlay -o lowerdir=one:two,upperdir=upper,workdir=work,xino=off both both || exit
	trap 'cd "$top/here"; umount both one two' EXIT
	cd both || exit
}

# So does the overlay its directories.
directories_of_an_overlay_are_not_its_files() {
	enter_overlay 'cd one; touch f1 f2 f3 f4; cd ../two; mkdir d1 d2 d3 d4'
	same "$(stat -c %d:%i [df]? | sort -u | wc -l)" 8
	[ "$(stat -c %i [df]? | sort -u | wc -l)" != 8 ] || fail "no two have one number"
	set -- sh -c 'stat -c %d:%i [df]? | sort -u | wc -l; ls -i'
	run 0 detpmu explore --runs 1 -- sh -c '[ "$("$@" | head -n 1)" = 8 ]' sh "$@"
	records_as - "$@"
	replays
}

# There a descriptor has other numbers in the kernel than its path has for stat(2).
overlay_keeps_the_rules() {
	enter_overlay 'echo log >one/log'
	keeps_the_rules
	records_as - sh -c 'ls -i log; echo more >>log; stat -c "%i %y" log; cat log'
	replays
}

files_with_one_number_are_no_finding() {
	enter_overlay 'echo 1 >one/a; sleep 0.1; echo 2 >two/b; sleep 0.1'
	set -- sh -c '[ ! a -ef b ]'
	run 0 "$@"
	run 2 detpmu explore -- "$@"
	has "$err" "two files under $PWD have one inode number" --share
	run 0 detpmu explore --runs 1 --share . -- "$@"
}

as_both changes_need_no_clean_up changed_file_is_named later_names_do_not_show \
	replays_from_another_directory
# shellcheck disable=SC2086 # a list
run_tests $tests ids_are_the_recordings refusals_are_the_recordings writes_in_the_root_directory \
	large_and_sparse_files edited_schedule_gets_no_guess stat_has_the_programs_rights \
	file_from_outside times_and_listings_keep_the_rules overlay_of_two_file_systems \
	directories_of_an_overlay_are_not_its_files overlay_keeps_the_rules \
	files_with_one_number_are_no_finding file_system_does_not_show
