#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# debugging.sh INSTRUCTIONS: what going back from a crash costs so far into a run, beside rr.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

STEPS=1000

# A line of "marks" for each: the guest's instructions so far, less the time that it has slept.
cat >mark <<'END'
. "$DETPMU_LIBEXEC/bench/lib.sh"
clock
echo $((now - idle)) >>marks
END

# session: gdb's commands at the crash. The first hit is near, and the second a chunk away.
session() {
	echo 'shell sh mark'
	echo "reverse-stepi $STEPS"
	echo 'shell sh mark'
	echo 'watch -l state.target'
	echo reverse-continue
	echo 'shell sh mark'
	echo 'print own_number'
	echo delete
	echo 'watch -l state.chunks'
	echo reverse-continue
	echo 'shell sh mark'
}

# costs TOOL: from the marks, in $arrive, $step, $near and $far.
costs() {
	local began at stepped hit ended
	# shellcheck disable=SC2016
	{ grep -q '$1 = 600' output && grep -q 'spin (' output; } || { cat output >&2 && exit 1; }
	tr '\n' ' ' <marks >line
	read -r began at stepped hit ended <line || true
	arrive=$((at - began)) step=$(((stepped - at) / STEPS))
	near=$((hit - stepped)) far=$((ended - hit))
	printf '%-8s %14d %14d %14d %14d\n' "$1" $arrive $step $near $far
	rm marks
}

sysctl -q kernel.perf_event_paranoid=1
use_backend direct
# A spin is three instructions.
set -- debuggee-dynamic crash $(($1 / 3))
printf '%-8s %14s %14s %14s %14s\n' '' 'to the crash' reverse-stepi 'a near hit' 'a far hit'

detpmu record -o schedule -- "$@" >/dev/null 2>&1 || true
sh mark
session | detpmu replay schedule --gdb end >output 2>&1
costs detpmu
our_step=$step our_near=$near our_far=$far
result 'reverse-stepi, millions of instructions' '<= 50' direct "$(ratio $step 1000000 1)"

rr record "$@" >/dev/null 2>&1 || true
sh mark
{ echo continue && session; } | rr replay >output 2>&1
costs rr
result 'reverse-stepi, times fewer than rr' '>= 5' direct "$(ratio $step $our_step 1)"
result 'reverse-continue, near, times fewer than rr' '>= 5' direct "$(ratio $near $our_near 2)"
result 'reverse-continue, far, times fewer than rr' '>= 5' direct "$(ratio $far $our_far 2)"
