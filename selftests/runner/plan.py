# SPDX-License-Identifier: GPL-2.0
"""Which tests run on which machine. Each Boot is one guest."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Boot:
    machine: str
    programs: tuple[str, ...]  # globs on the names in /usr/libexec/detpmu/tests
    only: tuple[str, ...]  # globs on FIXTURE.VARIANT.TEST
    quirks: tuple[str, ...] = ()
    soaks: bool = False  # whether a soak runs it at full size
    cpus: int = 1  # a second one costs time, above all on a busy host
    under_perf_stat: bool = False  # with Debian's perf counting beside it

    @property
    def name(self) -> str:
        return "+".join([self.machine, *self.quirks, *["perf-stat"] * self.under_perf_stat])


EXACTNESS = ("counts", "stops", "traces", "sequences", "invisible", "control", "self", "lifecycle",
             "hotplug")
KSELFTESTS = ("backends", *EXACTNESS, "errors", "vocabulary", "groups", "selfread", "sampling",
              "branches", "steps")
WITH_CLI = (*KSELFTESTS, "cli-*")
WITH_SOME_CLI = (*KSELFTESTS, "cli-check.sh", "cli-examples.sh", "cli-stat.sh", "cli-stop.sh")
# For a machine whose kernel and module another has put through everything.
SAME_ARCHITECTURE = ("backends", "counts", "stops", "traces", "sequences", "invisible", "self",
                     "vocabulary", "groups")

DIRECT = ("*.direct.*", "*.any.*")
STEP = ("*.step.*", "*.any.*")
SOME_STEP = ("trace.step.@(syscalls|scv|restart|cas|emulated)", "sequence.step.*")
# The tests that go furthest into a back end for their time.
CORE = ("count.{}.@(loop|faults|syscalls|signals|traps|atomic)", "stop.{}.random_positions",
        "skid.{}.distances_around_the_margin", "trace.{}.@(syscalls|traps)")


def core(backend: str) -> tuple[str, ...]:
    return tuple(pattern.format(backend) for pattern in CORE)


# The rest of the exactness tests on the shared back end are in a soak.
SHARED = (*core("shared"), "count.shared.@(thread|fork|exec_*)", "stop.shared.*_under_load",
          "skid.shared.beyond_*", "hotplug.shared.*", "self_armed.shared.postponed_*",
          "!(count|stop|skid|trace|sequence|invisible|control|self_armed|orphan|thread_error)"
          ".shared.*")


def everything(machine: str, programs: tuple[str, ...], only: tuple[str, ...],
               cpus: int = 1) -> Boot:
    return Boot(machine, programs, only, soaks=True, cpus=cpus)


def beside_perf_stat(machine: str) -> Boot:
    return Boot(machine, EXACTNESS, ("*.shared.*",), soaks=True, cpus=2, under_perf_stat=True)


def exact(machine: str, *quirks: str, shared: bool = False, cpus: int = 1) -> Boot:
    """A machine that differs from a fully tested one only in how its PMU is driven."""
    return Boot(machine, ("backends", "counts", "stops", "traces"),
                ("backend.any.*", *core("direct"), *(core("shared") if shared else ())), quirks,
                cpus=cpus)


def late(machine: str) -> Boot:
    """Any stop may overshoot here, so only tests that allow for it can run."""
    return Boot(machine, ("backends", "counts", "stops"),
                ("backend.any.*", "count.direct.@(loop|syscalls)", "stop.direct.random_*"),
                ("late-pmi",))


def refused(machine: str) -> Boot:
    return Boot(machine, ("backends",), ("backend.any.*",))


def branches_only(machine: str, quirk: str) -> Boot:
    """The instruction clock fails here, and the branch clock has to stand in for it."""
    return Boot(machine, ("backends", "branches"),
                ("backend.any.*", "clock_choice.*", "branch_clock.direct.*"), (quirk,))


# The longest come first, so that the last two end together.
BOOTS = (
    everything("power9", WITH_CLI, (*DIRECT, *SHARED, *SOME_STEP), cpus=2),
    everything("intel", WITH_CLI, (*DIRECT, *SHARED, "stop.step.random_positions"), cpus=2),
    everything("amd", WITH_SOME_CLI, (*DIRECT, *SHARED), cpus=2),
    everything("g4", WITH_SOME_CLI, DIRECT),
    everything("nopmu", WITH_SOME_CLI, STEP, cpus=2),
    everything("power10", SAME_ARCHITECTURE, (*DIRECT, "*.step.prefixed")),
    everything("power8", SAME_ARCHITECTURE, DIRECT),
    everything("g4-7400", KSELFTESTS, STEP),
    exact("intel", "hybrid", shared=True, cpus=2),
    exact("amd-v2", "speclockmap", shared=True),
    exact("intel-v2", "syscall-not-far", "firmware-counter"),
    exact("amd-legacy", "double-irq"),
    exact("power9", "sc-uncounted"),
    late("intel"),
    Boot("intel", ("cli-check*",), ("*",), ("noisy",)),
    refused("intel-v1"),
    refused("intel-v6"),
    branches_only("intel", "rep-lost"),
    branches_only("amd", "x87"),
    branches_only("power9", "irq-counts"),
)

# A soak adds these.
SOAK_BOOTS = (
    beside_perf_stat("amd"),
    beside_perf_stat("power9"),
    beside_perf_stat("intel"),
    exact("g4", "sc-uncounted"),
    late("power9"),
    branches_only("g4", "irq-counts"),
)

# The cases of selftests/lab/test-lab that run outside a soak. Each is a boot.
LAB_CASES = ("vm refusal", "vm session", "vm host", "vm timeout", "vm kernel warning",
             "intel --ideal", "amd --ideal", "power9 --ideal", "g4 --ideal", "intel miscounts",
             "amd miscounts", "g4 miscounts")
