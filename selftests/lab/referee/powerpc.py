# SPDX-License-Identifier: GPL-2.0
"""The PowerPC models, judged by Linux's perf drivers and ptrace."""
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from detpmu_lab.report import EXIT_FAILED

from . import GUEST, modules
from .harness import Case, Check, equal, fills, has_tail, output_of, reads_lag, vm

# What Linux calls each model.
_DRIVERS = {"power8": "POWER8", "power9": "POWER9", "power10": "POWER10", "g4": "MPC7450 family"}

# The instructions and branches in one turn of each of perf-powerpc.c's workloads.
_TURNS = {"spin": (2, 1), "call": (3, 3), "ctr": (2, 1), "sc": (4, 1), "scv": (4, 1),
          "fault": (3, 1), "atomic": (6, 2), "unreserved": (3, 1), "access": (8, 1),
          "skip": (4, 2), "prefixed": (3, 1)}
_RETRY = (4, 1)     # and in a retry of the atomic one
_ACCESSES = {"loads": {"access": 3, "atomic": 1}, "stores": {"access": 2, "atomic": 1, "fault": 1}}
_ONLY_ON = {"scv": ("power9", "power10"), "prefixed": ("power10",)}
_READS = 200
_READ_DISTANCE = 22
_SPRS_LOOP = 2001   # instructions in the loop of sprs-powerpc.c

# Perf samples less often once it finds its interrupts slow, as they are here.
_SCRIPT = """sysctl -q kernel.perf_cpu_time_max_percent=0
./perf-powerpc
insmod sprs-powerpc.ko
dmesg"""


def _arguments(machine: str, kernel: str = "6.1") -> list[str | Path]:
    return ["-m", machine, "-k", kernel, "--cc", GUEST / "perf-powerpc.c",
            "--add", modules.build("sprs-powerpc", machine, kernel)]


class _Run:
    """What one boot printed. perf-powerpc.c measures all CPUs at once."""

    def __init__(self, machine: str, text: str) -> None:
        self.machine = machine
        self.text = text
        self.g4 = machine.startswith("g4")
        self.cpus = range(1 if self.g4 else 2)
        self.workloads = [name for name in _TURNS if machine in _ONLY_ON.get(name, [machine])]

    def figures(self, name: str) -> list[int]:
        (line,) = re.findall(rf"\b{re.escape(name)} (.*)", self.text)
        return [int(word) for word in line.split()]

    def figure(self, name: str) -> int:
        return self.figures(name)[0]

    def each(self, name: str) -> list[int]:
        return [value for cpu in self.cpus for value in self.figures(f"cpu{cpu}.{name}")]

    def retries(self) -> list[int]:
        if self.g4:
            return [self.figure("cpu0.atomic.stcx") - self.figure("cpu0.atomic.turns")]
        return self.each("atomic.failed")

    def excess(self, workload: str, event: str = "instructions") -> list[int]:
        """What each CPU counted beyond what the assembly completes."""
        column = ("instructions", "branches").index(event)
        retry = _RETRY[column] if workload == "atomic" else 0
        return [count - turns * _TURNS[workload][column] - retries * retry
                for count, turns, retries in zip(self.each(f"{workload}.{event}"),
                                                 self.each(f"{workload}.turns"), self.retries())]

    def holds(self, name: str, passed: bool) -> Check:
        return Check(name, passed, "\n".join(re.findall(r"(?:cpu\d|sprs)\..*", self.text)))

    def skid_fills(self, limit: int) -> Check:
        return self.holds(f"the skid ranges from 0 to {limit} in a straight line",
                          fills(self.each("skids"), limit))

    def reads_lag(self, lag: int) -> Check:
        return self.holds(f"mfspr misses up to {lag} instructions, and none after isync",
                          reads_lag(self.each("reads.plain"), self.each("reads.fenced"),
                                    _READ_DISTANCE, lag))


def _boot(machine: str, *options: str, kernel: str = "6.1") -> _Run:
    return _Run(machine,
                output_of(*_arguments(machine, kernel), *options, "--", "sh", "-ec", _SCRIPT))


