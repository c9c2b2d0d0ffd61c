# SPDX-License-Identifier: GPL-2.0
"""The command line of vm and detpmu-lab."""
import argparse
import math
import os
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import host_files, kvm, machines, x86
from .report import LabError, Parser
from .spec import Machine, Settings

_OVER_HOST = "run here, over this host's files; new files in this directory come back"
_MAX_SKID = 10_000_000
_MAX_APPEND = 1500      # a kernel reads 2,048 bytes, and the lab has arguments of its own


@dataclass(frozen=True)
class Options:
    machine: Machine
    kernel: str
    settings: Settings
    icount: bool
    append: str
    build: bool
    load_module: bool
    host_directory: Path | None
    files: list[Path]
    sources: list[Path]
    packages: list[str]
    out: Path | None
    monitor: Path | None
    timeout: float
    command: list[str]


def _integer(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"{text!r} is not an integer from {low} to {high}")
        return int(text)
    return parse


def _seconds(text: str) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)


def _file(text: str) -> Path:
    if not (os.path.isfile(text) and os.access(text, os.R_OK)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a readable file")
    return Path(text).absolute()


def _source(text: str) -> Path:
    if Path(text).suffix != ".c":
        raise argparse.ArgumentTypeError(f"{text!r} is not a C file: its name must end in .c")
    return _file(text)


def _package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not the name of a Debian package")
    return text


def add_machine_options(parser: Parser) -> None:
    parser.add_argument("-m", "--machine", default=machines.DEFAULT_MACHINE,
                        help=f"default {machines.DEFAULT_MACHINE}")
    parser.add_argument("-k", "--kernel", default=machines.DEFAULT_KERNEL,
                        help="default %(default)s")


def _describe(machine: Machine) -> str:
    quirks = " ".join(quirk + "*" * (quirk in machine.default_quirks) for quirk in machine.quirks)
    lines = textwrap.wrap(quirks, 64, break_on_hyphens=False)
    return f"\n{'':16}".join([f"\n  {machine.name:12}{machine.summary}", *lines])


def _parser(installed: bool) -> Parser:
    def of_vm(text: str) -> str:
        return argparse.SUPPRESS if installed else text

    listing = "".join(map(_describe, x86.MACHINES if installed else machines.MACHINES.values()))
    parser = Parser(
        prog="detpmu-lab" if installed else "vm",
        usage="%(prog)s [options] [-- COMMAND...]", allow_abbrev=False,
        description="Run COMMAND, or a shell, as root on an emulated machine with detpmu loaded.\n"
                    + f"It will {_OVER_HOST}.\n" * installed +
                    "The exit status is COMMAND's, 124 on a timeout, 125 if the lab or the "
                    "kernel failed.",
        epilog=f"machines and their quirks (* is on by default):{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    add_machine_options(parser)
    add = parser.add_argument
    parser.set_defaults(machine=None)
    add("--kvm", action="store_true", help="use this host's processor and PMU, and no model")
    add("--smp", type=_integer(1, 255), metavar="N", help="CPUs; default 2 where possible")
    add("--icount", action="store_true", help="advance the guest's clock 1 ns per instruction")
    add("--skid", type=_integer(0, _MAX_SKID), metavar="N",
        help="the usual largest overflow skid, in instructions of a tight loop")
    add("--ideal", action="store_true", help="switch the usual miscounts and quirks off")
    add("--quirk", action="append", default=[], metavar="NAME", help="switch a misbehaviour on")
    add("--no-quirk", action="append", default=[], metavar="NAME",
        help="switch off one that is on by default")
    add("--seed", type=_integer(0, 2**64 - 1), metavar="S",
        help="seed the skid and the quirks; default 0")
    add("--host", action="store_true", default=installed, help=of_vm(_OVER_HOST))
    add("--add", type=_file, action="append", default=[], metavar="FILE",
        help=of_vm("copy a file into the guest's working directory"))
    add("--cc", type=_source, action="append", default=[], metavar="FILE.c",
        help=of_vm("compile a program against both libraries, and add it"))
    add("--pkg", type=_package, action="append", default=[], metavar="NAME",
        help=of_vm("add a Debian package and its dependencies"))
    add("--out", type=Path, metavar="DIR",
        help=of_vm("copy the guest's out/ into DIR afterwards"))
    add("--timeout", type=_seconds, default=math.inf, metavar="S",
        help="fail if COMMAND runs for more than S seconds")
    add("--append", action="append", default=[], metavar="ARGS", help="add kernel arguments")
    add("--monitor", type=Path, metavar="SOCKET", help="serve QEMU's monitor on a Unix socket")
    add("--no-module", action="store_true", help="do not load the module")
    add("--bare", action="store_true", help="leave detpmu out altogether")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _machine(given: argparse.Namespace) -> Machine:
    if not given.kvm:
        return machines.find(machines.DEFAULT_MACHINE if given.machine is None else given.machine)
    for option in "machine", "icount", "skid", "ideal", "quirk", "no-quirk", "seed":
        value = getattr(given, option.replace("-", "_"))
        if value is not None and value is not False and value != []:
            raise LabError(f"--{option} is for the lab's models, and --kvm uses this host's "
                           "processor; leave one out")
    return kvm.MACHINE


def _quirks(machine: Machine, given: argparse.Namespace) -> tuple[str, ...]:
    for quirk in *given.quirk, *given.no_quirk:
        if quirk not in machine.quirks:
            raise LabError(f"{machine.name} has no quirk {quirk!r}; "
                           f"it has {', '.join(machine.quirks) or 'none'}")
        if quirk in given.quirk and quirk in given.no_quirk:
            raise LabError(f"--quirk and --no-quirk both name {quirk!r}; leave one out")
    wanted = [*(() if given.ideal else machine.default_quirks), *given.quirk]
    return tuple(quirk for quirk in dict.fromkeys(wanted) if quirk not in given.no_quirk)


def _settings(machine: Machine, given: argparse.Namespace) -> Settings:
    smp = given.smp or min(2, machine.max_cpus)
    if smp > machine.max_cpus:
        raise LabError(f"--smp {smp} is too many: {machine.name} takes up to {machine.max_cpus}")
    return Settings(smp, machine.skid if given.skid is None else given.skid, given.seed or 0,
                    given.ideal, _quirks(machine, given))


def _check_names(files: list[Path], sources: list[Path]) -> None:
    names = ["out", *(file.name for file in files), *(source.stem for source in sources)]
    for name in names:
        if names.count(name) > 1:
            raise LabError(f"two things in the guest's directory would be called {name!r}; "
                           "rename one")


def _host_directory(machine: Machine, given: argparse.Namespace, name: str) -> Path:
    for option in "add", "cc", "pkg", "out":
        if getattr(given, option):
            raise LabError(f"--{option} does not go with {name}, whose guest has the host's "
                           "files and programs, and gives new files back; leave it out")
    return host_files.directory(machine)


def parse(arguments: list[str], installed: bool = False) -> Options:
    """Those of vm, or of detpmu-lab, for which --host goes without saying."""
    given = _parser(installed).parse_args(arguments)
    machine = _machine(given)
    if given.pkg and not machine.architecture.debian:
        raise LabError(f"Debian has no packages for {machine.name}; use --add or --cc")
    if given.out and given.out.exists() and not given.out.is_dir():
        raise LabError(f"--out needs a directory, and {str(given.out)!r} is not one")
    append = " ".join(given.append)
    if len(os.fsencode(append)) > _MAX_APPEND:
        raise LabError(f"--append is too long: the limit is {_MAX_APPEND} bytes")
    _check_names(given.add, given.cc)
    return Options(
        machine=machine, kernel=given.kernel, settings=_settings(machine, given),
        icount=given.icount, append=append, build=not given.bare,
        load_module=not (given.bare or given.no_module),
        host_directory=(_host_directory(machine, given, "detpmu-lab" if installed else "--host")
                        if given.host else None),
        files=given.add, sources=given.cc, packages=given.pkg, out=given.out,
        monitor=given.monitor and given.monitor.absolute(), timeout=given.timeout,
        command=given.command[1:] if given.command[:1] == ["--"] else given.command)
