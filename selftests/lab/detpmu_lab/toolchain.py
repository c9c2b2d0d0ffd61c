# SPDX-License-Identifier: GPL-2.0
"""The compiler for a guest."""
from . import host
from .process import Command, run
from .spec import Architecture


def prefix(architecture: Architecture) -> str:
    """Install the native or cross compilers, and return CROSS_COMPILE."""
    if architecture.toolchain:
        return architecture.toolchain()
    if architecture.debian == host.architecture():
        host.install("make", "gcc", "g++", "libc6-dev")
    else:
        libc = architecture.debian or architecture.triplet.split("-")[0]
        target = architecture.triplet.replace("_", "-")
        host.install("make", f"gcc-{target}", f"g++-{target}", f"libc6-dev-{libc}-cross")
    return f"{architecture.triplet}-"


def compile_program(architecture: Architecture, arguments: Command, failure: str = "") -> None:
    run([f"{prefix(architecture)}gcc", "-O2", *arguments], failure=failure)
