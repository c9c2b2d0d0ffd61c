# SPDX-License-Identifier: GPL-2.0
"""The licences and the source of the programs that detpmu-lab carries."""
import gzip
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import CHECKOUT, LAB, host
from .debian import Archive
from .report import LabError, say

_README = """\
detpmu-lab carries programs of others, from these source packages of Debian's:

{listing}

Each has its notices in NAME.copyright. The texts that those refer to are in
common-licenses. All are Debian's own builds, except QEMU, which is the upstream
tarball of that package with the patches in qemu, built by ../detpmu_lab/qemu.py.
detpmu's own licences are in detpmu.

Whoever gives detpmu-lab to others must give them the source too: detpmu's, and
these packages, which "make lab-source" fetches.
"""


@dataclass(frozen=True)
class Source:
    name: str
    version: str
    suite: str
    copyright: Path


def read(documents: Path, suite: str) -> Source:
    """From a binary package's directory under /usr/share/doc."""
    with gzip.open(documents / "changelog.Debian.gz", "rt", encoding="utf-8") as changelog:
        name, version = re.split("[ ()]+", changelog.readline())[:2]
    return Source(name, version, suite, documents / "copyright")


def write(sources: list[Source], into: Path) -> None:
    shutil.copytree("/usr/share/common-licenses", into / "common-licenses")
    shutil.copytree(CHECKOUT / "LICENSES", into / "detpmu")
    shutil.copy(CHECKOUT / "LICENSE", into / "detpmu")
    shutil.copytree(LAB / "qemu", into / "qemu")
    for source in sources:
        shutil.copy(source.copyright, into / f"{source.name}.copyright")
    (into / "README").write_text(_README.format(listing="\n".join(
        f"    {source.name:12}{source.version:32}{source.suite}" for source in sources)))


def fetch(sources: list[Source], into: Path) -> None:
    into.mkdir(parents=True)
    missing = []
    for source in sources:
        package = f"{source.name}={source.version}"
        say(f"fetching the source of {package}")
        try:
            Archive(host.architecture(), source.suite).fetch_source(package, into)
        except LabError as error:
            say(str(error), error.log)
            missing.append(package)
    if missing:
        raise LabError(f"{into} lacks {' '.join(missing)}; if Debian has replaced a version, take "
                       "it from Debian's snapshots, or delete the lab's cache and build again")
