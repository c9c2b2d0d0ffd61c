# SPDX-License-Identifier: GPL-2.0
"""The guest's root: the userland, any packages, the checkout's build and the user's files."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import BinaryIO

from . import LAB, cache, checkout, host, host_files, libraries, linux_source, toolchain, userland
from .options import Options
from .report import LabError
from .spec import Architecture, Kernel

_MODULE = "/usr/lib/detpmu/detpmu.ko"
_OVER_HOST = "lab/over-host"    # if this exists, guest/init lays it over the host's files


def _relay(architecture: Architecture) -> Path:
    source = LAB / "guest/relay.c"
    return cache.entry(f"relay-{architecture.name}", [source], lambda path: (
        toolchain.compile_program(architecture, ["-o", path / "relay", source]))) / "relay"


def _append_archive(tree: Path, image: BinaryIO) -> None:
    """The kernel unpacks archives one over the other."""
    names = b"".join(os.fsencode(path.relative_to(tree)) + b"\0"
                     for path in sorted(tree.rglob("*")))
    done = subprocess.run(["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0"], cwd=tree,
                          input=names, stdout=image, stderr=subprocess.PIPE, check=False)
    if done.returncode:
        raise LabError("cannot pack the guest's files", done.stderr.decode(errors="replace"))


def _add_programs(options: Options, root: Path) -> None:
    work = root / "work"
    (work / "out").mkdir(parents=True)
    for file in options.files:
        copy = Path(shutil.copy(file, work))
        copy.chmod(0o755 if copy.stat().st_mode & 0o111 else 0o644)
    libdir = root / "usr/lib"
    for source in options.sources:
        detpmu: list[str | Path] = []
        if (libdir / "libdetpmu.a").exists():
            zstd = options.machine.architecture.libraries().root / "usr/lib/libzstd.so.1"
            detpmu = [f"-I{root}/usr/include", f"-I{linux_source.kselftest()}",
                      libdir / "libdetpmu-sched.a", libdir / "libdetpmu.a", "-Wl,--as-needed", zstd]
        toolchain.compile_program(
            options.machine.architecture,
            ["-pthread", "-o", work / source.stem, source, *detpmu, "-lm"],
            failure=f"{source.name} does not compile")


def _settings_script(options: Options, staged: Path, terminal: os.terminal_size | None) -> str:
    """What guest/init reads to learn its job."""
    exported = {"DETPMU_MACHINE": options.machine.name, "DETPMU_KERNEL": options.kernel,
                "DETPMU_QUIRKS": " ".join(options.settings.quirks),
                "DETPMU_LIBEXEC": checkout.LIBEXEC}
    command = options.command or ["sh"]
    if terminal:
        exported["TERM"] = os.environ.get("TERM", "vt100")
        command = ["sh", "-c", f"stty rows {terminal.lines} cols {terminal.columns}; exec sh"]
    out = "out" if options.out else ""
    module = _MODULE if options.load_module and (staged / _MODULE.lstrip("/")).exists() else ""
    if options.host_directory:
        command = host_files.wrap(command, options.host_directory, exported)
        out = f"/lab/upper{options.host_directory}"
        module = module and f"/{_OVER_HOST}{module}"
    return "".join([*(f"export {name}={shlex.quote(value)}\n" for name, value in exported.items()),
                    f"module={module}\n",
                    f"input={'terminal' if terminal else 'none' if options.command else 'pipe'}\n",
                    f"out={shlex.quote(out)}\n",
                    f"set -- {shlex.join(command)}\n"])


def build(options: Options, kernel: Kernel, terminal: os.terminal_size | None,
          scratch: Path) -> Path:
    host.install("cpio")
    architecture = options.machine.architecture
    root = scratch / "root"
    trees = [architecture.userland(), root]
    if options.packages and architecture.debian:
        trees.insert(1, userland.packages(architecture.debian, options.packages))

    (root / "lab/modules").mkdir(parents=True)
    staged = root / _OVER_HOST if options.host_directory else root
    staged.mkdir(exist_ok=True)
    if options.build and checkout.has_module():
        checkout.stage(architecture, kernel, staged)
        if options.host_directory:
            host.install(*libraries.shared_packages(host.architecture()))
        else:
            trees.insert(1, architecture.libraries().root)
    _add_programs(options, root)
    shutil.copy(LAB / "guest/init", root)
    shutil.copy(LAB / "guest/find-leaks", root / "lab")
    shutil.copy(_relay(architecture), root / "lab")
    drivers = kernel.modules + (kernel.host_modules if options.host_directory else ())
    for index, module in enumerate(drivers):
        shutil.copy(module, root / f"lab/modules/{index:02}-{module.name}")
    (root / "lab/settings").write_bytes(os.fsencode(_settings_script(options, staged, terminal)))

    with open(scratch / "initramfs", "wb") as image:
        for tree in trees:
            _append_archive(tree, image)
    return scratch / "initramfs"
