# SPDX-License-Identifier: GPL-2.0
"""Root trees made of Debian's packages."""
import shutil
from collections.abc import Iterable
from pathlib import Path

from . import cache, libraries
from .debian import Archive
from .report import say

# Every byte is unpacked by an emulated CPU at each boot.
_UNUSED = ("usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man",
           "usr/lib/*-linux-gnu/gconv")


def packages(architecture: str, names: Iterable[str]) -> Path:
    """A tree of the packages and all that they depend on."""
    wanted = sorted(set(names))

    def fill(path: Path) -> None:
        say(f"fetching {' '.join(wanted)} for {architecture} guests")
        Archive(architecture).unpack(wanted, path / "root", dependencies=True)
        for pattern in _UNUSED:
            for directory in (path / "root").glob(pattern):
                shutil.rmtree(directory)

    return cache.entry(f"packages-{architecture}", wanted, fill) / "root"


def system(architecture: str, headers: str) -> Path:
    """A tarball of a Debian installation that can build modules with that package of headers."""
    wanted = [headers, "build-essential", "dkms", "git", "kmod", "openssl", "pkgconf", "python3",
              "systemd-standalone-sysusers", "udev", *libraries.development_packages(architecture)]

    def fill(path: Path) -> None:
        say(f"installing a Debian system for {architecture} guests")
        Archive(architecture).bootstrap(wanted, path / "root.tar")

    return cache.entry(f"system-{architecture}", wanted, fill) / "root.tar"


def minimal_system(architecture: str, suite: str) -> Path:
    """A tarball of a Debian installation with little more than apt."""
    def fill(path: Path) -> None:
        say(f"installing a minimal Debian {suite}")
        Archive(architecture, suite).bootstrap(["apt"], path / "root.tar")

    return cache.entry(f"system-{suite}-{architecture}", [], fill) / "root.tar"


def base(architecture: str) -> Path:
    """Busybox and glibc."""
    return packages(architecture, ["busybox"])
