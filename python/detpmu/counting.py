# SPDX-License-Identifier: MIT
"""Counting and sampling a whole program, and the calling thread's own counters."""
from __future__ import annotations

import ctypes
import importlib
import os
import select
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import byref
from dataclasses import dataclass
from typing import Any, overload

from . import _abi
from ._library import Resource, StrPath, check, doubt_names, integer, lib, seconds, sized, string
from .control import File, Session, Thread, event_names
from .errors import Inexact, InexactWarning, UsageError
from .state import events_of, since_of

_RING_SAMPLES = 16384


@dataclass(frozen=True, eq=False)
class Counts(Mapping[str, int]):
    """Each event's count, by its name."""

    events: dict[str, int]
    exact: frozenset[str]
    """The events whose counts are exact. Cycles and misses never are."""
    doubts: tuple[str, ...]
    threads: int = 1
    returncode: int | None = None

    def __getitem__(self, event: str) -> int:
        return self.events[event]

    def __iter__(self) -> Iterator[str]:
        return iter(self.events)

    def __len__(self) -> int:
        return len(self.events)


class _Tally:
    """The sum over threads that have ended."""

    def __init__(self, events: Sequence[str]) -> None:
        self.sums = dict.fromkeys(events, 0)
        self.exact = set(events)
        self.doubts: set[str] = set()
        self.threads = 0

    def add(self, values: _abi.Values) -> None:
        self.threads += 1
        for index, (name, value) in enumerate(events_of(values, list(self.sums)).items()):
            if value is None:
                raise Inexact(f"the counter of {name} was taken away; end other users of the PMU")
            self.sums[name] += value
            if not values.exact >> index & 1:
                self.exact.discard(name)

    def counts(self, returncode: int | None) -> Counts:
        doubts = tuple(sorted(self.doubts))
        if doubts:
            warnings.warn(f"the counts are in doubt: {', '.join(doubts)}", InexactWarning,
                          stacklevel=4)
        return Counts(self.sums, frozenset(() if doubts else self.exact), doubts, self.threads,
                      returncode)


def _run_all(session: Session, first: Thread, drain: Callable[[], None] | None = None) -> Counts:
    """Run every thread and process of a program to its end, all at once."""
    tally, poll, pid = _Tally(session.events), select.poll(), first.pid
    running: dict[int, Thread] = {}

    def go_on(thread: Thread) -> None:
        stop = thread.stop
        tally.doubts.update(stop.doubts)
        if stop.reason == "exec":
            tally.doubts.update(doubt_names(thread._state.u.exec.doubts))
        elif stop.reason == "detached":
            tally.doubts.add("detached")
        if stop.reason not in ("exited", "detached"):
            running[thread.fileno()] = thread
            poll.register(thread, select.POLLIN)
            thread.start()
            return
        tally.add(thread._state.values)
        if thread is not first:
            thread.close()

    if drain:
        poll.register(lib.session_fd(session._handle), select.POLLIN)
    go_on(first)
    while running:
        for thread in [running.pop(fd) for fd, _ in poll.poll() if fd in running]:
            poll.unregister(thread)
            if thread.wait().reason == "cloned" and thread.child:
                go_on(thread.child)
            go_on(thread)
        if drain:
            drain()
    ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert ended
    return tally.counts(ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)


def count(argv: Sequence[StrPath], events: Sequence[str] = ("instructions",), *,
          env: Mapping[str, str] | None = None, cwd: StrPath | None = None, stdin: File = None,
          stdout: File = None, stderr: File = None, backend: str = "auto") -> Counts:
    """Run a program to its end, and count events in user mode over all its threads and children.

    They are counted together or not at all, so too many for the PMU are a CallError.
    """
    if not events:
        raise UsageError("name at least one event, such as instructions")
    with Session(backend, events=events) as session, \
            session.launch(argv, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr,
                           follow=True) as first:
        return _run_all(session, first)


@dataclass(frozen=True)
class Sample:
    """Where one thread was."""

    count: int
    since: int | None
    pc: int
    time_ns: int
    """CLOCK_MONOTONIC."""
    tid: int
    pid: int
    exact: bool
    """It has no doubt, and no late interrupt has moved it."""
    events: dict[str, int | None]


