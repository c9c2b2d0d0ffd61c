# SPDX-License-Identifier: GPL-2.0
"""A guest on the host's own processor and PMU. Nothing is loaded on the host."""
import os
import platform

from .report import LabError
from .spec import Machine
from .x86 import X86_64

_DEVICE = "/dev/kvm"
# The distribution's, since there is no model to patch in.
QEMU = "qemu-system-x86_64"

MACHINE = Machine("kvm", "this host's processor", X86_64,
                  lambda _: ["-M", "pc", "-accel", "kvm", "-cpu", "host,pmu=on"])


def check() -> None:
    if platform.machine() != X86_64.name:
        raise LabError(f"--kvm needs an x86-64 host, and this one is {platform.machine()}")
    if not os.path.exists(_DEVICE):
        raise LabError(f"--kvm needs {_DEVICE}: switch virtualisation on in the firmware and load "
                       "kvm_intel or kvm_amd, or give the device to this container")
    if not os.access(_DEVICE, os.R_OK | os.W_OK):
        raise LabError(f"--kvm needs access to {_DEVICE}: join its group, usually kvm")
