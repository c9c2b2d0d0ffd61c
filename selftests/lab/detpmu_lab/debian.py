# SPDX-License-Identifier: GPL-2.0
"""Debian's archive, for any suite and architecture, through a private apt configuration."""
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import cache, host
from .process import run
from .report import LabError

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_INDEX_LIFETIME_S = 3600


def _host_mirror(suite: str) -> str | None:
    targets = run(["apt-get", "indextargets", "--no-release-info",
                   "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"])
    # Other vendors name their suites after Debian's, but not their directories.
    match = re.search(rf"^{suite} main (\S*debian[\w.-]*)/?$", targets, re.MULTILINE)
    return match[1] if match else None


def _mirror() -> str:
    mirror = os.environ.get("DETPMU_MIRROR") or _host_mirror(host.SUITE)
    if mirror:
        return mirror.rstrip("/")
    host.install("debootstrap")
    match = re.search(r'^DEF_MIRROR="(.+)"', Path("/usr/sbin/debootstrap").read_text("utf-8"),
                      re.MULTILINE)
    if not match:
        raise LabError("cannot find a Debian mirror; set DETPMU_MIRROR to the address of one")
    return match[1]


@dataclass(frozen=True)
class Archive:
    architecture: str
    suite: str = host.SUITE

    def _sources(self, kind: str, updates: bool = True) -> str:
        sources = {self.suite: _mirror()}
        if self.suite == host.SUITE and updates:
            security = f"{self.suite}-security"
            sources[security] = _host_mirror(security) or f"{_mirror()}-security"
        return "".join(f"{kind} [signed-by={_KEYRING}] {mirror} {suite} main\n"
                       for suite, mirror in sources.items())

    @contextmanager
    def _apt(self, kind: str = "deb", updates: bool = True) -> Iterator[list[str]]:
        """Hold a fresh index of binary or source packages, and give the options to use it."""
        host.install("debian-archive-keyring")
        sources = self._sources(kind, updates)
        state = cache.root() / f"apt-{self.suite}-{self.architecture}-{cache.key([sources])}"
        settings = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "APT::Cmd::Pattern-Only": "true",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Dir::Cache": state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::preferences": os.devnull,
            "Dir::Etc::preferencesparts": state / "empty",
            "Dir::Etc::sourcelist": state / "sources.list",
            "Dir::Etc::sourceparts": state / "empty",
            "Dir::State": state,
            "Dir::State::status": state / "status",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        with cache.lock(state.name):
            stamp = state / "updated"
            if not stamp.exists() or time.time() - stamp.stat().st_mtime > _INDEX_LIFETIME_S:
                for directory in "lists/partial", "archives/partial", "empty":
                    (state / directory).mkdir(parents=True, exist_ok=True)
                (state / "status").touch()
                (state / "sources.list").write_text(sources)
                run(["apt-get", *options, "-qq", "--error-on=any", "update"],
                    failure=f"cannot read the index of Debian {self.suite}; check the network, "
                            "or set DETPMU_MIRROR")
                stamp.touch()
            yield options

    def dependencies(self, package: str) -> list[str]:
        """What the package depends on directly."""
        with self._apt() as options:
            listing = run(["apt-cache", *options, "depends", package])
        return re.findall(r"^ +Depends: (\S+)$", listing, re.MULTILINE)

    def unpack(self, packages: list[str], into: Path, dependencies: bool = False) -> None:
        """Extract the packages' files. Their installation scripts do not run."""
        failure = f"cannot fetch {' '.join(packages)} from Debian {self.suite} {self.architecture}"
        into.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.root()) as scratch:
            action = (["install", "--download-only", f"-oDir::Cache::archives={scratch}"]
                      if dependencies else ["download"])
            with self._apt() as options:
                run(["apt-get", *options, "-qq", *action, *packages], Path(scratch),
                    failure=failure)
            for package in sorted(Path(scratch).glob("*.deb")):
                run(["dpkg-deb", "--extract", package, into])

    def bootstrap(self, packages: list[str], tarball: Path) -> None:
        """Archive a minimal system with the packages installed, and known to its dpkg."""
        host.install("debian-archive-keyring", "mmdebstrap", *(["uidmap"] if os.geteuid() else []))
        run(["mmdebstrap", "--variant=apt", f"--architectures={self.architecture}",
             f"--include={','.join(packages)}", self.suite, tarball,
             *self._sources("deb").splitlines()],
            failure=f"cannot install {' '.join(packages)} into a new system; if Debian has "
                    "dropped one of them, delete the lab's cache")

    def fetch_source(self, package: str, into: Path, updates: bool = True) -> None:
        """The files of a source package, given as NAME or NAME=VERSION."""
        with self._apt("deb-src", updates) as options:
            run(["apt-get", *options, "-qq", "source", "--download-only", "--only-source", package],
                into, failure=f"cannot fetch the source of {package}")

    def unpack_source(self, package: str, into: Path) -> None:
        """Extract the upstream tarball of a source package, without its top directory."""
        host.install("xz-utils", "bzip2")
        into.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.root()) as scratch:
            # No update changes that tarball.
            self.fetch_source(package, Path(scratch), updates=False)
            tarball = min(Path(scratch).glob("*.orig.tar.*"))
            run(["tar", "-xf", tarball, "-C", into, "--strip-components=1", "--no-same-owner"])
