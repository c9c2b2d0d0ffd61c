# SPDX-License-Identifier: MIT
"""Running a program one thread at a time, under a policy or as a schedule says."""
from __future__ import annotations

import ctypes
import errno
import functools
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from ctypes import byref
from dataclasses import dataclass, field
from pathlib import Path

from . import _abi
from ._library import (Resource, StrPath, check, command, doubt_names, lib, opened, seconds, sized,
                       string, strings, variables)
from .control import Session
from .errors import Diverged, Inexact, InexactWarning, RunError, ScheduleError, Timeout, UsageError
from .policy import AnyPolicy, Binding, Random, RoundRobin
from .schedule import Schedule, contents, memory_file, setting_of

_RING_STEPS = 4096
_MOST_ATTEMPTS = 6
_QUANTUM = 100_000
# A schedule holds its environment as text, so no others are passed on unasked.
_USUAL_VARIABLES = ("HOME", "LANG", "PATH")


@dataclass(frozen=True)
class Result:
    """How one run has ended."""

    outcome: str
    """"ended", "deadlock", "halted" by the policy, or "ran-out" of switches to replay."""
    returncode: int | None
    """If it has ended: the first process's status, or minus the signal."""
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)
    threads: int
    switches: int
    preemptions: int
    ticks: int
    time_ns: int
    """Virtual."""
    _recording: bytes = field(repr=False)

    @property
    def failed(self) -> bool:
        """It has deadlocked, or ended with a signal or a status other than zero."""
        return self.outcome == "deadlock" or bool(self.returncode)

    @functools.cached_property
    def schedule(self) -> Schedule:
        """This very run, for replay() or for a file that `detpmu replay` and `explain` take."""
        return Schedule.loads(self._recording.decode("ascii"))


_Configure = Callable[[ExitStack, _abi.SchedConfig], None]


