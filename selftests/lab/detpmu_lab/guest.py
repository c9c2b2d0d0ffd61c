# SPDX-License-Identifier: GPL-2.0
"""A running guest: QEMU, the kernel's console, and the port that guest/relay.c writes to."""
import enum
import os
import re
import select
import socket
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from .monitor import Monitor
from .process import Command
from .report import EXIT_TIMEOUT, LabError

_HEADER = struct.Struct(">cH")
INPUT_CHUNK = 32768
_POLL_S = 0.5
_LOG_LINES = 200

# Most troubles also panic the kernel, which ends QEMU.
KERNEL_ARGS = "panic=-1 oops=panic panic_on_warn=1 softlockup_panic=1 printk.time=1"
_TROUBLE = re.compile(
    r"^\[[ \d.]+\] ((?:WARNING:|BUG:|Oops|kernel BUG|Kernel panic|watchdog: BUG"
    r"|.*Watchdog detected hard LOCKUP|rcu: INFO: .* stall|INFO: task .* blocked"
    r"|unchecked MSR access|Uhhuh\. NMI received"
    r"|\[ BUG:|ODEBUG:).*)", re.MULTILINE)


class Frame(bytes, enum.Enum):
    """The kinds of frame. guest/relay.c says what each holds."""

    STDOUT, STDERR, STATUS, TAKEN = b"O", b"E", b"X", b"A"
    INPUT, SIGNAL, SIZE, CLOSE, RESUMED = b"I", b"S", b"W", b"C", b"R"


class Guest:
    def __init__(self, port: socket.socket, monitor: Monitor, scratch: Path) -> None:
        self.monitor = monitor
        self._port = port
        self._scratch = scratch
        self._received = b""
        self._to_send = b""
        self._checked = time.monotonic()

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

    def frames(self) -> Iterator[tuple[Frame, bytes]]:
        """Those that have come."""
        while len(self._received) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._received)
            end = _HEADER.size + length
            if len(self._received) < end:
                return
            payload, self._received = self._received[_HEADER.size:end], self._received[end:]
            if kind == Frame.STATUS:
                self.check_kernel()
            yield Frame(kind), payload

    def send(self, kind: Frame, payload: bytes) -> None:
        """Queue a frame for exchange()."""
        self._to_send += _HEADER.pack(kind, len(payload)) + payload

    def exchange(self, deadline: float, others: Sequence[int] = ()) -> list[int]:
        """Wait briefly for the port to move, or for others to be readable. Return those."""
        now = time.monotonic()
        if now - self._checked >= _POLL_S:
            self._checked = now
            self.check_kernel()
        port = self._port.fileno()
        readable, writable, _ = select.select([port, *others], [port] if self._to_send else [], [],
                                              max(0, min(_POLL_S, deadline - now)))
        if port in readable:
            self._receive()
        elif writable:
            sent = self._port.send(self._to_send, socket.MSG_DONTWAIT)
            self._to_send = self._to_send[sent:]
        return [fd for fd in readable if fd != port]

    def timed_out(self, name: str, timeout: float) -> LabError:
        return LabError(f"{name} timed out after {timeout:g} s", self.log(), EXIT_TIMEOUT)

    def step(self, name: str, timeout: float, stdout: IO[bytes], stderr: IO[bytes]) -> int:
        """Serve the next command that guest/init relays with no input, and return its status."""
        deadline = time.monotonic() + timeout
        while True:
            for kind, payload in self.frames():
                if kind == Frame.STATUS:
                    return payload[0]
                stream = {Frame.STDOUT: stdout, Frame.STDERR: stderr}[kind]
                stream.write(payload)
                stream.flush()
            if time.monotonic() >= deadline:
                raise self.timed_out(name, timeout)
            self.exchange(deadline)

    def send_job(self, script: bytes) -> None:
        for start in range(0, len(script), INPUT_CHUNK):
            self.send(Frame.INPUT, script[start:start + INPUT_CHUNK])
        self.send(Frame.INPUT, b"")

    def send_present(self) -> None:
        """What a guest from a snapshot lacks: the date, and random numbers of its own."""
        self.send(Frame.RESUMED, f"{time.time_ns()} {os.urandom(32).hex()}".encode())


@contextmanager
def start(qemu: Command, scratch: Path) -> Iterator[Guest]:
    """QEMU has a session of its own, so that Ctrl-C reaches only this process."""
    port, their_port = socket.socketpair()
    control, their_control = socket.socketpair()
    command = ["setpriv", "--pdeathsig", "KILL", *qemu,
               "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
               "-serial", "file:console", "-chardev", f"socket,id=lab,fd={their_port.fileno()}",
               "-device", "virtio-serial-pci,max_ports=2", "-device", "virtserialport,chardev=lab",
               "-chardev", f"socket,id=control,fd={their_control.fileno()}",
               "-mon", "control,mode=control"]
    with port, their_port, control, their_control, open(scratch / "qemu", "wb") as log, \
            subprocess.Popen(command, cwd=scratch, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                             pass_fds=[their_port.fileno(), their_control.fileno()],
                             start_new_session=True) as process:
        try:
            their_port.close()
            their_control.close()
            yield Guest(port, Monitor(control), scratch)
        finally:
            process.kill()
