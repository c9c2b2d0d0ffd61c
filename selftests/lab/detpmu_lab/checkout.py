# SPDX-License-Identifier: GPL-2.0
"""Building the checkout for a guest."""
import os
import shutil
from pathlib import Path

from . import CHECKOUT, cache, linux_source, toolchain
from .process import JOBS, run
from .report import LabError, say
from .spec import Architecture, Kernel

# Where a guest has the tests, the examples and the demo. It knows this as DETPMU_LIBEXEC.
LIBEXEC = "/usr/libexec/detpmu"
_MAKE = ("make", "-s", f"-j{JOBS}", "-C", str(CHECKOUT))


def _output(architecture: Architecture, kernel: Kernel) -> Path:
    key = cache.key([str(CHECKOUT), str(kernel.kdir)])
    return cache.root() / f"build-{architecture.name}-{key}"


def _arguments(architecture: Architecture, kernel: Kernel, *more: str) -> list[str]:
    return [f"O={_output(architecture, kernel)}", f"ARCH={architecture.kernel_arch}",
            f"CROSS_COMPILE={toolchain.prefix(architecture)}", f"KDIR={kernel.kdir}", *more,
            f"LIBEXEC={LIBEXEC}", *architecture.libraries().make_args]


def make_args(architecture: Architecture, kernel: Kernel) -> list[str]:
    """With the tests."""
    return _arguments(architecture, kernel, f"KSELFTEST={linux_source.kselftest()}")


def stage(architecture: Architecture, kernel: Kernel, root: Path) -> None:
    """Build everything, and copy it into the guest's root."""
    make = [*_MAKE, *make_args(architecture, kernel)]
    output = _output(architecture, kernel)
    with cache.lock(output.name):
        if not output.exists():
            say(f"building detpmu for {architecture.name}")
        try:
            run([*make, "stage"], failure=f"detpmu does not build for {architecture.name}")
        except LabError as error:
            if os.environ.get("DETPMU_KEEP_GOING") != "1" or not (output / "stage").exists():
                raise
            say(f"warning: {error}; using the last build that worked", error.log)
        shutil.copytree(output / "stage", root, symlinks=True, dirs_exist_ok=True)


def install(architecture: Architecture, kernel: Kernel, root: Path, *settings: str) -> Path:
    """Build only the product, install it under root's /usr, and return its module."""
    output = _output(architecture, kernel)
    make = [*_MAKE, *_arguments(architecture, kernel)]
    failure = f"detpmu does not build for {architecture.name}"
    with cache.lock(output.name):
        run([*make, "module", "userlib", "tools"], failure=failure)
        run([*make, f"DESTDIR={root}", "PREFIX=/usr", *settings, "install-user"], failure=failure)
    return output / "detpmu.ko"
