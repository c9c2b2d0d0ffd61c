# SPDX-License-Identifier: GPL-2.0
"""The x86 models, judged by Linux's perf driver, its NMI watchdog and rr."""
import re
from collections.abc import Iterator
from functools import partial
from operator import eq

from . import GUEST, modules
from .harness import Case, Check, equal, fills, has_tail, output_of, reads_lag

_TRAPS = 500    # system calls, page faults and the like in each of perf-x86.c's workloads
_WORKLOADS = ("spin", "syscall", "fault", "rep", "lock", "x87", "cpuid")
_READS = 200
_READ_DISTANCE = 23
_STEPS = 5
_EVENTS = ("instructions", "branches")

# What Linux logs about each model.
_DRIVERS = {
    "intel": ("Intel PMU driver", 4, 48, 4),
    "intel-v2": ("Intel PMU driver", 2, 40, 2),
    "intel-v1": ("core PMU driver", 1, 40, 2),
    "intel-v6": ("Intel PMU driver", 6, 48, 4),
    "amd": ("AMD PMU driver", 0, 48, 6),
    "amd-legacy": ("AMD PMU driver", 0, 48, 4),
    "amd-v2": ("AMD PMU driver", 2, 48, 6),
}

# An MSR, a value to write, and what reads back: None is a fault.
_WRITES: dict[str, list[tuple[int, int, int | None]]] = {
    "intel": [(0xc1, 0x1_8000_0000, 0xffff_8000_0000), (0xc1, 0xff_0000_0001, 1),
              (0x4c1, 2**47, 2**47), (0x4c1, 2**48, None), (0x309, 2**48, None),
              (0x18a, 0, None), (0x186, 2**32, None), (0x38f, 1 << 4, None), (0x38e, 0, None),
              (0xc0010200, 0, None)],
    "intel-v2": [(0xc1, 0x8000_0000, 0xff_8000_0000), (0x4c1, 0, None), (0x186, 1 << 21, None),
                 (0x391, 0, None)],
    "intel-v1": [(0xc2, 5, 5), (0x309, 0, None), (0x38f, 0, None)],
    "intel-v6": [(0x391, 0, 0)],
    "amd": [(0xc0010201, 0x8000_0000, 0x8000_0000), (0xc001020b, 2**64 - 1, 2**48 - 1),
            (0xc001020c, 0, None), (0xc0010200, 1 << 21, None), (0xc0000301, 0, None),
            (0xc1, 0, None)],
    "amd-legacy": [(0xc0010007, 5, 5), (0xc0010200, 0, None)],
    "amd-v2": [(0xc0000301, 0x3f, 0x3f), (0xc0000301, 0x40, None), (0xc0000300, 0, None)],
}

# Perf samples less often once it finds its interrupts slow, as they are here.
_NO_THROTTLING = "sysctl -q kernel.perf_cpu_time_max_percent=0"

# The watchdog's period is a second of cycles at the nominal frequency.
_WATCHDOG = r"""
nmis() { awk '/NMI:/ { print $2 }' /proc/interrupts; }
sysctl -q kernel.watchdog_thresh=1 kernel.nmi_watchdog=1
before=$(nmis)
taskset 1 ./busy "$(awk '/MHz/ { print int($4 * 1.1); exit }' /proc/cpuinfo)"
echo "watchdog $(($(nmis) - before))"
"""


class _Run:
    """One boot, in which perf-x86.c measures both CPUs at once."""

    def __init__(self, machine: str, *options: str, mode: str = "", then: str = "") -> None:
        # Some machines have no counter to spare for the watchdog.
        self.text = output_of("-m", machine, *options, "--append", "nmi_watchdog=0",
                              "--cc", GUEST / "perf-x86.c", "--",
                              "sh", "-ec", f"{_NO_THROTTLING}\n./perf-x86 {mode}\n{then}\ndmesg")

    def figures(self, name: str) -> list[int]:
        """The figures of that name, from CPU 0 and then CPU 1."""
        found = [re.findall(rf"^cpu{cpu}\.{name} (.*)", self.text, re.MULTILINE) for cpu in (0, 1)]
        return [int(word) for (line,) in found for word in line.split()]

    def residue(self, workload: str, event: str = "instructions", weight: int = 1) -> list[int]:
        """The excess count that far branches do not explain."""
        return [excess - weight * far for excess, far in
                zip(self.figures(f"{workload}.{event}"), self.figures(f"{workload}.{event}.far"))]

    def holds(self, name: str, passed: bool) -> Check:
        return Check(name, passed, "\n".join(re.findall(r"^cpu.*", self.text, re.MULTILINE)))

    def line(self, name: str) -> list[int]:
        """The figures of that name that belong to no CPU."""
        (line,) = re.findall(rf"^{name} (.*)", self.text, re.MULTILINE)
        return [int(word) for word in line.split()]

    def reads_lag(self, lag: int) -> Check:
        return self.holds(f"rdpmc misses up to {lag} instructions, and none after lfence",
                          reads_lag(self.figures("reads.plain"), self.figures("reads.fenced"),
                                    _READ_DISTANCE, lag))


