# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2016 # commands for other shells
#
# For the tests of files, which run as root and as an ordinary user. A script's argument names a
# file system for them, for which the guest needs Debian's mkfs and its kernel's package.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

mount_disk() {
	local modules name
	modules=/lib/modules/$(uname -r)
	[ -d "$modules" ] || fail "Debian has a newer kernel than $(uname -r); delete the lab's cache"
	case $1 in
	ext4) set -- crc16 mbcache jbd2 ext4 ;;
	btrfs) set -- raid6_pq xor zstd_compress btrfs ;;
	esac
	for name in loop crc32c_generic libcrc32c "$@"; do
		[ -d "/sys/module/$name" ] || find "$modules" -name "$name.ko" -exec insmod {} \;
	done
	truncate -s 2G /disk
	"mkfs.$name" -q /disk && mount -t "$name" -o loop /disk /work || exit
	chmod 1777 /work
	trap 'umount -l /work; rm /disk' EXIT
}

[ -z "${1-}" ] || mount_disk "$1"

# Commands run as $as, with a home of their own, in a directory outside /tmp.
be() {
	as='env'
	top=$(mktemp -d /work/world.XXXXXX)
	mkdir -p /var/tmp "$top/home" "$top/here" "$top/elsewhere"
	chmod 1777 /var/tmp
	if [ "$1" = user ]; then
		lend_device
		as="with user"
	fi
	chown -R "$1:$1" "$top"
	export HOME="$top/home"
	cd "$top/here" || fail "cannot enter $top/here"
}

# as_one STATUS COMMAND...
as_one() {
	local status="$1"
	shift
	# shellcheck disable=SC2086 # a command and its argument
	run "$status" $as "$@"
}

plant() {
	as_one 0 sh -c 'rm -rf tree ~/?; mkdir -p tree/a/a/a tree/a/b tree/b/c ~/a/b
		for f in tree/a/c tree/a/a/b tree/c ~/a/a ~/b; do echo $f >$f; done'
}

# as_both FUNCTION...: define FUNCTION_as_root and FUNCTION_as_user, and list them in $tests.
as_both() {
	local name who
	tests=
	for name; do
		for who in root user; do
			eval "${name}_as_$who() { be $who; $name; }"
			tests="$tests ${name}_as_$who"
		done
	done
}

# records_as OUTPUT COMMAND...: into ../schedule. What it prints is left in $recorded.
records_as() {
	local wanted="$1"
	shift
	as_one 0 detpmu record -o ../schedule -- "$@"
	recorded=$out
	lacks "$err" warning
	[ "$wanted" = - ] || same "$out" "$wanted"
}

# replays [SCHEDULE]: as the recording ran.
replays() {
	as_one 0 detpmu replay "${1-../schedule}"
	same "$out" "$recorded"
	lacks "$err" warning
}

# The program checks these against the rules of Linux, and passes on a plain kernel too.
keeps_the_rules() {
	as_one 0 file-rules
	as_one 0 detpmu run --seed 1 -- file-rules
	records_as "" file-rules
	replays ../schedule
}
