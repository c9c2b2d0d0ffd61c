# SPDX-License-Identifier: GPL-2.0
"""Kernels built from Debian's source: allnoconfig, plus fragments from the directory kernel."""
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import LAB, cache, host
from .linux_source import Source
from .process import JOBS, run
from .report import LabError, say
from .spec import Kernel

_FOR_MODULES = ("arch", "include", "scripts", "tools", "objtool")


@dataclass(frozen=True)
class Recipe:
    name: str
    source: Source
    fragments: tuple[str, ...]
    kernel_arch: str            # ARCH
    toolchain: str              # CROSS_COMPILE
    packages: tuple[str, ...] = ()      # that the host needs for these options

    def _options(self) -> list[str]:
        return [line for name in self.fragments
                for line in (LAB / f"kernel/{name}.config").read_text().splitlines()
                if line.startswith("CONFIG_")]

    def _make(self, tree: Path, *arguments: str) -> None:
        run(["nice", "make", "-s", f"-j{JOBS}", f"ARCH={self.kernel_arch}",
             f"CROSS_COMPILE={self.toolchain}", *arguments], tree,
            failure=f"cannot build the {self.name} kernel")

    def _configure(self, tree: Path) -> None:
        options = self._options()
        (tree / "lab.config").write_text("".join(f"{line}\n" for line in options))
        self._make(tree, "KCONFIG_ALLCONFIG=lab.config", "allnoconfig")
        lost = set(options) - set((tree / ".config").read_text().splitlines())
        if lost:
            raise LabError(f"the {self.name} kernel lacks a dependency of {' '.join(sorted(lost))}")

    def _build(self, path: Path) -> None:
        host.install("gcc", "libc6-dev", "bc", "bison", "flex", *self.packages)
        tree = path / "linux"
        self.source.extract(tree)
        self._configure(tree)
        say(f"building the {self.name} kernel, which takes minutes")
        self._make(tree, "vmlinux", "modules")
        for directory in filter(Path.is_dir, [*tree.iterdir(), *tree.glob("tools/*")]):
            if directory.name not in _FOR_MODULES:
                shutil.rmtree(directory)

    def kernel(self) -> Kernel:
        inputs = [host.architecture(), self.toolchain, *self._options()]
        tree = cache.entry(f"linux-{self.name}", inputs, self._build) / "linux"
        return Kernel(tree / "vmlinux", tree)
