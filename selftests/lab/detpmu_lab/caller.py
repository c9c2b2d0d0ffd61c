# SPDX-License-Identifier: GPL-2.0
"""A command in the guest, joined to the caller's streams, terminal and signals."""
import errno
import math
import os
import signal
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .guest import INPUT_CHUNK, Frame, Guest
from .report import write_all

PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1,
             signal.SIGUSR2)
# timeout(1) sends its signal twice: to its child, and then to its group.
_SAME_SIGNAL_S = 0.1
# From SIGTERM at the end of --timeout to SIGKILL, and from that to giving the guest up.
_GRACE_S = 15
_OUTPUTS = {Frame.STDOUT: 1, Frame.STDERR: 2}


def _may_read() -> bool:
    """A job in the background would be stopped for using its terminal."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True


def _size() -> str:
    for fd in 1, 0, 2:
        with suppress(OSError):
            size = os.get_terminal_size(fd)
            return f"{size.lines}x{size.columns}"
    return "0x0"


def own_streams() -> str:
    """For guest/relay.c: each like this process's own."""
    # In a pipeline the terminal's modes are not for this process to change.
    terminal = "t" if os.isatty(0) and os.isatty(1) and _may_read() else "c"
    null = os.stat(os.devnull)
    kinds = (terminal if os.isatty(fd) else "n" if os.path.samestat(os.fstat(fd), null) else "p"
             for fd in range(3))
    return f"{''.join(kinds)}:{_size()}"


def shell_streams() -> str:
    return f"ttt:{_size()}" if os.isatty(0) else "ppp"


@contextmanager
def _raw_terminal(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    saved = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):       # it may have hung up
            termios.tcsetattr(0, termios.TCSADRAIN, saved)


@contextmanager
def catching(numbers: tuple[int, ...]) -> Iterator[int]:
    """Those signals and SIGWINCH do nothing but write their numbers to a pipe. Give its end."""
    reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(writer)
    saved: dict[int, Any] = {
        number: signal.signal(number, lambda _number, _frame: None)
        for number in (*numbers, signal.SIGWINCH) if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield reader
    finally:
        for number, handler in saved.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(-1)
        os.close(reader)
        os.close(writer)


class Caller:
    def __init__(self, guest: Guest, streams: str, signals: int) -> None:
        self.timed_out = False
        self.lost_output: OSError | None = None
        self._guest = guest
        self._raw = streams[0] == "t"
        self._signals = signals
        self._outputs = dict(_OUTPUTS)
        self._input_open = self._input_taken = streams[0] != "n"
        self._sent_at: dict[int, float] = {}

    def _kill(self, number: int) -> None:
        self._guest.send(Frame.SIGNAL, bytes([number]))

    def _pass_signal(self, number: int) -> None:
        now = time.monotonic()
        if number == signal.SIGWINCH:
            self._guest.send(Frame.SIZE, _size().encode())
        elif now - self._sent_at.get(number, -math.inf) > _SAME_SIGNAL_S:
            # Nobody outside can send SIGKILL to a command that does not heed SIGTERM.
            again = number == signal.SIGTERM and number in self._sent_at
            self._kill(signal.SIGKILL if again else number)
            self._sent_at[number] = now

    def _pass_input(self) -> None:
        try:
            data = os.read(0, INPUT_CHUNK)
        except BlockingIOError:
            return
        except OSError:     # a terminal that has hung up, or what nohup leaves
            data = b""
        self._guest.send(Frame.INPUT, data)
        self._input_open, self._input_taken = bool(data), False

    def _pass_output(self, kind: Frame, data: bytes) -> None:
        try:
            if kind in self._outputs:
                write_all(self._outputs[kind], data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO):     # the reader has gone
                self.lost_output = error
            del self._outputs[kind]
            self._guest.send(Frame.CLOSE, kind)

    def _serve_until(self, deadline: float) -> int | None:
        while True:
            for kind, payload in self._guest.frames():
                if kind == Frame.STATUS:
                    return payload[0]
                if kind == Frame.TAKEN:
                    self._input_taken = True
                else:
                    self._pass_output(kind, payload)
            if time.monotonic() >= deadline:
                return None
            reading = self._input_open and self._input_taken and _may_read()
            ready = self._guest.exchange(deadline, [self._signals, *[0] * reading])
            if self._signals in ready:
                for number in os.read(self._signals, 64):
                    self._pass_signal(number)
            if 0 in ready:
                self._pass_input()

    def serve(self, timeout: float, stop_gently: bool) -> int:
        """Return the command's status. One that is stopped gently leaves the guest running."""
        with _raw_terminal(self._raw):
            status = self._serve_until(time.monotonic() + timeout)
            self.timed_out = status is None
            for number in (signal.SIGTERM, signal.SIGKILL) * stop_gently:
                if status is None:
                    self._kill(number)
                    status = self._serve_until(time.monotonic() + _GRACE_S)
        if status is None:
            raise self._guest.timed_out("the command", timeout)
        return status