def _ideal(machine: str, kernel: str = "6.1", *options: str) -> Iterator[Check]:
    msrs, values, results = zip(*_WRITES[machine])
    run = _Run(machine, "--ideal", "-k", kernel, *options, "--cc", str(GUEST / "busy.c"),
               "--add", str(modules.build("msrs", machine, kernel)),
               then=f"{_WATCHDOG}sysctl -q kernel.nmi_watchdog=0\ninsmod msrs.ko "
                    f"msrs={','.join(map(str, msrs))} values={','.join(map(str, values))}")
    driver = re.search(r"(\w+ PMU driver)\..*?version: +(\d+).*?width: +(\d+)"
                       r".*?generic \w+: +(\d+)", run.text, re.DOTALL)
    yield equal("perf's driver accepts the model",
                driver and (driver[1], *map(int, driver.groups()[1:])), _DRIVERS[machine])
    for event in _EVENTS:
        yield run.holds(f"perf counts {event} exactly",
                        all(run.figures(f"{work}.{event}") == [0, 0] for work in _WORKLOADS))
    if machine.startswith("intel"):
        yield equal("perf counts the loads and stores of ten turns",
                    [run.figures(f"{work}.accesses") for work in ("spin", "fault", "lock")],
                    [[0, 0] * 2, [0, 10] * 2, [10, 10] * 2])
    else:
        yield equal("event 0x05 counts the x87 control instructions of ten turns",
                    run.figures("x87.bottom"), [70, 0] * 2)
    skid = 1000 if machine.startswith("amd") else 100
    yield run.holds(f"the skid ranges to {skid} in a loop, and twice that in a straight line",
                    fills(run.figures("skids"), skid)
                    and fills(run.figures("skids.straight"), 2 * skid))
    yield run.reads_lag(0)
    yield equal("a stepped system call raises no trap", run.line("steps"), [_STEPS])
    quiet, reading = run.line("accesses")
    yield Check("the kernel's register accesses are counted", quiet < _READS <= reading,
                (quiet, reading))
    nmis = re.findall(r"^watchdog (\d+)", run.text, re.MULTILINE)
    yield Check("the NMI watchdog runs", int(nmis[0]) > 0, nmis)
    yield equal("registers keep their widths and reserved bits",
                [None if word == "fault" else int(word, 16)
                 for word in re.findall(r"msr reads (\w+)", run.text)], list(results))


def _miscounts(machine: str, *options: str) -> Iterator[Check]:
    errata = ("--no-quirk", "x87", "--no-quirk", "speclockmap") * machine.startswith("amd")
    run = _Run(machine, "--skid", "0", *errata, *options)
    yield run.reads_lag(16)
    for event in _EVENTS:
        yield run.holds(f"interrupts add {event}", min(run.figures(f"spin.{event}")) > 0)
        yield run.holds(f"page faults add {event}", min(run.figures(f"fault.{event}")) >= _TRAPS)
        yield run.holds(f"far branches explain the extra {event}", all(
            run.residue(work, event) == [-_TRAPS if work == "syscall" else 0] * 2
            for work in _WORKLOADS))
    # Now and then a timer interrupts right at the overflow, and adds its own count.
    skids = run.figures("skids")
    yield run.holds("there is no skid", set(skids) <= {0, 1} and sum(skids) < len(skids) / 20)


def _intel_quirks() -> Iterator[Check]:
    run = _Run("intel", "--quirk", "hybrid", "--quirk", "rep-lost", "--quirk", "late-pmi",
               "--quirk", "syscall-not-far", "--quirk", "early-step")
    yield equal("early-step adds a trap after a system call", run.line("steps"), [_STEPS + 1])
    yield run.holds("hybrid: each kind of core has its own far-branch event",
                    "Hybrid events" in run.text and run.residue("fault") == [0, 0])
    yield run.holds("rep-lost loses counts", max(run.residue("rep")) < 0)
    yield run.holds("late-pmi skids far beyond the limit", max(run.figures("skids")) > 10_000)
    yield equal("syscall-not-far", run.residue("syscall"), [0, 0])


def _amd_quirks() -> Iterator[Check]:
    run = _Run("amd", "--quirk", "x87", "--quirk", "speclockmap", "--quirk", "double-irq",
               "--quirk", "firmware-counter")
    yield equal("double-irq adds two per trap", run.residue("fault", weight=2), [0, 0])
    yield equal("x87 adds one per FNINIT", run.residue("x87", weight=2), [_TRAPS] * 2)
    yield run.holds("speclockmap adds counts", min(run.residue("lock", weight=2)) > 0)
    yield equal("event 0x0825 counts them", run.figures("lock.speculative"), [10, 0] * 2)
    yield run.holds("the skid has a tail", has_tail(run.figures("skids"), 1000))
    yield run.holds("firmware-counter is seen by Linux", "Broken BIOS detected" in run.text)


