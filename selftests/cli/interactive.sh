#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# Debian's programs with a person or a server at the other end, which their replays do without.

# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

# replays_alone PART...: ten times in a soak on intel. Its output has each part.
replays_alone() {
	local times=1
	[ "${DETPMU_SOAK-}+$DETPMU_MACHINE" != 1+intel ] || times=10
	while [ $((times -= 1)) -ge 0 ]; do
		run 0 detpmu replay recording </dev/null
		has "$out" "$@"
		lacks "$err" warning
	done
}

# An @ is printed before each prompt, and by each command that is to be interrupted.
shell_with_ctrl_c() {
	local runs='mark keys' interrupted='mark keys mark pause ctrl-c'
	echo @ >mark
	cat >keys <<-'END'
		echo $((6 * 7)) $RANDOM
		printf '\100'; while :; do i=$((i + 1)); done
		echo loop $? $i; cat mark -
		echo cat $?
		echo prompt $?; exit 0
	END
	run 0 job "start $runs $interrupted $interrupted $runs mark pause ctrl-c $runs" \
		env PROMPT_COMMAND='printf "\100"' detpmu record -o recording -- bash --norc -i
	lacks "$err" warning
	# The terminal has echoed the keys among these.
	replays_alone "$(grep -o '@42 [0-9]*' stdout || echo missing)" \
		"$(grep -o 'loop 130 [0-9]*' stdout || echo missing)" "cat 130" "prompt 130"
}

curl_from_a_server_outside() {
	mkdir site
	od -N 2000 /dev/urandom >site/page
	busybox httpd -f -p 127.0.0.1:7200 -h site &
	await curl -so /dev/null http://localhost:7200/page
	quantum='' recorded recording curl -si http://localhost:7200/page
	quietly "200 OK"
	kill -KILL $!
	rm -r site
	replays_alone "$out"
}

redis_with_clients_outside() {
	detpmu record -o recording -- redis-server --save '' --port 7201 >log 2>errors &
	await redis-cli -p 7201 ping >/dev/null 2>&1
	run 0 redis-benchmark -p 7201 -q -c 5 -n 200 -t set,incr
	run 0 redis-cli -p 7201 get counter:__rand_int__
	same "$out" 200
	kill -TERM $!
	wait $! || fail "status $?"
	slurp errors
	same "$text" ""
	slurp log
	has "$text" "Received SIGTERM"
	replays_alone "$text"
}

run_tests shell_with_ctrl_c curl_from_a_server_outside redis_with_clients_outside
