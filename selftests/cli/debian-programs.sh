#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Debian's own threaded programs, as they are.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

slices 300000

# holds THREADS PROGRAM...: it makes that many, repeats, and replays from a recording. The output
# may be large or binary, so the program is to leave it in the file "result".
holds() {
	local threads="$1"
	shift
	rm -f result
	seeded "${DETPMU_SEED-1}" first "$@"
	has_threads "$threads"
	at_least preempted 1
	mv result result.first
	seeded "${DETPMU_SEED-1}" again "$@"
	same_files first again
	same_files result.first result
	rm result

	quantum=
	recorded recording "$@"
	mv result result.recorded
	run 0 detpmu replay --backend "$ask_backend" --keep kept recording
	mv "kept$PWD/result" result
	same_files result.recorded result
}

# compresses THREADS BYTES PROGRAM OPTION...: the shell only redirects, and becomes the program.
compresses() {
	local threads="$1"
	yes "$(seq 300)" | head -c "$2" >text
	shift 2
	holds "$threads" sh -c 'exec "$@" -c text >result' sh "$@"
	"$1" -dc <result >restored
	same_files text restored
}

pigz_compresses() {
	compresses 6 160000 /usr/bin/pigz -p4 -1 -b32
}

zstd_compresses() {
	compresses 5 2100000 /usr/bin/zstd -T4 -1 -B512K
}

xz_compresses() {
	compresses 3 66000 /usr/bin/xz -T4 -0 --block-size=16K
}

# sort starts a thread only for 128 Ki lines, and four for twice as many.
sort_sorts() {
	local lines threads
	amount 131072 262144
	lines=$value
	threads=$((lines / 65536))
	seq 1000000 $((1000000 + lines - 1)) >sorted
	tac sorted >text
	slices 3000000
	holds $threads /usr/bin/sort --parallel=4 -S 100M -o result text
	same_files sorted result
}

shell_pipeline() {
	slices 30000
	holds 5 /bin/dash -c 'seq 2000 | tr 1 2 | uniq | wc -l >result'
	slurp result
	same "$text" "$(seq 2000 | tr 1 2 | uniq | wc -l)"
}

make_in_parallel() {
	# make lists its directory, so the schedules must be elsewhere.
	mkdir project
	cat >project/Makefile <<-'END'
		.RECIPEPREFIX = >
		parts = a b c d e
		.PHONY: all $(parts)
		all: $(parts)
		> @echo all >>../result
		$(parts):
		> @echo $@ >>../result
	END
	slices 30000
	holds 7 /usr/bin/make -rsj4 -C project
	same "$(head -n 5 result | sort | tr -d '\n') $(tail -n 1 result)" "abcde all"
}

# Threads take the interpreter's lock from one another after a timeout.
python_threads() {
	cat >script.py <<-'END'
		import _thread, sys
		sys.setswitchinterval(1e-4)
		order = []
		def work(name, done):
		    for i in range(1000):
		        if order[-1:] != [name]:
		            order.append(name)
		    done.release()
		locks = [_thread.allocate_lock() for name in "abc"]
		for name, lock in zip("abc", locks):
		    lock.acquire()
		    _thread.start_new_thread(work, (name, lock))
		for lock in locks:
		    lock.acquire()
		with open("result", "w") as result:
		    print("".join(order), hash("seeded"), id(order), file=result)
	END
	# The first start leaves compiled modules, which would make the next run another.
	/usr/bin/python3 -Sc pass
	holds 4 /usr/bin/python3 -BS script.py
	slurp result.first
	has "${text%% *}" a b c
	text=${text%% *}
	[ ${#text} -gt 3 ] || fail "the threads did not take turns: $text"
}

address_sanitizer() {
	slices 1000000
	reproduces hello hello-address
}

thread_sanitizer() {
	slices 1000000
	reproduces hello hello-thread
}

git_commits() {
	cat >script <<-'END'
		set -e
		cd made
		git init -q -b main --template=
		echo text >file
		git add file
		git -c user.name=A -c user.email=a@example.org commit -qm First
		git log --format='%s %H %ad'
	END
	slices 1000000
	reproduces "First " sh script
}

random_device() {
	slices 1000000
	reproduces " " random-device
}

run_tests pigz_compresses zstd_compresses xz_compresses sort_sorts shell_pipeline \
	make_in_parallel python_threads address_sanitizer thread_sanitizer git_commits random_device
