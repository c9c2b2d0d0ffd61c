# SPDX-License-Identifier: MIT
"""Starting a program, and running its threads to exact positions."""
from __future__ import annotations

import ctypes
import errno
import os
import select
import signal
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from ctypes import byref
from dataclasses import dataclass
from typing import Protocol, Union

from . import _abi
from ._library import (Resource, StrPath, check, command, integer, lib, number_of, seconds,
                       sized, string, strings, variables)
from .errors import Overshoot, Timeout, UsageError
from .state import Registers, Stop, changed_registers, check_transfer, read_memory, stop_of


class _HasFileno(Protocol):
    def fileno(self) -> int: ...


File = Union[int, _HasFileno, None]


@dataclass(frozen=True)
class Info:
    """What the module says of this machine."""

    pmu: str
    model: str
    counters: int
    events: tuple[str, ...]
    exact_events: tuple[str, ...]
    """Those that should be exact; calibration has the last word."""


def info() -> Info:
    """Describe the machine, and reserve nothing."""
    def events(bits: int) -> tuple[str, ...]:
        return tuple(lib.event_name(n).decode() for n in range(_abi.NR_EVENTS) if bits >> n & 1)

    raw = sized(_abi.Info)
    check(lib.get_info(byref(raw)), "open /dev/detpmu")
    return Info(raw.pmu.decode(), raw.model.decode(), raw.counters, events(raw.events),
                events(raw.exact_events))


def event_names(events: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(events.split(",") if isinstance(events, str) else events))
    integer("the number of events", len(names), most=_abi.MAX_EVENTS)
    return names


def _group(events: Sequence[str]) -> _abi.Group:
    group = sized(_abi.Group, count=len(events))
    for name, event in zip(events, group.events):
        if lib.event_parse(string(name), len(string(name)), byref(event)):
            known = ", ".join(lib.event_name(n).decode() for n in range(_abi.NR_EVENTS))
            raise UsageError(f"there is no event {name!r}; take {known}, or a code such as r01c4")
    return group


def _descriptor(file: File) -> int:
    if file is None:
        return -1
    return integer("a descriptor", file if isinstance(file, int) else file.fileno(), most=2**31 - 1)


