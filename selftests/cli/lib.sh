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

# $backend: what "auto" must take. Only a quirk makes that a matter for calibration.
case ${DETPMU_MACHINE:?these tests run in the lab} in
nopmu | intel-v1 | g4-7400) backend=step ;;
*) backend=direct ;;
esac
if [ -n "${DETPMU_QUIRKS-}" ]; then
	field "$(detpmu info --json)" backend
	backend=$value
fi

needs_pmu() {
	[ "$backend" = direct ] || skip "needs the direct back end"
}

# size SMALL LARGE: in $value, the one that suits the back end.
size() {
	if [ "$backend" = step ]; then
		value=$1
	else
		value=$2
	fi
}
