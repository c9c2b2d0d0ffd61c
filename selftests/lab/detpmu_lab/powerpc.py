# SPDX-License-Identifier: GPL-2.0
"""The PowerPC machines. See Documentation/lab-powerpc.md."""
from functools import partial

from . import debian_kernel, g4, g4_libraries, libraries, userland
from .spec import Architecture, Machine, QemuTarget, Settings

_QEMU = QemuTarget("ppc64", patches="ppc")

PPC64LE = Architecture(
    name="ppc64le",
    kernel_arch="powerpc",
    triplet="powerpc64le-linux-gnu",
    debian="ppc64el",
    qemu=_QEMU,
    kernels={"6.1": partial(debian_kernel.fetch, "ppc64el", "powerpc64le"),
             "6.12": partial(debian_kernel.fetch, "ppc64el", "6.12-powerpc64le")},
    userland=partial(userland.base, "ppc64el"),
    libraries=partial(libraries.from_debian, "ppc64el"),
    kernel_args="console=hvc0",
)

PPC32 = Architecture(
    name="ppc32",
    kernel_arch="powerpc",
    triplet=g4.TRIPLET,
    debian=None,
    qemu=_QEMU,
    kernels={"6.1": g4.kernel},
    userland=g4.userland,
    libraries=g4_libraries.build,
    kernel_args="console=ttyS0",
    toolchain=g4.toolchain,
)

# VOF boots the kernel without firmware. TCG has none of the speculation workarounds.
_PSERIES = "pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off"
# OpenBIOS must be told that there is no screen, or Linux hangs on its first message.
_MAC = "mac99,via=pmu,graphics=off"
_QUIRKS = ("sc-uncounted", "irq-counts", "late-pmi", "lost-reservations", "dead-stcx",
           "predicated-skip")
_DEFAULT_QUIRKS = ("lost-reservations",)


def _qemu_args(board: str, cpu: str, settings: Settings) -> list[str]:
    switches = [*settings.quirks, *(["ideal"] if settings.ideal else [])]
    properties = [cpu, "x-pmu=on", f"x-pmu-skid={settings.skid}", f"x-pmu-seed={settings.seed}",
                  *(f"x-pmu-{name}=on" for name in switches)]
    # Given any variable, QEMU formats the NVRAM. Linux warns about a blank one.
    return ["-M", board, "-prom-env", "auto-boot?=true",
            "-cpu", ",".join(properties)]


def _power(name: str, *quirks: str) -> Machine:
    return Machine(name, f"{name.upper()} as a little-endian pseries guest", PPC64LE,
                   partial(_qemu_args, _PSERIES, name), _QUIRKS + quirks, _DEFAULT_QUIRKS)


def _g4(name: str, summary: str, cpu: str) -> Machine:
    return Machine(name, summary, PPC32, partial(_qemu_args, _MAC, cpu), _QUIRKS, _DEFAULT_QUIRKS,
                   max_cpus=1, memory_mib=512)


MACHINES = (
    _power("power8"),
    _power("power9", "scv-uncounted"),
    _power("power10", "scv-uncounted"),
    _g4("g4", "MPC7447A, 32-bit big-endian", "7447a"),
    _g4("g4-7400", "MPC7400: always folds branches, and has no usable overflow interrupt", "7400"),
)
