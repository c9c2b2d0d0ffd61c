#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# shellcheck disable=SC2317 # the replays are called by name
# What recording and replaying cost with detpmu and with rr. For an Intel lab guest with one CPU
# and --icount, where a nanosecond is an instruction. Fails if detpmu misses a goal.
set -eu
racer=/usr/libexec/detpmu/cli/racer
status=0

clock() {
	now=$(sed -n 's/^now at \([0-9]*\) nsecs/\1/p' /proc/timer_list)
}

# measure COMMAND...: the guest's instructions in $cost, and the output in the file "output".
measure() {
	local began
	clock
	began=$now
	"$@" >output 2>errors || { cat errors >&2 && exit 1; }
	clock
	cost=$((now - began))
}

ratio() {
	awk "BEGIN { printf \"%.$3f\", $1 / $2 }"
}

missed() {
	echo "missed the goal: $*" >&2
	status=1
}

# recording NAME RECORDER...
recording() {
	local name="$1"
	shift
	measure "$@" pigz -p4 -c text
	pigz -dc <output | cmp - text
	printf '%-14s %13d %6s\n' "$name" "$cost" "$(ratio "$cost" "${native-$cost}" 3)"
}

# Each records in turns of about $1 instructions, and measures the replay. Sets $preemptions.
replay_by_detpmu() {
	local quantum="$1"
	shift
	measure detpmu record --quantum "$quantum" -o schedule -- "$@"
	mv output recorded
	preemptions=$(grep -c ' preempted ' schedule || true)
	measure detpmu replay schedule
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
	each=$(((cost - base) / (preemptions - few)))
	printf '%-8s %-8s %11d %13d' "${1##*/}" "$tool" $((preemptions - few)) $each
}

compare_preemptions() {
	local theirs
	each_preemption rr 100000 "$@"
	theirs=$each
	echo
	# It takes more of these to stand out from the noise of starting and ending.
	each_preemption detpmu 5000 "$@"
	printf ' %6s\n' "$(ratio $theirs $each 1)"
	if [ $each -le 0 ] || [ $theirs -lt $((10 * each)) ]; then
		missed "a tenth of rr's cost for a preemption of $1"
	fi
}

sysctl -q kernel.perf_event_paranoid=1
seq 1000000 >text
head -c 40000 text >short

printf '%-14s %13s %6s\n' 'pigz -p4' instructions ratio
recording native env
native=$cost
recording 'rr record' rr record
by_rr=$cost
recording 'detpmu record' detpmu record -o schedule --
[ $((cost * 100)) -le $((native * 105)) ] || missed "recording at 1.05 times native"
[ "$cost" -lt "$by_rr" ] || missed "recording for less than rr"

printf '\n%-8s %-8s %11s %13s %6s\n' program replay preemptions instructions ratio
compare_preemptions $racer counter 2 300000
compare_preemptions pigz -p4 -b32 -c short
exit $status
