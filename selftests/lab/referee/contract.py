# SPDX-License-Identifier: GPL-2.0
"""What vm promises its callers."""
import os
import pty
import random
import subprocess
import tempfile
import termios
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from detpmu_lab import host
from detpmu_lab.process import run

from . import GUEST, modules
from .harness import Case, Check, equal, output_of, vm, vm_command

_AWKWARD = ["", "a b", "it's", '"$HOME" `id` \\', "two\nlines", "--", "*", "é", "\udcff"]

_SESSION = r"""
printf '%s\0' "$@" >out/arguments
cat 'odd name'
tac 'odd name' >/dev/stderr
cat >out/stdin
./busy 1 && ./tool >out/tool
nsenter -S 1000 -G 1000 sh -c 'id -un >out/user'
echo "$DETPMU_MACHINE $(cat /proc/sys/kernel/nmi_watchdog)" >out/setup
for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu2/online; nproc; done >out/cpus
for turn in 1 2; do insmod trouble.ko && rmmod trouble && echo $turn; done >out/reloads
dmesg | grep -c 'no PMU driver' >out/nopmu
mkdir out/deep && cp 'odd name' out/deep/copy
sleep 1000 &
exit 42
"""


def _session() -> Iterator[Check]:
    data = random.Random(1).randbytes(300_000) + b"\r\n"
    with tempfile.TemporaryDirectory() as name:
        scratch, out = Path(name), Path(name) / "new/out"
        (scratch / "odd name").write_bytes(data)
        (scratch / "tool").write_text("#!/usr/bin/env sh\necho ran\n")
        (scratch / "tool").chmod(0o700)
        done = vm("-m", "nopmu", "--smp", "3", "--add", scratch / "odd name",
                  "--add", scratch / "tool", "--add", modules.build("trouble"),
                  "--cc", GUEST / "busy.c", "--out", out,
                  "--", "sh", "-c", _SESSION, "sh", *_AWKWARD, stdin=b"not for the guest")
        files = {str(file.relative_to(out)): file.read_bytes()
                 for file in out.rglob("*") if file.is_file()}
    yield equal("the status comes out, despite a background job", done.returncode, 42)
    yield equal("stdout is unmangled", done.stdout, data)
    yield equal("stderr is unmangled and apart", done.stderr,
                b"".join(line + b"\n" for line in reversed(data.split(b"\n")[:-1])))
    for check, file, expected in [
            ("arguments stay text", "arguments",
             b"".join(os.fsencode(word) + b"\0" for word in _AWKWARD)),
            ("stdin is empty", "stdin", b""),
            ("added scripts and compiled programs run", "tool", b"ran\n"),
            ("there is an unprivileged user", "user", b"user\n"),
            ("the machine is named, and with no PMU has no watchdog", "setup", b"nopmu 0\n"),
            ("CPUs go offline and online", "cpus", b"2\n3\n"),
            ("modules load and unload", "reloads", b"1\n2\n"),
            ("Linux finds no PMU on nopmu", "nopmu", b"1\n"),
            ("--out brings directories back", "deep/copy", data)]:
        yield equal(check, files.get(file), expected)


