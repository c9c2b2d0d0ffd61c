# SPDX-License-Identifier: GPL-2.0
"""The path program."""
from . import checkout, host, linux_source, machines, toolchain, userland
from .options import add_machine_options
from .report import LabError, Parser

_SUITES = {"debian-12": "bookworm", "debian-13": "trixie"}


def main() -> int:
    parser = Parser(prog="path", allow_abbrev=False,
                    description="Print where something of the lab's is, fetching it if need be.")
    add_machine_options(parser)
    parser.add_argument("what", choices=["kdir", "kselftest", "checkpatch", "make-args", "system",
                                         *_SUITES])
    given = parser.parse_args()
    machine = machines.find(given.machine)
    if given.what == "kselftest":
        print(linux_source.kselftest())
    elif given.what == "checkpatch":
        print(linux_source.checkpatch())
    elif given.what == "kdir":
        toolchain.prefix(machine.architecture)
        print(machines.kernel(machine, given.kernel).kdir)
    elif given.what in _SUITES:
        print(userland.minimal_system(host.architecture(), _SUITES[given.what]))
    elif given.what == "system":
        if not machine.architecture.debian:
            raise LabError(f"Debian has no packages for {machine.name}; choose another with -m")
        print(userland.system(machine.architecture.debian,
                              machines.kernel(machine, given.kernel).kdir.name))
    else:
        print(*checkout.make_args(machine.architecture, machines.kernel(machine, given.kernel)))
    return 0
