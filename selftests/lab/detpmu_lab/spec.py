# SPDX-License-Identifier: GPL-2.0
"""The types of the per-architecture tables."""
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Kernel:
    image: Path
    kdir: Path                          # what KDIR is, to build a module for it
    modules: tuple[Path, ...] = ()      # to load in this order, in every guest
    host_modules: tuple[Path, ...] = ()     # and then these, to mount the host's files


@dataclass(frozen=True)
class Libraries:
    root: Path                          # a tree of the shared ones, to lay over the guest's root
    make_args: tuple[str, ...]          # with which the Makefile finds them


@dataclass(frozen=True)
class QemuTarget:
    name: str       # as in qemu-system-NAME
    patches: str    # its patches are qemu/PATCHES-*.patch, applied in order


@dataclass(frozen=True)
class Architecture:
    """A kind of guest. The callables fetch or build on first use."""

    name: str
    kernel_arch: str                    # ARCH
    triplet: str                        # CROSS_COMPILE, less its hyphen
    debian: str | None                  # Debian's name, if Debian has packages for it
    qemu: QemuTarget
    kernels: Mapping[str, Callable[[], Kernel]]
    userland: Callable[[], Path]        # a root tree with /bin/busybox and the C library
    libraries: Callable[[], Libraries]  # the others that detpmu needs
    kernel_args: str                    # at least the console, which is QEMU's first -serial
    toolchain: Callable[[], str] | None = None      # CROSS_COMPILE, if not Debian's own


@dataclass(frozen=True)
class Settings:
    """What the user asks of the PMU model."""

    smp: int
    skid: int
    seed: int
    ideal: bool
    quirks: tuple[str, ...]


@dataclass(frozen=True)
class Machine:
    name: str
    summary: str
    architecture: Architecture
    qemu_args: Callable[[Settings], list[str]]      # -M, -cpu and the like
    quirks: tuple[str, ...] = ()
    default_quirks: tuple[str, ...] = ()            # those of them that are on unless --ideal
    skid: int = 100
    max_cpus: int = 8
    memory_mib: int = 1024
    has_pmu: bool = True
    kernel_args: str = ""
