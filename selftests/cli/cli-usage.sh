#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Help, bad usage and exit statuses.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

help_and_version() {
	run 0 detpmu --help
	has "$out" info check stat stop sample 125
	run 0 detpmu stop --help
	has "$out" --at --every --inexact --margin --json
	run 0 detpmu --version
	has "$out" "detpmu 0."
}

# An option must be in its command's section of the man page, or among those that are shared.
man_page_has_every_option() {
	local page=$DETPMU_LIBEXEC/cli/detpmu.1 commands command option
	commands=$(detpmu --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
	has "$commands" info explore
	for command in $commands; do
		awk -v own=".Ss $command" '/^\.S[hs]/ { on = $0 == own || /DESCRIPTION|SHARED/ }
			on && /^\.(It|Ss)/ { print $0 " " }' "$page" >section
		slurp section
		has "$text" ".Ss $command "
		for option in $(detpmu "$command" --help | grep -oE -e '--[a-z][a-z-]*'); do
			has "$text" " ${option#-} "
		done
	done
}

bad_usage() {
	refused "no command"
	refused '"frobnicate"' frobnicate
	refused '"extra"' info extra
	refused '"--bogus"' stat --bogus -- echo ran
	refused "no program" stat --
	refused "-o needs a value" stat -o
	refused '"fast"' stat --backend fast -- echo ran
	refused 'no event "bogus"' stat -e instructions,bogus -- echo ran
	has "$err" branches-taken r01c4
	refused '"wall"' stop --at 1 --clock wall -- echo ran
	refused "either" sample -- echo ran
	refused "--at" stop -- echo ran
	refused "either" stop --at 1 --every 2 -- echo ran
	refused "--count goes with" stop --at 1 --count 2 -- echo ran
	refused "give --count too" stop --every 1 --gdb -- echo ran
}

bad_numbers() {
	for list in 1,,2 -1 1e6 9223372036854775808 18446744073709551617; do
		refused "--at needs" stop --at "$list" -- echo ran
	done
	refused "--every needs" stop --every 0 -- echo ran
	refused "the limit is 100" sample --every 99 -- echo ran
	refused "the limit is 10us" sample --interval 9.9us -- echo ran
	refused "too long" sample --interval 3601s -- echo ran
	refused "--interval needs" sample --interval 50 -- echo ran
	refused "--margin needs" stop --at 1 --margin "" -- echo ran
}

program_missing() {
	run 127 detpmu stat -- no-such-program
	has "$err" '"no-such-program"'
	lacks "$err" "instructions in"
	: >plain
	run 126 detpmu stop --at 1 -- ./plain
	has "$err" '"./plain": Permission denied'
}

program_status() {
	run 1 detpmu stat -- loop
	run 134 detpmu stop --at 1 -- subject abort
}

report_unwritable() {
	refused "no/such/file" stat -o no/such/file -- echo ran
	refused "No space left" stat -o /dev/full -- loop 1
}

# A link leads to the helpers, but a copy that is alone must say what it lacks.
helpers_are_beside_it() {
	ln -s /usr/bin/detpmu link
	run 0 ./link explore --help
	has "$out" "Usage: detpmu explore"
	cp /usr/bin/detpmu copy
	run 125 ./copy explore --help
	has "$err" "cannot run $PWD/detpmu-explore" "beside it"
	run 125 ./copy stat -e bogus -- echo ran
	has "$err" "cannot run $PWD/detpmu-event"
}

run_tests help_and_version man_page_has_every_option bad_usage bad_numbers program_missing \
	program_status report_unwritable helpers_are_beside_it
