#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What whole programs cost under detpmu and under rr, beside their native runs.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

heading() {
	printf '\n%-30s %13s %6s %10s\n' "$1" instructions ratio 'KiB stored'
}

# Programs and libraries that rr has only linked to are not counted.
row() {
	local stored
	stored=$(find traces schedule schedule.inputs -type f -links 1 -exec cat {} + 2>/dev/null |
		wc -c)
	printf '%-30s %13d %6s %10d\n' "$1" "$cost" "$(ratio "$cost" "$native" 3)" \
		$(((stored + 1023) / 1024))
	rm -rf traces schedule schedule.inputs
}

compress() {
	measure "$@" pigz -p4 -c text
	pigz -dc <output | cmp - text
}

build() {
	rm -f project/*.o
	measure "$@" make -sj4 -C project
	[ -s project/8.o ]
}

# The clients are outside the recording, and their cost is in every row.
load() {
	"$@" redis-server --save '' --port 7000 &
	until redis-cli -p 7000 ping 2>/dev/null | grep -q PONG; do
		sleep 0.05
	done
	measure redis-benchmark -p 7000 -q -n 10000 -t set,get
	grep -q 'GET: .* requests per second' output
	cost=$((cost - slept))
	redis-cli -p 7000 shutdown
	wait $!
} >/dev/null

export _RR_TRACE_DIR="$PWD/traces"
sysctl -q kernel.perf_event_paranoid=1
seq 1000000 >text
heading 'pigz -p4'
compress env
native=$cost
row native
compress rr record
row 'rr record'
for backend in $BACKENDS; do
	use_backend "$backend"
	compress detpmu record --backend "$backend" -o schedule --
	row "detpmu record, $backend"
	result 'record on pigz, times native' '<= 1.05' "$backend" "$(ratio "$cost" "$native" 3)"
	compress detpmu run --backend "$backend" --seed 1 --quantum 1000000 --
	row "detpmu run, $backend"
	result 'run --seed on pigz, times native' '<= 1.04' "$backend" \
		"$(ratio "$cost" "$native" 3)"
done

mkdir project
for part in 1 2 3 4 5 6 7 8; do
	cp "$DETPMU_LIBEXEC/bench/work.c" project/$part.c
done
printf 'CC = gcc\nCFLAGS = -O1 -ffreestanding\nall: 1.o 2.o 3.o 4.o 5.o 6.o 7.o 8.o\n' \
	>project/Makefile
heading 'make -j4'
build env
native=$cost
row native
build rr record
by_rr=$cost
row 'rr record'
for backend in $BACKENDS; do
	use_backend "$backend"
	build detpmu record --backend "$backend" -o schedule --
	row "detpmu record, $backend"
	[ "$backend" = direct ] && limit=1.10 || limit=1.15
	result "record on make -j4, times native, $backend" "<= $limit" "$backend" \
		"$(ratio "$cost" "$native" 3)"
	result "record on make -j4, share of rr's overhead" '<= 0.33' "$backend" \
		"$(ratio $((cost - native)) $((by_rr - native)) 2)"
done

heading 'redis under load'
load env
native=$cost
row native
load rr record
row 'rr record'
for backend in $BACKENDS; do
	use_backend "$backend"
	load detpmu record --backend "$backend" -o schedule --
	row "detpmu record, $backend"
	result 'record on redis, times native' - "$backend" "$(ratio "$cost" "$native" 3)"
done
