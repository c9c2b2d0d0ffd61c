#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Debian's larger runtimes and servers, as they are. Only a soak has their packages.
# shellcheck source=selftests/cli/sched-lib.sh
. "$DETPMU_LIBEXEC/cli/sched-lib.sh"

slices 1000000

python_asyncio() {
	# Python lists the script's directory, so the schedules must be elsewhere.
	mkdir source
	cat >source/script.py <<-'END'
		import asyncio, random, time
		async def serve(reader, writer):
		    writer.write((await reader.readline()).upper())
		    writer.close()
		async def ask(port, word):
		    await asyncio.sleep(random.random() / 100)
		    reader, writer = await asyncio.open_connection("127.0.0.1", port)
		    writer.write(word + b"\n")
		    return (await reader.read()).decode().strip()
		async def main():
		    server = await asyncio.start_server(serve, "127.0.0.1", 0)
		    port = server.sockets[0].getsockname()[1]
		    words = await asyncio.gather(*(ask(port, word) for word in (b"a", b"b", b"c")))
		    total = await asyncio.to_thread(sum, range(100))
		    print(*words, total, random.random(), time.time())
		asyncio.run(main())
	END
	# The first start leaves compiled modules, which would make the next run another.
	/usr/bin/python3 source/script.py >/dev/null
	reproduces "A B C 4950 " /usr/bin/python3 -B source/script.py
}

node_script() {
	cat >script.js <<-'END'
		const os = require("os");
		require("fs").promises.readFile(__filename).then(text => setTimeout(() =>
		    console.log(`${text.slice(0, 5)} ${6 * 7} ${Math.random()} ${Date.now()}`,
		        `${os.freemem()} ${os.cpus().length} ${os.loadavg()} ${os.uptime()}`,
		        `${process.memoryUsage().rss}`), 10));
	END
	reproduces "const 42 " /usr/bin/node script.js
}

redis_with_a_client() {
	cat >script <<-'END'
		redis-server --port 7777 --save "" --logfile /dev/null &
		until redis-cli -p 7777 ping >/dev/null 2>&1; do sleep 0.1; done
		printf 'set n 41\nincr n\nsadd s a b c d\nspop s\ninfo\nshutdown\n' |
			redis-cli -p 7777
		wait
	END
	reproduces "OK
42
4" sh script
}

go_program() {
	seq 3000 >lines
	reproduces "2999" sh -c "exec /usr/bin/fzf --filter 2999 <lines"
}

java_program() {
	local java
	for java in /usr/lib/jvm/java-*-openjdk-*/bin/java; do :; done
	echo text >file
	# The first start leaves a directory in /tmp, which would make the next run another.
	"$java" -version 2>/dev/null
	reproduces "adding: file" "$java" -m jdk.jartool/sun.tools.jar.Main -cvf made/file.jar file
}

run_tests python_asyncio node_script redis_with_a_client go_program java_program
