# SPDX-License-Identifier: GPL-2.0
"""The libraries that detpmu links to, for a guest: to build with, and to run with."""
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from . import cache, host
from .debian import Archive
from .report import say
from .spec import Libraries

# Named one by one, since their dependencies would bring a second C library.
_SHARED = ("libbz2-1.0", "libdw1", "libelf1", "liblzma5", "libpfm4", "libzstd1", "zlib1g")
_DEVELOPMENT = ("libarchive-dev", "libdw-dev", "libelf-dev", "liblzma-dev", "libpfm4-dev",
                "libxxhash-dev", "libzstd-dev", "zlib1g-dev")
# The shared libarchive would bring 40 MB of ICU into each guest. So they get the static one, less
# the formats that need more than they have.
_LIBARCHIVE = """Name: libarchive
Description: static
Version: 3
Libs: -Wl,--gc-sections -larchive -lz -llzma -l:libbz2.so.1.0
"""
_PKG_CONFIG = """#!/bin/sh
unset PKG_CONFIG_PATH
PKG_CONFIG_SYSROOT_DIR={sysroot} PKG_CONFIG_LIBDIR={sysroot}/usr/lib/pkgconfig exec pkgconf "$@"
"""


def entry(architecture: str, inputs: Iterable[str | Path],
          install: Callable[[Path], None]) -> Libraries:
    """What install() puts into usr/include and usr/lib of the directory that it is given."""
    def fill(path: Path) -> None:
        sysroot, runtime = path / "sysroot", path / "root/usr/lib"
        install(sysroot)
        runtime.mkdir(parents=True)
        for file in sysroot.glob("usr/lib/*.so.*"):
            shutil.copy(file, runtime, follow_symlinks=False)
        for file in sysroot.glob("usr/lib/*-[0-9]*.so"):     # as elfutils names them
            shutil.copy(file, runtime)
        (path / "pkg-config").write_text(_PKG_CONFIG.format(sysroot=sysroot))
        (path / "pkg-config").chmod(0o755)

    host.install("pkgconf")
    path = cache.entry(f"libraries-{architecture}", [_PKG_CONFIG, *inputs], fill)
    libdir = path / "sysroot/usr/lib"
    return Libraries(path / "root", (f"PKG_CONFIG={path}/pkg-config",
                                     f"CPPFLAGS=-isystem{path}/sysroot/usr/include",
                                     f"LDFLAGS=-Wl,-L{libdir},-rpath-link={libdir}"))


def shared_packages(architecture: str) -> list[str]:
    return [*_SHARED, *(["libcapstone4"] if architecture == "amd64" else [])]


def development_packages(architecture: str) -> list[str]:
    return [*_DEVELOPMENT, *(["libcapstone-dev"] if architecture == "amd64" else [])]


def from_debian(architecture: str) -> Libraries:
    packages = shared_packages(architecture) + development_packages(architecture)

    def install(sysroot: Path) -> None:
        say(f"fetching the libraries for {architecture} guests")
        Archive(architecture).unpack(packages, sysroot)
        shutil.rmtree(sysroot / "usr/share")
        for file in [*sysroot.glob("lib/*-linux-gnu/*"), *sysroot.glob("usr/lib/*-linux-gnu/*")]:
            file.rename(sysroot / "usr/lib" / file.name)
        (sysroot / "usr/lib/pkgconfig/libarchive.pc").write_text(_LIBARCHIVE)

    return entry(architecture, [*packages, _LIBARCHIVE], install)