class _Runner(Resource):
    """Has one command's session, world and files. Runs are made in a thread of its own.

    That leaves the caller's free to see a timeout or Ctrl-C, and to keep its CPU affinity.
    """

    def __init__(self, stdin: bytes) -> None:
        super().__init__()
        self._worker = ThreadPoolExecutor(1, "detpmu")
        self._stack.callback(self._worker.shutdown, wait=False)
        self._stdin = self._stack.enter_context(memory_file(stdin)) if stdin else None
        self._stdout, self._stderr, self._recording = (
            self._stack.enter_context(memory_file()) for _ in range(3))
        self._sandbox: ctypes.c_void_p | None = None
        self._repeatable = False
        self._busy = threading.Lock()
        # These three are the lock's.
        self._lock = threading.Lock()
        self._sched: ctypes.c_void_p | None = None
        self._cancelled = False
        self._warnings: list[str] = []

    def _open_session(self, backend: str, clock: str) -> Session:
        self._session = self._stack.enter_context(Session(backend, clock))
        ring = sized(_abi.Sampling, flags=_abi.SAMPLING_STEPS, capacity=_RING_STEPS)
        check(lib.session_sample(self._session._handle, byref(ring)), "make a ring for steps")
        return self._session

    def _open_world(self, setting: _abi.Setting, shares: Sequence[str]) -> None:
        self._repeatable = not shares
        if "all" in shares:
            return
        self._sandbox = ctypes.c_void_p()
        self._stack.callback(lib.sandbox_close, self._sandbox)
        if lib.sandbox_open(byref(setting), strings(shares), byref(self._sandbox)):
            raise RunError(os.fsdecode(lib.sandbox_message(self._sandbox)), "confined")

    def close(self) -> None:
        """Give back what it holds. Not from a hook, or during another thread's run."""
        if self._busy.locked():
            raise UsageError("a Scheduler cannot be closed during a run; use Run.halt()")
        super().close()

    def _run(self, configure: _Configure, policy: AnyPolicy, timeout: float | None) -> Result:
        self._check_open()
        patience = None if timeout is None else seconds("timeout", timeout)
        if not self._busy.acquire(blocking=False):
            raise UsageError("a Scheduler makes one run at a time; open another")
        try:
            self._cancelled = False
            future = self._worker.submit(self._attempt_until_exact, configure, policy)
            try:
                if not wait([future], patience).done:
                    raise Timeout(f"the run has not ended in {timeout} s, and was killed")
            except BaseException:
                self._cancel()
                wait([future])
                raise
        finally:
            self._busy.release()
        while self._warnings:
            warnings.warn(self._warnings.pop(0), InexactWarning, stacklevel=3)
        return future.result()

    def _cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._sched:
                lib.sched_halt(self._sched)

    def _set_sched(self, sched: ctypes.c_void_p | None) -> None:
        with self._lock:
            self._sched = sched
            if sched and self._cancelled:
                lib.sched_halt(sched)

    def _warn(self, text: bytes) -> None:
        if os.getpid() == self._owner:
            self._warnings.append(os.fsdecode(text))
        else:       # in the child, which tells what it cannot pin
            os.write(2, b"detpmu: warning: %s\n" % text)

    def _attempt_until_exact(self, configure: _Configure, policy: AnyPolicy) -> Result:
        attempts_left = _MOST_ATTEMPTS if self._repeatable else 1
        while True:
            try:
                result = self._attempt(configure, policy)
            except Inexact:
                attempts_left -= 1
                if not attempts_left:
                    raise
                self._session.margin *= 2
            else:
                if result:
                    return result

    def _configure_files(self, stack: ExitStack, config: _abi.SchedConfig) -> None:
        for file in self._stdout, self._stderr, self._recording:
            os.ftruncate(file.fileno(), 0)
            os.lseek(file.fileno(), 0, os.SEEK_SET)
        path = f"/proc/self/fd/{self._stdin.fileno()}" if self._stdin else os.devnull
        stdin = stack.enter_context(open(path, "rb"))
        config.stdio[:] = stdin.fileno(), self._stdout.fileno(), self._stderr.fileno()
        config.record = opened(stack, "record the run", lib.writer_close, lib.writer_open,
                               self._recording.fileno())

    def _attempt(self, configure: _Configure, policy: AnyPolicy) -> Result | None:
        """Returns None if the snapshot did not serve, and the run has to be made anew."""
        config = sized(_abi.SchedConfig, session=self._session._handle, sandbox=self._sandbox,
                       flags=_abi.SCHED_STDIO | _abi.SCHED_KEEP_KINDS | _abi.SCHED_PLAN,
                       warn=_abi.hook_type("sched_config.warn")(self._warn))
        binding = Binding(policy, config)
        with ExitStack() as stack:
            self._configure_files(stack, config)
            configure(stack, config)
            sched = opened(stack, "start the run", lib.sched_close, lib.sched_open, byref(config))
            stack.callback(self._set_sched, None)
            self._set_sched(sched)
            outcome = lib.outcome_name(lib.sched_run(sched)).decode()
            if binding.error:
                raise binding.error
            result = None if outcome == "again" else self._conclude(sched, outcome)
        return result

    def _conclude(self, sched: ctypes.c_void_p, outcome: str) -> Result:
        summary = _abi.Summary.from_address(lib.sched_summary(sched))
        message = os.fsdecode(lib.sched_message(sched))
        if outcome == "not-started":
            raise OSError(summary.status, message)
        if outcome == "in-doubt":
            raise Inexact(f"{message}: {', '.join(doubt_names(summary.doubts))}")
        if outcome == "overshoot":
            raise Inexact(message)
        if outcome not in ("ended", "deadlock", "halted", "ran-out"):
            raise (Diverged if outcome == "diverged" else RunError)(message, outcome)
        return Result(
            outcome, os.waitstatus_to_exitcode(summary.status) if outcome == "ended" else None,
            contents(self._stdout), contents(self._stderr), summary.threads, summary.switches,
            summary.by_reason[_abi.REASONS.index("preempted")], summary.ticks, summary.virtual_ns,
            contents(self._recording))


def _shares(share: Sequence[StrPath]) -> tuple[str, ...]:
    if isinstance(share, (str, os.PathLike)):
        share = [share]
    return tuple(str(word) if word in ("net", "all") else str(Path(word).resolve(strict=True))
                 for word in share)


