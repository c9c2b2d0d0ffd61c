#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Run the commands of the tutorial. Each must print the lines that follow it there, or if there are
# none, succeed.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

TUTORIAL=$DETPMU_LIBEXEC/tutorial

# The guest has no compiler. The build ran the same commands, and named each after its source.
cc() {
	local digest
	digest=$(md5sum <flaky.c)
	tar -xf "$TUTORIAL"/programs.tar "${digest%% *}" && mv "${digest%% *}" flaky
}

# Counts, times and addresses vary, and a table's spacing with them. Lines and statuses do not.
blur() {
	sed -E 's/0x[0-9a-f]+|[0-9]+\.[0-9]+ m?s/N/g
		s/back end shared/back end direct/
		s/(  |count |in |[Tt]hread )[0-9]+/ N/g; s/ +/ /g; s/^ //' "$@"
}

# follow NUMBER: run that command, with $? as the last one left it.
follow() {
	local command line
	read -r command <"$1.command"
	# gdb is slow to start in a guest, and explain has tests of its own.
	case ${DETPMU_SOAK-}$command in
	1*) ;;
	*--gdb* | *"detpmu explain"*) return ;;
	esac
	echo "\$ $command"
	(exit "$status")
	eval "$command" >output 2>&1
	status=$?
	if [ ! -e "$1.shown" ]; then
		[ "$status" = 0 ] || fail "status $status: $(cat output)"
		return
	fi
	blur output >blurred
	if line=$(cut -c 5- "$1.shown" | blur | grep -vxFf blurred); then
		fail "no \"$line\" in: $(cat output)"
	fi
}

commands_do_as_shown() {
	local status=0 count
	mkdir examples
	cp "$TUTORIAL"/flaky.c examples
	count=$(awk '/^    \$ / { print substr($0, 7) >(++n ".command"); next }
		     /^    / && $0 != "    ..." { print >(n ".shown") }
		     END { print n }' "$TUTORIAL"/tutorial.md)
	[ "$count" -ge 10 ] || fail "the tutorial has only $count commands"
	for number in $(seq "$count"); do
		follow "$number"
	done
	has "$(cat flaky.svg)" "</svg>"
}

quotes_its_source() {
	# shellcheck disable=SC2016
	has "$(cat "$TUTORIAL"/flaky.c)" \
		"$(sed -n '/^```c/,/^```$/p' "$TUTORIAL"/tutorial.md | sed '1d; $d')"
}

run_tests commands_do_as_shown quotes_its_source
