#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What "make install" leaves under a DESTDIR. It runs on the host, with the lab's build for x86-64,
# and runs nothing that it installs.
TOP=$(cd "$(dirname "$0")/../.." && pwd)
# shellcheck source=selftests/cli/tap.sh
. "$TOP/selftests/cli/tap.sh"

unset MAKEFLAGS MAKELEVEL
ARGUMENTS=$("$TOP/selftests/lab/path" make-args) || exit
"$TOP/selftests/lab/need" mandoc pkgconf || exit
CROSS=${ARGUMENTS##*CROSS_COMPILE=}
CROSS=${CROSS%% *}
BUILD=${ARGUMENTS##O=}
BUILD=${BUILD%% *}
KDIR=${ARGUMENTS##*KDIR=}
KDIR=${KDIR%% *}
# Where the lab has the libraries that ours need.
OTHERS=${ARGUMENTS##*LDFLAGS=}
VERSION=$(sed -n 's/^VERSION := //p' "$TOP/Makefile")

ROOT=$(mktemp -d) || exit
trap 'rm -rf "$ROOT"' EXIT
LIB=$ROOT/opt/lib64
export PKG_CONFIG_SYSROOT_DIR="$ROOT" PKG_CONFIG_LIBDIR="$LIB/pkgconfig"

# The lab's guests share this build, so wait for whichever is making it.
build() {
	# shellcheck disable=SC2086
	run 0 flock "${BUILD%/*}/locks/${BUILD##*/}" make -s -C "$TOP" $ARGUMENTS "$@"
}

# The others look at what this leaves.
installs() {
	umask 077
	build DESTDIR="$ROOT" PREFIX=/opt LIBDIR=/opt/lib64 install install-dkms
	cd "$ROOT" || exit
	for file in opt/bin/detpmu opt/bin/detpmu-explore opt/bin/detpmu-event opt/bin/detpmu-pack \
		opt/bin/detpmu-debug opt/share/doc/detpmu/examples/recipes/ctest/flaky.c \
		opt/share/bash-completion/completions/detpmu opt/share/zsh/site-functions/_detpmu \
		opt/lib64/libdetpmu.a opt/lib64/libdetpmu-sched.a opt/share/man/man1/detpmu.1 \
		opt/lib/udev/rules.d/60-detpmu.rules opt/lib/sysusers.d/detpmu.conf \
		opt/share/doc/detpmu/install.md lib/modules/6.*-amd64/updates/detpmu/detpmu.ko \
		"usr/src/detpmu-$VERSION/Kbuild"; do
		[ -s "$file" ] || fail "$file is missing"
	done
	for file in libdetpmu.so libdetpmu-sched.so; do
		same "$(readlink -f "$LIB/$file")" "$(readlink -f "$LIB")/$file.$VERSION"
	done
	same "$(find ./* ! -type l ! -perm -444)" ""
}

command_finds_its_libraries() {
	run 0 "${CROSS}objdump" -p "$ROOT/opt/bin/detpmu"
	has "$(grep NEEDED stdout)" libdetpmu.so.0 libdetpmu-sched.so.0
	lacks "$(grep NEEDED stdout)" capstone
	lacks "$(grep NEEDED stdout)" pfm
	# shellcheck disable=SC2016 # for the loader
	same "$(awk '$1 == "RUNPATH" { print $2 }' stdout)" '$ORIGIN/../lib64'
}

libdetpmu_needs_only_libc() {
	run 0 "${CROSS}objdump" -p "$LIB/libdetpmu.so"
	same "$(awk '$1 == "NEEDED" && $2 !~ /^ld-/ { print $2 }' stdout)" libc.so.6
}

versions_agree() {
	same "$(pkg-config --modversion detpmu)" "$VERSION"
	has "$(cat "$ROOT/usr/src/detpmu-$VERSION/dkms.conf")" "PACKAGE_VERSION=\"$VERSION\""
	has "$(head -n 1 "$TOP/debian/changelog")" "($VERSION)"
}

# declared HEADER...: their functions and constants, but for the one that is inline.
declared() {
	sed '/^ *\/\?\*/d' "$@" | grep -oE 'detpmu_[a-z_]*\(|detpmu_policy_[a-z_]*;' | tr -d '(;' |
		grep -vx detpmu_read | sort -u
}

# exports LIBRARY HEADER...: what those declare, and at a public version nothing else.
exports() {
	local library="$1.so"
	shift
	declared "$@" >wanted
	"${CROSS}nm" -D --defined-only "$LIB/$library" |
		awk '$2 != "A" && $3 !~ /_PRIVATE$/ { sub("@@DETPMU_.*", "", $3); print $3 }' |
		sort >exported
	[ -s wanted ] || fail "the headers declare nothing"
	diff wanted exported || exit
	has "$("${CROSS}objdump" -p "$LIB/$library" | grep SONAME)" "$library.0"
}

exports_are_the_headers() {
	exports libdetpmu "$ROOT/opt/include/detpmu.h"
	exports libdetpmu-sched "$ROOT"/opt/include/detpmu-sched*.h
}

static_libraries_keep_to_their_prefix() {
	run 0 "${CROSS}nm" -g --defined-only "$LIB/libdetpmu.a" "$LIB/libdetpmu-sched.a"
	has "$out" detpmu_launch detpmu_sched_
	same "$(awk 'NF == 3 && $3 !~ /^detpmu_/' stdout)" ""
}

# shellcheck disable=SC2046
examples_link_with_pkg_config() {
	local examples="$ROOT/opt/share/doc/detpmu/examples"
	run 0 "${CROSS}gcc" -o shared "$examples/controller.c" $(pkg-config --cflags --libs detpmu)
	has "$("${CROSS}objdump" -p shared | grep NEEDED)" libdetpmu.so.0
	run 0 "${CROSS}gcc" -static -o static "$examples/own-policy.c" "$OTHERS" \
		$(pkg-config --static --cflags --libs detpmu-sched)
	run 0 "${CROSS}gcc" -o shared "$examples/own-policy.c" "$OTHERS" \
		$(pkg-config --cflags --libs detpmu-sched)
	has "$("${CROSS}objdump" -p shared | grep NEEDED)" libdetpmu-sched.so.0
}

# The options that the manual gives for those who do without pkg-config.
# shellcheck disable=SC2016,SC2086
documented_options_link() {
	run 0 sed -n 's/.*link with `\(-ldetpmu-sched[^`]*\)`.*/\1/p' "$TOP"/Documentation/*.md
	has "$out" -ldetpmu-sched
	run 0 "${CROSS}gcc" -I"$ROOT/opt/include" -L"$LIB" "$OTHERS" \
		"$ROOT/opt/share/doc/detpmu/examples/own-policy.c" $out
}

# compiles COMPILER OPTION...: each header by itself, and a call that has to link.
# shellcheck disable=SC2046
compiles() {
	set -- "$@" -pedantic -Wall -Wextra -Werror $(pkg-config --cflags detpmu-sched)
	for header in linux/detpmu.h detpmu.h detpmu-schedule.h detpmu-strategy.h detpmu-sched.h; do
		echo "#include <$header>" >source
		run 0 "$@" -fsyntax-only source
	done
	echo 'int main(void) { return !detpmu_read(detpmu_counters_open("cycles"), 0); }' >>source
	for level in -O0 -O2; do
		run 0 "$@" $level source "$OTHERS" $(pkg-config --libs detpmu-sched)
	done
}

headers_are_c99() {
	compiles "${CROSS}gcc" -x c -std=c99
}

headers_are_cxx() {
	compiles "${CROSS}g++" -x c++ -std=c++11
}

man_pages_are_sound() {
	run 0 mandoc -T lint -W warning "$ROOT"/opt/share/man/man*/*
	for name in $(declared "$ROOT"/opt/include/detpmu.h "$ROOT"/opt/include/detpmu-sched*.h |
		grep -v ^detpmu_policy_) detpmu_read; do
		has "$(cat "$ROOT/opt/share/man/man3/$name.3")" "#include <detpmu" ARGUMENTS
	done
	has "$(mandoc -T ascii "$ROOT/opt/share/man/man3/detpmu_turn.3type")" "not a length"
	# It tells of each argument or member that a comment lacks.
	run 0 "$KDIR/scripts/kernel-doc" -none "$ROOT"/opt/include/detpmu.h \
		"$ROOT"/opt/include/detpmu-s*.h
	same "$err" ""
}

# spoils PART SED-SCRIPT: with that change to the Python package, the build's check says PART.
# shellcheck disable=SC2046
spoils() {
	sed "$2" "$TOP/python/detpmu/_abi.py" >detpmu/_abi.py
	run 1 python3 check-abi "${CROSS}gcc" $(pkg-config --cflags detpmu-sched)
	has "$err" "$1"
}

python_is_held_to_the_headers() {
	mkdir detpmu
	cp "$TOP/python/check-abi" .
	spoils "until of struct detpmu_turn" 's/"until real_ns"/"real_ns until"/'
	spoils "status of struct detpmu_summary" 's/c_int32, "pid status"/c_uint32, "pid status"/'
	spoils "DETPMU_RUN_STEP" 's/^RUN_STEP = .*/RUN_STEP = 1/'
	spoils detpmu_thread_read '/"thread_read"/s/uint64_t/uint32_t/'
}

each_request_is_in_the_manual() {
	run 0 sed -n 's/^#define \(DETPMU_[A-Z_]*\)\s*_IO(.*/\1/p' "$TOP/uapi/linux/detpmu.h"
	has "$out" DETPMU_RUN
	for name in $out; do
		grep -q "^### .*\<$name\>" "$TOP/Documentation/ioctls.md" ||
			fail "ioctls.md lacks $name"
	done
}

# In a directory with an awkward name, where a file of somebody else's has to stay.
uninstall_leaves_nothing() {
	local tree="$PWD/it's a tree"
	set -- DESTDIR="$tree" PREFIX="/my tools"
	build "$@" install install-dkms
	has "$(PKG_CONFIG_SYSROOT_DIR='' PKG_CONFIG_LIBDIR="$tree/my tools/lib/pkgconfig" \
		pkg-config --cflags detpmu)" '-I/my\ tools/include'
	touch "$tree/my tools/bin/other"
	build DESTDIR="$tree" PREFIX=/elsewhere uninstall
	has "$(find "$tree")" detpmu.ko dkms.conf
	build "$@" uninstall
	same "$(find "$tree" -mindepth 1 ! -type d -o -name '*detpmu*')" "$tree/my tools/bin/other"
}

run_tests installs versions_agree exports_are_the_headers command_finds_its_libraries \
	libdetpmu_needs_only_libc documented_options_link \
	static_libraries_keep_to_their_prefix examples_link_with_pkg_config headers_are_c99 \
	headers_are_cxx man_pages_are_sound python_is_held_to_the_headers \
	each_request_is_in_the_manual uninstall_leaves_nothing
