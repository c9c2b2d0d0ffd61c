# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
#
# For the tests that put whole programs through the scheduler. Such a script takes one argument,
# "branches", "direct" or "shared", to run on that clock or back end in place of auto's choice.
# shellcheck source=selftests/cli/lib.sh
. "$DETPMU_LIBEXEC/cli/lib.sh"

ask_clock=auto ask_backend=auto clock=instructions
if has_quirk rep-lost || has_quirk x87 || has_quirk irq-counts; then
	clock=branches backend=direct
	[ "$watchdog" = 0 ] || backend=shared
elif [ "$DETPMU_MACHINE" = kvm ]; then
	summary=$(detpmu run --json -- true 2>&1)
	field "$summary" clock && clock=$value
	field "$summary" backend && backend=$value
fi
case ${1-} in
branches) ask_clock=branches clock=branches ;;
direct | shared) ask_backend=$1 backend=$1 ;;
esac

before_each_test() {
	[ "$ask_backend" != direct ] || needs_pmu
}

# amount SMALL FULL: in $value, the second in a soak and otherwise the first.
amount() {
	if [ "${DETPMU_SOAK-}" = 1 ]; then
		value=$2
	else
		value=$1
	fi
}

# slices INSTRUCTIONS: set $quantum to about that long on this clock.
slices() {
	quantum=$1
	[ "$clock" = instructions ] || quantum=$(($1 / 6))
}

slices 3000
status_wanted=0
input=/dev/null

# Each of the next three leaves the program's output in "stdout" and $out, and the summary in $err.
scheduled() {
	local command="$1"
	shift
	run "$status_wanted" detpmu "$command" --json --backend "$ask_backend" "$@" <"$input"
	is "$err" "backend=$backend" "clock=$clock"
}

# seeded SEED SCHEDULE PROGRAM...
seeded() {
	local seed="$1" schedule="$2"
	shift 2
	scheduled run --seed "$seed" --clock "$ask_clock" --quantum "$quantum" -o "$schedule" \
		-- "$@"
}

# recorded SCHEDULE PROGRAM...: on the real-time timer, if $quantum is empty.
recorded() {
	local schedule="$1"
	shift
	scheduled record --clock "$ask_clock" ${quantum:+--quantum "$quantum"} -o "$schedule" \
		-- "$@"
}

# replays SCHEDULE OUTPUT
replays() {
	scheduled replay "$1"
	same "$out" "$2"
}

same_files() {
	cmp -s "$1" "$2" || fail "$1 and $2 differ: $(diff "$1" "$2" | grep -m 12 '^[-+]')"
}

# repeats SEED PROGRAM...: two runs give one schedule, "first", and one output.
repeats() {
	local seed="$1" before
	shift
	seeded "$seed" first "$@"
	before=$out
	seeded "$seed" again "$@"
	same_files first again
	same "$out" "$before"
}

# repeats_and_replays SEED PROGRAM...: a soak replays a recording as well.
repeats_and_replays() {
	repeats "$@"
	replays first "$out"
	shift
	if [ "${DETPMU_SOAK-}" = 1 ]; then
		recorded recording "$@"
		replays recording "$out"
	fi
}

# at_least KEY NUMBER: in the last summary.
at_least() {
	field "$err" "$1"
	[ "$value" -ge "$2" ] || fail "$1 is below $2 in: $err"
}

# has_threads NUMBER: at least so many, in the last summary. They are numbered from 2.
has_threads() {
	has "$err" "{\"thread\":$(($1 + 1)),"
}

# quietly TEXT: the last command gave no warning, and the program printed that.
quietly() {
	lacks "$err" warning
	has "$out" "$1"
}

# reproduces TEXT PROGRAM...: one seed gives one schedule, and a recording replays; ten times in
# a soak on intel. Each prints TEXT, and none warns. The program may write in the directory "made".
reproduces() {
	local wanted="$1" schedule before times=1
	shift
	for schedule in first again; do
		before=$out
		rm -rf made && mkdir made
		seeded "${DETPMU_SEED-1}" "$schedule" "$@"
		quietly "$wanted"
	done
	same_files first again
	same "$out" "$before"

	rm -rf made && mkdir made
	quantum='' recorded recording "$@"
	quietly "$wanted"
	before=$out
	[ "${DETPMU_SOAK-}+$DETPMU_MACHINE" != 1+intel ] || times=10
	while [ $((times -= 1)) -ge 0 ]; do
		replays recording "$before"
		quietly "$wanted"
	done
}
