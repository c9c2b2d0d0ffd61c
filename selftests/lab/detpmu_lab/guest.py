# SPDX-License-Identifier: GPL-2.0
"""A running guest: QEMU, the kernel's console, and the port that guest/relay.c writes to."""
import re
import select
import socket
import struct
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from .process import Command
from .report import EXIT_TIMEOUT, LabError

_HEADER = struct.Struct(">cH")
_STDOUT, _STDERR, _STATUS, _INPUT = b"O", b"E", b"X", b"I"
_INPUT_CHUNK = 4096
_POLL_S = 0.5
_LOG_LINES = 200

# Most troubles also panic the kernel, which ends QEMU.
KERNEL_ARGS = "panic=-1 oops=panic panic_on_warn=1 softlockup_panic=1 printk.time=1"
_TROUBLE = re.compile(
    r"^\[[ \d.]+\] ((?:WARNING:|BUG:|Oops|kernel BUG|Kernel panic|watchdog: BUG"
    r"|.*Watchdog detected hard LOCKUP|rcu: INFO: .* stall|INFO: task .* blocked"
    r"|unchecked MSR access|Uhhuh\. NMI received"
    r"|\[ BUG:|ODEBUG:).*)", re.MULTILINE)


class Guest:
    def __init__(self, port: socket.socket, scratch: Path) -> None:
        self._port = port
        self._scratch = scratch
        self._received = b""
        self._to_send = b""

    def _log(self, name: str) -> str:
        file = self._scratch / name
        return file.read_text(errors="replace") if file.exists() else ""

    def log(self) -> str:
        """The end of what the kernel and QEMU have said."""
        return "\n".join((self._log("console") + self._log("qemu")).splitlines()[-_LOG_LINES:])

    def check_kernel(self) -> None:
        # QEMU then only pauses the guest.
        if re.search(r"^KVM(?: internal error|: entry failed)", self._log("qemu"), re.MULTILINE):
            raise LabError("this host's KVM cannot run the guest; if the host is itself a guest, "
                           "it needs nested virtualisation", self.log())
        if _TROUBLE.search(self._log("console")):
            time.sleep(2 * _POLL_S)     # let it finish its report
            trouble = _TROUBLE.findall(self._log("console"))[0]
            raise LabError(f"the guest's kernel failed: {trouble}", self.log())

    def _receive(self) -> None:
        try:
            data = self._port.recv(1 << 16)
        except ConnectionResetError:
            data = b""
        if not data:
            self.check_kernel()
            raise LabError("the guest stopped before its command ended", self.log())
        self._received += data

    def _frames(self) -> Iterator[tuple[bytes, bytes]]:
        while len(self._received) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._received)
            end = _HEADER.size + length
            if len(self._received) < end:
                return
            payload, self._received = self._received[_HEADER.size:end], self._received[end:]
            yield kind, payload

    def _exchange(self, stdin: IO[bytes] | None, wait: float) -> IO[bytes] | None:
        """Wait for something to move. Return stdin until it has ended."""
        sources = [self._port, *([stdin] if stdin and not self._to_send else [])]
        readable, writable, _ = select.select(sources, [self._port] if self._to_send else [], [],
                                              wait)
        if self._port in readable:
            self._receive()
        elif writable:
            self._to_send = self._to_send[self._port.send(self._to_send):]
        if stdin and stdin in readable:
            data = stdin.read(_INPUT_CHUNK)
            self._to_send = _HEADER.pack(_INPUT, len(data)) + data
            return stdin if data else None
        return stdin

    def step(self, name: str, timeout: float, stdout: IO[bytes], stderr: IO[bytes],
             stdin: IO[bytes] | None = None) -> int:
        """Serve the next command that guest/init relays, and return its status."""
        checked = time.monotonic()
        deadline = checked + timeout
        while True:
            for kind, payload in self._frames():
                if kind == _STATUS:
                    self.check_kernel()
                    return payload[0]
                stream = {_STDOUT: stdout, _STDERR: stderr}[kind]
                stream.write(payload)
                stream.flush()
            now = time.monotonic()
            if now - checked >= _POLL_S:
                checked = now
                self.check_kernel()
            if now >= deadline:
                raise LabError(f"{name} timed out after {timeout:g} s", self.log(), EXIT_TIMEOUT)
            stdin = self._exchange(stdin, min(_POLL_S, deadline - now))


@contextmanager
def boot(qemu: Command, scratch: Path) -> Iterator[Guest]:
    ours, theirs = socket.socketpair()
    command = ["setpriv", "--pdeathsig", "KILL", *qemu,
               "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
               "-serial", "file:console", "-chardev", f"socket,id=lab,fd={theirs.fileno()}",
               "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=lab"]
    with ours, theirs, open(scratch / "qemu", "wb") as log, subprocess.Popen(
            command, cwd=scratch, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            pass_fds=[theirs.fileno()]) as process:
        try:
            theirs.close()
            yield Guest(ours, scratch)
        finally:
            process.kill()
