# SPDX-License-Identifier: GPL-2.0
"""The vm program: prepare a guest from the checkout, and boot it."""
import sys
import tempfile
from pathlib import Path

from . import guest, host, initramfs, kvm, machines, qemu, session
from .options import parse
from .process import Command
from .spec import Machine


def _qemu(machine: Machine) -> Command:
    if machine is not kvm.MACHINE:
        return [qemu.program(machine.architecture.qemu), *qemu.firmware_args()]
    kvm.check()
    host.install("qemu-system-x86")
    return [kvm.QEMU]


def main() -> int:
    options = parse(sys.argv[1:])
    kernel = machines.kernel(options.machine, options.kernel)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    arguments = session.qemu_args(options)
    program = _qemu(options.machine)
    with tempfile.TemporaryDirectory(prefix="detpmu-vm-") as name:
        scratch = Path(name)
        image = initramfs.build(options, kernel, scratch)
        with guest.start([*program, *arguments, "-kernel", kernel.image, "-initrd", image.name],
                         scratch) as running:
            session.wait_for_boot(running)
            return session.run(running, options)
