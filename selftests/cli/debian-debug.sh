#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What needs Debian's libdw1 and gdb: stacks with source lines, and --gdb.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# marked NAME: the number of that line of stuck.c, in $value.
marked() {
	value=$(sed -n "/mark: $1 /=" "$DETPMU_LIBEXEC/cli/stuck.c")
}

stacks() {
	run 124 detpmu run --seed 1 -- stuck order
	has "$err" "(right), which thread 4 holds" "(left), which thread 3 holds" "main at "
	marked second
	has "$err" "take_both at " "stuck.c:$value (inlined)"
	marked left
	has "$err" "left_first at " "stuck.c:$value
"
}

# gdb reads no symbols here: that would take most of this script's time.
debugs() {
	mkdir bin
	cat >bin/gdb <<-'END'
		#!/bin/sh
		exec /usr/bin/gdb -readnever -iex "set auto-solib-add off" "$@"
	END
	chmod +x bin/gdb
	PATH=$PWD/bin:$PATH
}

# shellcheck disable=SC2016
at_a_switch() {
	debugs
	run 0 detpmu run --policy round-robin --quantum 20001 -o file -- race 2 20000
	run 0 detpmu show --json file
	local switch pc
	switch=$(grep '"thread":4.*preempted' stdout | sed -n 2p)
	field "$switch" pc
	pc=$value
	field "$switch" switch

	# The pid namespace's name for the thread is the last on that line.
	cat >commands <<-'END'
		printf "pc=%#lx of %d\n", $pc, $_inferior_thread_count
		pipe thread | grep NSpid /proc/$(sed 's/.* \([0-9]*\)).*/\1/')/status
		quit 7
	END
	run 7 detpmu replay file --gdb "$value" <commands
	has "$out" "pc=$pc of 3" "	4
"
	! running race || fail "the program is left"
	await module_idle
}

# As an ordinary user, and with the end of gdb's input for its last command.
# shellcheck disable=SC2016
goes_on_under_gdb() {
	debugs
	printf '%s\n' 'printf "threads=%d\n", $_inferior_thread_count' continue >commands
	trap 'chgrp 0 /dev/detpmu' EXIT
	chgrp 1000 /dev/detpmu
	run 0 with user detpmu stop --at 1000000 --gdb -- race 1 5000000 <commands
	has "$out" threads=2 5000000 "exited normally"

	run 0 with user detpmu record -o file -- race 1 5000
	run 0 with user detpmu replay file --gdb 0 <commands
	has "$out" threads=1 5000 "exited normally"
	await module_idle
}

# gdb is slow to start in a guest.
set -- stacks at_a_switch
[ "${DETPMU_SOAK-}" != 1 ] || set -- "$@" goes_on_under_gdb
run_tests "$@"
