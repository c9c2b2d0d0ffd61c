# SPDX-License-Identifier: MIT
"""What the package raises. A program that cannot be run gives an OSError, as with subprocess."""
from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .state import Stop


class Error(Exception):
    """The base of all the others."""


class CallError(Error, OSError):
    """A library has refused a call. The text names the cause, and errno is the library's."""


class UsageError(Error, ValueError):
    """An argument is wrong, or an object has been closed."""


class Timeout(Error, TimeoutError):
    """The real time that was allowed is over."""


class Inexact(Error):
    """What was asked for could not be done exactly."""


class Overshoot(Inexact):
    """The interrupt came too late, and the thread is past its target, at `stop`."""

    def __init__(self, message: str, stop: Stop | None = None) -> None:
        super().__init__(message)
        self.stop = stop


class ScheduleError(Error, ValueError):
    """A schedule or its inputs cannot be read."""


class RunError(Error):
    """The scheduler could not take a run to its end, for the reason that `outcome` names."""

    def __init__(self, message: str, outcome: str = "failed") -> None:
        super().__init__(message)
        self.outcome = outcome


class Diverged(RunError):
    """A replay did not do what its schedule says."""


class InexactWarning(RuntimeWarning):
    """A result is in doubt, or may differ in another run."""
