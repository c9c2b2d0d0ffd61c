# SPDX-License-Identifier: MIT
"""Calling the two libraries: loading them, their errors, their arguments and what they own."""
from __future__ import annotations

import ctypes
import errno
import functools
import math
import operator
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar, Union

from . import _abi
from .errors import CallError, Error, UsageError

StrPath = Union[str, "os.PathLike[str]"]
_Self = TypeVar("_Self", bound="Resource")
_Struct = TypeVar("_Struct", bound=ctypes.Structure)


@functools.cache
def _load(name: str) -> ctypes.CDLL:
    """A wheel has its own libraries, and a distribution's package uses the system's."""
    own = Path(__file__).with_name(f"{name}.so.0")
    if name != "libdetpmu":
        _load("libdetpmu")
    try:
        return ctypes.CDLL(str(own) if own.exists() else own.name, use_errno=True)
    except OSError as error:
        raise Error(f"cannot load {name}: {error}; install it, or add its directory to "
                    "LD_LIBRARY_PATH") from None


class _Functions:
    """lib.NAME is detpmu_NAME(). Nothing is loaded until one is called."""

    def __getattr__(self, name: str) -> Any:
        signature = _abi.LIBDETPMU.get(name) or _abi.LIBDETPMU_SCHED.get(name)
        if not signature:
            raise AttributeError(name)
        library = _load("libdetpmu" if name in _abi.LIBDETPMU else "libdetpmu-sched")
        try:
            function = library[f"detpmu_{name}"]
        except AttributeError as error:
            raise Error(f"{error}; the library is older than this package") from None
        function.restype, *arguments = (_abi.C_TYPES[word] for word in signature.split())
        function.argtypes = arguments
        setattr(self, name, function)
        return function


lib = _Functions()


def scheduler_symbol(name: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(_load("libdetpmu-sched"), f"detpmu_{name}"))


def check(result: int, doing: str) -> int:
    """Raise for a negative errno value, with the cause that the library has left."""
    if result >= 0:
        return result
    text = f"cannot {doing}: {lib.strerror(result).decode()}"
    if -result in (errno.EINVAL, errno.ERANGE):
        raise UsageError(text)
    raise CallError(-result, text)


def opened(stack: ExitStack, doing: str, close: Callable[[Any], object],
           function: Callable[..., int], *arguments: object) -> ctypes.c_void_p:
    """Call a function whose last argument gets a handle, which lives as long as the stack."""
    handle = ctypes.c_void_p()
    stack.callback(close, handle)
    check(function(*arguments, ctypes.byref(handle)), doing)
    return handle


def sized(kind: type[_Struct], **fields: object) -> _Struct:
    return kind(size=ctypes.sizeof(kind), **fields)


def integer(name: str, value: int, least: int = 0, most: int = _abi.MAX_COUNT) -> int:
    """ctypes would cut one that does not fit, with no word."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        raise UsageError(f"{name} must be from {least} to {most}, not {number}")
    return number


def seconds(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise UsageError(f"{name} must be a number of seconds above zero, not {value}")
    return value


def number_of(name: str, value: str, choices: Sequence[str]) -> int:
    if value not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


def string(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} has a zero byte, at which C would end it")
    return encoded


def strings(texts: Iterable[StrPath]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [string(text) for text in texts]
    return (ctypes.c_char_p * (len(encoded) + 1))(*encoded)


def command(argv: Sequence[StrPath]) -> list[str]:
    if isinstance(argv, (str, bytes, os.PathLike)) or not argv:
        raise UsageError(f"argv must be a list of the program and its arguments, not {argv!r}")
    return [os.fsdecode(word) for word in argv]


def variables(env: Mapping[str, str]) -> list[str]:
    for name in env:
        if not name or "=" in name:
            raise UsageError(f"{name!r} cannot be the name of a variable")
    return [f"{name}={value}" for name, value in env.items()]


def doubt_names(doubts: int) -> tuple[str, ...]:
    return tuple((lib.doubt_name(1 << bit) or b"unknown").decode()
                 for bit in range(doubts.bit_length()) if doubts >> bit & 1)


def _release(owner: int, stack: ExitStack) -> None:
    if os.getpid() == owner:
        stack.close()


class Resource:
    """Holds what is on its stack until it is closed or collected, or Python exits."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._owner = os.getpid()
        self._finalizer = weakref.finalize(self, _release, self._owner, self._stack)

    @contextmanager
    def _opening(self) -> Iterator[ExitStack]:
        try:
            yield self._stack
        except BaseException:
            self.close()
            raise

    def _check_open(self) -> None:
        if not self._finalizer.alive:
            raise UsageError(f"this {type(self).__name__} has been closed")
        if os.getpid() != self._owner:
            raise UsageError(f"this {type(self).__name__} is the parent's; after a fork, "
                             "make another")

    def close(self) -> None:
        """Give back what it holds. A second close does nothing."""
        self._finalizer()

    def __enter__(self: _Self) -> _Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
