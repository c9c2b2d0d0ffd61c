# SPDX-License-Identifier: MIT
"""Policies, which say who runs and how far, and what they see of a run."""
from __future__ import annotations

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Optional, Union

from . import _abi
from ._library import integer, lib, scheduler_symbol
from .errors import UsageError
from .schedule import Switch, switch_of
from .state import Registers, read_memory


@dataclass(frozen=True)
class Random:
    """Any other thread, for 1 to 2 * quantum ticks: the policy of `detpmu run --seed`."""

    quantum: int
    seed: int = 0


@dataclass(frozen=True)
class RoundRobin:
    """The thread that has waited longest, for exactly quantum ticks."""

    quantum: int


class Task:
    """A thread of a run, as it stands when asked. Use it only inside a hook."""

    def __init__(self, run: Run, number: int) -> None:
        self._run = run
        self.id = number
        """From 2, in the order of making."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Task) and (other._run, other.id) == (self._run, self.id)

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<Task {self.id}>"

    @property
    def _info(self) -> _abi.ThreadInfo:
        return _abi.ThreadInfo.from_address(lib.sched_thread(self._run._sched, self.id))

    @property
    def _handle(self) -> int:
        if not self._info.handle:
            raise UsageError(f"thread {self.id} has exited")
        return int(self._info.handle)

    @property
    def count(self) -> int:
        """Ticks since it began."""
        return int(self._info.count)

    @property
    def standing(self) -> str:
        """"runnable", "in-turn", "waiting" or "gone"."""
        return str(_abi.STANDINGS[self._info.standing])

    @property
    def call(self) -> str | None:
        """The system call that it waits in."""
        return self._info.call.decode() if self.standing == "waiting" and self._info.call else None

    @property
    def deadline_ns(self) -> int | None:
        """When that times out, in virtual time. Choosing it then makes time jump."""
        deadline = int(self._info.deadline_ns)
        return deadline if self.standing == "waiting" and deadline != _abi.FOREVER else None

    @property
    def regs(self) -> Registers:
        return Registers(_abi.State.from_address(lib.thread_state(self._handle)).regs)

    def read(self, address: int, size: int) -> bytes:
        """Its memory. Not while it waits, nor in a set-up that a snapshot stands for."""
        return read_memory(self._handle, address, size)


class Run:
    """A run that is under way, as a policy's hooks see it."""

    def __init__(self) -> None:
        self._in_hook: int | None = None

    @property
    def _sched(self) -> int:
        if not self._in_hook:
            raise UsageError("a Run and its Tasks can be used only inside a policy's hook")
        return self._in_hook

    @property
    def _summary(self) -> _abi.Summary:
        return _abi.Summary.from_address(lib.sched_summary(self._sched))

    @property
    def runnable(self) -> list[Task]:
        """Those that can have the next turn. The one whose turn has just ended is last."""
        return [Task(self, lib.sched_runnable(self._sched, index))
                for index in range(lib.sched_nr_runnable(self._sched))]

    @property
    def threads(self) -> dict[int, Task]:
        """All that have been made so far, by id."""
        numbers = range(_abi.FIRST_THREAD, _abi.FIRST_THREAD + self._summary.threads)
        return {number: Task(self, number) for number in numbers}

    @property
    def ticks(self) -> int:
        """Of all threads."""
        return int(self._summary.ticks)

    @property
    def switches(self) -> int:
        return int(self._summary.switches)

    @property
    def time_ns(self) -> int:
        """Virtual, since the run began."""
        return int(self._summary.virtual_ns)

    def halt(self) -> None:
        """End the run here, with the outcome "halted"."""
        lib.sched_halt(self._sched)


@dataclass(frozen=True)
class Turn:
    """A thread runs for so many `ticks`, or `until` its count is that, or until it blocks."""

    thread: Task
    ticks: int | None = None
    until: int | None = None
    trace: bool = False
    """Have the policy's step() called."""


@dataclass(frozen=True)
class Step:
    """A traced thread before an instruction. Those that touch no memory may be left out."""

    thread: int
    count: int
    regs: Registers


