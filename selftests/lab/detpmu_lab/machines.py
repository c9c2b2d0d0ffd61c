# SPDX-License-Identifier: GPL-2.0
"""Every machine, by name."""
from . import powerpc, x86
from .report import LabError
from .spec import Kernel, Machine

MACHINES = {machine.name: machine for machine in [*x86.MACHINES, *powerpc.MACHINES]}
DEFAULT_MACHINE = "intel"
DEFAULT_KERNEL = "6.1"


def find(name: str) -> Machine:
    if name not in MACHINES:
        raise LabError(f"there is no machine {name!r}; choose from {', '.join(MACHINES)}")
    return MACHINES[name]


def kernel(machine: Machine, name: str) -> Kernel:
    kernels = machine.architecture.kernels
    if name not in kernels:
        raise LabError(f"there is no kernel {name!r} for {machine.name}; "
                       f"choose from {', '.join(kernels)}")
    return kernels[name]()