def _terminal() -> Iterator[Check]:
    master, slave = pty.openpty()
    before = termios.tcgetattr(slave)
    with subprocess.Popen(vm_command("--smp", "1"), stdin=slave, stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        for awaited, keys in [(b"# ", b"sh -c 'tty; exec sleep 1000'\r"), (b"/dev/pts/0", b"\x03"),
                              (b"# ", b"exit 7\r")]:
            seen = b""
            while awaited not in seen and (byte := shell.stdout.read(1)):
                seen += byte
            os.write(master, keys)
        shell.stdout.read()
    yield equal("^C reaches the guest's job, and exit its caller", shell.returncode, 7)
    yield equal("the terminal is restored", termios.tcgetattr(slave), before)
    os.close(master)
    os.close(slave)


def _piped_shell() -> Iterator[Check]:
    done = vm(stdin=b"n=0\n" + b"n=$((n + 1))\n" * 20_000 + b"echo $n; (exit 5)\n")
    yield equal("reads a long script to its end", (done.stdout, done.returncode), (b"20000\n", 5))


def _status(command: list[str], status: int) -> Iterator[Check]:
    yield equal(f"exits with {status}", vm("--", *command).returncode, status)


def _timeout() -> Iterator[Check]:
    done = vm("--timeout", "2", "--", "sh", "-c",
              "echo before; echo '<3>last words' >/dev/kmsg; sleep 1000")
    yield equal("exits with 124 and keeps the output", (done.returncode, done.stdout),
                (124, b"before\n"))
    yield Check("prints the log", b"last words" in done.stderr and b"timed out" in done.stderr,
                done.stderr)


def _trouble(command: str, *evidence: str) -> Iterator[Check]:
    done = vm("--add", modules.build("trouble"), "--", "sh", "-c", f"{command}; exit 0")
    log = done.stderr.decode(errors="replace")
    yield Check("fails the run and prints the log",
                done.returncode == 125 and all(text in log for text in evidence),
                f"{log}\nstatus {done.returncode}")


def _package() -> Iterator[Check]:
    yield equal("a program runs with its libraries",
                output_of("--pkg", "jq", "--", "jq", "-n", "6 * 7"), "42\n")


_OVER_HOST = r"""
./busy 1 && cat ../beside && echo "$PWD $WORD $DETPMU_MACHINE" && unshare --user --mount true
echo guest | tee ../beside ../outside changed new >/dev/null
mkdir deep && echo guest >deep/new
touch touched && rm removed
echo done >&2
exit 42
"""


def _host() -> Iterator[Check]:
    if host.architecture() != "amd64":
        done = vm("--host", "--", "true")
        yield Check("is refused on a host unlike the guest",
                    done.returncode == 125 and b"intel is x86_64" in done.stderr, done)
        return
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        here = scratch / "it's, here"
        here.mkdir()
        for file in "../beside", "changed", "touched", "removed":
            (here / file).write_text("host\n")
        run(["gcc", "-o", here / "busy", GUEST / "busy.c"])
        done = vm("--host", "--smp", "1", "--", "sh", "-c", _OVER_HOST, cwd=here,
                  env={"WORD": "$a 'b'"})
        (here / "busy").unlink()
        files = {str(file.relative_to(scratch)).removeprefix(f"{here.name}/"): file.read_text()
                 for file in scratch.rglob("*") if file.is_file()}
    yield equal("the host's programs run in the caller's directory and environment",
                (done.returncode, done.stdout.decode()), (42, f"host\n{here} $a 'b' intel\n"))
    yield equal("new files come back, and the host's stay as they were", files,
                {**dict.fromkeys(["beside", "changed", "touched", "removed"], "host\n"),
                 **dict.fromkeys(["new", "deep/new", "changed.guest"], "guest\n")})
    yield Check("says where a changed file went", b"changed.guest" in done.stderr, done.stderr)


def _refusals() -> Iterator[Check]:
    source = str(GUEST / "busy.c")
    for arguments, cause in [
            (["-m", "vax"], "choose from intel"),
            (["-k", "2.6"], "choose from 6.1"),
            (["--quirk", "x87"], "intel has no quirk 'x87'"),
            (["--quirk", "hybrid", "--smp", "1"], "--smp 2"),
            (["--no-quirk", "x87"], "intel has no quirk 'x87'"),
            (["--no-quirk", "noisy", "--quirk", "noisy"], "both name 'noisy'"),
            (["--kvm", "-m", "intel"], "--machine is for the lab's models"),
            (["--kvm", "--skid", "0"], "--skid is for the lab's models"),
            (["--smp", "0"], "not an integer from 1"),
            (["--smp", "99"], "takes up to 8"),
            (["--skid", "-1"], "not an integer from 0"),
            (["--seed", str(2**64)], "not an integer from 0"),
            (["--timeout", "nan"], "not a positive number"),
            (["--add", "/no/such/file"], "not a readable file"),
            (["--add", source, "--add", source], "would be called 'busy.c'"),
            (["--cc", __file__], "must end in .c"),
            (["--cc", str(GUEST / "trouble.c")], "trouble.c does not compile"),
            (["--pkg", "a;b"], "not the name of a Debian package"),
            (["--out", source], "needs a directory"),
            (["--host", "-m", "power9"], "power9 is ppc64le"),
            (["--host", "--pkg", "jq"], "--pkg does not go with --host"),
            (["--append", "x" * 2000], "too long"),
            (["--bogus"], "unrecognized")]:
        done = vm(*arguments, "--", "true")
        yield Check(f"{arguments[0]}: {cause}",
                    done.returncode == 125 and cause in done.stderr.decode() and not done.stdout,
                    done)
    done = vm("--", "true", env={"DETPMU_CACHE": "/a b"})
    yield Check("a cache that make cannot use", b"set DETPMU_CACHE" in done.stderr, done)


CASES = [
    Case("vm refusal", _refusals),
    Case("vm session", _session),
    Case("vm host", _host),
    Case("vm terminal", _terminal),
    Case("vm timeout", _timeout),
    Case("vm kernel warning",
         partial(_trouble, "insmod trouble.ko kind=warning", "WARNING:", "trouble_init")),
    Case("vm kernel lockup",
         partial(_trouble, "sysctl -q kernel.watchdog_thresh=1 kernel.nmi_watchdog=1; "
                           "insmod trouble.ko kind=lockup", "hard LOCKUP", "trouble_init")),
    Case("vm kernel oops", partial(_trouble, "insmod trouble.ko kind=oops", "NULL pointer"),
         soak_only=True),
    Case("vm power off", partial(_trouble, "poweroff -f", "stopped before"), soak_only=True),
    Case("vm piped shell", _piped_shell, soak_only=True),
    Case("vm missing command", partial(_status, ["absent"], 127), soak_only=True),
    Case("vm killed command", partial(_status, ["sh", "-c", "kill -9 $$"], 137), soak_only=True),
    Case("vm package", _package, soak_only=True),
]