class Policy:
    """Override choose(), and any other hooks. An exception ends the run, and is raised again."""

    def start(self) -> None:
        """Before each attempt at a run. There can be several, so set up your state here."""

    def choose(self, run: Run) -> Turn | None:
        """Give the next turn. None is the first runnable thread, with no end."""
        return None

    def revise(self, run: Run, incident: str, turn: Turn) -> Turn | None:
        """Replace the turn that is under way, by one of the same thread; or leave it, by None.

        The incident is "reached" at its end, "company" when it has made or woken threads,
        "calling" before a handled system call, or "faulting". Zero ticks end the turn.
        """
        return None

    def switched(self, run: Run, switch: Switch) -> None:
        """A turn has ended."""

    def step(self, run: Run, step: Step) -> None:
        """In a traced turn. The thread has since run on."""


AnyPolicy = Union[Policy, Random, RoundRobin, Callable[[Run], Optional[Turn]]]


class _Chooser(Policy):
    def __init__(self, function: Callable[[Run], Turn | None]) -> None:
        self._function = function

    def choose(self, run: Run) -> Turn | None:
        return self._function(run)


def _set_turn(run: Run, raw: _abi.Turn, turn: Turn, least: int) -> None:
    if not isinstance(turn, Turn) or not isinstance(turn.thread, Task):
        raise TypeError(f"a policy must return None, or a Turn of a Task; not {turn!r}")
    if turn.thread._run is not run:
        raise UsageError("the turn's thread is of an earlier run")
    if turn.ticks is not None and turn.until is not None:
        raise UsageError("give a turn ticks or until, not both")
    raw.thread, raw.until = turn.thread.id, _abi.FOREVER
    raw.flags = _abi.TURN_TRACE if turn.trace else 0
    if turn.ticks is not None:
        raw.until = turn.thread.count + integer("a turn's ticks", turn.ticks, least)
    if turn.until is not None:
        raw.until = integer("a turn's until, which is a count of its thread's,", turn.until,
                            turn.thread.count + 1 if least else 0)


class Binding:
    """A policy as the library calls it, for one attempt at a run."""

    def __init__(self, policy: AnyPolicy, config: _abi.SchedConfig) -> None:
        self.error: BaseException | None = None
        if isinstance(policy, (Random, RoundRobin)):
            name, seed = ("random", policy.seed) if isinstance(policy, Random) else \
                ("round_robin", 0)
            self._slices = _abi.Slices(integer("quantum", policy.quantum, 1, _abi.MAX_COUNT // 4),
                                       integer("seed", seed, most=2**64 - 1))
            config.policy = scheduler_symbol(f"policy_{name}")
            config.plan = scheduler_symbol(f"plan_{name}")
            config.data = ctypes.addressof(self._slices)
            return
        if isinstance(policy, type) or not (isinstance(policy, Policy) or callable(policy)):
            raise TypeError("a policy is an instance of Policy, Random or RoundRobin, or a "
                            f"function that chooses; not {policy!r}")
        self._policy = policy if isinstance(policy, Policy) else _Chooser(policy)
        self._run = Run()
        # A call into Python is slow, so the library gets only the hooks that do something.
        self._hooks = _abi.Policy(**{
            name: _abi.hook_type(f"policy.{name}")(self._guarded(getattr(self, f"_{name}")))
            for name in ("choose", "revise", "switched", "step")
            if name == "choose" or getattr(type(self._policy), name) is not getattr(Policy, name)})
        config.policy = ctypes.addressof(self._hooks)
        self._policy.start()

    def _guarded(self, hook: Callable[..., None]) -> Callable[..., None]:
        def call(_data: object, sched: int, *arguments: Any) -> None:
            self._run._in_hook = sched
            try:
                if not self.error:
                    hook(*arguments)
            except BaseException as error:
                self.error = error
                lib.sched_halt(sched)
            finally:
                self._run._in_hook = None
        return call

    def _choose(self, address: int) -> None:
        turn = self._policy.choose(self._run)
        if turn is not None:
            _set_turn(self._run, _abi.Turn.from_address(address), turn, 1)

    def _revise(self, incident: int, address: int) -> None:
        raw = _abi.Turn.from_address(address)
        turn = self._policy.revise(self._run, _abi.INCIDENTS[incident], Turn(
            Task(self._run, raw.thread), until=None if raw.until == _abi.FOREVER else raw.until,
            trace=bool(raw.flags & _abi.TURN_TRACE)))
        if turn is not None:
            _set_turn(self._run, raw, turn, 0)

    def _switched(self, address: int) -> None:
        self._policy.switched(self._run, switch_of(_abi.Switch.from_address(address)))

    def _step(self, thread: int, address: int) -> None:
        raw = _abi.Step.from_address(address)
        self._policy.step(self._run, Step(thread, raw.position.count, Registers(raw.regs)))
