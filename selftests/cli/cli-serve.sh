#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The gdb server, with no gdb.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

word=8
case $DETPMU_MACHINE in g4*) word=4 ;; esac

# frames PACKET...: each in its frame, and then one that ends the server.
frames() {
	printf '%s\n' "$@" k | awk '
		BEGIN { for (i = 1; i < 127; i++) code[sprintf("%c", i)] = i }
		{
			for (sum = i = 0; i < length($0); i++)
				sum += code[substr($0, i + 1, 1)]
			printf "$%s#%02x", $0, sum % 256
		}'
}

# serve PLACE PACKET...: the replies in $out, each followed by a space.
serve() {
	local place="$1"
	shift
	frames "$@" >packets
	replies --gdb "$place"
}

replies() {
	# shellcheck disable=SC2086
	run 0 detpmu replay file --serve - $options "$@" <packets
	out=$(sed 's/%Busy:#dd//g; s/+*\$//g; s/#../ /g; s/+$//' stdout |
		sed 's/;\([0-9a-f]*:[0-9a-f]*;\)*/;/g')
}

hex() {
	printf %s "$1" | od -An -v -tx1 | tr -d ' \n'
}

# debuggee STATUS ARGUMENT...: the schedule in "file". Sets $visit and $state, in hex, and $size.
debuggee() {
	local status="$1"
	shift
	run "$status" detpmu run --seed "${seed-1}" --quantum "${quantum-1000000}" -o file -- "$@"
	read -r _ visit state size <stdout
	visit=${visit#0x} state=${state#0x}
}

before_each_test() {
	options=
}

walks() {
	local moves=8 seeds=1 quantum=700 seed
	[ "${DETPMU_SOAK-}" != 1 ] || moves=60 seeds='1 2 3'
	for seed in $seeds; do
		debuggee 0 debuggee busy
		run 0 walk file "$seed" "$moves" "0x$visit" "0x$state" "$size"
		has "$out" "of them as in a straight replay"
		lacks "$out" " 0 of them"
		same "$(grep -c '^visit 20$' stderr)" 1
	done
}

# The pointer is the third word of the state.
# shellcheck disable=SC2016
back_to_the_write() {
	local pointer
	debuggee 139 debuggee crash
	pointer=$(printf %x,%x $((0x$state + 2 * word)) $word)
	serve end '?' "Z2,$pointer" bc "z2,$pointer" bc vCont\;c vCont\;c
	same "$out" "T0bthread:p2.4; OK T05thread:p2.3;watch:${pointer%,*}; OK $(
		)T05thread:p2.2;replaylog:begin; T0bthread:p2.4; X0b;process:2 "
	same "$(grep -c addresses stderr)" 1
	serve 3:5 bc
	same "$out" "T05thread:p2.2;replaylog:begin; "
}

ends() {
	debuggee 134 debuggee abort
	serve end '?' c
	same "$out" "T06thread:p2.4; X06;process:2 "
	serve 0 c c
	same "$out" "T06thread:p2.4; X06;process:2 "

	debuggee 143 debuggee term
	serve end '?' s
	same "$out" "T05thread:p2.4; X0f;process:2 "

	debuggee 0 debuggee busy
	serve end '?' s
	same "$out" "T05thread:p2.2; W00;process:2 "

	run 124 detpmu run --seed 1 -o file -- stuck order
	serve end qXfer:threads:read::0,fff c
	has "$out" '"p2.3">blocked in futex' '"p2.4">blocked in futex' replaylog:end
	has "$err" deadlock
}

any_process() {
	debuggee 3 sh -c 'debuggee crash; exit 3'
	serve end '?' bc c "qRcmd,$(hex 'goto 2:1')"
	has "$out" "T0bthread:p3.5; T05thread:p3.3;replaylog:begin; T0bthread:p3.5; " \
		"$(hex 'another process')"
	serve 0 c c
	has "$out" "W03;process:2"
	serve 3:0 qSupported:exec-events+ c c
	has "$out" "T05thread:p3.3;exec:$(hex "$DETPMU_LIBEXEC/cli/debuggee"); T0bthread:p3.5; "
}

