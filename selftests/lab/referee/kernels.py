# SPDX-License-Identifier: GPL-2.0
"""The module's build against each kernel, and the debug kernel's checkers."""
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from detpmu_lab import CHECKOUT, checkout, machines
from detpmu_lab.process import JOBS, environment

from . import modules
from .harness import Case, Check, vm


def _make_module(machine_name: str, kernel: str, *arguments: str) -> tuple[int, list[str]]:
    machine = machines.find(machine_name)
    usual = checkout.make_args(machine.architecture, machines.kernel(machine, kernel))
    with tempfile.TemporaryDirectory() as output:
        done = subprocess.run(
            ["make", "-s", f"-j{JOBS}", "-C", CHECKOUT, *usual, f"O={output}", *arguments,
             "module"], env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            errors="replace", check=False)
    # Kbuild says this of any module, if the headers come without the kernel's image.
    return done.returncode, [line for line in done.stdout.splitlines()
                             if not line.startswith("Skipping BTF generation")]


def _build(machine: str, kernel: str) -> Iterator[Check]:
    status, lines = _make_module(machine, kernel, "W=1")
    yield Check("gives no warning", not status and not lines, "\n".join(lines))


def _refusal(message: str, *arguments: str) -> Iterator[Check]:
    status, lines = _make_module("intel", "6.1", *arguments)
    # Each level of make adds a line of its own.
    said = [line for line in lines if not line.startswith("make")]
    yield Check("gives one message, with the cause",
                status != 0 and len(said) == 1 and message in said[0], "\n".join(lines))


def _doctored(message: str, file: str, old: str, new: str) -> Iterator[Check]:
    """Build against a copy of Debian's headers in which one file is changed."""
    kdir = machines.kernel(machines.find("intel"), "6.1").kdir
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name) / "usr"
        shutil.copytree(kdir.parent.parent, copy, symlinks=True)
        headers = copy / "src" / kdir.name
        for path, before, after in [(headers / "Makefile", str(kdir.parent), str(headers.parent)),
                                    (next(copy.glob(f"src/*/{file}")), old, new)]:
            path.write_text(path.read_text().replace(before, after))
        yield from _refusal(message, f"KDIR={headers}")


def _without(option: str, message: str = "") -> Case:
    return Case(f"refusal without {option}", partial(
        _doctored, message or option, "include/config/auto.conf", f"{option}=y\n", ""))


def _caught(kind: str, evidence: str) -> Iterator[Check]:
    done = vm("-k", "debug", "--smp", "1", "--add", modules.build("trouble", kernel="debug"),
              "--", "insmod", "trouble.ko", f"kind={kind}")
    log = done.stderr.decode(errors="replace")
    yield Check("fails the run", done.returncode == 125 and evidence in log,
                f"{log}\nstatus {done.returncode}")


CASES = [
    *(Case(f"build for {machine} on {kernel}", partial(_build, machine, kernel))
      for machine in ("intel", "power9", "g4")
      for kernel in machines.find(machine).architecture.kernels),
    _without("CONFIG_PERF_EVENTS"),
    _without("CONFIG_TRACEPOINTS"),
    _without("CONFIG_X86_64", "x86-64 and on Book3S PowerPC only"),
    Case("refusal with CONFIG_PREEMPT_RT", partial(
        _refusal, "without CONFIG_PREEMPT_RT", "CONFIG_PREEMPT_RT=y")),
    Case("refusal of an old kernel", partial(
        _doctored, "needs Linux 6.1 or later", "include/linux/sched.h", "TASK_FREEZABLE", "GONE")),
    Case("refusal of an unfit compiler", partial(
        _refusal, "use the compiler that built it", "KCFLAGS=-fno-such-option")),
    *(Case(f"debug {kind}", partial(_caught, kind, evidence)) for kind, evidence in [
        ("use-after-free", "BUG: KASAN"),
        ("lock-order", "circular locking dependency"),
        ("atomic-sleep", "sleeping function called from invalid context"),
        ("leak", "unreferenced object")]),
]
