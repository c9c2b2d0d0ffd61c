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

# session: gdb's commands, once it stands at the crash.
session() {
	echo 'shell sh mark'
	echo "reverse-stepi $STEPS"
	echo 'shell sh mark'
	echo 'watch -l state.target'
	echo reverse-continue
	echo 'shell sh mark'
	echo 'print own_number'
}

# costs TOOL: from the marks, in $arrive, $step and $back.
costs() {
	local began at stepped ended
	# shellcheck disable=SC2016
	grep -q '$1 = 600' output || { cat output >&2 && exit 1; }
	{ read -r began && read -r at && read -r stepped && read -r ended; } <marks
	arrive=$((at - began)) step=$(((stepped - at) / STEPS)) back=$((ended - stepped))
	printf '%-14s %14d %14d %16d\n' "$1" $arrive $step $back
	rm marks
}

sysctl -q kernel.perf_event_paranoid=1
use_backend direct
# A spin is three instructions.
set -- debuggee-dynamic crash $(($1 / 3))
printf '%-14s %14s %14s %16s\n' '' 'to the crash' reverse-stepi reverse-continue

detpmu record -o schedule -- "$@" >/dev/null 2>&1 || true
sh mark
session | detpmu replay schedule --gdb end >output 2>&1
costs detpmu
our_step=$step our_back=$back
result 'reverse-stepi, millions of instructions' '<= 50' direct "$(ratio $step 1000000 1)"

rr record "$@" >/dev/null 2>&1 || true
sh mark
{ echo continue && session; } | rr replay >output 2>&1
costs rr
result 'reverse-stepi, times fewer than rr' '>= 5' direct "$(ratio $step $our_step 1)"
result 'reverse-continue, times fewer than rr' '>= 5' direct "$(ratio $back $our_back 1)"
