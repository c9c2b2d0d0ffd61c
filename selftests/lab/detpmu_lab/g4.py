# SPDX-License-Identifier: GPL-2.0
"""A compiler, a kernel and a root tree for 32-bit PowerPC, which Debian 12 does not ship."""
import shutil
from pathlib import Path

from . import cache, host, linux_source
from .debian import Archive
from .process import JOBS, run
from .report import say
from .source_kernel import Recipe
from .spec import Kernel

TRIPLET = "powerpc-linux-gnu"

_REAL_PREFIX = "powerpc64le-linux-gnu-"
_LIBC = Path("/usr", TRIPLET)
_LIBGCC = Path("/usr/lib/gcc-cross", TRIPLET, "12")
_BINUTILS = ("ar", "as", "ld", "nm", "objcopy", "objdump", "ranlib", "readelf", "strip")
_GCC = """#!/bin/sh
case " $* " in
*" -nostdinc "*) ;;
*) set -- -nostdinc -isystem {headers} -idirafter {libc}/include "$@" ;;
esac
exec {real}gcc -m32 -mbig-endian -mcpu=powerpc -B{libgcc} -B{libc}/lib "$@"
"""
_SHARED_LIBRARIES = ("ld.so.1", "libc.so.6", "libm.so.6", "libresolv.so.2", "libgcc_s.so.1",
                     "libatomic.so.1")


def toolchain() -> str:
    """CROSS_COMPILE. An arm64 host has no 32-bit compiler, so every host adapts the 64-bit one."""
    def fill(path: Path) -> None:
        # Not all of that directory: another compiler may have its programs there.
        (path / "libgcc").mkdir()
        for pattern in "crt*.o", "libgcc*", "libatomic*":
            for file in _LIBGCC.glob(pattern):
                (path / "libgcc" / file.name).symlink_to(file)
        for tool in _BINUTILS:
            (path / f"{TRIPLET}-{tool}").symlink_to(f"/usr/bin/{_REAL_PREFIX}{tool}")
        gcc = path / f"{TRIPLET}-gcc"
        headers = run([f"{_REAL_PREFIX}gcc", "-print-file-name=include"]).strip()
        gcc.write_text(_GCC.format(real=_REAL_PREFIX, headers=headers, libc=_LIBC,
                                   libgcc=path / "libgcc"))
        gcc.chmod(0o755)

    host.install("make", "gcc-powerpc64le-linux-gnu", "libc6-dev-powerpc-cross",
                 "libgcc-12-dev-powerpc-cross")
    return f"{cache.entry('g4-toolchain', [_GCC, *_BINUTILS], fill)}/{TRIPLET}-"


def _make(tree: Path, *arguments: str) -> None:
    run(["nice", "make", "-s", f"-j{JOBS}", "ARCH=powerpc", f"CROSS_COMPILE={toolchain()}",
         *arguments], tree, failure=f"cannot build the G4's {tree.name}")


def kernel() -> Kernel:
    return Recipe("g4", linux_source.OLDEST, ("g4",), "powerpc", toolchain()).kernel()


def _build_userland(path: Path) -> None:
    host.install("gcc", "libc6-dev")
    say("building the G4's busybox")
    tree, root = path / "busybox", path / "root"
    Archive(host.architecture()).unpack_source("busybox", tree)
    _make(tree, "defconfig")
    _make(tree, "busybox")
    for directory in "bin", "lib":
        (root / directory).mkdir(parents=True)
    shutil.copy(tree / "busybox", root / "bin")
    for name in _SHARED_LIBRARIES:
        shutil.copy(_LIBC / "lib" / name, root / "lib")
    shutil.rmtree(tree)


def userland() -> Path:
    return cache.entry("busybox-g4", [toolchain(), *_SHARED_LIBRARIES], _build_userland) / "root"
