# SPDX-License-Identifier: GPL-2.0
"""The tree that detpmu-lab runs from. Of the system it needs only Python, glibc and setpriv."""
import os
import re
import shutil
import tempfile
from pathlib import Path

from . import (CHECKOUT, LAB, cache, checkout, host, initramfs, job, libraries, machines, notices,
               qemu)
from .debian import Archive
from .process import run
from .report import LabError, Parser, say
from .spec import Kernel
from .x86 import X86_64

_ARCHITECTURE = "amd64"
# Beside detpmu's shared libraries: the guest's own, QEMU's, and those that are linked into detpmu.
_PACKAGES = ("busybox", "libc6", "libglib2.0-0", "libpcre2-8-0", "libarchive13", "libxxhash0")
_FIRMWARE = ("qemu/kvmvapic.bin", "qemu/pvh.bin", "seabios/bios-256k.bin")
# What runs over the host's files uses the host's own.
_OF_THE_SYSTEM = ("libc.so.6", "libm.so.6", "libgcc_s.so.1", "ld-linux-x86-64.so.2")
# The make that starts this exports its PREFIX, CFLAGS and the like, which are not for the guest.
_VARIABLES = re.compile("PATH|HOME|TMPDIR|APT_CONFIG|DETPMU_.*|(?i:.*_proxy)")
_NOT_SOURCE = shutil.ignore_patterns("__pycache__")
_PRIVATE_LIBRARIES = Path(job.MODULE).parent


def _packages() -> Path:
    wanted = [*_PACKAGES, *libraries.shared_packages(_ARCHITECTURE)]

    def fetch(path: Path) -> None:
        say("fetching the libraries that detpmu-lab carries")
        Archive(_ARCHITECTURE).unpack(wanted, path)

    return cache.entry("bundle-packages", wanted, fetch)


def _add_libraries(program: Path, into: Path, without: tuple[str, ...] = ()) -> None:
    """Those that it needs, and that they do."""
    into.mkdir(parents=True, exist_ok=True)
    for name in re.findall(r"NEEDED +(\S+)", run(["objdump", "-p", program])):
        if name in without or name.startswith("libdetpmu") or (into / name).exists():
            continue
        found = next(_packages().glob(f"**/lib/x86_64-linux-gnu/{name}"), None)
        if not found:
            raise LabError(f"{program.name} needs {name}; add its package to {__file__}")
        _add_libraries(Path(shutil.copy(found, into)), into, without)


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _add_detpmu(kernel: Kernel, root: Path) -> None:
    """The older kind of search path also serves a library's libraries."""
    module = checkout.install(X86_64, kernel, root, f"RUNPATH=/{_PRIVATE_LIBRARIES}:/usr/lib",
                              "LDLIBS=-Wl,--disable-new-dtags", "KERNEL_DOC=")
    shutil.rmtree(root / "usr/share")
    shutil.copytree(CHECKOUT / "python/detpmu", root / "usr/lib/python3/dist-packages/detpmu",
                    ignore=_NOT_SOURCE)
    own = list(filter(_is_elf, root.rglob("*")))
    for program in own:
        _add_libraries(program, root / _PRIVATE_LIBRARIES, _OF_THE_SYSTEM)
    run(["strip", "--strip-debug", *own, *root.glob("usr/lib/*.a"),
         shutil.copy(module, root / job.MODULE)])


def _make_initramfs(kernel: Kernel, path: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        initramfs.add_init(root, X86_64, kernel, over_host=True)
        for directory in "bin", "lib64", "work/out":
            (root / directory).mkdir(parents=True)
        (root / "lab/for-snapshots").touch()
        shutil.copy(_packages() / "bin/busybox", root / "bin")
        for program in list(filter(_is_elf, root.rglob("*"))):
            _add_libraries(program, root / "lib")
        (root / "lib64/ld-linux-x86-64.so.2").symlink_to("/lib/ld-linux-x86-64.so.2")
        _add_detpmu(kernel, root / job.OVER_HOST)
        initramfs.pack([root], path)


def _add_qemu(into: Path) -> None:
    into.mkdir()
    program = Path(shutil.copy(qemu.program(X86_64.qemu), into))
    run(["strip", program])
    _add_libraries(program, into, _OF_THE_SYSTEM)
    for name in _FIRMWARE:
        shutil.copy(qemu.firmware() / "usr/share" / name, into)


def _sources(kernel: Kernel) -> list[notices.Source]:
    firmware = qemu.firmware() / "usr/share/doc"
    sources = [notices.read(kernel.kdir.parents[1] / "share/doc" / kernel.kdir.name, host.SUITE),
               notices.read(firmware / "qemu-system-data", qemu.SUITE),
               notices.read(firmware / "seabios", qemu.SUITE),
               *(notices.read(directory.parent, host.SUITE) for directory
                 in sorted(_packages().glob("usr/share/doc/*/changelog.Debian.gz")))]
    built = run([qemu.program(X86_64.qemu), "--version"]).split()[3]
    if not re.match(rf"\d+:{re.escape(built)}\D", sources[1].version):
        raise LabError(f"the cache has QEMU {built} but the firmware of {sources[1].version}, so "
                       "no one source matches both; delete the lab's cache")
    return list({source.name: source for source in sources}.values())


def _make(kernel: Kernel, tree: Path) -> None:
    tree.mkdir(parents=True)
    Path(shutil.copy(LAB / "detpmu-lab", tree)).chmod(0o755)
    shutil.copytree(LAB / "detpmu_lab", tree / "detpmu_lab", ignore=_NOT_SOURCE)
    _add_qemu(tree / "qemu")
    shutil.copy(kernel.image, tree / "vmlinux")
    _make_initramfs(kernel, tree / "initramfs")
    notices.write(_sources(kernel), tree / "licenses")
    (tree / "id").write_text(cache.key(path for path in sorted(tree.rglob("*")) if path.is_file()))


def main() -> int:
    parser = Parser(prog="bundle", allow_abbrev=False, description=__doc__)
    parser.add_argument("what", choices=["tree", "source"],
                        help="the tree itself, or the source of others' programs in it")
    parser.add_argument("directory", type=Path, help="to make")
    given = parser.parse_args()
    for name in [name for name in os.environ if not _VARIABLES.fullmatch(name)]:
        del os.environ[name]
    if host.architecture() != _ARCHITECTURE:
        raise LabError(f"detpmu-lab is made on x86-64 only, and this is {host.architecture()}")
    host.install("binutils")
    kernel = X86_64.kernels[machines.DEFAULT_KERNEL]()
    if given.what == "tree":
        _make(kernel, given.directory.absolute())
    else:
        notices.fetch(_sources(kernel), given.directory.absolute())
    return 0
