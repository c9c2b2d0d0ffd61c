#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What is meant for real hardware: make test-host, make bench-host and the example experiment. It
# runs them in a lab guest over the host's files, and hides from them that it is one.
TOP=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/cli/tap.sh
. "$TOP/selftests/cli/tap.sh"

if [ -z "${DETPMU_MACHINE-}" ]; then
	if [ "$(dpkg --print-architecture)" != amd64 ]; then
		printf '1..1\nok 1 real_machine # SKIP needs an x86-64 host\n'
		exit
	fi
	unset MAKEFLAGS MAKELEVEL
	"$TOP/selftests/lab/need" gnuplot-nox jq kmod || exit
	ARGUMENTS=$("$TOP/selftests/lab/path" make-args) || exit
	cd "$TOP/selftests/install" || exit
	exec "$TOP/selftests/lab/vm" --host --smp "${DETPMU_SMP:-2}" --timeout 7200 \
		--append nmi_watchdog=0 -- env ARGUMENTS="$ARGUMENTS" ./real-machine.sh
fi

unset DETPMU_MACHINE DETPMU_QUIRKS
PATH=$PATH:/usr/sbin:$DETPMU_LIBEXEC/examples
BUILD=${ARGUMENTS##O=}
BUILD=${BUILD%% *}
AS=

# make_as STATUS ARGUMENT...: as root, or as $AS says.
make_as() {
	local status="$1"
	shift
	# shellcheck disable=SC2086
	run "$status" $AS make -s -C "$TOP" $ARGUMENTS "$@"
}

# The guest's changes to the host's files stay in the guest.
become_a_member() {
	local directory
	for directory in "$TOP" "$BUILD" "${ARGUMENTS##*KSELFTEST=}"; do
		while [ -n "$directory" ]; do
			chmod o+rx "$directory"
			directory=${directory%/*}
		done
	done
	rm -rf "$BUILD/test-logs"
	chown 4000 "$BUILD"
	chgrp 4000 /dev/detpmu
	AS="setpriv --reuid 4000 --regid 4000 --clear-groups"
}

# The kernel lowers perf's sample rate by itself when interrupts are slow, as emulated ones are.
settings() {
	grep -rs --exclude=perf_event_max_sample_rate . /proc/sys/kernel/nmi_watchdog \
		/proc/sys/kernel/perf_event_* /proc/sys/fs/suid_* \
		/proc/sys/kernel/randomize_va_space /sys/devices/system/cpu/online \
		/sys/power/pm_test /sys/power/suspend_stats/success /proc/self/mounts
	# A module that was loaded anew has another node.
	stat -c '%i %u %g %a' /dev/detpmu
}

says_what_is_missing() {
	make_as 2 test-host KSELFTEST=
	has "$err" kselftest_harness.h KSELFTEST=
	trap 'insmod /usr/lib/detpmu/detpmu.ko' EXIT
	rmmod detpmu
	for target in test-host bench-host; do
		make_as 2 $target
		has "$err" "sudo modprobe detpmu"
	done
	[ ! -e /dev/detpmu ] || fail "the module was loaded"
}

# tests_pass FEWEST
tests_pass() {
	local before totals
	before=$(settings)
	(make_as 0 test-host) || fail "$(cat stdout)"
	out=$(cat stdout)
	same "$(settings)" "$before"
	has "$out" "would suspend this machine" "CPUs offline"
	totals=$(tail -n 1 stdout)
	echo "# $totals" >&3
	[ "${totals%% *}" -ge "$1" ] || fail "too few ran: $out"
}

tests_pass_for_root() {
	export DETPMU_ONLY='*.@(direct|any).*'
	tests_pass 100
}

# As most machines are: the watchdog has the PMU, and perf is for root.
tests_pass_for_a_member_beside_the_watchdog() {
	trap 'echo 0 >/proc/sys/kernel/nmi_watchdog' EXIT
	echo 1 >/proc/sys/kernel/nmi_watchdog
	become_a_member
	tests_pass 200
	make_as 2 bench-host
	has "$out" "sysctl kernel.nmi_watchdog=0"
	has "$err" "need the direct back end"
}

benchmarks_run() {
	local before
	before=$(settings)
	make_as 0 bench-host
	same "$(settings)" "$before"
	has "$out" nanoseconds perf+ptrace "detpmu_read, instructions" "50 us"
	lacks "$out" missed
	sed 's/^/# /' stdout >&3
}

# The lab's skid is at most 800, in the simplest code and at the end of its tail.
sweep_gives_a_table_and_a_plot() {
	run 0 env QUANTA="3000 20000" STOPS=30 "$TOP/examples/skid-sweep" "it's" race 1 200000
	same "$(head -n 1 "it's.csv")" quantum,thread,target,skid
	for quantum in 3000 20000; do
		same "$(awk -F, -v q=$quantum '$1 == q && $2 == 3 && $3 % q == 0 && $4 <= 800' \
			"it's.csv" | wc -l)" 30
		has "$(cat "it's.svg")" ">$quantum<"
	done
	run 1 env QUANTA=900000000 "$TOP/examples/skid-sweep" none true
	has "$err" "no interrupt came"
	[ ! -e none.csv ] || fail "an empty table was written"
}

exec 3>&1
run_tests says_what_is_missing tests_pass_for_root tests_pass_for_a_member_beside_the_watchdog \
	benchmarks_run sweep_gives_a_table_and_a_plot
