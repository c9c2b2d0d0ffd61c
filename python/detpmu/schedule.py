# SPDX-License-Identifier: MIT
"""Schedule files as values, which can be read, changed or made up, and written."""
from __future__ import annotations

import ctypes
import errno
import itertools
import os
import signal
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from ctypes import byref
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from . import _abi
from ._library import (StrPath, check, command, integer, lib, number_of, opened, sized, string,
                       strings)
from .errors import ScheduleError, UsageError

_PARTS = {"pc": _abi.HAS_PC, "digest": _abi.HAS_DIGEST, "time_ns": _abi.HAS_TIME,
          "length": _abi.HAS_LENGTH}
_FLAGS = {"private_tmp": _abi.SETTING_PRIVATE_TMP, "private_network": _abi.SETTING_PRIVATE_NETWORK,
          "real_world": _abi.SETTING_REAL_WORLD}


@dataclass(frozen=True)
class Switch:
    """The end of one turn: one line of a schedule. A replay checks pc and digest, if given."""

    thread: int
    count: int
    """Ticks since the thread began."""
    reason: str = "preempted"
    """Or "blocked", "yielded", "executed", "exited", "input" or "stalled"."""
    since: int = 0
    pc: int | None = None
    digest: int | None = None
    time_ns: int | None = None
    length: int | None = None
    note: str | None = None


@dataclass
class Schedule:
    """What was run, and each switch between its threads. Comments are not kept."""

    argv: list[str]
    switches: list[Switch] = field(default_factory=list, repr=False)
    ending: str = "continue"
    """"finished", "deadlock", "stopped", "cut-off", or "continue" to go on under a policy."""
    returncode: int | None = None
    """With "finished": the status, or minus the signal."""
    env: list[str] = field(default_factory=list, repr=False)
    """Each is NAME=VALUE."""
    withheld: frozenset[str] = field(default=frozenset(), repr=False)
    """The variables of which the file has only the name and the length."""
    clock: str = "instructions"
    cpus: int = 4
    stdio: tuple[str, ...] = ("pipe", "pipe", "pipe")
    private_tmp: bool = False
    private_network: bool = False
    real_world: bool = False
    shares: tuple[str, ...] = ()
    build_id: str | None = None
    cpu: str | None = field(default=None, repr=False)
    inputs: str | None = None
    """The word by which its inputs are known."""
    version: int = 2
    path: Path | None = field(default=None, compare=False)
    """Where it was read from. A replay looks for the inputs beside that."""

    @property
    def preemptions(self) -> list[Switch]:
        return [switch for switch in self.switches if switch.reason == "preempted"]

    @staticmethod
    def read(path: StrPath) -> Schedule:
        """Raises ScheduleError, with the line and how to mend it."""
        with open(path, "rb") as file:
            schedule = _read(file, os.fspath(path))
        schedule.path = Path(path).absolute()
        return schedule

    @staticmethod
    def loads(text: str) -> Schedule:
        with memory_file(os.fsencode(text)) as file:
            return _read(file, "the schedule")

    def write(self, path: StrPath) -> None:
        """A file is replaced whole or not at all. Only you can read it, since it has `env`."""
        text = self.dumps()
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_text(text, encoding="ascii")
            return
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".detpmu-", dir=target.parent) as scratch:
            new = Path(scratch, target.name)
            new.touch(0o600)
            new.write_text(text, encoding="ascii")
            new.replace(target)

    def dumps(self) -> str:
        setting = setting_of(self)
        ending = number_of("ending", self.ending, _abi.ENDINGS)
        if (self.ending == "finished") != (self.returncode is not None):
            raise UsageError('a schedule has a returncode just if its ending is "finished"')
        code = integer("returncode", self.returncode or 0, 1 - signal.NSIG, 255)
        with memory_file() as file, ExitStack() as stack:
            writer = opened(stack, "write", lib.writer_close, lib.writer_open, file.fileno())
            check(lib.writer_begin(writer, byref(setting)), "write the schedule's header")
            for number, switch in enumerate(self.switches, 1):
                check(lib.writer_add(writer, byref(_raw_switch(switch))), f"write switch {number}")
            check(lib.writer_end(writer, ending, -code if code < 0 else code << 8),
                  "write the schedule's end")
            text = contents(file)
        return text.decode("ascii")


def memory_file(data: bytes = b"") -> BinaryIO:
    file = open(os.memfd_create("detpmu"), "r+b")
    file.write(data)
    file.flush()
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return file


