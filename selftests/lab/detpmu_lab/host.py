# SPDX-License-Identifier: GPL-2.0
"""The host's own packages."""
import functools
import os
import platform
import shutil
import subprocess

from . import cache
from .process import run
from .report import LabError, say

SUITE = "bookworm"


@functools.cache
def architecture() -> str:
    """The host's Debian architecture. Guests run what its compilers make, so it is Debian 12."""
    if (not shutil.which("apt-get")
            or platform.freedesktop_os_release().get("VERSION_CODENAME") != SUITE):
        raise LabError("the lab needs Debian 12 and its apt; run it in a Debian 12 container")
    return run(["dpkg", "--print-architecture"]).strip()


def _missing(packages: tuple[str, ...]) -> list[str]:
    native = architecture()
    listing = subprocess.run(
        ["dpkg-query", "-W", "-f", "${Package} ${Architecture} ${db:Status-Status}\n", *packages],
        capture_output=True, text=True, check=False).stdout.splitlines()
    return [name for name in packages
            if not {f"{name} {native} installed", f"{name} all installed"} & set(listing)]


def install(*packages: str) -> None:
    """Install those of the packages that the host lacks."""
    if not _missing(packages):
        return
    with cache.lock("host-packages", "apt"):
        missing = _missing(packages)
        if not missing:
            return
        advice = f"as root, run: apt-get install {' '.join(missing)}"
        if os.geteuid() and not shutil.which("sudo"):
            raise LabError(f"packages are missing; {advice}")
        say(f"installing {' '.join(missing)}")
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive",
               "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]
        # An unrelated source may be unreachable; the install says whether that matters.
        subprocess.run([*apt, "update"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
        run([*apt, "install", "--no-install-recommends", *missing],
            failure=f"cannot install packages; {advice}")
