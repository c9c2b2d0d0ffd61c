#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What the scheduler pins. The subject makes its own checks, and prints whatever could vary.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

slices 100000

# pinned_down PROGRAM...: it gets no warning, and prints the same in replay. A soak repeats it too.
pinned_down() {
	seeded 1 first "$@"
	records stderr 1
	replays first "$out"
	[ "${DETPMU_SOAK-}" != 1 ] || repeats_and_replays 1 "$@"
}

clocks() {
	pinned_down pinned 'time_*'
}

a_sleep_takes_no_real_time() {
	seeded 1 first sleep 100000
	at_least virtual_ns 100000000000000
}

cpuid() {
	run 0 leaves-x86
	grep -qw cpuid_fault /proc/cpuinfo || skip "cpuid cannot fault here"
	pinned_down pinned cpuid_is_filtered
}

replay_on_another_core() {
	local before
	[ "$(nproc)" -gt 1 ] || skip "needs two CPUs"
	run 0 taskset 2 pinned-dynamic machine_identity
	has "$out" apic=1
	run 0 taskset 1 detpmu run --seed 1 -o first -- pinned-dynamic machine_identity
	has "$out" apic=0
	before=$out
	run 0 taskset 2 detpmu replay first
	same "$out" "$before"
}

timers() {
	pinned_down pinned 'timer_*'
}

files() {
	local real
	touch -d @1500000000 input
	pinned_down pinned 'file_*'
	has "$out" ,1500000000000000000,1500000000000000000,1500000000000000000
	real=$(stat -c %Y output)
	[ "$real" -le "$(date +%s)" ] || fail "a real file was left in the future, at $real"
}

# Neither the seed nor what the caller has changed about itself makes a difference.
machine() {
	local before
	pinned_down pinned-dynamic 'self_*' time_is_one_clock
	has "$out" "parent=2 " "cpus=4 list=0-3 "
	before=$out
	ulimit -S -s 1000
	run 0 with odd-signals detpmu run --seed 2 -- pinned-dynamic 'self_*' time_is_one_clock
	same "$out" "$before"
	run 0 detpmu run --seed 1 --cpus 1 -- pinned self_cpus
	has "$out" "cpus=1 list=0 "
}

# The loader reads the time-stamp counter, or the time base.
quiet_kernel_log() {
	local before
	before=$(dmesg | grep -cE "general protection|segfault")
	run 139 detpmu run --seed 1 -- sh -c "pinned-dynamic self_identity; kill -SEGV \$\$"
	same "$(dmesg | grep -cE "general protection|segfault")" "$before"
}

warns_of_what_varies() {
	run 0 detpmu run --seed 1 -- cat /proc/interrupts /proc/self/net/dev /proc/interrupts \
		/proc/filesystems /proc/self/maps
	has "$err" /proc/interrupts /proc/PID/dev
	lacks "${err#*/proc/interrupts}" /proc/interrupts
	lacks "$err" filesystems
	lacks "$err" maps
}

proc_agrees_with_calls() {
	pinned_down pinned 'proc_*'
	run 0 detpmu run --seed 1 --cpus 70 -- sh -c 'pinned proc_cpus; cat /proc/self/status'
	has "$out" "	3f,ffffffff,ffffffff"
}

proc_is_the_same_each_time() {
	local files="/proc/meminfo /proc/stat /proc/cpuinfo /proc/uptime /proc/loadavg /proc/vmstat"
	local name
	for name in stat statm status smaps cgroup; do
		files="$files /proc/self/$name /proc/1/stat"
	done
	if mount -t cgroup2 none /sys/fs/cgroup; then
		trap 'umount /sys/fs/cgroup' EXIT
		files="$files /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/memory.stat /proc/cgroups"
	fi
	# shellcheck disable=SC2086 # a list
	repeats 1 cat $files /proc/sys/kernel/random/uuid /proc/sys/kernel/random/boot_id
	quietly MemTotal
}

# Under record the values are real, so two recordings differ.
instructions_that_cannot_fault() {
	local before
	repeats 1 pinned chance_instructions
	pinned_down pinned-dynamic chance_instructions
	recorded recording pinned chance_instructions
	before=$out
	replays recording "$before"
}

as_user() {
	local before
	lend_device
	touch input
	run 0 with user detpmu run --seed 1 --cpus 100 -o first -- pinned 'self_*' file_times \
		timer_descriptor
	has "$out" "parent=2 " "cpus=100 list=0-99 "
	lacks "$err" cannot
	before=$out
	run 0 with user detpmu replay first
	same "$out" "$before"
}

without_user_namespaces() {
	local limit=/proc/sys/user/max_user_namespaces before
	lend_device
	read -r before <$limit
	# shellcheck disable=SC2064 # the values are local
	trap "echo $before >$limit; umount /dev/detpmu" EXIT
	echo 0 >$limit
	run 0 with user detpmu run --seed 1 -- pinned time_of_cpu timer_for_a_thread
	has "$err" "cannot pin process ids" "user.max_"
}

# The command and the current directory are both under /tmp, and must stay in reach.
private_tmp() {
	local other hidden
	lend_device
	other=$(mktemp -d)
	hidden=$(mktemp)
	echo "cat here \$1; echo made >$hidden; ls /tmp" >script
	echo seen >here
	echo named >"$other/file"
	chmod 755 "$other"
	seeded 1 first sh script "$other/file"
	: >"$hidden"
	sed '/^[0-9]/d; s/^end .*/private-tmp\nend continue/' first >private
	run 0 with user detpmu replay private
	has "$out" seen named "${other#/tmp/}"
	[ ! -s "$hidden" ] || fail "the program wrote to the real /tmp"
	rm -r "$other" "$hidden"
}

# The summary and the program share the terminal, and the program's is the first line.
terminal_and_file() {
	local before
	run 0 with terminal detpmu run --seed 1 -o first -- pinned stdio_facts
	before=${out%%stdio_facts*}
	has "$before" "tty=1 80x24"
	lacks "$before" tty=0
	run 0 detpmu replay first
	same "${out%%stdio_facts*}" "$before"

	run 0 detpmu run --seed 1 -o again -- pinned stdio_facts
	before=${out%%stdio_facts*}
	lacks "$before" tty=1
	run 0 with terminal sh -c 'exec detpmu replay again 2>/dev/null'
	same "${out%%stdio_facts*}" "$before"
}

modes_reach_the_terminal() {
	run 0 with terminal sh -c 'stty erase x &&
		detpmu run --seed 1 -- pinned terminal_echo_off && stty -a'
	has "$out" "-echo " "erase = x"
}

case $DETPMU_MACHINE in
power* | g4*) set -- ;;
*) set -- cpuid replay_on_another_core ;;
esac
run_tests clocks a_sleep_takes_no_real_time timers files machine \
	warns_of_what_varies as_user without_user_namespaces private_tmp terminal_and_file \
	modes_reach_the_terminal "$@" proc_agrees_with_calls proc_is_the_same_each_time \
	instructions_that_cannot_fault quiet_kernel_log
