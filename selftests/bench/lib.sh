# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# shellcheck disable=SC2034 # for the scripts that take this in
# For benchmarks in a lab guest with one CPU and --icount, where a nanosecond is an instruction.
set -eu
PATH=$PATH:$DETPMU_LIBEXEC/bench:$DETPMU_LIBEXEC/cli:$DETPMU_LIBEXEC/explore
BACKENDS='direct shared'
# A guest's files are on a tmpfs, from which rr would otherwise copy each one that is mapped.
export RR_TRUST_TEMP_FILES=1

# use_backend NAME: x86's NMI watchdog is on, as users have it, unless direct is to have the PMU.
use_backend() {
	local on=1
	[ "$(uname -m)" = x86_64 ] || return 0
	[ "$1" != direct ] || on=0
	# The last session's threads hold the PMU for a moment longer.
	sleep 0.5
	echo $on >/proc/sys/kernel/nmi_watchdog
}

# Sets $now, and $idle to how much of it the CPU has slept, in steps of 10 ms.
clock() {
	read -r _ _ _ _ idle _ </proc/stat
	idle=$((idle * 10000000))
	now=$(sed -n 's/^now at \([0-9]*\) nsecs/\1/p' /proc/timer_list)
}

# measure COMMAND...: the guest's instructions in $cost, and the output in the file "output".
# Waits count too, and $slept is their part.
measure() {
	local began
	# Long enough for the kernel to finish with the command before.
	sleep 0.5
	clock
	began=$now slept=$idle
	"$@" </dev/null >output 2>errors || { cat errors >&2 && exit 1; }
	clock
	cost=$((now - began)) slept=$((idle - slept))
}

# ratio ABOVE BELOW DECIMALS
ratio() {
	awk "BEGIN { printf \"%.$3f\", $1 / $2 }"
}

# result WHAT TARGET BACKEND VALUE: a cell of the last table. A target is like ">= 10", or "-".
result() {
	printf '%s|%s|%s|%s\n' "$@" >>out/results
}
