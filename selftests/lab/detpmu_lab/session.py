# SPDX-License-Identifier: GPL-2.0
"""What vm and detpmu-lab share: QEMU's options, and serving the steps of guest/init."""
import io
import sys
import tempfile

from . import caller, host_files, job, out_directory
from .guest import KERNEL_ARGS, Guest
from .options import Options
from .report import EXIT_TIMEOUT, LabError

_BOOT_TIMEOUT_S = 900
_FINISH_TIMEOUT_S = 300
_KERNEL_ARGS = "loglevel=5 cryptomgr.notests"
# Red zones turn off the slab allocator's per-CPU arrays, whose stale pointers would hide leaks.
_DEBUG_KERNEL_ARGS = "slab_debug=Z"
_MORE_FILES_MIB = 2048


def qemu_args(options: Options) -> list[str]:
    machine = options.machine
    machine_args = machine.qemu_args(options.settings)
    clock = ["-icount", "shift=0,sleep=off"] if options.icount else []
    socket = str(options.monitor).replace(",", ",,")
    monitor = ["-monitor", f"unix:{socket},server=on,wait=off"] if options.monitor else []
    more_files = options.packages or options.host_directory
    return [*machine_args, *clock,
            *monitor, *(host_files.QEMU_ARGS if options.host_directory else ()),
            "-smp", str(options.settings.smp),
            "-m", str(machine.memory_mib + (_MORE_FILES_MIB if more_files else 0)),
            "-append", " ".join([machine.architecture.kernel_args, machine.kernel_args, KERNEL_ARGS,
                                 _KERNEL_ARGS, _DEBUG_KERNEL_ARGS * (options.kernel == "debug"),
                                 options.append])]


def wait_for_boot(guest: Guest) -> None:
    """Until the guest asks for its job."""
    guest.step("booting", _BOOT_TIMEOUT_S, io.BytesIO(), io.BytesIO())


def _load_module(guest: Guest, options: Options) -> None:
    messages = io.BytesIO()
    # Without a PMU the module refuses to load, and that is what such a machine is for.
    if guest.step("booting", _BOOT_TIMEOUT_S, messages, messages) and options.machine.has_pmu:
        raise LabError("the module did not load; --no-module boots without loading it",
                       f"{guest.log()}\n{messages.getvalue().decode(errors='replace')}")


def _finish(guest: Guest, options: Options) -> None:
    with tempfile.TemporaryFile() as archive:
        if guest.step("finishing", _FINISH_TIMEOUT_S, archive, sys.stderr.buffer):
            raise LabError("cannot read the files that the guest wrote")
        if options.out:
            out_directory.unpack(archive, options.out)
        elif options.host_directory:
            host_files.bring_back(archive, options.host_directory, options.command)


def _find_leaks(guest: Guest) -> None:
    messages = io.BytesIO()
    if guest.step("looking for leaks", _FINISH_TIMEOUT_S, messages, messages):
        raise LabError("the guest failed its check for leaks",
                       messages.getvalue().decode(errors="replace"))


def _run_joined(guest: Guest, options: Options, streams: str) -> int:
    """Over the host's files, no signal may end this process before they have come back."""
    over_host = bool(options.host_directory)
    before = guest.log()
    with caller.catching(caller.PASSED_ON * over_host) as signals:
        joined = caller.Caller(guest, streams, signals)
        status = joined.serve(options.timeout, stop_gently=over_host)
        _finish(guest, options)
    if joined.timed_out:
        raise LabError(f"the command timed out after {options.timeout:g} s",
                       guest.log().removeprefix(before), EXIT_TIMEOUT)
    if joined.lost_output:
        raise LabError(f"cannot write the command's output: {joined.lost_output.strerror}")
    return status


def run(guest: Guest, options: Options) -> int:
    """Give its job to a guest that has booted, and return the command's status."""
    streams = (caller.own_streams() if options.host_directory
               else "none" if options.command else caller.shell_streams())
    guest.send_job(job.script(options, streams))
    _load_module(guest, options)
    if streams == "none":
        status = guest.step("the command", options.timeout, sys.stdout.buffer, sys.stderr.buffer)
        _finish(guest, options)
    else:
        status = _run_joined(guest, options, streams)
    _find_leaks(guest)
    return status