# Thread 2 waits for the others. At switch 1 it has made thread 3, which has yet to run.
one_thread_alone() {
	debuggee 139 debuggee crash
	serve 1 'vCont;s:p2.3' 'vCont;S24:p2.3'
	same "$out" "T24thread:p2.3; T05thread:p2.3; "
	serve 4:5 Hcp2.2 bs "Z0,$visit,1" Hcp2.4 c
	same "$out" "OK T05thread:p2.2; OK OK T05thread:p2.4;swbreak:; "
	serve 3:5 qSupported:no-resumed+ "Z0,$visit,1" 'vCont;c:p2.3'
	has "$out" " OK N "
}

writes_are_dropped() {
	debuggee 139 debuggee crash
	serve 3:5 "M$state,2:abcd" "m$state,2" s "m$state,2" c
	same "$out" "OK abcd T05thread:p2.3; 0000 T0bthread:p2.4; "
}

bad_packets() {
	debuggee 139 debuggee crash
	serve 3:5 m m0,1 mzz,1 "m$state" "m1${state}ffffffffffff,1" "M$state,2:ab" \
		"M$state,ffffffff:" p9999 P0=1 Hx Hgp2.9 g Tp2.9 Z0 Z2,0,0 Z2,0,100000 \
		Z2,ffffffffffffffff,8 'vCont;' 'vCont;x' 'vCont;s:q' c123 qRcmd,7 qGetTLSAddr:p2.3 \
		qXfer:auxv:read::1 QPassSignals:x
	same "$(echo "$out" | tr ' ' '\n' | grep -vc '^E\|^$')" 1
	serve 3:5 Z9,0,0 qNothing '' vFile:pread:0,1,0 vFile:close:2 \
		"vFile:open:$(hex /tmp/x),601,0" '?'
	same "$out" "   F-1,9 F-1,9 F-1,1e T05thread:p2.3; "

	# shellcheck disable=SC2016
	{
		printf 'noise$?#00$unfinished'
		frames QStartNoAckMode | head -c -5
		printf '$?#00$'
		head -c 400000 /dev/zero | tr '\0' m
		printf '#00'
		frames '?'
	} >packets
	replies
	same "$out" "-OK E4a E4a T05thread:p2.2; "
}

interrupted() {
	debuggee 0 debuggee busy 100000000
	{
		frames c | head -c -5
		printf '\3'
		frames
	} >packets
	replies
	has "$out" T02thread:
}

# What the monitor has said, as text.
said() {
	echo "$out" | tr ' ' '\n' | sed -n 's/^O\([0-9a-f]*\)$/\1/p' | awk '{
		for (i = 1; i < length($0); i += 2) {
			high = index("123456789abcdef", substr($0, i, 1))
			printf "%c", 16 * high + index("123456789abcdef", substr($0, i + 1, 1))
		}
	}'
}

LIST="qRcmd,$(hex checkpoints)"

# back_and_through ROUNDS: from the end, ever further back, and each time to the end again.
# The program's own checks come last, and a replay that diverged would start anew.
back_and_through() {
	local rounds="$state,$word" finished="$visit,$word" packets='' wanted='' back=''
	for round in $(seq "$1" -1 2); do
		back="$back bc"
		packets="$packets Z2,$rounds $back m$state,1 m$(printf %x $((0x$state + word - 1))),1"
		packets="$packets z2,$rounds Z2,$finished c z2,$finished"
		wanted="$wanted$((round - 1))"
	done
	# shellcheck disable=SC2086
	serve end $packets "$LIST" c
	same "$(echo "$out" | grep -o '; 0[0-9] 0[0-9] OK' | tr -dc 1-9)" "$wanted"
	has "$out" "watch:$visit; OK O" "W00;process:2"
	has "$(said)" " restored, 0 could not be"
	lacks " $(said)" "no more are taken" "
0 restored"
}

checkpoints_of_sleeping_threads() {
	local rounds=3 quantum=2000000
	[ "${DETPMU_SOAK-}" != 1 ] || rounds=6 quantum=500000
	debuggee 0 sleepers $rounds
	back_and_through $rounds
	same "$(grep -c addresses stderr)" 1
	! running sleepers || fail "a checkpoint is left"
}

