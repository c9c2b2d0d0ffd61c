#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# shellcheck disable=SC2317 # the replays are called by name
# replaying.sh race|pigz: what a preemption costs in a replay, with detpmu and with rr.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

# Each records in turns of about $1 instructions, and measures the replay. Sets $preemptions.
replay_by_detpmu() {
	local quantum="$1"
	shift
	measure detpmu record --backend "$backend" --quantum "$quantum" -o schedule -- "$@"
	mv output recorded
	preemptions=$(grep -c ' preempted ' schedule || true)
	measure detpmu replay --backend "$backend" schedule
	cmp output recorded
}

# rr's clock is conditional branches, which are about one instruction in six.
replay_by_rr() {
	local ticks=$(($1 / 6))
	shift
	measure rr record --num-cpu-ticks "$ticks" "$@"
	mv output recorded
	preemptions=$(rr dump | grep -c 'event:.SCHED' || true)
	measure rr replay -a
	cmp output recorded
}

# each_preemption TOOL TURN PROGRAM...: what such turns add to a replay with long ones, in $each.
each_preemption() {
	local tool="$1" turn="$2" base few
	shift 2
	"replay_by_$tool" 1000000000 "$@"
	base=$cost few=$preemptions
	"replay_by_$tool" "$turn" "$@"
	if [ $((preemptions - few)) -lt 50 ]; then
		echo "$tool preempted $1 only $((preemptions - few)) times; give it more work" >&2
		exit 1
	fi
	each=$(((cost - base) / (preemptions - few)))
	printf '%-8s %-14s %11d %13d\n' "$1" "$tool $backend" $((preemptions - few)) $each
}

# compare TARGET PROGRAM...
compare() {
	local target="$1" theirs backend=
	shift
	each_preemption rr 100000 "$@"
	theirs=$each
	for backend in $BACKENDS; do
		use_backend "$backend"
		# It takes more of these to stand out from the noise of starting and ending.
		each_preemption detpmu 5000 "$@"
		result "replayed preemption in $1, times fewer than rr" ">= $target" "$backend" \
			"$(ratio $theirs $each 0)"
	done
}

sysctl -q kernel.perf_event_paranoid=1
# Several blocks, since rr does not preempt a thread while no other can run.
seq 40000 | head -c 200000 >short
printf '%-8s %-14s %11s %13s\n' program replay preemptions instructions
case $1 in
race) compare 200 racer counter 2 300000 ;;
*) compare 120 pigz -p4 -b32 -c short ;;
esac
