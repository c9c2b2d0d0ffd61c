# SPDX-License-Identifier: GPL-2.0
"""Debian's kernels, with headers that build modules on a host of any architecture."""
import lzma
import re
import shutil
from pathlib import Path

from . import cache, host
from .debian import Archive
from .report import say
from .spec import Kernel

# What the virtio serial port needs, in the order of loading, and overlayfs. Some may be built in.
_MODULES = ("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev",
            "virtio_pci", "virtio_console", "overlay")
_HOST_MODULES = ("netfs", "fscache", "9pnet", "9pnet_virtio", "9p")


def _keep_modules(tree: Path, into: Path) -> None:
    into.mkdir()
    for file in tree.rglob("*.ko*"):
        name = file.name.split(".")[0]
        if name in _MODULES + _HOST_MODULES:
            data = file.read_bytes()
            (into / f"{name}.ko").write_bytes(
                lzma.decompress(data) if file.suffix == ".xz" else data)


def _fetch_headers(archive: Archive, package: str, path: Path) -> None:
    needs = archive.dependencies(package)
    archive.unpack([package, *(name for name in needs if name.endswith("-common"))], path)
    # Kbuild's own programs run on the host.
    Archive(host.architecture()).unpack(
        [name for name in needs if name.startswith("linux-kbuild-")], path)
    kdir = path / "usr/src" / package
    makefile = kdir / "Makefile"
    makefile.write_text(re.sub(r"(?<=\s)/usr/src/", f"{path}/usr/src/", makefile.read_text()))
    # With this file, kbuild would want pahole to give each module type information.
    (kdir / "vmlinux").unlink(missing_ok=True)
    (path / "kdir").symlink_to(kdir.relative_to(path))


def _fetch(architecture: str, flavour: str, path: Path) -> None:
    archive = Archive(architecture)
    headers = next(name for name in archive.dependencies(f"linux-headers-{flavour}")
                   if name.startswith("linux-headers-"))
    image = headers.replace("headers", "image")
    say(f"fetching {image} and its headers")
    archive.unpack([image], path / "package")
    next(path.glob("package/boot/vmlinu[xz]-*")).rename(path / "image")
    _keep_modules(path / "package", path / "modules")
    shutil.rmtree(path / "package")
    _fetch_headers(archive, headers, path)


def fetch(architecture: str, flavour: str) -> Kernel:
    """The kernel that the package linux-headers-FLAVOUR stands for when first asked."""
    host.install("libelf1")
    path = cache.entry(f"linux-{flavour}", [host.architecture(), *_MODULES, *_HOST_MODULES],
                       lambda path: _fetch(architecture, flavour, path))

    def modules(names: tuple[str, ...]) -> tuple[Path, ...]:
        return tuple(filter(Path.exists, (path / "modules" / f"{name}.ko" for name in names)))

    return Kernel(path / "image", (path / "kdir").resolve(), modules(_MODULES),
                  modules(_HOST_MODULES))
