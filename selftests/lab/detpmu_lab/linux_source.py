# SPDX-License-Identifier: GPL-2.0
"""Linux's source, and the few files of it that tests and linters use."""
from dataclasses import dataclass
from pathlib import Path

from . import cache, host
from .debian import Archive
from .process import run
from .report import say

_TOOLS = ("tools/testing/selftests/kselftest.h", "tools/testing/selftests/kselftest_harness.h",
          "scripts/checkpatch.pl", "scripts/spelling.txt", "scripts/const_structs.checkpatch")


@dataclass(frozen=True)
class Source:
    package: str
    suite: str = host.SUITE

    def _fetch(self, path: Path) -> None:
        say(f"fetching {self.package}")
        Archive(host.architecture(), self.suite).unpack([self.package], path)

    def extract(self, into: Path, *members: str) -> None:
        """Extract those files and directories, or everything."""
        host.install("xz-utils")
        tarball = cache.entry(self.package, [], self._fetch) / f"usr/src/{self.package}.tar.xz"
        say(f"unpacking {self.package}")
        into.mkdir(parents=True, exist_ok=True)
        run(["tar", "-xf", tarball, "-I", "xz -T0", "-C", into, "--strip-components=1",
             "--no-same-owner", *(f"{self.package}/{member}" for member in members)])


OLDEST = Source("linux-source-6.1")
NEWEST = Source("linux-source-7.3", "trixie-backports")


def _tools() -> Path:
    return cache.entry("linux-tools", _TOOLS, lambda path: OLDEST.extract(path, *_TOOLS))


def kselftest() -> Path:
    return _tools() / "tools/testing/selftests"


def checkpatch() -> Path:
    return _tools() / "scripts/checkpatch.pl"
