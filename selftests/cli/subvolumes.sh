#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# subvolumes.sh btrfs: recordings and private worlds that span several.

# shellcheck source=selftests/cli/files-lib.sh
. "$DETPMU_LIBEXEC/cli/files-lib.sh"

# Each subvolume has the inode 256, and its first file 257.
subvolumes_keep_their_files_apart() {
	as_one 0 sh -ec 'mkdir -p deep/er plain; echo plain >plain/file
		for v in one one/inner deep/er/two ~/.cache; do
			btrfs -q subvolume create $v; echo $v >$v/file; done'
	set -- sh -ec 'find . ~ | xargs stat -c %d:%i | sort | uniq -d | { ! grep .; }
		[ ! one/file -ef deep/er/two/file ]
		for f in $(find . ~ -name file); do echo more >>$f; [ $(wc -l <$f) = 2 ]; done
		cat one/inner/file'
	as_one 0 detpmu explore --runs 3 -- sh -c 'true & "$@"' sh "$@"
	has "$out" "No failure in 3 runs"
	same "$(cat one/inner/file plain/file | xargs)" "one/inner plain"
	records_as "one/inner
more" "$@"
	replays
}

files_behave_as_real_ones() {
	plant
	as_one 0 btrfs -q subvolume create tree/unused
	records_as - sh -c 'ls -iR tree; cat tree/c'
	replays
	set -- sh -c 'cd tree/a && exec shuffle-files 1 150 ~'
	records_as - "$@"
	replays
}

stdin_is_no_file_of_another_subvolume() {
	as_one 0 sh -ec 'for v in one two; do btrfs -q subvolume create $v; echo $v >$v/file; done'
	same "$(stat -c %i one/file)" "$(stat -c %i two/file)"
	records_as "one
1two" sh -c 'cat; printf "$(wc -l <two/file)"; tac two/file' <one/file
	replays ../schedule </dev/null
	echo 2 >two/file
	as_one 125 detpmu replay ../schedule
	has "$err" "two/file has changed"
}

as_both subvolumes_keep_their_files_apart files_behave_as_real_ones \
	stdin_is_no_file_of_another_subvolume
# shellcheck disable=SC2086 # a list
run_tests $tests
