#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# Debian's programs that change their files: each replays with no clean-up, and from a pack.

# shellcheck source=selftests/cli/files-lib.sh
. "$DETPMU_LIBEXEC/cli/files-lib.sh"

replays_and_packs() {
	local rounds=2
	[ "${DETPMU_SOAK-}" != 1 ] || rounds=10
	for _ in $(seq "${ROUNDS-$rounds}"); do
		replays
	done
	as_one 0 detpmu pack ../schedule -o ../pack --include-private
	has "$out" "the pack replays"
	rm -rf ./* .git
	replays ../pack
}

make_builds() {
	be user
	printf 'all: a.o b.o\n\tgcc -nostdlib -shared -o all $^\n\tsed -i s/1/2/ a.c\n' >Makefile
	echo 'int a(void) { return 1; }' >a.c
	echo 'int b(void) { return 1; }' >b.c
	chown user: ./*
	records_as - make -j2 CC=gcc
	has "$out" "a.o a.c" "b.o b.c"
	replays_and_packs
}

git_commits() {
	be user
	as_one 0 sh -c 'echo text >file'
	as_one 0 detpmu record -o schedule -- sh -ec 'git init -q -b main; git add .
		git -c user.name=A -c user.email=a@example.org commit -qm first
		git mv file moved; git status -s moved; git log --oneline'
	recorded=$out
	has "$out" "A  moved" first
	lacks "$err" warning
	mv schedule schedule.inputs ..
	replays_and_packs
}

sqlite_updates() {
	be user
	as_one 0 sqlite3 db 'create table t(n); insert into t values (1), (2)'
	records_as "wal
1000000
9" sqlite3 db 'pragma journal_mode=wal; pragma mmap_size=1000000;
		update t set n = 3 * n; select sum(n) from t'
	replays_and_packs
}

coreutils_copy() {
	be user
	as_one 0 sh -c 'mkdir -p old/deep; seq 30000 >old/file; ln old/file old/deep/link
		ln -s file old/symlink; truncate -s 9M old/sparse; echo end >>old/sparse'
	records_as - sh -ec 'cp old/file one; cat old/file one >two; cp -a old new; cp -r old ~/far
		install -m 700 two three; mv three /var/tmp; mv /var/tmp/three .; mv old/deep ~
		tar cSf all.tar old new; rm -r old; tar xf all.tar; cmp old/sparse ~/far/sparse
		cksum one two three new/sparse; du -s new; ls -ilR old new ~'
	has "$out" "168894 one" "337788 two" "337788 three" "9437188 new/sparse"
	replays_and_packs
}

gdb_sees_the_packed_program() {
	be user
	as_one 0 cp "$DETPMU_LIBEXEC/cli/stuck" .
	as_one 124 detpmu run --seed 1 -o ../schedule -- ./stuck order
	as_one 0 detpmu pack ../schedule -o ../pack
	cp /bin/busybox stuck
	echo 'info address left_first' >commands
	as_one 0 detpmu replay ../pack --gdb 1 <commands
	has "$out" '"left_first" is a function'
}

run_tests make_builds git_commits sqlite_updates coreutils_copy gdb_sees_the_packed_program