def _stepping(run: _Run) -> Check:
    """A system call raises no trace, and a stepped atomic loop never ends."""
    expected = {name: _TURNS[name][0] - name.startswith("sc")
                for name in run.workloads if name != "fault"}
    expected.update(atomic=-1, isync=2 if run.machine == "g4-7400" else 3)
    return equal("ptrace steps as the architecture says",
                 {name: run.figure(f"steps.{name}") for name in expected}, expected)


def _counts_exactly(run: _Run, stores: bool = True) -> Iterator[Check]:
    for event in "instructions", "branches":
        yield run.holds(f"perf counts {event} exactly", not any(
            excess for workload in run.workloads for excess in run.excess(workload, event)))
    for event, per_turn in _ACCESSES.items():
        if event == "stores" and not stores:
            yield run.holds("perf counts a few stores too many", all(
                1 < count / turns < 1.2
                for count, turns in zip(run.each("atomic.stores"), run.each("atomic.turns"))))
            continue
        # A retry loads again, and stores nothing.
        yield run.holds(f"perf counts {event} exactly", all(
            count == per_turn.get(workload, 0) * turns
            or (workload, event) == ("atomic", "loads") and count > turns
            for workload in run.workloads
            for count, turns in zip(run.each(f"{workload}.{event}"),
                                    run.each(f"{workload}.turns"))))


def _registers(run: _Run, **expected: int) -> Check:
    expected.update(plain=_SPRS_LOOP, frozen_by_fcs=0, past_sign=_SPRS_LOOP - 1,
                    past_wrap=_SPRS_LOOP - 1, past_sign_with_fcece=0)
    if not run.g4:
        expected.update(frozen_by_mmcr2=0, hypercall_with_fch=1)
    return equal("counters freeze, overflow and wrap as documented",
                 {name: run.figure(f"sprs.{name}") for name in expected}, expected)


def _ideal(machine: str, *options: str, kernel: str = "6.1") -> Iterator[Check]:
    run = _boot(machine, "--ideal", *options, kernel=kernel)
    yield equal("perf's driver accepts the model",
                re.findall(r"\] (.*) performance monitor hardware support registered", run.text),
                [_DRIVERS[machine]])
    yield from _counts_exactly(run)
    yield run.holds("timer interrupts break reservations", min(run.retries()) > 0)
    yield equal("a store with no reservation is counted",
                run.each("unreserved.stcx" if run.g4 else "unreserved.failed"),
                run.each("unreserved.turns"))
    yield run.skid_fills(200)
    yield run.reads_lag(0)
    quiet, reading = run.figures("accesses")
    yield Check("the kernel's register accesses are counted", quiet < _READS <= reading,
                (quiet, reading))
    yield _stepping(run)
    yield equal("a decrementer set to 1 interrupts at once",
                run.figure("sprs.late_self_interrupts"), 0)
    if run.g4:
        yield _registers(run, folding=_SPRS_LOOP)
    else:
        yield _registers(run, alerts_missed_on_crossing=0, alerts_missed_when_negative=0,
                         hypercall=1, hypercall_not_in_use=1)


def _power_miscounts(machine: str) -> Iterator[Check]:
    run = _boot(machine, "--skid", "0")
    yield from _counts_exactly(run, stores=machine == "power8")
    yield run.skid_fills(0)
    yield run.reads_lag(16)
    yield _registers(run, alerts_missed_on_crossing=0)
    yield run.holds("the hypervisor counts without FCH", run.figure("sprs.hypercall") > 1)
    yield equal("it drops a PMU that is not marked in use",
                run.figure("sprs.hypercall_not_in_use"), 0)
    yield equal("only POWER8 loses alerts", run.figure("sprs.alerts_missed_when_negative") > 0,
                machine == "power8")