def _reap(pid: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


class Session(Resource):
    """A calibrated back end. Opening one takes milliseconds, so keep it for many launches.

    backend is "auto", "direct", "shared" or "step"; clock is "instructions", "branches" or "auto".
    Each thread counts `events` beside its clock.
    """

    def __init__(self, backend: str = "auto", clock: str = "instructions",
                 events: Sequence[str] = ()) -> None:
        super().__init__()
        self.events = event_names(events)
        group = _group(self.events)
        number = number_of("clock", clock, (*_abi.CLOCKS, "auto"))
        config = sized(_abi.Config, backend=number_of("backend", backend, _abi.BACKENDS),
                       clock=_abi.CLOCK_AUTO if clock == "auto" else number,
                       group=ctypes.addressof(group) if self.events else None)
        with self._opening() as stack:
            self._handle = ctypes.c_void_p()
            stack.callback(lib.session_close, self._handle)
            result = lib.session_open_config(byref(config), byref(self._handle))
            refused = [name for name, event in zip(self.events, group.events) if event.status]
            check(result, f"count {', '.join(refused)}" if refused else "open a session")
            self.backend: str = _abi.BACKENDS[lib.session_backend(self._handle)]
            self.clock: str = _abi.CLOCKS[lib.session_clock(self._handle)]
            if lib.session_fallback(self._handle):
                warnings.warn('no usable PMU, so each instruction is stepped, which is slow; '
                              '"detpmu info" says why', RuntimeWarning, stacklevel=2)

    @property
    def margin(self) -> int:
        """How many ticks before a target the interrupt is aimed. It can be raised, not lowered."""
        self._check_open()
        profile = sized(_abi.Profile)
        check(lib.session_profile(self._handle, byref(profile)), "read the margin")
        return int(profile.margin)

    @margin.setter
    def margin(self, ticks: int) -> None:
        self._check_open()
        check(lib.session_widen(self._handle, integer("margin", ticks, most=2**32 - 1)),
              "raise the margin")

    def launch(self, argv: Sequence[StrPath], *, env: Mapping[str, str] | None = None,
               cwd: StrPath | None = None, stdin: File = None, stdout: File = None,
               stderr: File = None, follow: bool = False, randomize: bool = False) -> Thread:
        """Start a program, and return its first thread, which stands at position 0.

        The threads and processes that it makes run free, unless `follow` is set: then each is a
        "cloned" stop, after which it is the thread's `child`. The address layout is the same in
        each run, unless `randomize` is set.
        """
        self._check_open()
        words = command(argv)
        request = sized(
            _abi.Launch, argv=strings(words), directory=None if cwd is None else string(cwd),
            envp=None if env is None else strings(variables(env)),
            stdio=(ctypes.c_int32 * 3)(*map(_descriptor, (stdin, stdout, stderr))),
            flags=_abi.THREAD_KILL_ON_CLOSE | _abi.LAUNCH_RESET_SIGNALS
            | (0 if randomize else _abi.LAUNCH_FIXED_LAYOUT))
        handle = ctypes.c_void_p()
        result = lib.launch(self._handle, byref(request), byref(handle))
        if request.exec_error:
            raise OSError(request.exec_error, os.strerror(request.exec_error), words[0])
        check(result, f"start {words[0]}")
        return Thread(handle, self.events, follow, request.pid)


class Thread(Resource):
    """A thread under control, from launch(). Closing it kills its process, unless detached."""

    def __init__(self, handle: ctypes.c_void_p, events: Sequence[str], follow: bool,
                 process: int | None = None, family: ExitStack | None = None) -> None:
        super().__init__()
        self._family = family or self._stack    # the launched thread's, which holds all others
        self._reaping = self._stack.enter_context(ExitStack())
        if process:
            self._reaping.callback(_reap, process)
        self._stack.callback(lib.thread_close, handle)
        self._handle, self._events, self._follow = handle, events, follow
        self._page = _abi.State.from_address(lib.thread_state(handle))
        self._request = sized(_abi.Run)
        self._request.target.count = _abi.FOREVER
        self.child: Thread | None = None
        """With `follow`: the thread of the last "cloned" stop. It lasts as the first does."""

    @property
    def _state(self) -> _abi.State:
        self._check_open()
        return self._page

    @property
    def pid(self) -> int:
        return int(self._state.pid)

    @property
    def tid(self) -> int:
        return int(self._state.tid)

    @property
    def stop(self) -> Stop:
        """Its last stop."""
        return stop_of(self._state, self._events)

    def fileno(self) -> int:
        """For select(): readable when wait() would not block."""
        self._check_open()
        return int(lib.thread_fd(self._handle))

    def run(self, until: int | None = None, *, by: int | None = None, margin: int | None = None,
            timeout: float | None = None) -> Stop:
        """Run to position `until`, or on `by` so many ticks, or with neither to the end.

        An exit or an exec stops it sooner. Raises Overshoot if it has gone past. After Timeout or
        KeyboardInterrupt it is still running: go on with wait() or interrupt().
        """
        deadline = _deadline(timeout)
        return self._conclude(self._resume(self._aim(until, by, margin), deadline), deadline)

    def start(self, until: int | None = None, *, by: int | None = None,
              margin: int | None = None) -> None:
        """As run(), but return at once, and leave the stop to wait()."""
        request = self._aim(until, by, margin)
        request.flags |= _abi.RUN_NOWAIT
        check(self._resume(request, None), "run the thread")
        request.flags &= ~_abi.RUN_NOWAIT

    def step(self) -> Stop:
        """Run one instruction, on either clock."""
        request = sized(_abi.Run, flags=_abi.RUN_STEP)
        request.target.clock = self._state.position.clock
        return self._conclude(self._resume(request, None), None)

    def wait(self, timeout: float | None = None) -> Stop:
        """Wait for the next stop. A thread that is not running gives its last."""
        self._check_open()
        return self._conclude(-errno.EINTR, _deadline(timeout))

    def interrupt(self, timeout: float | None = None) -> Stop:
        """Stop a running thread as soon as can be. One in a system call stops when that ends."""
        if not self._is_ready(0):
            lib.thread_interrupt(self._handle)
        return self.wait(timeout)

    def signal(self, number: int) -> None:
        """Queue a signal, which it takes before its next instruction."""
        self._check_open()
        check(lib.thread_signal(self._handle, integer("the signal", number, 1, signal.NSIG - 1)),
              "send the signal")

    def detach(self) -> None:
        """Let it run free. A launched program is then the caller's to os.waitpid() for."""
        self._check_open()
        check(lib.thread_detach(self._handle), "detach the thread")
        self._reaping.pop_all()

    @property
    def regs(self) -> Registers:
        """Its registers at its last stop."""
        stop = self.stop
        if stop.regs is None:
            raise UsageError(f'a thread has no registers at a stop that is "{stop.reason}"')
        return stop.regs

    def set_regs(self, **values: int) -> None:
        """Change some registers, as in set_regs(pc=0x401000, rax=1)."""
        regs = changed_registers(self._state.regs, values)
        check(lib.thread_set_regs(self._handle, byref(regs)), "set the registers")

    def read(self, address: int, size: int) -> bytes:
        """Return just so many bytes of its memory."""
        self._check_open()
        return read_memory(self._handle, address, size)

    def write(self, address: int, data: bytes, *, patch: bool = False) -> None:
        """Write to its memory; with `patch`, even to its code."""
        self._check_open()
        address, data = integer("address", address, most=2**64 - 1), bytes(memoryview(data))
        function = lib.thread_patch if patch else lib.thread_write
        check_transfer(function(self._handle, address, data, len(data)), "write", address,
                       len(data))

    def _aim(self, until: int | None, by: int | None, margin: int | None) -> _abi.Run:
        here = self._state.position
        if by is not None and until is not None:
            raise UsageError("give until or by, not both")
        if by is not None:
            until = here.count + integer("by", by, 1)
        request = sized(_abi.Run)
        request.target.clock = here.clock
        request.target.count = _abi.FOREVER if until is None else integer("until", until)
        if margin is not None:
            request.flags, request.margin = _abi.RUN_MARGIN, integer("margin", margin)
        return request

    def _resume(self, request: _abi.Run, deadline: float | None) -> int:
        request.timeout_ns = 0 if deadline is None else \
            min(max(int((deadline - time.monotonic()) * 1e9), 1), _abi.MAX_COUNT)
        result = int(lib.thread_run(self._handle, byref(request)))
        if result >= 0 or -result in (errno.EINTR, errno.ETIME):
            self._request = request
        return result

    def _is_ready(self, timeout: float) -> bool:
        poll = select.poll()
        poll.register(self, select.POLLIN)
        return bool(poll.poll(min(max(timeout, 0) * 1000, 2**31 - 1)))

    def _await(self, result: int, deadline: float | None) -> Stop:
        while result == -errno.EINTR:
            in_time = deadline is None or self._is_ready(deadline - time.monotonic())
            result = lib.thread_wait(self._handle) if in_time else -errno.ETIME
        if result == -errno.ETIME:
            raise Timeout("the thread has not stopped in time; wait() for it, or interrupt() it")
        check(result, "run the thread")
        return self.stop

    def _conclude(self, result: int, deadline: float | None) -> Stop:
        while True:
            stop = self._await(result, deadline)
            if stop.reason == "cloned":
                self._take_child()
            self._check_target(stop)
            if stop.reason != "cloned" or self._follow:
                return stop
            result = self._resume(self._request, deadline)

    def _take_child(self) -> None:
        handle = ctypes.c_void_p()
        result = lib.thread_child(self._handle, byref(handle))
        if result == -errno.ECHILD:     # this stop has been seen before
            return
        check(result, "take over a new thread")
        child = Thread(handle, self._events, self._follow, family=self._family)
        if self._follow:
            self.child = self._family.enter_context(child)
            child.wait()
            return
        with child:
            if child.wait().reason == "started":
                child.detach()

    def _check_target(self, stop: Stop) -> None:
        """A late interrupt can also let it run on into a clone, an exec or its exit."""
        request = self._request
        target = request.target.count
        reached = {"cloned": stop.count + 1, "exited": stop.count,
                   "exec": self._page.u.exec.previous.count}.get(stop.reason, 0)
        if stop.reason == "overshoot" or (reached > target and not request.flags & _abi.RUN_STEP):
            raise Overshoot(f"the thread was to stop at {target}, but the interrupt came too late; "
                            "run the program again with a larger margin", stop)


def _deadline(timeout: float | None) -> float | None:
    return None if timeout is None else time.monotonic() + seconds("timeout", timeout)


def launch(argv: Sequence[StrPath], *, env: Mapping[str, str] | None = None,
           cwd: StrPath | None = None, stdin: File = None, stdout: File = None, stderr: File = None,
           follow: bool = False, randomize: bool = False, backend: str = "auto",
           clock: str = "instructions", events: Sequence[str] = ()) -> Thread:
    """Session.launch(), in a session that lasts as long as the thread."""
    with Session(backend, clock, events) as session:
        return session.launch(argv, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr,
                              follow=follow, randomize=randomize)
