#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# info, and what the CLI says when the machine is not ready.
# shellcheck source=selftests/cli/lib.sh
. /usr/libexec/detpmu/cli/lib.sh

info() {
	run 0 detpmu info
	has "$out" "back end     $backend" "clock        instructions"
	run 0 detpmu info --json
	is "$out" backend="$backend" clock=instructions
	if [ "$backend" = direct ]; then
		is "$out" obstacle=null failed=null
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
	out=${out#*because    }
	falls_back "${out%%
*}"
}

perf_holds_pmu() {
	needs_pmu
	falls_back "perf or another profiler holds the PMU" with perf
}

watchdog_holds_pmu() {
	needs_pmu
	case $DETPMU_MACHINE in
	power* | g4*) skip "the watchdog does not use the PMU here" ;;
	esac
	trap 'echo 0 >/proc/sys/kernel/nmi_watchdog' EXIT
	echo 1 >/proc/sys/kernel/nmi_watchdog || fail "cannot start the watchdog"
	falls_back "sysctl kernel.nmi_watchdog=0"
}

no_access() {
	run 125 with user detpmu stat -- echo ran
	has "$err" "no access to /dev/detpmu" group
}

node_missing() {
	run 125 with own-mounts sh -c 'mount -t ramfs none /dev && detpmu info'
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
		"mount -t ramfs none /sys && mkdir -p ${1%/*} && echo '$2' >$1 && detpmu info"
}

module_not_loaded() {
	await module_idle
	rmmod detpmu || fail "cannot unload the module"
	trap 'insmod /usr/lib/detpmu/detpmu.ko' EXIT
	run 125 detpmu stat -- echo ran
	has "$err" "not loaded" "modprobe detpmu"
	lacks "$err" sign
	same "$out" ""
	pretend /sys/module/module/parameters/sig_enforce Y
	has "$err" "not loaded" "sign it"
	pretend /sys/kernel/security/lockdown "none [integrity] confidentiality"
	has "$err" "not loaded" "sign it"
}

run_tests info no_usable_pmu perf_holds_pmu watchdog_holds_pmu no_access node_missing nested \
	module_not_loaded
