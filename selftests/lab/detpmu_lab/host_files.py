# SPDX-License-Identifier: GPL-2.0
"""--host: the guest runs over the host's files, and what it writes beside them comes back."""
import itertools
import os
import platform
import re
import shlex
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from .report import CALLERS_UMASK, LabError, say
from .spec import Machine

# guest/over-host.c mounts the tag "host". Read-only is QEMU's to enforce, not the guest's.
QEMU_ARGS = ("-fsdev", "local,id=host,path=/,security_model=none,readonly=on,multidevs=remap",
             "-device", "virtio-9p-pci,fsdev=host,mount_tag=host")
_GUESTS_OWN = ("/dev", "/proc", "/sys")
_OUTPUT_OPTION = re.compile(r"(-o|--output|--junit)$|-o|--(output|junit)=")
_OUTPUT_SUFFIXES = ("", ".inputs", ".stdin")


def directory(machine: Machine) -> Path:
    """Where the command is to run."""
    if machine.architecture.name != platform.machine():
        raise LabError(f"the guest is to run this host's {platform.machine()} programs, and "
                       f"{machine.name} is {machine.architecture.name}; choose a machine like "
                       "the host with -m, or cross-compile and use vm --add")
    try:
        current = Path.cwd()
    except FileNotFoundError:
        raise LabError("the current directory no longer exists; change to another") from None
    for own in _GUESTS_OWN:
        if current.is_relative_to(own):
            raise LabError(f"the guest has its own {own}; start in a directory outside it")
    return current


def _callers_environment() -> dict[str, str]:
    """Python adds to os.environ in the C locale."""
    entries = map(os.fsdecode, Path("/proc/self/environ").read_bytes().split(b"\0"))
    return dict(entry.split("=", 1) for entry in entries if "=" in entry[1:])


def wrap(command: list[str], where: Path, exported: dict[str, str], layers: str) -> list[str]:
    """The command, in the caller's directory and environment, with layers over its files."""
    variables = [f"{name}={value}"
                 for name, value in {**_callers_environment(), **exported}.items()]
    return ["/lab/over-host", f"{layers}/lab/host", str(where), *variables, "--", *command]


def _detpmu_words(command: list[str]) -> list[str]:
    """Those of a detpmu command, less the program that it runs."""
    if not command or Path(command[0]).name != "detpmu":
        return []
    return list(itertools.takewhile("--".__ne__, command))


def _outputs(command: list[str], where: Path) -> set[Path]:
    """The files that a detpmu command has been told to write."""
    words = iter(_detpmu_words(command))
    names = [next(words, "") if option[1] else word[option.end():]
             for word in words if (option := _OUTPUT_OPTION.match(word))]
    return {Path(os.path.realpath(where / f"{name}{suffix}"))
            for name in names if name for suffix in _OUTPUT_SUFFIXES}


def named_outside(command: list[str], where: Path) -> list[Path]:
    """What a detpmu command names outside the directory, such as the place for its finding."""
    own = _detpmu_words(command)
    words = [re.sub("^(--[a-z-]+=|-o)", "", word) for before, word in zip(own, own[1:])
             if before != "--share" and not word.startswith("--share=")]
    paths = {Path(os.path.realpath(where / word)) for word in words}
    return sorted(path for path in paths if path.parent.is_dir() and not (
        path.is_relative_to(where) or where.is_relative_to(path)
        or any(map(path.is_relative_to, _GUESTS_OWN))))


def patterns(where: Path, named: list[Path]) -> str:
    """Of what comes back, from /. A schedule has files beside it whose names begin with its own."""
    return " ".join([shlex.quote(f".{where}"),
                     *(shlex.quote(f".{path}") + end for path in named for end in ("", ".*"))])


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


def _create(path: Path, data: bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)


def _bring_file(data: bytes, mode: int, path: Path, is_output: bool) -> None:
    # The guest's root can write what the caller may not.
    if is_output and path.is_file() and os.access(path, os.W_OK):
        with tempfile.TemporaryDirectory(prefix=".detpmu-", dir=path.parent) as scratch:
            _create(Path(scratch, path.name), data, mode)
            Path(scratch, path.name).replace(path)
    elif not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data):
        _create(_unused(path), data, mode)


def _unpack(tar: tarfile.TarFile, where: Path, command: list[str]) -> None:
    named, outputs = named_outside(command, where), _outputs(command, where)
    directories = {where: where}
    for member in tar:
        name = "/" / Path(member.name)
        if any(name == path or name.parent == path.parent and name.name.startswith(f"{path.name}.")
               for path in named):
            directories.setdefault(name.parent, name.parent)
        # A character device is how overlayfs marks a file that was removed.
        if name == where or member.ischr():
            continue
        if name.parent not in directories or name.name == ".." or not (
                member.isdir() or member.isfile() or member.islnk()):
            say(f"warning: {name} is not a file or a directory, so it is left behind")
        elif member.isdir():
            directories[name] = _bring_directory(directories[name.parent] / name.name)
        elif source := tar.extractfile(member):
            _bring_file(source.read(), member.mode & 0o777 | 0o600,
                        directories[name.parent] / name.name, name in outputs)


def bring_back(archive: IO[bytes], where: Path, command: list[str]) -> None:
    """Add the guest's files to the host's. Of those that are there, only outputs change."""
    if not archive.tell():
        return
    archive.seek(0)
    os.umask(CALLERS_UMASK)
    try:
        with tarfile.open(fileobj=archive) as tar:
            _unpack(tar, where, command)
    except OSError as error:
        archive.seek(0)
        with tempfile.NamedTemporaryFile(prefix="detpmu-", suffix=".tar", delete=False) as kept:
            shutil.copyfileobj(archive, kept)
        raise LabError(f"cannot bring the guest's files back: {error}; "
                       f"they are all in {kept.name}") from None
