# SPDX-License-Identifier: GPL-2.0
"""How the lab speaks, and how it fails."""
import argparse
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

EXIT_TIMEOUT = 124
EXIT_FAILED = 125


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


def say(message: str, log: str = "") -> None:
    if log.strip():
        print(log.rstrip(), file=sys.stderr)
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run_program(main: Callable[[], int]) -> NoReturn:
    """Exit with the status of main(). Signals unwind it, so nothing is left behind."""
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _frame: sys.exit(128 + caught))
    os.umask(0o022)     # files made here are read by the guest's unprivileged user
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
