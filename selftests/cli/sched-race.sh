#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Programs whose output depends on every switch.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

HERDS='pipe epoll killed'
[ "${DETPMU_SOAK-}" != 1 ] || HERDS="$HERDS full-pipe socket accept eventfd condition wait"
SECOND_CPU=/sys/devices/system/cpu/cpu1/online

# race_again TIMES: as in the schedule "first", and with $total.
race_again() {
	local runs="$1"
	while [ $((runs -= 1)) -ge 0 ]; do
		seeded 1 again racer counter 2 3000
		same "$out" "$total"
		same_files first again
	done
}

# A quarter of the runs in each state of the machine. The scheduler takes the first CPU.
one_seed_gives_one_total() {
	local total each
	amount 1 25
	each=$value
	seeded 1 first racer counter 2 3000
	total=$out
	[ "${total% *}" -lt 6000 ] || fail "no increment was lost: $total"

	amount 0 25
	race_again "$value"
	taskset 1 sh -c 'while :; do :; done' &
	load=$!
	trap 'kill $load; [ ! -e $SECOND_CPU ] || echo 1 >$SECOND_CPU' EXIT
	race_again "$each"
	[ ! -e $SECOND_CPU ] || echo 0 >$SECOND_CPU
	amount 0 25
	race_again "$value"
	kill -STOP $load
	race_again "$each"
	kill -CONT $load
}

seeds_give_different_totals() {
	local seeds seed=0 totals=' ' distinct=0
	amount 2 20
	seeds=$value
	while [ $((seed += 1)) -le "$seeds" ]; do
		seeded $seed schedule racer counter 2 3000
		case $totals in
		*" ${out% *} "*) ;;
		*) totals="$totals${out% *} " distinct=$((distinct + 1)) ;;
		esac
	done
	[ $((distinct * 4)) -gt $((seeds * 3)) ] || fail "$seeds seeds gave only$totals"
}

# The faster the machine, the more rounds it takes until a turn ends among them.
timed_recordings() {
	local rounds=100000 one='' other='' runs
	quantum=
	while [ "$other" = "$one" ]; do
		[ "$rounds" -le 100000000 ] || fail "every recording gives $one"
		recorded one racer counter 2 "$rounds"
		one=$out
		recorded other racer counter 2 "$rounds"
		other=$out rounds=$((2 * rounds))
	done
	amount 1 100
	runs=$value
	while [ $((runs -= 1)) -ge 0 ]; do
		replays one "$one"
		replays other "$other"
	done
}

# On PowerPC, switches fall in lwarx ... stwcx. here.
atomic_additions_in_short_turns() {
	slices 200
	repeats_and_replays 1 racer atomic 2 400
	same "${out#* }" 800
	at_least preempted 5
}

# spins MODE THREADS AMOUNT
spins() {
	local seed=0 seeds
	amount 1 8
	seeds=$value
	while [ $((seed += 1)) -le "$seeds" ]; do
		repeats_and_replays $seed racer "$@"
		[ "${out% *}" -gt 0 ] || fail "no thread had to spin: $out"
	done
}

bare_spin() {
	spins spin 3 2
	same "${out#* }" 6
}

yielding_spin() {
	spins yield 3 4
	same "${out#* }" 12
	at_least yielded 1
}

spin_on_the_clock() {
	slices 100000
	spins clock 2 10
	at_least virtual_ns 10000000
}

overshoot_and_its_fix() {
	local margin
	needs_counters
	seeded 1 first racer counter 2 3000
	set -- --seed 1 --clock "$ask_clock" --quantum "$quantum" -o again -- racer counter 2 3000
	run 125 detpmu run --margin 0 "$@"
	has "$err" overshoot "run again with --margin "
	margin=${err##*--margin }
	scheduled run --margin "${margin%%[!0-9]*}" "$@"
	same_files first again
}

many_threads() {
	local threads
	amount 40 1000
	threads=$value
	repeats_and_replays 1 racer atomic "$threads" 2
	same "${out#* }" $((2 * threads))
	has_threads $((threads + 1))
}

random_programs() {
	local seed="${DETPMU_SEED-1}" last
	amount 1 10
	last=$((seed + value))
	while [ "$seed" -lt $last ]; do
		slices $((1000 << seed % 4))
		repeats_and_replays "$seed" tangle "${seed}0" "${seed}1"
		has "$out" "${seed}0: " "${seed}1: "
		seed=$((seed + 1))
	done
}

# An item costs at most 5 switches: its thread blocks, is woken to watch, loses a race and exits,
# and the first thread waits for it. With "wait", a process does the same.
many_waiters() {
	local kind threads
	amount 30 100
	threads=$value quantum=1000000
	for kind in $HERDS; do
		seeded 1 schedule herd "$kind" "$threads"
		same "$out" "$threads taken"
		field "$err" switches
		[ "$value" -le $((10 * threads + 20)) ] || fail "$kind takes $value switches"
	done
	replays schedule "$threads taken"
}

waiters_in_any_order() {
	local kind
	slices 300
	for kind in $HERDS; do
		repeats_and_replays "${DETPMU_SEED-1}" herd "$kind" 7 burst
		same "$out" "7 taken"
	done
}

# plans_alike SEED PROGRAM...
plans_alike() {
	local seed="$1" before
	shift
	run 0 planning unplanned "$seed" "$quantum" one-by-one "$@"
	is "$err" planned=0
	before=$out
	run 0 planning planned "$seed" "$quantum" planned "$@"
	same_files one-by-one planned
	same "$out" "$before"
}

planned_turns() {
	slices 1500
	plans_alike 1 racer counter 3 8000
	at_least planned 30
	seeded 1 schedule racer counter 3 8000
	at_least planned 30
	replays schedule "$out"
	at_least planned 30
	run 1 planning lying 1 "$quantum" schedule racer counter 3 8000
	has "$err" "did not keep to its plan"
}

# A divergence is found at its own line, however far the plan has got.
planned_random_programs() {
	local seed line
	for seed in 0 1 2 3; do
		slices $((300 << seed))
		plans_alike $seed tangle "${seed}0" "${seed}1"
	done
	seeded 1 schedule racer counter 3 20000
	at_least planned 30
	line=$(grep -n ' preempted ' schedule | sed -n '30s/:.*//p')
	sed -i "${line}s/digest=[0-9a-f]*/digest=1/" schedule
	run 125 detpmu replay schedule
	has "$err" "(line $line): the thread's registers"
}

if [ $# = 0 ] || [ "${DETPMU_SOAK-}" = 1 ]; then
	run_tests one_seed_gives_one_total seeds_give_different_totals timed_recordings \
		atomic_additions_in_short_turns bare_spin yielding_spin spin_on_the_clock \
		overshoot_and_its_fix many_threads random_programs planned_turns \
		planned_random_programs many_waiters waiters_in_any_order
else
	run_tests timed_recordings random_programs planned_turns
fi
