# SPDX-License-Identifier: GPL-2.0
"""How the lab speaks, and how it fails."""
import argparse
import os
import select
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

EXIT_TIMEOUT = 124
EXIT_FAILED = 125
# Files made here are read by the guest's unprivileged user.
CALLERS_UMASK = os.umask(0o022)


class LabError(Exception):
    """A failure of the lab itself, worded for the user. The log is printed before it."""

    def __init__(self, message: str, log: str = "", status: int = EXIT_FAILED) -> None:
        super().__init__(message)
        self.log = log
        self.status = status


class Parser(argparse.ArgumentParser):
    """Bad usage must not look like an exit status of the guest's command."""

    def error(self, message: str) -> NoReturn:
        raise LabError(f"{message}; try --help")


def write_all(fd: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(fd, data):]
        except BlockingIOError:
            select.select([], [fd], [])


def say(message: str, log: str = "") -> None:
    """A reader that has gone must not keep the guest's files from coming back."""
    lines = [log.rstrip()] if log.strip() else []
    with suppress(OSError):
        write_all(2, os.fsencode("\n".join([*lines, f"lab: {message}", ""])))


def run_program(main: Callable[[], int]) -> NoReturn:
    """Exit with the status of main(). Signals unwind it, so nothing is left behind."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _frame: sys.exit(128 + caught))
    # No file of the lab's may take the place of a stream that the caller has closed.
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(fd, True)
    os.close(fd)
    try:
        sys.exit(main())
    except BrokenPipeError:
        sys.exit(128 + signal.SIGPIPE)
    except LabError as error:
        say(str(error), error.log)
        sys.exit(error.status)
    except OSError as error:
        say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(EXIT_FAILED)