def contents(file: BinaryIO) -> bytes:
    """All of it, wherever others have left its offset."""
    return Path(f"/proc/self/fd/{file.fileno()}").read_bytes()


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else os.fsdecode(raw)


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else string(text)


def _texts(pointer: Any) -> list[str]:
    entries: Iterable[bytes] = (pointer[n] for n in itertools.count()) if pointer else ()
    return [os.fsdecode(raw) for raw in itertools.takewhile(lambda raw: raw is not None, entries)]


def switch_of(raw: _abi.Switch) -> Switch:
    parts = {name: getattr(raw, name) for name, bit in _PARTS.items() if raw.has & bit}
    return Switch(raw.thread, raw.count, _abi.REASONS[raw.reason], raw.since, note=_text(raw.note),
                  **parts)


def _raw_switch(switch: Switch) -> _abi.Switch:
    raw = _abi.Switch(thread=integer("a switch's thread", switch.thread, most=2**32 - 1),
                      reason=number_of("a switch's reason", switch.reason, _abi.REASONS),
                      count=integer("a switch's count", switch.count),
                      since=integer("a switch's since", switch.since), note=_bytes(switch.note))
    for name, bit in _PARTS.items():
        if getattr(switch, name) is not None:
            most = 2**(8 * getattr(_abi.Switch, name).size) - 1
            setattr(raw, name, integer(f"a switch's {name}", getattr(switch, name), most=most))
            raw.has |= bit
    return raw


def setting_of(schedule: Schedule) -> _abi.Setting:
    withheld = [entry.partition("=")[0] in schedule.withheld for entry in schedule.env]
    if len(schedule.stdio) != 3:
        raise UsageError("stdio must have three kinds")
    return sized(
        _abi.Setting, flags=sum(bit for name, bit in _FLAGS.items() if getattr(schedule, name)),
        argv=strings(command(schedule.argv)), envp=strings(schedule.env),
        clock=number_of("clock", schedule.clock, _abi.CLOCKS),
        cpus=integer("cpus", schedule.cpus, most=2**32 - 1),
        stdio=tuple(number_of("stdio", kind, _abi.STDIO_KINDS) for kind in schedule.stdio),
        build_id=_bytes(schedule.build_id), cpu=_bytes(schedule.cpu),
        version=integer("version", schedule.version, 1, 2**32 - 1),
        shares=strings(schedule.shares) if schedule.shares else None,
        withheld=(ctypes.c_bool * len(withheld))(*withheld) if any(withheld) else None,
        inputs=_bytes(schedule.inputs))


def _header_of(setting: _abi.Setting) -> Schedule:
    env = _texts(setting.envp)
    schedule = Schedule(
        _texts(setting.argv), env=env, clock=_abi.CLOCKS[setting.clock], cpus=setting.cpus,
        withheld=frozenset(entry.partition("=")[0] for n, entry in enumerate(env)
                           if setting.withheld and setting.withheld[n]),
        stdio=tuple(_abi.STDIO_KINDS[kind] for kind in setting.stdio),
        shares=tuple(_texts(setting.shares)), build_id=_text(setting.build_id),
        cpu=_text(setting.cpu), inputs=_text(setting.inputs), version=setting.version)
    for name, bit in _FLAGS.items():
        setattr(schedule, name, bool(setting.flags & bit))
    return schedule


def _read(file: BinaryIO, name: str) -> Schedule:
    handle, raw, status = ctypes.c_void_p(), _abi.Switch(), ctypes.c_int()

    def checked(result: int) -> int:
        if result == -errno.EBADMSG:
            raise ScheduleError(f"{name}: line {lib.schedule_line(handle)}: "
                                f"{lib.schedule_error(handle).decode(errors='replace')}")
        return check(result, f"read {name}")

    try:
        checked(lib.schedule_open(file.fileno(), byref(handle)))
        schedule = _header_of(_abi.Setting.from_address(lib.schedule_setting(handle)))
        while checked(lib.schedule_next(handle, byref(raw))):
            schedule.switches.append(switch_of(raw))
        schedule.ending = _abi.ENDINGS[lib.schedule_ending(handle, byref(status))]
    finally:
        lib.schedule_close(handle)
    if schedule.ending == "finished":
        schedule.returncode = os.waitstatus_to_exitcode(status.value)
    return schedule
