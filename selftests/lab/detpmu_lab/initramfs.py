# SPDX-License-Identifier: GPL-2.0
"""The guest's root: the userland, any packages, the checkout's build and the user's files."""
import os
import shutil
import subprocess
from pathlib import Path
from typing import BinaryIO

from . import LAB, cache, checkout, host, libraries, linux_source, toolchain, userland
from .job import OVER_HOST
from .options import Options
from .report import LabError
from .spec import Architecture, Kernel


def _program(name: str, architecture: Architecture) -> Path:
    source = LAB / f"guest/{name}.c"
    return cache.entry(f"{name}-{architecture.name}", [source], lambda path: (
        toolchain.compile_program(architecture, ["-o", path / name, source]))) / name


def _append_archive(tree: Path, image: BinaryIO) -> None:
    """The kernel unpacks archives one over the other."""
    names = b"".join(os.fsencode(path.relative_to(tree)) + b"\0"
                     for path in sorted(tree.rglob("*")))
    done = subprocess.run(["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"], cwd=tree,
                          input=names, stdout=image, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        raise LabError("cannot pack the guest's files", done.stderr.decode(errors="replace"))


def _add_programs(options: Options, root: Path) -> None:
    work = root / "work"
    (work / "out").mkdir(parents=True)
    for file in options.files:
        copy = Path(shutil.copy(file, work))
        copy.chmod(0o755 if copy.stat().st_mode & 0o111 else 0o644)
    libdir = root / "usr/lib"
    for source in options.sources:
        detpmu: list[str | Path] = []
        if (libdir / "libdetpmu.a").exists():
            zstd = options.machine.architecture.libraries().root / "usr/lib/libzstd.so.1"
            detpmu = [f"-I{root}/usr/include", f"-I{linux_source.kselftest()}",
                      libdir / "libdetpmu-sched.a", libdir / "libdetpmu.a", "-Wl,--as-needed", zstd]
        toolchain.compile_program(
            options.machine.architecture,
            ["-pthread", "-o", work / source.stem, source, *detpmu, "-lm"],
            failure=f"{source.name} does not compile")


def add_init(root: Path, architecture: Architecture, kernel: Kernel, over_host: bool) -> None:
    """The lab's own programs, and the modules that they need."""
    (root / "lab/modules").mkdir(parents=True)
    shutil.copy(LAB / "guest/init", root)
    shutil.copy(LAB / "guest/find-leaks", root / "lab")
    for name in "relay", *["over-host"] * over_host:
        shutil.copy(_program(name, architecture), root / "lab")
    for index, module in enumerate(kernel.modules + kernel.host_modules * over_host):
        shutil.copy(module, root / f"lab/modules/{index:02}-{module.name}")


def pack(trees: list[Path], path: Path) -> None:
    host.install("cpio")
    with open(path, "wb") as image:
        for tree in trees:
            _append_archive(tree, image)


def build(options: Options, kernel: Kernel, scratch: Path) -> Path:
    architecture = options.machine.architecture
    root = scratch / "root"
    trees = [architecture.userland(), root]
    if options.packages and architecture.debian:
        trees.insert(1, userland.packages(architecture.debian, options.packages))

    add_init(root, architecture, kernel, bool(options.host_directory))
    if options.build and options.host_directory:
        checkout.stage(architecture, kernel, root / OVER_HOST)
        host.install(*libraries.shared_packages(host.architecture()))
    elif options.build:
        checkout.stage(architecture, kernel, root)
        trees.insert(1, architecture.libraries().root)
    _add_programs(options, root)
    pack(trees, scratch / "initramfs")
    return scratch / "initramfs"
