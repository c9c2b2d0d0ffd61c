#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What needs Debian's libdw1 and gdb: stacks with source lines, and --gdb.
# shellcheck source=selftests/cli/lib.sh
. /usr/libexec/detpmu/cli/lib.sh

# marked NAME: the number of that line of stuck.c, in $value.
marked() {
	value=$(sed -n "/mark: $1 /=" /usr/libexec/detpmu/cli/stuck.c)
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

gone() {
	! running "$1"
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
	gone race || fail "the program is left"
	await module_idle
}

# One command, and the end of gdb's input.
# shellcheck disable=SC2016
at_a_position() {
	debugs
	symbol loop round_at
	local position="$value"
	symbol loop main_per_round
	position=$((position + 700 * value + 1))
	symbol loop phase1
	local wanted
	wanted=$(printf 'pc=%#x' "$value")
	printf '%s\n' 'printf "pc=%#lx\n", $pc' >commands

	run 0 detpmu record -o file -- loop 1000
	run 0 detpmu replay file --gdb 2:$position <commands
	has "$out" "$wanted"
	gone loop || fail "the program is left"

	echo continue >>commands
	run 0 detpmu stop --at 5,$position --gdb -- loop 1000 <commands
	has "$err" "stopped at 5 " "stopped at $position "
	has "$out" "$wanted" "exited normally"

	run 125 detpmu stop --at 1000000 --gdb -- loop 1
	has "$err" "gdb was not started"
	await module_idle
}

# A stand-in for gdb waits to be killed.
killed_under_gdb() {
	printf '#!/bin/sh\n: >started\nexec sleep 600\n' >gdb
	chmod +x gdb
	run 0 detpmu record -o file -- loop 1000
	PATH=$PWD:$PATH detpmu replay file --gdb 0 &
	await test -e started
	running loop || fail "the program is not there"
	kill -KILL $!
	await gone "loop|sleep|detpmu"
	await module_idle
}

run_tests stacks at_a_switch at_a_position killed_under_gdb
