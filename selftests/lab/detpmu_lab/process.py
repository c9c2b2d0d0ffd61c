# SPDX-License-Identifier: GPL-2.0
"""Running the host's tools."""
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .report import LabError

Command = Sequence[str | Path]

JOBS = len(os.sched_getaffinity(0))
_LOG_LINES = 80


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """The caller's environment, less the state of any make that started the lab."""
    dropped = {"MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES"}
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return {**kept, "LC_ALL": "C", **(extra or {})}


def run(command: Command, cwd: Path | None = None, env: Mapping[str, str] | None = None,
        failure: str = "") -> str:
    """Return the command's stdout. Its messages are shown only if it fails."""
    done = subprocess.run(command, cwd=cwd, env=environment(env), stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise LabError(failure or f"{command[0]} failed with status {done.returncode}",
                       "\n".join((done.stdout + done.stderr).splitlines()[-_LOG_LINES:]))
    return done.stdout
