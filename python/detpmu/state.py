# SPDX-License-Identifier: MIT
"""Where a thread stands: its stop, its registers and its memory."""
from __future__ import annotations

import ctypes
import errno
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from . import _abi
from ._library import check, doubt_names, integer, lib
from .errors import CallError, UsageError

_X86 = (*"rax rcx rdx rbx rsp rbp rsi rdi".split(), *(f"r{n}" for n in range(8, 16)),
        "rflags", "fs_base", "gs_base")
_POWERPC = (*(f"r{n}" for n in range(32)), "ctr", "lr", "xer", "cr")
assert (len(_X86), len(_POWERPC)) == (_abi.X86_NR_REGS, _abi.PPC_NR_REGS)
_NAMES, _SP = (_POWERPC, "r1") if platform.machine().startswith("ppc") else (_X86, "rsp")


class Registers(Mapping[str, int]):
    """A copy of the general registers, by the names that `detpmu stop` prints.

    Each is an attribute too, and `sp` is the stack pointer on every architecture.
    """

    def __init__(self, regs: _abi.Regs) -> None:
        self._values: dict[str, int] = {"pc": regs.pc, **dict(zip(_NAMES, regs.r))}

    def __getitem__(self, name: str) -> int:
        return self._values[_SP if name == "sp" else name]

    def __getattr__(self, name: str) -> int:
        if name.startswith("_") or name not in self:
            raise AttributeError(f"there is no register {name}; there are pc, {', '.join(_NAMES)}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Registers({', '.join(f'{name}={value:#x}' for name, value in self.items())})"


def changed_registers(regs: _abi.Regs, changes: Mapping[str, int]) -> _abi.Regs:
    copy = _abi.Regs.from_buffer_copy(regs)
    writable = [name for name in _NAMES if not name.endswith("_base")]
    for name, given in changes.items():
        value = integer(name, given, -2**63, 2**64 - 1)
        if name == "pc":
            copy.pc = value
        elif name == "sp" or name in writable:
            copy.r[_NAMES.index(_SP if name == "sp" else name)] = value
        else:
            raise UsageError(f"{name} cannot be set; pc, {', '.join(writable)} can")
    return copy


@dataclass(frozen=True)
class Stop:
    """One stop of a thread. It stays as it is when the thread runs on."""

    reason: str
    """"reached", "exited", "exec", "started", "cloned", "interrupted" or "detached"."""
    count: int
    """Ticks since the thread's start or its last exec."""
    since: int | None
    """On the branch clock, instructions after the last tick, if that is known."""
    pc: int | None
    """The next instruction; None once the thread is gone, or inside a clone."""
    doubts: tuple[str, ...]
    """Why the count may be wrong."""
    moved: bool
    """The target lay inside an indivisible sequence, and this is its end."""
    returncode: int | None
    """At "exited": the status, or minus the signal, as subprocess has it."""
    events: dict[str, int | None]
    """The session's events so far; None for one whose counter was taken away."""
    regs: Registers | None
    """None where pc is."""

    @property
    def exact(self) -> bool:
        return not self.doubts

    def __repr__(self) -> str:
        details = {"since": self.since or None, "pc": self.pc and hex(self.pc),
                   "doubts": self.doubts or None, "returncode": self.returncode, **self.events}
        shown = "".join(f" {name}={value}" for name, value in details.items() if value is not None)
        return f"<Stop {self.reason} at {self.count}{shown}>"


def since_of(position: _abi.Position) -> int | None:
    return None if position.since == _abi.SINCE_UNKNOWN else int(position.since)


def events_of(values: _abi.Values, names: Sequence[str]) -> dict[str, int | None]:
    return {name: None if value == _abi.VALUE_LOST else value
            for name, value in zip(names, values.value)}


def stop_of(state: _abi.State, events: Sequence[str]) -> Stop:
    reason = lib.exit_name(state.reason).decode()
    regs = Registers(state.regs) if state.flags & _abi.STATE_PARKED else None
    return Stop(
        reason, state.position.count, since_of(state.position), regs.pc if regs else None,
        doubt_names(state.doubts), bool(state.flags & _abi.STATE_MOVED),
        os.waitstatus_to_exitcode(state.u.exited.status) if reason == "exited" else None,
        events_of(state.values, events), regs)


def check_transfer(done: int, verb: str, address: int, size: int) -> None:
    if check(done, f"{verb} at {address:#x}") < size:
        raise CallError(errno.EIO, f"cannot {verb} {size} bytes at {address:#x}: "
                                   f"only the first {done} are accessible")


def read_memory(handle: object, address: int, size: int) -> bytes:
    address = integer("address", address, most=2**64 - 1)
    buffer = ctypes.create_string_buffer(integer("size", size, most=2**30))
    check_transfer(lib.thread_read(handle, address, buffer, len(buffer)), "read", address, size)
    return buffer.raw