class Samples(Sequence[Sample]):
    """Samples in the order of their taking, kept in the module's own layout.

    numpy.asarray() of this is a structured array over that memory, with no copy. Its fields are
    count, since, pc, time_ns, tid, pid, flags, doubts, and one for each event.
    """

    def __init__(self, data: bytearray, totals: Counts, lost: int) -> None:
        self._records = (_abi.Sample * (len(data) // ctypes.sizeof(_abi.Sample))).from_buffer(data)
        self._data = data
        self.totals = totals
        """The counts of the whole run, and its returncode."""
        self.lost = lost
        """Samples that are missing, since they came too fast."""

    def __len__(self) -> int:
        return len(self._records)

    @overload
    def __getitem__(self, index: int) -> Sample: ...

    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...

    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self[n] for n in range(len(self))[index]]
        raw = self._records[index]
        return Sample(raw.position.count, since_of(raw.position), raw.pc, raw.time_ns, raw.own_tid,
                      raw.own_pid, not raw.doubts and not raw.flags & _abi.SAMPLE_OVERSHOOT,
                      events_of(raw.values, list(self.totals)))

    def __repr__(self) -> str:
        return f"<{len(self)} samples, {self.lost} lost>"

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        numpy = importlib.import_module("numpy")
        raw, position = _abi.Sample, _abi.Sample.position.offset
        values = raw.values.offset + _abi.Values.value.offset
        fields = {"count": ("u8", position + _abi.Position.count.offset),
                  "since": ("u8", position + _abi.Position.since.offset),
                  "pc": ("u8", raw.pc.offset), "time_ns": ("u8", raw.time_ns.offset),
                  "tid": ("i4", raw.own_tid.offset), "pid": ("i4", raw.own_pid.offset),
                  "flags": ("u4", raw.flags.offset), "doubts": ("u4", raw.doubts.offset),
                  **{name: ("u8", values + 8 * n) for n, name in enumerate(self.totals)}}
        formats, offsets = zip(*fields.values())
        layout = numpy.dtype({"names": list(fields), "formats": formats, "offsets": offsets,
                              "itemsize": ctypes.sizeof(raw)})
        view = numpy.ndarray(len(self), layout, self._data)
        return view.copy() if copy else view


def sample(argv: Sequence[StrPath], every: int | None = None, *, interval: float | None = None,
           events: Sequence[str] = (), env: Mapping[str, str] | None = None,
           cwd: StrPath | None = None, stdin: File = None, stdout: File = None, stderr: File = None,
           backend: str = "auto", clock: str = "instructions") -> Samples:
    """Run a program to its end, and sample each of its threads.

    That is at each multiple of `every` ticks, exactly, or else after each `interval` seconds.
    """
    if (every is None) == (interval is None):
        raise UsageError("give every or interval, and not both")
    sampling = sized(_abi.Sampling, capacity=_RING_SAMPLES, watermark=_RING_SAMPLES // 8)
    if every is not None:
        sampling.every = integer("every", every, 1)
    if interval is not None:
        sampling.interval_ns = min(max(int(seconds("interval", interval) * 1e9), 1), _abi.MAX_COUNT)
    data, record = bytearray(), _abi.Sample()

    def drain() -> None:
        while lib.session_next_sample(session._handle, byref(record)) > 0:
            data.extend(bytes(record))

    with Session(backend, clock, events) as session:
        check(lib.session_sample(session._handle, byref(sampling)), "sample")
        with session.launch(argv, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr,
                            follow=True) as first:
            totals = _run_all(session, first, drain)
        lost = lib.session_lost_samples(session._handle)
    if lost:
        warnings.warn(f"{lost} samples were lost; take them less often", InexactWarning,
                      stacklevel=2)
    return Samples(data, totals, lost)


class Counters(Resource):
    """Events of the calling thread from now on, the interpreter's own work included."""

    def __init__(self, events: Sequence[str] = ("instructions",)) -> None:
        super().__init__()
        self._events = event_names(events)
        self._handle = lib.counters_open(string(",".join(self._events)))
        if not self._handle:
            check(-ctypes.get_errno(), f"count {', '.join(self._events)}")
        self._stack.callback(lib.counters_close, self._handle)

    def read(self) -> Counts:
        """The counts so far. Only the thread that made these may ask."""
        self._check_open()
        raw, tally = sized(_abi.Counts), _Tally(self._events)
        check(lib.thread_counts(lib.counters_thread(self._handle), byref(raw)), "read the counters")
        tally.add(raw.values)
        tally.doubts.update(doubt_names(raw.doubts))
        return tally.counts(None)
