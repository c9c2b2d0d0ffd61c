# SPDX-License-Identifier: GPL-2.0
"""The vm program: prepare a guest, boot it, and serve the steps of guest/init."""
import io
import os
import shutil
import sys
import tempfile
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from . import guest, host_files, initramfs, kvm, machines, out_directory, qemu
from .options import Options, parse
from .process import Command
from .report import LabError

_BOOT_TIMEOUT_S = 900
_FINISH_TIMEOUT_S = 300
_KERNEL_ARGS = "loglevel=5 cryptomgr.notests"
# Red zones turn off the slab allocator's per-CPU arrays, whose stale pointers would hide leaks.
_DEBUG_KERNEL_ARGS = "slab_debug=Z"
_MORE_FILES_MIB = 2048


def _qemu_args(options: Options) -> Command:
    machine = options.machine
    architecture = machine.architecture
    machine_args = machine.qemu_args(options.settings)
    clock = ["-icount", "shift=0,sleep=off"] if options.icount else []
    socket = str(options.monitor).replace(",", ",,")
    monitor = ["-monitor", f"unix:{socket},server=on,wait=off"] if options.monitor else []
    more_files = options.packages or options.host_directory
    program = (kvm.qemu() if machine is kvm.MACHINE
               else [qemu.program(architecture.qemu), *qemu.firmware_args()])
    return [*program, *machine_args, *clock,
            *monitor, *(host_files.QEMU_ARGS if options.host_directory else ()),
            "-smp", str(options.settings.smp),
            "-m", str(machine.memory_mib + (_MORE_FILES_MIB if more_files else 0)),
            "-append", " ".join([architecture.kernel_args, machine.kernel_args, guest.KERNEL_ARGS,
                                 _KERNEL_ARGS, _DEBUG_KERNEL_ARGS * (options.kernel == "debug"),
                                 options.append])]


@contextmanager
def _raw_terminal() -> Iterator[None]:
    saved = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)


def _load_module(running: guest.Guest, options: Options) -> None:
    messages = io.BytesIO()
    # Without a PMU the module refuses to load, and that is what such a machine is for.
    if running.step("booting", _BOOT_TIMEOUT_S, messages, messages) and options.machine.has_pmu:
        raise LabError("the module did not load; --no-module boots without loading it",
                       f"{running.log()}\n{messages.getvalue().decode(errors='replace')}")


def _run_command(running: guest.Guest, options: Options, interactive: bool) -> int:
    stdin = None if options.command else io.FileIO(sys.stdin.fileno(), closefd=False)
    with _raw_terminal() if interactive else nullcontext():
        return running.step("the command", options.timeout, sys.stdout.buffer, sys.stderr.buffer,
                            stdin)


def _finish(running: guest.Guest, options: Options) -> None:
    with tempfile.TemporaryFile() as archive:
        if running.step("finishing", _FINISH_TIMEOUT_S, archive, sys.stderr.buffer):
            raise LabError("cannot read the files that the guest wrote")
        if options.out:
            out_directory.unpack(archive, options.out)
        elif options.host_directory:
            host_files.bring_back(archive, options.host_directory)


def _find_leaks(running: guest.Guest) -> None:
    messages = io.BytesIO()
    if running.step("looking for leaks", _FINISH_TIMEOUT_S, messages, messages):
        raise LabError("the guest failed its check for leaks",
                       messages.getvalue().decode(errors="replace"))


def main() -> int:
    options = parse(sys.argv[1:])
    kernel = machines.kernel(options.machine, options.kernel)
    interactive = not options.command and os.isatty(0)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
    command = _qemu_args(options)
    with tempfile.TemporaryDirectory(prefix="detpmu-vm-") as name:
        scratch = Path(name)
        image = initramfs.build(options, kernel,
                                shutil.get_terminal_size() if interactive else None, scratch)
        with guest.boot([*command, "-kernel", kernel.image, "-initrd", image.name],
                        scratch) as running:
            _load_module(running, options)
            status = _run_command(running, options, interactive)
            _finish(running, options)
            _find_leaks(running)
    return status
