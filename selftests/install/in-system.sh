#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# in-system.sh packages|clone: the guest's side of clean-guest. Each test builds on the one before.
# shellcheck source=selftests/cli/tap.sh
. ./tap.sh

export DEBIAN_FRONTEND=noninteractive
GIVEN=$PWD
CLONE=/home/user/detpmu
PACKAGES="detpmu detpmu-dkms libdetpmu0 libdetpmu-sched0 libdetpmu-dev python3-detpmu"

# as_user STATUS SCRIPT: as after a new login, in the user's home.
as_user() {
	run "$1" setpriv --reuid user --regid user --init-groups --reset-env \
		sh -ec "cd; $2"
}

# Every file that is the system's, but for logs and what apt, dpkg and udev keep for themselves.
files() {
	find /etc /opt /usr /var/lib/dkms ! -type d | sort
}

packages_install() {
	run 0 apt-get install -y --no-install-recommends "$GIVEN"/*.deb
	run 0 dkms status
	has "$out" detpmu/ "$(uname -r)" installed
	run 0 modinfo -F signer detpmu
	has "$out" DKMS
}

clone_builds() {
	chown -R user "$GIVEN/detpmu.git"
	as_user 0 "git clone file://$GIVEN/detpmu.git && make -C detpmu -j$(nproc)"
	lacks "$err" warning:
}

# The commands of Documentation/install.md, but for enrolling the key.
clone_is_signed_and_installed() {
	as_user 0 "cd detpmu && $(sed -n '/^ *openssl req/,/\.der$/p; /^ .*sign-file/p' \
		$CLONE/Documentation/install.md)"
	run 0 make -C $CLONE install
	run 0 modinfo -F signer detpmu
	same "$out" detpmu
	# Nothing may come from the clone from here on.
	mv $CLONE /root
}

module_loads() {
	as_user 125 "detpmu stat -- true"
	has "$err" "sudo modprobe detpmu"
	run 0 modprobe detpmu
	udevadm settle
	run 0 stat -c '%U %G %a' /dev/detpmu
	same "$out" "root detpmu 660"
}

user_joins_the_group() {
	as_user 125 "detpmu stat -- true"
	has "$err" "usermod -aG detpmu"
	run 0 usermod -aG detpmu user
	as_user 0 "detpmu info"
	has "$out" "back end shared" "group detpmu"
}

user_stops_a_program() {
	as_user 0 "detpmu stop --at 100000 --json -- md5sum /usr/bin/env"
	is "$err" count=100000 reason=reached exact=true backend=shared
	field "$err" pc
	local pc="$value"
	as_user 0 "detpmu stop --at 100000 --json -- md5sum /usr/bin/env"
	is "$err" pc="$pc"
}

user_replays_a_race() {
	as_user 0 "cc -O2 -pthread -o race $EXAMPLES/race.c
		detpmu run --seed 1 --quantum 100000 -o race.schedule -- ./race 2 1000000"
	local total="$out"
	[ "$total" -lt 2000000 ] || fail "no update was lost: $total"
	as_user 0 "detpmu replay race.schedule"
	same "$out" "$total"
}

user_builds_with_pkg_config() {
	as_user 0 "cc -o controller $EXAMPLES/controller.c \$(pkg-config --cflags --libs detpmu)
		ldd controller
		./controller 50000 true"
	has "$out" "libdetpmu.so.0 => /" "
50000: pc 0x" ": exit"
	lacks "$out" "not exact"
	as_user 0 "cc -o own-policy $EXAMPLES/own-policy.c \
			\$(pkg-config --cflags --libs detpmu-sched)
		./own-policy 1 own.schedule ./race 2 100000"
}

user_runs_python() {
	as_user 0 "python3 -c 'import detpmu
with detpmu.launch([\"md5sum\", \"/usr/bin/env\"]) as thread:
    stop = thread.run(until=1000)
    print(stop.reason, stop.count, stop.exact)'"
	same "$out" "reached 1000 True"
}

# The group stays, since files may belong to it. So does DKMS's key, which other modules share.
nothing_is_left() {
	run 0 modprobe -r detpmu
	if [ "$WAY" = packages ]; then
		# shellcheck disable=SC2086
		run 0 apt-get purge -y $PACKAGES
	else
		mv /root/detpmu $CLONE
		run 0 make -C $CLONE uninstall
	fi
	run 1 modprobe detpmu
	files | grep -v '^/var/lib/dkms/mok\.' >after
	run 0 diff "$GIVEN/before" after
	run 0 find /etc /usr /var/lib -name '*detpmu*'
	same "$out" ""
	lacks "$(ldconfig -p)" detpmu
}

useradd --create-home user
/lib/systemd/systemd-udevd --daemon 2>/dev/null
# The system has this kernel's headers but not its package, which would have run depmod.
touch "/lib/modules/$(uname -r)/modules.order" "/lib/modules/$(uname -r)/modules.builtin"
depmod 2>/dev/null
files >before

WAY=$1
if [ "$WAY" = packages ]; then
	EXAMPLES=/usr/share/doc/detpmu/examples
	set -- packages_install
	IN_PYTHON=user_runs_python
else
	EXAMPLES=/usr/local/share/doc/detpmu/examples
	set -- clone_builds clone_is_signed_and_installed
fi
run_tests "$@" module_loads user_joins_the_group user_stops_a_program user_replays_a_race \
	user_builds_with_pkg_config ${IN_PYTHON:+"$IN_PYTHON"} nothing_is_left
