#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# info, and what the CLI says when the machine is not ready.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

info() {
	run 0 detpmu info
	has "$out" "instructions: back end $backend" "exact events instructions"
	run 0 detpmu info --json
	is "$out" module=true backend="$backend" clock=instructions
	has "$out" '"clock":"branches"' '{"event":"instructions","exact":true}'
	if [ "$backend" = direct ]; then
		is "$out" failed=null
		has "$out" '{"event":"cycles","exact":false}'
	else
		has "$out" '"cause":"' '"fix":"'
	fi
	case $DETPMU_MACHINE in
	nopmu) is "$out" obstacle=no-pmu ;;
	intel-v1) is "$out" obstacle=too-old ;;
	esac
}

# falls_back CAUSE [WRAPPER...]: auto says so before the program starts, and direct refuses.
falls_back() {
	local cause="$1"
	shift
	"$@" detpmu stat -- subject identity >both 2>&1 || fail "$(cat both)"
	records both 3
	has "$record1" "using the step back end" slow "$cause"
	has "$record2" pid=2
	has "$record3" "back end step"
	run 125 "$@" detpmu stat --backend direct -- echo ran
	has "$err" "$cause" "--backend step"
	same "$out" ""
}

no_usable_pmu() {
	[ "$backend" = step ] || skip "this machine has a usable PMU"
	run 0 detpmu info
	out=${out#*obstacle     }
	falls_back "${out%%
*}"
}

# shares HOLDER FIX [WRAPPER...]: auto counts beside the holder, and direct gives the command.
shares() {
	local holder="$1" fix="$2"
	shift 2
	run 0 "$@" detpmu stat --json -- loop 10000
	length loop main 10000
	is "$err" count="$value" exact=true backend=shared
	run 125 "$@" detpmu stat --backend direct -- echo ran
	has "$err" "$fix" "--backend shared"
	same "$out" ""
	run 0 "$@" detpmu info --json
	is "$out" backend=shared holder="$holder" obstacle="$holder"
}

perf_holds_pmu() {
	needs_pmu
	case $DETPMU_MACHINE in
	g4*)
		falls_back "perf or another profiler holds the PMU" with perf
		run 125 detpmu stat --backend shared -- echo ran
		has "$err" "cannot be shared"
		;;
	*) shares perf 'run "kill ' with perf ;;
	esac
}

start_watchdog() {
	needs_pmu
	case $DETPMU_MACHINE in
	power* | g4*) skip "the watchdog does not use the PMU here" ;;
	esac
	trap 'echo 0 >/proc/sys/kernel/nmi_watchdog' EXIT
	echo 1 >/proc/sys/kernel/nmi_watchdog || fail "cannot start the watchdog"
}

watchdog_holds_pmu() {
	start_watchdog
	shares nmi-watchdog "sysctl kernel.nmi_watchdog=0"
	run 125 detpmu stat -e "$MANY_EVENTS" -- echo ran
	has "$err" "cannot count" "the NMI watchdog"
}

no_access() {
	run 125 with user detpmu stat -- echo ran
	has "$err" "no access to /dev/detpmu" "the group detpmu"
	trap 'chgrp 0 /dev/detpmu' EXIT
	chgrp 1001 /dev/detpmu
	echo pmu:x:1001: >>/etc/group
	run 0 with user detpmu info
	has "$out" "no access to /dev/detpmu" "usermod -aG pmu" "open to the group pmu"
	run 0 with user detpmu info --json
	is "$out" group=pmu
}

node_missing() {
	run 125 with own-mounts sh -c 'mount -t ramfs none /dev && detpmu stat true'
	has "$err" "the module is loaded, but /dev/detpmu is missing"
}

nested() {
	needs_pmu
	run 125 detpmu stat -o report -- detpmu stat -- echo ran
	has "$err" "running under detpmu"
	same "$out" ""
}

# Enforcement cannot be switched off again, so the CLI is shown a stand-in for /sys.
# pretend FILE CONTENTS
pretend() {
	run 125 with own-mounts sh -c \
		"mount -t ramfs none /sys && mkdir -p ${1%/*} && echo '$2' >$1 && detpmu stat true"
}

module_not_loaded() {
	await module_idle
	rmmod detpmu || fail "cannot unload the module"
	trap 'insmod /usr/lib/detpmu/detpmu.ko' EXIT
	run 125 detpmu stat -- echo ran
	has "$err" "not loaded" "modprobe detpmu"
	lacks "$err" sign
	[ "$(uname -m)" != x86_64 ] || has "$err" "detpmu-lab -- detpmu"
	same "$out" ""
	run 0 detpmu info --json
	is "$out" module=false backend=null obstacle=not-loaded
	if [ "$DETPMU_MACHINE" = nopmu ]; then
		has "$out" '"obstacle":"no-pmu"'
	elif [ "$backend" = direct ]; then
		lacks "$out" no-pmu
	fi
	if [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -gt 2 ]; then
		has "$out" "sysctl kernel.perf_event_paranoid=2"
	fi
	pretend /sys/module/module/parameters/sig_enforce Y
	has "$err" "not loaded" "sign it"
	pretend /sys/kernel/security/lockdown "none [integrity] confidentiality"
	has "$err" "not loaded" "sign it"
}

# An argument names the one test to run.
CLI_TEST=${1-${CLI_TEST-}}
run_tests info no_usable_pmu perf_holds_pmu watchdog_holds_pmu no_access node_missing nested \
	module_not_loaded
