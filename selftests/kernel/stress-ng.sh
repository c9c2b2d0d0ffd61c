#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A million stops and half an hour of the test in stress.c, beside Debian's stress-ng.
export STRESS_STOPS="${STRESS_STOPS:-1000000}" STRESS_SECONDS="${STRESS_SECONDS:-1800}"

# Work, context switches, forks, page faults, signals, timers and wake-ups. Together they get about
# a third of the guest. The timer's default rate would leave an emulated CPU no time at all.
stress=$(realpath "${0%/*}/stress")
cd /tmp || exit
stress-ng --timeout 1d --metrics-brief \
	--cpu 1 --switch 1 --fork 1 --vm 1 --vm-bytes 32M --mmap 1 --mmap-bytes 4M --signal 1 \
	--timer 1 --timer-freq 100 --futex 1 2>stress-ng.log &
load=$!
sleep 3
if ! kill -0 $load || ! renice -n -15 -p $$; then
	cat stress-ng.log
	exit 1
fi

"$stress"
status=$?

if ! kill -INT $load || ! wait $load; then
	echo "# stress-ng did not last"
	status=1
fi
sed 's/^/# /' stress-ng.log
exit $status