# Its files are put back in a root of their own.
checkpoints_of_a_recording() {
	run 0 detpmu record --quantum 2000000 -o file -- sleepers 3
	read -r _ visit state size <stdout
	visit=${visit#0x} state=${state#0x}
	back_and_through 3
}

# The replay goes on from the start, since a pipe that is made anew would take one write more.
a_refilled_pipe_is_not_filled_up() {
	local quantum=2000000
	debuggee 0 sleepers 3 fill
	serve end "Z2,$state,$word" bc bc "z2,$state,$word" "Z2,$visit,$word" c "$LIST" c
	has "$out" "watch:$visit; O" "W00;process:2"
	lacks "$(said)" "no more are taken" "
0 restored"
}

has_replicas() {
	[ "$(grep -lsx debuggee /proc/[0-9]*/comm | wc -l)" -ge "$1" ]
}

# The run has 24 chunks of some millions of instructions, and the fourth word counts them.
parked_replicas() {
	local chunks
	debuggee 139 sh -c 'debuggee crash 24000000; exit $?'
	! grep -qx 'clock branches' file || skip "this run has too few branches to need them"
	chunks=$(printf %x,%x $((0x$state + 3 * word)) $word)
	mkfifo packets
	{
		for _ in $(seq 120); do has_replicas 3 || sleep 1; done
		has_replicas 3 && : >made
		frames "Z2,$chunks" bc bc bc "m$chunks" "z2,$chunks" c "$LIST"
	} >packets &
	replies --gdb end
	[ -e made ] || fail "no replicas were parked"
	same "$(echo "$out" | grep -o watch: | wc -l)" 3
	has "$(echo "$out" | sed 's/ 0*150* / 21 /')" " 21 OK T0bthread:p3.8; "
	has "$(said)" "has more than one process"
	! running debuggee || fail "a replica is left"
}

# It has more than a quarter of the memory, and too much to be compared around a call.
large_program() {
	local pointer mib
	mib=$(awk '/MemTotal/ { print int($2 / 3900) }' /proc/meminfo)
	debuggee 139 debuggee crash 24000000 "$mib"
	pointer=$(printf %x,%x $((0x$state + 2 * word)) $word)
	mkfifo packets
	{
		until grep -qs 'stands at' stderr; do sleep 1; done
		sleep 3
		! has_replicas 2 || : >made
		frames "Z2,$pointer" bc
	} >packets &
	replies --gdb end
	[ ! -e made ] || fail "a copy was made"
	same "$out" "OK T05thread:p2.6;watch:${pointer%,*}; "
}

socket() {
	debuggee 139 debuggee crash
	refused "it exists" replay file --serve file
	refused "No such file" replay file --serve none/socket
	refused "1 to 107 bytes" replay file --serve "$(printf %0200d 0)"
	refused "stdin is gdb's" replay - --serve - <file
	detpmu replay file --serve socket >/dev/null 2>&1 &
	await test -S socket
	same "$(stat -c %a socket)" 600
	kill $!
	wait $!
	same $? 143
	[ ! -e socket ] || fail "the socket is left"
	! running debuggee || fail "the program is left"
	await module_idle
}

shared_files_are_written_once() {
	debuggee 139 debuggee crash
	rm debuggee.out
	options="--share $PWD"
	serve end bs bc
	has "$out" "T05thread:p2.4; " "$(hex 'cannot be taken back')" replaylog:begin
	same "$(cat debuggee.out)" cccccccc
}

divergence() {
	debuggee 139 debuggee crash
	sed -i 's/^\(4 *\)\([0-9]\)/\11\2/' file
	serve 0 c c
	has "$err" diverged
	has "$out" replaylog:end
}

set -- walks back_to_the_write ends checkpoints_of_sleeping_threads
if [ "$DETPMU_MACHINE" = intel ] || [ "${DETPMU_SOAK-}" = 1 ]; then
	set -- "$@" any_process one_thread_alone writes_are_dropped bad_packets interrupted socket \
		checkpoints_of_a_recording parked_replicas large_program \
		shared_files_are_written_once divergence
fi
[ "${DETPMU_SOAK-}" != 1 ] || set -- "$@" a_refilled_pipe_is_not_filled_up
run_tests "$@"
