# SPDX-License-Identifier: GPL-2.0
"""The x86-64 machines."""
import lzma
import struct
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import cache, debian_kernel, host, libraries, linux_source, toolchain, userland
from .report import LabError
from .source_kernel import Recipe
from .spec import Architecture, Kernel, Machine, QemuTarget, Settings

_XZ_MAGIC = b"\xfd7zXZ"


def _unpack_bzimage(image: Path, path: Path) -> None:
    """Extract the ELF kernel, which boots through PVH and spares the guest the unpacking."""
    data = image.read_bytes()
    setup_sectors = data[0x1f1]
    offset, length = struct.unpack_from("<II", data, 0x248)
    # The payload ends with four bytes that give its unpacked size.
    payload = data[(setup_sectors + 1) * 512 + offset:][:length - 4]
    if payload.startswith(_XZ_MAGIC):
        kernel = lzma.decompress(payload)
    else:
        host.install("zstd")
        kernel = subprocess.run(["zstd", "-dc"], input=payload, capture_output=True,
                                check=True).stdout
    (path / "vmlinux").write_bytes(kernel)


def _kernel(flavour: str) -> Kernel:
    kernel = debian_kernel.fetch("amd64", flavour)
    path = cache.entry(f"vmlinux-{flavour}", [str(kernel.kdir)],
                       partial(_unpack_bzimage, kernel.image))
    return replace(kernel, image=path / "vmlinux")


def _newest(name: str, *fragments: str) -> Kernel:
    return Recipe(name, linux_source.NEWEST, ("x86", *fragments), "x86", toolchain.prefix(X86_64),
                  packages=("libelf-dev", "libssl-dev", "openssl", "pkgconf")).kernel()


X86_64: Architecture = Architecture(
    name="x86_64",
    kernel_arch="x86",
    triplet="x86_64-linux-gnu",
    debian="amd64",
    qemu=QemuTarget("x86_64", patches="x86"),
    kernels={"6.1": partial(_kernel, "amd64"), "6.12": partial(_kernel, "6.12-amd64"),
             "7.3": partial(_newest, "7.3"), "debug": partial(_newest, "7.3-debug", "debug"),
             # On waking from a suspend to RAM, QEMU loads an ELF kernel anew over the running one.
             "6.1-packed": partial(debian_kernel.fetch, "amd64", "amd64")},
    userland=partial(userland.base, "amd64"),
    libraries=partial(libraries.from_debian, "amd64"),
    kernel_args="console=ttyS0",
)

# Checking and calibrating timers fails at random when the host is busy. The TSC is 1 GHz.
_TIMERS = "no_timer_check tsc=reliable tsc_early_khz=1000000"
_INTEL = "vendor=GenuineIntel,family=6,svm=off,3dnow=off,3dnowext=off,sse4a=off"
_AMD = "vendor=AuthenticAMD,pcid=off"
_SKYLAKE = f"{_INTEL},model=0x5e,stepping=3"
_ALDER_LAKE = f"{_INTEL},model=0x97,stepping=2,level=0x1a,x-pmu=intel,x-pmu-version=5"

_SHARED_QUIRKS = ("late-pmi", "syscall-not-far", "double-irq", "firmware-counter", "noisy",
                  "early-step", "stolen-counter", "stolen-pmu", "counter-jump", "cpuid-uncounted",
                  "exits-counted")
_INTEL_QUIRKS = (*_SHARED_QUIRKS, "rep-lost", "long-rep-lost", "cpuid-faults")
_AMD_QUIRKS = (*_SHARED_QUIRKS, "x87", "speclockmap", "zen-guest")


def _qemu_args(cpu: str, settings: Settings) -> list[str]:
    if "hybrid" in settings.quirks:
        if settings.smp < 2:
            raise LabError("the quirk hybrid needs two kinds of core; use --smp 2 or more")
        cpu = _ALDER_LAKE
    switches = [*settings.quirks, *(["ideal"] if settings.ideal else [])]
    properties = ["max", "pmu=off", "la57=off", cpu, f"x-pmu-skid={settings.skid}",
                  f"x-pmu-seed={settings.seed}", *(f"x-pmu-{name}=on" for name in switches)]
    return ["-M", "pc", "-cpu", ",".join(properties)]


def _intel(name: str, summary: str, cpu: str, version: int, *quirks: str) -> Machine:
    cpu = f"{cpu},x-pmu=intel,x-pmu-version={version},x-pmu-min-period=2"
    return Machine(name, summary, X86_64, partial(_qemu_args, cpu), _INTEL_QUIRKS + quirks,
                   kernel_args=_TIMERS)


def _amd(name: str, summary: str, cpu: str, version: int) -> Machine:
    cpu = f"{_AMD},{cpu},x-pmu=amd,x-pmu-version={version}"
    return Machine(name, summary, X86_64, partial(_qemu_args, cpu), _AMD_QUIRKS,
                   default_quirks=("x87", "speclockmap"), skid=1000, kernel_args=_TIMERS)


MACHINES = (
    _intel("intel", "Skylake, PMU version 4", _SKYLAKE, 4, "hybrid"),
    _intel("intel-v2", "Skylake's events on PMU version 2", _SKYLAKE, 2),
    _intel("intel-v1", "Skylake's events on PMU version 1", _SKYLAKE, 1),
    _intel("intel-v6", "an unknown Intel model, PMU version 6", f"{_INTEL},model=0xfe", 6),
    _amd("amd", "Zen 2, six core counters", "family=0x17,model=0x31", 1),
    _amd("amd-legacy", "Zen 2's events on the four legacy counters", "family=0x17,model=0x31", 0),
    _amd("amd-v2", "Zen 4, PerfMonV2", "family=0x19,model=0x11,xlevel=0x80000022", 2),
    Machine("nopmu", "Skylake with its PMU hidden", X86_64, partial(_qemu_args, _SKYLAKE),
            ("early-step",), has_pmu=False, kernel_args=_TIMERS),
)
