#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What needs Debian's libdw1 and gdb: stacks with source lines, and --gdb.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

# marked NAME [FILE]: the number of that line of stuck.c, or of FILE, in $value.
marked() {
	value=$(sed -n "/mark: $1 /=" "$DETPMU_LIBEXEC/cli/${2-stuck.c}")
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

	printf '%s\n' 'printf "pc=%#lx of %d\n", $pc, $_inferior_thread_count' thread 'quit 7' \
		>commands
	run 7 detpmu replay file --gdb "$value" <commands
	has "$out" "pc=$pc of 3" "(Thread 2.4)"
	! running race || fail "the program is left"
	await module_idle
}

# session PLACE COMMAND...: gdb's output in $out.
session() {
	local place="$1"
	shift
	printf '%s\n' "$@" >commands
	run 0 detpmu replay file --gdb "$place" <commands
	lacks "$err" internal-error
}

# shellcheck disable=SC2016
back_from_a_crash() {
	run 139 detpmu record -o file -- debuggee-dynamic crash
	session end 'print own_number' 'print scaled(3, 1.5)' 'watch -l state.target' \
		reverse-continue 'print own_number' 'print state.visits' 'info line *$pc' delete \
		continue
	marked clears debuggee.c
	has "$out" '$1 = 400' '$2 = 4.5' 'Old value = (long *) 0x0' '$3 = 300' '$4 = 0' \
		"Line $value of" "received signal SIGSEGV"
	same "$(grep -c addresses stdout)" 1
}

# shellcheck disable=SC2016
forwards_and_backwards() {
	run 0 detpmu run --seed 2 --quantum 900 -o file -- debuggee-dynamic busy
	session 0 'handle SIGUSR1 nostop noprint' 'break do_chore if number == 24' continue \
		'print number' next next next next 'print state.received[0]' next \
		'print state.received[0]' reverse-next 'print state.received[0]' step \
		'print letter' finish reverse-step reverse-finish reverse-finish \
		'print state.visits' delete 'break visit' reverse-continue reverse-continue \
		'print state.visits' 'set var state.visits = 77' 'print state.visits' delete \
		'rwatch state.handled' continue 'print state.handled' delete \
		'watch state.received' reverse-continue 'print state.received[0]' delete \
		'monitor goto 3:1000' 'monitor when' 'print $_thread == 0' 'info registers' \
		'break exit' continue 'print state.visits' continue
	has "$out" '$1 = 24' "\$2 = 119 'w'" "\$3 = 121 'y'" "\$4 = 119 'w'" '$6 = 24' '$7 = 22' \
		'$8 = 77' '$9 = 40' "\$10 = 119 'w'" '$12 = 60' "exited normally"
	has "$out$err" 3:1000
	same "$(grep -c 'visit [0-9]0$' stdout)" 3
}

# gdb steps the preempted thread over the breakpoint first, but the other one gets there before.
# shellcheck disable=SC2016
breakpoint_at_a_switch() {
	debugs
	run 0 detpmu run --policy round-robin --quantum 20001 -o file -- race 2 20000
	run 0 detpmu show --json file
	field "$(grep '"thread":4.*preempted' stdout | sed -n 2p)" switch
	session "$value" 'break *$pc' continue thread delete 'thread 3' 'set $before = $pc' stepi \
		thread 'print $pc != $before' reverse-stepi 'print $pc == $before'
	has "$out" "is 2 (Thread 2.3)" "is 3 (Thread 2.4)" '$1 = 1' '$2 = 1'
}

# Python has a large heap and many libraries, and nobody here has written it.
# shellcheck disable=SC2016
in_python() {
	echo 'import os, threading
thread = threading.Thread(target=lambda: os.write(1, b"written\n"))
thread.start()
thread.join()
os.abort()' >script
	run 134 detpmu record -o file -- python3 script
	session end 'reverse-stepi 300' 'break write' reverse-continue thread backtrace \
		'print (int)getpid()' delete continue
	has "$out" "(Thread 2.3" '$1 = 2' "received signal SIGABRT"
	same "$(grep -c written stdout)" 1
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
set -- stacks back_from_a_crash
[ "${DETPMU_SOAK-}" != 1 ] || set -- "$@" at_a_switch goes_on_under_gdb \
	forwards_and_backwards breakpoint_at_a_switch in_python
run_tests "$@"