def _g4_miscounts() -> Iterator[Check]:
    run = _boot("g4", "--skid", "0")
    turns = run.figure("cpu0.spin.turns")
    for event in "instructions", "branches":
        yield run.holds(f"most but not all foldable branches are missing from {event}",
                        -turns < run.excess("spin", event)[0] < -turns / 2)
        yield run.holds(f"the folded-branch event explains the missing {event}", all(
            run.excess(workload, event) == [-run.figure(f"cpu0.{workload}.folded")]
            for workload in run.workloads))
    yield run.skid_fills(0)
    yield run.reads_lag(16)
    yield _registers(run)
    yield run.holds("HID0[FOLD] is the switch", run.figure("sprs.folding") < _SPRS_LOOP)


def _quirks(machine: str) -> Iterator[Check]:
    run = _boot(machine, "--ideal", "--quirk", "sc-uncounted", "--quirk", "irq-counts",
                "--quirk", "late-pmi")
    # A timer interrupt may land in any workload.
    yield run.holds("sc-uncounted loses one per system call", all(
        abs(excess + turns) < turns / 2
        for name in run.workloads if name.startswith("sc")
        for excess, turns in zip(run.excess(name), run.each(f"{name}.turns"))))
    yield run.holds("irq-counts adds one per page fault", all(
        abs(excess - turns) < turns / 2
        for excess, turns in zip(run.excess("fault"), run.each("fault.turns"))))
    yield run.holds("irq-counts adds timer interrupts", min(run.excess("spin")) > 0)
    yield run.holds("late-pmi skids far beyond the limit", max(run.each("skids")) > 1000)


def _unseen(machine: str) -> Iterator[Check]:
    run = _boot(machine, "--quirk", "lost-reservations")
    expected = run.figure("cpu0.atomic.turns") / 8192
    yield run.holds("lost-reservations fails one store in 8,192",
                    all(0.9 < retries / expected < 1.5 for retries in run.retries()))
    yield run.holds("the skid has a tail", has_tail(run.each("skids"), 200))


def _kinds(machine: str) -> Iterator[Check]:
    scv = ("--quirk", "scv-uncounted") * (machine in _ONLY_ON["scv"])
    run = _boot(machine, "--ideal", "--quirk", "dead-stcx", "--quirk", "predicated-skip", *scv)
    turns = run.each("skip.turns")
    yield equal("predicated-skip adds one per skip", run.excess("skip"), turns)
    if run.g4:
        yield equal("dead-stcx: all succeed", run.each("unreserved.succeeded"), turns)
    else:
        yield equal("dead-stcx: none fails", run.each("unreserved.failed"), [0, 0])
    if scv:
        yield equal("scv-uncounted spares sc", [run.excess("scv"), run.excess("sc")],
                    [[-count for count in turns], [0, 0]])


def _mpc7400() -> Iterator[Check]:
    done = vm(*_arguments("g4-7400"), "--", "sh", "-ec",
              f"{_SCRIPT}; rmmod sprs-powerpc; sleep 1; insmod sprs-powerpc.ko interrupt=1")
    run = _Run("g4-7400", done.stdout.decode())
    yield _stepping(run)
    yield run.holds("branches fold whatever HID0 says",
                    _SPRS_LOOP // 2 < run.figure("sprs.plain") < _SPRS_LOOP)
    yield Check("enabling the overflow interrupt stops the machine",
                done.returncode == EXIT_FAILED and b"MMCR0[PMXE]" in done.stderr, done.stderr)


CASES = [
    *(Case(f"{machine} --ideal", partial(_ideal, machine)) for machine in _DRIVERS),
    *(Case(f"{machine} miscounts", partial(_power_miscounts, machine),
           soak_only=machine != "power8") for machine in ("power8", "power9", "power10")),
    Case("g4 miscounts", _g4_miscounts),
    *(Case(f"{machine} quirks", partial(_quirks, machine), soak_only=machine != "power10")
      for machine in _DRIVERS),
    *(Case(f"{machine} {name}", partial(run, machine), soak_only=True)
      for machine in ("power9", "g4") for name, run in (("unseen", _unseen), ("kinds", _kinds))),
    Case("g4-7400", _mpc7400),
    *(Case(f"{machine} --icount", partial(_ideal, machine, "--icount"), soak_only=True)
      for machine in ("power9", "g4")),
    Case("power9 --ideal on 6.12", partial(_ideal, "power9", kernel="6.12"), soak_only=True),
]
