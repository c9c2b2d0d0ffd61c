# SPDX-License-Identifier: GPL-2.0
"""QEMU 10.0 with the lab's PMU models.

All targets share one build tree, since most of QEMU is common to them, and no file is patched for
more than one. A changed patch costs only the files that it touches.
"""
import json
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from . import LAB, cache, host
from .debian import Archive
from .process import JOBS, environment, run
from .report import LabError, say
from .spec import QemuTarget

SUITE = "trixie"
_VERSION = "10.0."
_DEVICES = {
    "x86_64": ("I440FX", "HPET", "VIRTIO_PCI", "VIRTIO_SERIAL", "VIRTIO_9P"),
    "ppc64": ("PSERIES", "MAC_NEWWORLD", "VIRTIO_PCI", "VIRTIO_SERIAL", "VIRTIO_9P"),
}
_CONFIGURE = (
    "--python=/usr/bin/python3", "--without-default-features", "--without-default-devices",
    "--enable-tcg", "--enable-fdt=system", "--disable-docs", "--disable-tools",
    "--disable-download", "--disable-install-blobs", "--disable-debug-info", "--disable-werror",
    "--disable-qom-cast-debug", "--enable-attr", "--enable-virtfs",
    "--enable-trace-backends=nop", "--disable-stack-protector", "--disable-pie",
    f"--target-list={','.join(f'{target}-softmmu' for target in _DEVICES)}",
    *(f"--with-devices-{target}=lab" for target in _DEVICES),
)
_COMPILER = LAB / "qemu/cc"
_RECIPE: tuple[str | Path, ...] = (_VERSION, *_CONFIGURE, repr(_DEVICES), _COMPILER)
_RUNS_WITH = ("libglib2.0-0", "libfdt1", "zlib1g")
_BUILDS_WITH = ("gcc", "libc6-dev", "make", "patch", "ninja-build", "pkg-config", "python3-venv",
                "python3-setuptools", "libglib2.0-dev", "libfdt-dev", "zlib1g-dev")
_PROGRESS_EVERY_S = 20


def _build_environment(tree: Path) -> dict[str, str]:
    return {"PATH": f"{tree}/tools/usr/bin:/usr/bin:/bin",
            "PYTHONPATH": f"{tree}/tools/usr/lib/python3/dist-packages"}


def _configure(tree: Path) -> None:
    say("fetching and configuring QEMU")
    archive = Archive(host.architecture(), SUITE)
    archive.unpack(["meson", "python3-pycotap"], tree / "tools")
    source = tree / "src"
    archive.unpack_source("qemu", source)
    version = (source / "VERSION").read_text().strip()
    if not version.startswith(_VERSION):
        raise LabError(f"Debian {SUITE} has QEMU {version}, but the patches are for {_VERSION}x")
    # Debian's tarball leaves the EDK II images out.
    meson = source / "meson.build"
    meson.write_text(meson.read_text().replace("blobs = bzip2.found()", "blobs = false"))
    for target, devices in _DEVICES.items():
        (source / f"configs/devices/{target}-softmmu/lab.mak").write_text(
            "".join(f"CONFIG_{device}=y\n" for device in devices))
    _apply(tree)
    shutil.copy(_COMPILER, tree)
    (tree / "build").mkdir()
    run([source / "configure", f"--cc={tree / _COMPILER.name}", *_CONFIGURE], tree / "build",
        _build_environment(tree))
    _precompile_header(tree)


def _precompile_header(tree: Path) -> None:
    """Every file begins with osdep.h. Compile it as one of the files common to all targets."""
    build = tree / "build"
    run(["ninja", "config-poison.h"], build, _build_environment(tree))
    commands = json.loads((build / "compile_commands.json").read_text())
    command = shlex.split(next(entry["command"] for entry in commands
                               if entry["file"].endswith("/util/error.c")))
    (build / "precompiled/qemu").mkdir(parents=True)
    run([*command[:command.index("-MF")], "-o", "precompiled/qemu/osdep.h.gch",
         "../src/include/qemu/osdep.h"], build)


def _apply(tree: Path) -> None:
    """Make the source upstream's plus the patches. A file that stays the same keeps its date."""
    source, upstream = tree / "src", tree / "upstream"
    patches = sorted(LAB.glob("qemu/*.patch"))
    upstream.mkdir(exist_ok=True)
    for patch in patches:
        for name in re.findall(r"^\+\+\+ b/(\S+)", patch.read_text(), re.MULTILINE):
            saved = upstream / name
            if not saved.exists():
                saved.parent.mkdir(parents=True, exist_ok=True)
                saved.write_bytes(_contents(source / name))
    with tempfile.TemporaryDirectory(dir=tree) as scratch:
        shutil.copytree(upstream, scratch, dirs_exist_ok=True)
        for patch in patches:
            run(["patch", "-p1", "--force", "--fuzz=0", "--no-backup-if-mismatch", "-i", patch],
                Path(scratch), failure=f"{patch.name} does not apply to QEMU")
        for file in filter(Path.is_file, Path(scratch).rglob("*")):
            current = source / file.relative_to(scratch)
            if _contents(current) != file.read_bytes():
                current.parent.mkdir(parents=True, exist_ok=True)
                current.write_bytes(file.read_bytes())


def _contents(file: Path) -> bytes:
    return file.read_bytes() if file.exists() else b""


def _ninja(tree: Path, program: str) -> None:
    messages = []
    last_report = time.monotonic()
    with subprocess.Popen(["nice", "ninja", f"-j{JOBS}", program], cwd=tree / "build",
                          env=environment(_build_environment(tree)), stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as ninja:
        assert ninja.stdout
        try:
            for line in ninja.stdout:
                step = re.match(r"\[(\d+)/(\d+)\]", line)
                if not step:
                    messages.append(line)
                elif time.monotonic() - last_report > _PROGRESS_EVERY_S:
                    last_report = time.monotonic()
                    say(f"building {program}: step {step[1]} of {step[2]}")
        except BaseException:
            ninja.terminate()
            raise
    if ninja.returncode:
        raise LabError(f"cannot build {program}", "".join(messages[-60:]))


def program(target: QemuTarget) -> Path:
    name = f"qemu-system-{target.name}"
    patches = sorted(LAB.glob(f"qemu/{target.patches}-*.patch"))

    def build(path: Path) -> None:
        host.install(*_BUILDS_WITH)
        tree = cache.entry("qemu-tree", [host.architecture(), *_RECIPE], _configure)
        with cache.lock("qemu-build", "QEMU's build tree"):
            say(f"building {name}, which takes minutes the first time")
            _apply(tree)
            _ninja(tree, name)
            shutil.copy(tree / "build" / name, path)

    host.install(*_RUNS_WITH)
    return cache.entry(name, [host.architecture(), *_RECIPE, *patches], build) / name


def firmware() -> Path:
    def fetch(path: Path) -> None:
        say("fetching QEMU's firmware")
        Archive(host.architecture(), SUITE).unpack(["qemu-system-data", "seabios"], path)

    return cache.entry("qemu-firmware", [SUITE], fetch)


def firmware_args() -> list[str]:
    path = firmware()
    return ["-L", f"{path}/usr/share/qemu", "-L", f"{path}/usr/share/seabios"]
