#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# debugging.sh INSTRUCTIONS STEPS: what going back from a crash costs so far in, beside rr.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

STEPS=$2

# A line of "marks" for each: the guest's instructions so far, and those of the gdb that is named.
# The time that it has slept is left out, but is known only to 10 million.
cat >mark <<'END'
. "$DETPMU_LIBEXEC/bench/lib.sh"
clock
own=0
[ $# = 0 ] || read -r own _ <"/proc/$1/schedstat"
echo $((now - idle)) "$own" >>marks
END

# session: gdb's commands at the crash. The first hit is near, and the second a chunk away.
# rr reports the fault again on its way back, which would end the steps.
# shellcheck disable=SC2016
session() {
	local mark='shell sh mark $PPID'
	printf '%s\n' "$mark" "$mark" 'handle SIGSEGV nostop noprint' "reverse-stepi $STEPS" \
		"$mark" 'print state.visits < 1996' 'watch -l state.target' reverse-continue \
		"$mark" 'print own_number' delete 'watch -l state.chunks' reverse-continue "$mark"
}

row() {
	printf '%-8s %14s %14s %14s %14s\n' "$@"
}

# costs TOOL: from the marks, less what making one costs, in $arrive, $step, $near and $far.
costs() {
	local tool="$1" mark own
	# shellcheck disable=SC2016
	[ "$(grep -c '$1 = 1\|$2 = 600\|spin (' output)" -ge 3 ] || { cat output >&2 && exit 1; }
	# shellcheck disable=SC2046
	set -- $(cat marks)
	mark=$(($5 - $3)) own=$(($6 - $4))
	arrive=$(($3 - $1 - mark)) step=$((($7 - $5 - mark) / STEPS))
	near=$(($9 - $7 - mark)) far=$((${11} - $9 - mark))
	row "$tool" $arrive $step $near $far
	row '  gdb' "$4" $((($8 - $6 - own) / STEPS)) $((${10} - $8 - own)) $((${12} - ${10} - own))
	rm marks
}

sysctl -q kernel.perf_event_paranoid=1
use_backend direct
# A spin is three instructions.
set -- debuggee-dynamic crash $(($1 / 3))
row '' 'to the crash' reverse-stepi 'a near hit' 'a far hit'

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
