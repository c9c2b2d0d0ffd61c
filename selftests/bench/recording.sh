#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# What whole programs cost under detpmu and under rr, beside their native runs.
# shellcheck source=selftests/bench/lib.sh
. "$DETPMU_LIBEXEC/bench/lib.sh"

row() {
	printf '%-30s %13d %6s\n' "$1" "$cost" "$(ratio "$cost" "$native" 3)"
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

sysctl -q kernel.perf_event_paranoid=1
seq 1000000 >text
printf '%-30s %13s %6s\n' 'pigz -p4' instructions ratio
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
	result 'run --seed on pigz, times native' '<= 1.05' "$backend" \
		"$(ratio "$cost" "$native" 3)"
done

mkdir project
for part in 1 2 3 4 5 6 7 8; do
	cp "$DETPMU_LIBEXEC/bench/work.c" project/$part.c
done
printf 'CC = gcc\nCFLAGS = -O1 -ffreestanding\nall: 1.o 2.o 3.o 4.o 5.o 6.o 7.o 8.o\n' \
	>project/Makefile
printf '\n%-30s %13s %6s\n' 'make -j4' instructions ratio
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
	result "record on make -j4, share of rr's overhead" '<= 0.33' "$backend" \
		"$(ratio $((cost - native)) $((by_rr - native)) 2)"
done
