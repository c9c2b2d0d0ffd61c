# SPDX-License-Identifier: GPL-2.0
"""The detpmu-lab program: vm --host, from the tree that bundle.py has made."""
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from . import LAB, guest, kvm, machines, session, snapshot
from .options import Options, parse
from .process import Command
from .report import LabError


def _qemu(options: Options) -> Command:
    if options.machine is not kvm.MACHINE:
        return ["env", f"LD_LIBRARY_PATH={LAB}/qemu", LAB / "qemu/qemu-system-x86_64",
                "-L", LAB / "qemu"]
    kvm.check()
    if not shutil.which(kvm.QEMU):
        raise LabError(f"--kvm needs your distribution's {kvm.QEMU}; install it")
    return [kvm.QEMU]


def _snapshot_key(options: Options) -> list[str]:
    """A resumed PMU starts from reset, with the seed and the skid that it is given then."""
    settings = replace(options.settings, seed=0, skid=0)
    return [(LAB / "id").read_text(),
            *session.qemu_args(replace(options, settings=settings, monitor=None))]


def main() -> int:
    options = parse(sys.argv[1:], installed=True)
    if options.kernel != machines.DEFAULT_KERNEL:
        raise LabError(f"detpmu-lab has only the kernel {machines.DEFAULT_KERNEL}; for "
                       f"{options.kernel!r} use selftests/lab/vm --host in detpmu's source")
    qemu = [*_qemu(options), *session.qemu_args(options),
            "-kernel", LAB / "vmlinux", "-initrd", LAB / "initramfs"]
    with tempfile.TemporaryDirectory(prefix="detpmu-lab-") as name:
        if options.icount or options.machine is kvm.MACHINE:
            with guest.start(qemu, Path(name)) as running:
                session.wait_for_boot(running)
                return session.run(running, options)
        with snapshot.booted(qemu, _snapshot_key(options), Path(name)) as running:
            return session.run(running, options)
