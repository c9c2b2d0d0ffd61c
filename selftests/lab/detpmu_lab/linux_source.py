# SPDX-License-Identifier: GPL-2.0
"""Linux's source, and the few files of it that tests and linters use."""
from pathlib import Path

from . import cache, host
from .debian import Archive
from .process import run
from .report import say

_NAME = "linux-source-6.1"
_TOOLS = ("tools/testing/selftests/kselftest.h", "tools/testing/selftests/kselftest_harness.h",
          "scripts/checkpatch.pl", "scripts/spelling.txt", "scripts/const_structs.checkpatch")


def _fetch(path: Path) -> None:
    say(f"fetching {_NAME}")
    Archive(host.architecture()).unpack([_NAME], path)


def extract(into: Path, *members: str) -> None:
    """Extract those files and directories of Linux 6.1, or all of it."""
    host.install("xz-utils")
    tarball = cache.entry(_NAME, [], _fetch) / f"usr/src/{_NAME}.tar.xz"
    say(f"unpacking {_NAME}")
    into.mkdir(parents=True, exist_ok=True)
    run(["tar", "-xf", tarball, "-I", "xz -T0", "-C", into, "--strip-components=1",
         "--no-same-owner", *(f"{_NAME}/{member}" for member in members)])


def _tools() -> Path:
    return cache.entry("linux-tools", _TOOLS, lambda path: extract(path, *_TOOLS))


def kselftest() -> Path:
    return _tools() / "tools/testing/selftests"


def checkpatch() -> Path:
    return _tools() / "scripts/checkpatch.pl"
