#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# unload.sh [--once]: after all other tests the module unloads; then it does so with a CPU offline,
# and beside a user. At last the kernel is told to load only signed modules.
# shellcheck disable=SC2317 # the tests are called by name
MODULE=/usr/lib/detpmu/detpmu.ko
CPU1=/sys/devices/system/cpu/cpu1/online
SECURITY=/sys/kernel/security
ENFORCE=/sys/module/module/parameters/sig_enforce
number=0
status=0

check() {
	number=$((number + 1))
	if "$1"; then
		echo "ok $number $1"
	else
		echo "not ok $number $1"
		status=1
	fi
}

# A thread that has just ended may not have dropped its reference yet.
unload() {
	for _ in $(seq 300); do
		read -r users </sys/module/detpmu/refcnt
		[ "$users" = 0 ] && break
		sleep 0.1
	done
	rmmod detpmu && [ ! -e /sys/module/detpmu ]
}

works() {
	output=$(DETPMU_ONLY=backend.any.auto_is_exact ./backends 2>&1) &&
		echo "$output" | grep -q '^ok .* backend.auto_is_exact$' && return
	echo "$output" | sed 's/^/# /'
	return 1
}

unloads_after_the_tests() {
	unload && [ ! -e /dev/detpmu ]
}

loads_with_a_cpu_offline() {
	echo 0 >"$CPU1" && insmod "$MODULE" && echo 1 >"$CPU1" && works
}

unloads_with_a_cpu_offline() {
	echo 0 >"$CPU1" && unload && echo 1 >"$CPU1"
}

loads_again() {
	insmod "$MODULE" && works
}

# A user comes and goes all the while, and must either work or find no module.
cycles_beside_a_user() {
	cycles=$((${DETPMU_SOAK:-0} ? 1000 : 5))
	: >/tmp/cycling
	while [ -e /tmp/cycling ]; do
		detpmu stop --backend step --at 10 -- ../programs/loop 3 2>&1 |
			grep -v 'stopped at 10 (exact\|^ \|not loaded\|cannot open' || true
	done >/tmp/cycled &
	while [ "$cycles" -gt 0 ]; do
		rmmod detpmu 2>/dev/null || continue
		insmod "$MODULE" || break
		cycles=$((cycles - 1))
	done
	rm /tmp/cycling
	wait
	sed 's/^/# /' /tmp/cycled
	[ "$cycles" = 0 ] && [ ! -s /tmp/cycled ] && works
}

# refused_unsigned ERROR: the kernel turns the module down with that, and the CLI points to signing.
refused_unsigned() {
	said=$(insmod "$MODULE" 2>&1; detpmu stat -- echo ran 2>&1; echo "status $?")
	case $said in
	*instructions* | *"
ran"*) ;;
	*"$1"*"not loaded"*"sign it"*"status 125") return ;;
	esac
	echo "$said" | sed 's/^/# /'
	return 1
}

lockdown_refuses_it() {
	unload && mount -t securityfs none "$SECURITY" && echo integrity >"$SECURITY/lockdown" &&
		refused_unsigned "not permitted" && umount "$SECURITY"
}

enforcement_refuses_it() {
	echo 1 >"$ENFORCE" && refused_unsigned "Key was rejected"
}

cd "${0%/*}" || exit
check unloads_after_the_tests
if [ "$1" = --once ]; then
	echo 1..1
	exit $status
fi
if [ -e "$CPU1" ]; then
	check loads_with_a_cpu_offline
	check unloads_with_a_cpu_offline
else
	echo "ok 2 loads_with_a_cpu_offline # SKIP no CPU can go offline"
	echo "ok 3 unloads_with_a_cpu_offline # SKIP no CPU can go offline"
	number=3
fi
check loads_again
check cycles_beside_a_user
# These last until the next boot, and would lock kmemleak out. Debian's x86 kernels have both.
if [ -e "$ENFORCE" ] && [ "$(uname -m)" = x86_64 ] && [ ! -e /sys/kernel/debug/kmemleak ]; then
	check lockdown_refuses_it
	check enforcement_refuses_it
else
	for name in lockdown_refuses_it enforcement_refuses_it; do
		echo "ok $((number += 1)) $name # SKIP needs an x86 kernel with signatures, no kmemleak"
	done
fi
echo "1..$number"
exit $status
