# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# For the CLI's tests, which run as root in a lab guest.
# shellcheck source=selftests/cli/tap.sh
. "$DETPMU_LIBEXEC/cli/tap.sh"

PATH=$PATH:$DETPMU_LIBEXEC/cli:$DETPMU_LIBEXEC/programs:$DETPMU_LIBEXEC/examples
PROGRAMS=$DETPMU_LIBEXEC/programs

# More events than any PMU has counters, each of which it can count alone.
# shellcheck disable=SC2034
case $DETPMU_MACHINE in
power*) MANY_EVENTS=r4080,r4082,r4084,r4086,r4088 ;;
g4*) MANY_EVENTS=r101,r103,r104,r105,r106,r107,r108 ;;
*) MANY_EVENTS=r01,r02,r03,r04,r05,r06,r07,r08,r09 ;;
esac

# refused PART ARGUMENT...: detpmu fails with those arguments, says PART, and runs nothing.
refused() {
	local part="$1"
	shift
	run 125 detpmu "$@"
	has "$err" "detpmu: " "$part"
	same "$out" ""
}

# symbol WORKLOAD NAME: a label's address, or a tally that the assembler made, in $value.
symbol() {
	local name
	while read -r value _ name; do
		[ "$name" != "$2" ] || { value=$((0x$value)); return; }
	done <"$PROGRAMS/$1.sym"
	fail "$1 has no symbol $2"
}

# length WORKLOAD THREAD ROUNDS: what arithmetic gives for that thread, in $value.
length() {
	local fixed
	symbol "$1" "$2_fixed"
	fixed=$value
	symbol "$1" "$2_per_round"
	value=$((fixed + $3 * value))
}

# await COMMAND...: until it succeeds.
await() {
	local tries=0
	until "$@"; do
		[ $((tries += 1)) -lt 400 ] || fail "gave up waiting for: $*"
		sleep 0.05
	done
}

running() {
	grep -qsxE "$1" /proc/[0-9]*/comm
}

# The user gets a node of its own, so that the real one stays closed.
lend_device() {
	local numbers
	read -r numbers </sys/class/misc/detpmu/dev
	mknod -m 666 node c "${numbers%:*}" "${numbers#*:}"
	mount --bind node /dev/detpmu || fail "cannot lend the device"
	trap 'umount /dev/detpmu' EXIT
}

# No session and no controlled thread is left.
module_idle() {
	local users
	read -r users </sys/module/detpmu/refcnt
	[ "$users" = 0 ]
}

has_quirk() {
	case " ${DETPMU_QUIRKS-} " in
	*" $1 "*) ;;
	*) return 1 ;;
	esac
}

# The C library has atomics, so a count may be in doubt. The scheduler gets no second chance.
unlucky() {
	case " $* " in
	*" detpmu stat "* | *" detpmu stop "* | *" detpmu sample "*) ;;
	*) return 1 ;;
	esac
	[ "${err#*"not exact (retry)"}" != "$err" ] && has_quirk lost-reservations
}

# $watchdog: 1 if the NMI watchdog holds the PMU, as it does on x86.
WATCHDOG=/proc/sys/kernel/nmi_watchdog
case ${DETPMU_MACHINE:?these tests run in the lab} in
intel* | amd* | kvm) read -r watchdog <$WATCHDOG ;;
*) watchdog=0 ;;
esac

after_each_test() {
	local now
	[ "$watchdog" = 0 ] || read -r now <$WATCHDOG
	[ "${now-1}" = 1 ] || { await module_idle && echo 1 >$WATCHDOG; }
}

# $backend: what "auto" must take. Only a rarer quirk makes that a matter for calibration.
case $DETPMU_MACHINE+$watchdog in
nopmu+* | intel-v1+* | g4-7400+*) backend=step ;;
*+1) backend=shared ;;
*) backend=direct ;;
esac
case $DETPMU_MACHINE+${DETPMU_QUIRKS-} in
intel*+ | nopmu+ | "amd"*"+x87 speclockmap" | *+lost-reservations) ;;
*) field "$(detpmu info --json)" backend && backend=$value ;;
esac

needs_counters() {
	[ "$backend" != step ] || skip "needs a back end with counters"
}

# For the rest of this test, "auto" takes the direct back end.
needs_pmu() {
	[ "$backend" != step ] || skip "needs the direct back end"
	[ "$watchdog" = 0 ] || echo 0 >$WATCHDOG || fail "cannot stop the watchdog"
	backend=direct
}

# size SMALL LARGE: in $value, the one that suits the back end.
size() {
	if [ "$backend" = step ]; then
		value=$1
	else
		value=$2
	fi
}