class Scheduler(_Runner):
    """Runs one command as often as asked, with virtual time and all else pinned.

    Each run has a private world, as under `detpmu explore`: nothing that it writes outlives it, but
    for the paths in `share`, which also takes "net" and "all". It reads `stdin`, and its output is
    captured. The environment is `env`, by default only HOME, LANG and PATH. With `snapshot`, the
    program's set-up runs only once.
    """

    def __init__(self, argv: Sequence[StrPath], *, env: Mapping[str, str] | None = None,
                 stdin: bytes = b"", cpus: int = 4, share: Sequence[StrPath] = (),
                 snapshot: bool = True, backend: str = "auto", clock: str = "auto") -> None:
        super().__init__(stdin)
        if env is None:
            env = {name: os.environ[name] for name in _USUAL_VARIABLES if name in os.environ}
        with self._opening() as stack:
            shares = _shares(share)
            self._setting = setting_of(Schedule(
                command(argv), env=sorted(variables(env)), cpus=cpus, shares=shares,
                stdio=("file" if stdin else "pipe", "pipe", "pipe"),
                private_tmp="all" not in shares, private_network=not {"all", "net"} & {*shares}))
            session = self._open_session(backend, clock)
            self.backend, self.clock = session.backend, session.clock
            self._open_world(self._setting, shares)
            self._snapshot = opened(stack, "prepare a snapshot", lib.snapshot_close,
                                    lib.snapshot_open) if snapshot else None

    def run(self, policy: AnyPolicy = Random(_QUANTUM), *, timeout: float | None = None) -> Result:
        """Make one run. A program that fails or deadlocks is a Result, and no exception.

        After an overshoot or a doubt the run is made again, unless something is shared. Raises
        Timeout after so many real seconds.
        """
        def configure(_stack: ExitStack, config: _abi.SchedConfig) -> None:
            config.setting, config.snapshot = ctypes.addressof(self._setting), self._snapshot

        return self._run(configure, policy, timeout)


def _find_inputs(schedule: Schedule) -> Path | None:
    beside = Path(f"{schedule.path}.inputs")
    return beside if schedule.path and schedule.inputs and beside.exists() else None


def replay(schedule: Schedule | StrPath, policy: AnyPolicy = RoundRobin(_QUANTUM), *,
           inputs: StrPath | None = None, stdin: bytes = b"", share: Sequence[StrPath] = (),
           backend: str = "auto", timeout: float | None = None) -> Result:
    """Run a schedule's command as the schedule says, in a private world. Raises Diverged.

    One whose ending is "continue" goes on under `policy`. The inputs are by default those beside
    its file. A schedule can name any command, so replay only what you would run.
    """
    if not isinstance(schedule, Schedule):
        schedule = Schedule.read(schedule)
    inputs_path = inputs or _find_inputs(schedule)
    text = schedule.dumps().encode()

    def open_schedule(stack: ExitStack) -> tuple[ctypes.c_void_p, ctypes.c_void_p | None]:
        file = stack.enter_context(memory_file(text))
        handle = opened(stack, "read the schedule", lib.schedule_close, lib.schedule_open,
                        file.fileno())
        if not inputs_path:
            return handle, None
        stored = ctypes.c_void_p()
        result = lib.inputs_open(stack.enter_context(open(inputs_path, "rb")).fileno(), handle,
                                 byref(stored))
        if result and result != -errno.ENOMEM:
            raise ScheduleError(f"{inputs_path}: {lib.strerror(result).decode()}")
        check(result, "read the inputs")
        stack.callback(lib.inputs_close, stored)
        return handle, stored

    def configure(stack: ExitStack, config: _abi.SchedConfig) -> None:
        config.replay, config.inputs = open_schedule(stack)

    with _Runner(stdin) as runner:
        # The inputs have the withheld variables, some of which place the world.
        setting = _abi.Setting.from_address(lib.schedule_setting(open_schedule(runner._stack)[0]))
        runner._open_session(backend, schedule.clock)
        runner._open_world(setting, _shares(share))
        if runner._sandbox and schedule.path and \
                (schedule.private_tmp or (schedule.version > 1 and not inputs_path)):
            for suffix in "", ".inputs", ".stdin":
                lib.sandbox_hide(runner._sandbox, string(f"{schedule.path.resolve()}{suffix}"))
        return runner._run(configure, policy, timeout)