def _quirks(*names: str) -> list[str]:
    return [word for name in names for word in ("--quirk", name)]


def _exits() -> Iterator[Check]:
    run = _Run("intel", "--ideal", *_quirks("exits-counted", "long-rep-lost"))
    for event in _EVENTS:
        yield run.holds(f"exits-counted adds {event} that far branches explain",
                        min(run.figures(f"cpuid.{event}")) >= _TRAPS
                        and 0 < min(run.figures(f"spin.{event}")) < 20
                        and run.residue("cpuid", event) == run.residue("spin", event) == [0, 0])
    yield run.holds("long-rep-lost loses counts", max(run.residue("rep")) < 0)


def _zen_guest() -> Iterator[Check]:
    run = _Run("amd", "--ideal", *_quirks("zen-guest", "cpuid-uncounted"),
               "--add", str(modules.build("msrs", "amd", "6.1")), mode="long",
               then=f"insmod msrs.ko msrs={0xc0011020} values={2**54}")
    yield equal("LS_CFG ignores a write", re.findall(r"msr reads (\w+)", run.text), ["0x0"])
    yield equal("event 0x0825 counts each lock", run.figures("lock.speculative"), [10, 0] * 2)
    yield run.holds("a few of a million locks miscount", all(
        0 < count - 3_000_000 < 200 for count in run.figures("lock.million")[::2]))
    yield equal("cpuid-uncounted", run.figures("cpuid.instructions"), [-_TRAPS] * 2)


def _theft(quirk: str, seed: int, signs: list[int]) -> Iterator[Check]:
    """The signs are those of the errors in instructions and in far branches."""
    run = _Run("intel", "--ideal", "--quirk", quirk, "--seed", str(seed), mode="long")
    yield equal("20 million instructions are spared", run.figures("millions.20"),
                [20_000_000, 20] * 2)
    yield run.holds("1,000 million are not", signs * 2 == [
        (seen > exact) - (seen < exact)
        for seen, exact in zip(run.figures("millions.1000"), [1_000_000_000, 1000] * 2)])


def _early_step_with_no_pmu() -> Iterator[Check]:
    run = _Run("nopmu", "--quirk", "early-step", mode="steps")
    yield equal("adds a trap after a system call", run.line("steps"), [_STEPS + 1])


def _noisy() -> Iterator[Check]:
    run = _Run("intel", "--quirk", "noisy")
    for event in _EVENTS:
        yield run.holds(f"far branches do not explain the extra {event}",
                        min(run.residue("fault", event)) > 0)


def _seeds() -> Iterator[Check]:
    first, again, other = (_Run("intel", "--ideal", "--seed", seed).figures("skids")
                           for seed in ("1", "1", "2"))
    # A timer interrupt that lands within a skid cuts it short.
    yield Check("a seed repeats its skids", sum(map(eq, first, again)) > len(first) * 0.9, again)
    yield Check("another gives others", sum(map(eq, first, other)) < len(first) * 0.1, other)


def _rr() -> Iterator[Check]:
    lines = output_of("--pkg", "rr", "--", "sh", "-ec", """
        sysctl -q kernel.perf_event_paranoid=1
        rr record --chaos awk 'BEGIN { getline id <"/proc/sys/kernel/random/uuid"
                                       for (i = 0; i < 100000; i++) sum += i
                                       print id, sum }'
        rr replay -a""").splitlines()
    recorded, replayed = lines[-2:]
    yield Check("records", recorded.endswith(" 4999950000"), lines)
    yield equal("replays", replayed, recorded)


CASES = [
    *(Case(f"{machine} --ideal", partial(_ideal, machine)) for machine in _DRIVERS),
    *(Case(f"{machine} miscounts", partial(_miscounts, machine),
           soak_only=machine not in ("intel", "amd")) for machine in _DRIVERS),
    Case("intel quirks", _intel_quirks),
    Case("amd quirks", _amd_quirks),
    Case("intel exits", _exits, soak_only=True),
    Case("amd zen-guest", _zen_guest, soak_only=True),
    *(Case(f"intel {quirk} --seed {seed}", partial(_theft, quirk, seed, signs), soak_only=True)
      for quirk, seed, signs in (("stolen-counter", 0, [-1, 0]), ("stolen-counter", 1, [0, -1]),
                                 ("stolen-pmu", 0, [-1, -1]), ("counter-jump", 0, [1, 0]))),
    Case("nopmu early-step", _early_step_with_no_pmu, soak_only=True),
    Case("intel noisy", _noisy, soak_only=True),
    *(Case(f"{machine} --ideal on 6.12", partial(_ideal, machine, "6.12"), soak_only=True)
      for machine in ("intel", "amd-v2")),
    Case("intel --icount", partial(_miscounts, "intel", "--icount"), soak_only=True),
    Case("intel --seed", _seeds, soak_only=True),
    Case("intel rr", _rr, soak_only=True),
]
