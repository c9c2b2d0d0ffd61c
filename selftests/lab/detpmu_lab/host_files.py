# SPDX-License-Identifier: GPL-2.0
"""--host: the guest runs over the host's files, and what it writes beside them comes back."""
import itertools
import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from . import host
from .report import LabError, say
from .spec import Machine

# guest/init mounts the tag "host". Read-only is QEMU's to enforce, not the guest's.
QEMU_ARGS = ("-fsdev", "local,id=host,path=/,security_model=none,readonly=on,multidevs=remap",
             "-device", "virtio-9p-pci,fsdev=host,mount_tag=host")
_GUESTS_OWN = ("/dev", "/proc", "/sys")


def directory(machine: Machine) -> Path:
    """Where the command is to run."""
    if machine.architecture.debian != host.architecture():
        raise LabError(f"--host runs this host's {host.architecture()} programs, and "
                       f"{machine.name} is {machine.architecture.name}; choose a machine like "
                       "the host with -m, or cross-compile and use --add")
    try:
        current = Path.cwd()
    except FileNotFoundError:
        raise LabError("the current directory no longer exists; change to another") from None
    for own in _GUESTS_OWN:
        if current.is_relative_to(own):
            raise LabError(f"the guest has its own {own}; run --host from a directory outside it")
    return current


def wrap(command: list[str], where: Path, exported: dict[str, str]) -> list[str]:
    """The command, in the caller's directory and environment."""
    variables = [f"{name}={value}" for name, value in {**os.environ, **exported}.items()]
    # env would take a program with "=" in its name for one more variable.
    return ["/usr/bin/env", "-i", "-C", str(where), "--", *variables,
            "/bin/sh", "-c", 'exec "$@"', "sh", *command]


def _unused(path: Path) -> Path:
    if not os.path.lexists(path):
        return path
    suffixes = itertools.chain([".guest"], (f".guest{number}" for number in itertools.count(2)))
    other = next(other for suffix in suffixes
                 if not os.path.lexists(other := path.with_name(path.name + suffix)))
    say(f"{path} stays as it was; the guest's version is {other.name}")
    return other


def _bring_directory(path: Path) -> Path:
    if path.is_symlink() or not path.is_dir():
        path = _unused(path)
        path.mkdir()
    return path


def _bring_file(source: IO[bytes], member: tarfile.TarInfo, path: Path) -> None:
    data = source.read()
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    mode = member.mode & 0o777 | 0o600
    with open(_unused(path), "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)


def _unpack(tar: tarfile.TarFile, into: Path) -> None:
    directories = {Path(): into}
    for member in tar:
        name = Path(member.name)
        # A character device is how overlayfs marks a file that was removed.
        if name == Path() or member.ischr():
            continue
        if name.parent not in directories or name.name == ".." or not (
                member.isdir() or member.isfile() or member.islnk()):
            say(f"warning: {name} is not a file or a directory, so it is left behind")
        elif member.isdir():
            directories[name] = _bring_directory(directories[name.parent] / name.name)
        elif source := tar.extractfile(member):
            _bring_file(source, member, directories[name.parent] / name.name)


def bring_back(archive: IO[bytes], into: Path) -> None:
    """Add the guest's files to the directory. Nothing that is there already changes."""
    if not archive.tell():
        return
    archive.seek(0)
    try:
        with tarfile.open(fileobj=archive) as tar:
            _unpack(tar, into)
    except OSError as error:
        archive.seek(0)
        with tempfile.NamedTemporaryFile(prefix="detpmu-", suffix=".tar", delete=False) as kept:
            shutil.copyfileobj(archive, kept)
        raise LabError(f"cannot bring the guest's files back: {error}; "
                       f"they are all in {kept.name}") from None
